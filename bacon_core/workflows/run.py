"""Build datasets, train a model, evaluate it and write a report, all in one call."""

import json
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.classifier.architecture import layers_of
from bacon_core.classifier.evaluation.evaluate import evaluate
from bacon_core.classifier.evaluation.plots import plot_history
from bacon_core.classifier.model import DESCRIPTION, Model, load_model
from bacon_core.classifier.training.recipe import Recipe, get_recipe
from bacon_core.classifier.training.sky_training import train_on_sky
from bacon_core.classifier.training.train import train
from bacon_core.classifier.training.training_set import MIN_SPECTRA
from bacon_core.data.binning import MAX_BINS, Binning
from bacon_core.data.data import Data
from bacon_core.data.files.loading import Inputs, load_sources
from bacon_core.data.files.options import FileOptions
from bacon_core.data.layout import AnyLayout, Layout
from bacon_core.data.reading import announce, data_of
from bacon_core.data.sky_data import DataSets, load_sky_data, sources_of
from bacon_core.data.survey import Survey, SurveyLike, get_survey
from bacon_core.datasets.build import DEFAULT_SIZE, MAX_SIZE, build_dataset, fresh_size
from bacon_core.datasets.resuming import require_no_more, stored_settings, with_stored_choices
from bacon_core.errors import BaconError, require_whole
from bacon_core.extras import require_tensorflow
from bacon_core.forward.study import Choices, parametric_classes
from bacon_core.prediction.compatibility import classes_with_spectra
from bacon_core.prediction.pipeline import DEFAULT_FEEDBACK, Pipeline
from bacon_core.processes import MAX_JOBS
from bacon_core.registry import Classes, feedback_models, model_classes
from bacon_core.settings import Config, Settings, resolve_settings
from bacon_core.storage import StrPath
from bacon_core.theory.components import Feedback, ModelClass
from bacon_core.theory.grids import DATASET_K, PUBLISHED_Z
from bacon_core.theory.prior_sets import DEFAULT_PRIOR_SET
from bacon_core.workflows.classify import classify
from bacon_core.workflows.run_results import Run, SkyRun
from bacon_core.workflows.sky_datasets import train_and_test_draws

log = logging.getLogger("bacon")

# Much of the scatter of Stage IV data is systematic error, which is drawn only once for each stored
# vector. A vector is then worth few independent examples, so the prior on the weights counts more.
_NOISE_DRAWS_OF_PLANNED_SURVEYS = 3.0


