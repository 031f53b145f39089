"""From users' files to `Data`, or to a spectrum on a survey's bins."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import attrs

from bacon_core.data.data import Data
from bacon_core.data.files import resampling
from bacon_core.data.files.loading import Inputs, load_sources
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.source import Source
from bacon_core.data.own_noise import own_data
from bacon_core.data.survey import Survey, SurveyLike, get_survey
from bacon_core.data.survey_noise import survey_data
from bacon_core.errors import BaconError
from bacon_core.theory.spectra import Spectrum

log = logging.getLogger("bacon")


def data_of(source: Source, survey: Survey, interpolate_in_z: bool = False) -> Data:
    """A `source` with its own noise or, if it states none, with that of the `survey`.

    Args:
        source: The files of one spectrum.
        survey: The bins and noise for files that state none.
        interpolate_in_z: Whether a smooth spectrum is taken to the survey's redshifts if it can be.
    """
    if source.error:
        raise BaconError(source.error)
    if source.states_noise:
        data = own_data(source)
    else:
        data = survey_data(source, get_survey(survey, k_max=source.k_max), interpolate_in_z)
    return attrs.evolve(data, notes=tuple(dict.fromkeys(data.notes)))


def announce(notes_by_name: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Log the notes on each named spectrum. One that holds for many of them is said once."""
    names_by_note = defaultdict(list)
    spectra = 0
    for name, notes in notes_by_name:
        spectra += 1
        for note in notes:
            names_by_note[note].append(name)
    for note, names in names_by_note.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        log.warning("%s", note if spectra == 1 else f"{names[0]}{others}: {note}")


def _only_source(files: Inputs, survey: Survey, options: FileOptions | None) -> Source:
    sources = load_sources(files, survey.z, options or FileOptions(), as_one=True)
    for source in sources:
        if source.error:
            raise BaconError(f"{source.name}: {source.error}")
    if len(sources) != 1:
        raise BaconError(f"Give one spectrum; these files hold {len(sources)}.")
    return sources[0]


def read_data(
    files: Inputs,
    survey: SurveyLike = "stage4",
    file_options: FileOptions | None = None,
    *,
    k_max: float | None = None,
) -> Data:
    """One spectrum on its own redshifts and bins, with its own noise.

    Args:
        files: One file, one file per redshift, or a `Spectrum`.
        survey: The bins and noise for files that state none: a `Survey`, its name, or a TOML file.
        file_options: What the files do not say for themselves, such as the side of their box.
        k_max: The highest wavenumber to use, in h/Mpc. By default it is the survey's or, for files
            with noise of their own, 2.4.
    """
    assumed = get_survey(survey)
    source = _only_source(files, assumed, (file_options or FileOptions()).up_to(k_max))
    try:
        data = data_of(source, assumed)
    except BaconError as error:
        raise BaconError(f"{source.name}: {error}") from error
    announce([(data.name, data.notes)])
    return data


def read_spectrum(
    files: Inputs,
    survey: SurveyLike = "stage4",
    file_options: FileOptions | None = None,
) -> Spectrum:
    """One spectrum on a survey's bins, without any errors that its files state.

    Args:
        files: One file, one file per redshift, or a `Spectrum`.
        survey: A `Survey`, its name, or a TOML file.
        file_options: What the files do not say for themselves.
    """
    wanted = get_survey(survey, k_max=file_options and file_options.k_max)
    source = _only_source(files, wanted, file_options)
    try:
        power, notes = resampling.on_bins(source, wanted.observable)
    except BaconError as error:
        raise BaconError(f"{source.name}: {error}") from error
    announce([(source.name, [*source.notes, *notes])])
    return Spectrum(wanted.k, wanted.z, power, (source.name,))
