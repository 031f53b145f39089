"""The training loop: stages of gradient descent, each ending in validation and a checkpoint."""

import itertools
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import attrs
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from bacon_core import storage
from bacon_core.classifier.architecture import Layer, Weights, draw_weights, logits
from bacon_core.classifier.model import (
    THRESHOLD,
    prefixed,
    softmax,
    under,
)
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.classifier.training.training_set import Examples
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

log = logging.getLogger("bacon")

_EXAMPLES_PER_STAGE = 200_000
_STAGES = (5, 50)
_VALIDATION_NETWORKS = 5
_EXAMPLES_AT_ONCE = 1000


class ExampleSource(Protocol):
    """What the loop needs of a `TrainingSet`, which describes each member."""

    @property
    def seed(self) -> int: ...

    @property
    def spectra(self) -> int: ...

    @property
    def windows(self) -> int: ...

    @property
    def outputs(self) -> tuple[str, ...]: ...

    @property
    def sample(self) -> Examples: ...

    @property
    def validation(self) -> Examples: ...

    def batches(
        self, features: Callable[[Array], Array], size: int, stage: int, stages: int, steps: int
    ) -> Iterator[tuple[Array, Array]]: ...


def require_same_request(folder: Path, stored: Any, request: Any) -> None:
    """Refuse a `request` that differs from the one `stored` in a model's `folder`."""
    if found := list(storage.differences(stored, request)):
        raise BaconError(
            f"{folder} holds a model trained otherwise: {'; '.join(found[:4])}. "
            "Choose another folder with --out."
        )


def read_checkpoint(path: Path, request: Any) -> dict[str, Array]:
    """A checkpoint of this very request; empty if there is none, or if it is damaged."""
    if not path.exists():
        return {}
    try:
        saved = storage.read_arrays(path)
    except BaconError as error:
        log.warning("%s. Training starts again.", error)
        return {}
    require_same_request(path.parent, json.loads(str(saved["request"])), request)
    return saved


@attrs.frozen(eq=False)
class Checkpoint:
    """The file that a run saves to, the `request` that it serves, and what it held at the start."""

    path: Path
    request: Any
    saved: dict[str, Array]


@attrs.frozen
class Progress:
    """Where training stood at the end of one stage."""

    step: float
    training_loss: float
    validation_loss: float
    validation_accuracy: float


def _in_parts(function: Callable[[Array], Array], examples: Array) -> Array:
    """A `function` of many `examples`, taken a few at a time to spare memory."""
    starts = range(0, len(examples), _EXAMPLES_AT_ONCE)
    return np.concatenate([function(examples[s : s + _EXAMPLES_AT_ONCE]) for s in starts])


def validate(
    layers: tuple[Layer, ...], weights: Weights, inputs: Array, labels: Array
) -> tuple[float, float]:
    """The cross-entropy and the accuracy of a network, averaged over a few draws of its weights.

    Args:
        layers: The network's layers.
        weights: The distribution of its weights.
        inputs: The features of the validation examples.
        labels: Their classes.
    """
    rng = np.random.default_rng(0)
    networks = [draw_weights(weights, rng) for _ in range(_VALIDATION_NETWORKS)]

    def probabilities(part: Array) -> Array:
        return np.mean([softmax(logits(layers, network, part)) for network in networks], axis=0)

    mean = _in_parts(probabilities, inputs)
    right = mean[np.arange(len(labels)), labels].astype(float)
    return float(-np.log(right + 1e-12).mean()), float(np.mean(right > THRESHOLD))


def _stages(examples: ExampleSource, recipe: Recipe) -> list[range]:
    """The steps of each stage."""
    steps = recipe.steps_for(examples.spectra)
    count = np.clip(steps * recipe.batch_for(examples.spectra) // _EXAMPLES_PER_STAGE, *_STAGES)
    count = min(max(count, examples.windows), steps)
    edges = np.linspace(0, steps, count + 1).astype(int)
    return [range(first, last) for first, last in itertools.pairwise(edges)]


def optimise(
    examples: ExampleSource,
    recipe: Recipe,
    layers: tuple[Layer, ...],
    features: Callable[[Array], Array],
    start: Weights | None,
    checkpoint: Checkpoint,
) -> tuple[Weights, list[Progress]]:
    """Train a network. Return the weights of lowest validation loss, and each stage's progress.

    Args:
        examples: What it is shown.
        recipe: The number of steps, the batch and the learning rate.
        layers: The network.
        features: Turns spectra into its inputs.
        start: The weights to begin from; by default random ones.
        checkpoint: Where to save after each stage, and what to resume from.
    """
    from bacon_core.classifier.training.flipout import Network

    stages = _stages(examples, recipe)
    steps = stages[-1].stop
    batch_size = recipe.batch_for(examples.spectra)
    validation_inputs = _in_parts(features, examples.validation.power)
    shape = validation_inputs.shape[1:]
    network = Network(layers, shape, recipe.noise_draws * examples.spectra, examples.seed)

    saved = checkpoint.saved
    history = [Progress(*row) for row in saved.get("history", np.zeros(0)).tolist()]
    best = under("best", saved)
    done = int(history[-1].step) if history else 0
    if history:
        log.info("Resuming from step %d of %d.", done, steps)
        network.assign(under("current", saved))
        network.restore_optimiser(under("optimiser", saved))
    elif start:
        network.assign(start)

    bar = tqdm(total=steps, initial=done, desc="Training", mininterval=2)
    # NumPy makes the next batch on one core while TensorFlow has the others.
    with bar, threadpool_limits(1, "blas"):
        for index in range(len(history), len(stages)):
            stage = stages[index]
            batches = examples.batches(features, batch_size, index, len(stages), len(stage))
            losses = []
            for step, (inputs, labels) in zip(stage, batches, strict=True):
                losses.append(network.step(inputs, labels, recipe.rate_at(step / steps)))
                bar.update()
            weights = network.weights()
            loss, accuracy = validate(
                layers, weights, validation_inputs, examples.validation.labels
            )
            if not np.isfinite([loss, *losses]).all():
                raise BaconError("Training diverged. Lower the recipe's learning_rate.")
            if all(loss < earlier.validation_loss for earlier in history):
                best = weights
            history.append(Progress(float(stage.stop), float(np.mean(losses)), loss, accuracy))
            bar.set_postfix_str(f"validation accuracy {accuracy:.1%}", refresh=False)
            state = {
                "request": np.array(json.dumps(checkpoint.request)),
                "history": np.array([attrs.astuple(row) for row in history]),
                **prefixed("current", weights),
                **prefixed("best", best),
                **prefixed("optimiser", network.optimiser_state()),
            }
            storage.write_arrays(checkpoint.path, state)
    return best, history
