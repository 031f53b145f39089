"""One verdict per spectrum: by a network where one matches the data, and else by the evidence."""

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
    """A verdict for each spectrum, with no noise added. One bad file stops no other.

    The model's network answers for data with its redshifts, bins and noise. For any other, the
    evidence answers, over the model's classes and with its priors.

    Args:
        files: Spectrum files, folders of them, `Spectrum` objects, or `Data`.
        data: In their place, data sets on the sky, for a model from `run` with such data.
        model: "stage4", "bacon2", a model's folder, or a `Model`.
        two_class: Ask only "LCDM or not?", at even prior odds.
        jobs: Worker processes for the evidence; by default one per core.
        file_options: What the files do not say for themselves.
    """
    loaded = load_model(model).two_class() if two_class else load_model(model)
    if (files is None) == (data is None):
        raise BaconError("Give either the files of spectra, or --data.")
    if files is None:
        if file_options and file_options.says_anything:
            raise BaconError("Options for a spectrum, such as --box, do not go with --data.")
        return [_of_the_sky(loaded, load_sky_data(data), jobs)]
    return _of_spectra(loaded, _read(files, loaded, file_options or FileOptions()), jobs)


def _of_the_sky(model: Model, data: SkyData, jobs: int | None) -> Verdict:
    if not isinstance(model.layout, SkyLayout):
        raise BaconError(
            "This model is for spectra. 'bacon run --data' trains one for data on the sky, which "
            "--model then names; 'bacon fit --data' needs none."
        )
    difference = model.layout.mismatch(data)
    if difference is None:
        return sky_verdict(model, model.layout, data)
    from bacon_core.workflows.by_evidence import evidence_verdict  # It loads the solvers.

    note = f"{difference}, so the evidence answers."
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
                f"Its {difference} are not those of the model's network, so the evidence answers."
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
    """Each spectrum as `Data`, or the verdict that it cannot be read."""
    items = [files] if isinstance(files, str | PathLike | Spectrum | Data) else list(files)
    unread = [item for item in items if not isinstance(item, Data)]
    if not unread:
        return [item for item in items if isinstance(item, Data)]
    if len(unread) < len(items):
        raise BaconError("Give either Data or files, and not both in one call.")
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
    """A file that states no noise takes the model's, as far as it has the model's bins."""
    layout = model.survey
    if isinstance(layout, Survey):
        return data_of(source, layout, interpolate_in_z=True)
    if source.error or source.states_noise or not _covers(source, model):
        return data_of(source, get_survey())
    power, notes = resampling.on_bins(source, layout.observable)
    notes.append("It states no noise, so the model's was assumed.")
    return Data(name=source.name, layout=layout, values=power, notes=(*source.notes, *notes))


def _covers(source: Source, model: Model) -> bool:
    bins = model.survey.observable
    if not (bins.lies_among(source.z) or resampling.can_interpolate(source, bins.z)):
        return False
    ends = np.array([snapshot.k[[0, -1]] for snapshot in source.around(bins.z)])
    highest = min(ends[:, 1].min(), source.k_max or np.inf)
    return bool(ends[:, 0].max() <= bins.k[0] * 1.001 and highest >= bins.k[-1] / 1.001)
