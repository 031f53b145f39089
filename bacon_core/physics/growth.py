"""The linear growth factor D of any `Theory`, in the quasi-static limit.

With a prime for d/dln a, and the coefficients of a `Background`,

    D'' + drag D' = source mu(k, a) D,        D = D' = a at `A_INITIAL`.

D is dimensionless, and is not normalised to 1 today.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import hyp2f1

from bacon_core.errors import SolverError
from bacon_core.physics.background import SCALE_FACTOR, Background, tabulate_background
from bacon_core.physics.fluid import LN_A_STEP, STAGE_LN_A, STAGE_STRIDE, STAGES, evolve_kernels
from bacon_core.physics.interpolation import resample
from bacon_core.theory.arrays import Array
from bacon_core.theory.gravity import Theory
from bacon_core.theory.grids import LINEAR_K, LINEAR_LN_K

# Growth is smooth in k, so it is solved at every eighth linear wavenumber, and interpolated.
_SOLVED_MODES = slice(None, None, 8)
# A fourth difference in time above this marks a kink or a step. A smaller one costs under 0.02%.
_ROUGHNESS = 0.02
_REFINEMENT = 16
_REFINEMENT_FOR_ABRUPT_H = 64
_REFINEMENT_FOR_CHECKS = 256
_SPREAD = 1.5  # The width over which a spike in the drag is spread, in fine times.

Strength = Callable[[Array], Array | float]
"""Gravity over Newton's at the scale factors [stage, 1], as [stage, mode] or as a number."""


def _integrate(drag: Array, gravity: Array, F: Array, G: Array, step: float) -> tuple[Array, Array]:
    """D/a and -D'/a as [stage, mode]. They are first-order kernels, and start at `F` and `G`."""
    no_coupling = np.zeros(gravity.shape)
    F, G = evolve_kernels(1, drag, gravity, no_coupling, no_coupling, F, G, step)
    if not 0 < F.min() <= F.max() < np.inf:
        raise SolverError("Linear growth is not finite and positive; check mu and friction.")
    return F, G


def _in_fine_steps(
    theory: Theory, mu: Strength, first: int, start: tuple[Array, Array], refinement: int
) -> tuple[Array, Array]:
    """ln a, and D/a as [mode, time], from the stage `first` on, in steps shorter by `refinement`.

    `start` holds D/a and -D'/a at that stage.
    """
    count = refinement * (len(STAGE_LN_A) - 1 - first) + 1
    ln_a, spacing = np.linspace(STAGE_LN_A[first], 0, count, retstep=True)
    a = np.exp(ln_a)
    fine = tabulate_background(theory, a)
    drag = fine.drag
    if refinement >= _REFINEMENT_FOR_ABRUPT_H:
        # A step in H is a spike in H'/H, which could fall between any two times. Differences of
        # ln H cannot miss it, and spreading them over a few times lets the solver follow it.
        slope = np.gradient(np.log(theory.hubble(a)), spacing, edge_order=2)
        drag = 2 + gaussian_filter1d(slope, _SPREAD, mode="nearest") + fine.friction
    F, _ = _integrate(drag, fine.source[:, None] * mu(a[:, None]), *start, 2 * spacing)
    return ln_a, F.T.copy()


def _solve_growth(background: Background, mu: Strength, z: Array) -> Array:
    """D[z, mode]. From the first kink on, such as a breaking of symmetry, it takes finer steps."""
    drag = background.drag[STAGES].copy()
    gravity = background.source[STAGES, None] * mu(SCALE_FACTOR[STAGES, None])
    is_rough = (np.abs(np.diff(gravity + drag[:, None], 4, axis=0)) > _ROUGHNESS).any(axis=1)
    first = int(is_rough.argmax()) if is_rough.any() else None
    refinement = _REFINEMENT
    if background.first_abrupt_time is not None:
        before = max(background.first_abrupt_time // STAGE_STRIDE - 2, 0)
        first = before if first is None else min(first, before)
        refinement = _REFINEMENT_FOR_ABRUPT_H
        drag[first + 3 :] = drag[first + 2]  # These stages are redone, and a spike would overflow.

    initial = np.ones(gravity.shape[1])
    F, G = _integrate(drag, gravity, initial, -initial, LN_A_STEP)
    ln_a = -np.log1p(z)
    growth_over_a = resample(STAGE_LN_A, F.T.copy(), ln_a)
    if first is not None:
        first -= first % 2  # Steps start at the even stages.
        times, fine = _in_fine_steps(background.theory, mu, first, (F[first], G[first]), refinement)
        later = ln_a >= times[0]
        growth_over_a[:, later] = resample(times, fine, ln_a[later])
    return (growth_over_a / (1 + z)).T


def newtonian_growth(background: Background, z: Array) -> Array:
    """D(z) with mu = 1, which is the same at every k.

    Args:
        background: Gives the expansion history and the friction.
        z: Redshifts.
    """
    return _solve_growth(background, lambda _a: 1.0, z)[:, 0]


def background_growth_today(background: Background) -> float:
    """D(z = 0) with no fifth force, so that mu is the G(a) of the `background`."""
    return float(_solve_growth(background, background.theory.newton_constant, np.zeros(1))[0, 0])


def growth_boost(background: Background, z: Array, lcdm: Array) -> Array:
    """(D/D_LCDM)^2, the factor that turns LCDM's linear spectrum into a theory's.

    Args:
        background: That of the theory.
        z: Redshifts.
        lcdm: D_LCDM at those redshifts.

    Returns:
        [z, k] on the grid of linear spectra, or [z, 1] if mu does not depend on k.
    """
    mu = partial(background.theory.mu, LINEAR_K[None, _SOLVED_MODES])
    boost = (_solve_growth(background, mu, z) / lcdm[:, None]) ** 2
    if boost.shape[1] == 1:
        return boost
    return resample(LINEAR_LN_K[_SOLVED_MODES].copy(), np.ascontiguousarray(boost), LINEAR_LN_K)


def growth_factor(theory: Theory, z: Array, k: float = 0.1) -> Array:
    """The linear growth factor D(z) of a theory, equal to a at a = 3e-5.

    Args:
        theory: Gives the expansion history, the friction and mu.
        z: Redshifts.
        k: The wavenumber in h/Mpc. It matters only if mu depends on scale.
    """
    mu = partial(theory.mu, np.full((1, 1), k))
    return _solve_growth(tabulate_background(theory), mu, np.asarray(z, dtype=float))[:, 0]


def finely_stepped_growth(theory: Theory, z: Array, k: float = 0.1) -> Array:
    """`growth_factor` in 256 times as many steps from the very start, to check its convergence."""
    mu = partial(theory.mu, np.full((1, 1), k))
    times, fine = _in_fine_steps(theory, mu, 0, (np.ones(1), -np.ones(1)), _REFINEMENT_FOR_CHECKS)
    return resample(times, fine, -np.log1p(z))[0] / (1 + z)


def lcdm_growth(omega_m: float, a: Array) -> Array:
    """D(a) = a 2F1(1/3, 1; 11/6; -a^3 (1 - Omega_m)/Omega_m), the growth factor of flat LCDM.

    It is exact if all matter clusters and there is no radiation.

    Args:
        omega_m: Omega_m today, with no factor of h^2.
        a: Scale factors.
    """
    return a * hyp2f1(1 / 3, 1, 11 / 6, -(a**3) * (1 - omega_m) / omega_m)
