import numpy as np
import pytest
from references import (
    assert_reaction_matches,
    names,
    on_grid,
)

import bacon_core as bacon


@pytest.mark.slow
def test_passes_the_plugin_checks():
    report = bacon.check_plugin("scattering")
    assert report.passed, str(report)


@pytest.mark.parametrize("name", names("reaction", "scattering"))
def test_reaction_against_react(name):
    assert_reaction_matches(name)


def test_without_scattering_it_is_wcdm():
    np.testing.assert_allclose(
        on_grid("scattering", w0=-0.85, xi=0), on_grid("wcdm", w0=-0.85), 1e-6
    )
