"""BOSS, eBOSS and the Nseries mocks. Their files are found under BACON_DATA."""

import numpy as np
import pytest
from multipole_fits import BOSS, EVIDENCE_PRIORS, NSERIES, boss_alone, nseries

import bacon_core as bacon
from bacon_core.data.sky_data import load_sky_data


def test_the_published_files_are_read_whole(published):
    sets = load_sky_data("boss-dr12,eboss-qso").sets
    boss, quasars = sets.values()
    assert (len(boss.values), len(quasars.values)) == (456, 92)
    assert boss.values[[0, 38, 76]] == pytest.approx([1.05575891e5, 7.28556859e4, 1.91846628e4])
    stored = np.loadtxt(published / "boss_dr12/boss_cov_ngc_z1.dat")
    assert boss.covariance[38, 77] == pytest.approx(stored[78, 157] * 2047 / (2046 - 114))
    assert quasars.values[[0, 23]] == pytest.approx([42333.73402715, 22900.39344217])


def assert_close(fit, expected):
    for name, (mean, width) in expected.items():
        assert fit.means[name]["mean"] == pytest.approx(mean, abs=0.3 * width)
        assert fit.means[name]["std"] == pytest.approx(width, rel=0.2)


@pytest.mark.slow
def test_boss_alone(published):
    fit = boss_alone()
    assert_close(fit, BOSS)
    assert fit.chi2 == pytest.approx(426, abs=3)


@pytest.mark.slow
def test_the_cosmology_of_n_body_mocks_is_recovered(published, tmp_path):
    if not (published / "nseries").is_dir():
        pytest.skip("BACON_DATA has no folder nseries")
    assert_close(nseries(published, tmp_path), NSERIES)


@pytest.mark.slow
def test_the_evidences_of_boss_and_the_cmb(published):
    options = {"classes": "lcdm,fr,dgp,mu-sigma", "config": EVIDENCE_PRIORS}
    fits = bacon.fit(data="boss-dr12,cmb-early", **options).classes
    for name, ln_B in {"fr": -0.3, "dgp": -1.45, "mu-sigma": -1.05}.items():
        assert fits[name].log_evidence - fits["lcdm"].log_evidence == pytest.approx(ln_B, abs=0.2)
    assert_close(fits["mu-sigma"], {"mu0": (0.10, 0.26)})
