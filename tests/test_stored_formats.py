"""What a release stored must open in every later release. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import contents

import bacon_core as bacon

STORED = Path(__file__).parent / "format_1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_the_dataset_opens_whole():
    data = bacon.load_dataset(STORED / "dataset", "hmcode")
    assert list(data.labels) == ["lcdm"] * 3 + ["dgp"] * 3
    np.testing.assert_allclose(data.power.sum(axis=(1, 2)), EXPECTED["power"], 1e-6)
    np.testing.assert_allclose(data.twin.sum(axis=(1, 2)), EXPECTED["twin"], 1e-6)
    np.testing.assert_allclose(data.parameters["Omega_rc"][3:], EXPECTED["Omega_rc"])


@pytest.mark.parametrize("stored", ["format_1/dataset", "format_1/fr-dataset", "format_2/dataset"])
def test_a_dataset_of_other_numerics_opens_but_does_not_grow(tmp_path, stored):
    folder = shutil.copytree(STORED.parent / stored, tmp_path / "train")
    before = contents(folder)
    with pytest.raises(bacon.BaconError, match=r"cannot grow.*another --out"):
        bacon.build_dataset("lcdm", size=4, out=folder)
    with pytest.raises(bacon.BaconError, match="cannot grow"):
        bacon.run("lcdm,fr", size=4, out=tmp_path)
    assert contents(folder) == before
    sizes = json.loads((folder / "manifest.json").read_text())["classes"]
    assert len(bacon.load_dataset(folder).power) == sum(one["size"] for one in sizes.values())


@pytest.mark.slow
def test_the_dataset_still_trains_and_the_model_still_extends(tmp_path, caplog):
    survey = bacon.load_model(STORED / "dense").survey
    model = bacon.train(STORED / "dataset", survey=survey, steps=5, out=tmp_path / "trained")
    assert model.classes == ("lcdm", "dgp") and "has format 1" in caplog.text
    extension = bacon.extend(
        STORED / "dense", "wcdm", size=4, steps=5, jobs=1, out=tmp_path / "more"
    )
    settings = extension.model.training["dataset"]["settings"]
    assert extension.model.classes == ("lcdm", "dgp", "wcdm")
    assert (settings["prior_set"], settings["feedback"]) == ("paper", ["hmcode"])


@pytest.mark.parametrize("network", ["dense", "cnn"])
def test_the_model_gives_its_old_answers(network):
    model, power = bacon.load_model(STORED / network), bacon.load_dataset(STORED / "dataset").power
    np.testing.assert_allclose(model.predict(power)[0], EXPECTED[network], atol=1e-4)
    assert model.distance(power).max() < 1


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("weights.npz", lambda old: old[:-300], "weights.npz is missing or damaged"),
        ("model.json", lambda old: old.replace(b'"dgp"', b'"fr"'), "model.json is damaged"),
        ("model.json", lambda old: old.replace(b'version": 1', b'version": 9'), "version 9, newer"),
    ],
)
def test_a_spoiled_model_is_named(tmp_path, file, spoil, message):
    path = shutil.copytree(STORED / "cnn", tmp_path / "model") / file
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(bacon.BaconError, match=message):
        bacon.load_model(path.parent)
