"""Convert a vector of survey data into the network's inputs.

The vectors are in units of the noise. LCDM's vectors vary strongly in a few directions, because of
its parameters, the nuisance parameters and the theory error, and hardly at all in the others. The
other classes differ from LCDM by huge amounts in the former directions and by small amounts in the
latter. Three steps bring those small differences out, where the first class is normally LCDM:

1. The first class lies on a curved sheet. Its curvature is fitted, and is subtracted from all data.
2. The vectors are whitened by the covariance of the first class, including the noise.
3. The inputs are the directions in which the other classes then vary most.
"""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from scipy.linalg import null_space

from bacon_core.classifier.features import Features
from bacon_core.theory.arrays import Array

# The inputs are linear up to about this many standard deviations of the first class.
_LINEAR_REACH = 3.0
# The basis has the directions in which the variance of the signal is above this, up to a limit.
_FAINTEST_VARIANCE = 0.01
_MOST_DIRECTIONS = 256
_DRAWS_FOR_THE_BASIS = 4000
# The curvature is fitted along the directions in which the variance of the first class is above
# this, up to a limit. Each of its terms needs this many draws.
_CURVED_VARIANCE = 30.0
_MOST_CURVED = 20
_DRAWS_PER_TERM = 12
# No draw counts as more than this many sigma, so that a few extreme ones do not choose the inputs.
_LONGEST_OFFSET = 10.0


