"""mu and Sigma that follow the share of dark energy, on a LCDM background.

It is the parametrisation of Simpson et al. 2013 (arXiv:1212.3339), which DES and CCL use.
"""

import attrs

import bacon_core as bacon
from bacon_core import Array, LinearSpectrum, Parameters

BACON_API = 2


@attrs.frozen
class MuSigma(bacon.Theory):
    """`mu0` and `Sigma0` are today's departures from 1. Haloes are left unscreened."""

    mu0: float
    Sigma0: float

    def __attrs_post_init__(self) -> None:
        if min(self.mu0, self.Sigma0) <= -1:
            raise bacon.UnphysicalError("mu0 and Sigma0 must exceed -1, or gravity repels.")

    def mu(self, k: Array, a: Array) -> Array:
        """1 + mu0 Omega_Lambda(a)/Omega_Lambda."""
        return 1 + self.mu0 / self.hubble(a) ** 2

    def sigma(self, k: Array, a: Array) -> Array:
        """1 + Sigma0 Omega_Lambda(a)/Omega_Lambda."""
        return 1 + self.Sigma0 / self.hubble(a) ** 2


def boost_error(lcdm: LinearSpectrum, parameters: Parameters, k: Array) -> Array:
    """The relative error of ln(boost): small where linear theory holds. See the README."""
    return 0.03 + 0.5 * k / (k + 1)


@bacon.hookimpl
def bacon_model_classes() -> list[bacon.ModelClass]:
    prior = bacon.Normal(0, 0.25, low=-0.75, high=0.75)
    return [
        bacon.ModelClass(
            name="mu-sigma",
            description="mu and Sigma that follow dark energy",
            theory=MuSigma,
            priors={"mu0": prior, "Sigma0": prior},
            wide_priors={"mu0": bacon.Uniform(-1, 3), "Sigma0": bacon.Uniform(-1, 1)},
            lcdm_limit={"mu0": 0, "Sigma0": 0},
            boost_error=boost_error,
        )
    ]
