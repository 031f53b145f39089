"""Approximate the evidences of survey data quickly, so that hundreds of mocks can be classified.

The residuals are linearised about a best fit, in every parameter except the strength of a fifth
force, which is summed over its prior. The true priors, with their limits, enter through importance
weights. The integral over the biases of the spectroscopic galaxies stays exact.
"""

import attrs
import numpy as np
from scipy.special import logsumexp, ndtr, softmax
from threadpoolctl import threadpool_limits

import bacon_core as bacon
from bacon_core import Array
from bacon_core.data.sky_data import SkyData
from bacon_core.forward.integrated_block import with_integrated_biases
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.space import ParameterSpace
from bacon_core.forward.study import Choices, Study, parametric_classes, set_up
from bacon_core.inference.best_fit import BestFit, Misfit, minimise
from bacon_core.inference.exact import ExactLikelihood

# The strength of a fifth force is summed at the quantiles that a unit Gaussian has at these points.
_SIGMAS = np.linspace(-3.2, 3.2, 25)
_DRAWS = 3000
_WIDTH = 0.05
# A fifth force gets a best fit of its own only if it raises ln Z by more than this.
_GAIN_WORTH_A_FIT = 2.5


@attrs.frozen(eq=False)
class _Linear:
    """Residuals that are linear in the parameters of a `space`, with `slopes` about a `point`."""

    space: ParameterSpace
    point: Array
    slopes: Array

    def ln_integral(self, pulls: Array) -> float:
        """Return ln of the mean of exp(-chi2/2) over the prior, given the `pulls` at the point."""
        J, count = self.slopes, len(self.point)
        # Every coordinate's prior has a mean of 0 and a variance of 1, so a Gaussian stands in.
        covariance = np.linalg.inv(J.T @ J + np.eye(count))
        at_zero = pulls - J @ self.point
        mean = -covariance @ J.T @ at_zero
        chi2 = np.sum((at_zero + J @ mean) ** 2) + mean @ mean
        offsets = np.random.default_rng(0).standard_normal((_DRAWS, count))
        draws = mean + offsets @ np.linalg.cholesky(covariance).T
        # The limits are slightly soft, in case the mean is so far outside them that no draw is in.
        outside = np.sum(
            (np.clip(draws, *self.space.bounds) - draws) ** 2 / covariance.diagonal(), 1
        )
        ln_ratios = self.space.ln_prior(draws) + np.sum(draws**2, axis=1) / 2 - 30 * outside
        ln_volume = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
        return float(logsumexp(ln_ratios) - np.log(_DRAWS) + ln_volume - chi2 / 2)

    def best(self, pulls: Array) -> Array:
        """Return the point that minimises the `pulls`, with a unit prior on the step."""
        whole = np.vstack([self.slopes, np.eye(len(self.point))])
        return self.point - np.linalg.lstsq(whole, np.append(pulls, 0 * self.point))[0]

    def lowest_chi2(self, pulls: Array) -> float:
        """Return the lowest chi2, with a unit Gaussian prior on every coordinate."""
        whole = np.vstack([self.slopes, np.eye(len(self.point))])
        return float(np.linalg.lstsq(whole, np.append(pulls, self.point))[1][0])


def _misfit(model: ForwardModel) -> Misfit:
    return Misfit(ExactLikelihood(model), model.space)


def _best(model: ForwardModel, start: Array) -> BestFit:
    return minimise(_misfit(model), start, np.full(len(start), _WIDTH), least_gain=0.2)


def _ln_bayes_factor(model: ForwardModel, lcdm: ForwardModel, of_lcdm: BestFit) -> float:
    """Return ln B of a class's `model` against `lcdm`, whose best fit is `of_lcdm`.

    Both evidences come from one linear model, so that the volumes of the shared parameters cancel.
    That model may be far from LCDM's best fit, so its chi2 for LCDM is replaced by the true one.
    """
    space, misfit = model.space, _misfit(model)
    own, shared = space.own, [space.free.index(name) for name in lcdm.space.free]
    limit = model.model_class.lcdm_limit
    point = np.zeros(len(space.free))
    point[shared] = of_lcdm.point
    point[own] = [space.coordinate_of(space.free[i], limit[space.free[i]]) for i in own]
    at_limit = point[own]
    true_chi2 = _Linear(lcdm.space, of_lcdm.point, of_lcdm.slopes).lowest_chi2(of_lcdm.pulls)

    def scan(point: Array, slopes: Array) -> tuple[float, Array]:
        """Return ln B for one parameter, and the point at which the integrand is highest."""
        linear = _Linear(lcdm.space, point[shared], slopes[:, shared])
        strengths = space.at_fractions(np.outer(ndtr(_SIGMAS), np.ones(len(point))))[:, own]
        points = np.tile(point, (1 + len(strengths), 1))
        points[:, own] = np.vstack([at_limit, strengths])
        # Each strength gets its own centre, at which the shared parameters have made up for it.
        centres = [linear.best(one) for one in np.nan_to_num(misfit.pulls(points))]
        points[:, shared] = np.clip(centres, *0.999 * lcdm.space.bounds)
        pulls = np.nan_to_num(misfit.pulls(points), nan=1e3)
        linears = [attrs.evolve(linear, point=one) for one in points[:, shared]]
        first, *ln_z = map(_Linear.ln_integral, linears, pulls)
        terms = np.array(ln_z) + np.log(softmax(-(_SIGMAS**2) / 2))
        correction = (true_chi2 - linears[0].lowest_chi2(pulls[0])) / 2
        return logsumexp(terms) - first + correction, points[1 + terms.argmax()]

    if len(own) == 1:
        here = misfit.pulls(point[None])[0]
        ln_B, point = scan(point, misfit.slopes(point, here, np.full(len(point), _WIDTH)))
        if ln_B < _GAIN_WORTH_A_FIT:
            return ln_B
    best = _best(model, point)
    if len(own) == 1:
        return scan(best.point, best.slopes)[0]
    linear = _Linear(lcdm.space, best.point[shared], best.slopes[:, shared])
    pulls = best.pulls + best.slopes[:, own] @ (at_limit - best.point[own])
    ln_z = _Linear(space, best.point, best.slopes).ln_integral(best.pulls)
    return ln_z - linear.ln_integral(pulls) + (true_chi2 - linear.lowest_chi2(pulls)) / 2


def prepared(data: SkyData, classes: tuple[str, ...], settings: bacon.Settings) -> Study:
    """Set up the `classes` on the `data` with these `settings`, for `ln_bayes_factors`."""
    return set_up(None, data, parametric_classes(classes), Choices(settings=settings))


def ln_bayes_factors(study: Study) -> Array:
    """Return ln B against LCDM for each class of a `study`, whose first class must be LCDM."""
    with threadpool_limits(1):
        first = study.with_fiducial_errors().model("lcdm")
        rough = _best(first, first.start).point
        batch = first.predict_at(rough[None])
        study = study.with_fixed_errors_at(batch.points[0], batch.values[0])
        lcdm, *others = (with_integrated_biases(study.model(name)) for name in study.classes)
        best = _best(lcdm, rough[[first.space.free.index(name) for name in lcdm.space.free]])
        return np.array([0, *(_ln_bayes_factor(model, lcdm, best) for model in others)])
