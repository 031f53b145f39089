"""A trained model, which is saved as a folder containing model.json and weights.npz."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.classifier.architecture import Layer, Weights, draw_weights, logits
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.features import Features
from bacon_core.classifier.sky_features import SkyFeatures
from bacon_core.data.layout import AnyLayout, Layout
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.data.survey import Survey
from bacon_core.errors import BaconError
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR

FORMAT = "BaCoN model"
FORMAT_VERSION = 5
# Only models of survey data need format 5, so models of spectra are written in format 3.
_FORMAT_FOR_SPECTRA = 3
DESCRIPTION = "model.json"
ARRAYS = "weights.npz"
CHECKPOINT = "checkpoint.npz"
SHIPPED = ("stage4", "stage4-sky", "bacon2")

WEIGHT_DRAWS = 100
THRESHOLD = 0.5
UNCLASSIFIED = "unclassified"
TWO_CLASSES = ("lcdm", "non-lcdm")
_CHUNK = 1024


def softmax(values: Array) -> Array:
    """Convert the logits `values` to probabilities that sum to 1 along the last axis."""
    exponentials = np.exp(values - values.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def winners(probabilities: Array) -> Array:
    """Return the index of each example's label, given `probabilities` with shape [..., class].

    If no class has a probability above 0.5, the index equals the number of classes.
    """
    decided = probabilities.max(axis=-1) > THRESHOLD
    return np.where(decided, probabilities.argmax(axis=-1), probabilities.shape[-1])


@attrs.frozen(kw_only=True, eq=False)
class Model:
    """A trained Bayesian neural network, with everything needed to apply it to data.

    A model is trained either for spectra or for a particular combination of survey data sets. Use
    `train`, `run` or `load_model` to get one.

    Attributes:
        outputs: The names of the classes that the network was trained to distinguish.
        layout: The data for which the network was trained. This is a `Survey`, the `Layout` of a
            user's spectrum files, or a `SkyLayout` for survey data.
        layers: The layers of the network.
        weights: The posterior distribution of the network's weights.
        features: The transformation from the data to the network's inputs.
        familiarity: The test of whether data resemble the training examples.
        fingerprints: A few values from some of the training spectra. `evaluate` uses them to detect
            that it has been given the training dataset.
        training: A record of how the model was trained, including the dataset's settings.
        p_lcdm_of_lcdm: The probabilities of lcdm that the model gave to the LCDM validation
            examples, in increasing order. They determine the false-alarm rate.
        pooled: True if all the classes other than LCDM are combined into one. See `two_class`.
        ln_odds: For a model of survey data, the log-odds of each class from the data sets that are
            used as priors. None for a model of spectra.
    """

    outputs: tuple[str, ...]
    layout: AnyLayout | SkyLayout
    layers: tuple[Layer, ...]
    weights: Weights
    features: Features
    familiarity: Familiarity
    fingerprints: Array
    training: dict[str, Any]
    p_lcdm_of_lcdm: Array | None = None
    pooled: bool = False
    ln_odds: Array | None = None

    @property
    def survey(self) -> AnyLayout:
        """The bins and noise of the spectra for which the model was trained.

        Raises:
            BaconError: If the model was trained for survey data.
        """
        if isinstance(self.layout, SkyLayout):
            raise BaconError(
                f"This model was trained for the survey data {self.layout.name}, not for spectra. "
                "Give it survey data, for example with 'bacon classify --data'."
            )
        return self.layout

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes for which the model returns probabilities, in order."""
        return TWO_CLASSES if self.pooled else self.outputs

    @property
    def theory_error(self) -> dict[str, Any] | None:
        """The `TheoryError` used in training, in its JSON form, or None if none was used.

        It is None, for example, if the model was trained with the error curves of Thummel et al.
        2024 instead.
        """
        stored = self.training.get("theory_error")
        return stored if stored and stored["kind"] == "codes" else None

    @property
    def caution(self) -> str | None:
        """A warning that the model may misclassify spectra from other codes, or None.

        The warning applies to a model of spectra that was trained with no `TheoryError`, or with
        one that is smaller than the standard size.
        """
        if isinstance(self.layout, SkyLayout):
            return None
        if self.theory_error is None:
            reason = "it was trained without the differences between codes"
        elif self.theory_error["size"] < DEFAULT_THEORY_ERROR:
            reason = "it was trained with less than the standard theory error"
        else:
            return None
        return (
            f"This model is not reliable for spectra from other codes: {reason}, so it can "
            "mistake numerical differences for new physics. The model stage4 allows for such "
            "differences."
        )

    def false_alarm_rate(self, probabilities: Array) -> float | None:
        """Return how often a true LCDM spectrum gets an LCDM probability this low or lower.

        The rate is measured on the LCDM validation examples, which include theory error and noise.
        The spectrum being tested counts as one more example, so the rate is never 0.

        Args:
            probabilities: The probability of each class for one spectrum, in the order of
                `classes`.

        Returns:
            The rate as a fraction, or None if the model did not store its validation results.
        """
        if self.p_lcdm_of_lcdm is None:
            return None
        return float(self._false_alarm_rates(probabilities))

    def _false_alarm_rates(self, probabilities: Array) -> Array:
        assert self.p_lcdm_of_lcdm is not None
        p_lcdm = probabilities[..., self.classes.index("lcdm")]
        if self.pooled:
            # Convert from even odds for LCDM back to equal prior odds for all the outputs.
            p_lcdm = p_lcdm / (p_lcdm + (1 - p_lcdm) * (len(self.outputs) - 1))
        lower = np.searchsorted(self.p_lcdm_of_lcdm, p_lcdm, side="right")
        return (lower + 1) / (len(self.p_lcdm_of_lcdm) + 1)

    def labels(self, probabilities: Array) -> Array:
        """Return the index of each example's label, which is the number of classes if it has none.

        A label needs a probability above 0.5. If the model limits its false alarms, a label other
        than lcdm also needs a false-alarm rate within that limit.

        Args:
            probabilities: The probabilities, with the shape [..., class].
        """
        found = winners(probabilities)
        if (limit := self.training.get("most_false_alarms")) is None or "lcdm" not in self.classes:
            return found
        is_new_physics = found != self.classes.index("lcdm")
        is_doubtful = is_new_physics & (self._false_alarm_rates(probabilities) > limit)
        return np.where(is_doubtful, len(self.classes), found)

    def class_of(self, name: str) -> str | None:
        """Return the label that counts as correct for spectra from one class of a dataset.

        Args:
            name: The name of the class in the dataset.

        Returns:
            The same name, or None if the model does not have that class. A two-class model returns
            "non-lcdm" for every class other than "lcdm".
        """
        if self.classes == TWO_CLASSES:
            return TWO_CLASSES[name != "lcdm"]
        return name if name in self.classes else None

    def two_class(self) -> "Model":
        """Return a copy of the model that distinguishes only LCDM from all the other classes.

        Returns:
            A model with the classes "lcdm" and "non-lcdm", which have equal prior probabilities.

        Raises:
            BaconError: If lcdm is not one of the model's classes.
        """
        if "lcdm" not in self.outputs:
            raise BaconError("Two-class mode needs a model that has lcdm as one of its classes.")
        return attrs.evolve(self, pooled=True)

    def with_prior_sets(self) -> "Model":
        """Include the evidence from the data sets that are used as priors in the probabilities.

        This applies only to a model of survey data. Such data sets, for example the CMB, narrow the
        priors of the training draws but are not among the network's inputs.

        Returns:
            A copy of the model in which `ln_odds` has been added to the biases of the output layer.
        """
        bias = f"{len(self.layers) - 1}.bias"
        assert self.ln_odds is not None
        offsets = (self.ln_odds - self.ln_odds.max()).astype(np.float32)
        return attrs.evolve(self, weights={**self.weights, bias: self.weights[bias] + offsets})

    def scores(self, x: Array, weights: Weights) -> Array:
        """Compute the logits for one draw of the network's weights.

        Args:
            x: The network's inputs, as returned by `features`.
            weights: The weights to use.

        Returns:
            The logits, with shape [example, class].
        """
        values = logits(self.layers, weights, x)
        if not self.pooled:
            return values
        lcdm = self.outputs.index("lcdm")
        rest = np.logaddexp.reduce(np.delete(values, lcdm, axis=1), axis=1)
        return np.column_stack([values[:, lcdm], rest - np.log(len(self.outputs) - 1)])

    @cached_property
    def _networks(self) -> list[Weights]:
        # The seed is fixed so that the same input always gives the same output.
        rng = np.random.default_rng(0)
        return [draw_weights(self.weights, rng) for _ in range(WEIGHT_DRAWS)]

    def _samples(self, power: Array) -> Iterator[Array]:
        for start in range(0, len(power), _CHUNK):
            x = self.features(power[start : start + _CHUNK])
            yield np.array([softmax(self.scores(x, weights)) for weights in self._networks], float)

    def predict(self, power: Array) -> tuple[Array, Array]:
        """Compute the probability of each class for a batch of examples.

        Args:
            power: The spectra in (Mpc/h)^3, with shape [example, z, k], on the bins `survey.z` and
                `survey.k`. A model of survey data instead takes the vectors returned by
                `SkyLayout.whitened`, with shape [example, value].

        Returns:
            The mean and the standard deviation of the probabilities over draws of the network's
            weights. Both arrays have shape [example, class].
        """
        parts = [(sample.mean(axis=0), sample.std(axis=0)) for sample in self._samples(power)]
        mean, spread = zip(*parts, strict=True)
        return np.concatenate(mean), np.concatenate(spread)

    def distance(self, power: Array) -> Array:
        """Compute how far each example lies from the training examples.

        Args:
            power: The spectra or data vectors, in the same form as for `predict`.

        Returns:
            One distance per example. A value above 1 means that the example is unfamiliar, so its
            probabilities should not be trusted.
        """
        leading = logits(self.layers, self.weights, self.features(power)).argmax(axis=1)
        return self.familiarity.distance(self.features.departure(power), leading)

    def save(self, folder: Path) -> None:
        """Write the model to a folder, as the files weights.npz and model.json.

        The file model.json is written last, so a folder that contains it has a complete model.

        Args:
            folder: The folder to write to.
        """
        features = attrs.asdict(self.features, filter=lambda _, value: value is not None)
        arrays = {
            "witnesses": self.fingerprints,
            "familiarity_mean": self.familiarity.mean,
            **prefixed("features", features),
            **prefixed("familiarity", self.familiarity.projections),
            **prefixed("weights", self.weights),
        }
        if self.familiarity.amplitudes is not None:
            arrays["familiar_amplitudes"] = self.familiarity.amplitudes
        if self.familiarity.remainder is not None:
            arrays["familiar_remainder"] = self.familiarity.remainder
        if isinstance(self.layout, Layout):
            arrays |= prefixed("layout", self.layout.to_arrays())
        is_sky = isinstance(self.layout, SkyLayout)
        arrays |= {"ln_odds": np.asarray(self.ln_odds)} if is_sky else {"k": self.survey.k}
        if self.p_lcdm_of_lcdm is not None:
            arrays["p_lcdm_of_lcdm"] = self.p_lcdm_of_lcdm
        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION if is_sky else _FORMAT_FOR_SPECTRA,
            "classes": self.outputs,
            "sky" if is_sky else "survey": self.layout.to_json(),
            "layers": [attrs.asdict(layer) for layer in self.layers],
            "training": self.training,
            "arrays": storage.checksum(arrays),
        }
        storage.write_arrays(folder / ARRAYS, arrays)
        storage.write_json(folder / DESCRIPTION, description)


