"""From a spectrum, or from data on the sky, to the network's input."""

import attrs
import numpy as np
from numpy.typing import NDArray

from bacon_core.theory.arrays import Array

_SMALLEST_RATIO = 1e-3
# The inputs for the sky are linear up to about this many standard deviations of the first class.
_LINEAR_REACH = 3.0


@attrs.frozen(eq=False)
class Features:
    """`reference[z, k]` is LCDM in (Mpc/h)^3. Bins outside `used` hold too few modes to matter.

    With a `whitening`, the input is the principal components of ln(P/reference). Without, it is
    the paper's P/reference - 1, as [k, z].
    """

    reference: Array
    used: NDArray[np.bool_]
    mean: Array | None = None
    whitening: Array | None = None

    def departure(self, power: Array) -> Array:
        """ln(P/reference) as [..., z, k], zero in the unused bins."""
        return np.log(np.maximum(power / self.reference, _SMALLEST_RATIO)) * self.used

    def with_components(self, power: Array, error: Array, count: int) -> "Features":
        """Keep the directions in ln P that have the most signal over error.

        The rest would only show the network a code's fine structure, or slow its learning. A
        component whose signal has s times the variance of its error is scaled to a variance of
        s/(1 + s).

        Args:
            power: Noisy examples, as [example, z, k].
            error: The covariance of their noise and code error, between the used bins.
            count: How many components to keep.
        """
        flat = self.departure(power).reshape(len(power), -1)
        used = self.used.ravel()
        to_unit_error = np.linalg.inv(np.linalg.cholesky(error)).T
        variance, directions = np.linalg.eigh(np.cov(flat[:, used] @ to_unit_error, rowvar=False))
        strongest = np.argsort(-variance)[:count]
        variance = np.maximum(variance[strongest], 1)
        scale = np.sqrt(variance - 1) / variance
        whitening = np.zeros((len(used), len(strongest)), np.float32)
        whitening[used] = to_unit_error @ directions[:, strongest] * scale
        return attrs.evolve(self, mean=flat.mean(axis=0), whitening=whitening)

    def __call__(self, power: Array) -> Array:
        """The inputs for `power[example, z, k]`."""
        if self.whitening is None:
            return np.ascontiguousarray(((power / self.reference - 1) * self.used).swapaxes(1, 2))
        return (self.departure(power).reshape(len(power), -1) - self.mean) @ self.whitening


@attrs.frozen(eq=False)
class SkyFeatures(Features):
    """The inputs for data on the sky: asinh of (vector - `reference`) @ `whitening`.

    A vector is in units of the noise, and the `reference` is the mean vector of the first class.
    """

    def departure(self, power: Array) -> Array:
        """The vectors [..., value], less the reference."""
        return power - self.reference

    def __call__(self, power: Array) -> Array:
        """The inputs for vectors [example, value]."""
        scaled = self.departure(power) @ self.whitening / _LINEAR_REACH
        return (_LINEAR_REACH * np.arcsinh(scaled)).astype(np.float32)
