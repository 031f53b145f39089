"""What weighted samples say of each parameter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr

from bacon_core.likelihood.coordinates import Coordinates
from bacon_core.likelihood.intervals import central_intervals, credible_intervals, limits_of
from bacon_core.likelihood.prior_influence import mostly_prior, prior_warning
from bacon_core.theory.arrays import Array

DERIVED = ("sigma8", "S8", "Omega_m")
"""Every fit reports these, whichever parameters it samples."""

NEGLIGIBLE_WEIGHT = 1e-5
"""Samples with less than this share of the largest weight are not kept."""


def describe_samples(
    coordinates: Coordinates,
    points: Array,
    weights: Array,
    ln_derived: Array,
    feedback_names: Sequence[str],
    feedback_weights: Array,
) -> dict[str, Any]:
    """The fields of a `ClassFit` that follow from its samples.

    Args:
        coordinates: The coordinates of the points.
        points: The samples, as [point, coordinate].
        weights: Their weights, which sum to 1.
        ln_derived: ln of the `DERIVED` parameters at each. One that is NaN anywhere is left out.
        feedback_names: The free parameters of the feedback model.
        feedback_weights: The weights given that there is feedback, by which those are judged.
    """
    model_class = coordinates.model_class
    columns = coordinates.columns(points)
    limits = {name: limits_of(coordinates.priors[name], columns[name]) for name in columns}
    for name, ln_values in zip(DERIVED, ln_derived.T, strict=True):
        if name not in columns and np.isfinite(ln_values).all():
            columns[name] = np.exp(ln_values)
            limits[name] = (None, None)
    varying = {n: column for n, column in columns.items() if np.ptp(column) > 1e-9 * abs(column[0])}
    fractions = dict(zip(coordinates.free, ndtr(points.T), strict=True))
    counted = {name: feedback_weights if name in feedback_names else weights for name in columns}
    unmeasured = mostly_prior(varying, fractions, counted)

    intervals = {}
    means = {}
    for name, column in columns.items():
        own = counted[name]
        if name in unmeasured:
            intervals[name] = central_intervals(column, own)
        else:
            intervals[name] = credible_intervals(column, own, limits[name], fractions.get(name))
        mean = float(own @ column)
        means[name] = {"mean": mean, "std": float(np.sqrt(own @ (column - mean) ** 2))}

    lcdm_limit = model_class.lcdm_limit or {}
    warnings = (
        prior_warning(name, below, weights, limits[name], lcdm_limit.get(name))
        for name, below in fractions.items()
    )
    return {
        "intervals": intervals,
        "means": means,
        "mostly_prior": unmeasured,
        "warnings": [warning for warning in warnings if warning],
        "own_parameters": tuple(name for name in model_class.priors if name in varying),
        "feedback_parameters": tuple(feedback_names),
        "samples": varying,
        "weights": weights,
        "limits": {name: limits[name] for name in varying},
        "symbols": dict(model_class.symbols),
    }
