"""The one rule for points that have no prediction.

A point is unphysical if the theory raises `UnphysicalError` anywhere on the way to the data. The
prior is renormalised over the other points. A point at which a solver fails, or that lies outside
a table, stays in the prior and counts as not fitting.
"""

import numpy as np

from bacon_core.errors import BaconError
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.space import evenly_spread
from bacon_core.prediction.predictions import Predictions, Status
from bacon_core.theory.arrays import Array

_DRAWS = 1024
_DRAWS_AT_ONCE = 128


def status_at_construction(model: ForwardModel, points: Array) -> Array:
    """The `Status` of the `points` once their cosmology and their `Theory` are made, unsolved."""
    batch = model.predict_at(points, nominal=True)
    batch.require_theories()
    return batch.status


def any_refused_late(model: ForwardModel, points: Array, status: Array) -> bool:
    """Whether any of the `points` was found unphysical only while it was being solved.

    Args:
        model: The class and the data.
        points: Points of its parameter space, which have been solved.
        status: The `Status` of each point after solving.
    """
    refused = points[status == Status.UNPHYSICAL]
    if not len(refused):
        return False
    return bool((status_at_construction(model, refused) != Status.UNPHYSICAL).any())


def ln_viable_share(model: ForwardModel, rng: np.random.Generator, solved: bool) -> float:
    """ln of the share of its prior that a `model`'s theory accepts.

    Args:
        model: The class and the data.
        rng: Places the draws.
        solved: Whether to compute every draw in full. That is needed only for a theory that has
            been seen to refuse points later than when it is made, such as in its `force`.
    """
    if not model.space.free:
        return 0.0
    points = model.space.at_fractions(evenly_spread(_DRAWS, len(model.space.free), rng))
    viable = 0
    for part in np.split(points, _DRAWS // _DRAWS_AT_ONCE):
        if solved:
            batch = model.predict_at(part)
            model.signals(batch)
        status = batch.status if solved else status_at_construction(model, part)
        viable += np.sum(status != Status.UNPHYSICAL)
    return float(np.log(max(viable, 1) / _DRAWS))


def no_viable_point(batch: Predictions) -> BaconError:
    """The refusal of a class that has no prediction at any point of a `batch`."""
    commonest = np.bincount(batch.status).argmax()
    reason = next(error for error in batch.errors.values() if Status.of(error) == commonest)
    where = "any draw from its prior" if len(batch.values) > 1 else "its fixed parameters"
    return BaconError(
        f"Class '{batch.model_class.name}' has no prediction for these data at {where}. {reason}"
    )
