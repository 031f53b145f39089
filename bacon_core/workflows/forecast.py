"""What a survey, or any data, would detect: with no training, and no measurement."""

from typing import Any

import attrs
from threadpoolctl import threadpool_limits

from bacon_core.builtin import LCDM
from bacon_core.data.data import Data
from bacon_core.data.files.loading import Inputs
from bacon_core.data.files.options import FileOptions
from bacon_core.data.reading import read_data
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.data.survey import SurveyLike, get_survey
from bacon_core.datasets.build import Classes
from bacon_core.datasets.job import Job
from bacon_core.errors import BaconError, require_whole
from bacon_core.forecasting.experiments import Experiment, of_a_spectrum, of_the_sky, typical_data
from bacon_core.forecasting.outlook import Trial, outlook_of
from bacon_core.forecasting.result import Forecast
from bacon_core.likelihood.class_by_class import record_of
from bacon_core.likelihood.fit import parametric_classes
from bacon_core.likelihood.sky.setup import one_prescription, set_up, with_marginalised_nuisance
from bacon_core.likelihood.spectrum_setup import Prescriptions, SpectrumSetup
from bacon_core.prediction.theory_error.model import TheoryError, resolve_theory_error
from bacon_core.settings import Config, resolve_settings
from bacon_core.theory.components import Feedback, ModelClass
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR


def forecast(
    classes: Classes = None,
    *,
    survey: SurveyLike = "stage4",
    like: Inputs | Data | None = None,
    data: DataSets | None = None,
    theory_error: float | TheoryError | None = None,
    prescription: Prescriptions = None,
    feedback: str | Feedback | None = None,
    priors: str | None = None,
    config: Config = None,
    seed: int = 0,
    file_options: FileOptions | None = None,
) -> Forecast:
    """What `fit` would detect of each class, how it would limit it, and what it would confuse.

    Args:
        classes: Classes or their names; by default all that are installed. LCDM is always one.
        survey: The bins and the noise: a `Survey`, its name, or a TOML file.
        like: In its place, files or `Data` whose bins and noise to take.
        data: In its place, data sets on the sky, whose covariance to take.
        theory_error: As for `fit`.
        prescription: As for `fit`.
        feedback: As for `fit`.
        priors: As for `fit`. The true cosmology is at their medians. With "standard" and "survey",
            it is Planck's.
        config: `Settings`, or a TOML file of them.
        seed: Fixes the mocks.
        file_options: What the files of `like` do not say for themselves.
    """
    seed = require_whole("seed", seed, 0, 2**63)
    chosen = list(dict.fromkeys([LCDM, *parametric_classes(classes)]))
    if len(chosen) < 2:
        raise BaconError("A forecast needs a class besides lcdm. See 'bacon plugins'.")
    settings = resolve_settings(config, feedback=feedback, prior_set=priors)
    if like is None and file_options and file_options.says_anything:
        raise BaconError("Options such as --box describe the files of --like, which is missing.")
    if data is None:
        if not (like is None or isinstance(like, Data)):
            like = read_data(like, survey, file_options)
        layout = get_survey(survey) if like is None else like.layout
        error = resolve_theory_error(theory_error, layout.theory_error)
        setup = SpectrumSetup.create(
            typical_data(layout),
            chosen,
            settings,
            prescription,
            error,
            leave_out_unserved=classes is None,
        )
        chosen = list(setup.classes)
        first = setup.pipeline.prescriptions[0]
        ideal = SpectrumSetup.create(setup.data, chosen, settings, first, TheoryError(size=0))
        experiments = [of_a_spectrum(setup), of_a_spectrum(ideal)]
        job = Job.create(setup.pipeline, chosen, seed)
        record = record_of(job, setup.data.layout.to_json(), error.to_json())
    else:
        if like is not None or survey != "stage4":
            raise BaconError("Give one of --survey, --like and --data.")
        error = resolve_theory_error(theory_error, DEFAULT_THEORY_ERROR)
        sky = set_up(
            load_sky_data(data),
            chosen,
            settings,
            one_prescription(prescription),
            error_size=error.size,
            seed=seed,
            leave_out_unserved=classes is None,
        )
        sky = with_marginalised_nuisance(sky)
        chosen = [item for item in chosen if item.name in sky.job.classes]
        setups = [sky, attrs.evolve(sky, error_scale=0)] if sky.data.needs_spectra else [sky]
        experiments = [of_the_sky(one, chosen) for one in setups]
        record = record_of(sky.job, sky.describe(), {"kind": "boost", "size": error.size})
    return _forecast(experiments if error.size else experiments[:1], chosen, seed, record)


def _forecast(
    experiments: list[Experiment], classes: list[ModelClass], seed: int, record: dict[str, Any]
) -> Forecast:
    """For the first of the `experiments`. A second is the same without theory error."""
    with threadpool_limits(1):
        outlook, *ideal = (outlook_of(Trial.of(one, classes, seed)) for one in experiments)
    return Forecast(
        name=experiments[0].name,
        outlook=outlook,
        without_theory_error=next(iter(ideal), None),
        fiducial=experiments[0].fiducial,
        record=record,
    )
