"""Users' grids and catalogues, written here in each layout."""

import sys
import types

import h5py
import numpy as np
import pytest
from astropy.table import Table
from bacon_plugin_fnl.readers.grid_files import read_matter
from bacon_plugin_fnl.readers.halo_files import read_haloes
from helpers import invoke

import bacon_core as bacon

RNG = np.random.default_rng(0)
POSITIONS = RNG.uniform(0, 500, (200, 3)).astype(np.float32)
MASS = (1e13 * RNG.uniform(1, 30, 200)).astype(np.float32)
COUNTS = RNG.poisson(8, (16, 16, 16))
CONTRAST = COUNTS / COUNTS.mean() - 1


def text(path, separator=" ", heading=("x", "y", "z", "mass")):
    np.savetxt(
        path, np.column_stack([POSITIONS, MASS]), "%.8g", separator, header=separator.join(heading)
    )


def rockstar(path):
    rows = np.column_stack([np.arange(200), MASS, POSITIONS, -np.ones(200)])
    subhalo = [[200, 1e12, 1, 2, 3, 7]]
    np.savetxt(
        path,
        np.vstack([rows, subhalo]),
        "%.8g",
        header="ID Mvir X Y Z PID\na = 1.0\nUnits: Mpc / h",
    )


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"Haloes/Pos": POSITIONS, "Haloes/Mass": MASS})


def quijote(path, files=2):
    path.mkdir()
    for index, rows in enumerate(np.array_split(np.arange(200), 2)[:files]):
        count = len(rows)
        parts = [
            np.array([count, 200, 0], "<i4"),
            np.array([0], "<u8"),
            np.array([2], "<u4"),
            np.zeros(2 * count, "<i4"),
            (MASS[rows] / 1e10).astype("<f4"),
            (POSITIONS[rows] * 1e3).astype("<f4"),
            np.zeros(15 * count, "<f4"),
        ]
        (path / f"group_tab_004.{index}").write_bytes(b"".join(part.tobytes() for part in parts))


def spreadsheet(path):
    text(path, ";", ("X [Mpc/h]", "Y [Mpc/h]", "Z [Mpc/h]", "Mass"))
    path.write_text("My haloes\r\n" + path.read_text().replace(".", ",").replace("# ", ""))


@pytest.mark.parametrize("write", [text, spreadsheet, rockstar, hdf5, quijote])
def test_each_layout_gives_the_same_haloes(write, tmp_path):
    write(tmp_path / "haloes")
    haloes = read_haloes(tmp_path / "haloes", 500)
    np.testing.assert_allclose(haloes.positions, POSITIONS, atol=1e-3)
    np.testing.assert_allclose(haloes.mass, MASS, 1e-6)


def test_abacus_through_a_stand_in_for_its_reader(tmp_path, monkeypatch):
    (tmp_path / "halo_info").mkdir()
    columns = {"N": np.append(np.arange(50, 249), 0), "x_L2com": POSITIONS - 250}
    columns |= {"r98_L2com": np.full(200, 3.0), "r25_L2com": np.full(200, 0.5)}

    def catalogue(folder, fields):
        header = {"BoxSizeHMpc": 500.0, "ParticleMassHMsun": 2e9}
        return types.SimpleNamespace(header=header, halos=Table({n: columns[n] for n in fields}))

    reader = types.SimpleNamespace(CompaSOHaloCatalog=catalogue)
    monkeypatch.setitem(sys.modules, "abacusnbody.data.compaso_halo_catalog", reader)
    haloes = read_haloes(tmp_path, 500, ["concentration"])
    np.testing.assert_allclose(haloes.positions, (POSITIONS[:-1] + 250) % 500, atol=1e-3)
    assert haloes.mass[0] == pytest.approx(1e11) and (haloes.properties["concentration"] == 6).all()
    with pytest.raises(bacon.BaconError, match="Its box is 500 Mpc/h, and not 2000"):
        read_haloes(tmp_path, 2000)


