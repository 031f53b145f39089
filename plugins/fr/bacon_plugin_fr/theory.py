"""Hu-Sawicki f(R) gravity with n = 1, on a LCDM background (Hu & Sawicki 2007, arXiv:0705.1158).

The perturbative terms follow Bose & Koyama 2016 (arXiv:1606.02520), and the thin-shell force
follows Cataneo et al. 2019 (arXiv:1812.05594).
"""

import attrs

import bacon_core as bacon
from bacon_core import Array, Halo, ModePair


@attrs.frozen
class HuSawicki(bacon.Theory):
    """`fR0` is the absolute value of the scalaron today."""

    fR0: float

    def __attrs_post_init__(self) -> None:
        if self.fR0 < 0:
            raise bacon.UnphysicalError("fR0 is the absolute value |f_R0|; give it without a sign.")

    def _curvature(self, density: Array | float) -> Array | float:
        """X = R/(3 H0^2), where matter has `density` times its mean value today."""
        return self.cosmology.Omega_m * density + 4 * (1 - self.cosmology.Omega_m)

    def range_squared(self, a: Array) -> Array | float:
        """1/(a m)^2 in (Mpc/h)^2, for a scalaron of mass m^2 = H0^2 X^3 / (2 fR0 X0^2)."""
        today = self._curvature(1.0)
        return 2 * self.fR0 * today**2 / bacon.H0**2 / (self._curvature(a**-3) ** 3 * a**2)

    def _shielding(self, a: Array, *wavenumbers: Array) -> list[Array]:
        """[(k/a)^2 + m^2]/m^2 at each of the `wavenumbers`. It is 1 beyond the scalaron's range."""
        range_squared = self.range_squared(a)
        return [1 + k**2 * range_squared for k in wavenumbers]

    def _strength(self, order: int, a: Array) -> Array:
        """r^n / (X^(n-1) H^2), with r = Omega_m a^-3."""
        matter = self.cosmology.Omega_m / a**3
        return matter**order / (self._curvature(a**-3) ** (order - 1) * self.hubble(a) ** 2)

    def mu(self, k: Array, a: Array) -> Array:
        """1 + (k/a)^2 / (3 [(k/a)^2 + m^2])."""
        (total,) = self._shielding(a, k)
        return 1 + (1 - 1 / total) / 3

    def gamma2(self, pair: ModePair, a: Array) -> Array:
        """The quadratic term of the field equation, with f_R going as R^-2."""
        total, one, other = self._shielding(a, pair.k, pair.k1, pair.k2)
        return -0.75 * self._strength(2, a) * (total - 1) / (total * one * other)

    def gamma3(self, outer: ModePair, inner: ModePair, a: Array) -> Array:
        """The cubic term. Its derived coefficient is 1/4; ReACT has 1/12."""
        total, joined, *legs = self._shielding(a, outer.k, inner.k, outer.k1, inner.k1, inner.k2)
        coupling = self._strength(3, a) / 4 * (total - 1) * (9 - 5 * joined)
        return coupling / (total * joined * legs[0] * legs[1] * legs[2])

    def force(self, halo: Halo, a: Array) -> Array:
        """[1 - (1 - s)^3]/3, for a thin shell that is a share s < 1 of the halo's radius."""
        mean = 1 / (a * a * a)
        inside = self._curvature((1 + halo.delta) * mean)
        outside = self._curvature((1 + halo.delta_env) * mean)
        field_step = self.fR0 * self._curvature(1.0) ** 2 * (1 / outside**2 - 1 / inside**2)
        return bacon.thin_shell(field_step / (2 * halo.potential(self.cosmology, a))) / 3
