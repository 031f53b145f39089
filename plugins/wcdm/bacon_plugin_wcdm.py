"""Smooth dark energy with w(a) = w0 + wa (1 - a) (Chevallier & Polarski 2001; Linder 2003)."""

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array

BACON_API = 3


@attrs.frozen
class EvolvingDarkEnergy(bacon.Theory):
    """Gravity is unchanged; growth, collapse and the virial theorem follow from the expansion."""

    w0: float
    wa: float

    def __attrs_post_init__(self) -> None:
        if self.w0 + self.wa >= 0:
            raise bacon.UnphysicalError("w0 + wa must be negative, or there is no matter era.")

    def hubble(self, a: Array) -> Array:
        """(H/H0)^2 = Omega_m a^-3 + (1 - Omega_m) a^(-3 (1 + w0 + wa)) exp(3 wa (a - 1))."""
        dark_energy = a ** (-3 * (1 + self.w0 + self.wa)) * np.exp(3 * self.wa * (a - 1))
        return np.sqrt(self.cosmology.Omega_m / a**3 + (1 - self.cosmology.Omega_m) * dark_energy)


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    return [
        bacon.ModelClass(
            name="wcdm",
            description="Evolving dark energy, w0 and wa",
            theory=EvolvingDarkEnergy,
            symbols={"wa": "w_a"},
            priors={
                "w0": bacon.StudentT(-1, 0.1, low=-3, high=-0.56),
                "wa": bacon.StudentT(0, 0.3, low=-3, high=0.7),
            },
            paper_priors={
                "w0": bacon.Normal(-1, 0.097, low=-1.3, high=-0.7),
                "wa": bacon.Normal(0, 0.32, low=-1.5, high=0.3),
            },
            # Those of DESI (arXiv:2503.14738).
            wide_priors={"w0": bacon.Uniform(-3, 1), "wa": bacon.Uniform(-3, 2)},
            lcdm_limit={"w0": -1, "wa": 0},
            boost_error=bacon.scale_independent_boost_error,
            react=bacon.ReactModel("cpl", lambda _, values: [values["w0"], values["wa"]]),
        )
    ]
