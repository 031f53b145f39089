"""The one-loop integrals of the galaxy power spectrum in redshift space, by fixed quadrature.

With the `kernels` Z1, Z2 and Z3, the linear spectrum P, and integrals over d^3q/(2 pi)^3,

    L(k, mu) = 2 Int Z2(q, p)^2 P(q) P(p) + 6 Z1(k) P(k) Int Z3(k, q, -q) P(q).

L is a polynomial in mu^2, and a quadratic form in (1, b1, b2, bs, b3). The geometry of each of its
terms is tabulated once, at the nodes of a Gauss-Legendre rule. A call then only interpolates P and
f to those nodes, and multiplies matrices. Wavenumbers are in h/Mpc and spectra in (Mpc/h)^3.
"""

import itertools
from collections import defaultdict
from functools import cache, cached_property

import attrs
import numpy as np
from scipy.sparse import csr_array

from bacon_core import Array
from bacon_core.toolkit import resample
from bacon_plugin_multipoles import kernels
from bacon_plugin_multipoles.grid import LN_K
from bacon_plugin_multipoles.kernels import Bias, Term, Triangle

BIAS_PAIRS = list(itertools.combinations_with_replacement(Bias, 2))
"""The products of two factors of bias, in the order in which `loop_integrals` returns them."""

MU_POWERS = 5
"""The number of coefficients of the polynomial in mu^2, which ends at mu^8."""

NODES_IN_K = np.append([0.001, 0.003, 0.006, 0.01, 0.015], np.arange(2, 123) / 100)
"""The wavenumbers at which the loops can be computed. Their spacing resolves the acoustic peaks."""

CHUNK = 9
"""The tables are made for this many wavenumbers at a time, when they are first needed."""

# The average over these azimuths is exact, because the kernels have no power of cos(phi) above 4.
_PHI = np.radians([30.0, 90.0, 150.0])
_MU_SQUARED = np.linspace(0, 1, MU_POWERS)
_NODES_IN_P = 14
# A coefficient of the polynomial in mu^2 is zero if it is this far below the largest one.
_ROUNDING = 1e-9


