import pytest
from references import assert_theory_matches, names

import bacon_core as bacon


@pytest.mark.slow
def test_passes_the_plugin_checks():
    report = bacon.check_plugin("mu-sigma", draws=20)
    assert report.passed, str(report)
    assert "Sigma0 (lensing only)" in str(report)


@pytest.mark.parametrize("name", names("theories", "mu-sigma"))
def test_against_other_codes(name):
    assert_theory_matches(name, linear=2e-4, reaction=0.0015)
