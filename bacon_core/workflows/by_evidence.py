"""Verdicts from the Bayesian evidence, for data that a model's network does not match."""

import logging
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy.special import softmax

from bacon_core import registry
from bacon_core.classifier.model import TWO_CLASSES, Model
from bacon_core.classifier.verdicts.verdict import CATCH_ALL, Verdict, named, with_probabilities
from bacon_core.data.data import Data
from bacon_core.data.sky_data import SkyData
from bacon_core.errors import BaconError
from bacon_core.inference.comparison import Comparison
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.workflows.fit import fit
from bacon_core.workflows.model_settings import origin_of

log = logging.getLogger("bacon")

_WORTH_A_NETWORK = 10  # Spectra.
_ERROR_DRAWS = 400


def evidence_verdicts(model: Model, spectra: Sequence[Data], jobs: int | None) -> list[Verdict]:
    """A verdict on each spectrum, with the classes, priors and theory error of a model.

    Args:
        model: The model. One that was trained on folders of files has the default priors, and one
            that was trained without our theory error has the standard one.
        spectra: The data.
        jobs: Worker processes; by default one per core.
    """
    if len(spectra) >= _WORTH_A_NETWORK:
        log.warning("'bacon run --like FILE' trains a network, which judges many spectra faster.")
    return [evidence_verdict(model, data, jobs, data.notes) for data in spectra]


def evidence_verdict(
    model: Model, data: Data | SkyData, jobs: int | None, notes: tuple[str, ...]
) -> Verdict:
    """The verdict, with these `notes`, on one spectrum or on `data` on the sky."""
    verdict = Verdict(
        file=data.name,
        method="evidence",
        status="error",
        caution=model.caution if model.theory_error else None,
        notes=notes,
        data=data if isinstance(data, Data) else None,
        model=model,
    )
    error = TheoryError.from_json(model.theory_error) if model.theory_error else TheoryError()
    try:
        if isinstance(data, Data):
            comparison = fit(data, theory_error=error, jobs=jobs, **_choices(model, SkyData()))
        else:
            comparison = fit(data=data.sets, jobs=jobs, **_choices(model, data))
    except BaconError as failure:
        return attrs.evolve(verdict, message=str(failure))
    return _judged(verdict, comparison)


def _choices(model: Model, sets: SkyData) -> dict[str, Any]:
    """The arguments of `fit` that give it the model's classes, priors and physics."""
    trained = model.training["dataset"]
    # A filter has no evidence. Its counterpart is that no class fits.
    names = [name for name in trained["classes"] if name != CATCH_ALL]
    choices: dict[str, Any] = {}
    if "settings" in trained:
        origin = origin_of(model, names, sets=sets)
        classes = origin.classes
        choices = {"prescription": origin.prescriptions, "config": origin.settings}
        if len(feedbacks := trained["settings"]["feedback"]) > 1:
            log.warning("A fit takes one feedback model, so the evidence uses %s.", feedbacks[0])
            choices["feedback"] = feedbacks[0]
    else:
        classes = [registry.model_classes.get(name) for name in names]
    parametric = [item for item in classes if not item.filter]
    if len(parametric) < 2:
        raise BaconError(
            "The model's network does not match it, and the evidence needs two classes with "
            "parameters. Use 'bacon fit', or train a network with 'bacon run --like'."
        )
    return {"classes": parametric, **choices}


def _judged(verdict: Verdict, comparison: Comparison) -> Verdict:
    warnings = (f"Warning: {warning}" for warning in comparison.warnings)
    verdict = attrs.evolve(verdict, notes=(*verdict.notes, *warnings))
    if comparison.favoured is None:
        message = f"None of the model's classes fits it. {comparison.misfit}"
        return attrs.evolve(verdict, status="unfamiliar", message=message)

    fits = comparison.classes.values()
    ln_evidences = np.array([result.log_evidence for result in fits])
    errors = np.array([result.log_evidence_error for result in fits])
    jitter = errors * np.random.default_rng(0).standard_normal((_ERROR_DRAWS, len(errors)))
    trials = np.vstack([ln_evidences, ln_evidences + jitter])
    classes = tuple(comparison.classes)
    if verdict.model.classes == TWO_CLASSES:
        lcdm = classes.index("lcdm")
        rest = np.logaddexp.reduce(np.delete(trials, lcdm, axis=1), axis=1)
        trials = np.column_stack([trials[:, lcdm], rest - np.log(len(classes) - 1)])
        classes = TWO_CLASSES
    probabilities = softmax(trials, axis=1)
    verdict = with_probabilities(verdict, classes, probabilities[0])
    return attrs.evolve(verdict, spread=named(classes, probabilities[1:].std(axis=0)))
