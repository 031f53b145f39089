import pytest
from references import (
    assert_boost_follows_simulations,
    assert_reaction_matches,
    names,
)

import bacon_core as bacon


@pytest.mark.slow
def test_passes_the_plugin_checks():
    report = bacon.check_plugin("wcdm")
    assert report.passed, str(report)


@pytest.mark.parametrize("name", names("reaction", "wcdm"))
def test_reaction_against_react(name):
    assert_reaction_matches(name)


@pytest.mark.parametrize("name", names("nonlinear-boost", "wcdm"))
def test_boost_against_simulations(name):
    assert_boost_follows_simulations(name)
