"""Evidence and posterior, by importance sampling on a surrogate that exact spectra confirm."""

from collections import deque

import attrs
import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, softmax

from bacon_core.errors import BaconError
from bacon_core.likelihood.problem import Component, Models, Problem
from bacon_core.likelihood.sampling import Proposal, Samples, effective_size, ln_mean
from bacon_core.likelihood.search import Search, search
from bacon_core.likelihood.surrogate import Surrogate
from bacon_core.theory.arrays import Array

_BATCH = 800
_WARM_UP_BATCHES = 2
_REMEMBERED = 6
_BATCHES = (4, 20)
_EFFECTIVE_SAMPLES = 1000
# Feedback that removes power and cooling that adds it can be two modes, which one proposal covers
# poorly. More batches then cost seconds, where nautilus would cost minutes.
_FEW_SAMPLES = 250
_BATCHES_FOR_FEW_SAMPLES = 120
# A baseline with less than this share of the evidence is no longer computed.
_NEGLIGIBLE = 1e-3

_CHECKS = 32
_CHECK_ROUNDS = 9
_TOLERANCE = 0.25  # rms, in ln L.
_EXACT_SAMPLES = 1200

_HOPELESS_P_VALUE = 1e-30
_ROUGH_SAMPLES = 200
_GRADIENT_STEP = 0.01


@attrs.frozen(kw_only=True, eq=False)
class Posterior:
    """One class's posterior and evidence.

    Attributes:
        samples: Weighted points.
        component: The baseline, and the state of the baryons, with the most evidence.
        mode: That component's most probable point, in the coordinates.
        best: Its most probable point per unit of the parameters themselves.
        ln_evidence: Summed over the components.
        ln_evidence_error: Its numerical error.
        surrogate_error: The rms error of the surrogate's ln L, on fresh exact spectra.
    """

    samples: Samples
    component: Component
    mode: Array
    best: Array
    ln_evidence: float
    ln_evidence_error: float
    surrogate_error: float


def component_probabilities(samples: Samples) -> dict[Component, float]:
    """Each component's share of the evidence in the `samples`."""
    terms = softmax(samples.ln_terms + samples.ln_prior_ratio[:, None])
    return {
        Component(baseline, baryons): float(probability)
        for baryons in (True, False)
        for baseline, probability in enumerate(terms[samples.baryons == baryons].sum(axis=0))
    }


def leading_component(samples: Samples) -> Component:
    """The component with the most evidence in the `samples`."""
    probabilities = component_probabilities(samples)
    return max(probabilities, key=probabilities.__getitem__)


@attrs.define(eq=False)
class _Sampler:
    """Samples the posterior for one state of the baryons, adapting its proposal as it goes.

    Its random numbers are its own, so that a slight change in the data changes the result slightly.
    """

    problem: Problem
    baryons: bool
    proposal: Proposal
    rng: np.random.Generator
    _baselines: Array = attrs.field(init=False)
    _recent: deque[Samples] = attrs.field(factory=lambda: deque(maxlen=_REMEMBERED), init=False)

    def batch(self, surrogate: Surrogate) -> Samples:
        points, ln_prior_ratio = self.proposal.draw(_BATCH, self.rng)
        terms = []
        ln_derived = []
        for part in self.problem.in_parts(points):
            models = surrogate.solve(part, self._baselines, self.baryons)
            terms.append(self.problem.ln_terms(models, self.baryons, self._baselines))
            ln_derived.append(models.ln_derived)
        ln_terms = np.full((_BATCH, len(self.problem.shares[self.baryons])), -np.inf)
        ln_terms[:, self._baselines] = np.vstack(terms)
        ln_prior_ratio -= np.log(_BATCH)
        baryons = np.full(_BATCH, self.baryons)
        samples = Samples(points, baryons, ln_terms, ln_prior_ratio, np.vstack(ln_derived))
        self._recent.append(samples)
        recent = Samples.averaged(self._recent)
        self.proposal = self.proposal.adapted_to(recent.points, recent.ln_weights)
        return samples

    def warm_up(self, surrogate: Surrogate, batches: int) -> Samples:
        """Find the posterior and the baselines that matter to it, and return the last batch."""
        self._baselines = np.arange(len(self.problem.shares[self.baryons]))
        self._recent.clear()
        for _ in range(batches):
            samples = self.batch(surrogate)
            ln_evidences = np.logaddexp.reduce(samples.ln_terms + samples.ln_prior_ratio[:, None])
            # A batch that rests on few points may have missed a baseline by far more.
            margin = np.log(_NEGLIGIBLE) * (1 + 10 / effective_size(samples.weights))
            self._baselines = np.flatnonzero(ln_evidences >= ln_evidences.max() + margin)
        return samples


