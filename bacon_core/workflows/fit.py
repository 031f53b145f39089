"""Compares theories by their evidence, on a spectrum, on the sky, or on both."""

import logging
import math
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import attrs
from loky import cpu_count

from bacon_core import storage
from bacon_core.data.data import Data
from bacon_core.data.files.loading import Inputs
from bacon_core.data.files.options import FileOptions
from bacon_core.data.reading import read_data
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.data.survey import SurveyLike, get_survey
from bacon_core.errors import BaconError, require_whole, unknown_name
from bacon_core.forward.study import Choices, Prescriptions, Study, parametric_classes, set_up
from bacon_core.inference import nested, quick
from bacon_core.inference.class_by_class import compared, for_each_class
from bacon_core.inference.class_fit import ClassFit
from bacon_core.inference.comparison import Comparison
from bacon_core.inference.fitting import FURTHER_MODES, fit_class, with_fixed_errors
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.processes import MAX_JOBS
from bacon_core.registry import Classes
from bacon_core.settings import Config, resolve_settings
from bacon_core.storage import StrPath
from bacon_core.theory.components import Feedback

log = logging.getLogger("bacon")

SAMPLERS = ("auto", quick.NAME, nested.NAME)

# Each worker has its own copy of the likelihood's matrices, so larger data take one process.
_MOST_BINS_FOR_WORKERS = 2000
# A class is not worth nested sampling if its ln evidence is this far below another's, or if its
# p-value is this small.
_NEGLIGIBLE_LN_B = 12.0
_HOPELESS_P_VALUE = 1e-4


def fit(
    files: Inputs | Data | None = None,
    *,
    data: DataSets | None = None,
    classes: Classes = None,
    survey: SurveyLike = "stage4",
    free_amplitude: bool = False,
    shot_noise: bool | None = None,
    k_max: float | None = None,
    theory_error: float | TheoryError | None = None,
    prescription: Prescriptions = None,
    feedback: str | Feedback | None = None,
    priors: str | None = None,
    config: Config = None,
    exact: str | Iterable[str] = (),
    sampler: str = "auto",
    seed: int = 0,
    jobs: int | None = None,
    out: StrPath | None = None,
    checkpoints: StrPath | None = None,
    file_options: FileOptions | None = None,
) -> Comparison:
    """Fit every parametric class to a spectrum, to the sky or to both, and compare their evidences.

    With `data` alone, the defaults are the priors "standard", and the prescription and the feedback
    "hmcode". Data on the sky take only the boost's error, unless a whole `TheoryError` is given.

    Args:
        files: One spectrum: a file, one file per redshift, a `Spectrum`, or `Data`.
        data: Data sets on the sky: their names, TOML files that describe them, or `DataVector`s.
        classes: Classes or their names; by default all that are installed, filters aside.
        survey: The bins and noise for files that state none: a `Survey`, its name, or a TOML file.
        free_amplitude: Marginalise over a factor per redshift, as an unknown linear bias requires.
        shot_noise: Overrides the survey's.
        k_max: The highest wavenumber to use, in h/Mpc, in place of the survey's or of 2.4.
        theory_error: A size that overrides the survey's, or a whole `TheoryError`.
        prescription: The formulas for nonlinear LCDM that the spectrum may be built on. By default
            the evidence is summed over all that are installed; with no theory error, it is ee2's.
        feedback: A model of baryonic feedback, or "none". By default it is "flexible".
        priors: The named set of priors: "broad", "planck", "paper", "standard" or "survey". The
            default is "broad" for a spectrum.
        config: `Settings`, or a TOML file of them. The data supply the grids.
        exact: Slow codes to use in place of the fast stages, such as camb. A fit then takes hours.
        sampler: "quick", "nautilus", or "auto" for nautilus wherever the quick sampler cannot
            vouch for the evidence of a class that matters.
        seed: Fixes the sampler's random numbers.
        jobs: Worker processes. By default there is one per core, unless the fit is too short.
        out: A new folder for fit.json, the samples and figures. If they cannot be written, that is
            logged, and the result is still returned. By default nothing is written.
        checkpoints: A folder in which nautilus keeps its progress, and resumes; by default `out`.
        file_options: What the files do not say for themselves.
    """
    seed = require_whole("seed", seed, 0, 2**63)
    jobs = jobs if jobs is None else require_whole("jobs", jobs, 1, MAX_JOBS)
    chosen = parametric_classes(classes)
    if sampler not in SAMPLERS:
        raise BaconError(unknown_name("sampler", sampler, SAMPLERS))
    if files is None and data is None:
        raise BaconError("Give the files of a spectrum, --data, or both. 'bacon data' lists sets.")
    for_spectra = (survey != "stage4", free_amplitude, shot_noise is not None, k_max)
    if files is None and (any(for_spectra) or (file_options and file_options.says_anything)):
        raise BaconError(
            "Options for a spectrum, such as --survey or --box, do not go with --data."
        )
    settings = resolve_settings(config, feedback=feedback, prior_set=priors, exact=exact)
    if {"camb", "class", "react"} & set(settings.exact):
        log.warning("A class needs hundreds of spectra or more, so exact codes take hours.")
        jobs = jobs or cpu_count()
    choices = Choices(
        settings=settings,
        prescription=prescription,
        theory_error=theory_error,
        seed=seed,
        free_amplitude=free_amplitude,
        leave_out_unserved=classes is None,
    )

    with nullcontext() if out is None else storage.claimed(Path(out)):
        spectrum = _spectrum(files, survey, shot_noise, k_max, file_options)
        study = set_up(spectrum, load_sky_data(data), chosen, choices)
        progress = checkpoints or out
        files_of_progress = _checkpoints(study, Path(progress)) if progress else {}
        study = with_fixed_errors(study)
        fits = _fit_classes(study, sampler, files_of_progress, jobs)
        comparison = Comparison(
            study, compared(fits), study.record(), tuple(files_of_progress.values())
        )
        _warn(comparison)
        try:
            if out is not None:
                log.info("The samples and the figures are in %s.", comparison.save(out))
        except BaconError as failure:
            log.error("%s The result's save() can write it elsewhere.", failure)
    return comparison