@pytest.mark.parametrize(
    ("write", "box", "properties", "words"),
    [
        (text, 1000, [], "must fill a box of 1000"),
        (text, 250, [], "must fill a box of 250"),
        (text, 500, ["vmax"], "It has no vmax"),
        (lambda path: text(path, heading=()), 500, [], "need headings"),
        (lambda path: text(path, heading=("mass", "y", "z", "x")), 500, [], "must be in Msun/h"),
        (lambda path: quijote(path, files=1), 500, [], "1 of its 2 files"),
        (lambda path: path.write_text("x,y,z,m\nc. 9,1,1,1e13\n7,8,9,9e13"), 500, [], "first row"),
        (lambda path: None, 500, [], "No such file"),
    ],
)
def test_a_bad_catalogue_names_its_fault(write, box, properties, words, tmp_path):
    write(tmp_path / "haloes")
    with pytest.raises(bacon.BaconError, match=words):
        read_haloes(tmp_path / "haloes", box, properties)


def test_counts_in_hdf5_are_the_same_matter_as_a_contrast(tmp_path):
    np.save(tmp_path / "delta.npy", np.asfortranarray(CONTRAST.astype(">f8")))
    with h5py.File(tmp_path / "two.h5", "w") as file:
        file.update({"df": COUNTS, "other": COUNTS**2, "seed": 1})
    for name in ("delta.npy", "two.h5:df"):
        np.testing.assert_allclose(read_matter(tmp_path / name), CONTRAST, atol=1e-6)
    with pytest.raises(bacon.BaconError, match="has df, other"):
        read_matter(tmp_path / "two.h5")


@pytest.mark.parametrize(
    ("matter", "options", "words"),
    [
        (CONTRAST[:8], {}, "must be a cube"),
        (np.where(COUNTS > 15, np.nan, CONTRAST), {}, "not finite"),
        (CONTRAST[:12, :12, :12], {}, "do not line up"),
        (CONTRAST - 3, {}, "it is no contrast"),
        (np.ones((16, 16, 16)), {}, "uniform"),
        (CONTRAST, {"--box": None}, "Give --box"),
        (CONTRAST, {"--redshift": None}, "Give --redshift"),
        (CONTRAST, {"--b-ng": None}, "with its --b-ng"),
        (CONTRAST, {"--b-ng": 0}, "other than 0"),
        (CONTRAST, {"--k-max": 0.008}, "has 3 modes"),
        (CONTRAST, {"--k-max": 0.2}, "Nyquist"),
    ],
)
def test_a_bad_fit_names_its_fault(matter, options, words, tmp_path):
    np.save(tmp_path / "matter.npy", matter)
    np.save(tmp_path / "tracer.npy", CONTRAST**2)
    given = {f"--{name}": tmp_path / f"{name}.npy" for name in ("matter", "tracer")}
    given |= {"--box": 1000, "--redshift": 0, "--b-ng": 1, **options}
    line = [f"{name}={value}" for name, value in given.items() if value is not None]
    assert words in invoke("fnl", "fit", *line, status=1).stderr


@pytest.mark.parametrize(
    ("tracer", "words"),
    [(np.full((14, 14, 14), 0.3), "tracer is uniform"), (None, "exact multiple")],
)
@pytest.mark.parametrize("second", [["--matter"], ["--matter-b-ng", 0, "--matter-tracer"]])
def test_a_tracer_without_noise_is_refused(tracer, words, second, tmp_path):
    matter = COUNTS[:14, :14, :14]
    np.save(tmp_path / "matter.npy", matter)
    np.save(tmp_path / "tracer.npy", 3 * matter + 2 if tracer is None else tracer)
    line = ["--tracer", tmp_path / "tracer.npy", *second, tmp_path / "matter.npy", "--b-ng", 1]
    line += ["--box", 1000, "--redshift", 0, "--k-max", 0.04]
    assert words in invoke("fnl", "fit", *line, status=1).stderr
