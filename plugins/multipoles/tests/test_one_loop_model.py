"""The one-loop model, against velocileptors, fkptjax, explicit recursions and known limits."""

import itertools
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from bacon_plugin_multipoles import kernels, nuisance
from bacon_plugin_multipoles.geometry import Geometry
from bacon_plugin_multipoles.grid import LN_K, K
from bacon_plugin_multipoles.loops import BIAS_PAIRS, MU_POWERS, NODES_IN_K, loop_integrals
from bacon_plugin_multipoles.templates import LinearInputs, multipole_templates
from hypothesis import given
from hypothesis import strategies as st
from multipole_files import describe
from scipy.interpolate import CubicSpline

import bacon_core as bacon

POINTS = json.loads(Path(__file__).with_name("velocileptors.json").read_text())["points"]
each_point = pytest.mark.parametrize("point", POINTS, ids=lambda point: point["model_class"])
NO_NUISANCE = dict.fromkeys(nuisance.NAMES, 0.0)


def expected(point, case):
    return np.array([point["cases"][case][f"P{ell}"] for ell in (0, 2, 4)])


def prediction_at(point):
    return bacon.predict(point["model_class"], **point["cosmology"], **point["parameters"])


def stored_inputs(point):
    ln_k = np.log(point["linear"]["k"])
    within = np.minimum(LN_K, ln_k[-1])
    power, smooth, f = (
        np.exp(CubicSpline(ln_k, np.log(point["linear"][key]))(within))[None]
        for key in ("P", "P_nw", "f")
    )
    derived = point["derived"]
    return LinearInputs(power, smooth, f, derived["sigma8_cold_at_z"], derived["f8"])


@each_point
@pytest.mark.parametrize("case", ["matter", "galaxies"])
def test_the_multipoles_of_a_given_linear_spectrum_are_those_of_velocileptors(point, case):
    stored, sample, k = point["cases"][case], point["sample"], np.array(point["k"])
    linear = stored_inputs(point)
    distortion = np.array([[stored["q_parallel"], stored["q_perpendicular"]]])
    (templates,) = multipole_templates(linear, distortion, [Geometry(1, 0.3)], k, False)
    noise = nuisance.Stochasticity(sample["shot_noise"], sample["f_sat"], sample["sigma_v"])
    values = stored.get("nuisance", NO_NUISANCE | {"B1": linear.s8})
    ours = np.tensordot(nuisance.coefficients(values, linear.s8, linear.f8, noise), templates, 1)
    theirs = expected(point, case)
    assert np.abs((ours - theirs) / theirs[0])[:, k <= 0.25].max() < 5e-4


def predicted(point, folder, **keys):
    sample, k = point["sample"], np.array(point["k"])
    own = {name: sample[name] for name in ("shot_noise", "f_sat", "sigma_v")}
    path = describe(
        folder, k, expected(point, "galaxies"), keys, redshift=sample["z"], k_max=0.3, **own
    )
    values = point["cosmology"] | point["parameters"] | point["cases"]["galaxies"]["nuisance"]
    return bacon.predict_data(point["model_class"], data=path, **values).data["survey"].theory


@each_point
def test_the_whole_pipeline_agrees_with_velocileptors(point, tmp_path):
    # velocileptors gives every mode the same growth rate, which matters only for f(R).
    keys = {"fk_kernels": False} if point["model_class"] == "fr" else {}
    theirs = expected(point, "galaxies")
    assert (
        np.abs((predicted(point, tmp_path, **keys).reshape(3, -1) - theirs) / theirs[0]).max()
        < 1e-3
    )


def test_by_default_each_mode_of_f_of_r_has_its_own_growth_rate(tmp_path):
    point = POINTS[1]
    theirs, k = expected(point, "galaxies"), np.array(point["k"])
    change = ((predicted(point, tmp_path).reshape(3, -1) - theirs) / theirs[0])[1]
    # The short modes that damp the spectrum move faster than f(k) says, so P2 is lower.
    assert np.abs(change[k < 0.02]).max() < 1e-3 and -0.06 < change[k == 0.2][0] < -0.03


@each_point
def test_the_public_linear_quantities_are_those_of_camb(point):
    prediction, z = prediction_at(point), [point["sample"]["z"]]
    ours, theirs = LinearInputs.of(prediction, np.array(z)), stored_inputs(point)
    used = (K > 0.01) & (K < 1)
    for name, tolerance in (("power", 1.5e-3), ("no_wiggle", 1.5e-3), ("f", 3e-4)):
        own, other = (getattr(one, name)[0, used] for one in (ours, theirs))
        assert own == pytest.approx(other, rel=tolerance)
    assert (ours.s8[0], ours.f8[0]) == pytest.approx((theirs.s8, theirs.f8), rel=2e-4)


