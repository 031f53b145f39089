"""The integral over the biases of galaxies, against brute force and against plain sampling."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import bacon_core as bacon
from bacon_core.forward.bias_posterior import DESIGN, BiasPosterior, BiasPrior

X = np.linspace(0.1, 1, 12)
USUAL = [bacon.Uniform(0, 3), bacon.Normal(0, 5), bacon.Normal(0, 5)]


def theory(b1, b2, b3):
    """A model that is nearly even in its second bias, so that the posterior can have two modes."""
    b1, b2, b3 = (np.asarray(one)[..., None] for one in (b1, b2, b3))
    loops = (
        0.02 * b1 * b2 * X
        + 0.1 * (b2 * X) ** 2
        + 0.1 * b1 * b3 * X**3
        + 0.02 * (b2 + b3) ** 2 * X**5
    )
    return (b1 + 0.5 * X) ** 2 + loops


def integrated(values, error, priors):
    tables = list(map(BiasPrior.of, priors))
    points = [one.mean for one in tables] + DESIGN * [one.width for one in tables]
    return BiasPosterior.of(theory(*points.T), values, np.eye(len(X)) / error**2, tables)


def brute_force(values, error, priors, box):
    axes, ln_prior = [], 0
    for prior, (low, high) in zip(priors, box, strict=True):
        if isinstance(prior, bacon.Fixed):
            axes.append(np.array([prior.centre]))
            ln_prior = np.add.outer(ln_prior, [0.0])
            continue
        edges = np.linspace(low, high, 121)
        axes.append((edges[1:] + edges[:-1]) / 2)
        fractions = np.linspace(1e-7, 1 - 1e-7, 4001)
        below = np.interp(edges, [prior.quantile(one) for one in fractions], fractions)
        ln_prior = np.add.outer(ln_prior, np.log(np.diff(below)))
    grid = np.meshgrid(*axes, indexing="ij")
    ln_weights = ln_prior - np.sum((theory(*grid) - values) ** 2, axis=-1) / (2 * error**2)
    weights = np.exp(ln_weights - logsumexp(ln_weights))
    return -2 * logsumexp(ln_weights), [np.sum(weights * one) for one in grid]


@pytest.mark.parametrize(
    ("priors", "box"),
    [
        (USUAL, [(0.9, 1.3), (-3, 4), (-10, 4)]),
        ([bacon.Normal(1.1, 0.002), *USUAL[1:]], [(1.093, 1.107), (-3, 4), (-10, 4)]),
        (
            [bacon.Uniform(1.1, 2), bacon.Uniform(0, 1), bacon.Fixed(0.3)],
            [(1.1, 1.3), (0, 1), (0, 0)],
        ),
        ([bacon.LogUniform(0.1, 3), bacon.Fixed(1), bacon.Fixed(0)], [(1, 1.2), (0, 0), (0, 0)]),
    ],
)
def test_the_integral_is_that_of_a_fine_grid(priors, box):
    values = theory(1.1, 1.5, 0.3) + 0.03 * np.random.default_rng(0).standard_normal(len(X))
    ours, (chi2, means) = integrated(values, 0.03, priors), brute_force(values, 0.03, priors, box)
    assert ours.marginal_chi2 == pytest.approx(chi2, abs=0.03)
    assert ours.weights @ ours.biases == pytest.approx(means, abs=0.01)
    assert ours.mean_theory == pytest.approx(ours.weights @ theory(*ours.biases.T))


def test_both_modes_are_found_even_if_they_are_thin():
    def even(b1, b2, b3):
        return np.add.outer(b1, 0 * X) + np.outer(b2**2, X) + np.outer(b3, X**3)

    tables = list(map(BiasPrior.of, USUAL))
    points = [one.mean for one in tables] + DESIGN * [one.width for one in tables]
    values, error = even(*np.array([[1.0], [1.0], [0.0]]))[0], 0.02
    found = BiasPosterior.of(even(*points.T), values, np.eye(len(X)) / error**2, tables)
    assert found.weights @ (found.biases[:, 1] > 0) == pytest.approx(0.5, abs=0.01)
    slopes = np.array([X**0, 2 * X, X**3]) / error
    laplace = 2 * (2 * np.pi) ** 1.5 / np.linalg.det(slopes @ slopes.T) ** 0.5
    prior = np.exp(-1 / 50) / (3 * 2 * np.pi * 25)
    assert found.marginal_chi2 == pytest.approx(-2 * np.log(laplace * prior), abs=0.03)


@settings(max_examples=25)
@given(b1=st.floats(0.01, 4), b2=st.floats(-8, 8), b3=st.floats(-8, 8), error=st.floats(0.003, 3))
def test_the_occam_penalty_is_never_negative(b1, b2, b3, error):
    values = theory(b1, b2, b3)
    found = integrated(values, error, USUAL)
    assert found.marginal_chi2 >= np.sum((values - found.mean_theory) ** 2) / error**2 - 0.01


@attrs.frozen
class Toy(bacon.Observable):
    is_declared: bool

    @property
    def priors(self):
        return {"b1": USUAL[0], "b2": bacon.Normal(1.5, 0.3), "b3": bacon.Normal(0, 1)}

    @property
    def biases(self):
        return (bacon.BiasParameters(("b1", "b2", "b3"), range(len(X))),) * self.is_declared

    def __call__(self, prediction, nuisance):
        model = theory(nuisance["b1"], nuisance["b2"], nuisance["b3"])
        return np.append(model * (prediction.cosmology.h / 0.7) ** 2, prediction.cosmology.h)


def toy_fit(is_declared, correlation=0.0, **priors):
    covariance = np.diag(np.append(np.full(len(X), 0.03), 0.02) ** 2)
    covariance[0, -1] = covariance[-1, 0] = correlation * 0.03 * 0.02
    values = np.append(theory(1.1, 1.5, 0.3), 0.7)
    data = bacon.DataVector(observable=Toy(is_declared), values=values, covariance=covariance)
    fixed = {"omega_c": 0.12, "omega_b": 0.022, "n_s": 0.96, "A_s": 2e-9} | priors
    return bacon.fit(data=data, classes="lcdm", config={"priors": fixed}).classes["lcdm"]


@pytest.mark.parametrize(
    "changes", [{}, {"h": 0.7}, {"b2": 1.5}, {"b1": 1.1}, {"correlation": 0.7}]
)
def test_a_fit_gives_the_same_result_as_if_it_sampled_the_biases(changes):
    ours, sampled = (toy_fit(is_declared, **changes) for is_declared in (True, False))
    assert ours.log_evidence == pytest.approx(sampled.log_evidence, abs=0.08)
    assert ours.chi2 == pytest.approx(sampled.chi2, abs=0.1)
    for name in {"h", "b1", "b2", "b3"} - changes.keys():
        own, other = ours.means[name], sampled.means[name]
        assert own["mean"] == pytest.approx(other["mean"], abs=0.12 * other["std"])
        assert own["std"] == pytest.approx(other["std"], rel=0.08)
    if not changes:
        correlations = [
            np.cov(one.samples["h"], one.samples["b1"], aweights=one.weights)[0, 1]
            for one in (ours, sampled)
        ]
        assert correlations[0] == pytest.approx(correlations[1], rel=0.15)
        assert ours.calls != sampled.calls
