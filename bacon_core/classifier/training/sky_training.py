"""Trains a model on draws for data on the sky. Each draw is shown with fresh noise every time."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.features import SkyFeatures
from bacon_core.classifier.model import Model
from bacon_core.classifier.training.examples import held_out
from bacon_core.classifier.training.finishing import Inputs, train_once, trained_model
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.classifier.training.reshuffled import Reshuffled
from bacon_core.classifier.training.training_set import Examples
from bacon_core.datasets.sky_dataset import SkyDataset
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_COMPONENTS = 24
_FIXED_EXAMPLES = 20_000


@attrs.frozen(eq=False)
class SkyExamples:
    """The draws in a `dataset` of the classes `outputs`, as examples. A `seed` fixes the noise."""

    dataset: SkyDataset
    outputs: tuple[str, ...]
    seed: int
    windows = 1

    def _side(self, name: str, validation: bool) -> Array:
        return np.flatnonzero(
            held_out(np.arange(len(self.dataset.draws[name].vectors))) == validation
        )

    @cached_property
    def spectra(self) -> int:
        """The number of draws that train."""
        return sum(len(self._side(name, validation=False)) for name in self.outputs)

    def noise_free(self, validation: bool, count: int, rng: np.random.Generator) -> Examples:
        """`count` draws from one side of the split, among which every class is equally likely."""
        labels = np.sort(rng.integers(len(self.outputs), size=count)).astype(np.int32)
        counts = np.bincount(labels, minlength=len(self.outputs))
        vectors = [
            self.dataset.draws[name].vectors[rng.choice(self._side(name, validation), own)]
            for name, own in zip(self.outputs, counts, strict=True)
        ]
        return Examples(np.vstack(vectors), labels)

    def _noisy(self, validation: bool, count: int, rng: np.random.Generator) -> Examples:
        clean = self.noise_free(validation, count, rng)
        return Examples(
            clean.power + rng.standard_normal(clean.power.shape, np.float32), clean.labels
        )

    @cached_property
    def sample(self) -> Examples:
        """A fixed set of training examples."""
        return self._noisy(False, _FIXED_EXAMPLES, np.random.default_rng([self.seed, 3]))

    @cached_property
    def validation(self) -> Examples:
        """A fixed set of examples from the draws that are held out of training."""
        return self._noisy(True, _FIXED_EXAMPLES, np.random.default_rng([self.seed, 1]))

    def batches(
        self, features: Callable[[Array], Array], size: int, stage: int, stages: int, steps: int
    ) -> Iterator[tuple[Array, Array]]:
        """The network's inputs and labels, as for `TrainingSet.batches`."""
        rng = Reshuffled([self.seed, 2, stage], steps)
        for _ in range(steps):
            examples = self._noisy(False, size, rng)
            yield features(examples.power), examples.labels


def _inputs(examples: SkyExamples) -> Inputs:
    """The directions in which theories vary most, scaled so that the first class is round.

    Classes differ by small steps off the thin sheet on which LCDM lies, and by huge ones within it.
    In units of that class's own scatter, both are of a size that a network can learn.
    """
    clean = examples.noise_free(False, _FIXED_EXAMPLES, np.random.default_rng([examples.seed, 0]))
    first = clean.power[clean.labels == 0]
    mean = first.mean(axis=0)
    signal = np.atleast_2d(np.cov(first, rowvar=False))
    variance, directions = np.linalg.eigh(signal + np.eye(len(mean)))
    to_round = directions / np.sqrt(variance)
    offsets = (clean.power - mean) @ to_round
    # Without this, a few extreme draws would choose the directions.
    offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True) / 10, 1)
    strongest = np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1][:, :_COMPONENTS]
    features = SkyFeatures(mean, np.ones(len(mean), bool), whitening=to_round @ strongest)
    dataset = examples.dataset
    return Inputs(
        layout=dataset.layout,
        features=features,
        familiarity=Familiarity.of_vectors(features.departure(examples.validation.power)),
        fingerprints=np.zeros((0, 4)),
        ln_odds=np.array([dataset.draws[name].ln_odds for name in examples.outputs]),
    )


def train_on_sky(
    dataset: SkyDataset, recipe: Recipe, seed: int, folder: Path, parent: Model | None = None
) -> Model:
    """Train a model and save it, unless the folder holds this very model already.

    Args:
        dataset: The draws.
        recipe: How the network is trained. It must be the dense one.
        seed: Fixes the examples and the first weights.
        folder: Where the checkpoints and the model go.
        parent: A model of some of the classes, to start from in place of random weights.
    """
    if recipe.network != "dense":
        raise BaconError("Data on the sky take only the dense network.")
    outputs = tuple(dict.fromkeys([*(parent.outputs if parent else ()), *dataset.draws]))
    examples = SkyExamples(dataset, outputs, seed)
    request = {
        "dataset": dataset.provenance,
        "prescriptions": dataset.provenance["settings"]["prescriptions"],
        "recipe": attrs.asdict(recipe),
        "seed": seed,
        "parent": parent and storage.checksum(parent.weights),
    }
    train = partial(trained_model, examples, partial(_inputs, examples), recipe, parent)
    return train_once(folder, json.loads(json.dumps(request)), train)
