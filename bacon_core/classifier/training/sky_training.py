"""Train a model on theory vectors for survey data, adding new noise each time a vector is used."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.model import Model
from bacon_core.classifier.sky_features import SkyFeatures
from bacon_core.classifier.training.examples import held_out
from bacon_core.classifier.training.finishing import Inputs, train_once, trained_model
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.classifier.training.reshuffled import Reshuffled
from bacon_core.classifier.training.training_set import Examples
from bacon_core.datasets.sky_dataset import SkyDataset
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_INPUTS_PER_CLASS, _FURTHER_INPUTS = 2, 4
_FIXED_EXAMPLES = 20_000
# Stage IV data are often close to telling a weak theory from LCDM, so noise alone lifts some class
# above a probability of 0.5 in many LCDM mocks. A label for them must also be this rare in LCDM.
_MOST_FALSE_ALARMS = 0.01
_PARTS = 20  # Those examples are processed in this many parts, to save memory.


@attrs.frozen(eq=False)
class SkyExamples:
    """A source of training examples for survey data.

    Attributes:
        dataset: The stored theory vectors.
        outputs: The names of the classes, in the order of the network's outputs.
        seed: The random seed for the choice of draws and for the noise.
    """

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
        """The number of draws used for training, not counting the validation draws."""
        return sum(len(self._side(name, validation=False)) for name in self.outputs)

    def for_training(self, name: str) -> Array:
        """Return the vectors of the class `name` that are not reserved for validation."""
        return self.dataset.draws[name].vectors[self._side(name, validation=False)]

    def noise_free(self, validation: bool, count: int, rng: np.random.Generator) -> Examples:
        """Pick noise-free examples at random, with every class equally likely.

        Args:
            validation: True to pick from the validation draws, and False for the training draws.
            count: The number of examples.
            rng: The random generator.

        Returns:
            The theory vectors and the index of the class of each.
        """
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
        """A fixed sample of noisy training examples."""
        return self._noisy(False, _FIXED_EXAMPLES, np.random.default_rng([self.seed, 3]))

    @cached_property
    def validation(self) -> Examples:
        """A fixed sample of noisy examples from the draws that are reserved for validation."""
        return self._noisy(True, _FIXED_EXAMPLES, np.random.default_rng([self.seed, 1]))

    def batches(
        self, features: Callable[[Array], Array], size: int, stage: int, stages: int, steps: int
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the batches for one stage of training.

        Args:
            features: The function that converts examples into the inputs of the network.
            size: The number of examples per batch.
            stage: The index of this stage, starting from 0.
            stages: The total number of stages.
            steps: The number of batches in this stage.

        Yields:
            The inputs for one batch, and the index of the class of each example.
        """
        rng = Reshuffled([self.seed, 2, stage], steps)
        for _ in range(steps):
            examples = self._noisy(False, size, rng)
            yield features(examples.power), examples.labels


def _inputs(examples: SkyExamples, parent: Model | None) -> Inputs:
    """Choose the network's inputs from the `examples`, keeping those of any `parent` model."""
    earlier = parent and parent.features
    assert earlier is None or isinstance(earlier, SkyFeatures)
    count = _INPUTS_PER_CLASS * len(examples.outputs) + _FURTHER_INPUTS
    features = SkyFeatures.of(list(map(examples.for_training, examples.outputs)), count, earlier)
    seen, unseen = (
        np.vstack(list(map(features.departure, np.array_split(one.power, _PARTS))), dtype=float)
        for one in (examples.sample, examples.validation)
    )
    dataset = examples.dataset
    return Inputs(
        layout=dataset.layout,
        features=features,
        familiarity=Familiarity.of_vectors(seen, unseen),
        fingerprints=np.zeros((0, 4)),
        ln_odds=np.array([dataset.draws[name].ln_odds for name in examples.outputs]),
    )


def train_on_sky(
    dataset: SkyDataset, recipe: Recipe, seed: int, folder: Path, parent: Model | None = None
) -> Model:
    """Train a model for survey data and save it, unless the folder already contains that model.

    Args:
        dataset: The stored theory vectors.
        recipe: The training settings. They must specify the dense network.
        seed: The random seed for the examples and the initial weights.
        folder: The folder for the checkpoint and the finished model.
        parent: A model trained on some of the classes, whose weights are the starting point. By
            default the training starts from random weights.

    Returns:
        The trained model.
    """
    if recipe.network != "dense":
        raise BaconError(
            "Only the dense network can be trained on survey data. Use --network dense."
        )
    outputs = tuple(dict.fromkeys([*(parent.outputs if parent else ()), *dataset.draws]))
    examples = SkyExamples(dataset, outputs, seed)
    request = {
        "dataset": dataset.provenance,
        "prescriptions": dataset.provenance["settings"]["prescriptions"],
        "recipe": attrs.asdict(recipe),
        "seed": seed,
        "parent": parent and storage.checksum(parent.weights),
    }
    if dataset.provenance["is_planned"] or (parent and "most_false_alarms" in parent.training):
        request["most_false_alarms"] = _MOST_FALSE_ALARMS
    train = partial(trained_model, examples, partial(_inputs, examples, parent), recipe, parent)
    return train_once(folder, json.loads(json.dumps(request)), train)
