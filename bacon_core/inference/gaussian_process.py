"""Gaussian-process regression of several smooth functions of the same points.

scikit-learn's takes several times as long, since its outputs do not share one factorisation of the
kernel's gradient, and importing it takes as long as a small fit.
"""

import attrs
import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from bacon_core.theory.arrays import Array

# ln of an inverse length scale, in units of the points' own spread: its prior's centre and limits.
# Without that prior a length can run off to where it has no slope, and never return.
_USUAL_LN_SCALE = -2.5
_LN_SCALE_LIMITS = (-5.0, 1.5)
_LN_NUGGET_LIMITS = (-22.0, -4.0)
_FIRST_LN_NUGGET = -14.0
# The length scales are learned from this many of the latest points, in this many steps.
_POINTS_FOR_SCALES = 160
_STEPS = 12
_POINTS_AT_ONCE = 256  # Their kernel stays in the cache.


def _with_ones(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), x])


def _kernel(x: Array, settings: Array) -> tuple[Array, Array, Array]:
    """The scaled points, the smooth part of their kernel, and their whole kernel.

    A plane is part of the kernel, so that removing one from the values leaves no false curvature.
    """
    scaled = x * np.exp(settings[:-1])
    half = np.sum(scaled**2, axis=1) / 2
    smooth = np.exp(np.maximum(scaled @ scaled.T - half - half[:, None], -50))
    kernel = smooth + 1 + x @ x.T
    kernel[np.diag_indices(len(x))] += np.exp(settings[-1])
    return scaled, smooth, kernel


def _factorise(x: Array, settings: Array) -> tuple[Array, Array, Array]:
    """The same as `_kernel`, with the Cholesky factor in place of the whole kernel."""
    scaled, smooth, kernel = _kernel(x, settings)
    return scaled, smooth, lapack.dpotrf(kernel, lower=1, overwrite_a=1)[0]


def _cost(settings: Array, x: Array, values: Array) -> tuple[float, Array]:
    """Minus the log posterior of the `settings` for each point, and its gradient."""
    scaled, smooth, factor = _factorise(x, settings)
    weights = lapack.dpotrs(factor, values, lower=1)[0]
    inverse = np.tril(lapack.dpotri(factor, lower=1)[0])
    inverse += np.tril(inverse, -1).T
    misfit = abs(np.sum(values * weights)) + 1e-12
    pull = inverse - len(x) / misfit * weights @ weights.T
    on_smooth = pull * smooth
    slopes = np.sum(scaled * (on_smooth @ scaled), axis=0) - on_smooth.sum(axis=1) @ scaled**2
    offset = settings[:-1] - _USUAL_LN_SCALE
    cost = len(x) / 2 * np.log(misfit) + np.log(np.abs(np.diag(factor))).sum() + offset @ offset
    gradient = np.append(slopes + 2 * offset, np.exp(settings[-1]) * np.trace(pull) / 2)
    return cost / len(x), gradient / len(x)


@attrs.frozen(kw_only=True, eq=False)
class GaussianProcess:
    """A plane plus a squared-exponential process, with one length scale for each coordinate.

    Attributes:
        centre: The mean of the known points.
        spread: The standard deviation of the known points, which is the unit of each length.
        settings: ln of each inverse length scale, and then ln of the nugget.
        known: The known points, times the inverse length scales.
        plane: The coefficients of the plane, as [1 + coordinate, function].
        weights: The weight of each known point's kernel, as [point, function].
    """

    centre: Array
    spread: Array
    settings: Array
    known: Array
    plane: Array
    weights: Array

    @classmethod
    def fit(
        cls, points: Array, values: Array, earlier: "GaussianProcess | None" = None
    ) -> "GaussianProcess":
        """Learn `values[point, function]`, starting from the length scales of an `earlier` fit."""
        centre, spread = points.mean(axis=0), points.std(axis=0) + 1e-12
        x = (points - centre) / spread
        plane = np.linalg.lstsq(_with_ones(x), values, rcond=1e-9)[0]
        rest = values - _with_ones(x) @ plane

        limits = [_LN_SCALE_LIMITS] * x.shape[1] + [_LN_NUGGET_LIMITS]
        settings = np.append(np.full(x.shape[1], _USUAL_LN_SCALE + 0.5), _FIRST_LN_NUGGET)
        if earlier:
            settings = earlier.settings + np.append(np.log(spread / earlier.spread), 0)
            settings = np.clip(settings, *np.transpose(limits))
        if rest.size and x.size:
            latest = (x[-_POINTS_FOR_SCALES:], rest[-_POINTS_FOR_SCALES:])
            options = {"maxfun": _STEPS, "ftol": 1e-4}
            settings = minimize(_cost, settings, latest, jac=True, bounds=limits, options=options).x
        scaled, _, factor = _factorise(x, settings)
        weights = lapack.dpotrs(factor, rest, lower=1)[0] if rest.size else rest
        plane += _with_ones(x).T @ weights
        return cls(
            centre=centre,
            spread=spread,
            settings=settings,
            known=scaled,
            plane=plane,
            weights=weights,
        )

    def __call__(self, points: Array) -> Array:
        """The functions at the `points`, as [point, function]."""
        x = (points - self.centre) / self.spread
        values = _with_ones(x) @ self.plane
        scaled = x * np.exp(self.settings[:-1])
        # The product of these two matrices is minus half of each squared distance.
        wanted = np.column_stack([_with_ones(scaled), -np.sum(scaled**2, axis=1) / 2])
        known = np.column_stack(
            [-np.sum(self.known**2, axis=1) / 2, self.known, np.ones(len(self.known))]
        )
        for start in range(0, len(x), _POINTS_AT_ONCE):
            rows = slice(start, start + _POINTS_AT_ONCE)
            values[rows] += np.exp(np.maximum(wanted[rows] @ known.T, -50)) @ self.weights
        return values

    def least_known(self, candidates: Array, count: int) -> Array:
        """The rows of up to `count` `candidates[point, :]`, where the process is least certain.

        Each is the candidate of greatest variance, given the known points and those chosen before
        it. That is the order in which a pivoted Cholesky factorisation takes them.
        """
        known = len(self.known)
        x = np.vstack(
            [self.known / np.exp(self.settings[:-1]), (candidates - self.centre) / self.spread]
        )
        kernel = _kernel(x, self.settings)[2]
        factor = lapack.dpotrf(kernel[:known, :known], lower=1)[0]
        explained = solve_triangular(factor, kernel[:known, known:], lower=True)
        covariance = kernel[known:, known:] - explained.T @ explained
        return lapack.dpstrf(covariance, lower=1)[1][:count] - 1
