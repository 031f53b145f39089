"""A user's own multipoles, from text, from pypower and from DESI's HDF5 layout."""

import pickle
import re

import h5py
import numpy as np
import pytest
from helpers import invoke
from multipole_files import describe, write_toml
from scipy.interpolate import CubicSpline

import bacon_core as bacon
from bacon_core.data.sky_data import load_sky_data

K = np.arange(0.015, 0.25, 0.01)
FINE_K = np.arange(0.001, 0.35, 0.001)
GALAXIES = {"B1": 1.1, "B2": -0.5, "Bs": 0.3, "alpha0": 3.0, "N0": 0.2, "N2": -0.4}
SAMPLE = {"file": "poles.txt", "covariance": "cov.txt", "redshift": 0.8, "shot_noise": 2000}


def predicted(path, **changes):
    (one,) = bacon.predict_data("lcdm", data=path, **GALAXIES | changes).data.values()
    return one


def theory_at(k, folder):
    folder.mkdir()
    path = describe(folder, k, np.full((3, len(k)), 1e4) + k, k_max=0.4)
    return predicted(path).theory.reshape(3, -1)


@pytest.fixture(scope="module")
def fine(tmp_path_factory):
    return theory_at(FINE_K, tmp_path_factory.mktemp("fine") / "theory")


@pytest.fixture(scope="module")
def poles(fine):
    smooth = np.array([np.interp(K, FINE_K, row) for row in fine])
    return smooth + 0.03 * smooth[0] * np.random.default_rng(1).standard_normal(smooth.shape)


@pytest.fixture
def clean(poles, tmp_path):
    return predicted(describe(tmp_path, K, poles, bin_width=0.01))


def smearing():
    """A window that mixes neighbouring wavenumbers, and leaks between the multipoles."""
    kernel = np.exp(-(((K[:, None] - FINE_K) / 0.008) ** 2))
    mixing = np.array([[0.95, 0.05, 0.01], [0.1, 0.9, 0.04], [0.02, 0.1, 0.85]])
    return np.kron(mixing, kernel / kernel.sum(axis=1, keepdims=True))


def test_bins_are_averaged_over_their_modes(clean, fine):
    for row, centre in ((0, K[0]), (12, K[12])):
        k = np.linspace(centre - 0.005, centre + 0.005, 201)
        mean = np.trapezoid(k**2 * CubicSpline(FINE_K, fine[0])(k), k) / np.trapezoid(k**2, k)
        assert clean.theory[row] == pytest.approx(mean, rel=3e-4)
    assert len(clean.theory) == 3 * 19 and clean.chi2 == pytest.approx(57, abs=25)


@pytest.mark.parametrize(
    ("heading", "order", "separator"),
    [
        ("K;p0;P2;P4", [0, 1, 2, 3], ";"),
        ("Our galaxies\n\nk [h/Mpc],P_4,P_0,P_2", [0, 3, 1, 2], ","),
        ("# k P0 err0 P2 err2 P4 err4", [0, 1, 4, 2, 4, 3, 4], " "),
        ("k P0 P2 P4\n# 0.005 1e4 2e3 3e2", [0, 1, 2, 3], " "),
        ("wavenumber\tmonopole\tquadrupole\thexadecapole", [0, 1, 2, 3], "\t"),
    ],
)
def test_columns_are_found_by_their_headings(clean, poles, tmp_path, heading, order, separator):
    table = np.column_stack([K, *poles, 0.03 * poles[0]])[:, order]
    np.savetxt(tmp_path / "poles.txt", table, delimiter=separator, header=heading, comments="")
    assert predicted(tmp_path / "survey.toml").chi2 == pytest.approx(clean.chi2)


def test_pypower_gives_its_bins_and_its_shot_noise(clean, poles, tmp_path):
    lines = ["# autocorr = True", "# los_type = firstpoint", "# shotnoise = 2.000000000000e+03"]
    lines += ["# nmodes kmid kavg P0(k) P2(k) P4(k)", "0 5.0e-03 nan nan+nanj nan+nanj nan+nanj"]
    for k, *values in zip(K, *poles, strict=True):
        cells = " ".join(f"{value:.12e}+0.000000000000e+00j" for value in values)
        lines.append(f"{int(1e5 * k)} {k:.12e} {k + 1e-4 / 6 / k:.12e} {cells}")
    (tmp_path / "pypower.txt").write_text("\n".join(lines))
    np.save(tmp_path / "cov.npy", np.diag(np.tile(np.append(np.nan, 0.03 * poles[0]), 3) ** 2))
    sample = {"file": "pypower.txt", "covariance": "cov.npy", "redshift": 0.8, "k_min": 0.01}
    one = predicted(write_toml(tmp_path / "pypower.toml", [sample]))
    assert one.chi2 == pytest.approx(clean.chi2) and "width 0.01" in one.data.notes[0]


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_window_multiplies_the_theory(poles, fine, tmp_path, is_transposed):
    np.savetxt(tmp_path / "window.txt", smearing().T if is_transposed else smearing())
    np.savetxt(tmp_path / "k.txt", FINE_K)
    path = describe(tmp_path, K, poles, bin_width=None, window="window.txt", window_k="k.txt")
    expected = (smearing() @ fine.ravel())[np.tile(K < 0.2, 3)]
    assert predicted(path).theory == pytest.approx(expected, rel=1e-6)


