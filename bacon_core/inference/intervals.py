"""Credible intervals of one parameter, and whether the data have measured it at all."""

import numpy as np
from scipy.special import ndtri

from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import Prior

Limits = tuple[float | None, float | None]
Interval = tuple[float, float]
Ends = tuple[bool, bool]

LEVELS = (68, 95)

_BINS = 10
_STARTS = 41


def limits_of(prior: Prior, values: Array) -> Limits:
    """The ends of a `prior`, unless they are infinite or a joint sampler's `values` pass them."""
    low = getattr(prior, "low", -np.inf)
    high = getattr(prior, "high", np.inf)
    return (
        low if np.isfinite(low) and low <= values.min() else None,
        high if np.isfinite(high) and high >= values.max() else None,
    )


def _cumulative(values: Array, weights: Array) -> tuple[Array, Array]:
    """The sorted values, and the share of the weight that lies below each."""
    order = np.argsort(values)
    return values[order], (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()


def allowed_ends(fractions: Array, weights: Array, level: int) -> Ends:
    """Whether the data allow the lower end of a parameter's prior, and the upper end.

    In fractions of the prior, the posterior's density is the marginal likelihood. An end is allowed
    if the likelihood there is above exp(-z^2/2) of its peak, where z is 1 for a level of 68% and
    1.96 for 95%. GetDist chooses between one-sided and two-sided limits by a similar rule.

    Args:
        fractions: The share of the prior that lies below each sample.
        weights: The samples' weights.
        level: The credible level, in per cent.
    """
    ordered, below = _cumulative(fractions, weights)
    low, high = np.interp([0.005, 0.995], below, ordered)
    width = (high - low) / _BINS

    def shares(starts: Array | list[float]) -> Array:
        """The posterior's weight in bins that begin at these fractions."""
        edges = np.add.outer([0, width], starts)
        return np.diff(np.interp(edges, ordered, below, 0, 1), axis=0)[0]

    peak = shares(np.linspace(low, high - width, _STARTS)).max()
    # The two bins beside each end are extrapolated to that end.
    at_ends = 1.5 * shares([0, 1 - width]) - 0.5 * shares([width, 1 - 2 * width])
    lower, upper = at_ends > peak * np.exp(-(ndtri(0.5 + level / 200) ** 2) / 2)
    return bool(lower), bool(upper)


def central_intervals(values: Array, weights: Array) -> dict[str, Interval]:
    """The interval with equal tails at each of the `LEVELS`, for an unmeasured parameter.

    The shortest interval of a flat posterior could cling to either end, and pass for a limit.
    """
    ordered, below = _cumulative(values, weights)
    ends = {n: np.interp([0.5 - n / 200, 0.5 + n / 200], below, ordered) for n in LEVELS}
    return {str(level): (float(low), float(high)) for level, (low, high) in ends.items()}


def credible_intervals(
    values: Array, weights: Array, limits: Limits = (None, None), fractions: Array | None = None
) -> dict[str, Interval]:
    """The interval at each of the `LEVELS`. Each lies inside that of the next level.

    An interval is one-sided, and starts at a limit of the prior, if the data allow that end of the
    prior and not the other. Otherwise it is the shortest that holds its share of the posterior.

    Args:
        values: Samples of one parameter.
        weights: The weight of each sample.
        limits: The ends of the prior, where it has any.
        fractions: The share of the prior below each sample, if the parameter has a prior.
    """
    ordered, below = _cumulative(values, weights)
    intervals = {}
    first, last = 0.0, 1.0  # The part of the posterior within which the interval must lie.
    for level in sorted(LEVELS, reverse=True):
        share = level / 100
        ends = (False, False) if fractions is None else allowed_ends(fractions, weights, level)
        starts = np.linspace(first, last - share, _STARTS)
        low, high = np.interp([starts, starts + share], below, ordered)
        if ends == (True, False) and limits[0] is not None and first == 0:
            best = 0
            low[best] = limits[0]
        elif ends == (False, True) and limits[1] is not None and np.isclose(last, 1):
            best = -1
            high[best] = limits[1]
        else:
            best = int(np.argmin(high - low))
        intervals[str(level)] = (float(low[best]), float(high[best]))
        first, last = starts[best], starts[best] + share
    return dict(reversed(intervals.items()))
