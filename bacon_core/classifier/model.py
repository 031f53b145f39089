"""A trained model, and its folder: model.json plus named arrays in weights.npz."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.classifier.architecture import Layer, Weights, draw_weights, logits
from bacon_core.classifier.familiarity import Familiarity
from bacon_core.classifier.features import Features, SkyFeatures
from bacon_core.data.layout import AnyLayout, Layout
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.data.survey import Survey
from bacon_core.errors import BaconError
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR

FORMAT = "BaCoN model"
FORMAT_VERSION = 4
# Format 4 added models of the sky. A model of spectra needs nothing beyond format 3.
_FORMAT_FOR_SPECTRA = 3
DESCRIPTION = "model.json"
ARRAYS = "weights.npz"
CHECKPOINT = "checkpoint.npz"
SHIPPED = ("stage4", "bacon2")

WEIGHT_DRAWS = 100
THRESHOLD = 0.5
UNCLASSIFIED = "unclassified"
TWO_CLASSES = ("lcdm", "non-lcdm")
_CHUNK = 1024


def softmax(values: Array) -> Array:
    exponentials = np.exp(values - values.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def winners(probabilities: Array) -> Array:
    """The index of each example's label; one past the last class where none exceeds a half."""
    decided = probabilities.max(axis=-1) > THRESHOLD
    return np.where(decided, probabilities.argmax(axis=-1), probabilities.shape[-1])


