"""Normal-branch DGP gravity on a LCDM background (Dvali, Gabadadze & Porrati 2000).

The perturbative terms follow Bose & Koyama 2016 (arXiv:1606.02520), and the Vainshtein force
follows Schmidt, Hu & Lima 2010 (arXiv:0911.5178).
"""

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, Halo, ModePair

BACON_API = 3


@attrs.frozen
class NormalBranch(bacon.Theory):
    """`Omega_rc` = 1/(2 H0 r_c)^2, where r_c is the crossover scale."""

    Omega_rc: float

    def __attrs_post_init__(self) -> None:
        if self.Omega_rc < 0:
            raise bacon.UnphysicalError("Omega_rc must be zero or positive.")

    def _matter(self, a: Array) -> Array:
        return self.cosmology.Omega_m / a**3

    def _beta_root(self, a: Array) -> Array:
        """beta sqrt(Omega_rc), finite in the LCDM limit; beta = 1 + 2 H r_c (1 + H'/(3H))."""
        hubble = self.hubble(a)
        return np.sqrt(self.Omega_rc) + hubble - self._matter(a) / (2 * hubble)

    def _excess(self, a: Array) -> Array:
        """1/(3 beta), the unscreened fifth force over Newton's."""
        return np.sqrt(self.Omega_rc) / (3 * self._beta_root(a))

    def mu(self, k: Array, a: Array) -> Array:
        """1 + 1/(3 beta), on every scale."""
        return 1 + self._excess(a)

    def gamma2(self, pair: ModePair, a: Array) -> Array:
        """-r^2 sin^2(k1, k2) / (24 H^2 beta^3 Omega_rc), with r = Omega_m a^-3."""
        strength = self._excess(a) * (self._matter(a) / (self.hubble(a) * self._beta_root(a))) ** 2
        return -strength / 8 * (1 - pair.cosine**2)

    def gamma3(self, outer: ModePair, inner: ModePair, a: Array) -> Array:
        """r^3 sin^2(k2, k3) sin^2(k1, k2 + k3) / (144 H^2 beta^5 Omega_rc^2)."""
        strength = self._excess(a) * self._matter(a) ** 3 / self._beta_root(a) ** 4
        angles = (1 - inner.cosine**2) * (1 - outer.cosine**2)
        return strength / (48 * self.hubble(a) ** 2) * angles

    def force(self, halo: Halo, a: Array) -> Array:
        """(2/(3 beta)) / (1 + sqrt(1 + x)), where x = (Vainshtein radius / halo radius)^3."""
        x = 2 * self._matter(a) * halo.delta / (9 * self._beta_root(a) ** 2)
        return self._excess(a) * bacon.vainshtein(x)


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    return [
        bacon.ModelClass(
            name="dgp",
            description="Normal-branch DGP gravity",
            theory=NormalBranch,
            priors={"Omega_rc": bacon.LogStudentT(0.12, 0.5, low=1e-4, high=7)},
            paper_priors={"Omega_rc": bacon.Normal(0, 0.173, low=0)},
            wide_priors={"Omega_rc": bacon.Uniform(0, 1)},
            lcdm_limit={"Omega_rc": 0},
            boost_error=bacon.scale_independent_boost_error,
            react=bacon.ReactModel("dgp", lambda _, values: [values["Omega_rc"]]),
        )
    ]
