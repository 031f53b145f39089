"""Spectra and growth in Mpc, continued beyond our ranges, since other codes integrate further."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from bacon_core.physics.interpolation import power_at
from bacon_core.prediction.prediction import Prediction
from bacon_core.theory.arrays import Array
from bacon_core.theory.grids import K_RANGE, Z_RANGE

# Spectra are smooth in time, so a few redshifts are solved and splined.
_SOLVED_Z = np.expm1(np.linspace(0, np.log1p(Z_RANGE[1]), 8))
_SLOPE_K = K_RANGE[1] * np.array([0.85, 1])
_LN_A_STEP = 0.01


def wavenumbers(k_max: float) -> Array:
    """A grid in 1/Mpc, up to `k_max`, that resolves the acoustic peaks."""
    return np.geomspace(1e-4, k_max, int(30 * np.log(k_max / 1e-4)))


def _solved(z: Array) -> Array:
    """The nearest redshifts to `z` at which spectra are solved."""
    return np.minimum(z, Z_RANGE[1])


def _continuation(growth: Callable[[Array], Array], z: Array) -> Array:
    """The ratio of a function `growth` at each redshift `z` to its value at the `_solved` one."""
    ratio = np.ones(len(z))
    if (is_beyond := z > Z_RANGE[1]).any():
        values = growth(np.append(z[is_beyond], Z_RANGE[1]))
        ratio[is_beyond] = values[:-1] / values[-1]
    return ratio


def extended_power(prediction: Prediction, k: Array, z: Array, nonlinear: bool) -> Array:
    """P[z, k] in Mpc^3. Beyond k = 10 h/Mpc it is a power law, and beyond z = 2.5 grows linearly.

    Args:
        prediction: The theory.
        k: Wavenumbers in 1/Mpc.
        z: Redshifts.
        nonlinear: Whether it is the nonlinear spectrum, with feedback, or the linear one.
    """
    h = prediction.cosmology.h
    within = np.clip(k / h, *K_RANGE)
    power = prediction.power if nonlinear else prediction.linear_power
    ln_power = np.log(power(np.append(within, _SLOPE_K), _SOLVED_Z) / h**3)
    small_scale_slope = np.diff(ln_power[:, -2:]) / np.diff(np.log(_SLOPE_K))
    beyond = np.log(k / h / within)
    slope = np.where(beyond > 0, small_scale_slope, prediction.cosmology.n_s)
    spline = CubicSpline(np.log1p(_SOLVED_Z), ln_power[:, :-2] + slope * beyond)
    return np.exp(spline(np.log1p(_solved(z)))) * _continuation(prediction.growth, z)[:, None] ** 2


def cold_over_total(prediction: Prediction, k: Array, z: Array) -> Array:
    """The linear density contrast of cold dark matter and baryons, over that of all matter.

    The ratio is held constant beyond k = 10 h/Mpc and beyond z = 2.5.

    Args:
        prediction: The theory.
        k: Wavenumbers in 1/Mpc.
        z: Redshifts.

    Returns:
        The ratio, as [z, k].
    """
    within = np.clip(k / prediction.cosmology.h, *K_RANGE)
    cold = power_at(prediction.cold_spectrum(_SOLVED_Z), within)
    ratio = np.sqrt(cold / prediction.linear_power(within, _SOLVED_Z))
    return CubicSpline(np.log1p(_SOLVED_Z), ratio)(np.log1p(_solved(z)))


def extended_amplitude(
    prediction: Prediction, amplitude: Callable[[Array], Array], z: Array
) -> Array:
    """An amplitude of linear density fluctuations, which follows the growth factor beyond z = 2.5.

    Args:
        prediction: The theory.
        amplitude: Gives the amplitude, such as sigma8, as [z, ...], for redshifts up to 2.5.
        z: Redshifts.

    Returns:
        The amplitude, as [z, ...].
    """
    return (amplitude(_solved(z)).T * _continuation(prediction.growth, z)).T


def extended_f_sigma8(prediction: Prediction, z: Array) -> Array:
    """f sigma8 = d sigma8/dln a of cold matter, which follows dD/dln a beyond z = 2.5.

    Args:
        prediction: The theory, whose linear growth factor is D.
        z: Redshifts.

    Returns:
        f sigma8 at each redshift.
    """

    def change_of_growth(z: Array) -> Array:
        later, earlier = prediction.growth(np.outer(np.exp([-_LN_A_STEP, _LN_A_STEP]), 1 + z) - 1)
        return later - earlier

    return prediction.f_sigma8(_solved(z)) * _continuation(change_of_growth, z)
