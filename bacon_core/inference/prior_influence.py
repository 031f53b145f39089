"""Finds the parameters whose results come from a prior, and not from the data."""

from collections.abc import Mapping

import numpy as np

from bacon_core.inference.intervals import LEVELS, Limits, allowed_ends
from bacon_core.theory.arrays import Array

# A posterior presses on a limit if half of it lies in this share of the prior beside that limit.
_EDGE = 0.15
# It sits in a tail if half of it lies in this share of the prior, which is beyond 2 sigma.
_TAIL = 0.023
# A parameter is unmeasured if other unmeasured parameters explain this much of its variance.
_INHERITED = 0.9


def mostly_prior(
    columns: Mapping[str, Array], fractions: Mapping[str, Array], weights: Mapping[str, Array]
) -> list[str]:
    """The parameters that the data have not measured.

    A parameter is unmeasured if the data allow both ends of its prior, or if unmeasured parameters
    explain nearly all of its variance. For example, sigma8 only follows A_s in a fit to distances.

    Args:
        columns: The samples of every parameter that varies, derived ones included.
        fractions: For each sampled parameter, the share of its prior that lies below each sample.
        weights: The weights by which each parameter is judged. They sum to 1.
    """
    unmeasured = [n for n, u in fractions.items() if all(allowed_ends(u, weights[n], max(LEVELS)))]
    if not unmeasured:
        return []
    causes = np.transpose([fractions[name] for name in unmeasured])
    return [
        name
        for name, values in columns.items()
        if name in unmeasured or _explained_share(values, causes, weights[name]) > _INHERITED
    ]


def _explained_share(values: Array, causes: Array, weights: Array) -> float:
    """The share of the variance of the `values` that is linear in `causes[sample, cause]`."""
    target = np.log(values) if values.min() > 0 else values
    target = np.sqrt(weights) * (target - weights @ target)
    design = np.sqrt(weights)[:, None] * (causes - weights @ causes)
    explained = design @ np.linalg.lstsq(design, target)[0]
    return float(explained @ explained / max(target @ target, np.finfo(float).tiny))


def prior_warning(
    name: str, fractions: Array, weights: Array, limits: Limits, lcdm_value: float | None
) -> str | None:
    """A sentence on a posterior that presses on an edge of its prior, or sits in its tail.

    Args:
        name: The parameter.
        fractions: The share of its prior that lies below each sample.
        weights: The samples' weights, which sum to 1.
        limits: The lower and upper ends of the parameter's prior, or None for an open end.
        lcdm_value: The value of the parameter at which the class is LCDM, or None.
    """
    is_allowed = allowed_ends(fractions, weights, max(LEVELS))
    sides = (("lower", -1, fractions), ("upper", 1, 1 - fractions))
    for (side, sign, beyond), limit, reached in zip(sides, limits, is_allowed, strict=True):
        # A mass or a strength cannot pass zero, and beyond an edge that faces LCDM lies only LCDM.
        # A posterior at such an edge is an ordinary one-sided limit.
        if limit is not None and (
            limit == 0 or (lcdm_value is not None and sign * (lcdm_value - limit) >= 0)
        ):
            continue
        if limit is not None and reached and weights @ (beyond < _EDGE) > 0.5:
            return f"{name} presses on the {side} edge of its prior, {limit:g}."
        if weights @ (beyond < _TAIL) > 0.5:
            return f"{name} sits in the {side} tail of its prior."
    return None
