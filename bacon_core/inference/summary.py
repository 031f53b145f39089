"""What a fit reports of one class, from its samples and its best fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from bacon_core.forward.model import ForwardModel
from bacon_core.forward.space import ParameterSpace
from bacon_core.forward.spectrum_block import SpectrumBlock
from bacon_core.inference.best_fit import BestFit, Misfit
from bacon_core.inference.class_fit import MIN_P_VALUE, ClassFit
from bacon_core.inference.exact import ExactLikelihood
from bacon_core.inference.gaussian_process import GaussianProcess
from bacon_core.inference.intervals import central_intervals, credible_intervals, limits_of
from bacon_core.inference.likelihood import p_value, rough_chi2
from bacon_core.inference.prior_influence import mostly_prior, prior_warning
from bacon_core.inference.sampling import Posterior, Samples, resampled
from bacon_core.prediction.convergence import require_converged
from bacon_core.prediction.predictions import Status
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import COSMOLOGICAL_PARAMETERS, S8_PIVOT, STAND_INS

DERIVED = ("sigma8", "S8", "Omega_m")
"""Every fit reports these, whichever parameters it samples."""

_KEPT_SAMPLES = 6000
_EXACTLY_DERIVED = 100  # The derived parameters are interpolated between this many samples.
# The interpolation is checked at the 20 least certain of 300 random samples.
_DERIVED_CHECKS = (20, 300)
_DERIVED_TOLERANCE = 0.04  # Its rms error may be this fraction of a parameter's standard deviation.
_POSTERIOR_CHECKS = 64


def summarise(
    exact: ExactLikelihood,
    posterior: Posterior,
    misfit: Misfit,
    best: BestFit,
    ln_viable: float,
    rng: np.random.Generator,
) -> ClassFit:
    """The fit of one class, in the terms that a user reads.

    Args:
        exact: The class's likelihood.
        posterior: What the sampler found.
        misfit: The pulls of the most probable component.
        best: The best fit of that component.
        ln_viable: ln of the share of the prior that the theory accepts.
        rng: The source of random numbers.
    """
    model = exact.model
    space = model.space
    samples = posterior.samples.thinned(_KEPT_SAMPLES, rng)
    weights = samples.weights
    shares = np.tensordot(posterior.samples.weights, posterior.samples.components, 1)
    feedback = model.pipeline.methods.feedback
    feedback_names = [name for name in space.free if feedback and name in feedback.priors]
    with_feedback = weights * samples.components[:, 1].sum(axis=1)
    feedback_weights = with_feedback / with_feedback.sum() if with_feedback.any() else weights

    ln_derived = _interpolated_ln_derived(model, samples, rng)
    described = describe_samples(
        space, samples.points, weights, ln_derived, feedback_names, feedback_weights
    )
    described["warnings"] += _failures_nearby(exact, samples, rng)
    at_best = zip(DERIVED, np.exp(_ln_derived(model, best.point[None])[0]).tolist(), strict=True)
    baselines, baryons = _baselines_and_baryons(model, shares)
    return ClassFit(
        log_evidence=posterior.samples.ln_evidence - ln_viable,
        log_evidence_error=float(posterior.error),
        best_fit={n: value for n, value in at_best if np.isfinite(value)}
        | space.values(best.point),
        baselines=baselines,
        baryons=baryons,
        surrogate_error=float(min(posterior.emulator_error, 1e6)),
        sampler=posterior.sampler,
        doubt=posterior.doubt,
        calls=exact.calls,
        ln_posterior=samples.ln_likelihood + space.ln_prior_of_values(samples.points),
        **_goodness_of_fit(exact, misfit, best, samples),
        **described,
    )


def _baselines_and_baryons(model: ForwardModel, shares: Array) -> tuple[dict[str, float], float]:
    """The probability of each baseline and of feedback, from the components' posterior `shares`."""
    last = model.blocks[-1]
    if isinstance(last, SpectrumBlock):
        names = [baseline.name for baseline in last.theory_error.baselines]
        return dict(zip(names, shares.sum(axis=0).tolist(), strict=True)), float(shares[1].sum())
    methods = model.pipeline.methods
    baselines = {methods.prescriptions[0].name: 1.0} if last.needs_spectra else {}
    return baselines, float(methods.feedback is not None)