def _spectrum(
    files: Inputs | Data | None,
    survey: SurveyLike,
    shot_noise: bool | None,
    k_max: float | None,
    options: FileOptions | None,
) -> Data | None:
    """The spectrum, with the size of the theory error that goes with it."""
    if files is None or isinstance(files, Data):
        if files and not (shot_noise is None and k_max is None and options is None):
            raise BaconError(
                "Data have their bins and noise already. Give those options to read_data."
            )
        return files
    observed = get_survey(survey, shot_noise=shot_noise)
    data = read_data(files, observed, options, k_max=k_max)
    return attrs.evolve(data, layout=attrs.evolve(data.layout, theory_error=observed.theory_error))


def _checkpoints(study: Study, folder: Path) -> dict[str, Path]:
    """For each class, the file of its progress. Its name ties it to all that decides that fit."""
    return {
        name: folder / storage.CHECKPOINTS / f"{name}-{fingerprint[:16]}.h5"
        for name, fingerprint in study.fingerprints().items()
    }


def _fit_one(study: Study, sampler: str, checkpoints: Mapping[str, Path], name: str) -> ClassFit:
    return fit_class(study, sampler, name, checkpoints.get(name))


def _fit_classes(
    study: Study, sampler: str, checkpoints: Mapping[str, Path], jobs: int | None
) -> dict[str, ClassFit]:
    """The fit of each class, by the `sampler` that a user chose."""
    if max(len(block.values) for block in study.blocks) > _MOST_BINS_FOR_WORKERS:
        jobs = 1
    names = list(study.classes)
    fits = {}
    if sampler != nested.NAME:
        task = partial(_fit_one, study, quick.NAME, checkpoints)
        fits = for_each_class(task, names, jobs, "Fitting")
        names = [name for name in names if sampler == "auto" and _needs_nautilus(name, fits)]
    for name in (name for name in names if name in fits):
        log.warning("%s: %s, so nautilus takes over, for some minutes.", name, fits[name].doubt)
    if names:
        task = partial(_fit_one, study, nested.NAME, checkpoints)
        fits |= for_each_class(task, names, jobs or cpu_count(), "Nested sampling")
    return fits


def _needs_nautilus(name: str, fits: Mapping[str, ClassFit]) -> bool:
    """Whether the quick fit of one class is in doubt, and the class could matter."""
    own = fits[name]
    vouched = [one.log_evidence for one in fits.values() if one.doubt is None]
    is_outclassed = own.log_evidence < max(vouched, default=-math.inf) - _NEGLIGIBLE_LN_B
    if own.doubt == FURTHER_MODES:  # Its evidence and its p-value may be those of a lesser mode.
        return True
    return own.doubt is not None and not is_outclassed and own.p_value > _HOPELESS_P_VALUE


def _warn(comparison: Comparison) -> None:
    if comparison.favoured is None:
        log.warning("No class fits %s.", comparison.file)
    for warning in comparison.warnings:
        log.warning("Warning: %s", warning)
    for name, result in comparison.classes.items():
        if result.doubt:
            log.warning("The evidence of %s is rough, because %s.", name, result.doubt)
    if comparison.warnings:
        log.warning(
            "There the prior, not the data, limits the result, and the intervals may miss the "
            "truth. To widen it, give 'bacon fit' a --config file with [priors]."
        )
