import numpy as np
import pytest
from bacon_plugin_growth_index import GrowthIndex
from hypothesis import given
from hypothesis import strategies as st

import bacon_core as bacon


@pytest.mark.slow
def test_passes_the_plugin_checks():
    report = bacon.check_plugin("growth-index")
    assert report.passed, str(report)


@given(st.floats(0.35, 0.75), st.floats(0.01, 2.4))
def test_the_solved_growth_has_the_stated_rate(gamma, z):
    cosmology, step = bacon.Cosmology(m_nu=0), 0.005
    redshifts = (1 + z) * np.exp([step, -step]) - 1
    rate = np.diff(np.log(bacon.growth_factor(GrowthIndex(cosmology, gamma), redshifts))) / (
        2 * step
    )
    matter = 1 / (1 + (1 / cosmology.Omega_m - 1) / (1 + z) ** 3)
    assert rate[0] == pytest.approx(matter**gamma, rel=1e-3)