def _goodness_of_fit(
    exact: ExactLikelihood, misfit: Misfit, best: BestFit, samples: Samples
) -> dict[str, Any]:
    """The fields of a `ClassFit` that follow from its best fit."""
    model = exact.model
    batch = model.predict_at(best.point[None])
    signals = model.signals(batch)
    prediction = batch.points[0]
    if model.model_class.theory:
        require_converged(prediction, with_growth="linear" in prediction.tables_used)

    theories, errors, rough = [], [], []
    first_pull = 0
    components = misfit.components(len(signals))
    for likelihood, signal, component in zip(exact.blocks, signals, components, strict=True):
        block, one = likelihood.block, signal.at(0)
        feedback = component.with_feedback * one.feedback
        modes = np.vstack([one.boost_modes, feedback * block.feedback_modes])
        theories.append(one.baselines[component.baseline] + feedback)
        errors.append(np.sqrt(block.fixed_variance + np.sum(modes**2, axis=0)))
        (pulls,), (whitened,) = likelihood.residuals(signal).of_component(component)
        slopes = best.slopes[first_pull : first_pull + len(pulls)].T
        rough.append(rough_chi2(pulls, np.vstack([whitened, slopes]), block.whitening.is_broad))
        first_pull += len(pulls) + len(whitened)

    chi2 = float(np.sum(best.pulls[:-1] ** 2))
    prior_chi2 = float(np.sum(model.space.prior_pulls(best.point[None]) ** 2))
    values = sum(map(len, theories))
    rough_part = (sum(one[0] for one in rough), sum(one[1] for one in rough))
    fitted = _decided(model.space, samples) + sum(b.fitted_parameters for b in model.blocks)
    chance = p_value(chi2 + prior_chi2, values - fitted, rough_part)
    return {
        "chi2": chi2,
        "bins": values,
        "p_value": chance,
        "fits": chance >= MIN_P_VALUE,
        "block_theories": theories,
        "block_errors": errors,
    }


def _decided(space: ParameterSpace, samples: Samples) -> float:
    """How many of the parameters with flat priors the data decide.

    A direction counts by the share of its prior's variance that the posterior has lost. A prior
    that is not flat costs nothing, since it adds a degree of freedom as its parameter takes one.
    """
    x = ndtri(space.fractions(samples.points))[:, space.is_flat]
    weights = samples.weights
    centred = x - weights @ x
    return float(np.clip(1 - np.linalg.eigvalsh(centred.T * weights @ centred), 0, 1).sum())


def _ln_derived(model: ForwardModel, points: Array) -> Array:
    """ln of the `DERIVED` parameters at the `points`. It is NaN where one cannot be computed."""
    batch = model.predict_at(points)
    Omega_m = np.full(len(points), np.nan)
    Omega_m[list(batch.points)] = [one.cosmology.Omega_m for one in batch.points.values()]
    sigma8 = batch.sigma8()
    return np.log(np.column_stack([sigma8, sigma8 * (Omega_m / S8_PIVOT) ** 0.5, Omega_m]))


def _interpolated_ln_derived(
    model: ForwardModel, samples: Samples, rng: np.random.Generator
) -> Array:
    """`_ln_derived` at all the `samples`, interpolated between exact values at some of them.

    If the interpolation fails its check, every sample is computed exactly. A parameter that is
    missing at more than a few samples is left out, as NaN.
    """
    points = samples.points
    checks, candidates = _DERIVED_CHECKS
    if len(points) <= candidates:
        return _ln_derived(model, points)
    extremes = np.concatenate([points.argmin(axis=0), points.argmax(axis=0)])
    known = points[np.union1d(rng.choice(len(points), _EXACTLY_DERIVED, replace=False), extremes)]
    values = _ln_derived(model, known)
    columns = np.isfinite(values).mean(axis=0) > 0.9
    rows = np.isfinite(values[:, columns]).all(axis=1)
    # The feedback and the data's own parameters change none of them.
    shared = {*COSMOLOGICAL_PARAMETERS, *STAND_INS, *model.model_class.priors}
    inputs = [index for index, name in enumerate(model.space.free) if name in shared]
    process = GaussianProcess.fit(known[rows][:, inputs], values[rows][:, columns])
    result = np.full((len(points), len(DERIVED)), np.nan)
    result[:, columns] = process(points[:, inputs])

    pool = rng.choice(len(points), candidates, replace=False)
    checked = pool[process.least_known(points[pool][:, inputs], checks)]
    misses = _ln_derived(model, points[checked]) - result[checked]
    error = np.sqrt(np.nansum(misses**2, axis=0) / candidates)
    if (error > _DERIVED_TOLERANCE * result.std(axis=0) + 1e-9).any():
        exact = _ln_derived(model, points)
        return np.where(np.isfinite(exact + result), exact, result)
    return result


