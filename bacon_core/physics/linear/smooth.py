"""The linear spectrum without acoustic peaks, which is also used to extrapolate tabulated spectra.

The formulas are from Eisenstein & Hu 1998 (astro-ph/9709112).
"""

from functools import cache, lru_cache

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import T_CMB, Cosmology
from bacon_core.theory.grids import LINEAR_K, LINEAR_LN_K
from bacon_core.theory.spectra import LinearSpectrum

# The CMB temperature in the paper's unit of 2.7 K.
_THETA = T_CMB / 2.7

# A tabulated spectrum must span 1e-3 to 10 h/Mpc. These limits allow for rounding.
_HIGHEST_FIRST_K = 1.001e-3
_LOWEST_LAST_K = 9.999

# The rms width, in ln k, of the Gaussian that averages the acoustic peaks away.
_NO_WIGGLE_WIDTH = 0.25 * np.log(10)


def sound_horizon(omega_m: float, omega_b: float) -> Array:
    """Compute the sound horizon at the drag epoch (Eisenstein & Hu 1998, eq. 26).

    Args:
        omega_m: The physical matter density, Omega_m h^2.
        omega_b: The physical baryon density, Omega_b h^2.

    Returns:
        The sound horizon in Mpc.
    """
    return 44.5 * np.log(9.83 / omega_m) / np.sqrt(1 + 10 * omega_b**0.75)


def smooth_spectrum(cosmology: Cosmology, k: Array) -> Array:
    """Compute the shape of the linear spectrum without acoustic peaks.

    Args:
        cosmology: The cosmological parameters. A_s and m_nu are not used.
        k: The wavenumbers in h/Mpc.

    Returns:
        The unnormalised spectrum k^n_s T^2, where T is the no-wiggle transfer function.
    """
    h = cosmology.h
    omega_m = cosmology.Omega_m * h**2
    f_b = cosmology.Omega_b / cosmology.Omega_m
    ks = k * h * sound_horizon(omega_m, cosmology.Omega_b * h**2)

    # Baryons lower the shape parameter Gamma inside the sound horizon (eqs. 30 and 31).
    alpha = 1 - 0.328 * np.log(431 * omega_m) * f_b + 0.38 * np.log(22.3 * omega_m) * f_b**2
    gamma = cosmology.Omega_m * h * (alpha + (1 - alpha) / (1 + np.square(np.square(0.43 * ks))))

    # The transfer function of a universe without baryons (eqs. 28 and 29).
    q = k * _THETA**2 / gamma
    L0 = np.log(2 * np.e + 1.8 * q)
    C0 = 14.2 + 731 / (1 + 62.5 * q)
    transfer = L0 / (L0 + C0 * q**2)
    return np.exp(cosmology.n_s * np.log(k)) * transfer**2


@lru_cache(maxsize=2)
def smooth_on_grid(cosmology: Cosmology) -> Array:
    """Compute `smooth_spectrum` at the wavenumbers of a `LinearSpectrum`, and cache the result.

    Pass a `cosmology` with massless neutrinos, so that all values of m_nu share one cached result.
    """
    return smooth_spectrum(cosmology, LINEAR_K)


def no_wiggle_spectrum(linear: LinearSpectrum) -> LinearSpectrum:
    """Remove the acoustic peaks from a linear spectrum, and keep its broad shape and amplitude.

    The spectrum is divided by `smooth_spectrum`, averaged with a Gaussian in log10 k of width 0.25,
    and multiplied back (Vlah et al. 2016, arXiv:1509.02120).

    Args:
        linear: The linear spectrum.

    Returns:
        The no-wiggle spectrum in (Mpc/h)^3, on the same grid.
    """
    smooth = smooth_on_grid(linear.cosmology.massless())
    return attrs.evolve(linear, power=linear.power / smooth @ _gaussian_average() * smooth)


@cache
def _gaussian_average() -> Array:
    """Return the matrix [k, k] that averages a function with a Gaussian in ln k."""
    separation = (LINEAR_LN_K[:, None] - LINEAR_LN_K) / _NO_WIGGLE_WIDTH
    kernel = np.exp(-(separation**2) / 2) * (np.abs(separation) < 8)
    return kernel / kernel.sum(axis=0)


def linear_spectrum(
    cosmology: Cosmology, z: ArrayLike, k: ArrayLike, power: ArrayLike
) -> LinearSpectrum:
    """Create a `LinearSpectrum` from a table, such as the output of a Boltzmann code.

    The table is divided by a spectrum without acoustic peaks, and the ratio is interpolated with a
    cubic spline in log-log space. Beyond the ends of the table, the ratio is extrapolated as a
    power law. Only the variance integrals use the extrapolated part.

    Args:
        cosmology: The cosmological parameters for which the table was computed.
        z: The redshifts of the table.
        k: The wavenumbers of the table in h/Mpc. They must be in increasing order, and cover at
            least the range from 1e-3 to 10.
        power: The linear spectrum in (Mpc/h)^3, with shape [z, k].

    Returns:
        The spectrum on BaCoN's fixed grid of wavenumbers.

    Raises:
        BaconError: If `power` has the wrong shape or is not finite and positive, or if `k` is not
            increasing or does not cover the required range.
    """
    cosmology.require_flat("A linear spectrum")
    z = np.atleast_1d(np.asarray(z, dtype=float))
    k = np.asarray(k, dtype=float)
    power = np.atleast_2d(power)
    if power.shape != (len(z), len(k)) or not (np.isfinite(power) & (power > 0)).all():
        raise BaconError("A linear spectrum must be finite and positive, with shape [z, k].")
    if k[0] > _HIGHEST_FIRST_K or k[-1] < _LOWEST_LAST_K or (np.diff(k) <= 0).any():
        raise BaconError(
            "The k of a linear spectrum must increase, and must cover at least 1e-3 to 10 h/Mpc."
        )

    ln_k = np.log(k)
    ln_ratio = CubicSpline(ln_k, np.log(power / smooth_spectrum(cosmology, k)), axis=1)
    nearest = np.clip(LINEAR_LN_K, ln_k[0], ln_k[-1])
    slope = ln_ratio(nearest, nu=1)
    ratio = np.exp(ln_ratio(nearest) + slope * (LINEAR_LN_K - nearest))
    on_grid = ratio * smooth_on_grid(cosmology.massless())
    return LinearSpectrum(cosmology, z, np.ascontiguousarray(on_grid))
