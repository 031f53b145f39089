"""The haloes that both HMcodes and the plain halo model sum over.

They have the mass function of Sheth & Tormen 1999, NFW profiles, and the concentrations of Bullock
et al. 2001. Each model supplies its own collapse threshold and virial density.
"""

from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np

from bacon_core.physics import haloes
from bacon_core.physics.growth import lcdm_growth
from bacon_core.physics.interpolation import value_where
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import RHO_CRITICAL, Cosmology
from bacon_core.theory.spectra import LinearSpectrum

# Two views of the grid of radii. Each progenitor has a hundredth of the matching halo's mass.
_HALOES = slice(haloes.NODES_PER_HUNDREDTH, None)
_PROGENITORS = slice(None, -haloes.NODES_PER_HUNDREDTH)

# The mass function's parameters. CAMB rounds the product A sqrt(2a/pi), so A follows from that.
_ST_A = 0.707
_ST_P = 0.3
_ST_NORMALISATION = 0.21616 / np.sqrt(2 * _ST_A / np.pi)

# The times at which growth is tabulated, to find when haloes formed.
_LN_A = np.linspace(-6, 0, 121)
_A = np.exp(_LN_A)

# CAMB's limits on the depth f of the two-halo damping, and on the exponent that joins the terms.
DAMPING_LIMITS = (0.001, 0.99)
_ALPHA_LIMITS = (0.5, 2.0)


class PowerLaw(NamedTuple):
    """A fitted parameter of the form amplitude x^exponent."""

    amplitude: float
    exponent: float

    def at(self, x: Array) -> Array:
        """The parameter's value where its variable is `x`."""
        return self.amplitude * x**self.exponent


# HMcode-2020's one-halo damping scale in h/Mpc, against sigma8(z) (Mead et al. 2021, table 2).
_K_STAR = PowerLaw(0.05618, -1.013)


@attrs.frozen(eq=False)
class HMcodeHaloes:
    """The haloes of one linear spectrum, on a grid of masses.

    Attributes:
        mass: Each halo's mass in Msun/h, as [halo].
        peak_height: nu = delta_c/sigma(M), as [z, halo].
        sigma8: The linear sigma(8 Mpc/h) at each redshift, as [z, 1].
        n_eff: The slope -3 - dln sigma^2/dln R where nu = 1, as [z, 1].
        weight: Each halo's share of the one-halo term at k = 0, in (Mpc/h)^3, as [z, halo].
        ln_radius: ln of the comoving virial radius in Mpc/h, as [z, halo].
        ln_age: ln(a/a_formation), as [z, halo].
    """

    mass: Array
    peak_height: Array
    sigma8: Array
    n_eff: Array
    weight: Array
    ln_radius: Array
    ln_age: Array

    def one_halo(
        self,
        k: Array,
        concentration: Array | float,
        *,
        bloating: Array | float = 0.0,
        bound: Array | float = 1.0,
        point: Array | float = 0.0,
        damped: bool = True,
    ) -> Array:
        """The one-halo term Int dnu f(nu) (M/rho) (bound u + point)^2, where u is the NFW window.

        Args:
            k: Wavenumbers in h/Mpc.
            concentration: B in c = B a/a_formation.
            bloating: eta in u(nu^eta k).
            bound: The share of each halo's mass that follows the NFW profile.
            point: The share of each halo's mass that sits at its centre.
            damped: Whether to divide by 1 + (k_*/k)^4, as HMcode-2020 does. Without that, the
                term tends to a constant at low k.

        Returns:
            P_1h[z, k] in (Mpc/h)^3.
        """
        power = self.summed(concentration, bloating, bound, point)(k)
        return power * self.damping(k) if damped else power

    def summed(
        self,
        concentration: Array | float,
        bloating: Array | float = 0.0,
        bound: Array | float = 1.0,
        point: Array | float = 0.0,
    ) -> haloes.OneHaloTerm:
        """The undamped one-halo term as a function of k, for the arguments of `one_halo`."""
        ln_size = self.ln_radius + bloating * np.log(self.peak_height)
        ln_c = self.ln_age + np.log(concentration)
        return haloes.OneHaloTerm.sum(self.weight, ln_size, ln_c, bound, point)

    def damping(self, k: Array) -> Array:
        """HMcode-2020's factor 1/[1 + (k_*/k)^4] on the one-halo term, for `k` in h/Mpc."""
        return 1 / (1 + _K_STAR.at(self.sigma8) ** 4 / k**4)


