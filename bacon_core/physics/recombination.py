"""The sound horizon and last scattering, from a table fitted to CAMB by `tools/fit_tables.py`."""

from typing import NamedTuple

import numpy as np

from bacon_core.physics.tables import chebyshev_terms, load_table, require_in_range
from bacon_core.theory.cosmology import Cosmology
from bacon_core.theory.gravity import Theory

# These times run from last scattering back to when k = 0.5 h/Mpc entered the horizon.
_EARLY_A = 1 / np.array([1100, 3000, 10_000, 30_000])
_EARLY_K = np.array([[0.01], [0.1]])  # h/Mpc

SOUND_HORIZON_TOLERANCE = 1e-3
"""The largest `early_departure` from LCDM for which LCDM's sound horizon holds."""

TRANSFER_TOLERANCE = 5e-3
"""The largest `early_departure` for which LCDM's transfer function holds, to about 1%."""


class Recombination(NamedTuple):
    """The comoving sound horizon at the drag epoch and at last scattering, in Mpc, and z_star."""

    r_drag: float
    r_star: float
    z_star: float


def recombination(cosmology: Cosmology) -> Recombination:
    """Recombination in a `cosmology`, with standard physics until then."""
    table = load_table("recombination")
    require_in_range(cosmology, table.ranges, "the sound horizon", "Narrow the priors.")
    ln_values = chebyshev_terms(cosmology, table.ranges, table.powers)[0] @ table.amplitudes
    return Recombination(*np.exp(ln_values @ table.components[:, 0]).tolist())


def early_departure(theory: Theory) -> float:
    """The largest relative difference from LCDM in a `theory`'s H, mu or friction, at z >= 1100."""
    departures = (
        theory.hubble(_EARLY_A) / Theory(theory.cosmology).hubble(_EARLY_A) - 1,
        theory.mu(_EARLY_K, _EARLY_A) - 1,
        theory.friction(_EARLY_A),
    )
    return float(max(np.abs(departure).max() for departure in departures))


def early_newton_constant(theory: Theory) -> float:
    """A `theory`'s G at last scattering, over its G today.

    The densities of photons and baryons are calibrated with today's G. A different early G speeds
    up the expansion against the rates of atomic physics, which changes recombination and damping.
    """
    early, today = theory.newton_constant(np.array([_EARLY_A[0], 1.0])) * np.ones(2)
    return float(early / today)