def _failures_nearby(
    exact: ExactLikelihood, samples: Samples, rng: np.random.Generator
) -> list[str]:
    """A warning if a solver fails at points about the posterior, since those may hide evidence."""
    if exact.latest_failure is None:
        return []
    rows = resampled(samples.weights, 2 * _POSTERIOR_CHECKS, rng)
    one, other = np.split(samples.points[rng.permutation(rows)], 2)
    # A step from each sample toward, or away from, another stays about the posterior.
    points = one + rng.uniform(-0.3, 0.3, (_POSTERIOR_CHECKS, 1)) * (other - one)
    status = exact(np.clip(points, *exact.model.space.bounds), keep=False).status
    share = np.mean(np.isin(status, (Status.FAILED, Status.OUT_OF_RANGE)))
    if not share:
        return []
    cause = exact.latest_failure
    return [f"{share:.0%} of the points about its posterior count as not fitting. {cause}"]


def describe_samples(
    space: ParameterSpace,
    points: Array,
    weights: Array,
    ln_derived: Array,
    feedback_names: Sequence[str],
    feedback_weights: Array,
) -> dict[str, Any]:
    """The fields of a `ClassFit` that follow from its samples.

    Args:
        space: The space of the points.
        points: The samples, as [point, coordinate].
        weights: The weights of the samples, which sum to 1.
        ln_derived: ln of the `DERIVED` parameters at each. One that is NaN anywhere is left out.
        feedback_names: The free parameters of the feedback model.
        feedback_weights: The weights given that there is feedback, by which those are judged.
    """
    model_class = space.model_class
    every = space.columns(points)
    columns = {name: every[name] for name in space.free}
    limits = {name: limits_of(space.priors[name], columns[name]) for name in columns}
    for name, ln_values in zip(DERIVED, ln_derived.T, strict=True):
        if name not in columns and np.isfinite(ln_values).all():
            columns[name] = every.get(name, np.exp(ln_values))
            limits[name] = (None, None)
    varying = {n: column for n, column in columns.items() if np.ptp(column) > 1e-9 * abs(column[0])}
    fractions = dict(zip(space.free, space.fractions(points).T, strict=True))
    counted = {name: feedback_weights if name in feedback_names else weights for name in columns}
    unmeasured = mostly_prior(varying, fractions, counted)

    intervals = {}
    means = {}
    for name, column in columns.items():
        own = counted[name]
        if name in unmeasured:
            intervals[name] = central_intervals(column, own)
        else:
            intervals[name] = credible_intervals(column, own, limits[name], fractions.get(name))
        mean = float(own @ column)
        means[name] = {"mean": mean, "std": float(np.sqrt(own @ (column - mean) ** 2))}

    lcdm_limit = model_class.lcdm_limit or {}
    warnings = (
        prior_warning(name, below, weights, limits[name], lcdm_limit.get(name))
        for name, below in fractions.items()
    )
    return {
        "intervals": intervals,
        "means": means,
        "mostly_prior": unmeasured,
        "warnings": [warning for warning in warnings if warning],
        "own_parameters": tuple(name for name in model_class.priors if name in varying),
        "feedback_parameters": tuple(feedback_names),
        "derived": tuple(name for name in varying if name not in space.free),
        "samples": varying,
        "weights": weights,
        "limits": {name: limits[name] for name in varying},
        "symbols": dict(model_class.symbols),
    }
