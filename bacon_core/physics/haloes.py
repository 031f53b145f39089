"""The halo-model integrals that the reaction, HMcode and feedback models share.

Haloes are labelled by the comoving radius R that holds their mass at the mean density. One fixed
grid of R serves every cosmology, so a variance is a single matrix product. Arrays that are
described as [z, ...] have an axis of points in front, if the linear spectrum is a batch.
"""

from functools import cache, lru_cache

import attrs
import numpy as np
from scipy.interpolate import CubicSpline

from bacon_core.physics import nfw
from bacon_core.physics.interpolation import as_rows, resample, times
from bacon_core.theory.arrays import Array
from bacon_core.theory.grids import LINEAR_K, LN_K_STEP
from bacon_core.theory.spectra import LinearSpectrum

SIGMA8_RADIUS = 8.0
"""The radius of the spheres that define sigma_8, in Mpc/h."""

EIGHT = 78
"""The index of `SIGMA8_RADIUS` in the grid of radii."""

NODES_PER_HUNDREDTH = 16
"""The nodes between a halo and its progenitor of a hundredth the mass, which dates its birth."""

# The grid of R, from 0.0045 to 60 Mpc/h, and the volumes of its spheres in (Mpc/h)^3.
_RADIUS_COUNT = 100
LN_R_STEP = float(np.log(100) / 3 / NODES_PER_HUNDREDTH)
LN_R = np.log(SIGMA8_RADIUS) + LN_R_STEP * (np.arange(_RADIUS_COUNT) - EIGHT)
RADIUS = np.exp(LN_R)
VOLUME = 4 * np.pi / 3 * RADIUS**3

MODE_WEIGHT = LINEAR_K**3 / (2 * np.pi**2) * LN_K_STEP
"""P times this is Delta^2 dln k, the variance that each linear wavenumber contributes."""

# Below this kR the top-hat window loses digits to cancellation, so its Taylor series is used.
_SMALL_KR = 0.01
# The one-halo term, in (Mpc/h)^3, of a universe so smooth that it would underflow.
_NO_HALOES = 1e-100
# The mass function's exponential is cut here, because numbers that underflow are slow.
_LEAST_EXPONENT = -600.0


def _top_hat_window(radius: Array) -> Array:
    """W(kR) as [k, R], on the linear grid of k, for spheres of these radii in Mpc/h."""
    kR = LINEAR_K[:, None] * radius
    return np.where(kR < _SMALL_KR, 1 - kR**2 / 10, 3 * (np.sin(kR) - kR * np.cos(kR)) / kR**3)


@cache
def _top_hat_weights(k_max: float) -> Array:
    """The matrix [k, R] that takes P(k) to sigma^2(R), leaving out modes above `k_max`."""
    window = _top_hat_window(RADIUS)
    share_of_bin_below_k_max = np.clip(np.log(k_max / LINEAR_K) / LN_K_STEP + 0.5, 0, 1)
    return (MODE_WEIGHT * share_of_bin_below_k_max)[:, None] * window**2


@cache
def _slope_matrix() -> Array:
    """The matrix that takes values on `LN_R` to the slope of the cubic spline through them."""
    return CubicSpline(LN_R, np.eye(len(LN_R)), axis=1)(LN_R, 1).round(15)


@lru_cache(maxsize=8)  # Several halo models ask about each spectrum.
def ln_sigma(linear: LinearSpectrum, k_max: float = np.inf) -> tuple[Array, Array]:
    """ln sigma and dln sigma/dln R, each as [z, R].

    sigma is the rms linear density contrast in spheres (Cataneo et al. 2019, eq. 42):

        sigma^2(R) = Int dln k Delta^2(k) W(kR)^2,        W(x) = 3 (sin x - x cos x)/x^3.

    Args:
        linear: The spectrum, of which Delta^2 = k^3 P/(2 pi^2).
        k_max: Where the integral stops, in h/Mpc. By default it takes the whole spectrum.
    """
    logarithm = 0.5 * np.log(times(linear.power, _top_hat_weights(k_max)))
    slope = times(logarithm, _slope_matrix())
    return logarithm, slope


