"""The physics that a theorist supplies: general relativity, unless a subclass says otherwise."""

import attrs
import numpy as np

from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import H0, Cosmology


@attrs.frozen(eq=False)
class ModePair:
    """Two wavevectors: lengths `k1` and `k2`, the cosine between them, and `k` = |k1 + k2|.

    Lengths are comoving, in h/Mpc.
    """

    k1: Array
    k2: Array
    cosine: Array
    k: Array


@attrs.frozen(eq=False)
class Halo:
    """A collapsing top hat.

    `delta` is its overdensity, `delta_env` that of its surroundings, and `radius` the comoving
    radius in Mpc/h that would hold its mass at the mean density. That is not its size.
    """

    delta: Array
    delta_env: Array
    radius: Array

    def physical_radius(self, a: Array) -> Array:
        """Its size at the scale factor `a`, R = a radius/(1 + delta)^(1/3), in physical Mpc/h."""
        return a * self.radius / np.cbrt(1 + self.delta)

    def potential(self, cosmology: Cosmology, a: Array) -> Array:
        """GM/(R c^2) = Omega_m H0^2 radius^3/(2 R), for a `cosmology` and a scale factor `a`."""
        return cosmology.Omega_m * H0**2 * self.radius**3 / (2 * self.physical_radius(a))


def thin_shell(thickness: Array) -> Array:
    """The share of a halo's mass that sources a screened field, 1 - (1 - s)^3.

    s is the shell's `thickness` over the halo's radius, and counts up to 1 (Khoury & Weltman 2004).
    """
    shell = np.minimum(thickness, 1)
    return shell * (3 - shell * (3 - shell))


def vainshtein(x: Array) -> Array:
    """The share of a force that Vainshtein screening leaves, 2/(1 + sqrt(1 + x)).

    `x` is the cube of the Vainshtein radius over the halo's (Schmidt, Hu & Lima 2010).
    """
    return 2 / (1 + np.sqrt(1 + x))


@attrs.frozen
class Theory:
    """One theory, solved for one cosmology.

    Subclass it with `attrs.frozen`, add a field per parameter, and override what differs from
    LCDM. Arguments are arrays that broadcast against one another; a result may be a number or any
    array that broadcasts with them. A prime is d/dln a, a runs from 3e-5 to 1, and k is in h/Mpc.
    """

    cosmology: Cosmology

    def hubble(self, a: Array) -> Array:
        """H(a)/H0, here sqrt(Omega_m a^-3 + 1 - Omega_m): flat, with no radiation."""
        return np.sqrt(self.cosmology.Omega_m * (1 / (a * a * a) - 1) + 1)

    def hubble_slope(self, a: Array) -> Array:
        """H'/H, by default from a finite difference of `hubble` that stays at or below a."""
        if not overrides(self, "hubble"):
            matter = self.cosmology.Omega_m
            return -1.5 * matter / (matter + (1 - matter) * a * a * a)
        step = 1e-4
        before = self.hubble(a * np.exp(-step))
        earlier = self.hubble(a * np.exp(-2 * step))
        return np.log(self.hubble(a) ** 3 * earlier / before**4) / (2 * step)

    def newton_constant(self, a: Array) -> Array | float:
        """G(a) of the background over its early value, for a Planck mass that runs.

        `mu`, `sigma` and `force` must include it. It sets how concentrated haloes are.
        """
        return 1.0

    def mu(self, k: Array, a: Array) -> Array | float:
        """mu in -(k/aH)^2 Psi = 1.5 Omega_cb(a) mu delta, where Psi moves slow matter."""
        return 1.0

    def sigma(self, k: Array, a: Array) -> Array | float:
        """Sigma in -(k/aH)^2 (Phi + Psi)/2 = 1.5 Omega_m(a) Sigma delta, which bends light.

        It does not follow from `mu`: it is 1 for f(R) and DGP.
        """
        return 1.0

    def friction(self, a: Array) -> Array | float:
        """Extra drag Gamma, in units of H: D'' + (2 + H'/H + Gamma) D' = 1.5 Omega_cb(a) mu D."""
        return 0.0

    def gamma2(self, pair: ModePair, a: Array) -> Array | float:
        """Adds Int gamma2 delta(k1) delta(k2) to the right of `mu`'s equation, with no 1/2!.

        It must be symmetric in its two legs (Bose & Koyama 2016).
        """
        return 0.0

    def gamma3(self, outer: ModePair, inner: ModePair, a: Array) -> Array | float:
        """Adds Int gamma3 delta(k1) delta(k2) delta(k3) there, with no 1/3!.

        `inner` is (k2, k3), in which it must be symmetric, and `outer` is (k1, k2 + k3).
        """
        return 0.0

    def force(self, halo: Halo, a: Array) -> Array | float:
        """F in R_tt/R = a_tt/a - Omega_cb a^-3 H0^2 (1 + F) delta/2, for a `halo` of size R.

        It is the whole extra force over Newton's pull of the mass excess: coupling, screening and
        range. Collapse never calls `mu`. The default is unscreened.
        """
        return self.mu(1 / halo.radius, a) - 1

    def dark_energy_virial(self, a: Array) -> Array | float:
        """W_de = -(1 + 3w) rho_de / rho_crit,0, by default that of the expansion history.

        The acceleration equation gives W_de = 2 H^2 (1 + H'/H) + Omega_m a^-3.
        """
        acceleration = self.hubble(a) ** 2 * (1 + self.hubble_slope(a))
        return 2 * acceleration + self.cosmology.Omega_m / a**3


def overrides(theory: Theory, *methods: str) -> bool:
    """Whether a `theory` defines any of these `methods` itself, in place of general relativity."""
    return any(getattr(type(theory), name) is not getattr(Theory, name) for name in methods)
