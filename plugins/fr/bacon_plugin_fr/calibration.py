"""The nonlinear boost B = P/P_LCDM, calibrated on e-MANTIS (arXiv:2303.08899).

ln B = (1 - w) ln B_halo + w A ln[1 + (k/am)^2], for a scalaron of mass m. The logarithm has the
shape of linear theory, and the amplitude A, which screening lowers, is fitted by
tools/calibrate_fr.py. The README gives the method, the range and the accuracy.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

import bacon_core as bacon
from bacon_core import Array, Cosmology, LinearSpectrum, Parameters
from bacon_plugin_fr.theory import HuSawicki

TABLE = Path(__file__).with_name("amplitude.txt")

# The variables of A, and the box in which it is fitted. sigma8 is that of LCDM today.
FITTED = {
    "ln_k": (np.log(0.05), np.log(9.7)),
    "ln_a": (-np.log(3.5), 0.0),
    "log10_fR0": (-7.0, -4.0),
    "sigma8": (0.61, 1.01),
    "Omega_m": (0.24, 0.40),
    "Omega_b": (0.04, 0.06),
    "h": (0.61, 0.75),
    "n_s": (0.92, 1.0),
}
# Beyond the box each variable comes to rest within this share of the box's half-width. The series
# has a low degree in the cosmology, so it can follow those trends further.
MARGINS = (0.03, 0.03, 0.03, 0.3, 0.3, 0.3, 0.3, 0.3)
_BOXES = np.column_stack([list(FITTED.values()), MARGINS])
# No simulated A comes near this bound, which keeps any extrapolation tame.
LARGEST_AMPLITUDE = 0.15
# In h/Mpc. On larger scales one-loop theory is better than the emulator, which is noisy there.
HANDOVER_K = 0.07
# The fit gives way to the halo model over this range of log10 fR0, above the simulations.
FADE = (-4.0, -3.0)


def smooth_step(x: Array | float, start: float, end: float) -> Array:
    """0 until `x` reaches `start` and 1 from `end` on, with two continuous derivatives."""
    t = np.minimum(np.maximum((x - start) / (end - start), 0), 1)
    return t * t * t * (10 + t * (6 * t - 15))


@lru_cache(maxsize=128)  # The boost and its error both ask, for each point of a batch in turn.
def sigma8_today(lcdm: LinearSpectrum) -> Array:
    """sigma8 at z = 0, once from each redshift of `lcdm`, so that no row depends on another.

    Growth is D = a 2F1(1/3, 1; 11/6; -a^3 (1 - Omega_m)/Omega_m), exact for matter and Lambda.
    """
    from scipy.special import hyp2f1  # On first use, so that listing plugins stays quick.

    a = np.append(1 / (1 + lcdm.z), 1.0)
    growth = a * hyp2f1(1 / 3, 1, 11 / 6, a**3 * (1 - 1 / lcdm.cosmology.Omega_m))
    return bacon.sigma8_of(lcdm) * growth[-1] / growth[:-1]


def row_variables(cosmology: Cosmology, sigma8: Array | float, fR0: float, z: Array) -> Array:
    """All of `FITTED` but ln k, as [variable, z], for today's `sigma8` and a positive `fR0`."""
    shared = (cosmology.Omega_m, cosmology.Omega_b, cosmology.h, cosmology.n_s)
    variables = np.empty((len(FITTED) - 1, len(z)))
    for index, value in enumerate((-np.log1p(z), np.log10(fR0), sigma8, *shared)):
        variables[index] = value
    return variables


def chebyshev(values: Array, box: Array, degree: int) -> Array:
    """T_0 to T_`degree`, along a new last axis, of `values` held softly near their box.

    `box` is the lower limit, the upper limit and the margin.
    """
    from scipy.special import eval_chebyt

    low, high, margin = box
    x = (2 * values - low - high) / (high - low)
    inside = np.minimum(np.maximum(x, -1), 1)
    held = inside + margin * np.tanh((x - inside) / margin)
    return eval_chebyt(np.arange(degree + 1), held[..., None])


def k_polynomials(k: Array, degree: int) -> Array:
    """T_0 to T_`degree` in ln k, as [k, degree], for `k` in h/Mpc."""
    return chebyshev(np.log(k), _BOXES[0], degree)


def row_factors(variables: Array, degrees: Array) -> Array:
    """The part of each term that does not depend on k, as [z, term].

    `variables` come from `row_variables`, and `degrees[variable, term]` follows `FITTED`.
    """
    each = chebyshev(variables.T, _BOXES[1:].T, degrees[1:].max())
    factors = np.ones((len(each), degrees.shape[1]))
    for index, own in enumerate(degrees[1:]):
        factors *= each[:, index].take(own, axis=1)
    return factors


def linear_shape(theory: HuSawicki, z: Array, k: Array) -> Array:
    """ln[1 + (k/am)^2] as [z, k], for `k` in h/Mpc. Linear ln B is about proportional to it."""
    return np.log1p(k**2 * theory.range_squared(1 / (1 + z[:, None])))


@cache
def _table() -> tuple[Array, Array]:
    """The degrees [variable, term], and each coefficient at its place in [term, degree in k]."""
    columns = np.loadtxt(TABLE, unpack=True)
    degrees = columns[:-1].astype(int, order="C")
    return degrees, columns[-1, :, None] * np.eye(degrees[0].max() + 1)[degrees[0]]


@lru_cache(maxsize=128)
def _series_in_k(lcdm: LinearSpectrum, fR0: float) -> Array:
    """The coefficient of each Chebyshev polynomial in ln k, as [z, degree]."""
    degrees, coefficients = _table()
    variables = row_variables(lcdm.cosmology, sigma8_today(lcdm), fR0, lcdm.z)
    return row_factors(variables, degrees) @ coefficients


@lru_cache(maxsize=4)
def _k_polynomials_at(k: bytes) -> Array:
    return k_polynomials(np.frombuffer(k), _table()[0][0].max()).T


def fitted_ln_boost(lcdm: LinearSpectrum, fR0: float, k: Array) -> Array:
    """A ln[1 + (k/am)^2] as [z, k], for the twin `lcdm`, a positive `fR0` and `k` in h/Mpc."""
    series = _series_in_k(lcdm, fR0) @ _k_polynomials_at(k.astype(float).tobytes())
    amplitude = LARGEST_AMPLITUDE * (1 + np.tanh(series / 2)) / 2  # The logistic function.
    return amplitude * linear_shape(HuSawicki(lcdm.cosmology, fR0), lcdm.z, k)


def calibrate(lcdm: LinearSpectrum, parameters: Parameters, k: Array, boost: Array) -> Array:
    """The calibrated P/P_LCDM as [z, k].

    `lcdm` is the linear spectrum of the LCDM twin, `parameters` holds fR0, `k` is in h/Mpc, and
    `boost[z, k]` is the halo model's P/P_LCDM.
    """
    fR0 = parameters["fR0"]
    if fR0 == 0:
        return np.ones_like(boost)
    weight = (1 - smooth_step(np.log10(fR0), *FADE)) / (1 + (HANDOVER_K / k) ** 4)
    return np.exp((1 - weight) * np.log(boost) + weight * fitted_ln_boost(lcdm, fR0, k))
