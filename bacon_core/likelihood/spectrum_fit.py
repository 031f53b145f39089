"""The fit of one class to a spectrum."""

import logging
from pathlib import Path

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from bacon_core.datasets.job import Job
from bacon_core.likelihood.class_fit import MIN_P_VALUE, ClassFit
from bacon_core.likelihood.evidence import Posterior, component_probabilities, compute_posterior
from bacon_core.likelihood.measurement import Measurement
from bacon_core.likelihood.problem import Problem
from bacon_core.likelihood.sampling import Samples
from bacon_core.likelihood.second_opinion import doubt_about, nested_posterior
from bacon_core.likelihood.summary import DERIVED, NEGLIGIBLE_WEIGHT, describe_samples
from bacon_core.prediction.convergence import require_converged
from bacon_core.prediction.draws import generator

log = logging.getLogger("bacon")


def fit_class(
    job: Job, measurement: Measurement, sampler: str, name: str, checkpoint: Path | None
) -> ClassFit:
    """Fit one class to a spectrum, here or in a worker.

    Args:
        job: The classes and their pipeline.
        measurement: The spectrum.
        sampler: "quick", "nautilus", or "auto" for the second where the first fails its checks.
        name: Which class.
        checkpoint: A file in which nautilus saves its progress.
    """
    pipeline, classes = job.resolve()
    problem = Problem(pipeline, classes[name], measurement)
    rng = generator(job.seed, name, 0)
    with threadpool_limits(1):
        if sampler != "nautilus":
            posterior = compute_posterior(problem, rng)
            result = _summarise(problem, posterior, "quick")
            doubt = None if sampler == "quick" else doubt_about(problem, posterior, result.fits)
            if doubt is None:
                return result
            log.warning("%s: %s, so nautilus takes over, for some minutes.", name, doubt)
        return _summarise(problem, nested_posterior(problem, rng, checkpoint), "nautilus")


def _p_value(problem: Problem, posterior: Posterior) -> float:
    component = posterior.component
    mode = posterior.mode
    model = problem.solve(mode[None])
    only_its_baseline = np.eye(model.gravity_only.shape[1])[component.baseline]
    return problem.measurement.likelihood.p_value(
        model.ln_power(component.baryons)[0, component.baseline],
        problem.error_modes(model, component.baryons),
        problem.jacobian(mode, model, only_its_baseline, component.baryons),
        prior_chi2=float(mode @ mode),
    )


def _worth_keeping(samples: Samples) -> Samples:
    """Without the negligible weights of each state of the baryons."""
    ln_weights = samples.ln_weights
    kept = np.isfinite(ln_weights)
    for state in (samples.baryons, ~samples.baryons):
        largest = ln_weights[state].max(initial=-np.inf)
        kept[state] &= ln_weights[state] >= largest + np.log(NEGLIGIBLE_WEIGHT)
    return samples.take(kept)


def _summarise(problem: Problem, posterior: Posterior, sampler: str) -> ClassFit:
    coordinates = problem.coordinates
    measurement = problem.measurement
    feedback = problem.pipeline.methods.feedback
    feedback_names = [n for n in coordinates.free if feedback and n in feedback.priors]
    samples = _worth_keeping(posterior.samples)
    weights = samples.weights
    feedback_weights = weights
    if samples.baryons.any():
        feedback_weights = softmax(np.where(samples.baryons, samples.ln_weights, -np.inf))

    component = posterior.component
    values = coordinates.values(posterior.best)
    if problem.model_class.theory:
        require_converged(
            problem.pipeline.predict(problem.model_class, values, np.random.default_rng(0))
        )
    best = problem.solve(posterior.best[None])
    derived = dict(zip(DERIVED, np.exp(best.ln_derived[0]).tolist(), strict=True))
    ln_power = np.full(measurement.used.shape, np.nan)
    ln_power[measurement.used] = best.ln_power(component.baryons)[0, component.baseline]
    modes = problem.error_modes(best, component.baryons)
    theory_rms = np.full(measurement.used.shape, np.nan)
    theory_rms[measurement.used] = np.sqrt(measurement.code_variance + np.sum(modes**2, axis=1))
    p_value = _p_value(problem, posterior)

    baselines = {baseline.name: 0.0 for baseline in measurement.theory_error.baselines}
    for one, probability in component_probabilities(samples).items():
        baselines[measurement.theory_error.baselines[one.baseline].name] += probability
    return ClassFit(
        log_evidence=posterior.ln_evidence,
        log_evidence_error=posterior.ln_evidence_error,
        best_fit=derived | {name: float(value) for name, value in values.items()},
        baselines=baselines,
        baryons=float(weights @ samples.baryons),
        chi2=measurement.likelihood.chi2(ln_power[measurement.used], modes),
        bins=int(measurement.used.sum()),
        p_value=p_value,
        fits=p_value >= MIN_P_VALUE,
        surrogate_error=posterior.surrogate_error,
        sampler=sampler,
        ln_posterior=samples.ln_likelihood + coordinates.ln_prior_density(samples.points),
        theory=ln_power,
        theory_rms=theory_rms,
        **describe_samples(
            coordinates,
            samples.points,
            weights,
            samples.ln_derived,
            feedback_names,
            feedback_weights,
        ),
    )
