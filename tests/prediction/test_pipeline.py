import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import K, names, on_grid, reaction_residual, worst
from scipy.special import hyp2f1

import bacon_core as bacon

LIMITS = {"fr": {"fR0": 0}, "dgp": {"Omega_rc": 0}, "wcdm": {"w0": -1, "wa": 0}}
NEARLY = {"fr": {"fR0": 1e-13}, "dgp": {"Omega_rc": 1e-12}, "wcdm": {"w0": -1 + 1e-6, "wa": 0}}
cosmologies = st.fixed_dictionaries(
    {
        "Omega_m": st.floats(0.27, 0.36),
        "Omega_b": st.floats(0.04, 0.06),
        "m_nu": st.floats(0, 0.36),
        "log10_T_AGN": st.floats(7, 8.6),
    }
)


@pytest.mark.parametrize("name", names("reaction", "lcdm"))
def test_reaction_of_neutrinos(name):
    assert worst(*reaction_residual(name), 2.5) < 0.0035


@settings(max_examples=15)
@given(cosmologies, st.sampled_from(["ee2", "hmcode", "halofit"]))
def test_every_class_meets_lcdm_at_its_limit_and_beside_it(values, prescription):
    lcdm = on_grid("lcdm", prescription=prescription, **values)
    for name, limit in [*LIMITS.items(), *NEARLY.items()]:
        ours = on_grid(name, prescription=prescription, **values, **limit)
        np.testing.assert_allclose(ours, lcdm, rtol=2e-4)


@settings(max_examples=15)
@given(st.lists(st.floats(0, 2.5), min_size=1, max_size=6, unique=True), st.integers(1, 40))
def test_a_value_does_not_depend_on_the_rest_of_the_grid(redshifts, stride):
    def fr(k, z):
        return bacon.spectrum("fr", fR0=3e-6, config=bacon.Settings(k=k, redshifts=z)).power

    np.testing.assert_allclose(
        fr(K[::stride], redshifts)[-1], fr(K, redshifts[-1:])[0, ::stride], rtol=2e-4
    )


@pytest.mark.parametrize(
    "name", ["Omega_m", "Omega_b", "h", "n_s", "A_s", "m_nu", "log10_T_AGN", "fR0"]
)
def test_each_parameter_moves_the_spectrum_smoothly(name):
    centre = {**attrs.asdict(bacon.Cosmology()), "log10_T_AGN": 7.8, "fR0": 2e-6}
    ln_power = np.log(
        [on_grid("fr", **{**centre, name: centre[name] * f}) for f in np.linspace(0.99, 1.01, 9)]
    )
    assert np.abs(ln_power[-1] - ln_power[0]).max() > 1e-4
    # A jump shows twice its size in the third difference. Classes must agree to 2e-4.
    assert np.abs(np.diff(ln_power, 3, axis=0)).max() / 2 < 2e-4


def test_growth_equals_the_closed_form():
    cosmology, a = bacon.Cosmology(m_nu=0), np.array([0.3, 0.6, 1.0])
    exact = a * hyp2f1(1 / 3, 1, 11 / 6, -(a**3) * (1 / cosmology.Omega_m - 1))
    np.testing.assert_allclose(bacon.growth_factor(bacon.Theory(cosmology), 1 / a - 1), exact, 1e-4)


@pytest.mark.parametrize("prescription", ["ee2", "hmcode", "halofit"])
def test_the_largest_scales_are_linear(prescription):
    options = {"fR0": 1e-5, "m_nu": 0.2, "config": bacon.Settings(k=[1e-4, 1e-3])}
    nonlinear = bacon.spectrum("fr", prescription=prescription, **options).power
    np.testing.assert_allclose(
        nonlinear, bacon.spectrum("fr", quantity="linear", **options).power, 1e-3
    )


def test_the_papers_formula_is_reaction_times_pseudo_spectrum():
    grid = bacon.Settings(k=np.geomspace(1e-4, 10, 800), boost="paper", feedback="none")
    options = {"Omega_rc": 0.2, "m_nu": 0, "config": grid}
    linear = bacon.spectrum("dgp", quantity="linear", **options)
    extended = bacon.linear_spectrum(bacon.Cosmology(m_nu=0), linear.z, linear.k, linear.power)
    expected = bacon.halofit(extended, linear.k)
    expected *= bacon.spectrum("dgp", quantity="reaction", **options).power
    ours = bacon.spectrum("dgp", prescription="halofit", **options).power
    np.testing.assert_allclose(ours, expected, rtol=2e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Omega_b": 0.08}, "Omega_b = 0.08"),
        ({"m_nu": 1.5}, "m_nu = 1.5"),
        ({"m_nu": -0.1}, "m_nu must be"),
        ({"omega_m": 0.143}, "'omega_m' is not 'Omega_m'"),
        ({"Omega_c": 0.26}, "'Omega_c' is not 'omega_c'"),
        ({"sigma8": 0.8, "A_s": 2e-9}, "both set A_s"),
        ({"S8": 0.8, "sigma8": 0.8}, "both set A_s"),
        ({"S8": -0.8}, "S8 must be positive"),
        ({"fr1": 1e-5}, "Did you mean 'fR0'"),
        ({"fR0": -1e-5}, "without a sign"),
        ({"h": np.nan}, "h: Expected a number"),
        ({"prescription": "ee3"}, "Did you mean 'ee2'"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(bacon.BaconError, match=message):
        bacon.spectrum("fr", **arguments)