def _gauss(count: int) -> tuple[Array, Array]:
    """Return the nodes and the weights of a Gauss-Legendre rule on the interval from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _nodes_in_q(
    kink: Array, reach: float, end: float, counts: tuple[int, int, int]
) -> tuple[Array, Array]:
    """Return nodes q [k, node] and their weights dq, for integrands with a `kink[k, 1]` in q.

    The three `counts` are the numbers of nodes from 0 to the kink, within the `reach` of the
    acoustic peaks beyond the kink, and from there to the `end`.
    """
    (t1, w1), (t2, w2), (t3, w3) = map(_gauss, counts)
    span = np.log(end / (kink + reach))
    tail = (kink + reach) * np.exp(span * t3)
    q = [kink * t1**2, kink + reach * t2**2, tail]
    return np.hstack(q), np.hstack(
        [2 * kink * t1 * w1, 2 * reach * t2 * w2 + 0 * kink, tail * span * w3]
    )


def _interpolator(k: Array) -> csr_array:
    """Return the sparse matrix that interpolates from the linear grid to the flattened `k`."""
    ln_k = np.clip(np.log(k.ravel()), LN_K[0], LN_K[-1])
    return csr_array(resample(LN_K, np.eye(len(LN_K)), ln_k).T)


@attrs.frozen(eq=False)
class _Weights:
    """The quadrature weights of all the terms that have the same powers of f(q) and f(p).

    Attributes:
        q: The power of f(q).
        p: The power of f(p).
        k: The power of f(k) in each term.
        places: For each term, the position of its biases and its power of mu^2 in the result.
        matrix: The weights, with the shape [k, term, node].
    """

    q: int
    p: int
    k: Array
    places: Array
    matrix: Array


def _weights(one: list[Term], other: list[Term], measure: Array, summed: bool) -> list[_Weights]:
    """Multiply two kernels, average over phi, and expand in mu^2.

    The geometry of each term has the axes [mu, phi, k, q, angle]. The `measure[k, q, angle]` is the
    weight of each node. If `summed` is true, the sum over the angle is done at once.
    """
    products: dict[tuple[int, int, int, int], Array | float] = defaultdict(float)
    for a, b in itertools.product(one, other):
        pair = BIAS_PAIRS.index((min(a.bias, b.bias), max(a.bias, b.bias)))
        key = (a.q + b.q, a.p + b.p, a.k + b.k, pair)
        products[key] = products[key] + a.geometry * b.geometry

    to_coefficients = np.linalg.inv(np.vander(_MU_SQUARED, increasing=True))
    columns = defaultdict(list)
    for (q, p, k, pair), product in products.items():
        at_mu = np.broadcast_to(product, (MU_POWERS, len(_PHI), *measure.shape)).mean(axis=1)
        coefficients = np.tensordot(to_coefficients, at_mu * measure, 1)
        sizes = np.abs(coefficients).max(axis=(1, 2, 3))
        for power in np.flatnonzero(sizes > _ROUNDING * sizes.max()):
            own = coefficients[power]
            weights = own.sum(axis=-1) if summed else own.reshape(len(own), -1)
            columns[q, p].append((k, pair * MU_POWERS + power, weights))
    found = []
    for (q, p), terms in columns.items():
        k_powers, places, matrices = zip(*terms, strict=True)
        found.append(_Weights(q, p, np.array(k_powers), np.array(places), np.stack(matrices, 1)))
    return found


def _triangle(k: Array, q: Array, x: Array) -> Triangle:
    mu = np.sqrt(_MU_SQUARED).reshape(-1, 1, 1, 1, 1)
    return Triangle(k[..., None], q[..., None], x, mu, _PHI.reshape(-1, 1, 1, 1))


@attrs.frozen(kw_only=True, eq=False, slots=False)
class _Table:
    """Everything that the loops at one chunk of wavenumbers need, apart from P and f.

    Attributes:
        to_k: The interpolation to the wavenumbers k.
        to_q: The interpolation to the nodes in q of the integral of Z2^2.
        to_p: The interpolation to its nodes in p.
        to_third_q: The interpolation to the nodes in q of the integral of Z3.
        second: The weights of the integral of Z2^2.
        third: The weights of the integral of Z1 Z3.
    """

    to_k: csr_array
    to_q: csr_array
    to_p: csr_array
    to_third_q: csr_array
    second: list[_Weights]
    third: list[_Weights]

    @cached_property
    def _powers(self) -> tuple[Array, Array]:
        """For each term, its power of f(k), and its total power of f(q) and f(p)."""
        every = self.second + self.third
        inner = [np.full(len(one.k), one.q + one.p) for one in every]
        return np.concatenate([one.k for one in every]), np.concatenate(inner)

    @cached_property
    def _adder(self) -> csr_array:
        """The matrix that adds up the terms that have the same biases and power of mu^2."""
        places = np.concatenate([one.places for one in self.second + self.third])
        return csr_array(np.eye(len(BIAS_PAIRS) * MU_POWERS)[:, places])

    def integrals(self, power: Array, f: Array, fk_kernels: bool) -> Array:
        """Compute the loops of several spectra.

        Args:
            power: The spectra on the linear grid, with the shape [k, spectrum].
            f: Their growth rates, with the same shape.
            fk_kernels: If false, f(k) replaces f(q) and f(p).

        Returns:
            The loops, with the shape [biases and power of mu^2, k, spectrum].
        """

        def moments(interpolator: csr_array) -> list[Array]:
            """Return P, f P and f^2 P at some nodes, each with the shape [k, node, spectrum]."""
            values = interpolator @ power
            rate = interpolator @ f if fk_kernels else 1.0
            once = values * rate
            return [one.reshape(CHUNK, -1, power.shape[1]) for one in (values, once, once * rate)]

        at_q, at_p, at_third_q = map(moments, (self.to_q, self.to_p, self.to_third_q))
        at_q = [one.repeat(_NODES_IN_P, axis=1) for one in at_q]
        at_k = (self.to_k @ power)[:, None]
        parts = [one.matrix @ (at_q[one.q] * at_p[one.p]) for one in self.second]
        parts += [one.matrix @ at_third_q[one.q] * at_k for one in self.third]

        outer, inner = self._powers
        powers_of_f = (self.to_k @ f) ** np.arange(MU_POWERS)[:, None, None]
        terms = powers_of_f[outer if fk_kernels else outer + inner]
        terms *= np.concatenate(parts, axis=1).swapaxes(0, 1)
        return (self._adder @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])


@cache
def _table(chunk: int) -> _Table:
    k = NODES_IN_K[chunk * CHUNK : (chunk + 1) * CHUNK, None]

    # Z2^2 is symmetric in q and p, so the integral covers only q < p, and is doubled.
    q, dq = _nodes_in_q(k / 2, 0.45, 40, (12, 28, 8))
    t, dt = _gauss(_NODES_IN_P)
    first, last = np.maximum(q, k - q)[..., None], (k + q)[..., None]
    p = first + (last - first) * t
    x = ((k**2 + q**2)[..., None] - p**2) / (2 * k * q)[..., None]
    measure = (q * dq / (4 * np.pi**2 * k))[..., None] * p * (last - first) * dt
    z2 = kernels.z2(_triangle(k, q, x))

    third_q, third_dq = _nodes_in_q(k, 0.6, 60, (40, 60, 16))
    third_x, dx = np.polynomial.legendre.leggauss(12)
    third_measure = (third_q**2 * third_dq / (4 * np.pi**2))[..., None] * dx
    triangle = _triangle(k, third_q, third_x)
    return _Table(
        to_k=_interpolator(k),
        to_q=_interpolator(q),
        to_p=_interpolator(p),
        to_third_q=_interpolator(third_q),
        second=_weights(z2, z2, 4 * measure, summed=False),
        third=_weights(kernels.z1(triangle), kernels.z3(triangle), 6 * third_measure, summed=True),
    )


def loop_integrals(power: Array, f: Array, chunks: int, fk_kernels: bool = True) -> Array:
    """Compute the one-loop term L(k, mu) of several linear spectra.

    Args:
        power: The linear spectra in (Mpc/h)^3, on the linear grid, with the shape [spectrum, k].
        f: The growth rate of each spectrum, with the same shape.
        chunks: The loops are computed at the first `chunks` x `CHUNK` of the `NODES_IN_K`.
        fk_kernels: If true, each mode has its own growth rate. If false, every mode has f(k).

    Returns:
        The coefficient of each of the `BIAS_PAIRS` and of each power of mu^2, in (Mpc/h)^3, with
        the shape [spectrum, pair of biases, power of mu^2, k].
    """
    columns = (np.ascontiguousarray(power.T), np.ascontiguousarray(f.T))
    parts = [_table(chunk).integrals(*columns, fk_kernels) for chunk in range(chunks)]
    loops = np.concatenate(parts, axis=1).transpose(2, 0, 1)
    return loops.reshape(len(power), len(BIAS_PAIRS), MU_POWERS, -1)