def _exact_samples(problem: Problem, samples: Samples) -> tuple[Samples, Models]:
    """The same points with the likelihood of their exact spectra, and those spectra."""
    distinct, positions = np.unique(samples.points, axis=0, return_inverse=True)
    models = problem.solve(distinct).take(positions.ravel())
    ln_terms = np.empty(samples.ln_terms.shape)
    for baryons in problem.shares:
        rows = samples.baryons == baryons
        ln_terms[rows] = problem.ln_terms(models.take(rows), baryons)
    return attrs.evolve(samples, ln_terms=ln_terms, ln_derived=models.ln_derived), models


def _resampled(samples: Samples, count: int, rng: np.random.Generator) -> Samples:
    """`count` points of equal weight, with the same evidence."""
    chosen = samples.take(np.sort(rng.choice(len(samples.points), count, p=samples.weights)))
    ln_prior_ratio = samples.ln_evidence - np.log(count) - chosen.ln_likelihood
    return attrs.evolve(chosen, ln_prior_ratio=ln_prior_ratio)


def _without_surrogate(problem: Problem, points: Array, ln_prior_ratio: Array) -> Posterior:
    """The posterior from exact spectra at a few `points`, of which the first is the mode."""
    models = problem.solve(points)
    if not models.valid[0]:
        raise BaconError(f"Class '{problem.model_class.name}' rejects its fixed parameters.")
    samples = Samples.added(
        [
            Samples(
                points=points,
                baryons=np.full(len(points), baryons),
                ln_terms=problem.ln_terms(models, baryons),
                ln_prior_ratio=ln_prior_ratio - np.log(len(points)),
                ln_derived=models.ln_derived,
            )
            for baryons in problem.shares
        ]
    )
    by_point = np.logaddexp.reduce(samples.ln_weights.reshape(-1, len(points)))
    return Posterior(
        samples=samples,
        component=leading_component(samples),
        mode=points[0],
        best=points[0],
        ln_evidence=samples.ln_evidence,
        ln_evidence_error=ln_mean(by_point)[1],
        surrogate_error=0.0,
    )


def _rough(problem: Problem, found: Search, rng: np.random.Generator) -> Posterior:
    """A few exact samples: enough for a class that is far from fitting.

    Its mode lies against the edge of the prior, so it replaces one of them, lest none be valid.
    """
    points, ln_prior_ratio = found.proposal.draw(_ROUGH_SAMPLES, rng)
    points[0] = found.mode
    return _without_surrogate(problem, points, ln_prior_ratio)


def _first_spectra(
    problem: Problem, proposal: Proposal, rng: np.random.Generator
) -> tuple[Array, Models]:
    """Points about the mode, and their exact spectra: more than a quadratic has terms."""
    dimensions = int(np.sum(~problem.direct))
    wanted = 3 * (dimensions + 1) * (dimensions + 2) // 4 + 6
    points = []
    models = []
    for _ in range(20):
        points.append(proposal.draw(wanted, rng)[0])
        models.append(problem.solve(points[-1]))
        if sum(part.valid.sum() for part in models) >= wanted:
            return np.vstack(points), Models.join(models)
    raise BaconError(f"Class '{problem.model_class.name}' rejects the points near its best fit.")


def _final_samples(samplers: list[_Sampler], surrogate: Surrogate) -> Samples:
    """Add batches, each where the weights are least even, until they are worth enough samples."""
    batches = {sampler.baryons: [sampler.batch(surrogate)] for sampler in samplers}
    fewest, most = _BATCHES
    while True:
        samples = Samples.added([Samples.averaged(own) for own in batches.values()])
        weights = samples.weights
        count = sum(map(len, batches.values()))
        wanted = _EFFECTIVE_SAMPLES if count < most else _FEW_SAMPLES
        is_enough = count >= fewest and effective_size(weights) >= wanted
        if is_enough or count >= _BATCHES_FOR_FEW_SAMPLES:
            return samples
        gains = [
            np.sum(weights[samples.baryons == baryons] ** 2) / (len(own) + 1)
            for baryons, own in batches.items()
        ]
        sampler = samplers[int(np.argmax(gains))]
        batches[sampler.baryons].append(sampler.batch(surrogate))


