"""The published files, against CAMB and pyccl. They are found under BACON_DATA."""

import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from astropy.io import fits

import bacon_core as bacon

POINTS = json.loads(Path(__file__).with_name("reference.json").read_text())["points"]
JOINT = "des_y3_kids1000/des_y3_xipm_kids1000_cosebis.fits"
SETS = {
    "des-y3": (JOINT, ["xip", "xim"], 273),
    "kids-1000": (JOINT, ["En"], 75),
    "kids-1000-xi": ("kids1000/kids1000_xipm.fits", ["xiP", "xiM"], 225),
}


@attrs.frozen
class MuSigma(bacon.Theory):
    mu0: float
    Sigma0: float

    def mu(self, k, a):
        return 1 + self.mu0 / self.hubble(a) ** 2

    def sigma(self, k, a):
        return 1 + self.Sigma0 / self.hubble(a) ** 2


MU_SIGMA = bacon.ModelClass(
    name="test", theory=MuSigma, priors={"mu0": bacon.Fixed(0), "Sigma0": bacon.Fixed(0)}
)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("point", POINTS)
def test_against_camb_and_pyccl(point, name, published):
    case = POINTS[point]
    values = dict(case["parameters"])
    model_class = "wcdm"
    if "mu0" in values:
        model_class = MU_SIGMA
        del values["w0"], values["wa"]
    given = case["nuisance"][name.partition("-")[0]]
    values |= {"A_IA": given["A_IA"], "eta_IA": given["eta_IA"]}
    values |= {f"{key}_{i}": x for key in ("dz", "m") for i, x in enumerate(given.get(key, []), 1)}
    result = bacon.predict_data(model_class, data=name, **values)
    ours = result.data[name]
    if case["linear"]:
        shear = ours.data.observable
        linear = result.prediction.linear_power(shear.k, shear.z)[None]
        ours = attrs.evolve(ours, theory=shear.project(result.prediction, linear, ours.nuisance)[0])

    path, tables, count = SETS[name]
    with fits.open(published / path) as file:
        measured = np.concatenate([file[table].data["VALUE"] for table in tables])
    kept = np.isin(measured, ours.data.values)
    assert kept.sum() == count
    difference = ours.theory - np.array(case[name]["theory"])[kept]
    assert difference @ np.linalg.solve(ours.data.covariance, difference) < 0.03
    assert ours.chi2 == pytest.approx(case[name]["chi2"], abs=1.5)
