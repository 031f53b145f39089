"""Convert a spectrum into the network's inputs."""

import attrs
import numpy as np
from numpy.typing import NDArray

from bacon_core.theory.arrays import Array

_SMALLEST_RATIO = 1e-3


@attrs.frozen(eq=False)
class Features:
    """The transformation from a spectrum to the network's inputs.

    If `whitening` is set, the inputs are the principal components of ln(P/reference). Otherwise
    they are P/reference - 1 with shape [k, z], as in Thummel et al. 2024.

    Attributes:
        reference: The reference LCDM spectrum in (Mpc/h)^3, with shape [z, k].
        used: A mask of the bins that are used. The other bins contain too few modes to matter.
        mean: The mean of ln(P/reference) over the training examples, flattened.
        whitening: The projection onto the principal components, with shape [bin, component].
    """

    reference: Array
    used: NDArray[np.bool_]
    mean: Array | None = None
    whitening: Array | None = None

    def departure(self, power: Array) -> Array:
        """Return ln(`power`/reference) with shape [..., z, k], set to zero in the unused bins."""
        return np.log(np.maximum(power / self.reference, _SMALLEST_RATIO)) * self.used

    def with_components(self, power: Array, error: Array, count: int) -> "Features":
        """Return features that keep only the directions in ln P with the highest signal-to-noise.

        The other directions would only slow the training, or let the network learn the numerical
        fine structure of a particular code. If the signal in a component has s times the variance
        of its error, the component is scaled to have variance s/(1 + s).

        Args:
            power: Noisy example spectra in (Mpc/h)^3, with shape [example, z, k].
            error: The covariance of ln P between the used bins, from noise and code error.
            count: The number of components to keep.

        Returns:
            A copy of these features with `mean` and `whitening` set.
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
        """Return the network's inputs for the spectra `power`, with shape [example, z, k]."""
        if self.whitening is None:
            return np.ascontiguousarray(((power / self.reference - 1) * self.used).swapaxes(1, 2))
        return (self.departure(power).reshape(len(power), -1) - self.mean) @ self.whitening
