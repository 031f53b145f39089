"""Planned photometric surveys, against Euclid's published forecast and against simulated maps."""

import numpy as np
import pytest
from euclid_forecast import PUBLISHED, errors_of_w0_and_wa
from helpers import invoke

import bacon_core as bacon
from bacon_core.data.sky_data import load_sky_data

OWN = """
observable = "3x2pt"
limber_only = true

[planned]
area = 41252.96
ell = [100, 110, 1]
sources = { density = 10, shape_noise = 0.26, median_redshift = 0.9, edges = [0.7, 2] }
lenses = { density = 0.05, median_redshift = 0.6, edges = [0.3, 0.6], bias = [1.5] }

[cl]
[cl_galaxy_shear]
max = 200
[cl_galaxy]
max = 200
"""


def loaded(folder, text=OWN):
    (folder / "own.toml").write_text(text)
    return load_sky_data(folder / "own.toml").sets["own"]


def test_the_errors_of_w0_and_wa_are_those_of_euclids_forecast(tmp_path):
    ours = errors_of_w0_and_wa(tmp_path)
    assert ours["shear"] == pytest.approx(PUBLISHED["shear"], rel=0.1)
    assert ours["3x2pt"] == pytest.approx(PUBLISHED["3x2pt"], rel=0.2)


def test_the_covariance_is_that_of_gaussian_maps(tmp_path):
    text = OWN.replace("density = 10", "density = [4]").replace(
        "density = 0.05", "density = [0.02]"
    )
    data = loaded(tmp_path, text)
    shear, cross, galaxies = data.values
    per_steradian = (180 * 60 / np.pi) ** 2
    total = [
        [galaxies + 1 / (0.02 * per_steradian), cross],
        [cross, shear + 0.26**2 / (4 * per_steradian)],
    ]
    modes, realisations = 110**2 - 100**2, 4000
    unit = np.random.default_rng(0).standard_normal((2, realisations, modes), np.float32)
    g, e = np.tensordot(np.linalg.cholesky(total), unit, 1)
    measured = np.cov([np.mean(one * other, axis=1) for one, other in ((e, e), (g, e), (g, g))])
    errors = np.sqrt(np.outer(*[measured.diagonal()] * 2))
    assert data.covariance / errors == pytest.approx(measured / errors, abs=0.07)


def test_the_ten_bins_of_euclid_have_equal_numbers_of_galaxies():
    (data,) = load_sky_data("euclid-3x2pt").sets.values()
    bins = data.observable.spectra.sources.distributions
    assert np.trapezoid(bins.density, bins.z) == pytest.approx(0.1, rel=0.15)
    assert data.is_planned and len(data.values) == 1452


def test_a_table_of_redshift_distributions_gives_the_same_survey(tmp_path):
    data = loaded(tmp_path)
    bins = data.observable.spectra.sources.distributions
    np.savetxt(
        tmp_path / "nz.csv",
        np.column_stack([bins.z, 7 * bins.density.T]),
        delimiter=";",
        header="z;n",
    )
    density = 10 * np.trapezoid(bins.density[0], bins.z)
    text = OWN.replace("median_redshift = 0.9, edges = [0.7, 2]", 'n_of_z = "nz.csv"')
    same = loaded(tmp_path, text.replace("density = 10", f"density = {density}"))
    assert same.covariance == pytest.approx(data.covariance, rel=1e-6, abs=0)


def test_without_a_cut_the_lenses_keep_only_linear_scales(tmp_path):
    data = loaded(tmp_path, OWN.replace("[100, 110, 1]", "[20, 2000, 10]").partition("[cl]")[0])
    shear, *of_lenses = data.observable.probes
    assert shear.scales.max() > 1000 and all(one.scales.max() < 250 for one in of_lenses)


def test_a_mock_has_the_planned_galaxies_and_only_the_mock_can_be_fitted(tmp_path):
    plan = loaded(tmp_path)
    assert "no measured values" in invoke("fit", "--data", tmp_path / "own.toml", status=1).output
    (mock,) = bacon.mock("lcdm", data=tmp_path / "own.toml", theory_error=0).values()
    assert mock.values == pytest.approx(plan.values, rel=0.25, abs=0) and not mock.is_planned


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("41252.96", "50000", "square degrees"),
        ("[100, 110, 1]", "[110, 100, 1]", "first and the last multipole"),
        ("[0.7, 2]", "[2, 0.7]", "increasing order"),
        ("[0.7, 2]", "[30, 40]", "almost no galaxies"),
        ("[1.5]", "[1.5, 2]", "for each of the 1 lens bins"),
        ("0.26", "26", "shape_noise"),
        ("median_redshift = 0.9, ", "", "median_redshift must be given"),
        ("[cl]", "[xi_plus]", "has only cl, "),
        ('"3x2pt"', '"3x2pt"\nfile = "data.fits"', "either the key 'file'"),
        ("lenses = {", "# {", "needed for observable"),
    ],
)
def test_a_mistake_in_a_plan_is_named(tmp_path, old, new, message):
    with pytest.raises(bacon.BaconError, match=message):
        loaded(tmp_path, OWN.replace(old, new))