def find_haloes(linear: LinearSpectrum, delta_c: Array, delta_v: Array) -> HMcodeHaloes:
    """The haloes of a linear spectrum.

    A halo of Lagrangian radius R has the virial radius R/Delta_v^(1/3). It formed when a hundredth
    of its mass reached the threshold under LCDM's growth g, and no later than now:

        g(a_formation) = g(a) min[1, delta_c/sigma(M/100)]

    Args:
        linear: The linear spectrum, taken to be that of flat LCDM with massless neutrinos.
        delta_c: The linear threshold for collapse, as [z, 1].
        delta_v: The virial density over the mean matter density, as [z, 1].
    """
    cosmology = linear.cosmology
    ln_sigma, slope = haloes.ln_sigma(linear)
    ln_threshold = np.log(delta_c)
    ln_nu = ln_threshold - ln_sigma[..., _HALOES]
    mass_per_ln_nu = haloes.sheth_tormen(ln_nu, a=_ST_A, p=_ST_P, A=_ST_NORMALISATION)
    mass_per_ln_r = mass_per_ln_nu * -slope[..., _HALOES]

    ln_growth, history = _ln_growth(cosmology.massless(), tuple(linear.z.tolist()))
    at_formation = ln_growth + np.minimum(ln_threshold - ln_sigma[..., _PROGENITORS], 0)
    ln_a = value_where(-history, _LN_A, -np.concatenate([ln_growth, at_formation], axis=-1))
    n_eff = -3 - 2 * value_where(ln_sigma, slope, ln_threshold)
    return HMcodeHaloes(
        mass=RHO_CRITICAL * cosmology.Omega_m * haloes.VOLUME[_HALOES],
        peak_height=np.exp(ln_nu),
        sigma8=np.exp(ln_sigma[..., haloes.EIGHT, None]),
        n_eff=n_eff.clip(cosmology.n_s - 4, cosmology.n_s),  # The limits of P's own slope.
        weight=mass_per_ln_r * haloes.VOLUME[_HALOES] * haloes.LN_R_STEP,
        ln_radius=haloes.LN_R[_HALOES] - np.log(delta_v) / 3,
        ln_age=ln_a[..., :1] - ln_a[..., 1:],
    )


@lru_cache(maxsize=2)
def _ln_growth(cosmology: Cosmology, z: tuple[float, ...]) -> tuple[Array, Array]:
    """LCDM's ln g at the redshifts `z` as [z, 1], then at the times `_LN_A`."""
    omega_m = cosmology.Omega_m
    a = 1 / (1 + np.array(z)[:, None])
    return np.log(lcdm_growth(omega_m, a)), np.log(lcdm_growth(omega_m, _A))


def join_terms(two_halo: Array, one_halo: Array, alpha: Array) -> Array:
    """HMcode's smoothed sum of its terms, (P_2h^alpha + P_1h^alpha)^(1/alpha), in their units.

    Args:
        two_halo: P_2h[z, k].
        one_halo: P_1h[z, k].
        alpha: The exponent as [z, 1], which is kept within CAMB's limits.
    """
    alpha = alpha.clip(*_ALPHA_LIMITS)
    # NumPy's logarithm and exponential together are faster than its power.
    return two_halo * np.exp(np.log(1 + np.exp(alpha * np.log(one_halo / two_halo))) / alpha)
