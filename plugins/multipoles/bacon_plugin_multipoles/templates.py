"""The multipoles of each term of the galaxy power spectrum, before biases multiply them.

The model is that of Chen, Vlah & White 2020 (arXiv:2005.00523), as DESI uses it (arXiv:2411.12021).
P is the linear spectrum of cold matter, P_nw is its no-wiggle part, P_w = P - P_nw, and L is the
one-loop term of `loops`. Then

    P_g = Z1^2 [P_nw + (1 + y) e^-y P_w] + L[P_nw] + e^-y (L[P] - L[P_nw])
          + (c0 + c2 mu^2 + c4 mu^4 + c6 mu^6) k^2 (P_nw + e^-y P_w)
          + s0 + s2 (k mu)^2 + s4 (k mu)^4,

    y = k^2 S [1 + f (2 + f) mu^2],        S = Int dq P_nw(q) [1 - j0(110 q)]/(6 pi^2).

The factor e^-y resums the bulk flows that damp the acoustic peaks. Lengths are in Mpc/h.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import attrs
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import eval_legendre

import bacon_core as bacon
from bacon_core import Array
from bacon_core.toolkit import resample
from bacon_plugin_multipoles.geometry import Geometry
from bacon_plugin_multipoles.grid import LN_K, K
from bacon_plugin_multipoles.kernels import Bias
from bacon_plugin_multipoles.loops import BIAS_PAIRS, CHUNK, MU_POWERS, NODES_IN_K, loop_integrals

if TYPE_CHECKING:
    from bacon_core import Prediction

ELLS = (0, 2, 4)

# The loops and S are integrals of spectra that are cut off with this factor, as in DESI's analysis.
_CUTOFF = np.exp(-np.minimum((K / 20) ** 2, 200))
_BAO_SCALE = 110.0
_TO_DAMPING = (
    _CUTOFF * K * np.gradient(LN_K) * (1 - np.sinc(_BAO_SCALE * K / np.pi)) / (6 * np.pi**2)
)
# P_g is even in mu, so the positive half of a Gauss-Legendre rule gives its multipoles.
_MU, _DMU = (half[4:] for half in np.polynomial.legendre.leggauss(8))
_TO_MULTIPOLES = np.array([(2 * ell + 1) * eval_legendre(ell, _MU) * _DMU for ell in ELLS])
# The terms of Z1^2 = (b1 + f mu^2)^2, in increasing powers of f mu^2.
_TREE = [BIAS_PAIRS.index(pair) for pair in ((Bias.B1,) * 2, (Bias.ONE, Bias.B1), (Bias.ONE,) * 2)]
_STOCHASTIC_TERMS = 3


@attrs.frozen(eq=False)
class LinearInputs:
    """What the model needs from a theory, at some redshifts.

    Attributes:
        power: The linear spectrum of cold matter, with the shape [z, k], on the linear grid.
        no_wiggle: The same spectrum without its acoustic peaks.
        f: The growth rate, with the same shape.
        s8: The value of sigma8 of the spectrum, at each redshift.
        f8: The value of sigma8 of f^2 P, divided by s8.
    """

    power: Array
    no_wiggle: Array
    f: Array
    s8: Array
    f8: Array

    @classmethod
    def of(cls, prediction: "Prediction", z: Array) -> "LinearInputs":
        """Compute the inputs of a `prediction` at the redshifts `z`."""
        f = prediction.cold_growth_rate(z)  # This also solves for the spectrum at z.
        cold = prediction.cold_spectrum(z)
        s8 = bacon.sigma8_of(cold)
        f8 = bacon.sigma8_of(attrs.evolve(cold, power=f**2 * cold.power)) / s8
        return cls(cold.power, bacon.no_wiggle_spectrum(cold).power, f, s8, f8)


@cache
def _from_nodes(chunks: int) -> Array:
    """Return the spline [node, k] from the nodes of the loops to the linear grid."""
    nodes = NODES_IN_K[: chunks * CHUNK]
    return CubicSpline(nodes, np.eye(len(nodes)))(np.clip(K, nodes[0], nodes[-1])).T


def _true_terms(linear: LinearInputs, mu: Array, span: slice, fk_kernels: bool) -> Array:
    """Return each term of P_g in true coordinates, with the shape [z, mu, term, k].

    The cosines are `mu[z, mu]`, and the wavenumbers are the `span` of the linear grid.
    """
    k, count = K[span], len(linear.power)
    chunks = int(np.searchsorted(NODES_IN_K, k[-1])) // CHUNK + 1
    both = np.vstack([linear.power, linear.no_wiggle]) * _CUTOFF
    loops = loop_integrals(both, np.vstack([linear.f] * 2), chunks, fk_kernels)
    mu_powers = mu[..., None] ** (2 * np.arange(MU_POWERS))
    at_mu = (mu_powers[:, None] @ loops.reshape(2, count, *loops.shape[1:])).swapaxes(2, 3)
    on_grid = at_mu.reshape(-1, at_mu.shape[-1]) @ _from_nodes(chunks)[:, span]
    with_wiggles, without = on_grid.reshape(*at_mu.shape[:-1], -1)

    f, power, smooth = (
        one[:, None, None, span] for one in (linear.f, linear.power, linear.no_wiggle)
    )
    mu_squared = mu[..., None, None] ** 2
    S = (linear.no_wiggle @ _TO_DAMPING)[:, None, None, None]
    y = k**2 * S * (1 + f * (2 + f) * mu_squared)
    damping = np.exp(-y)
    wiggles = damping * (power - smooth)

    biased = without + damping * (with_wiggles - without)
    kaiser = np.concatenate([np.ones_like(y), 2 * f * mu_squared, (f * mu_squared) ** 2], axis=2)
    biased[:, :, _TREE] += kaiser * (smooth + (1 + y) * wiggles)
    counterterms = mu_powers[..., :4, None] * k**2 * (smooth + wiggles)
    stochastic = mu_powers[..., :_STOCHASTIC_TERMS, None] * np.array([k**0, k**2, k**4])
    return np.concatenate([biased, counterterms, stochastic], axis=2)


def multipole_templates(
    linear: LinearInputs,
    distortions: Array,
    geometries: Sequence[Geometry],
    k: Array,
    fk_kernels: bool = True,
) -> Array:
    """Compute the observed multipoles of each term of the galaxy power spectrum.

    A survey assumes a fiducial cosmology, which distorts its coordinates (Alcock & Paczynski 1979).
    The observed k' and mu' correspond to

        k = k' r/q_perp,    mu = mu' q_perp/(q_par r),    r^2 = 1 + mu'^2 (q_perp^2/q_par^2 - 1),

    and the spectrum is divided by q_par q_perp^2. Errors in the redshifts multiply the signal, but
    not the stochastic terms, by exp[-(k' mu' sigma_r)^2].

    Args:
        linear: The linear spectra and growth rates, with one row for each geometry.
        distortions: q_par and q_perp for each geometry, with the shape [geometry, 2].
        geometries: The redshifts and the fiducial cosmologies of the samples.
        k: The observed wavenumbers in h/Mpc, in increasing order.
        fk_kernels: If false, the loops give every mode the growth rate of the outer k.

    Returns:
        The templates, with the shape [geometry, term, multipole, k]. The terms are the
        `BIAS_PAIRS`, then c0 to c6, and then s0 to s4. The multipoles are the `ELLS`.

    Raises:
        OutOfRangeError: If the distortion moves a wavenumber beyond the table of the loops.
    """
    parallel, perpendicular = distortions.T[..., None]
    r = np.sqrt(1 + _MU**2 * ((perpendicular / parallel) ** 2 - 1))
    ln_k = np.log(r / perpendicular)[..., None] + np.log(k)
    first, last = np.searchsorted(LN_K, [ln_k.min(), ln_k.max()])
    span = slice(max(first - 2, 0), last + 2)
    if K[span][-1] >= NODES_IN_K[-1]:
        raise bacon.OutOfRangeError(
            "The distances are so far from the survey's fiducial ones that the multipoles need "
            f"k = {K[span][-1]:.2f} h/Mpc, but the loops end at {NODES_IN_K[-1]:g}."
        )
    true = _true_terms(linear, _MU * perpendicular / (parallel * r), span, fk_kernels)
    observed = resample(LN_K[span], true, ln_k)
    if (sigma_r := np.array([one.radial_error for one in geometries])).any():
        blur = np.exp(-((sigma_r[:, None, None, None] * _MU[:, None, None] * k) ** 2))
        observed[:, :, :-_STOCHASTIC_TERMS] *= blur
    volume = (parallel * perpendicular**2)[..., None, None]
    return _TO_MULTIPOLES @ observed.swapaxes(1, 2) / volume
