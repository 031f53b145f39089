"""Finds the classes for which some data cannot be computed, before any work is done on them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from bacon_core.errors import POINT_ERRORS, UnservedError
from bacon_core.prediction.blame import blamed_on
from bacon_core.prediction.draws import values_at
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.priors import Prior

log = logging.getLogger("bacon")

_TRIAL_POINTS = 16


def _refusal_over_prior(
    model_class: ModelClass, priors: Mapping[str, Prior], compute: Callable[[Parameters], object]
) -> UnservedError | None:
    """The error with which most draws from the `priors` of a `model_class` are refused, if any.

    Args:
        model_class: The class.
        priors: The priors of all its parameters.
        compute: Computes what is wanted, from the values of those parameters.
    """
    refusals = []
    served = 0
    for fractions in np.random.default_rng(0).random((_TRIAL_POINTS, len(priors))).tolist():
        with suppress(*POINT_ERRORS):
            try:
                compute(values_at(model_class, priors, dict(zip(priors, fractions, strict=True))))
            except UnservedError as error:
                refusals.append(error)
            else:
                served += 1
    return refusals[0] if len(refusals) > served else None


def served_classes(
    classes: Iterable[ModelClass],
    refusal_of: Callable[[ModelClass], UnservedError | None],
    leave_out_unserved: bool,
) -> tuple[ModelClass, ...]:
    """The `classes` that can be computed.

    Args:
        classes: The classes that are wanted.
        refusal_of: Gives the error with which a class is refused, or None.
        leave_out_unserved: Whether such a class is left out with a notice. If not, it is refused.
    """
    served = []
    for item in classes:
        refusal = refusal_of(item)
        if refusal is None:
            served.append(item)
        elif leave_out_unserved:
            log.warning("Leaving out %s: %s", item.name, refusal)
        else:
            raise refusal
    return tuple(served)


def classes_with_spectra(
    pipeline: Pipeline, classes: Sequence[ModelClass], leave_out_unserved: bool
) -> tuple[ModelClass, ...]:
    """The `classes` for which a `pipeline` can compute nonlinear spectra. See `served_classes`."""

    def require_spectra(model_class: ModelClass, values: Parameters) -> None:
        with blamed_on(model_class, values):
            pipeline.predict(model_class, values, np.random.default_rng(0)).require_spectra()

    def refusal_of(model_class: ModelClass) -> UnservedError | None:
        if model_class.theory is None:
            return None
        compute = partial(require_spectra, model_class)
        return _refusal_over_prior(model_class, pipeline.priors(model_class), compute)

    return served_classes(classes, refusal_of, leave_out_unserved)
