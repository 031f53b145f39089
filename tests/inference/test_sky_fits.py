"""Evidences on data that are simple enough to integrate by hand."""

import json
import logging

import attrs
import numpy as np
import pytest
from helpers import command, invoke, start, wait_until
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.stats import qmc

import bacon_core as bacon
from bacon_core import registry
from bacon_core.errors import SolverError
from bacon_core.likelihood.zoom import Zoom

FIXED = attrs.asdict(bacon.Cosmology())
Z = np.array([0.3, 0.8, 1.5])
ERROR = 0.3


class Expansion(bacon.Observable):
    def __call__(self, prediction, nuisance):
        return prediction.expansion_rate(Z)


@attrs.frozen
class Faster(bacon.Theory):
    """H is 1 + x^2 (1 - a) times LCDM's, so that x and -x fit alike."""

    x: float

    def hubble(self, a):
        return super().hubble(a) * (1 + self.x**2 * (1 - a))


def failing_below(error):
    def theory(cosmology, x):
        if x < 0.1:
            raise error("x is too small.")
        return Faster(cosmology, x)

    return theory


def faster(name, low, theory=Faster):
    return bacon.ModelClass(name=name, theory=theory, priors={"x": bacon.Uniform(low, 0.4)})


def rates(x, h=FIXED["h"]):
    return bacon.predict(faster("truth", 0), x=x, h=h).expansion_rate(Z)


def measured(x):
    covariance = ERROR**2 * np.eye(len(Z))
    return {"H": bacon.DataVector(observable=Expansion(), values=rates(x), covariance=covariance)}


def fitted(classes, x, h=FIXED["h"], **options):
    config = bacon.Settings(priors=FIXED | {"h": h})
    return bacon.fit(data=measured(x), classes=classes, config=config, jobs=1, **options).classes


def likelihood(x, truth, h=FIXED["h"]):
    return stats.norm.pdf(rates(truth), rates(x, h), ERROR).prod()


@pytest.mark.parametrize("sampler", ["auto", "nautilus"])
def test_the_evidence_and_intervals_of_two_correlated_parameters(sampler):
    result = fitted([faster("one", 0)], 0.25, bacon.Uniform(0.62, 0.74), sampler=sampler)["one"]
    x = np.linspace(0.17, 0.33, 41)
    h = np.linspace(0.655, 0.69, 41)
    grid = np.array([[likelihood(one, 0.25, other) for other in h] for one in x])
    marginal = integrate.simpson(grid, x=h)
    evidence = integrate.simpson(marginal, x=x) / (0.4 * 0.12)
    assert result.log_evidence == pytest.approx(np.log(evidence), abs=0.1)
    width = np.sqrt(np.cov(x, aweights=marginal, ddof=0))
    assert np.ptp(result.intervals["x"]["68"]) == pytest.approx(2 * width, rel=0.12)
    assert result.best_fit["x"] == pytest.approx(0.25, abs=1e-3)


def test_both_modes_count_and_only_a_theory_may_narrow_its_prior():
    classes = [
        faster("both", -0.4),
        faster("unphysical", -0.4, failing_below(bacon.UnphysicalError)),
        faster("unsolved", -0.4, failing_below(SolverError)),
    ]
    fits = fitted(classes, 0.25)
    one_mode = integrate.quad(likelihood, 0.2, 0.3, args=0.25)[0]
    wanted = {"both": 2 * one_mode / 0.8, "unphysical": one_mode / 0.3, "unsolved": one_mode / 0.8}
    for name, evidence in wanted.items():
        assert fits[name].log_evidence == pytest.approx(np.log(evidence), abs=0.1), name
    assert fits["both"].weights @ (fits["both"].samples["x"] > 0) == pytest.approx(0.5, abs=0.06)


@given(seed=st.integers(0, 1000))
def test_a_zoom_keeps_volumes(seed):
    rng = np.random.default_rng(seed)
    zoom = Zoom.about(rng.random(2), rng.normal(size=(3, 2)) * rng.uniform(1, 100, 2), [1])
    own = np.linspace(0, 1, 6)
    zoom = attrs.evolve(zoom, valley=np.column_stack([np.sqrt(own), own]))
    cube = rng.uniform(0.01, 0.99, 2)
    fractions, ln_density = zoom(cube)
    jacobian = np.array([zoom(cube + step)[0] - fractions for step in 1e-7 * np.eye(2)]) / 1e-7
    assert np.log(np.linalg.det(jacobian)) == pytest.approx(-ln_density, abs=1e-3)
    np.testing.assert_allclose(
        [zoom(np.zeros(2))[0], zoom(np.ones(2))[0]], [[0, 0], [1, 1]], atol=1e-6
    )