def run(
    classes: Classes = None,
    *,
    size: int = DEFAULT_SIZE,
    out: StrPath = "bacon-run",
    prescription: str | Iterable[str] | None = None,
    feedback: str | Iterable[str | Feedback] | None = None,
    priors: str | None = None,
    network: str = "dense",
    survey: SurveyLike = "stage4",
    like: Inputs | Data | None = None,
    data: DataSets | None = None,
    steps: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    config: Config = None,
    exact: str | Iterable[str] = (),
    file_options: FileOptions | None = None,
) -> Run:
    """Build a dataset, train a model on it, and score the model on separate test data.

    The scores include the effect of the theory error. If a run is interrupted, call this function
    again to resume it. The run then keeps the prescriptions, feedback and priors with which it
    started.

    Args:
        classes: The classes, or their names. By default all installed classes are used.
        size: The number of training spectra per class.
        out: The output folder. It receives the datasets `train` and `test`, the folder `model`, the
            report and the figures.
        prescription: The names of the prescriptions for the nonlinear LCDM spectrum. By default all
            installed prescriptions are used.
        feedback: One or more models of baryonic feedback, or "none". The default is "flexible".
        priors: The name of the prior set: "broad", "planck", "paper", "standard" or "survey".
            The default for spectra is "broad".
        network: The architecture of the neural network, either "dense" or "cnn".
        survey: The bins and noise for which to train. Give a `Survey`, the name of one, or a TOML
            file.
        like: Spectrum files or a `Data` object whose bins and noise are used instead. If there are
            several spectra, the first is used. Files that do not specify their noise get the noise
            of `survey`.
        data: Survey data sets to train for, in any form that `fit` accepts. The defaults of `fit`
            for survey data then apply. The model is trained on the combined data vector, and is
            then used to classify the measured values. If a survey is only planned, the
            priors and the feedback have the defaults for spectra, and nothing is classified.
        steps: The number of gradient descent steps. By default it is chosen from `size`.
        seed: The random seed for the parameter draws and the training.
        jobs: The number of worker processes. By default there is one per core.
        config: A `Settings` object, or the path of a TOML settings file.
        exact: The names of slow, exact codes to use in place of the fast approximations,
            such as "camb", "class", "ee2" or "react".
        file_options: A `FileOptions` with the information that the files in `like` do not contain,
            such as their units or redshifts.

    Returns:
        A `Run` with the trained `model`, its `evaluation` and the output `folder`. If `data` is
        given and measured, the result is a `SkyRun`, which also has the `verdict` on its values.

    Raises:
        BaconError: If there are fewer than two classes, if options for spectra are combined with
            `data`, or if `out` contains a different run.
    """
    folder = Path(out)
    if data is not None:
        if (
            like
            or survey != "stage4"
            or network != "dense"
            or (file_options and file_options.says_anything)
        ):
            raise BaconError(
                "Options for spectra, such as --like or --survey, cannot be used with --data."
            )
        require_tensorflow()
        choices = Choices(
            settings=resolve_settings(config, exact=exact, feedback=feedback, prior_set=priors),
            prescription=prescription,
            seed=require_whole("seed", seed, 0, 2**63),
            leave_out_unserved=classes is None,
        )
        jobs = jobs if jobs is None else require_whole("jobs", jobs, 1, MAX_JOBS)
        recipe = get_recipe("robust", None, steps)
        return _run_on_sky(data, parametric_classes(classes), choices, size, recipe, jobs, folder)

    chosen = model_classes.select(classes)
    require_whole("size", size, MIN_SPECTRA, MAX_SIZE)
    if len(chosen) < 2:
        raise BaconError(
            "A classifier needs at least two classes. Run 'bacon plugins' to list the classes."
        )
    recipe = get_recipe("robust", network, steps)
    observed = _layout(get_survey(survey), like, file_options or FileOptions())
    stored = stored_settings(folder / "train")
    settings = resolve_settings(config, exact=exact, feedback=feedback, prior_set=priors)
    settings = with_stored_choices(settings, stored)
    settings = _covering(settings, observed)
    prescription = stored.get("prescriptions") if prescription is None else prescription
    pipeline = Pipeline.create(settings, prescription, chosen)
    pipeline.require_flat("Without --data, the command run")
    chosen = classes_with_spectra(pipeline, chosen, leave_out_unserved=classes is None)
    layers_of(recipe.network, len(observed.k), len(chosen))
    if not (folder / "train").is_dir():
        storage.require_vacant(folder)
    require_no_more(folder / "train", (item.name for item in chosen), size, folder)
    if (folder / "model" / DESCRIPTION).exists():
        trained = load_model(folder / "model").training["dataset"]["classes"]
        if {name: trained[name]["size"] for name in trained} != {c.name: size for c in chosen}:
            raise BaconError(
                f"{folder} contains a run with different classes or a different size. Choose "
                "another folder with --out."
            )
    else:
        require_tensorflow()

    build = partial(build_dataset, chosen, prescription=prescription, jobs=jobs, config=settings)
    log.info("Step 1 of 3: computing spectra for %s.", ", ".join(item.name for item in chosen))
    build(size=size, seed=seed, out=folder / "train")
    build(size=fresh_size(size), seed=seed + 1, out=folder / "test")
    log.info("Step 2 of 3: training the network.")
    model = train(folder / "train", survey=observed, recipe=recipe, seed=seed, out=folder / "model")
    return _scored(model, folder)


