"""The weights that convert C_l, at a few multipoles, to each measured statistic.

Angles are in arcmin. Each function takes the number of `nodes`, which are the `multipoles` at which
C_l is computed.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from scipy.interpolate import CubicSpline
from scipy.special import j0, j1, jv

import bacon_core as bacon
from bacon_core import Array

ELL_RANGE = (2.0, 1e5)
LENSING_NODES = 40
GALAXY_NODES = 80
"""Galaxy counts need more nodes than lensing, because their spectra show the baryon wiggles."""

MAX_COSEBIS = 10

_RADIANS = np.pi / (180 * 60)
# The kernels oscillate with a period of 2 pi/theta in l, which is 72 at 300 arcmin.
_FINE_ELL = np.concatenate([np.arange(1, 40, 0.1), np.geomspace(40, ELL_RANGE[1], 24_000)])
# The kernels are cut off at this value of l theta, beyond which the fine grid cannot resolve them.
_LAST_PHASE = 2500.0
_ANGLE_NODES = 600
# The integral of x J_n(x), for each order n.
_PRIMITIVES: dict[int, Callable[[Array], Array]] = {
    0: lambda x: x * j1(x),
    2: lambda x: -2 * j0(x) - x * j1(x),
    4: lambda x: (x - 8 / x) * j1(x) - 8 * jv(2, x),
}


def multipoles(nodes: int) -> Array:
    """Return the multipoles at which C_l is computed, for this number of `nodes`."""
    return np.geomspace(*ELL_RANGE, nodes)


@cache
def _spline(nodes: int) -> CubicSpline:
    return CubicSpline(np.log(multipoles(nodes)), np.diag(multipoles(nodes)))


def at_multipoles(ell: Array, nodes: int = LENSING_NODES) -> Array:
    """Return the weights [l, node] that interpolate C_l from its `nodes` to the multipoles `ell`.

    The interpolation is a cubic spline of l C_l in ln l.
    """
    low, high = ELL_RANGE
    if not (low <= np.min(ell) and np.max(ell) <= high):
        raise bacon.BaconError(
            f"Multipoles must lie between {low:g} and {high:g}. Remove the others with the scale "
            "cuts 'min' and 'max' of their statistic."
        )
    return _spline(nodes)(np.log(ell)) / ell[:, None]


@cache
def in_band(low: float, high: float, nodes: int = LENSING_NODES) -> Array:
    """Return the weights of the `nodes` in the mean C_l of the modes from `low` to `high`."""
    ell = np.linspace(low, high, 51)
    return np.average(at_multipoles(ell, nodes), axis=0, weights=2 * ell + 1)


def in_window(ell: Array, window: Array, nodes: int = LENSING_NODES) -> Array:
    """Return the weight of each of the `nodes` in a bandpower, the sum of `window` times C_l.

    The `window` is given at the multipoles `ell`. The monopole and the dipole are left out.
    """
    counted = (ell >= ELL_RANGE[0]) & (window != 0)
    return window[counted] @ at_multipoles(ell[counted], nodes)


@cache
def _integrator(nodes: int) -> Array:
    """Return the matrix [fine l, node] that converts C_l at its `nodes` to C_l dl/(2 pi).

    C_l is taken to rise from 0 at l = 1, and is tapered to 0 over the upper half of the range in l.
    """
    ell = _FINE_ELL
    ramp = np.clip(ell - 1, 0, 1)
    measure = np.gradient(ell) / (2 * np.pi) * ramp * _taper(ell / ELL_RANGE[1])
    return measure[:, None] * at_multipoles(np.clip(ell, *ELL_RANGE), nodes)


def _taper(x: Array) -> Array:
    """Return a smooth window that is 1 up to `x` = 1/2, and 0 from `x` = 1.

    The window ends an oscillating integral without ringing.
    """
    return np.sin(np.pi * np.clip(1 - x, 0, 0.5)) ** 2


@cache
def correlation(
    order: int, is_curved: bool, theta_min: float, theta_max: float, nodes: int = LENSING_NODES
) -> Array:
    """Compute the weights that give a correlation function, averaged over one angular bin.

    The correlation function is xi = Int dl l C_l J_n(l theta)/(2 pi), and its average has the
    weight theta dtheta. With x = l theta, the averages of J_0, J_2 and J_4 are

        2 [x J_1]/[x^2],    -2 [2 J_0 + x J_1]/[x^2],    2 [(x - 8/x) J_1 - 8 J_2]/[x^2].

    Square brackets denote the difference between the upper and the lower edge of the bin.

    Args:
        order: The order n of the Bessel function. It is 0 for xi+ and w, 2 for gamma_t, and 4 for
            xi-.
        is_curved: If true, l + 1/2 replaces l outside C_l. The integral then closely approximates
            the sum over Legendre polynomials on the curved sky.
        theta_min: The lower edge of the bin, in arcmin.
        theta_max: The upper edge of the bin, in arcmin.
        nodes: The number of multipoles at which C_l is computed.

    Returns:
        The weight of C_l at each of those multipoles.
    """
    ell = _FINE_ELL + 0.5 * is_curved
    x = _RADIANS * np.array([[theta_min], [theta_max]]) * ell
    primitive = _PRIMITIVES[order](x) * _taper(x / _LAST_PHASE)
    average = 2 * (primitive[1] - primitive[0]) / (x[1] ** 2 - x[0] ** 2)
    return ell * average @ _integrator(nodes)


def cosebi_filters(theta_min: float, theta_max: float, theta: Array) -> Array:
    """Compute the filter functions T_n of the logarithmic COSEBIs (Schneider et al. 2010).

    T_n is a polynomial of degree n + 1 in ln theta, with a positive leading coefficient. Over the
    range from `theta_min` to `theta_max`, the filters satisfy

        Int dtheta theta T_n = Int dtheta theta^3 T_n = 0,
        Int dtheta T_n T_m = (theta_max - theta_min) delta_nm.

    Args:
        theta_min: The smallest angle of the COSEBIs, in arcmin.
        theta_max: The largest angle of the COSEBIs, in arcmin.
        theta: The angles at which to evaluate the filters, in arcmin.

    Returns:
        The filters for n = 1 to `MAX_COSEBIS`, with the shape [mode, theta].
    """
    x, weights = legendre.leggauss(200)
    span = np.log(theta_max / theta_min)
    nodes = theta_min * np.exp(span * (x + 1) / 2)
    root = np.sqrt(weights * span / 2 * nodes / (theta_max - theta_min))
    # In a basis that is orthonormal under dtheta, each filter is a null vector of its conditions.
    basis = legendre.legvander(x, MAX_COSEBIS + 1)
    orthonormal, triangle = np.linalg.qr(root[:, None] * basis)
    moments = np.array([root * (nodes / theta_max) ** power for power in (1, 3)]) @ orthonormal
    modes: list[Array] = []
    for degree in range(2, MAX_COSEBIS + 2):
        conditions = np.vstack([moments, *modes])[:, : degree + 1]
        mode = np.zeros(MAX_COSEBIS + 2)
        mode[: degree + 1] = np.linalg.svd(conditions)[2][-1]
        modes.append(mode * np.sign(mode[degree] / triangle[degree, degree]))
    coefficients = np.linalg.solve(triangle, np.transpose(modes))
    return legendre.legval(2 * np.log(theta / theta_min) / span - 1, coefficients)


@cache
def cosebis(theta_min: float, theta_max: float, nodes: int = LENSING_NODES) -> Array:
    """Return the weights [mode, node] that convert C_l at its `nodes` to the COSEBIs, in rad^2.

    E_n = Int dtheta theta T_n xi+, where the integral runs from `theta_min` to `theta_max`.
    """
    x, weights = legendre.leggauss(_ANGLE_NODES)
    span = np.log(theta_max / theta_min)
    theta = theta_min * np.exp(span * (x + 1) / 2)
    # xi+ is smooth, so it is computed at fewer angles and interpolated with a spline.
    few = np.geomspace(theta_min, theta_max, 120)
    phase = _RADIANS * few[:, None] * _FINE_ELL
    xi_plus = (_FINE_ELL * j0(phase) * _taper(phase / _LAST_PHASE)) @ _integrator(nodes)
    measure = weights * span / 2 * (_RADIANS * theta) ** 2
    filters = cosebi_filters(theta_min, theta_max, theta)
    return (filters * measure) @ CubicSpline(np.log(few), xi_plus)(np.log(theta))
