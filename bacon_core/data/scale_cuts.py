"""Apply scale cuts to lensing data for classes in which the lensing potential is screened."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from bacon_core.data.sky_data import SkyData
from bacon_core.errors import BaconError, SolverError, UnphysicalError
from bacon_core.prediction.error_reports import report_theory_errors
from bacon_core.prediction.prediction import Prediction
from bacon_core.prediction.spectrum import predict
from bacon_core.settings import Settings
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.observables import DataVector, GaussianNuisance, SpectrumObservable
from bacon_core.theory.panels import Panel
from bacon_core.theory.priors import Prior
from bacon_core.theory.references import Reference

log = logging.getLogger("bacon")

HARMLESS_CHI2 = 1.0
"""The largest Delta chi2 that screening may cause in a data set after the scale cuts.

It is evaluated at the corners of the central 95% of the priors of a class.
"""

_ENDS = (0.025, 0.975)


@attrs.frozen(eq=False, slots=False)
class _SomeRows(SpectrumObservable):
    """An observable that keeps only the `kept_rows` of the `whole` observable."""

    whole: SpectrumObservable
    kept_rows: Array
    k: Array
    z: Array

    @property
    def priors(self) -> Mapping[str, Prior]:
        return self.whole.priors

    @property
    def marginalised(self) -> tuple[GaussianNuisance, ...]:
        return self.whole.marginalised

    @property
    def realistic_priors(self) -> Mapping[str, Prior]:
        return self.whole.realistic_priors

    @property
    def fitted_parameters(self) -> int:
        return self.whole.fitted_parameters

    @property
    def panels(self) -> list[Panel]:
        panels = (panel.within(self.kept_rows) for panel in self.whole.panels)
        return [panel for panel in panels if panel]

    @property
    def symbols(self) -> Mapping[str, str]:
        return self.whole.symbols

    @property
    def references(self) -> Sequence[Reference]:
        return self.whole.references

    def project(self, prediction: Prediction, power: Array, nuisance: Parameters) -> Array:
        return self.whole.project(prediction, power, nuisance)[:, self.kept_rows]


def harmless_rows(changes: Array, covariance: Array) -> Array:
    """Return the indices of the rows that pass the scale cuts.

    Rows are removed until each of the `changes[case, row]` has a chi2 of at most `HARMLESS_CHI2`
    for this `covariance`. As in DES Collaboration 2019 (arXiv:1810.02499), the row that contributes
    most is removed first.
    """
    precision = np.linalg.inv(covariance)
    kept = np.ones(len(covariance), bool)
    while kept.any():
        weighted = changes @ precision
        chi2 = np.sum(weighted * changes, axis=1)
        if chi2.max() <= HARMLESS_CHI2:
            break
        gains = weighted[chi2.argmax(), kept] ** 2 / np.diag(precision)[kept]
        row = np.flatnonzero(kept)[gains.argmax()]
        precision -= np.outer(precision[row], precision[row] / precision[row, row])
        kept[row] = False
    return np.flatnonzero(kept)


def _at_the_corners(model_class: ModelClass, priors: Mapping[str, Prior]) -> list[Prediction]:
    """Predict a class at each viable corner of its priors, for the Planck cosmology."""
    settings = Settings(prior_set="planck", feedback="none")
    predictions = []
    for corner in itertools.product(_ENDS, repeat=len(model_class.priors)):
        fractions = dict(zip(model_class.priors, corner, strict=True))
        values = model_class.sampler({name: priors[name] for name in fractions}, fractions)
        with suppress(UnphysicalError, SolverError), report_theory_errors(model_class, values):
            options: dict[str, Any] = {"prescription": "hmcode", "config": settings, **values}
            prediction = predict(model_class, **options)
            prediction.power(1.0, 0.0)
            predictions.append(prediction)
    return predictions


def with_harmless_scales(
    data: SkyData, classes: Sequence[tuple[ModelClass, Mapping[str, Prior]]]
) -> SkyData:
    """Apply the scale cuts that are needed for classes with screened lensing.

    Args:
        data: The data sets.
        classes: The classes to be fitted, each with its priors.

    Returns:
        The data sets after the cuts. They are unchanged if no class has screened lensing.
    """
    screened = [(item, priors) for item, priors in classes if item.screened_lensing]
    if not (screened and data.needs_spectra):
        return data
    predictions = [one for pair in screened for one in _at_the_corners(*pair)]
    names = " and ".join(item.name for item, _ in screened)
    sets = dict(data.sets)
    for name, one in data.sets.items():
        if not isinstance(one.observable, SpectrumObservable):
            continue
        nuisance = data.nuisance_of(name, {})
        changes = [one.observable.screening(prediction, nuisance) for prediction in predictions]
        if not changes or changes[0] is None:
            continue
        rows = harmless_rows(np.array(changes), one.covariance)
        if not len(rows):
            raise BaconError(
                f"Screening in {names} affects the lensing on every scale of {name}, so the scale "
                "cuts leave no values. Leave out this data set or the screened classes."
            )
        note = (
            f"Scale cuts keep {len(rows)} of {len(one.values)} values, because lensing is "
            f"screened in {names}."
        )
        log.warning("%s: %s", name, note)
        sets[name] = _only(one, one.observable, rows, note)
    return SkyData(sets)


def _only(data: DataVector, whole: SpectrumObservable, rows: Array, note: str) -> DataVector:
    return attrs.evolve(
        data,
        observable=_SomeRows(whole, rows, whole.k, whole.z),
        values=data.values[rows],
        covariance=data.covariance[np.ix_(rows, rows)],
        labels=tuple(data.labels[row] for row in rows) if data.labels else (),
        notes=(*data.notes, note),
    )
