"""A mock measurement of one class at one point, with noise and theory error."""

from collections.abc import Mapping

import attrs
import numpy as np

from bacon_core import registry, toml_files
from bacon_core.data.data import Data
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.data.survey import SurveyLike, get_survey
from bacon_core.errors import BaconError, require_whole
from bacon_core.forecasting.experiments import typical_data
from bacon_core.likelihood.sky.model import BOOST_MODES
from bacon_core.likelihood.sky.setup import SkySetup, one_prescription, set_up
from bacon_core.likelihood.spectrum_setup import Prescriptions, SpectrumSetup
from bacon_core.prediction.blame import blamed_on, describe_values
from bacon_core.prediction.draws import generator
from bacon_core.prediction.fiducial import fiducial_values
from bacon_core.prediction.parameters import by_known_names, with_changes
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.theory_error.log_spectra import LogSpectra
from bacon_core.prediction.theory_error.model import TheoryError, resolve_theory_error
from bacon_core.settings import Config, resolve_settings
from bacon_core.theory.components import Feedback, ModelClass
from bacon_core.theory.cosmology import COSMOLOGICAL_PARAMETERS
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR
from bacon_core.theory.observables import DataVector


def mock(
    model_class: str | ModelClass,
    /,
    *,
    survey: SurveyLike = "stage4",
    like: Data | None = None,
    data: DataSets | None = None,
    theory_error: float | TheoryError | None = None,
    prescription: Prescriptions = None,
    feedback: str | Feedback | None = None,
    priors: str | None = None,
    config: Config = None,
    seed: int = 0,
    **parameters: float,
) -> Data | dict[str, DataVector]:
    """One measurement, as `forecast` assumes them: `Data`, or for the sky what `fit` takes as data.

    Args:
        model_class: A class, or its name.
        survey: The bins and the noise: a `Survey`, its name, or a TOML file.
        like: In its place, `Data` whose bins and noise to take.
        data: In its place, data sets on the sky.
        theory_error: As for `fit`. With 0 the mock has only noise.
        prescription: As for `fit`.
        feedback: As for `fit`.
        priors: As for `fit`.
        config: `Settings`, or a TOML file of them.
        seed: Fixes the noise and the theory error.
        **parameters: As for `predict`. One that is left out is as in a forecast.
    """
    chosen = registry.model_classes.get(model_class)
    rng = generator(require_whole("seed", seed, 0, 2**63), "mock", 0)
    settings = resolve_settings(config, feedback=feedback, prior_set=priors)
    if data is None:
        layout = get_survey(survey) if like is None else like.layout
        error = resolve_theory_error(theory_error, layout.theory_error)
        setup = SpectrumSetup.create(typical_data(layout), [chosen], settings, prescription, error)
        return _of_a_spectrum(setup, chosen, _point(setup.pipeline, chosen, parameters), rng)
    if like is not None or survey != "stage4":
        raise BaconError("Give either a survey, or data on the sky.")
    sky = load_sky_data(data)
    # A mock has every value, whatever cuts a fit would make.
    whole = attrs.evolve(chosen, screened_lensing=False)
    sky_setup = set_up(
        sky,
        [whole],
        settings,
        one_prescription(prescription),
        error_size=resolve_theory_error(theory_error, DEFAULT_THEORY_ERROR).size,
        seed=seed,
        leave_out_unserved=False,
    )
    return _of_the_sky(sky_setup, whole, parameters, rng)


def _point(
    pipeline: Pipeline, model_class: ModelClass, given: Mapping[str, float]
) -> dict[str, float]:
    priors = pipeline.priors(model_class)
    values = fiducial_values(pipeline, priors)
    limit = model_class.lcdm_limit or {}
    values |= {name: limit.get(name, priors[name].centre) for name in model_class.priors}
    known = [*COSMOLOGICAL_PARAMETERS, *values]
    changes = by_known_names(f"parameter of {model_class.name}", given, known)
    return with_changes(values, {name: toml_files.number(name, changes[name]) for name in changes})


def _of_a_spectrum(
    setup: SpectrumSetup,
    model_class: ModelClass,
    values: dict[str, float],
    rng: np.random.Generator,
) -> Data:
    with blamed_on(model_class, values):
        factors = setup.pipeline.compute(model_class, values, rng)
    data = setup.data
    parts = (data.observable.average(part)[None] for part in attrs.astuple(factors, recurse=False))
    truth = setup.measurement.theory_error.draw(LogSpectra.of(*parts), rng)[0]
    note = f"A mock of {model_class.name} for {data.layout.name}, at {describe_values(values)}"
    return attrs.evolve(data, name="mock", values=data.noise.observe(truth, rng), notes=(note,))


def _of_the_sky(
    setup: SkySetup, model_class: ModelClass, given: Mapping[str, float], rng: np.random.Generator
) -> dict[str, DataVector]:
    model = setup.model(model_class)
    sky = setup.data
    nuisance, physical = sky.split(given)
    point = _point(model.pipeline, model_class, physical)
    values = fiducial_values(model.pipeline, setup.nuisance_priors) | point
    values |= sky.drawn_nuisance(rng) | nuisance
    error = rng.standard_normal(BOOST_MODES)
    note = f"It is a mock of {model_class.name}, at {describe_values(point)}"
    sets = {}
    for name, (vector, changes) in model.theory(model.predict(values), values).items():
        real = sky.sets[name]
        noise = np.linalg.cholesky(real.covariance) @ rng.standard_normal(len(vector))
        sets[name] = attrs.evolve(real, values=vector + error @ changes + noise, notes=(note,))
    return sets
