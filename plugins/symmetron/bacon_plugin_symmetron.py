"""The symmetron (Hinterbichler & Khoury 2010, arXiv:1001.4525), on a LCDM background.

gamma2 and gamma3 are left at zero. The true ones diverge when the symmetry breaks.
"""

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, Halo, LinearSpectrum, Parameters

BACON_API = 2


@attrs.frozen
class Symmetron(bacon.Theory):
    """In vacuum the coupling is `beta`, and the range `L` physical Mpc/h.

    The symmetry breaks, at the mean density, at the redshift `z_ssb`.
    """

    beta: float
    L: float
    z_ssb: float

    def __attrs_post_init__(self) -> None:
        if self.beta < 0 or self.L <= 0 or self.z_ssb < 0:
            raise bacon.UnphysicalError("L must be positive, and beta and z_ssb not negative.")

    def _density(self, a: Array) -> Array:
        """The mean density, over that which restores the symmetry."""
        return 1 / (a * (1 + self.z_ssb)) ** 3

    def mu(self, k: Array, a: Array) -> Array:
        """1 + 2 beta^2 v (kL)^2/[(kL)^2 + a^2 v], where v is (field/vacuum field)^2."""
        field_squared = np.maximum(1 - self._density(a), 0)
        reach = (k * self.L) ** 2
        return 1 + 2 * self.beta**2 * field_squared * reach / (reach + a**2 * field_squared)

    def force(self, halo: Halo, a: Array) -> Array:
        """The coupling in the halo's surroundings, times its thin shell, within the range."""
        density = self._density(a)
        field_squared = np.maximum(1 - density * (1 + halo.delta_env), 0)
        size_squared = (halo.physical_radius(a) / self.L) ** 2
        shell = np.minimum(6 / (density * (1 + halo.delta) * size_squared), 1)
        return 2 * self.beta**2 * field_squared * shell / (1 + field_squared * size_squared)


def boost_error(lcdm: LinearSpectrum, parameters: Parameters, k: Array) -> Array:
    """The relative error of ln(boost). It is largest where gamma2 would count. See the README."""
    return 0.35 + 0.4 / (1 + (k / 0.4) ** 2)


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    return [
        bacon.ModelClass(
            name="symmetron",
            description="The symmetron",
            theory=Symmetron,
            priors={
                "beta": bacon.Uniform(0, 1),
                "L": bacon.Uniform(0.25, 2),
                "z_ssb": bacon.Uniform(0.25, 2),
            },
            wide_priors={"beta": bacon.Uniform(0, 2.5), "z_ssb": bacon.Uniform(0.25, 3.5)},
            lcdm_limit={"beta": 0},
            boost_error=boost_error,
        )
    ]
