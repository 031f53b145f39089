"""The shipped network for Euclid and the CMB, and what its verdicts say."""

import json

import attrs
import numpy as np
import pytest
from helpers import invoke, noiseless

import bacon_core as bacon
from bacon_core.classifier.sky_features import SkyFeatures
from bacon_core.data.sky_data import SkyData, load_sky_data

DATA = "euclid-3x2pt,euclid-multipoles,cmb-early"


@pytest.fixture(scope="module")
def survey():
    return load_sky_data(DATA)


def verdict_on(data, **options):
    (verdict,) = bacon.classify(data=data, model="stage4-sky", **options)
    assert verdict.method == "network"
    return verdict


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lcdm", {}),
        ("lcdm", {"Omega_m": 0.29, "h": 0.7, "A_s": 1.9e-9, "m_nu": 0.12, "log10_T_AGN": 8.1}),
        ("fr", {"fR0": 3e-5}),
        ("dgp", {"Omega_rc": 0.25}),
        ("wcdm", {"w0": -0.6, "wa": -1.4}),
        ("wcdm", {"w0": -1.2, "wa": 0}),
    ],
)
def test_clear_cases_get_the_right_class(survey, name, values):
    verdict = verdict_on(noiseless(survey, name, **values))
    assert max(verdict.probabilities, key=verdict.probabilities.get) == name
    assert verdict.label == name or (name == "lcdm" and verdict.label is None)


def contributions(verdict):
    return {(one.data_set, one.probe, one.scales): one.ln_odds for one in verdict.decided_by.parts}


def test_a_verdict_names_the_data_that_carry_the_signal(survey):
    lcdm, dgp = noiseless(survey, "lcdm"), noiseless(survey, "dgp", Omega_rc=0.5)
    sets = ["euclid-3x2pt", "euclid-multipoles"]
    for name, other in (sets, sets[::-1]):
        verdict = verdict_on(lcdm | {name: dgp[name]})
        parts = contributions(verdict)
        assert verdict.decided_by.leading == "dgp"
        assert parts[name, None, None] > max(parts[other, None, None], 0) + 3
    # Galaxies measure growth through their velocities, which the quadrupole reveals.
    assert "from euclid-multipoles,\n  above all from quadrupole" in str(verdict)
    assert parts[name, "quadrupole", None] > 10 * abs(parts[name, "hexadecapole", None])


def test_f_of_r_is_found_on_small_scales_of_the_photometric_survey(survey):
    parts = contributions(verdict_on(noiseless(survey, "fr", fR0=3e-5)))
    large, _, small = (
        value for (_, probe, scales), value in parts.items() if scales and probe == "cosmic shear"
    )
    assert parts["euclid-3x2pt", None, None] > 2 * parts["euclid-multipoles", None, None]
    assert small > 3 * abs(large)


def test_a_label_of_new_physics_must_be_rare_in_lcdm(survey):
    model = bacon.load_model("stage4-sky")
    rare, usual = np.quantile(model.p_lcdm_of_lcdm, [0.003, 0.05])
    probabilities = np.array([[p, 1 - p, 0, 0] for p in (rare, usual, 0.7)])
    assert usual < 0.5 and model.labels(probabilities).tolist() == [1, 4, 0]
    verdict = verdict_on(noiseless(survey, "dgp", Omega_rc=0.025))
    assert verdict.probabilities["dgp"] > 0.5 and verdict.false_alarm_rate > 0.01
    assert (verdict.label, verdict.status) == (None, "unclassified") and "dgp leads" in str(verdict)


def test_data_that_no_class_can_give_get_no_label(survey):
    data = noiseless(survey, "lcdm")
    shear = data["euclid-3x2pt"]
    errors = np.linalg.cholesky(shear.covariance) @ np.random.default_rng(0).standard_normal(1452)
    first_bin = np.where(np.arange(1452) < 140, 2, 1)
    usual, too_noisy, distorted = (
        verdict_on(data | {"euclid-3x2pt": attrs.evolve(shear, values=values + errors)})
        for values in (shear.values, shear.values + 0.3 * errors, shear.values * first_bin)
    )
    assert usual.distance < 1 and too_noisy.status == distorted.status == "unfamiliar"


def test_the_network_recognises_its_data_up_to_rounding_and_in_any_order(survey):
    layout = bacon.load_model("stage4-sky").layout

    def changed(factor):
        one = survey.sets["euclid-multipoles"]
        other = attrs.evolve(one, covariance=one.covariance * factor)
        return layout.mismatch(
            SkyData(dict(reversed((survey.sets | {"euclid-multipoles": other}).items())))
        )

    assert changed(1 + 1e-6) is None
    assert "errors of euclid-multipoles differ" in changed(1.02)
    assert "errors of euclid-multipoles differ" in changed(np.where(np.eye(216), 1, 0.9))


def test_the_command_line_from_a_mock_to_json(tmp_path):
    (tmp_path / "mock.toml").write_text(invoke("mock", "wcdm", "w0=-0.8", "--data", DATA).stdout)
    line = ["classify", "--data", tmp_path / "mock.toml", "--model", "stage4-sky", "--json"]
    for extra, label in (([], "wcdm"), (["--two-class"], "non-lcdm")):
        (verdict,) = json.loads(invoke(*line, *extra).stdout)
        assert verdict["label"] == verdict["decided_by"]["leading"] == label
        assert len(verdict["decided_by"]["parts"]) == 3 + 6 * 4


def test_the_inputs_do_not_respond_to_the_curvature_of_the_first_class():
    rng = np.random.default_rng(0)
    line, bend, shift = np.linalg.qr(rng.standard_normal((30, 3)))[0].T

    def sheet(count):
        t = rng.standard_normal((count, 1))
        return 100 * t * line + 2.5 * t**2 * (bend + shift)

    features = SkyFeatures.of([sheet(2000), sheet(2000) + 2 * shift], 1)
    plain, shifted = (features(sheet(500) + step * shift)[:, 0] for step in (0, 2))
    # Without the correction, the bend would hide half of the shift.
    assert plain.std() < 0.2 and abs(np.sinh(shifted.mean() / 3)) * 3 == pytest.approx(2, abs=0.1)
    extended = SkyFeatures.of([sheet(30), sheet(30), sheet(30) + 3 * np.eye(30)[0]], 2, features)
    vectors = sheet(20) + rng.standard_normal((20, 30))
    assert extended(vectors)[:, 0] == pytest.approx(features(vectors)[:, 0], abs=1e-3)
    assert np.abs(extended(vectors + 3 * np.eye(30)[0]) - extended(vectors))[:, 1].min() > 1