def growth_rate(vector):
    return 0.7 + 0.2 * np.tanh(5 * np.linalg.norm(vector))


def splits(modes):
    for size in range(1, len(modes)):
        for chosen in itertools.combinations(range(len(modes)), size):
            yield (
                [modes[i] for i in chosen],
                [one for i, one in enumerate(modes) if i not in chosen],
            )


def einstein_de_sitter(modes):
    """The sums over all orderings of the kernels F and G (Bernardeau et al. 2002, eqs. 43, 44)."""
    if (n := len(modes)) == 1:
        return np.ones(2)
    total = np.zeros(2)
    for one, other in splits(modes):
        a, b = sum(one), sum(other)
        (_, G), (F_other, G_other) = einstein_de_sitter(one), einstein_de_sitter(other)
        alpha = (a + b) @ a / (a @ a) * F_other
        beta = (a + b) @ (a + b) * (a @ b) / (2 * (a @ a) * (b @ b)) * G_other
        total += G * np.array([(2 * n + 1) * alpha + 2 * beta, 3 * alpha + 2 * n * beta])
    return total / ((2 * n + 3) * (n - 1))


def density(modes):
    return einstein_de_sitter(modes)[0]


def velocity(modes):
    """The continuity equation gives the velocity divergence, if each mode grows at its own rate."""
    flux = sum(
        sum(modes) @ sum(one) / (sum(one) @ sum(one)) * velocity(one) * density(other)
        for one, other in splits(modes)
    )
    return sum(map(growth_rate, modes)) * density(modes) - flux


def in_redshift_space(modes, b1, sight):
    """Expand (1 + b1 delta) exp(k_z u_z) to the order of the number of modes."""

    def shift(some):
        return (sum(modes) @ sight) * (sum(some) @ sight) / (sum(some) @ sum(some)) * velocity(some)

    def exponential(some):
        first, rest = some[0], some[1:]
        parts = (shift([first, *one]) * exponential(other) for one, other in splits(rest))
        return shift(some) + sum(parts) + (shift([first]) * exponential(rest) if rest else 0)

    mixed = sum(density(one) * exponential(other) for one, other in splits(modes))
    return exponential(modes) + b1 * (density(modes) + mixed)


@given(
    q=st.floats(0.02, 0.5),
    x=st.floats(-0.95, 0.95),
    mu=st.floats(0, 1),
    phi=st.floats(0, 6.3),
    b1=st.floats(0, 3),
)
def test_the_kernels_follow_from_the_continuity_equation(q, x, mu, phi, b1):
    k = np.array([0, 0, 0.15])
    vector = q * np.array([np.sqrt(1 - x**2) * np.cos(phi), np.sqrt(1 - x**2) * np.sin(phi), x])
    sight = np.array([np.sqrt(1 - mu**2), 0, mu])

    def ours(kernel, sign):
        triangle = kernels.Triangle(
            *map(np.array, (0.15, q, sign * x, mu, phi + np.pi * (sign < 0)))
        )
        rates = [growth_rate(one) for one in (k, vector, k - sign * vector)]
        factors = [1, b1, 0, 0, 0]
        return sum(
            t.geometry * factors[t.bias] * np.prod(np.power(rates, t[2:])) for t in kernel(triangle)
        )

    assert ours(kernels.z2, 1) == pytest.approx(
        in_redshift_space([vector, k - vector], b1, sight) / 2, abs=1e-9
    )
    third = in_redshift_space([k, vector, 1e-7 - vector], b1, sight) / 6
    assert (ours(kernels.z3, 1) + ours(kernels.z3, -1)) / 2 == pytest.approx(
        third, rel=1e-3, abs=1e-4
    )


