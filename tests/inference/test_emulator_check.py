"""The check of an emulator, on a Gaussian posterior whose errors are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from bacon_core.inference.emulator_check import EmulatorCheck
from bacon_core.inference.sampling import Samples

X = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)[:, None]
SAMPLES = Samples(X, np.zeros(len(X)), np.zeros(len(X)), np.ones((len(X), 2, 1)))
EDGE = stats.norm.isf(0.01)  # The two tails beyond it hold 2% of the posterior.


def checked(miss, seed):
    """The check of an emulator that knows least far out, and whose ln L is too low by `miss(x)`."""

    def try_exactly(points, _blocks):
        ln_likelihood = miss(points[:, 0])
        return SimpleNamespace(ln_likelihood=ln_likelihood, valid=np.isfinite(ln_likelihood))

    emulated = SimpleNamespace(
        emulators=[None],
        least_known=lambda points, count: np.argsort(-np.abs(points[:, 0]))[:count],
        try_exactly=try_exactly,
    )
    return EmulatorCheck.of(emulated, SAMPLES, 32, 0.25, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(3))
def test_tails_that_are_underrated_threefold_are_measured(seed):
    check = checked(lambda x: np.log(3) * (np.abs(x) > EDGE), seed)
    variance_in_tails = 0.02 + 2 * EDGE * stats.norm.pdf(EDGE)
    width = np.sqrt((1 + 2 * variance_in_tails) / 1.04)
    assert check.ln_correction == pytest.approx(np.log(1.04), abs=0.002)
    assert check.error == pytest.approx(np.log(3) * np.sqrt(0.02 * 0.98), rel=0.03)
    assert check.width_change == pytest.approx(width - 1, abs=0.015)
    assert not check.meets_a_wall


def test_a_constant_error_changes_only_the_evidence():
    check = checked(lambda x: 0 * x - 7, seed=0)
    assert (check.ln_correction, check.error, check.width_change) == pytest.approx((-7, 0, 0))


def test_tails_without_a_prediction_are_a_wall():
    check = checked(lambda x: np.where(np.abs(x) > EDGE, -np.inf, 0), seed=0)
    assert check.invalid_share == pytest.approx(0.02, abs=0.002) and check.meets_a_wall