@attrs.frozen(kw_only=True, eq=False)
class SkyFeatures(Features):
    """The transformation from a vector of survey data to the network's inputs.

    The `reference` is the mean vector of the first class. The `whitening` converts the straightened
    coordinates along the `basis` to the inputs, which an asinh function then compresses.

    Attributes:
        basis: Orthonormal directions that span the signals of all classes, as [value, direction].
        leading: The projection [direction, component] onto the leading principal components of the
            first class.
        curvature: The change in the coordinates for each product of two of those components.
        modes: The modes [direction, mode] of the first class's variation, without its curvature.
        typical: A typical departure of each class from the first, as [class, direction].
    """

    basis: Array
    leading: Array
    curvature: Array
    modes: Array
    typical: Array

    @classmethod
    def of(
        cls, vectors: Sequence[Array], count: int, parent: "SkyFeatures | None" = None
    ) -> "SkyFeatures":
        """Choose the inputs.

        Args:
            vectors: For each class, noise-free training vectors with the shape [draw, value].
            count: The largest number of inputs.
            parent: The features of a model that has only the earlier classes, or None. They may
                come from far more draws, so they are kept, and the new classes only add to them.

        Returns:
            The transformation.
        """
        start = parent._widened(vectors) if parent else cls._of_first_class(vectors)
        assert start.whitening is not None
        variance, axes = np.linalg.eigh(start.modes.astype(float) @ start.modes.T)
        widths = np.sqrt(1 + np.maximum(variance, 0))
        rounded = [start._straight_coordinates(one) @ axes / widths for one in vectors]

        kept = widths[:, None] * (axes.T @ start.whitening)
        free = null_space(kept.T) if parent else np.eye(len(widths))
        newcomers = map(_second_moments, rounded[len(start.typical) :])
        excess = np.mean(list(newcomers), axis=0) - _second_moments(rounded[0])
        added = np.linalg.eigh(free.T @ excess @ free)[1][:, ::-1][:, : count - kept.shape[1]]
        strongest = np.hstack([kept, free @ added])

        inputs = [one @ strongest for one in rounded[1:]]
        middles = [one[np.argsort(np.sum(one**2, axis=1))[len(one) // 2]] for one in inputs]
        typical = np.array([0 * middles[0], *middles]) @ strongest.T * widths @ axes.T
        return attrs.evolve(start, whitening=axes / widths @ strongest, typical=typical)

    @classmethod
    def _of_first_class(cls, vectors: Sequence[Array]) -> "SkyFeatures":
        """Describe the first class of the `vectors`, in a basis that spans all of them."""
        reference = vectors[0].mean(axis=0, dtype=float).astype(np.float32)
        basis = _new_directions(vectors, reference, np.zeros((len(reference), 0)))
        coordinates = (vectors[0] - reference) @ basis.astype(float)
        leading, curvature = _curvature_of(coordinates)
        straight = coordinates - _products(coordinates @ leading) @ curvature
        variance, axes = _principal_components(straight)
        return cls(
            reference,
            np.ones(len(reference), bool),
            whitening=np.zeros((len(axes), 0)),
            basis=basis,
            leading=leading,
            curvature=curvature.astype(np.float32),
            modes=(axes * np.sqrt(variance)).astype(np.float32),
            typical=np.zeros((1, len(axes))),
        )

    def _widened(self, vectors: Sequence[Array]) -> "SkyFeatures":
        """Add directions to the basis, so that it spans the `vectors` of the new classes too."""
        assert self.whitening is not None
        new = _new_directions(vectors[len(self.typical) :], self.reference, self.basis)
        rows, columns = [(0, new.shape[1]), (0, 0)], [(0, 0), (0, new.shape[1])]
        return attrs.evolve(
            self,
            whitening=np.pad(self.whitening, rows),
            basis=np.hstack([self.basis, new]),
            leading=np.pad(self.leading, rows),
            curvature=np.pad(self.curvature, columns),
            modes=np.pad(self.modes, rows),
            typical=np.pad(self.typical, columns),
        )

    def _straight_coordinates(self, power: Array) -> Array:
        coordinates = (power - self.reference) @ self.basis.astype(float)
        return coordinates - _products(coordinates @ self.leading) @ self.curvature

    def departure(self, power: Array) -> Array:
        """Return the coordinates of the vectors `power[..., value]` along the `basis`.

        They are followed by the squared length of the rest of each vector, which should be noise.
        """
        offsets = power - self.reference
        coordinates = offsets @ self.basis
        offsets -= coordinates @ self.basis.T
        return np.concatenate([coordinates, np.sum(offsets**2, axis=-1, keepdims=True)], axis=-1)

    def straightened(self, vector: Array) -> tuple[Array, "SkyFeatures"]:
        """Return a data `vector` without its curvature, and the features that read such vectors."""
        bend = _products((vector - self.reference) @ self.basis @ self.leading) @ self.curvature
        return vector - self.basis @ bend, attrs.evolve(self, curvature=0 * self.curvature)

    @cached_property
    def _projections(self) -> tuple[Array, Array]:
        """The matrices from the data to the inputs and components, and from products to inputs."""
        assert self.whitening is not None
        both = self.basis @ np.hstack([self.whitening, self.leading])
        return both.astype(np.float32), self.curvature @ self.whitening

    def __call__(self, power: Array) -> Array:
        """Return the network's inputs for the data vectors `power`, with shape [example, value]."""
        both, curvature = self._projections
        linear, components = np.hsplit((power - self.reference) @ both, [curvature.shape[1]])
        scaled = (linear - _products(components) @ curvature) / _LINEAR_REACH
        return (_LINEAR_REACH * np.arcsinh(scaled)).astype(np.float32)


def _principal_components(offsets: Array) -> tuple[Array, Array]:
    """Return the variances of the `offsets[draw, :]` in decreasing order, and their directions."""
    variance, directions = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    return np.maximum(variance[::-1], 0), directions[:, ::-1]


def _new_directions(vectors: Sequence[Array], reference: Array, known: Array) -> Array:
    """Return the directions in which the `vectors` leave a `reference`, apart from `known` ones."""
    offsets = np.vstack([one[:_DRAWS_FOR_THE_BASIS] for one in vectors], dtype=float) - reference
    offsets -= offsets @ known @ known.T
    variance, directions = _principal_components(offsets)
    count = np.clip(np.sum(variance > _FAINTEST_VARIANCE), 0 if known.size else 1, _MOST_DIRECTIONS)
    return directions[:, :count].astype(np.float32)


def _products(components: Array) -> Array:
    """Return the product of each two `components[..., :]`, minus its mean for the first class."""
    first, second = np.triu_indices(components.shape[-1])
    return components[..., first] * components[..., second] - (first == second)


def _curvature_of(coordinates: Array) -> tuple[Array, Array]:
    """Fit the `coordinates[draw, direction]` as a quadratic function of their leading components.

    Returns:
        The `leading` and the `curvature` of `SkyFeatures`.
    """
    variance, axes = _principal_components(coordinates)
    affordable = int(np.sqrt(2 * len(coordinates) / _DRAWS_PER_TERM))
    count = min(np.sum(variance > _CURVED_VARIANCE), _MOST_CURVED, affordable)
    leading = axes[:, :count] / np.sqrt(variance[:count])
    components = coordinates @ leading
    terms = np.hstack([components, _products(components)])
    return leading, np.linalg.lstsq(terms, coordinates, rcond=1e-6)[0][count:]


def _second_moments(offsets: Array) -> Array:
    """Return the mean outer product of the `offsets[draw, :]`, with their lengths limited."""
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    limited = offsets / np.maximum(lengths / _LONGEST_OFFSET, 1)
    return limited.T @ limited / len(limited)