ModelLike: TypeAlias = Model | StrPath


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the `arrays` with `prefix` and a colon added to the start of each name."""
    return {f"{prefix}:{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Return the `arrays` whose names have this `prefix`, with the prefix removed."""
    return {n.partition(":")[2]: v for n, v in arrays.items() if n.startswith(f"{prefix}:")}


def load_model(model: ModelLike = "stage4") -> Model:
    """Load a trained model. No code is executed from the model's files.

    Args:
        model: The name of a shipped model ("stage4", "stage4-sky" or "bacon2"), or the folder of a
            saved model. A `Model` is returned unchanged.

    Returns:
        The `Model`.

    Raises:
        BaconError: If the model is missing, unfinished or damaged.
    """
    if isinstance(model, Model):
        return model
    folder = Path(model)
    if isinstance(model, str) and model.lower() in SHIPPED:
        return _shipped(model.lower())
    if folder.name in (DESCRIPTION, ARRAYS) and folder.is_file():
        folder = folder.parent
    return _read(folder)


@cache  # A shipped model never changes, and drawing its networks takes longer than a verdict.
def _shipped(name: str) -> Model:
    return _read(Path(__file__).parent / "shipped" / name)


def _read(folder: Path) -> Model:
    if not (folder / DESCRIPTION).is_file():
        if (folder / CHECKPOINT).is_file():
            raise BaconError(
                f"The model in {folder} is unfinished. Run the same training command again to "
                "finish it."
            )
        raise BaconError(
            f"There is no model at {folder}: the file {DESCRIPTION} was not found there. Give the "
            f"folder of a trained model, or the name of a shipped model ({', '.join(SHIPPED)})."
        )
    description = storage.read_json(folder / DESCRIPTION, FORMAT, FORMAT_VERSION)
    arrays = storage.read_arrays(folder / ARRAYS)
    if storage.checksum(arrays) != description["arrays"]:
        raise BaconError(f"{folder / ARRAYS} is damaged: its checksum does not match.")
    layout: AnyLayout | SkyLayout
    if "sky" in description:
        layout = SkyLayout.from_json(description["sky"])
    elif bins := under("layout", arrays):
        layout = Layout.restore(description["survey"], bins)
    else:
        layout = Survey(**description["survey"])
    return Model(
        outputs=tuple(description["classes"]),
        layout=layout,
        layers=tuple(Layer(**layer) for layer in description["layers"]),
        weights=under("weights", arrays),
        features=(SkyFeatures if "sky" in description else Features)(**under("features", arrays)),
        familiarity=Familiarity(
            arrays["familiarity_mean"],
            under("familiarity", arrays),
            arrays.get("familiar_amplitudes"),
            arrays.get("familiar_remainder"),
        ),
        fingerprints=arrays["witnesses"],
        p_lcdm_of_lcdm=arrays.get("p_lcdm_of_lcdm"),
        training=description["training"],
        ln_odds=arrays.get("ln_odds"),
    )


def fingerprints_of(ln_power: Array) -> Array:
    """Pick four values from each spectrum, which are enough to identify it.

    `ln_power` has shape [..., z, k], and the result has shape [spectrum, 4].
    """
    flat = ln_power.reshape(-1, ln_power.shape[-2] * ln_power.shape[-1])
    return flat[:, np.linspace(0, flat.shape[1] - 1, 6).astype(int)[1:-1]]