def test_the_loops_of_f_of_r_are_those_of_fkptjax():
    """The values come from fkptjax 0.2.1, for the same P and f, with A = CFD3 = CFD3p = 1.

    They are its one-loop terms and its A and D terms for b1 = 2, divided by b1^2 P, at mu = 0, 0.5
    and 1. Its third-order velocity kernel is not quite ours, and that sets the tolerance.
    """
    k, mu = np.array([0.05, 0.1, 0.15, 0.2, 0.25]), np.array([0, 0.5, 1])
    theirs = [
        [-0.0103, 0.0219, 0.0840, 0.1807, 0.3741],
        [-0.0245, 0.0145, 0.1009, 0.2466, 0.5627],
        [-0.0868, 0.0348, 0.3293, 0.8493, 1.9821],
    ]
    linear = LinearInputs.of(bacon.predict("fr", fR0=1e-5), np.array([0.38]))
    power = linear.power * np.exp(-np.minimum((K / 2) ** 2, 200))
    biases = np.array([1, 2, 0, 0, 0])[np.array(BIAS_PAIRS)].prod(axis=1)
    mu_powers = mu[:, None] ** (2 * np.arange(MU_POWERS))

    def largest_miss(fk_kernels):
        loops = loop_integrals(power, linear.f, 4, fk_kernels)[0]
        at_k = np.tensordot(biases, loops, 1)[:, np.searchsorted(NODES_IN_K, k)]
        ours = mu_powers @ at_k / (4 * CubicSpline(LN_K, power[0])(np.log(k)))
        return np.abs(ours - theirs).max()

    assert largest_miss(fk_kernels=True) < 0.005
    assert largest_miss(fk_kernels=False) > 0.2


def test_very_long_modes_have_no_effect_even_if_growth_depends_on_scale():
    linear = LinearInputs.of(bacon.predict("fr", fR0=1e-4), np.array([0.5]))
    long_modes = 1e7 * K * np.exp(-K / 0.002)
    plain, disturbed = (
        loop_integrals(linear.power + extra, linear.f, 3)[0, : len(BIAS_PAIRS), :, 13:]
        for extra in (0, long_modes)
    )
    # Alone, each of the two integrals would change by about k^2 P(k) Int dq P(q)/(6 pi^2).
    alone = 0.1**2 * 3000 * np.trapezoid(long_modes, K) / (6 * np.pi**2)
    assert np.abs(disturbed - plain).max() < 0.1 * alone


def test_a_weak_spectrum_has_the_multipoles_of_kaiser():
    linear = LinearInputs.of(bacon.predict("lcdm"), np.array([1.0]))
    weak = attrs.evolve(linear, power=1e-6 * linear.power, no_wiggle=1e-6 * linear.no_wiggle)
    (templates,) = multipole_templates(weak, np.ones((1, 2)), [Geometry(1, 0.3)], K[200:280])
    values = nuisance.coefficients(NO_NUISANCE | {"B1": 2}, 1, 1, nuisance.Stochasticity(0))
    f = linear.f[0, 200:280]
    kaiser = np.array([4 + 4 / 3 * f + f**2 / 5, 8 / 3 * f + 4 / 7 * f**2, 8 / 35 * f**2])
    assert np.tensordot(values, templates, 1) == pytest.approx(
        kaiser * weak.power[0, 200:280], rel=1e-4
    )


def test_errors_in_redshift_blur_the_galaxies_but_not_their_shot_noise():
    linear, k = LinearInputs.of(bacon.predict("lcdm"), np.array([1.0, 1.0])), np.array([0.05, 0.1])
    geometries = [Geometry(1, 0.3), Geometry(1, 0.3, 0.001)]
    sharp, blurred = multipole_templates(linear, np.ones((2, 2)), geometries, k)
    sigma_r = 299792.458 * 0.002 / (100 * np.sqrt(0.3 * 8 + 0.7))
    mu = np.linspace(0.0005, 0.9995, 1000)
    isotropic = len(BIAS_PAIRS)  # This is the counterterm k^2 P.
    mean = np.exp(-((k[:, None] * mu * sigma_r) ** 2)).mean(axis=1)
    assert blurred[isotropic, 0] / sharp[isotropic, 0] == pytest.approx(mean, rel=1e-3)
    assert blurred[-3:] == pytest.approx(sharp[-3:])


def only(**parts):
    return bacon.ModelClass(
        name="partial", priors={"x": bacon.Uniform(0, 1)}, lcdm_limit={"x": 0}, **parts
    )


@pytest.mark.parametrize(
    ("model_class", "message"),
    [
        ("random", "'random' is a random filter"),
        (
            only(boost=lambda _, v, k, z: 1 + v["x"] * k + 0 * z[:, None]),
            "'partial' gives only a nonlinear boost",
        ),
        (only(reaction=lambda _, v, k: 1 + v["x"] * k), "'partial' gives only a reaction"),
    ],
)
def test_a_class_without_linear_physics_is_refused_by_name(model_class, message):
    with pytest.raises(bacon.UnservedError, match=message):
        bacon.predict_data(model_class, data="euclid-multipoles")
    with pytest.raises(bacon.UnservedError, match=message):
        bacon.mock(model_class, data="euclid-multipoles")
