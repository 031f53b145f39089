import attrs
import numpy as np
import pytest
from references import Camb, K, Z, on_grid

import bacon_core as bacon
from bacon_core import registry
from bacon_core.physics.linear.camb_code import camb_parameters
from bacon_core.physics.linear.table import table_spectra

MASSLESS = {
    "centre": bacon.Cosmology(m_nu=0),
    "corner": bacon.Cosmology(Omega_m=0.29, Omega_b=0.06, h=0.69, n_s=0.95, A_s=2.1e-9, m_nu=0),
}


@pytest.fixture(scope="module", params=MASSLESS)
def camb(request):
    return Camb(MASSLESS[request.param])


@pytest.mark.slow
def test_prescriptions_and_feedback_on_cambs_linear_spectrum(camb):
    linear = camb.as_input()
    np.testing.assert_allclose(bacon.halofit(linear, K), camb.nonlinear("takahashi"), rtol=0.005)
    plain = camb.nonlinear("mead2020")
    np.testing.assert_allclose(bacon.hmcode(linear, K), plain, rtol=0.005)
    for heat in (7.4, 7.8, 8.2):
        ours = registry.feedback_models.get("hmcode").factor(linear, {"log10_T_AGN": heat}, K)
        theirs = camb.nonlinear("mead2020_feedback", heat) / plain
        np.testing.assert_allclose(ours, theirs, rtol=0.005)
    table = bacon.power_at(table_spectra(camb.cosmology, Z)[0], K)
    np.testing.assert_allclose(table, camb.linear(), rtol=0.003)


@pytest.mark.parametrize(
    ("name", "camb_version"),
    [
        ("halofit-bird", "bird"),
        ("hmcode2016", "mead2016"),
        ("hmcode2015", "mead2015"),
        ("halo-model", "halomodel"),
    ],
)
def test_older_prescriptions_on_cambs_linear_spectrum(camb, name, camb_version):
    ours = registry.prescriptions.get(name).nonlinear(camb.as_input(), K)
    np.testing.assert_allclose(ours, camb.nonlinear(camb_version), rtol=0.005)


@pytest.mark.parametrize(
    "cosmology",
    [
        bacon.Cosmology(Omega_m=0.2708, Omega_b=0.06, h=0.6937, n_s=1.001, m_nu=0.36),
        bacon.Cosmology(Omega_m=0.3608, Omega_b=0.04, h=0.6527, n_s=0.931, m_nu=0.01),
    ],
)
def test_linear_table_at_five_sigma(cosmology):
    camb = Camb(cosmology, k_max=12)
    for ours, variable in zip(
        table_spectra(cosmology, Z), ("delta_tot", "delta_nonu"), strict=True
    ):
        np.testing.assert_allclose(bacon.power_at(ours, K), camb.linear(variable), rtol=0.003)


@pytest.mark.slow
@pytest.mark.parametrize(("w0", "wa"), [(-0.7, 0.3), (-0.7, -1.5), (-1.3, 0.3), (-1.3, -1.5)])
def test_linear_wcdm_at_the_corners_of_its_prior(w0, wa):
    theirs = Camb(bacon.Cosmology(), k_max=12, dark_energy=(w0, wa)).linear()
    np.testing.assert_allclose(on_grid("wcdm", quantity="linear", w0=w0, wa=wa), theirs, rtol=0.007)


def test_neutrino_suppression_follows_cambs_hmcode():
    massive = bacon.Cosmology(m_nu=0.1)
    pair = (massive, massive.massless())
    theirs = [Camb(cosmology, k_max=30).nonlinear("mead2020") for cosmology in pair]
    ours = [on_grid("lcdm", feedback="none", **attrs.asdict(cosmology)) for cosmology in pair]
    residual = ours[0] / ours[1] / (theirs[0] / theirs[1]) - 1
    assert np.abs(residual[:, K < 2.5]).max() < 0.015


@pytest.mark.parametrize(
    "point",
    [
        {"omega_c": 0.055, "omega_b": 0.0255, "h": 0.81, "n_s": 1.08, "m_nu": 0.55},
        {"omega_c": 0.24, "omega_b": 0.0195, "h": 0.65, "n_s": 0.86, "m_nu": 0.07},
    ],
)
def test_linear_power_and_sound_horizon_at_the_edges_of_the_surveys_priors(point):
    ours = bacon.predict("lcdm", prescription="hmcode", **point)
    theirs = Camb(ours.cosmology, k_max=12)
    np.testing.assert_allclose(ours.linear_power(K, Z), theirs.linear(), rtol=0.004)
    r_drag = theirs.results.get_derived_params()["rdrag"]
    assert ours.sound_horizon / point["h"] == pytest.approx(r_drag, rel=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "point",
    [
        {"omega_c": 0.035, "omega_b": 0.029, "h": 0.52, "m_nu": 0.06},
        {"omega_c": 0.68, "omega_b": 0.016, "h": 0.98, "m_nu": 0.06},
        {"omega_c": 0.15, "omega_b": 0.055, "h": 0.9, "m_nu": 0.9},
    ],
)
def test_linear_power_at_the_edges_of_the_widest_table(point):
    ours = bacon.predict("lcdm", prescription="hmcode", **point)
    theirs = bacon.predict("lcdm", prescription="hmcode", exact="camb", **point)
    np.testing.assert_allclose(ours.linear_power(K, Z), theirs.linear_power(K, Z), rtol=0.005)


@pytest.mark.parametrize(("omega_c", "omega_b"), [(0.003, 0.006), (0.12, 0.0224), (0.8, 0.09)])
def test_the_sound_horizon_across_desis_priors(omega_c, omega_b):
    import camb

    ours = bacon.predict("lcdm", omega_c=omega_c, omega_b=omega_b, h=1, m_nu=0.06)
    background = camb.get_background(camb_parameters(ours.cosmology, np.zeros(1), 1))
    assert ours.sound_horizon == pytest.approx(background.get_derived_params()["rdrag"], rel=3e-5)
