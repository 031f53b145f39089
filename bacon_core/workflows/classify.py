"""Classify spectra or survey data with a trained network, or else by the Bayesian evidence."""

import logging
from collections.abc import Iterable
from os import PathLike

import attrs
import numpy as np

from bacon_core.classifier.model import Model, ModelLike, load_model
from bacon_core.classifier.verdicts.by_network import network_verdicts, sky_verdict
from bacon_core.classifier.verdicts.verdict import Verdict
from bacon_core.data.data import Data
from bacon_core.data.files import resampling
from bacon_core.data.files.loading import Inputs, load_sources
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.source import Source
from bacon_core.data.layout import mismatch
from bacon_core.data.reading import announce, data_of
from bacon_core.data.sky_data import DataSets, SkyData, load_sky_data
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.data.survey import Survey, get_survey
from bacon_core.errors import BaconError
from bacon_core.theory.spectra import Spectrum

log = logging.getLogger("bacon")


def classify(
    files: Inputs | Data | Iterable[Data] | None = None,
    *,
    data: DataSets | None = None,
    model: ModelLike = "stage4",
    two_class: bool = False,
    jobs: int | None = None,
    file_options: FileOptions | None = None,
) -> list[Verdict]:
    """Return the probability of each class for one or more spectra, or for survey data.

    The model's neural network is used if the data have the redshifts, bins and noise for which it
    was trained. Otherwise the probabilities come from the Bayesian evidence of the model's classes,
    computed with the model's priors. No noise is added to the data.

    A file that cannot be read gets a verdict with the status "error", and the other files are still
    classified.

    Args:
        files: The spectra to classify. Give spectrum files, folders of such files, `Spectrum`
            objects or `Data` objects.
        data: Survey data sets to classify instead of `files`. The model must have been trained on
            survey data, by calling `run` with `data`.
        model: The model to use. A `Model`, the folder of a saved model, or the name of a shipped
            model ("stage4", "stage4-sky" or "bacon2").
        two_class: If true, distinguish only between LCDM and all the other classes combined. The
            two alternatives have equal prior probabilities.
        jobs: The number of worker processes used to compute the evidence. By default there is one
            per core.
        file_options: A `FileOptions` with the information that the spectrum files do not contain,
            such as their units or redshifts.

    Returns:
        A list with one `Verdict` for each spectrum, in the order given. For survey data, the list
        contains a single verdict.

    Raises:
        BaconError: If both `files` and `data` are given, or neither is, or if the model was trained
            on spectra and is given survey data, or the reverse.
    """
    loaded = load_model(model).two_class() if two_class else load_model(model)
    if (files is None) == (data is None):
        raise BaconError("Give either spectrum files or survey data (--data), but not both.")
    if files is None:
        if file_options and file_options.says_anything:
            raise BaconError(
                "Options that describe a spectrum, such as --box, cannot be used with --data."
            )
        return [_of_the_sky(loaded, load_sky_data(data).measured(), jobs)]
    return _of_spectra(loaded, _read(files, loaded, file_options or FileOptions()), jobs)


def _of_the_sky(model: Model, data: SkyData, jobs: int | None) -> Verdict:
    if not isinstance(model.layout, SkyLayout):
        raise BaconError(
            "This model was trained for spectra, so it cannot classify survey data. Train a "
            "model with 'bacon run --data' and pass it to --model, or use 'bacon fit --data', "
            "which needs no model. For mocks of Euclid and the CMB, use --model stage4-sky."
        )
    difference = model.layout.mismatch(data)
    if difference is None:
        return sky_verdict(model, model.layout, data)
    from bacon_core.workflows.by_evidence import evidence_verdict  # It loads the solvers.

    note = f"{difference}, so the Bayesian evidence is used instead of the network."
    log.warning("%s", note)
    return evidence_verdict(model, data, jobs, (*data.notes, note))


def _of_spectra(loaded: Model, spectra: list[Data | Verdict], jobs: int | None) -> list[Verdict]:
    read = {index: item for index, item in enumerate(spectra) if isinstance(item, Data)}
    verdicts = {index: item for index, item in enumerate(spectra) if isinstance(item, Verdict)}
    matching = {}
    others = {}
    for index, data in read.items():
        difference = mismatch(loaded.survey, data.layout, loaded.features.reference)
        if difference is None:
            matching[index] = data
        else:
            note = (
                f"The {difference} of this spectrum differ from those for which the network was "
                "trained, so the Bayesian evidence is used instead."
            )
            others[index] = attrs.evolve(data, notes=(*data.notes, note))
    announce((data.name, data.notes) for data in (matching | others).values())

    verdicts.update(zip(matching, network_verdicts(loaded, list(matching.values())), strict=True))
    if others:
        from bacon_core.workflows.by_evidence import evidence_verdicts  # It loads the solvers.

        by_evidence = evidence_verdicts(loaded, list(others.values()), jobs)
        verdicts.update(zip(others, by_evidence, strict=True))
    return [verdicts[index] for index in sorted(verdicts)]


def _read(
    files: Inputs | Data | Iterable[Data], model: Model, options: FileOptions
) -> list[Data | Verdict]:
    """Return each spectrum as `Data`, or as a verdict with an error if it cannot be read."""
    items = [files] if isinstance(files, str | PathLike | Spectrum | Data) else list(files)
    unread = [item for item in items if not isinstance(item, Data)]
    if not unread:
        return [item for item in items if isinstance(item, Data)]
    if len(unread) < len(items):
        raise BaconError(
            "Data objects cannot be mixed with files in one call. Classify them separately."
        )
    spectra: list[Data | Verdict] = []
    for source in load_sources(unread, model.survey.z, options):
        try:
            spectra.append(_data(source, model))
        except BaconError as error:
            spectra.append(
                Verdict(
                    file=source.name,
                    status="error",
                    message=str(error),
                    caution=model.caution,
                    notes=source.notes,
                    model=model,
                )
            )
    return spectra


def _data(source: Source, model: Model) -> Data:
    """Read one spectrum.

    If it does not specify its noise and it covers the model's bins, it gets the model's noise.
    """
    layout = model.survey
    if isinstance(layout, Survey):
        return data_of(source, layout, interpolate_in_z=True)
    if source.error or source.states_noise or not _covers(source, model):
        return data_of(source, get_survey())
    power, notes = resampling.on_bins(source, layout.observable)
    notes.append("The spectrum does not specify its noise, so the model's noise was assumed.")
    return Data(name=source.name, layout=layout, values=power, notes=(*source.notes, *notes))


def _covers(source: Source, model: Model) -> bool:
    bins = model.survey.observable
    if not (bins.lies_among(source.z) or resampling.can_interpolate(source, bins.z)):
        return False
    ends = np.array([snapshot.k[[0, -1]] for snapshot in source.around(bins.z)])
    highest = min(ends[:, 1].min(), source.k_max or np.inf)
    return bool(ends[:, 0].max() <= bins.k[0] * 1.001 and highest >= bins.k[-1] / 1.001)