def write_desi(path, poles, extra=None):
    """Write P0 and P2 in the layout of lsstypes, whose groups list their parts."""
    with h5py.File(path, "w") as file:
        for name, k, count in (("observable", K, 2), ("window/theory", FINE_K, 3)):
            file[f"{name}/labels_values"] = [
                "spectrum",
                *([extra[1]] if extra and extra[0] == name else []),
            ]
            file[f"{name}/spectrum/labels_values"] = ["0", "2", "4"][:count]
            for index in range(count):
                file[f"{name}/spectrum/{2 * index}/k"] = k
        for index in range(2):
            file[f"observable/spectrum/{2 * index}/value"] = poles[index]
        file["observable/spectrum/0/num_shotnoise"] = np.full(len(K), 8000.0)
        file["observable/spectrum/0/norm"] = np.full(len(K), 4.0)
        file["observable/spectrum"].attrs["zeff"] = 0.8
        file["covariance/value"] = np.diag(np.tile(0.03 * poles[0], 2) ** 2)
        file["window/value"] = smearing()[: 2 * len(K)]
    return write_toml(path.with_name("desi.toml"), [{"file": path.name}])


def test_the_layout_of_desi_needs_only_the_fiducial_cosmology(poles, fine, tmp_path):
    one = predicted(write_desi(tmp_path / "lrg.h5", poles))
    kept = np.tile(K < 0.2, 2)
    assert one.theory == pytest.approx((smearing() @ fine.ravel())[: len(kept)][kept], rel=1e-6)
    assert one.data.values == pytest.approx(poles[:2].ravel()[kept])
    priors = one.data.observable.priors
    assert priors["alpha4"] == priors["N4"] == bacon.Fixed(0)


@pytest.mark.parametrize("extra", [("observable", "baorecon"), ("window/theory", "photo")])
def test_parts_of_a_desi_file_that_are_not_modelled_are_refused(poles, tmp_path, extra):
    with pytest.raises(bacon.BaconError, match=f"{extra[1]}, which BaCoN does not model"):
        load_sky_data(write_desi(tmp_path / "lrg.h5", poles, extra))


def test_the_same_galaxies_cannot_be_used_twice(poles, tmp_path):
    path = write_desi(tmp_path / "likelihood_spectrum-poles-rotated_LRG.h5", poles)
    for other in (path, "desi-y5-multipoles"):
        with pytest.raises(bacon.BaconError, match="both measure the BAO"):
            load_sky_data([other, "desi-dr2"])
    for pair in ("boss-dr12,sdss-growth", "eboss-qso,desi-dr1-growth", "boss-dr12,desi-dr2"):
        with pytest.raises(bacon.BaconError, match="both measure"):
            load_sky_data(pair)
    describe(tmp_path, K, poles)
    with pytest.raises(bacon.BaconError, match="have the same values"):
        load_sky_data(write_toml(tmp_path / "twice.toml", [SAMPLE, SAMPLE]))


def test_the_options_of_a_sample(clean, poles, tmp_path):
    noisy = poles + np.array([[2000], [0], [0]])
    keys = {"shot_noise_subtracted": False, "multipoles": [0, 2], "mocks": 100, "bin_width": 0.01}
    path = describe(tmp_path, K, noisy, **keys)
    path.write_text(path.read_text() + "priors.alpha0 = { mean = 1, width = 30 }\npriors.n2 = 0\n")
    one = predicted(path)
    assert one.data.values == pytest.approx(clean.data.values[:38])
    assert one.data.covariance[0, 0] == pytest.approx((0.03 * noisy[0, 0]) ** 2 * 99 / 60)
    widths = {
        group.names[0]: group.covariance[0, 0] ** 0.5 for group in one.data.observable.marginalised
    }
    assert widths == {"alpha0": 30, "alpha2": 12.5, "N0": 2}


