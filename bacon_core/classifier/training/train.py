"""Trains a model on a dataset."""

import json
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core import registry, storage
from bacon_core.classifier.architecture import layers_of
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.model import (
    Model,
    fingerprints_of,
)
from bacon_core.classifier.training.finishing import Inputs, train_once, trained_model
from bacon_core.classifier.training.inputs import choose_features
from bacon_core.classifier.training.recipe import Recipe, get_recipe
from bacon_core.classifier.training.sky_training import train_on_sky
from bacon_core.classifier.training.training_set import TrainingSet
from bacon_core.data.files.options import FileOptions
from bacon_core.data.layout import AnyLayout, Layout
from bacon_core.data.survey import SurveyLike, get_survey
from bacon_core.datasets.dataset import Dataset, prescription_index
from bacon_core.datasets.loading import open_dataset
from bacon_core.datasets.sky_dataset import is_sky_dataset, open_sky_dataset
from bacon_core.datasets.store import ARRAYS, arrays_of
from bacon_core.errors import BaconError, require_whole
from bacon_core.prediction.theory_error.model import TheoryError, resolve_theory_error
from bacon_core.prediction.theory_error.paper_curves import (
    ErrorCurves,
    PaperCurves,
    theory_error_curves,
)
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array
from bacon_core.theory.error_sizes import DEFAULT_BOOST_ERROR

log = logging.getLogger("bacon")

_FINGERPRINTS_PER_CLASS = 200


def train(
    dataset: StrPath,
    *,
    network: str | None = None,
    survey: SurveyLike | Layout = "stage4",
    seed: int = 0,
    out: StrPath = "bacon-model",
    recipe: str | Recipe = "robust",
    steps: int | None = None,
    prescription: str | Iterable[str] | None = None,
    two_class: bool = False,
    shot_noise: bool | None = None,
    k_max: float | None = None,
    theory_error: float | TheoryError | None = None,
    error_curves: ErrorCurves | None = None,
    file_options: FileOptions | None = None,
) -> Model:
    """Train a Bayesian network on a dataset's classes. An interrupted run resumes.

    Args:
        dataset: A folder from `build_dataset` or from a `run` on the sky, or one with a folder of
            spectrum files per class.
        network: "dense" or "cnn"; by default the recipe's.
        survey: The bins and noise: a `Survey`, its name, a TOML file, or the `layout` of `Data`.
        seed: Fixes the examples and the first weights.
        out: The folder to save the model in.
        recipe: "robust", "paper" or a `Recipe`.
        steps: Steps of gradient descent; by default the recipe's.
        prescription: Those of the dataset's to use; by default all.
        two_class: Tell only LCDM from the rest.
        shot_noise: Overrides the survey's.
        k_max: Overrides the survey's, in h/Mpc.
        theory_error: A size that overrides the survey's, or a whole `TheoryError`.
        error_curves: Use the paper's kind of error, with curves from this function of
            `(k, z, rng, count)`. It gives relative errors [count, z, k] for a size of 1.
        file_options: What the files of a folder do not say for themselves.
    """
    seed = require_whole("seed", seed, 0, 2**63)
    if file_options:  # The cut applies to the survey, and so to any kind of dataset.
        k_max = file_options.up_to(k_max).k_max
        file_options = attrs.evolve(file_options, k_max=None)
    if is_sky_dataset(dataset):
        for_spectra = (prescription, shot_noise, k_max, theory_error, error_curves)
        if survey != "stage4" or two_class or any(option is not None for option in for_spectra):
            raise BaconError(
                "Options for spectra, such as --survey, do not go with draws of the sky."
            )
        chosen_recipe = get_recipe(recipe, network, steps)
        return train_on_sky(open_sky_dataset(Path(dataset)), chosen_recipe, seed, Path(out))
    opened = open_dataset(dataset, file_options)
    names = registry.split_names(prescription) if isinstance(prescription, str) else prescription
    chosen_recipe = get_recipe(recipe, network, steps)
    observed: AnyLayout
    if not isinstance(survey, Layout):
        observed = get_survey(survey, shot_noise=shot_noise, k_max=k_max)
    elif shot_noise is None and k_max is None:
        observed = survey
    else:
        raise BaconError("A layout has its bins and noise already. Give k_max to read_data.")
    error: TheoryError | PaperCurves = resolve_theory_error(theory_error, observed.theory_error)
    if error_curves or chosen_recipe.errors == "curves":
        chosen_recipe = attrs.evolve(chosen_recipe, errors="curves")
        error = PaperCurves(error.size, error_curves or theory_error_curves)
    examples = TrainingSet(
        dataset=opened,
        names=tuple(opened.sizes),
        prescriptions=[prescription_index(opened, name) for name in names or opened.prescriptions],
        two_class=two_class,
        survey=attrs.evolve(observed, theory_error=error.size),
        theory_error=error,
        seed=seed,
    )
    return train_in_folder(examples, chosen_recipe, Path(out))


def train_in_folder(
    examples: TrainingSet, recipe: Recipe, folder: Path, parent: Model | None = None
) -> Model:
    """Train a model and save it, unless the folder holds this very model already.

    Args:
        examples: What the network is shown.
        recipe: How it is trained.
        folder: Where the checkpoints and the model go.
        parent: A model to start from, in place of random weights.
    """
    layers_of(recipe.network, len(examples.survey.k), len(examples.outputs))
    train = partial(trained_model, examples, partial(_inputs, examples, recipe), recipe, parent)
    return train_once(folder, _request(examples, recipe, parent), train)


def _fingerprints(examples: TrainingSet) -> Array:
    pool = examples.pool()
    rows = np.hstack([rows[:_FINGERPRINTS_PER_CLASS] for rows in pool.rows])
    return fingerprints_of(pool.ln_power(rows))


def _request(examples: TrainingSet, recipe: Recipe, parent: Model | None) -> dict[str, Any]:
    """All that decides the result, as JSON."""
    request = {
        "dataset": examples.dataset.provenance,
        "spectra": storage.checksum({"fingerprints": _fingerprints(examples).round(3)}),
        "prescriptions": examples.prescription_names,
        "two_class": examples.two_class,
        "survey": examples.survey.to_json(),
        "recipe": attrs.asdict(recipe),
        "theory_error": examples.theory_error.to_json(),
        "seed": examples.seed,
        "parent": parent and storage.checksum(parent.weights),
    }
    return json.loads(json.dumps(request))


def _warn_of_missing_terms(dataset: Dataset) -> None:
    settings = dataset.provenance.get("settings")
    if settings is None:
        log.warning(
            "%s has no separate boosts or feedback, so of the theory error training uses the code "
            "error alone.",
            dataset.folder,
        )
    elif arrays_of(settings) != ARRAYS:
        log.warning(
            "%s has format 1, so every boost gets an error of %g, and its feedback gets none and "
            "is never left out. A new dataset gives a model that is safer on other codes.",
            dataset.folder,
            DEFAULT_BOOST_ERROR,
        )


def _inputs(examples: TrainingSet, recipe: Recipe) -> Inputs:
    if recipe.errors == "codes":
        _warn_of_missing_terms(examples.dataset)
    sample = examples.sample
    features = choose_features(examples, sample.power, recipe)
    fingerprints = _fingerprints(examples)
    seen = np.concatenate([sample.power, examples.validation.power])
    labels = np.concatenate([sample.labels, examples.validation.labels])
    return Inputs(
        layout=examples.survey,
        features=features,
        familiarity=Familiarity.fit(seen, labels, features, examples.survey),
        fingerprints=fingerprints,
    )