@attrs.frozen(kw_only=True, eq=False)
class Model:
    """A Bayesian network with all that it needs to read a spectrum, or data on the sky.

    Attributes:
        outputs: The classes that it was trained to tell apart.
        layout: What it reads: a `Survey`, the `Layout` of a user's files, or a `SkyLayout`.
        layers: The network.
        weights: The distribution of its weights.
        features: Turns a spectrum into the network's input.
        familiarity: Tells whether a spectrum resembles the training examples.
        fingerprints: A few values of some training spectra, by which it knows them again.
        training: How it was made.
        p_lcdm_of_lcdm: The probability of lcdm that it gave each LCDM validation example, sorted.
        pooled: Whether it answers only "LCDM or not?".
        ln_odds: For a model of the sky, ln of each class's odds from the sets that are priors.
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
        """The bins and the noise of a model of spectra."""
        if isinstance(self.layout, SkyLayout):
            raise BaconError(
                f"This model is for {self.layout.name}, and not for spectra. Give it data on the "
                "sky, as with 'bacon classify --data'."
            )
        return self.layout

    @property
    def classes(self) -> tuple[str, ...]:
        return TWO_CLASSES if self.pooled else self.outputs

    @property
    def theory_error(self) -> dict[str, Any] | None:
        """The `TheoryError` that it was trained with, as JSON. None if it had another kind."""
        stored = self.training.get("theory_error")
        return stored if stored and stored["kind"] == "codes" else None

    @property
    def caution(self) -> str | None:
        """Why its verdicts may be wrong on spectra from other codes; None if we know no reason."""
        if isinstance(self.layout, SkyLayout):
            return None
        if self.theory_error is None:
            reason = "it was trained without their differences"
        elif self.theory_error["size"] < DEFAULT_THEORY_ERROR:
            reason = "it was trained with less than the standard theory error"
        else:
            return None
        return (
            f"This model is not safe on spectra from other codes: {reason}, and takes them for "
            "new physics. The model stage4 allows for them."
        )

    def false_alarm_rate(self, probabilities: Array) -> float | None:
        """How often true LCDM gets a probability of lcdm as low as in these `probabilities`.

        It is counted on the validation examples, with their theory error and noise. The spectrum
        itself counts as one, so the rate is never 0. A model that kept no count gives None.
        """
        if self.p_lcdm_of_lcdm is None:
            return None
        p_lcdm = probabilities[self.classes.index("lcdm")]
        if self.pooled:
            # Back from even odds to one class among all the outputs.
            p_lcdm /= p_lcdm + (1 - p_lcdm) * (len(self.outputs) - 1)
        lower = int(np.searchsorted(self.p_lcdm_of_lcdm, p_lcdm, side="right"))
        return (lower + 1) / (len(self.p_lcdm_of_lcdm) + 1)

    def class_of(self, name: str) -> str | None:
        """The right answer for a dataset's class; None if the model has none."""
        if self.classes == TWO_CLASSES:
            return TWO_CLASSES[name != "lcdm"]
        return name if name in self.classes else None

    def two_class(self) -> "Model":
        """This model, answering only "LCDM or not?", with even prior odds."""
        if "lcdm" not in self.outputs:
            raise BaconError("Two-class use needs a model that knows lcdm.")
        return attrs.evolve(self, pooled=True)

    def with_prior_sets(self) -> "Model":
        """This model of the sky, with the evidence of the sets that are priors in its answers."""
        bias = f"{len(self.layers) - 1}.bias"
        assert self.ln_odds is not None
        offsets = (self.ln_odds - self.ln_odds.max()).astype(np.float32)
        return attrs.evolve(self, weights={**self.weights, bias: self.weights[bias] + offsets})

    def scores(self, x: Array, weights: Weights) -> Array:
        """Logits [example, class] of one network, for the inputs that `features` makes."""
        values = logits(self.layers, weights, x)
        if not self.pooled:
            return values
        lcdm = self.outputs.index("lcdm")
        rest = np.logaddexp.reduce(np.delete(values, lcdm, axis=1), axis=1)
        return np.column_stack([values[:, lcdm], rest - np.log(len(self.outputs) - 1)])

    @cached_property
    def _networks(self) -> list[Weights]:
        # The same draws every time, so that the same input gives the same output.
        rng = np.random.default_rng(0)
        return [draw_weights(self.weights, rng) for _ in range(WEIGHT_DRAWS)]

    def _samples(self, power: Array) -> Iterator[Array]:
        for start in range(0, len(power), _CHUNK):
            x = self.features(power[start : start + _CHUNK])
            yield np.array([softmax(self.scores(x, weights)) for weights in self._networks], float)

    def predict(self, power: Array) -> tuple[Array, Array]:
        """Mean and standard deviation, over the weights, of the probabilities [example, class].

        `power[example, z, k]` is in (Mpc/h)^3, on the bins `survey.z` and `survey.k`. A model of
        the sky takes vectors [example, value] from `SkyLayout.whitened` instead.
        """
        parts = [(sample.mean(axis=0), sample.std(axis=0)) for sample in self._samples(power)]
        mean, spread = zip(*parts, strict=True)
        return np.concatenate(mean), np.concatenate(spread)

    def distance(self, power: Array) -> Array:
        """How far each example lies from the training set; above 1 it is unfamiliar."""
        leading = logits(self.layers, self.weights, self.features(power)).argmax(axis=1)
        return self.familiarity.distance(self.features.departure(power), leading)

    def save(self, folder: Path) -> None:
        """The description goes last, so a folder that has one is complete."""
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
    return {f"{prefix}:{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Undo `prefixed`."""
    return {n.partition(":")[2]: v for n, v in arrays.items() if n.startswith(f"{prefix}:")}


def load_model(model: ModelLike = "stage4") -> Model:
    """Open a `model`: "stage4", "bacon2" or a model's folder. No code is run from it."""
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
            raise BaconError(f"{folder} is unfinished. Run the same train command again.")
        raise BaconError(
            f"There is no model at {folder}: it has no {DESCRIPTION}. The shipped models are "
            f"{' and '.join(SHIPPED)}."
        )
    description = storage.read_json(folder / DESCRIPTION, FORMAT, FORMAT_VERSION)
    arrays = storage.read_arrays(folder / ARRAYS)
    if storage.checksum(arrays) != description["arrays"]:
        raise BaconError(f"{folder / ARRAYS} is damaged: its checksum does not match.")
    layout: AnyLayout | SkyLayout
    if "sky" in description:
        layout = SkyLayout(**description["sky"])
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
        ),
        fingerprints=arrays["witnesses"],
        p_lcdm_of_lcdm=arrays.get("p_lcdm_of_lcdm"),
        training=description["training"],
        ln_odds=arrays.get("ln_odds"),
    )


def fingerprints_of(ln_power: Array) -> Array:
    """Four values [spectrum, 4] of each of `ln_power[..., z, k]`: enough to identify it."""
    flat = ln_power.reshape(-1, ln_power.shape[-2] * ln_power.shape[-1])
    return flat[:, np.linspace(0, flat.shape[1] - 1, 6).astype(int)[1:-1]]
