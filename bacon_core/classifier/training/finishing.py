"""From examples to a saved model, for spectra and for data on the sky alike."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core import registry, storage
from bacon_core.classifier.architecture import layers_of, trainable_values
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.features import Features
from bacon_core.classifier.model import CHECKPOINT, DESCRIPTION, Model, load_model
from bacon_core.classifier.training.inputs import carry_over
from bacon_core.classifier.training.loop import (
    Checkpoint,
    ExampleSource,
    Progress,
    optimise,
    read_checkpoint,
    require_same_request,
)
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.data.layout import AnyLayout
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.extras import require_tensorflow
from bacon_core.theory.arrays import Array

log = logging.getLogger("bacon")


@attrs.frozen(kw_only=True, eq=False)
class Inputs:
    """The fields of a `Model` that depend on the kind of its data, and not on its weights."""

    layout: AnyLayout | SkyLayout
    features: Features
    familiarity: Familiarity
    fingerprints: Array
    ln_odds: Array | None = None


def train_once(
    folder: Path, request: dict[str, Any], train: Callable[[Checkpoint], Model]
) -> Model:
    """`train` a model and save it, unless the `folder` already holds that of this `request`."""
    if not any((folder / name).exists() for name in (DESCRIPTION, CHECKPOINT)):
        storage.require_vacant(folder)
    if (folder / DESCRIPTION).exists():
        model = load_model(folder)
        require_same_request(folder, {key: model.training.get(key) for key in request}, request)
        log.info("%s already holds this model.", folder)
        return model
    require_tensorflow()
    folder.mkdir(parents=True, exist_ok=True)
    with storage.locked(folder, wait=False):
        path = folder / CHECKPOINT
        model = train(Checkpoint(path, request, read_checkpoint(path, request)))
        model.save(folder)
        path.unlink()
    return model


def trained_model(
    examples: ExampleSource,
    choose_inputs: Callable[[], Inputs],
    recipe: Recipe,
    parent: Model | None,
    checkpoint: Checkpoint,
) -> Model:
    """A model that has learned the `examples`.

    Args:
        examples: What the network is shown.
        choose_inputs: Gives what it sees of them.
        recipe: How it is trained.
        parent: A model to start from, in place of random weights.
        checkpoint: Where to save after each stage, and what to resume from.
    """
    inputs = choose_inputs()
    features = inputs.features
    if parent:
        start = carry_over(parent, features, examples.sample.power)
        layers = (*parent.layers[:-1], attrs.evolve(parent.layers[-1], units=len(examples.outputs)))
    else:
        start = None
        layers = layers_of(recipe.network, features.reference.shape[-1], len(examples.outputs))

    weights, history = optimise(examples, recipe, layers, features, start, checkpoint)
    kept = min(history, key=lambda row: row.validation_loss)
    log.info(
        "Kept the weights of step %d (%d trainable values). Validation accuracy, with the theory "
        "error: %.1f%%.",
        kept.step,
        trainable_values(weights),
        100 * kept.validation_accuracy,
    )
    record = {
        "versions": {name: version(name) for name in (registry.CORE, "tensorflow")},
        "history": {
            column: [getattr(row, column) for row in history]
            for column in attrs.fields_dict(Progress)
        },
    }
    model = Model(
        outputs=examples.outputs,
        layers=layers,
        weights=weights,
        training=checkpoint.request | record,
        **attrs.asdict(inputs, recurse=False),
    )
    if "lcdm" not in model.outputs:
        return model
    lcdm = model.outputs.index("lcdm")
    validation = examples.validation
    probabilities, _ = model.predict(validation.power[validation.labels == lcdm])
    return attrs.evolve(model, p_lcdm_of_lcdm=np.sort(probabilities[:, lcdm]).astype(np.float32))
