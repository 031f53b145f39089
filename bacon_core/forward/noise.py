"""A covariance in the one form that a likelihood needs: as a whitening."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.linalg import eigh, solve_triangular

from bacon_core.physics.interpolation import times
from bacon_core.theory.arrays import Array

# A direction is broad if its systematic variance is this many times its noise.
_BROAD = 10


@attrs.frozen(eq=False)
class Whitening:
    """Turns differences from the data into *pulls*: independent numbers of unit variance.

    Attributes:
        matrices: For each independent run of values, W such that W W^T is its inverse covariance.
        ln_peak: -ln det(2 pi covariance)/2.
        is_broad: For each pull, whether systematic errors far outweigh the noise in it.
    """

    matrices: tuple[Array, ...]
    ln_peak: float
    is_broad: Array

    @classmethod
    def of(
        cls, rms: Array, correlation: Array | None = None, systematic: Array | None = None
    ) -> "Whitening":
        """The whitening of some noise, with any further errors.

        Args:
            rms: The rms noise of each value.
            correlation: The correlation matrix of the noise, or None if the noise is independent.
            systematic: A further covariance. To spare memory, it is overwritten.
        """
        ln_det = 0.0 if correlation is None else np.linalg.slogdet(correlation)[1]
        if systematic is None:
            factor = np.eye(len(rms)) if correlation is None else np.linalg.cholesky(correlation)
            variance = np.ones(len(rms))
            matrix = solve_triangular(factor, np.eye(len(rms)), lower=True, overwrite_b=True).T
        else:
            systematic /= rms
            systematic /= rms[:, None]
            # Both matrices are symmetric, and LAPACK works in place only on their transposes.
            metric = None if correlation is None else correlation.T
            excess, matrix = eigh(systematic.T, metric, overwrite_a=True)
            variance = 1 + np.maximum(excess, 0)
        matrix /= rms[:, None]
        matrix /= np.sqrt(variance)
        ln_peak = -(np.log(2 * np.pi * variance * rms**2).sum() + ln_det) / 2
        return cls((matrix,), float(ln_peak), variance > _BROAD)

    @classmethod
    def of_covariance(cls, covariance: Array, systematic: Array | None = None) -> "Whitening":
        """`of`, for noise that is given as a `covariance`."""
        rms = np.sqrt(np.diag(covariance))
        return cls.of(rms, covariance / rms / rms[:, None], systematic)

    @classmethod
    def joined(cls, parts: Sequence["Whitening"]) -> "Whitening":
        """The whitening of independent `parts`, whose values follow one another."""
        return cls(
            tuple(matrix for part in parts for matrix in part.matrices),
            sum(part.ln_peak for part in parts),
            np.concatenate([part.is_broad for part in parts]),
        )

    def __call__(self, differences: Array) -> Array:
        """The pulls [..., pull] of `differences[..., value]`."""
        ends = np.cumsum([len(matrix) for matrix in self.matrices])[:-1]
        runs = zip(np.split(differences, ends, axis=-1), self.matrices, strict=True)
        return np.concatenate([times(run, matrix) for run, matrix in runs], axis=-1)

    def projection(self, directions: Array) -> Array:
        """The matrix [value, direction] that whitens and projects on `directions[pull, :]`."""
        ends = np.cumsum([len(matrix) for matrix in self.matrices])[:-1]
        runs = zip(self.matrices, np.split(directions, ends), strict=True)
        return np.vstack([matrix @ run for matrix, run in runs])
