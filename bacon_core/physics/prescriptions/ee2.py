"""EuclidEmulator2 (Knabenhans et al. 2021, arXiv:2010.11288) for massless LCDM.

It gives the correction P/P_linear for 0.0087 < k < 9.41 h/Mpc. Above, that is held constant, as
the emulator itself does. Below, its logarithm fades as k^2, as in perturbation theory.
"""

import contextlib
import io
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from bacon_core.builtin import EE2_RANGES
from bacon_core.extras import import_extra
from bacon_core.physics.interpolation import power_at
from bacon_core.physics.tables import chebyshev_terms, load_table, require_in_range
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import Cosmology
from bacon_core.theory.spectra import LinearSpectrum

ADVICE = "Choose another prescription for this cosmology."
_MAX_REDSHIFTS_PER_CALL = 50

# Smaller spline weights are set to zero, because denormal numbers are slow.
_NEGLIGIBLE_WEIGHT = 1e-12


def ee2(linear: LinearSpectrum, k: Array) -> Array:
    """The linear spectrum times the emulator's correction, read from the table fitted to it.

    Args:
        linear: The linear spectrum of LCDM with massless neutrinos, within `EE2_RANGES`.
        k: Wavenumbers in h/Mpc.

    Returns:
        P[z, k] in (Mpc/h)^3.
    """
    table = load_table("ee2")
    require_in_range(linear.cosmology, table.ranges, "ee2", ADVICE)
    amplitudes = chebyshev_terms(linear.cosmology, table.ranges, table.powers) @ table.amplitudes
    components = _components_at(tuple(k.tolist()), tuple(linear.z.tolist()))
    power = power_at(linear, k)
    return power * np.exp(amplitudes @ components).reshape(power.shape)


@lru_cache(maxsize=4)
def _components_at(k: tuple[float, ...], z: tuple[float, ...]) -> Array:
    """The table's principal components on a flattened [z, k] grid."""
    components = load_table("ee2").components_at(z) @ _spline_weights(k)
    return components.reshape(len(components), -1)


def exact_ee2(linear: LinearSpectrum, k: Array) -> Array:
    """The linear spectrum times the emulator's correction, from the package euclidemu2 itself.

    Args:
        linear: The linear spectrum of LCDM with massless neutrinos, within `EE2_RANGES`.
        k: Wavenumbers in h/Mpc.

    Returns:
        P[z, k] in (Mpc/h)^3.
    """
    _, correction = emulator_correction(linear.cosmology, linear.z)
    return power_at(linear, k) * np.exp(np.log(correction) @ _spline_weights(tuple(k.tolist())))


def emulator_correction(cosmology: Cosmology, z: Array) -> tuple[Array, Array]:
    """Run the emulator, with a cosmological constant as dark energy.

    Args:
        cosmology: A cosmology within `EE2_RANGES`.
        z: Redshifts.

    Returns:
        The emulator's own k in h/Mpc, and P/P_linear as [z, k].
    """
    require_in_range(cosmology, EE2_RANGES, "ee2", ADVICE)
    parameters = {name: getattr(cosmology, name) for name in (*EE2_RANGES, "m_nu")}
    rows = []
    for start in range(0, len(z), _MAX_REDSHIFTS_PER_CALL):
        batch = z[start : start + _MAX_REDSHIFTS_PER_CALL]
        k, corrections = load_emulator().get_boost({**parameters, "w0": -1.0, "wa": 0.0}, batch)
        rows += [corrections[index] for index in range(len(batch))]
    return np.asarray(k), np.array(rows)


@cache
def load_emulator() -> Any:
    """The emulator object of the optional package euclidemu2, made once."""
    # Without classy the import prints advice, which must not mix with results.
    with contextlib.redirect_stdout(io.StringIO()):
        return import_extra("euclidemu2", "ee2").PyEuclidEmulator()


@lru_cache(maxsize=4)
def _spline_weights(k: tuple[float, ...]) -> Array:
    """The matrix [node, k] that interpolates from the emulator's nodes to `k`.

    The correction is too jagged to pass through another grid on the way.
    """
    nodes = load_table("ee2").x
    ln_k = np.log(k)
    fade = np.exp(2 * np.minimum(ln_k - nodes[0], 0))
    weights = CubicSpline(nodes, np.eye(len(nodes)))(np.clip(ln_k, nodes[0], nodes[-1])).T
    return fade * np.where(np.abs(weights) > _NEGLIGIBLE_WEIGHT, weights, 0)
