"""Compares theories by their evidence, on a spectrum or on the sky."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import attrs
from loky import cpu_count

from bacon_core import registry, storage
from bacon_core.data.data import Data
from bacon_core.data.files.loading import Inputs
from bacon_core.data.files.options import FileOptions
from bacon_core.data.reading import read_data
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.data.survey import Survey, SurveyLike, get_survey
from bacon_core.datasets.build import MAX_JOBS, Classes
from bacon_core.datasets.job import Job
from bacon_core.errors import BaconError, require_whole, unknown_name
from bacon_core.likelihood import spectrum_fit
from bacon_core.likelihood.class_by_class import checkpoints_in, compared, for_each_class, record_of
from bacon_core.likelihood.comparison import Comparison
from bacon_core.likelihood.sky import sky_fit
from bacon_core.likelihood.sky.setup import one_prescription, set_up, with_marginalised_nuisance
from bacon_core.likelihood.spectrum_setup import Prescriptions, SpectrumSetup
from bacon_core.prediction.theory_error.model import TheoryError, resolve_theory_error
from bacon_core.settings import Config, Settings, resolve_settings
from bacon_core.storage import StrPath
from bacon_core.theory.components import Feedback, ModelClass
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR

log = logging.getLogger("bacon")

# Each worker has its own copy of the likelihood's matrices, so larger data take one process.
_MOST_BINS_FOR_WORKERS = 2000
_FIXED_NOISE = "Data have their bins and noise already. Give those options to read_data."
SAMPLERS = ("auto", "quick", "nautilus")


@attrs.frozen
class _Request:
    """What a fit needs whatever its data. `progress` is the folder for checkpoints.

    With `leave_out_unserved`, a class for which the data cannot be computed is not an error.
    """

    classes: list[ModelClass]
    leave_out_unserved: bool
    settings: Settings
    sampler: str
    seed: int
    jobs: int
    progress: Path | None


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
    """Fit every parametric class to a spectrum or to the sky, and compare their evidences.

    With `data`, the defaults are the priors "standard", the prescription and the feedback
    "hmcode", and of the theory error only the boost's.

    Args:
        files: One spectrum: a file, one file per redshift, a `Spectrum`, or `Data`.
        data: In place of `files`: names of data sets on the sky, or TOML files that describe them.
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
        sampler: For a spectrum: "quick", "nautilus", or "auto" for nautilus where the quick method
            fails its checks. The sky always takes nautilus, which with "auto" starts from the best
            fit, if descents find only one.
        seed: Fixes the sampler's random numbers.
        jobs: Worker processes; by default one per core.
        out: A new folder for fit.json, the samples and figures. If they cannot be written, that is
            logged, and the result is still returned. By default nothing is written.
        checkpoints: A folder in which nautilus keeps its progress, and resumes; by default `out`.
        file_options: What the files do not say for themselves.
    """
    require_whole("seed", seed, 0, 2**63)
    jobs = require_whole("jobs", cpu_count() if jobs is None else jobs, 1, MAX_JOBS)
    chosen = parametric_classes(classes)
    if sampler not in SAMPLERS:
        raise BaconError(unknown_name("sampler", sampler, SAMPLERS))
    if (files is None) == (data is None):
        raise BaconError("Give either the files of a spectrum, or --data. 'bacon data' lists sets.")
    settings = resolve_settings(config, feedback=feedback, prior_set=priors, exact=exact)
    if {"camb", "class", "react"} & set(settings.exact):
        log.warning("A class needs hundreds of spectra or more, so exact codes take hours.")
    progress = checkpoints or out
    folder = None if progress is None else Path(progress)
    request = _Request(chosen, classes is None, settings, sampler, int(seed), jobs, folder)

    with nullcontext() if out is None else storage.claimed(Path(out)):
        if data is not None:
            for_spectra = (
                survey != "stage4",
                free_amplitude,
                shot_noise is not None,
                k_max,
                sampler == "quick",
            )
            if any(for_spectra) or (file_options and file_options.says_anything):
                raise BaconError(
                    "Options for a spectrum, such as --survey or --box, do not go with --data."
                )
            size = resolve_theory_error(theory_error, DEFAULT_THEORY_ERROR).size
            comparison = _on_the_sky(request, data, prescription, size)
        else:
            assert files is not None
            spectrum, size = _spectrum(
                files, get_survey(survey, shot_noise=shot_noise), k_max, file_options
            )
            if isinstance(files, Data) and shot_noise is not None:
                raise BaconError(_FIXED_NOISE)
            error = resolve_theory_error(theory_error, size)
            comparison = _on_a_spectrum(request, spectrum, prescription, error, free_amplitude)
        _warn(comparison)
        try:
            if out is not None:
                log.info("The samples and the figures are in %s.", comparison.save(out))
        except BaconError as failure:
            log.error("%s The result's save() can write it elsewhere.", failure)
    return comparison


def _spectrum(
    files: Inputs | Data, survey: Survey, k_max: float | None, options: FileOptions | None
) -> tuple[Data, float]:
    """The spectrum, and the size of the theory error that goes with it."""
    if not isinstance(files, Data):
        return read_data(files, survey, options, k_max=k_max), survey.theory_error
    if k_max is not None or options is not None:
        raise BaconError(_FIXED_NOISE)
    return files, files.layout.theory_error


def _on_a_spectrum(
    request: _Request,
    data: Data,
    prescription: Prescriptions,
    error: TheoryError,
    free_amplitude: bool,
) -> Comparison:
    setup = SpectrumSetup.create(
        data,
        request.classes,
        request.settings,
        prescription,
        error,
        free_amplitude,
        request.leave_out_unserved,
    )
    data = setup.data
    measurement = setup.measurement
    job = Job.create(setup.pipeline, setup.classes, request.seed)
    record = record_of(job, data.layout.to_json(), error.to_json())
    seen = [storage.checksum({"values": data.values}), free_amplitude]
    probes = {name: [seen, record["versions"][f"class {name}"]] for name in job.classes}
    task = partial(spectrum_fit.fit_class, job, measurement, request.sampler)
    jobs = 1 if data.used.sum() > _MOST_BINS_FOR_WORKERS else request.jobs
    fits = for_each_class(task, checkpoints_in(request.progress, record, probes), jobs, "Fitting")
    return Comparison(data, compared(fits), record, measurement)


def _on_the_sky(
    request: _Request, data: DataSets, prescription: Prescriptions, error_size: float
) -> Comparison:
    sky = load_sky_data(data)
    setup = set_up(
        sky,
        request.classes,
        request.settings,
        one_prescription(prescription),
        error_size=error_size,
        seed=request.seed,
        leave_out_unserved=request.leave_out_unserved,
    )
    setup = with_marginalised_nuisance(setup)
    record = record_of(setup.job, setup.describe(), {"kind": "boost", "size": error_size})
    checkpoints = checkpoints_in(request.progress, record, setup.probes())
    task = partial(sky_fit.fit_class, setup, request.sampler)
    fits = for_each_class(task, checkpoints, request.jobs, "Fitting")
    return Comparison(setup.data, compared(fits), record)


def parametric_classes(classes: Classes) -> list[ModelClass]:
    """Those of the `classes` that have a likelihood; by default of all that are installed."""
    selected = registry.model_classes.select(classes)
    chosen = [item for item in selected if not item.filter]
    if len(chosen) < len(selected) and classes is not None:
        names = ", ".join(item.name for item in selected if item.filter)
        log.warning("Leaving out %s: a random filter has no parameters to fit.", names)
    if not chosen:
        raise BaconError("Give at least one class with a parametric theory.")
    return chosen


def _warn(comparison: Comparison) -> None:
    if comparison.favoured is None:
        log.warning("No class fits %s.", comparison.file)
    for warning in comparison.warnings:
        log.warning("Warning: %s", warning)
    if comparison.warnings:
        log.warning(
            "There the prior, not the data, limits the result, and the intervals may miss the "
            "truth. To widen it, give 'bacon fit' a --config file with [priors]."
        )