def _peak(
    problem: Problem,
    surrogate: Surrogate,
    samples: Samples,
    component: Component,
    of_parameters: bool,
) -> Array:
    """A component's most probable point, within the range of the samples.

    The density is per unit of the coordinates or, if `of_parameters`, of the parameters themselves.
    """
    baseline = np.array([component.baseline])

    def ln_prior(points: Array) -> Array:
        if of_parameters:
            return problem.coordinates.ln_prior_density(points)
        return -np.sum(points**2, axis=1) / 2

    def cost_and_gradient(x: Array) -> tuple[float, Array]:
        steps = _GRADIENT_STEP * np.eye(len(x))
        points = np.vstack([x, x + steps, x - steps])
        models = surrogate.solve(points, baseline, component.baryons)
        cost = -problem.ln_terms(models, component.baryons, baseline)[:, 0] - ln_prior(points)
        forward, backward = np.split(np.nan_to_num(cost[1:], posinf=1e9), 2)
        return float(cost[0]), (forward - backward) / (2 * _GRADIENT_STEP)

    own = samples.take((samples.baryons == component.baryons) & np.isfinite(samples.ln_weights))
    start = own.points[np.argmax(own.ln_terms[:, component.baseline] + ln_prior(own.points))]
    bounds = list(zip(own.points.min(axis=0), own.points.max(axis=0), strict=True))
    options = {"maxfun": 40, "ftol": 1e-6}
    peak = minimize(cost_and_gradient, start, jac=True, bounds=bounds, options=options).x
    return peak if problem.solve(peak[None]).valid[0] else start


def compute_posterior(problem: Problem, rng: np.random.Generator) -> Posterior:
    """The posterior and the evidence of a `problem`.

    The surrogate is refitted until fresh exact spectra confirm it, and they also correct its
    evidence. If it is never confirmed, the samples themselves are weighted exactly.
    """
    if not problem.coordinates.free:
        return _without_surrogate(problem, np.zeros((1, 0)), np.zeros(1))
    found = search(problem, rng)
    if chdtrc(problem.measurement.used.sum(), found.chi2) < _HOPELESS_P_VALUE:
        return _rough(problem, found, rng)

    points, models = _first_spectra(problem, found.proposal, rng)
    samplers = [_Sampler(problem, state, found.proposal, *rng.spawn(1)) for state in problem.shares]
    for attempt in range(_CHECK_ROUNDS):
        surrogate = Surrogate.fit(problem, points, models)
        batches = 1 if attempt else _WARM_UP_BATCHES
        trial = Samples.added([sampler.warm_up(surrogate, batches) for sampler in samplers])
        estimated = _resampled(trial, _CHECKS, rng)
        exact, exact_models = _exact_samples(problem, estimated)
        correction = exact.ln_likelihood - estimated.ln_likelihood
        if np.sqrt(np.mean(correction**2)) < _TOLERANCE:
            samples = _final_samples(samplers, surrogate)
            sampling_error = effective_size(samples.weights) ** -0.5
            ln_mass = samples.ln_evidence
            break
        new_points, first = np.unique(exact.points, axis=0, return_index=True)
        points = np.vstack([points, new_points])
        models = Models.join([models, exact_models.take(first)])
    else:
        estimated = _final_samples(samplers, surrogate)
        sampling_error = effective_size(estimated.weights) ** -0.5
        ln_mass = estimated.ln_evidence
        estimated = _resampled(estimated, _EXACT_SAMPLES, rng)
        rows = problem.in_parts(np.arange(_EXACT_SAMPLES))
        samples = Samples.added([_exact_samples(problem, estimated.take(r))[0] for r in rows])
        correction = samples.ln_likelihood - estimated.ln_likelihood
        if np.isinf(correction).all():
            return _rough(problem, found, rng)
        samples = samples.without_repeats()

    shift, check_error = ln_mean(correction)
    component = leading_component(samples)
    errors = [sampling_error, check_error, found.ln_physical_error]
    return Posterior(
        samples=samples,
        component=component,
        mode=_peak(problem, surrogate, samples, component, of_parameters=False),
        best=_peak(problem, surrogate, samples, component, of_parameters=True),
        ln_evidence=ln_mass + shift - found.ln_physical,
        ln_evidence_error=float(np.linalg.norm(errors)),
        surrogate_error=float(np.sqrt(np.mean(correction[np.isfinite(correction)] ** 2))),
    )
