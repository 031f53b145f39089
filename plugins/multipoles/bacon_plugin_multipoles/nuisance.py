"""The nuisance parameters of one sample of galaxies, and their priors.

They are those of DESI (arXiv:2411.12021). Each bias is scaled by the theory's own s8, which is
sigma8 of cold matter at the redshift of the sample:

    b1 = B1/s8                          b2 = (8/21) (b1 - 1) + B2/s8^2
    bs = -(2/7) (b1 - 1) + Bs/s8^2      b3 = b1 - 1 + 3 B3/s8^3

The data measure these scaled parameters almost independently of the cosmology. With priors on b1,
b2 and bs themselves, the volume of the prior would favour a low sigma8, and so fake weak gravity.
"""

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, Parameters
from bacon_plugin_multipoles.loops import BIAS_PAIRS

BIASES = ("B1", "B2", "Bs")
SAMPLED_PRIORS: dict[str, bacon.Prior] = {
    "B1": bacon.Uniform(0, 3),
    "B2": bacon.Normal(0, 5),
    "Bs": bacon.Normal(0, 5),
    "B3": bacon.Fixed(0),
}
LINEAR_WIDTHS = {"alpha0": 12.5, "alpha2": 12.5, "alpha4": 12.5, "N0": 2.0, "N2": 5.0, "N4": 5.0}
"""The widths of the Gaussian priors of the parameters in which the spectrum is linear."""

OF_THE_HEXADECAPOLE = ("alpha4", "N4")
"""These parameters are fixed at 0 if a sample has no P4."""

NAMES = (*SAMPLED_PRIORS, *LINEAR_WIDTHS)
SYMBOLS = {"Bs": r"B_{\rm s}"}

_FIRST, _SECOND = np.transpose(BIAS_PAIRS)


@attrs.frozen
class Stochasticity:
    """The scales of the stochastic terms of a sample. The defaults describe red galaxies.

    Attributes:
        shot_noise: The Poisson noise 1/n, in (Mpc/h)^3.
        f_sat: The fraction of the galaxies that are satellites.
        sigma_v: The velocity dispersion of the satellites, in Mpc/h.
    """

    shot_noise: float
    f_sat: float = 0.15
    sigma_v: float = 6.19


def coefficients(values: Parameters, s8: float, f8: float, noise: Stochasticity) -> Array:
    """Convert the nuisance parameters of a sample to the coefficient of each of its templates.

    The counterterms and the stochastic terms are

        (b1 + f8 mu^2) (b1 alpha0 + f8 alpha2 mu^2 + f8 alpha4 mu^4) k^2 P,
        shot_noise [N0 + f_sat (N2 s + N4 s^2)],        s = (k mu sigma_v)^2.

    Args:
        values: The value of each parameter in `NAMES`. The alphas are in (Mpc/h)^2.
        s8: The value of sigma8 of cold matter, at the redshift of the sample.
        f8: The growth rate, averaged over the scales that contribute to sigma8.
        noise: The scales of the stochastic terms.

    Returns:
        The coefficients, in the order of the terms of `multipole_templates`.
    """
    b1 = values["B1"] / s8
    b2 = 8 / 21 * (b1 - 1) + values["B2"] / s8**2
    bs = -2 / 7 * (b1 - 1) + values["Bs"] / s8**2
    b3 = b1 - 1 + 3 * values["B3"] / s8**3
    biases = np.array([1, b1, b2, bs, b3])
    a0, a2, a4 = b1 * values["alpha0"], f8 * values["alpha2"], f8 * values["alpha4"]
    satellites = noise.shot_noise * noise.f_sat
    others = [
        *(b1 * a0, b1 * a2 + f8 * a0, b1 * a4 + f8 * a2, f8 * a4),
        noise.shot_noise * values["N0"],
        satellites * noise.sigma_v**2 * values["N2"],
        satellites * noise.sigma_v**4 * values["N4"],
    ]
    return np.concatenate([biases[_FIRST] * biases[_SECOND], others])
