"""The verdicts of a model's network."""

from collections.abc import Sequence

import attrs
import numpy as np

from bacon_core.classifier.model import Model
from bacon_core.classifier.verdicts.verdict import (
    CATCH_ALL,
    DIGITS,
    Verdict,
    named,
    with_probabilities,
)
from bacon_core.data.data import Data
from bacon_core.data.diagnosis import Misfit
from bacon_core.data.sky_data import SkyData
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.theory.arrays import Array


def network_verdicts(model: Model, spectra: Sequence[Data]) -> list[Verdict]:
    """What a `model` says of each of the `spectra`, which are on its bins."""
    if not spectra:
        return []
    blank = [
        Verdict(file=data.name, status="unfamiliar", notes=data.notes, data=data, model=model)
        for data in spectra
    ]
    return _judged(model, model, blank, np.array([data.values for data in spectra]))


def sky_verdict(model: Model, layout: SkyLayout, data: SkyData) -> Verdict:
    """What a `model` of the sky says of some `data`, which have its `layout`."""
    values = {name: data.sets[name].values[rows] for name, rows in layout.rows.items()}
    blank = Verdict(file=data.name, status="unfamiliar", notes=data.notes, model=model)
    vectors = layout.whitened(data, values)[None]
    return _judged(model, model.with_prior_sets(), [blank], vectors)[0]


def _judged(
    model: Model, informed: Model, blank: Sequence[Verdict], inputs: Array
) -> list[Verdict]:
    """The `blank` verdicts on these `inputs`, filled in.

    The probabilities are those of the `informed` model, which may know of more data than the
    `model`'s network is shown.
    """
    means, spreads = informed.predict(inputs)
    plain = means if informed is model else model.predict(inputs)[0]
    verdicts = []
    for row, (verdict, distance) in enumerate(zip(blank, model.distance(inputs), strict=True)):
        verdict = attrs.evolve(
            verdict,
            method="network",
            caution=model.caution,
            distance=round(float(distance), DIGITS),
        )
        if distance <= 1:
            verdict = attrs.evolve(
                with_probabilities(verdict, model.classes, means[row]),
                false_alarm_rate=model.false_alarm_rate(plain[row]),
                spread=named(model.classes, spreads[row]),
            )
            if verdict.label == CATCH_ALL and verdict.data:
                fault = _misfit(model, verdict.data).fault_of_simulation()
                verdict = attrs.evolve(verdict, message=fault)
        else:
            data = verdict.data
            cause = _misfit(model, data).likely_cause() if data else "'bacon fit' can say why."
            message = f"It is unlike anything the model was trained on. {cause}"
            verdict = attrs.evolve(verdict, message=message)
        verdicts.append(verdict)
    return verdicts


def _misfit(model: Model, data: Data) -> Misfit:
    features = model.features
    return Misfit(
        power=data.values, reference=features.reference, used=features.used, layout=model.survey
    )