def _run_on_sky(
    data: DataSets,
    classes: list[ModelClass],
    choices: Choices,
    size: int,
    recipe: Recipe,
    jobs: int | None,
    folder: Path,
) -> Run:
    if not (folder / "train").is_dir():
        storage.require_vacant(folder)
    log.info(
        "Step 1 of 3: computing theory vectors for %s.", ", ".join(item.name for item in classes)
    )
    sets = load_sky_data(data)
    if sets.planned:
        # A planned survey has only mocks, whose cosmology is not that of today's CMB. The network
        # therefore reads the CMB too, and is trained over priors that do not rely on it.
        sets = sets.with_inputs(sets.sets)
        choices = attrs.evolve(choices, settings=_for_planned_surveys(choices.settings))
        recipe = attrs.evolve(recipe, noise_draws=_NOISE_DRAWS_OF_PLANNED_SURVEYS)
    study, draws, _ = train_and_test_draws(
        sets, sources_of(data), classes, choices, size, jobs, folder
    )
    log.info("Step 2 of 3: training the network.")
    model = train_on_sky(draws, recipe, choices.seed, folder / "model")
    scored = _scored(model, folder)
    if sets.planned:
        return scored
    result = SkyRun(model, scored.evaluation, folder, *classify(data=data, model=model))
    storage.write_text(folder / "report.txt", f"{result}\n")
    verdict = result.to_json() | study.record()
    storage.write_text(folder / "verdict.json", json.dumps(verdict, indent=1))
    return result


def _for_planned_surveys(settings: Settings) -> Settings:
    """Fill in the default priors and feedback of spectra, where the `settings` choose none.

    Stage IV lensing can tell the feedback of HMcode from that of many simulations, so a network
    that knew only that model would mistake the difference for a fifth force.
    """
    feedback = settings.feedback
    if feedback is None and DEFAULT_FEEDBACK in feedback_models.names():
        feedback = (DEFAULT_FEEDBACK,)
    return attrs.evolve(
        settings, prior_set=settings.prior_set or DEFAULT_PRIOR_SET, feedback=feedback
    )


def _scored(model: Model, folder: Path) -> Run:
    """Score the `model` on the dataset `test` in the run's `folder`, and write the report there."""
    log.info("Step 3 of 3: evaluating the model on the test dataset.")
    evaluation = evaluate(folder / "test", model=model, plot=folder)
    plot_history(model, folder / "training.png")
    storage.write_text(folder / "report.txt", f"{evaluation}\n")
    storage.write_text(folder / "evaluation.json", json.dumps(evaluation.to_json(), indent=1))
    return Run(model, evaluation, folder)


def _layout(survey: Survey, like: Inputs | Data | None, options: FileOptions) -> AnyLayout:
    if like is None:
        if options.describes_files:
            raise BaconError(
                "Options such as --box describe the files given with --like. Add --like, or "
                "remove those options."
            )
        return get_survey(survey, k_max=options.k_max)
    if isinstance(like, Data):
        return like.layout
    source, *others = load_sources(like, survey.z, options)
    try:
        data = data_of(source, survey)
    except BaconError as error:
        raise BaconError(f"{source.name}: {error}") from error
    if others:
        log.info(
            "Found %d spectra. The bins and noise are taken from the first, %s.",
            1 + len(others),
            data.name,
        )
    announce([(data.name, data.notes)])
    if data.values.size > MAX_BINS:
        raise BaconError(
            f"The spectrum has too many bins. A network can use at most {MAX_BINS}, counted over "
            "all wavenumbers and redshifts."
        )
    return attrs.evolve(data.layout, theory_error=survey.theory_error)


def _covering(settings: Settings, survey: AnyLayout) -> Settings:
    """Return settings whose k and z grids cover the survey.

    A grid that was left at its default is adapted to the survey. A grid that the user chose is
    checked here, before any spectra are computed.
    """
    if settings.redshifts == PUBLISHED_Z:
        settings = attrs.evolve(settings, redshifts=survey.z)
    if settings.k is None and (isinstance(survey, Layout) or survey.k[0] < DATASET_K[0] * 0.999):
        settings = attrs.evolve(settings, k=survey.observable.nodes)
    grid = Binning(np.array(settings.k or DATASET_K), np.array(settings.redshifts))
    try:
        survey.observable.interpolator(grid)
    except BaconError as error:
        raise BaconError(
            "The wavenumbers and redshifts in the settings do not cover the survey "
            f"{survey.name}. {error}"
        ) from error
    return settings
