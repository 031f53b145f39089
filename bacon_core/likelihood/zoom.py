"""A change of variables that magnifies a posterior, so that a sampler need not search for it.

Each parameter is taken as a fraction u of its prior. In turn, each is drawn from a heavy-tailed
density q about the value that a linear fit expects, given those before it. A sampler then
integrates L/q in place of L. That is the same integral, since q covers the whole prior.

A theory is seldom linear in its own parameters. So they go first, and the others follow the
valley of the best fits for each value of them.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from scipy.interpolate import RBFInterpolator

from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import student_cumulative, student_quantile

PRIOR_VARIANCE = 1 / 12
"""That of a fraction of a prior."""

_INFLATION = 1.25
# A parameter with a larger scale than this gains nothing, and keeps its flat prior.
_WIDEST_SCALE = 0.2
_SMOOTHING = 1e-3


@attrs.frozen(eq=False)
class Zoom:
    """The density q.

    Attributes:
        order: The parameters, in the order that they are drawn.
        leading: How many of them are the theory's own.
        centre: The best fit, as fractions of the priors.
        factor: The Cholesky factor of the linear fit's covariance, in that order.
        valley: Best fits [point, parameter] for various values of the theory's own, if known.
    """

    order: Array
    leading: int
    centre: Array
    factor: Array
    valley: Array | None = None

    @classmethod
    def about(cls, centre: Array, jacobian: Array, own: Sequence[int] = ()) -> "Zoom":
        """The zoom on a `centre`, at which the data's pulls have this `jacobian` [pull, u].

        `own` are the places of the theory's own parameters.
        """
        precision = jacobian.T @ jacobian + np.eye(len(centre)) / PRIOR_VARIANCE
        covariance = np.linalg.inv(precision)
        # Next go those that sit on a limit of their prior, and then the loosest.
        is_shared = ~np.isin(np.arange(len(centre)), own)
        is_inside = np.minimum(centre, 1 - centre) > np.sqrt(np.diag(covariance)) / 10
        order = np.lexsort([np.diag(precision), is_inside, is_shared])
        return cls(order, len(own), centre, np.linalg.cholesky(covariance[np.ix_(order, order)]))

    def steps_to(self, fractions: Array) -> Array:
        """The way to these `fractions`, in the order drawn and in standard deviations."""
        return np.linalg.solve(self.factor, (fractions - self.centre)[self.order])

    @cached_property
    def _along_the_valley(self) -> RBFInterpolator | None:
        if self.valley is None or len(self.valley) <= 2 * self.leading:
            return None
        steps = np.array([self.steps_to(point)[: self.leading] for point in self.valley])
        return RBFInterpolator(steps, self.valley, smoothing=_SMOOTHING)

    def __call__(self, cube: Array) -> tuple[Array, float]:
        """The fractions u of a point in the unit `cube`, and ln q there."""
        centre = self.centre
        fractions = np.empty(len(cube))
        steps = np.zeros(len(cube))
        ln_density = 0.0
        for row, column in enumerate(self.order):
            if row == self.leading and self._along_the_valley:
                centre = self._along_the_valley(steps[None, :row])[0]
                steps[:row] = 0
            mean = centre[column] + self.factor[row] @ steps
            scale = _INFLATION * self.factor[row, row]
            fractions[column] = cube[column]
            if scale < _WIDEST_SCALE:
                peak = min(max(mean, 0), 1)
                low = student_cumulative(-peak / scale)
                high = student_cumulative((1 - peak) / scale)
                t = student_quantile(low + cube[column] * (high - low))
                fractions[column] = peak + scale * t
                ln_density -= 1.5 * math.log(2 + t * t) + math.log(scale * (high - low))
            steps[row] = (fractions[column] - mean) / self.factor[row, row]
        return fractions.clip(0, 1), ln_density
