import pytest
from references import (
    assert_boost_follows_simulations,
    assert_reaction_matches,
    boost_residual,
    names,
    worst,
)

import bacon_core as bacon


@pytest.mark.slow
def test_passes_the_plugin_checks():
    report = bacon.check_plugin("dgp")
    assert report.passed, str(report)


@pytest.mark.parametrize("name", names("reaction", "dgp"))
def test_reaction_against_react(name):
    assert_reaction_matches(name)


@pytest.mark.parametrize("name", names("linear-boost", "dgp"))
def test_linear_boost_against_boltzmann_codes(name):
    assert worst(*boost_residual("linear", name)) < 0.005


@pytest.mark.parametrize("name", names("nonlinear-boost", "dgp"))
def test_boost_against_simulations(name):
    assert_boost_follows_simulations(name)