def sigma8_of(linear: LinearSpectrum) -> Array:
    """The rms linear density contrast in spheres of 8 Mpc/h.

    Args:
        linear: The spectrum. There is one result for each of its redshifts.
    """
    return np.sqrt(times(linear.power, _top_hat_weights(np.inf)[:, EIGHT].copy()))


def sigma_in_spheres(power: Array, radius: Array) -> Array:
    """The rms linear density contrast in spheres of any radius, by the formula of `ln_sigma`.

    Args:
        power: A linear spectrum in (Mpc/h)^3, as [z, k], on the grid of a `LinearSpectrum`.
        radius: The radii of the spheres, in Mpc/h.

    Returns:
        sigma, as [z, R].
    """
    return np.sqrt(power * MODE_WEIGHT @ _top_hat_window(radius) ** 2)


def displacement_variance(linear: LinearSpectrum) -> Array:
    """The variance of linear displacements along one axis, as [z, 1], in (Mpc/h)^2.

    It is sigma_v^2 = (1/3) Int dln k Delta^2/k^2.

    Args:
        linear: The spectrum, of which Delta^2 = k^3 P/(2 pi^2).
    """
    return times(linear.power, MODE_WEIGHT / (3 * LINEAR_K**2))[..., None]


def sheth_tormen(ln_nu: Array, a: float, p: float, A: float) -> Array:
    """nu f(nu) = A [1 + (a nu^2)^-p] sqrt(2 a nu^2/pi) exp(-a nu^2/2) (Sheth & Tormen 1999).

    It is the share of all mass in haloes, per unit of ln nu.

    Args:
        ln_nu: ln of the peak height, nu = delta_c/sigma.
        a: Lowers the barrier for massive haloes.
        p: The excess of light haloes.
        A: The normalisation.
    """
    ln_scaled = 2 * ln_nu + np.log(a)
    exponent = np.maximum((ln_scaled - np.exp(ln_scaled)) / 2, _LEAST_EXPONENT)
    return A * np.sqrt(2 / np.pi) * (1 + np.exp(-p * ln_scaled)) * np.exp(exponent)


@attrs.frozen(eq=False)
class OneHaloTerm:
    """The power from pairs of particles in the same halo, as a function of k.

        P_1h(k) = Int dln M (dn/dln M) (M/rho)^2 (bound u(k, M) + point)^2,

    where u is the NFW profile in Fourier space. It is summed once, and interpolated to any k.

    Attributes:
        ln_power: ln P_1h as [z, `nfw.SUM_LN_K`], for P_1h in (Mpc/h)^3.
    """

    ln_power: Array

    @classmethod
    def sum(
        cls,
        weight: Array,
        ln_size: Array,
        ln_c: Array,
        bound: Array | float = 1.0,
        point: Array | float = 0.0,
    ) -> "OneHaloTerm":
        """Sum over bins of halo mass. The other arguments broadcast against `weight`.

        Args:
            weight: (dn/dln M) (M/rho)^2 dln M of each bin, as [z, R], in (Mpc/h)^3.
            ln_size: ln of the comoving radius at which the profile is cut, in Mpc/h.
            ln_c: ln of the concentration.
            bound: The share of a halo's mass that follows the NFW profile.
            point: The share that lies at its centre, such as stars.
        """
        rows = (as_rows(part, weight.shape) for part in (weight, ln_size, ln_c, bound, point))
        power = nfw.sum_squared_windows(nfw.window_table(), *rows)
        return cls(np.log(power + _NO_HALOES).reshape(*weight.shape[:-1], -1))

    def __call__(self, k: Array) -> Array:
        """P_1h[z, k] in (Mpc/h)^3.

        Args:
            k: Wavenumbers in h/Mpc. Below 0.01 haloes are unresolved, and the term is constant.
        """
        ln_k = np.log(np.maximum(k, nfw.SUM_K_MIN))
        return np.exp(resample(nfw.SUM_LN_K, self.ln_power, ln_k))
