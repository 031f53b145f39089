"""The redshift-space kernels Z1, Z2 and Z3 of biased tracers, in Eulerian perturbation theory.

The density kernels are those of Einstein-de Sitter, with the biases of Chen, Vlah & White 2020
(arXiv:2005.00523). Each mode has its own growth rate, and the velocity kernels follow from the
continuity equation. These are the f(k) kernels of Rodriguez-Meza et al. 2024 (arXiv:2312.10510). If
f does not depend on k, they are the usual kernels.

The vectors k = q + p are in h/Mpc. Their cosines with the line of sight are mu for k and mu_q for
q. A kernel is a list of terms, so that the biases and the growth rates can be left out of the
integrals over its geometry.
"""

from enum import IntEnum
from typing import NamedTuple

import attrs
import numpy as np

from bacon_core import Array


class Bias(IntEnum):
    """A factor that a term of a kernel can have, and its position in (1, b1, b2, bs, b3)."""

    ONE = 0
    B1 = 1
    B2 = 2
    BS = 3
    B3 = 4


class Term(NamedTuple):
    """One term of a kernel, which equals `geometry` x `bias` x f(k)^`k` f(q)^`q` f(p)^`p`."""

    geometry: Array
    bias: Bias = Bias.ONE
    k: int = 0
    q: int = 0
    p: int = 0


@attrs.frozen(eq=False)
class Triangle:
    """The vectors k, q and p = k - q, relative to the line of sight. All the arrays broadcast.

    Attributes:
        k: The length of k.
        q: The length of q.
        x: The cosine between k and q.
        mu: The cosine between k and the line of sight.
        phi: The azimuth of q around k, measured from the line of sight.
    """

    k: Array
    q: Array
    x: Array
    mu: Array
    phi: Array

    @property
    def p(self) -> Array:
        """The length of p."""
        return np.sqrt(self.k**2 + self.q**2 - 2 * self.k * self.q * self.x)

    @property
    def c(self) -> Array:
        """The cosine between q and p."""
        return (self.k * self.x - self.q) / self.p

    @property
    def displacements(self) -> tuple[Array, Array]:
        """The phases u and v by which unit velocity divergences at q and at p shift the mode k."""
        k, q, x, mu = self.k, self.q, self.x, self.mu
        mu_q = x * mu + np.sqrt((1 - x**2) * (1 - mu**2)) * np.cos(self.phi)
        return k * mu * mu_q / q, k * mu * (k * mu - q * mu_q) / self.p**2


def _second_order(a: Array, b: Array, cosine: Array) -> tuple[Array, Array, Array]:
    """Return the second-order kernels of two modes with the lengths `a` and `b`.

    The first result is the density kernel F. The velocity kernel is f(a) V_a + f(b) V_b, and the
    other two results are V_a = F - (1 + `cosine` b/a)/2 and its counterpart V_b.
    """
    F = 5 / 7 + cosine / 2 * (a / b + b / a) + 2 / 7 * cosine**2
    return F, F - (1 + cosine * b / a) / 2, F - (1 + cosine * a / b) / 2


def z1(triangle: Triangle) -> list[Term]:
    """Return Z1(k) = b1 + f mu^2, for the vectors of a `triangle`."""
    return [Term(np.ones(1), Bias.B1), Term(triangle.mu**2, k=1)]


def z2(triangle: Triangle) -> list[Term]:
    """Return Z2(q, p) for the vectors of a `triangle`.

    Z2 = b1 F + b2/2 + bs (c^2 - 1/3) + mu^2 (f_q V_q + f_p V_p) + b1 (f_q u + f_p v)/2
         + f_q f_p u v/2.
    """
    c, mu = triangle.c, triangle.mu
    F, V_q, V_p = _second_order(triangle.q, triangle.p, c)
    u, v = triangle.displacements
    return [
        Term(F, Bias.B1),
        Term(np.full(1, 0.5), Bias.B2),
        Term(c**2 - 1 / 3, Bias.BS),
        Term(mu**2 * V_q, q=1),
        Term(mu**2 * V_p, p=1),
        Term(u / 2, Bias.B1, q=1),
        Term(v / 2, Bias.B1, p=1),
        Term(u * v / 2, q=1, p=1),
    ]


def z3(triangle: Triangle) -> list[Term]:
    """Return Z3(k, q, -q) for the vectors of a `triangle`, without the terms that biases absorb.

    The modes k and -q first combine to p, with the density kernel F and the velocity kernel
    V = f_k V_k + f_q V_q. With the couplings a_q = 1 + c p/q and a_p = 1 + c q/p of the continuity
    equation, the third-order velocity kernel is

        V3 = (f_k + 2 f_q) F3 - (2/3) (a_q f_q F + a_p V),

    and the whole kernel is

        Z3 = b1 F3 + mu^2 V3 + (4/63) b3 (1 - c^2) (1 - x^2)
             + (2/3) [b1 (f_q F u + V v) + f_q V u v] - Z1 (f_q u)^2/6.
    """
    k, q, p, x, c, mu = triangle.k, triangle.q, triangle.p, triangle.x, triangle.c, triangle.mu
    F, V_k, V_q = _second_order(k, q, -x)
    G = V_k + V_q
    a_q, a_p = 1 + c * p / q, 1 + c * q / p
    F3 = (7 * (a_q * F + a_p * G) + 2 * k**2 * c / (q * p) * G) / 27
    u, v = triangle.displacements
    return [
        Term(F3, Bias.B1),
        Term(mu**2 * (F3 - 2 / 3 * a_p * V_k), k=1),
        Term(mu**2 * (2 * F3 - 2 / 3 * (a_q * F + a_p * V_q)), q=1),
        Term(4 / 63 * (1 - c**2) * (1 - x**2), Bias.B3),
        Term(2 / 3 * V_k * v, Bias.B1, k=1),
        Term(2 / 3 * (F * u + V_q * v), Bias.B1, q=1),
        Term(2 / 3 * V_k * u * v, k=1, q=1),
        Term(2 / 3 * V_q * u * v, q=2),
        Term(-(u**2) / 6, Bias.B1, q=2),
        Term(-((mu * u) ** 2) / 6, k=1, q=2),
    ]
