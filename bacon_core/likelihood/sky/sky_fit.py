"""The fit of one class to data on the sky."""

import logging
from pathlib import Path

import numpy as np
from scipy.special import chdtrc, ndtri, softmax
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from bacon_core.errors import BaconError, OutOfRangeError, SolverError, UnphysicalError
from bacon_core.likelihood.class_fit import MIN_P_VALUE, ClassFit
from bacon_core.likelihood.nested import EFFECTIVE_SAMPLES, NestedSamples, sample_nested
from bacon_core.likelihood.sampling import effective_size
from bacon_core.likelihood.sky.best_fit import NO_THEORY, best_point, zoom_on_best_fit
from bacon_core.likelihood.sky.model import SkyModel
from bacon_core.likelihood.sky.setup import SkySetup
from bacon_core.likelihood.summary import DERIVED, NEGLIGIBLE_WEIGHT, describe_samples
from bacon_core.prediction.convergence import require_converged
from bacon_core.prediction.draws import generator
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import S8_PIVOT

log = logging.getLogger("bacon")

_VIABILITY_DRAWS = 1024
_POSTERIOR_CHECKS = 100
_NO_EXTRAS = np.zeros(2)  # The derived parameters are found afterwards, for the kept points alone.


def ln_viable_share(model: SkyModel, rng: np.random.Generator) -> float:
    """ln of the share of its prior that a `model`'s theory accepts, which renormalises the prior.

    A point at which a solver or an observable fails stays in the prior, and does not fit.
    """
    coordinates = model.coordinates
    if not coordinates.free:
        return 0.0
    viable = 0
    for point in ndtri(qmc.Sobol(len(coordinates.free), rng=rng).random(_VIABILITY_DRAWS)):
        try:
            model.predict(coordinates.values(point)).expansion_rate(0.0)
        except (SolverError, OutOfRangeError):
            pass
        except UnphysicalError:
            continue
        viable += 1
    if not viable:
        raise BaconError(f"Class '{model.model_class.name}' rejects every draw from its prior.")
    return float(np.log(viable / _VIABILITY_DRAWS))


def _derived(model: SkyModel, point: Array) -> list[float]:
    """The `DERIVED` parameters at a `point`. Without a linear spectrum, sigma8 and S8 are NaN."""
    values = model.coordinates.values(point)
    prediction = model.predict(values)
    Omega_m = prediction.cosmology.Omega_m
    try:
        S8 = values.get("S8") or prediction.S8
    except NO_THEORY:
        S8 = np.nan
    return [S8 / (Omega_m / S8_PIVOT) ** 0.5, S8, Omega_m]


def sample_posterior(
    model: SkyModel,
    rng: np.random.Generator,
    checkpoint: Path | None,
    effective_samples: int = EFFECTIVE_SAMPLES,
    only: list[str] | None = None,
    may_zoom: bool = True,
) -> NestedSamples:
    """Run nautilus on a `model`, with all its sets or `only` some. See `sample_nested`.

    If it `may_zoom`, and descents find only one mode, it starts from there.
    """

    def ln_likelihood(point: Array) -> tuple[float, Array]:
        try:
            values = model.coordinates.values(point)
            prediction = model.predict(values)
            if only:
                return model.residual(prediction, values, only).ln_likelihood, _NO_EXTRAS
            return model.ln_likelihood(prediction, values), _NO_EXTRAS
        except NO_THEORY:
            return -np.inf, _NO_EXTRAS

    name = model.model_class.name
    dimensions = len(model.coordinates.free)
    zoom = None
    if may_zoom and dimensions:
        zoom = zoom_on_best_fit(model, only or list(model.data.sets))
    return sample_nested(name, ln_likelihood, dimensions, rng, checkpoint, effective_samples, zoom)


