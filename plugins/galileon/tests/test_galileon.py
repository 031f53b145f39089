import pytest
from references import assert_theory_matches, names, simulated_boosts, worst

import bacon_core as bacon


@pytest.mark.parametrize("name", names("theories", "galileon"))
def test_against_other_codes(name):
    assert_theory_matches(name, linear=0.001, largest_scales=0.005, reaction=0.0015)


@pytest.mark.slow
def test_passes_the_plugin_checks_and_follows_its_simulation(tmp_path):
    path, parameters, residual, k = simulated_boosts("galileon_1", tmp_path)
    assert worst(residual, k, 1.1) < 0.05 and worst(residual, k, 2.6) < 0.08
    report = bacon.check_plugin("galileon", draws=20, boosts=path, **parameters)
    assert report.passed, str(report)