def test_each_sample_has_its_own_parameters(clean, poles, tmp_path):
    np.savetxt(tmp_path / "other.txt", np.column_stack([K, *1.01 * poles]))
    samples = [SAMPLE | {"name": "lrg"}, SAMPLE | {"name": "elg", "file": "other.txt"}]
    path = write_toml(tmp_path / "two.toml", samples)
    lrg, elg = np.split(predicted(path, **{"elg.B1": 0.8}).theory, 2)
    assert lrg == pytest.approx(clean.theory) and (elg[:19] < 0.8 * lrg[:19]).all()
    (tmp_path / "priors.toml").write_text("[priors]\ntwo.elg.B1 = 0.8\nB2 = 0\n")
    priors = bacon.log_likelihood("lcdm", [path, "bbn"], config=tmp_path / "priors.toml").priors
    assert priors["two.elg.B1"] == bacon.Fixed(0.8) and priors["two.lrg.B2"] == bacon.Fixed(0)
    assert priors["two.lrg.B1"] == bacon.Uniform(0, 3)
    assert (
        "Did you mean 'two.elg.B1'"
        in invoke("predict", "lcdm", "elg.B_1=1", "--data", path, status=1).output
    )


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("key", ["file", "covariance", "window"])
@pytest.mark.parametrize("name", ["trap.npy", "trap.txt"])
def test_a_pickle_is_never_loaded(poles, tmp_path, key, name):
    with (tmp_path / name).open("wb") as file:
        if name.endswith(".npy"):
            np.save(file, np.array([Trap(tmp_path / "sprung")], object))
        else:
            pickle.dump(Trap(tmp_path / "sprung"), file)
    with pytest.raises(bacon.BaconError, match=name):
        load_sky_data(describe(tmp_path, K, poles, **{"window_k": [0.1, 0.2]} | {key: name}))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"redshift": None}, "'redshift' is missing"),
        ({"redshift": 3}, "redshift is 3, but it must be between"),
        ({"shot_noise": -1}, "shot_noise is -1"),
        ({"covariance": None}, "'covariance' is missing"),
        ({"covariance": "poles.txt"}, r"shape \(24, 4\), but the table has 72 values"),
        ({"k_max": 0.6}, "k_max is 0.6"),
        ({"k_min": 0.3, "k_max": 0.4}, "0 values lie between"),
        ({"kmax": 0.1}, "Did you mean 'k_max'"),
        ({"mocks": 50}, "50 mocks cannot be inverted"),
        ({"multipoles": [2, 0]}, "in increasing order"),
        ({"name": "a.b"}, "only up to 40 letters"),
        ({"file": "missing.txt"}, "missing.txt"),
        ({"file": "cov.txt"}, "72 columns"),
        ({"window": "window.txt"}, "'window_k' is missing"),
        ({"window": "window.txt", "bin_width": 0.01}, "cannot also have a bin_width"),
        ({"window": "window.txt", "window_k": [0.1, 0.2]}, "needs 6 columns"),
        ({"window": "window.txt", "window_k": list(5 * FINE_K)}, "perturbation theory fails"),
        ({"window": "small.txt", "window_k": list(FINE_K)}, "sum to 0.00095"),
    ],
)
def test_a_mistake_is_named(poles, tmp_path, keys, message):
    if "window" in keys:
        np.savetxt(
            tmp_path / keys["window"], smearing() / (1000 if keys["window"] == "small.txt" else 1)
        )
    with pytest.raises(bacon.BaconError, match=message):
        load_sky_data(describe(tmp_path, K, poles, **keys))


@pytest.mark.parametrize(
    ("heading", "message"),
    [("k[1/Mpc] P0 P2 P4", "without h"), ("k Pk err Pk2", "does not seem to be a multipole")],
)
def test_headings_that_contradict_the_format_are_refused(poles, tmp_path, heading, message):
    path = describe(tmp_path, K, poles)
    np.savetxt(tmp_path / "poles.txt", np.column_stack([K, *poles]), header=heading)
    with pytest.raises(bacon.BaconError, match=message):
        load_sky_data(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"(?m)^0\.015,[\d.]+", "about 0.015,1.0", "first row of the table"),
        (r"(?m)^0\.035", "n/a", "Line 4 has k = nan"),
        (r"(?m),[-\d.]+$", ",", "The column 'P4' has no numbers"),
        (r"(?m)^(0\.035,[\d.]+),([\d.]+)", r"\1,(\2)", "P2.*0.035"),
    ],
)
def test_a_spoiled_table_is_refused(poles, tmp_path, old, new, message):
    path, table = describe(tmp_path, K, poles), tmp_path / "poles.txt"
    np.savetxt(table, np.column_stack([K, *poles]), "%.3f", ",", header="k,P0,P2,P4", comments="")
    table.write_text(re.sub(old, new, table.read_text()))
    with pytest.raises(bacon.BaconError, match=message):
        load_sky_data(path)