def fit_class(setup: SkySetup, sampler: str, name: str, checkpoint: Path | None) -> ClassFit:
    """Fit one class, here or in a worker.

    Args:
        setup: The data and the priors.
        sampler: "auto" to start from the best fit, or "nautilus" to search the whole prior.
        name: Which class.
        checkpoint: A file in which nautilus saves its progress.
    """
    model = setup.model(name)
    rng = generator(setup.job.seed, name, 0)
    with threadpool_limits(1):
        ln_viable = ln_viable_share(model, rng)
        found = sample_posterior(model, rng, checkpoint, may_zoom=sampler == "auto")
        if not np.isfinite(found.ln_evidence):
            raise BaconError(f"Class '{name}' has no theory at its fixed parameters.")
        return _summarise(model, found, ln_viable)


def _summarise(model: SkyModel, found: NestedSamples, ln_viable: float) -> ClassFit:
    coordinates = model.coordinates
    kept = found.ln_weights >= found.ln_weights.max() + np.log(NEGLIGIBLE_WEIGHT)
    points = found.points[kept]
    weights = softmax(found.ln_weights[kept])

    best = best_point(model, found.points[found.ln_likelihood.argmax()])
    values = coordinates.values(best)
    prediction = model.predict(values)
    require_converged(prediction, with_growth="linear" in model.data.tables_needed)
    derived = dict(zip(DERIVED, _derived(model, best), strict=True))
    theory, changes = zip(*model.theory(prediction, values).values(), strict=True)
    chi2 = model.residual(prediction, values).chi2
    # A direction costs a degree of freedom as far as the data, and not its prior, decide it.
    centred = points - weights @ points
    decided = np.clip(1 - np.linalg.eigvalsh(centred.T * weights @ centred), 0, 1).sum()
    p_value = float(chdtrc(max(model.data.size - decided, 1), chi2))

    methods = model.pipeline.methods
    feedback_names = [
        n for n in coordinates.free if methods.feedback and n in methods.feedback.priors
    ]
    ln_derived = np.log([_derived(model, point) for point in points])
    described = describe_samples(coordinates, points, weights, ln_derived, feedback_names, weights)
    described["warnings"] += _failures_nearby(model, found)
    return ClassFit(
        log_evidence=found.ln_evidence - ln_viable,
        log_evidence_error=effective_size(weights) ** -0.5 if coordinates.free else 0.0,
        best_fit={name: value for name, value in derived.items() if np.isfinite(value)} | values,
        baselines={methods.prescriptions[0].name: 1.0} if model.data.needs_spectra else {},
        baryons=float(methods.feedback is not None),
        chi2=chi2,
        bins=model.data.size,
        p_value=p_value,
        fits=p_value >= MIN_P_VALUE,
        surrogate_error=0.0,
        sampler="nautilus",
        ln_posterior=found.ln_likelihood[kept] + coordinates.ln_prior_density(points),
        theory=np.concatenate(theory),
        theory_rms=np.linalg.norm(np.hstack(changes), axis=0),
        **described,
    )


def _failures_nearby(model: SkyModel, found: NestedSamples) -> list[str]:
    """Words for points within the posterior that have no theory, since they may hide evidence."""
    if not model.coordinates.free:
        return []
    rng = np.random.default_rng(0)
    weights = softmax(found.ln_weights)
    one, other = found.points[rng.choice(len(weights), (2, _POSTERIOR_CHECKS), p=weights)]
    failures = []
    # A step from each sample toward, or away from, another stays about the posterior.
    for point in one + rng.uniform(-0.3, 0.3, (_POSTERIOR_CHECKS, 1)) * (other - one):
        try:
            values = model.coordinates.values(point)
            model.theory(model.predict(values), values)
        except NO_THEORY as error:
            if type(error) is not UnphysicalError:
                failures.append(error)
    if not failures:
        return []
    share = len(failures) / _POSTERIOR_CHECKS
    return [f"{share:.0%} of the points about its posterior count as not fitting. {failures[0]}"]
