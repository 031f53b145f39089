"""The adapters, against the real Cobaya, CAMB and pyccl."""

import numpy as np
import pytest
from adapter_cases import POINT, desi_installed_in, model_of
from cobaya.log import LoggedError

import bacon_core as bacon

Z = np.array([0.0, 0.5, 1.0, 2.0])
K = np.geomspace(0.02, 3, 12)
AT = {"H0": POINT["H0"]}
PAIRS = [["delta_tot", "delta_tot"], ["Weyl", "Weyl"], ["Weyl", "delta_tot"]]
NEEDS = {
    "Pk_interpolator": {
        "z": [*Z, 3.5],
        "k_max": 15,
        "nonlinear": [True, False],
        "vars_pairs": PAIRS,
    },
    "fsigma8": {"z": Z},
    "sigma8_z": {"z": Z},
    "comoving_radial_distance": {"z": Z[1:]},
    "omegam": None,
}


def provider_of(code, values):
    model = model_of(code, {"likelihood": {"one": None}}, values, NEEDS)
    model.loglike(AT)
    return model.provider


@pytest.mark.parametrize(("name", "values"), [("lcdm", {}), ("wcdm", {"w": -0.8, "wa": -0.6})])
def test_cobayas_desi_likelihood_agrees_with_cambs(name, values, tmp_path):
    desi = desi_installed_in(tmp_path)
    ours, theirs = (model_of(code, desi, values).loglike(AT)[0] for code in (name, "camb"))
    assert -2 * theirs > 9 and -2 * ours == pytest.approx(-2 * theirs, abs=0.2)


def test_growth_and_spectra_agree_with_cambs():
    ours, theirs = (provider_of(code, {}) for code in ("lcdm", "camb"))
    assert ours.get_param("omegam") == pytest.approx(theirs.get_param("omegam"), rel=1e-4)
    for name, z in (("fsigma8", Z), ("sigma8_z", Z), ("comoving_radial_distance", Z[1:])):
        values = (getattr(provider, f"get_{name}")(z) for provider in (ours, theirs))
        np.testing.assert_allclose(*values, rtol=2e-3)
    for pair in PAIRS:
        for nonlinear, z, tolerance in ((False, [*Z, 3.5], 0.006), (True, Z, 0.015)):
            values = (p.get_Pk_interpolator(pair, nonlinear).P(z, K) for p in (ours, theirs))
            np.testing.assert_allclose(*values, rtol=tolerance)


def test_sigma_moves_only_the_weyl_spectrum():
    ours = provider_of("mu-sigma", {"mu0": 0, "Sigma0": 0.2})
    lcdm = provider_of("lcdm", {})
    for pair, power in zip(PAIRS, (0, 2, 1), strict=True):
        upper, lower = (provider.get_Pk_interpolator(pair).P(0, K) for provider in (ours, lcdm))
        np.testing.assert_allclose(upper / lower, 1.2**power, rtol=1e-5)


def test_cobaya_is_told_what_is_unphysical_misspelled_or_missing(tmp_path):
    desi = desi_installed_in(tmp_path)
    assert model_of("dgp", desi, {"Omega_rc": -1}).loglike(AT)[0] == -np.inf
    with pytest.raises(LoggedError, match="Omega_cr"):
        model_of("dgp", desi, {"Omega_cr": 0.1})
    with pytest.raises(LoggedError, match="both set Omega_m"):
        model_of("lcdm", desi, {"Omega_m": 0.3})
    with pytest.raises(LoggedError, match="cannot provide"):
        model_of("lcdm", desi, {}, {"Omega_b": {"z": [0]}})


def shear_of(ccl, cosmology):
    z = np.linspace(0, 3, 300)
    tracer = ccl.WeakLensingTracer(cosmology, dndz=(z, z**2 * np.exp(-((z / 0.6) ** 1.5))))
    return ccl.angular_cl(cosmology, tracer, tracer, [30, 100, 1000])


def test_pyccls_tracers_see_the_theorys_background_and_lensing():
    ccl = pytest.importorskip("pyccl")
    shared = {"Omega_b": 0.05, "h": 0.68, "n_s": 0.96, "A_s": 2.1e-9}
    options = {"Omega_m": 0.3, "m_nu": 0, "prescription": "hmcode", "feedback": "none", **shared}
    ours = bacon.to_ccl(bacon.predict("wcdm", w0=-0.8, wa=-0.5, **options))
    theirs = ccl.Cosmology(Omega_c=0.25, w0=-0.8, wa=-0.5, transfer_function="bbks", **shared)
    a = np.linspace(0.25, 0.95, 5)
    for name in ("comoving_radial_distance", "h_over_h0", "growth_factor", "growth_rate"):
        np.testing.assert_allclose(getattr(ours, name)(a), getattr(theirs, name)(a), rtol=1e-3)

    # pyccl has this very Sigma of its own, to apply to LCDM's spectrum.
    prediction = bacon.predict("mu-sigma", mu0=0, Sigma0=0.3, **options)
    lcdm = bacon.to_ccl(prediction.lcdm)
    k = np.geomspace(1e-4, 50, 400)
    a = np.linspace(0.15, 1, 30)
    theirs = ccl.CosmologyCalculator(
        Omega_c=0.25,
        **shared,
        mg_parametrization=ccl.modified_gravity.MuSigmaMG(mu_0=0, sigma_0=0.3),
        pk_nonlin={"a": a, "k": k, "delta_matter:delta_matter": lcdm.nonlin_matter_power(k, a)},
    )
    ours = shear_of(ccl, bacon.to_ccl(prediction))
    np.testing.assert_allclose(ours, shear_of(ccl, theirs), rtol=2e-3)
    assert (ours > 1.3 * shear_of(ccl, lcdm)).all()
    wanted = prediction.power(1.0, 0.4)[0, 0] / 0.68**3
    assert lcdm.nonlin_matter_power(0.68, 1 / 1.4) == pytest.approx(wanted, rel=2e-3)
