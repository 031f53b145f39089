"""The adapter for Cobaya, against the real Cobaya and CAMB."""

import numpy as np
import pytest
from adapter_cases import POINT, desi_installed_in, model_of
from cobaya.log import LoggedError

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
