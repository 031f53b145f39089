"""Checks the emulators against fresh exact calls, at samples of the emulated posterior.

An emulator goes wrong in the tails, which random samples seldom reach, and which decide the widths
of a posterior. So the check is stratified. It computes the exact likelihood at the samples where
the emulator is least certain, and at a few random samples that represent all the others.
"""

import attrs
import numpy as np

from bacon_core.inference.emulated_likelihood import EmulatedLikelihood
from bacon_core.inference.sampling import Samples, ln_sum, resampled
from bacon_core.theory.arrays import Array

CALLS_PER_STRATUM = 32

_CANDIDATES = 500  # The number of samples among which the least known are chosen.
# If the emulated ln L is too high by this much beyond the tolerance, a sample's true weight is
# already negligible. So a larger error counts only as this much.
_HOPELESS_MISS = 2.0
# If more than this fraction of the posterior has no prediction, the samples need exact weights.
_MOST_INVALID_SHARE = 0.01
# If more than this fraction has none, too few samples remain to check the emulators.
_UNUSABLE_SHARE = 0.75


@attrs.frozen(kw_only=True)
class EmulatorCheck:
    """What exact calls have shown about an emulated posterior.

    Attributes:
        error: The rms error of the emulated ln L, over the posterior.
        ln_correction: What must be added to the emulated ln Z.
        width_change: The largest fractional change in a parameter's standard deviation, once the
            samples in the tails have their exact weights.
        invalid_share: The share of the emulated posterior that has no prediction.
    """

    error: float
    ln_correction: float
    width_change: float
    invalid_share: float

    @classmethod
    def of(
        cls,
        emulated: EmulatedLikelihood,
        samples: Samples,
        tail_calls: int,
        tolerance: float,
        rng: np.random.Generator,
    ) -> "EmulatorCheck":
        """Make the exact calls. The `emulated` likelihood remembers them, and can learn from them.

        Args:
            emulated: The emulated likelihood that is to be checked.
            samples: Samples of the emulated posterior.
            tail_calls: How many of the least known samples to compute.
            tolerance: The rms error of ln L that would be acceptable.
            rng: The source of random numbers.
        """
        pool = samples.thinned(max(_CANDIDATES, 2 * tail_calls), rng)
        is_tail = np.zeros(len(pool.points), bool)
        is_tail[emulated.least_known(pool.points, tail_calls)] = True
        shares = _shares_of_calls(pool.weights, is_tail, rng)
        called = np.flatnonzero(shares)
        exact = emulated.try_exactly(pool.points[called], len(emulated.emulators))
        misses = np.zeros(len(shares))
        misses[called] = exact.ln_likelihood - pool.ln_likelihood[called]
        valid = called[exact.valid]
        invalid_share = float(1 - shares[valid].sum())
        if invalid_share > _UNUSABLE_SHARE:
            return cls(error=np.inf, ln_correction=0, width_change=0, invalid_share=invalid_share)

        typical = np.median(misses[valid])
        counted = np.maximum(misses[valid] - typical, -_HOPELESS_MISS - 3 * tolerance)
        error = np.sqrt(np.cov(counted, aweights=shares[valid], ddof=0))
        corrected = pool.scaled(np.where(is_tail & np.isfinite(misses), misses - typical, 0))
        changes = np.abs(corrected.widths - pool.widths) / (pool.widths + 1e-300)
        return cls(
            error=float(error),
            ln_correction=float(ln_sum(np.log(shares[called]) + misses[called])),
            width_change=float(changes.max()),
            invalid_share=invalid_share,
        )

    @property
    def meets_a_wall(self) -> bool:
        """Whether points without a prediction reach into the posterior."""
        return self.invalid_share > _MOST_INVALID_SHARE


def _shares_of_calls(weights: Array, is_tail: Array, rng: np.random.Generator) -> Array:
    """The share of the posterior that each sample stands for; 0 if it is not to be computed.

    A sample that `is_tail` stands for its own weight. Random ones share the other `weights`.
    """
    shares = np.where(is_tail, weights, 0)
    others = np.flatnonzero(~is_tail)
    if len(others):
        drawn = others[resampled(weights[others], CALLS_PER_STRATUM, rng)]
        np.add.at(shares, drawn, weights[others].sum() / CALLS_PER_STRATUM)
    return shares
