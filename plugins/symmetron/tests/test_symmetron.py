import numpy as np
import pytest
from references import assert_theory_matches, names, simulated_boosts, worst
from scipy.integrate import solve_ivp

import bacon_core as bacon


@pytest.mark.parametrize("name", names("theories", "symmetron"))
def test_against_other_codes(name):
    assert_theory_matches(name, linear=0.001, reaction=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", names("theories", "symmetron"))
def test_passes_the_plugin_checks_and_follows_its_simulations(name, tmp_path):
    path, parameters, residual, k = simulated_boosts(name, tmp_path)
    assert worst(residual, k, 2.6) < 0.04
    report = bacon.check_plugin("symmetron", draws=10, boosts=path, **parameters)
    assert report.passed, str(report)


@pytest.mark.parametrize("z_ssb", [0.25, 0.6, 1.0, 1.43, 1.875, 2.0])
def test_growth_converges_across_the_breaking_of_symmetry(z_ssb):
    ours = bacon.predict("symmetron", beta=1, L=2, z_ssb=z_ssb, m_nu=0, Omega_m=0.3)
    z = np.array([0.95, 0.5, 0]) * z_ssb

    def growth(k, beta):
        def slopes(ln_a, state):
            a = np.exp(ln_a)
            matter = 0.3 / (0.3 + 0.7 * a**3)
            v = max(0, 1 - (a * (1 + z_ssb)) ** -3)
            mu = 1 + 2 * beta**2 * v * (2 * k) ** 2 / ((2 * k) ** 2 + a**2 * v)
            return state[1], 1.5 * matter * mu * state[0] - (2 - 1.5 * matter) * state[1]

        options = {"rtol": 1e-10, "atol": 0, "t_eval": -np.log1p(z)}
        return solve_ivp(slopes, (-7, 0), [1, 1], **options).y[0]

    k = [0.1, 1, 10]
    wanted = np.transpose([(growth(one, 1) / growth(one, 0)) ** 2 for one in k])
    np.testing.assert_allclose(ours.linear_power(k, z) / ours.lcdm.linear_power(k, z), wanted, 2e-4)
