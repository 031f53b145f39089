"""f_NL from a tracer beside the true matter, in closed form.

Any local field pi obeys (Dalal et al. 2008, arXiv:0710.4560; Kvasiuk et al. 2024, arXiv:2410.01007)

    pi(k) = [b_G + b_2 k^2 + 2 b_NG f_NL/alpha(k)] delta(k) + noise,    b_NG = d<pi>/dln sigma8.

The noise is white, with the power N. So this is a linear regression, and with flat priors, and 1/N
on N, its posterior is Student's t.
"""

from typing import Any

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, toolkit
from bacon_plugin_fnl.universe import Universe


@attrs.frozen(kw_only=True)
class OneFieldFit:
    """The posterior's means and standard deviations.

    Attributes:
        f_NL: In the CMB's convention.
        sigma_f_NL: Its error, for a b_NG that is known.
        b_NG: What was assumed. The data measure only its product with f_NL.
        b_G: The Gaussian bias.
        sigma_b_G: Its error.
        b_2: That of k^2, in (Mpc/h)^2; None if it was not fitted.
        noise: The likeliest N, in (Mpc/h)^3.
        modes: How many were used, counting k and -k once.
    """

    f_NL: float
    sigma_f_NL: float
    b_NG: float
    b_G: float
    sigma_b_G: float
    b_2: float | None
    noise: float
    modes: int

    def bias(self, k: Array, universe: Universe) -> Array:
        """The fitted pi/delta at the wavenumbers `k` in h/Mpc, in a `universe`."""
        return self.b_G + (self.b_2 or 0) * k**2 + 2 * self.b_NG * self.f_NL / universe.alpha(k)

    def to_json(self) -> dict[str, Any]:
        product = {
            "b_NG_f_NL": self.b_NG * self.f_NL,
            "sigma_b_NG_f_NL": abs(self.b_NG) * self.sigma_f_NL,
        }
        return {**attrs.asdict(self), **product, "version": toolkit.made_by()}

    def __str__(self) -> str:
        k2_term = "" if self.b_2 is None else f", b_2 = {self.b_2:.4g}"
        return (
            f"f_NL = {self.f_NL:.4g} +- {self.sigma_f_NL:.3g}, if b_NG = {self.b_NG:.4g}\n"
            f"b_NG f_NL = {self.b_NG * self.f_NL:.4g} +- {abs(self.b_NG) * self.sigma_f_NL:.3g}\n"
            f"b_G = {self.b_G:.4g} +- {self.sigma_b_G:.2g}{k2_term}, and N = {self.noise:.4g} "
            f"(Mpc/h)^3, from {self.modes} modes"
        )


def require_response(b_NG: float) -> None:
    """Refuse a `b_NG` with which a field says nothing of f_NL."""
    if b_NG == 0 or not np.isfinite(b_NG):
        raise bacon.BaconError("b_NG must be a finite number other than 0.")


def fit_one_field(
    tracer: Array, matter: Array, k: Array, universe: Universe, b_NG: float, k2_term: bool = True
) -> OneFieldFit:
    """Fit the modes of a tracer to those of the matter.

    Args:
        tracer: pi(k), normalised as by `Band.modes`.
        matter: delta(k), likewise.
        k: Their wavenumbers in h/Mpc.
        universe: Gives alpha.
        b_NG: The tracer's response to ln sigma8.
        k2_term: Whether to fit b_2, which is otherwise 0.
    """
    require_response(b_NG)
    if not np.any(matter):
        raise bacon.BaconError("The matter is uniform on these scales, so there is no bias to fit.")
    shapes = [2 * b_NG / universe.alpha(k), np.ones_like(k), *([k**2] if k2_term else [])]
    if len(np.unique(k.round(10))) < len(shapes):
        raise bacon.BaconError(
            f"This fit needs modes at {len(shapes)} wavenumbers. Raise k_max, or use a larger box."
        )
    templates = np.transpose(shapes) * matter[:, None]
    scales = np.linalg.norm(templates, axis=0)
    templates /= scales
    inverse = np.linalg.inv((templates.conj().T @ templates).real)
    coefficients = inverse @ (templates.conj().T @ tracer).real
    squares = float(np.sum(np.abs(tracer - templates @ coefficients) ** 2))
    degrees = 2 * len(k) - len(shapes)
    means = (coefficients / scales).tolist()
    errors = (np.sqrt(np.diag(inverse) * squares / (degrees - 2)) / scales).tolist()
    return OneFieldFit(
        f_NL=means[0],
        sigma_f_NL=errors[0],
        b_NG=b_NG,
        b_G=means[1],
        sigma_b_G=errors[1],
        b_2=means[2] if k2_term else None,
        noise=squares / len(k),
        modes=len(k),
    )
