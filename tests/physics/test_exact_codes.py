import importlib.util

import numpy as np
import pytest
from helpers import command
from references import on_grid, reaction_residual, worst

import bacon_core as bacon
from bacon_core.datasets.store import read_manifest


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


@pytest.mark.slow
@pytest.mark.parametrize("code", ["camb", pytest.param("class", marks=needs("classy"))])
def test_boltzmann_codes_agree_with_the_table(code):
    grid = bacon.Settings(redshifts=[0.5, 2.5, 0])
    options = {"Omega_rc": 0.1, "m_nu": 0.12, "config": grid}
    exact, fast = (bacon.spectrum("dgp", exact=e, **options).power for e in (code, ()))
    assert 1e-6 < np.abs(exact / fast - 1).max() < 0.004


@pytest.mark.slow
def test_camb_reaches_beyond_the_table():
    with pytest.raises(bacon.OutOfRangeError, match=r"h = 0.45.*--exact camb"):
        on_grid("lcdm", h=0.45, prescription="hmcode")
    assert np.isfinite(on_grid("lcdm", h=0.45, prescription="hmcode", exact="camb")).all()


@needs("euclidemu2")
def test_the_ee2_table_follows_the_emulator():
    rng = np.random.default_rng(5)
    for _ in range(10):
        low, high = [0.27, 0.04, 0.65, 0.93, 2.08e-9], [0.36, 0.06, 0.70, 1.0, 2.31e-9]
        values = dict(
            zip(["Omega_m", "Omega_b", "h", "n_s", "A_s"], rng.uniform(low, high), strict=True)
        )
        ratio = on_grid("lcdm", exact="ee2", **values) / on_grid("lcdm", **values)
        assert 1e-6 < np.abs(ratio - 1).max() < 0.002


@needs("euclidemu2")
def test_a_dataset_records_its_exact_codes(tmp_path):
    folder = bacon.build_dataset("lcdm,fr", size=2, exact="ee2", jobs=1, out=tmp_path)
    assert read_manifest(folder)["settings"]["exact"] == ["ee2"]


@needs("euclidemu2")
def test_the_emulator_neither_prints_nor_ends_the_process():
    table = np.loadtxt(command("spectrum lcdm --exact ee2").stdout.splitlines())
    assert table.shape == (500, 5)
    assert "Omega_b" in command("spectrum lcdm Omega_b=0.07 --exact ee2 --exact camb", 1).stderr


@needs("pyreact")
@pytest.mark.parametrize(
    "name",
    [
        "lcdm_mnu0.15",
        "fr_1e-6_mnu0.06",
        "dgp_0.25_mnu0.06",
        "wcdm_-1.1_-0.5_mnu0.15",
        "scattering_-1.1_30_mnu0.06",
    ],
)
def test_the_react_adapter(name):
    assert worst(*reaction_residual(name, "react_values", exact="react"), 2.5) < 0.0035


@pytest.mark.parametrize(
    ("module", "source", "code", "message"),
    [
        ("pyreact", "class JSXTransformer: ...", "react", "unrelated JavaScript"),
        ("classy", "raise ImportError('absent')", "class", "pip install '.[class]'"),
        ("euclidemu2", "raise ImportError('absent')", "ee2", "pip install '.[ee2]'"),
    ],
)
def test_a_missing_code_says_how_to_get_it(tmp_path, module, source, code, message):
    (tmp_path / f"{module}.py").write_text(source)
    assert message in command(f"spectrum lcdm --exact {code}", 1, site=tmp_path).stderr
