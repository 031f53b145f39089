"""The expansion history of a `Theory`: H with radiation, and the terms of the growth equation."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import attrs
import numpy as np

from bacon_core.errors import SolverError
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import N_EFF, Cosmology
from bacon_core.theory.gravity import Theory, overrides

A_INITIAL = 3e-5
"""The scale factor at which growth and collapse start. There is no radiation, so D = a there."""

LN_A = np.linspace(np.log(A_INITIAL), 0, 513)
"""The times at which a background is tabulated. Solvers step over every 2nd, 4th or 8th."""

SCALE_FACTOR = np.exp(LN_A)

# A fourth difference of ln H above this marks a feature that is narrower than the solvers' steps.
_ABRUPTNESS = 1e-3

PHOTON_DENSITY = 2.4730e-5
"""Omega_gamma h^2, at the temperature `T_CMB`."""

_NEUTRINO_OVER_PHOTONS = N_EFF / 3 * 7 / 8 * (4 / 11) ** (4 / 3)
_TRANSITION = 1.83


@attrs.frozen(eq=False)
class Background:
    """The coefficients of the linear growth equation, D'' + drag D' = source mu D.

    A prime is d/dln a. The arrays are dimensionless, and are [point, time], on the times `LN_A`.

    Attributes:
        theories: The theory of each point, which also gives mu = G_eff/G. Plain LCDM has just one
            `Theory`, whose `Cosmologies` hold every point.
        drag: 2 + H'/H + Gamma.
        source: 1.5 Omega_cb a^-3 (H0/H)^2. Neutrinos do not cluster, so they are left out.
        friction: Gamma, the theory's extra drag on peculiar velocities, in units of H.
    """

    theories: Sequence[Theory]
    drag: Array
    source: Array
    friction: Array

    def overrides(self, *methods: str) -> bool:
        """Whether the theory of any point defines one of these `methods` itself."""
        return any(overrides(theory, *methods) for theory in self.theories)

    def of_point(self, point: int) -> "Background":
        """The background of one `point`, as a batch of one."""
        row = slice(point, point + 1)
        return Background(self.theories[row], self.drag[row], self.source[row], self.friction[row])

    @cached_property
    def _ln_hubble(self) -> Array:
        """ln H, up to a constant."""
        return -(np.log(self.source) + 3 * LN_A) / 2

    @cached_property
    def abrupt_times(self) -> dict[int, int]:
        """For each point whose H has a step or a kink, the index in `LN_A` before the first one."""
        if not self.overrides("hubble"):
            return {}
        is_abrupt = np.abs(np.diff(self._ln_hubble, 4)) > _ABRUPTNESS
        points = np.flatnonzero(is_abrupt.any(axis=1)).tolist()
        return {point: int(is_abrupt[point].argmax()) for point in points}

    def missed_expansion(self, point: int, stride: int) -> float:
        """The largest change of ln H that a solver misses, if it reads every `stride`-th time.

        Solvers know H only through H'/H in the drag, which they integrate by Simpson's rule.
        """
        slope = (self.drag[point] - 2 - self.friction[point])[::stride]
        step = LN_A[2 * stride] - LN_A[0]
        seen = step * (slope[:-2:2] + 4 * slope[1::2] + slope[2::2]) / 6
        return float(np.abs(seen - np.diff(self._ln_hubble[point, :: 2 * stride])).max())


def tabulate(
    theories: Sequence[Theory], function: Callable[[Theory], Array | float], times: int = len(LN_A)
) -> Array:
    """A `function` of each of the `theories`, at this many `times`, as [point, time]."""
    zero = np.zeros(times)  # A theory may return a plain number.
    return np.concatenate([(function(theory) + zero).reshape(-1, times) for theory in theories])


def tabulate_background(theories: Sequence[Theory], a: Array = SCALE_FACTOR) -> Background:
    """Tabulate the growth equation for the compiled solvers, which cannot call a `Theory`.

    Args:
        theories: Give the expansion history and the friction, as for `Background`.
        a: The scale factors, if they are not those of `LN_A`.

    Raises:
        SolverError: If either is not finite.
    """
    slope = tabulate(theories, lambda theory: theory.hubble_slope(a), len(a))
    friction = tabulate(theories, lambda theory: theory.friction(a), len(a)) + np.zeros_like(slope)
    source = tabulate(theories, lambda one: one.cosmology.Omega_cb / one.hubble(a) ** 2, len(a))
    source *= 1.5 / (a * a * a)
    drag = 2 + slope + friction
    if not np.isfinite(drag + source).all():
        raise SolverError("hubble, hubble_slope or friction is not finite for 3e-5 <= a <= 1.")
    return Background(theories, drag, source, friction)


def hubble_with_radiation(theory: Theory, a: Array) -> Array:
    """H/H0 with photons and neutrinos, which matter for distances to the CMB and not for growth.

    To the theory's (H/H0)^2 we add X(a) - X(1), where X is the `radiation_density`.

    Args:
        theory: Gives the expansion history without radiation.
        a: Scale factors.
    """
    radiation = partial(radiation_density, theory.cosmology)
    return np.sqrt(theory.hubble(a) ** 2 + radiation(a) - radiation(1.0))


def radiation_density(cosmology: Cosmology, a: Array | float) -> Array | float:
    """The density of photons and neutrinos, without the rest mass that Omega_m already counts.

    With r the density today of one massless neutrino, and rho_nu the `massive_neutrino_density`,

        X = (Omega_gamma + 2 r)/a^4 + rho_nu - Omega_nu/a^3.

    Args:
        cosmology: The cosmology.
        a: Scale factors.

    Returns:
        X, in units of today's critical density.
    """
    massless, massive, at_rest = _neutrino_densities(cosmology, a)
    return PHOTON_DENSITY / cosmology.h**2 / a**4 + 2 * massless + massive - at_rest


def massive_neutrino_density(cosmology: Cosmology, a: Array | float) -> Array | float:
    """The density of the massive neutrino species, with its kinetic energy.

    With r the density today of one massless neutrino, it is [(r/a^4)^p + (Omega_nu/a^3)^p]^(1/p),
    where p = 1.83 takes the neutrino from radiation to matter (Komatsu et al. 2011).

    Args:
        cosmology: The cosmology.
        a: Scale factors.

    Returns:
        The density, in units of today's critical density.
    """
    return _neutrino_densities(cosmology, a)[1]


def _neutrino_densities(cosmology: Cosmology, a: Array | float) -> tuple[Array | float, ...]:
    """The densities of one massless species, of the massive one, and of its rest mass alone."""
    massless = _NEUTRINO_OVER_PHOTONS * (PHOTON_DENSITY / cosmology.h**2) / a**4
    at_rest = cosmology.Omega_nu / a**3
    return massless, (massless**_TRANSITION + at_rest**_TRANSITION) ** (1 / _TRANSITION), at_rest
