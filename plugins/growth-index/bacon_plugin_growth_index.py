"""A growth rate of Omega_m(a)^gamma on a LCDM background, with no screening (Linder 2005)."""

import attrs

import bacon_core as bacon
from bacon_core import Array

BACON_API = 2


@attrs.frozen
class GrowthIndex(bacon.Theory):
    """General relativity is close to `gamma` = 0.55, but no value gives it exactly."""

    gamma: float

    def mu(self, k: Array, a: Array) -> Array:
        """(2/3) W^(gamma - 1) [W^gamma + 2 - 3 gamma + 3 (gamma - 1/2) W], with W = Omega_m(a).

        This is the growth equation solved for mu, given f = W^gamma (Pogosian et al. 2010,
        arXiv:1002.2382). Massive neutrinos slow the growth further, as they do in LCDM.
        """
        matter = self.cosmology.Omega_m / (a**3 * self.hubble(a) ** 2)
        gamma = self.gamma
        bracket = matter**gamma + 2 - 3 * gamma + 3 * (gamma - 0.5) * matter
        return 2 / 3 * matter ** (gamma - 1) * bracket


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    return [
        bacon.ModelClass(
            name="growth-index",
            description="Growth rate Omega_m(a)^gamma, unscreened",
            theory=GrowthIndex,
            priors={"gamma": bacon.Normal(0.55, 0.05)},
            wide_priors={"gamma": bacon.Uniform(0, 1.1)},
        )
    ]
