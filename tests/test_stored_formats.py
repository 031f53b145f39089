"""What a release stored must open in every later release. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bacon_core as bacon

STORED = Path(__file__).parent / "format_1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_the_dataset_opens_whole():
    data = bacon.load_dataset(STORED / "dataset", "hmcode")
    assert list(data.labels) == ["lcdm"] * 3 + ["dgp"] * 3
    np.testing.assert_allclose(data.power.sum(axis=(1, 2)), EXPECTED["power"], 1e-6)
    np.testing.assert_allclose(data.twin.sum(axis=(1, 2)), EXPECTED["twin"], 1e-6)
    np.testing.assert_allclose(data.parameters["Omega_rc"][3:], EXPECTED["Omega_rc"])


def test_a_build_resumes_with_its_own_priors_feedback_and_boost(tmp_path):
    """The expected values are from a build of four draws by the release that began this one."""
    folder = shutil.copytree(STORED / "fr-dataset", tmp_path / "data")
    with pytest.raises(bacon.BaconError, match=r"priors\.Omega_m"):
        bacon.build_dataset("lcdm,fr", size=4, priors="broad", out=folder)
    bacon.build_dataset("lcdm,fr", size=4, jobs=1, out=folder)
    expected = json.loads((STORED / "fr-dataset-grown.json").read_text())["power"]
    grown = bacon.load_dataset(folder, "halofit")
    np.testing.assert_allclose(grown.power.sum(axis=(1, 2)), expected, 1e-6)


def test_a_build_of_format_2_keeps_the_default_priors_that_it_began_with(tmp_path):
    """The expected values are from a build of four draws by the release that began this one."""
    stored = STORED.with_name("format_2")
    folder = shutil.copytree(stored / "dataset", tmp_path / "data")
    options = {"classes": "lcdm,fr,wcdm", "size": 4, "jobs": 1, "out": folder}
    grid = {"k": [0.1, 1, 2.4], "redshifts": [0.5]}
    with pytest.raises(bacon.BaconError, match=r"fr\.priors\.fR0"):
        bacon.build_dataset(config=bacon.Settings(priors={"fR0": 1e-5}, **grid), **options)
    bacon.build_dataset(config=bacon.Settings(**grid), **options)
    expected = json.loads((stored / "dataset-grown.json").read_text())["power"]
    np.testing.assert_allclose(bacon.load_dataset(folder).power[:, 0], expected, 1e-5)


def test_a_dataset_with_a_fifth_force_still_grows(tmp_path):
    folder = shutil.copytree(STORED / "dataset", tmp_path / "data")
    stored = json.loads((folder / "manifest.json").read_text())["settings"]
    config = bacon.Settings(k=stored["k"], redshifts=stored["redshifts"])
    bacon.build_dataset("lcdm,dgp", size=4, seed=stored["seed"], config=config, jobs=1, out=folder)
    power = bacon.load_dataset(folder, "hmcode").power
    np.testing.assert_allclose(
        np.delete(power, [3, 7], 0).sum(axis=(1, 2)), EXPECTED["power"], 5e-4
    )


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
