"""One rule for the points that have no prediction, whatever the data."""

import sys

import attrs
import numpy as np
import pytest
from expansion_toy import FIXED
from helpers import invoke

import bacon_core as bacon
from bacon_core.errors import SolverError

PLAIN = {"prescription": "hmcode", "feedback": "none", "config": bacon.Settings(priors=FIXED)}


class BandPowers(bacon.SpectrumObservable):
    k = np.geomspace(0.1, 1, 6)
    z = np.array([0.5])

    def project(self, prediction, power, nuisance):
        return power.reshape(len(power), -1)


def bands(observable):
    power = bacon.predict("lcdm", prescription="hmcode", feedback="none").power(BandPowers.k, [0.5])
    covariance = np.diag(power[0] / 100) ** 2
    return bacon.DataVector(observable=observable, values=power[0], covariance=covariance)


def with_theory(theory):
    return bacon.ModelClass(name="mine", theory=theory, priors={"x": bacon.Uniform(-1, 1)})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["spectrum", "sky"])
@pytest.mark.parametrize(("error", "ln_B"), [(bacon.UnphysicalError, 0), (SolverError, -np.log(2))])
def test_a_class_that_is_lcdm_on_half_of_its_prior(kind, error, ln_B):
    """Only a theory's own refusal renormalises the prior, even if it comes as late as `force`."""

    @attrs.frozen
    class Half(bacon.Theory):
        x: float

        def force(self, halo, a):
            if self.x < 0:
                raise error("x is negative.")
            return 0.0

    spectrum = bacon.spectrum("lcdm", prescription="hmcode", feedback="none")
    data = {"files": spectrum} if kind == "spectrum" else {"data": bands(BandPowers())}
    result = bacon.fit(classes=["lcdm", with_theory(Half)], jobs=1, **data, **PLAIN)
    assert result.classes["mine"].ln_B == pytest.approx(ln_B, abs=0.12)


def test_an_observable_beyond_the_highest_redshift_is_refused():
    class Distant(BandPowers):
        z = np.array([3.0])

    with pytest.raises(bacon.BaconError, match=r"z = 3, but spectra cover only z = 0 to 2\.5"):
        bacon.log_likelihood("lcdm", bands(Distant()), **PLAIN)


@pytest.mark.parametrize("sampler", ["auto", "nautilus"])
@pytest.mark.parametrize(("factor", "cause"), [(67, "H/H0"), (np.nan, "finite")])
def test_a_class_with_no_valid_point_is_refused_at_once(factor, cause, sampler):
    made = []

    @attrs.frozen
    class Wrong(bacon.Theory):
        x: float

        def hubble(self, a):
            made.append(self.x)
            return factor * super().hubble(a)

    with pytest.raises(bacon.BaconError, match=f"'mine'.*{cause}"):
        bacon.fit(data="desi-dr2", classes=[with_theory(Wrong)], sampler=sampler, jobs=1)
    assert len(set(made)) < 2000
    with pytest.raises(bacon.BaconError, match=cause):
        bacon.predict_data(with_theory(Wrong), data="desi-dr2")


@pytest.mark.parametrize("name", ["fit --jobs 1", "forecast"])
def test_a_plugin_that_exits_is_named(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    theory = bacon.registry.model_classes.get("wcdm").theory
    usual = theory.hubble
    monkeypatch.setattr(theory, "hubble", lambda t, a: sys.exit() if t.w0 < -1.2 else usual(t, a))
    result = invoke(*name.split(), "--data", "desi-dr2", "--classes", "lcdm,wcdm", status=1)
    assert "'wcdm'" in result.stderr and "exit" in result.stderr.lower()