def test_an_interrupted_fit_of_real_data_resumes(tmp_path):
    (tmp_path / "few.toml").write_text(
        "[priors]\nm_nu = 0.06\nn_s = 0.96\nA_s = 2.1e-9\nomega_b = 0.0223"
    )
    arguments = "fit --data desi-dr2 --classes lcdm --config few.toml --json"
    process = start(arguments, cwd=tmp_path)
    wait_until(lambda: [p for p in tmp_path.rglob("lcdm-*.h5") if "partial" not in p.name])
    process.kill()
    process.communicate()
    result = command(arguments, cwd=tmp_path)
    assert "resuming after" in result.stderr
    # DESI Collaboration 2025 (arXiv:2503.14738): 0.2975 +- 0.0086.
    lcdm = json.loads(result.stdout)["classes"]["lcdm"]
    assert lcdm["best_fit"]["Omega_m"] == pytest.approx(0.2975, abs=0.002)
    assert np.ptp(lcdm["intervals"]["Omega_m"]["68"]) / 2 == pytest.approx(0.0086, rel=0.15)
    folder = tmp_path / "bacon-fit" / "desi-dr2"
    assert {"fit.json", "fit.png", "posterior.png", "lcdm.txt"} <= {
        p.name for p in folder.iterdir()
    }


def test_the_network_agrees_with_the_evidence(tmp_path):
    classes = ["lcdm", faster("faster", 0)]
    options = {"config": bacon.Settings(priors=FIXED), "jobs": 1, "size": 1500, "steps": 1500}
    result = bacon.run(classes, data=measured(0.07), out=tmp_path / "run", **options)
    evidence = integrate.quad(likelihood, 0, 0.4, args=0.07, points=[0.07])[0] / 0.4
    wanted = likelihood(0, 0.07) / (likelihood(0, 0.07) + evidence)
    assert 0.2 < wanted < 0.8
    assert result.probabilities["lcdm"] == pytest.approx(wanted, abs=0.08)
    assert (tmp_path / "run" / "reliability.png").exists()


def test_options_for_spectra_do_not_go_with_the_sky(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "do not go" in invoke("fit", "--data", "desi-dr2", "--box", "400", status=1).stderr
    assert "Give either" in invoke("fit", status=1).stderr
    assert "desi-dr2" in invoke("fit", "--data", "desi", status=1).stderr


@pytest.mark.parametrize("name", ["lcdm", "fr", "dgp", "scattering", "growth-index"])
def test_the_solvers_converge_across_the_surveys_priors(name):
    high_sigma8 = [(0.051, 0.12), (0.019, 0.026), (0.64, 0.82), (0.84, 1.1), (1, 1.3), (0.055, 0.6)]
    priors = dict(registry.model_classes.get(name).wide_priors)
    # Beyond these, haloes can fail to collapse, or the drag acts before recombination.
    priors |= {
        "growth-index": {"gamma": bacon.Uniform(0.35, 0.75)},
        "scattering": {"w0": bacon.Uniform(-1.3, -0.9)},
    }.get(name, {})
    for row in qmc.Halton(6 + len(priors), rng=0).random(40):
        values = qmc.scale([row[:6]], *np.transpose(high_sigma8))[0]
        point = dict(zip(["omega_c", "omega_b", "h", "n_s", "S8", "m_nu"], values, strict=True))
        point |= {key: priors[key].quantile(f) for key, f in zip(priors, row[6:], strict=True)}
        power = bacon.predict(name, prescription="hmcode", **point).power([0.1, 1], [0, 1, 2.5])
        assert (np.diff(power, axis=0) < 0).all()


def test_the_surveys_priors_serve_spectra_without_ee2(tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "bacon"):
        folder = bacon.build_dataset("lcdm,wcdm", size=60, priors="survey", jobs=1, out=tmp_path)
    assert "range of ee2" in caplog.text and "left out" in caplog.text
    assert np.isfinite(bacon.load_dataset(folder).power).all()
