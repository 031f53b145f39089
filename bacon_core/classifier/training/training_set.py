"""What a network is shown: stored draws, each time with fresh theory error and noise."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import attrs
import numpy as np

from bacon_core.classifier.model import TWO_CLASSES
from bacon_core.classifier.training.examples import Pool, held_out
from bacon_core.classifier.training.reshuffled import Reshuffled
from bacon_core.data.binning import MAX_BINS
from bacon_core.data.layout import AnyLayout
from bacon_core.datasets.dataset import Dataset
from bacon_core.errors import BaconError
from bacon_core.prediction.theory_error.model import GridError, TheoryError
from bacon_core.prediction.theory_error.paper_curves import GridCurves, PaperCurves
from bacon_core.theory.arrays import Array

MIN_SPECTRA = 3
_WINDOW_BYTES = 5e8  # The dataset of a default run fits in one window.
_MIN_WINDOW_SPECTRA = 20
_MOST_FIXED_EXAMPLES = 20_000
_EXAMPLES_AT_ONCE = 2000

# Each use of random numbers has a stream of its own.
_SAMPLE_STREAM = 0
_VALIDATION_STREAM = 1
_BATCH_STREAM = 2


@attrs.frozen(eq=False)
class Examples:
    """Noisy measurements `power[example, ...]`, and the index of each one's class."""

    power: Array
    labels: Array


@attrs.define(kw_only=True, eq=False, slots=False)
class TrainingSet:
    """A dataset as a source of examples. One too large for memory is read a window at a time.

    Attributes:
        dataset: The stored draws.
        names: The classes to use, in order.
        prescriptions: The positions, in the dataset, of the prescriptions to use.
        two_class: Whether the labels are only LCDM and the rest.
        survey: The bins and the noise.
        theory_error: What every example is varied by.
        seed: Fixes every random number.
    """

    dataset: Dataset
    names: tuple[str, ...]
    prescriptions: list[int]
    two_class: bool
    survey: AnyLayout
    theory_error: TheoryError | PaperCurves
    seed: int
    _loaded: tuple[int, Pool] | None = None

    def __attrs_post_init__(self) -> None:
        if len(self.names) < 2:
            raise BaconError(f"Training needs two classes or more; {self.dataset.folder} has one.")
        if self.two_class and "lcdm" not in self.names:
            raise BaconError(f"Two-class training needs lcdm, which {self.dataset.folder} lacks.")
        for name in self.names:
            if self.dataset.sizes[name] < MIN_SPECTRA:
                raise BaconError(
                    f"Class '{name}' needs at least {MIN_SPECTRA} spectra to train on."
                )
        if self._bins > MAX_BINS:
            raise BaconError(f"A survey may have at most {MAX_BINS} bins in k and z together.")

    @property
    def _bins(self) -> int:
        return len(self.survey.z) * len(self.survey.k)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The classes that the network is to tell apart."""
        return TWO_CLASSES if self.two_class else self.names

    @property
    def prescription_names(self) -> list[str]:
        return [self.dataset.prescriptions[index] for index in self.prescriptions]

    @cached_property
    def spectra(self) -> int:
        """The number of draws that train."""
        return sum(int((~held_out(np.arange(self.dataset.sizes[n]))).sum()) for n in self.names)

    @cached_property
    def windows(self) -> int:
        """Into how many parts the dataset is cut, so that one fits in memory."""
        arrays = len(self.prescriptions) + 2
        bytes_per_draw = 4 * arrays * self._bins
        return math.ceil(bytes_per_draw * self.spectra / _WINDOW_BYTES)

    @cached_property
    def error(self) -> GridError | GridCurves:
        """The theory error on the survey's bins."""
        if isinstance(self.theory_error, TheoryError):
            return self.survey.observable.theory_error(self.theory_error, self.prescription_names)
        return self.theory_error.on(self.survey.k, self.survey.z, self.prescription_names)

    def pool(self, window: int = 0) -> Pool:
        """The draws of one `window`. The first also supplies the validation draws."""
        if self._loaded is None or self._loaded[0] != window:
            spans = {}
            for name in self.names:
                size = self.dataset.sizes[name]
                parts = max(1, min(self.windows, size // _MIN_WINDOW_SPECTRA))
                part = window % parts
                spans[name] = range(size * part // parts, size * (part + 1) // parts)
            self._loaded = None  # Free the last window before reading the next.
            binning = self.survey.observable
            self._loaded = window, Pool.load(self.dataset, spans, binning, self.prescriptions)
        return self._loaded[1]

    def _examples(self, pool: Pool, count: int, rng: np.random.Generator) -> Examples:
        """`count` examples, among which every output class is equally likely."""
        is_lcdm = np.array(self.names) == "lcdm"
        labels = (~is_lcdm if self.two_class else np.arange(len(self.names))).astype(np.int32)
        shares = 1 / np.bincount(labels)[labels]
        rows, classes = pool.pick(shares, count, rng)
        power = self.error.draw(pool.spectra.take(rows), rng)
        return Examples(self.survey.noise.observe(power, rng), labels[classes])

    def _many(self, pool: Pool, count: int, rng: np.random.Generator) -> Examples:
        """`_examples`, made a few at a time so that they need little memory."""
        sizes = map(len, np.array_split(np.arange(count), math.ceil(count / _EXAMPLES_AT_ONCE)))
        parts = [attrs.astuple(self._examples(pool, size, rng)) for size in sizes]
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def sample(self) -> Examples:
        """A fixed set of training examples, from which to learn the scales of the inputs.

        It is made anew at each use, since it would take memory all through the training.
        """
        count = min(_MOST_FIXED_EXAMPLES, max(20 * self.spectra, 15 * self._bins))
        rng = np.random.default_rng([self.seed, _SAMPLE_STREAM])
        return self._many(self.pool().side(validation=False), count, rng)

    @cached_property
    def validation(self) -> Examples:
        """A fixed set of examples from the draws that are held out of training."""
        pool = self.pool().side(validation=True)
        count = min(_MOST_FIXED_EXAMPLES, 100 * sum(map(len, pool.rows)))
        return self._many(pool, count, np.random.default_rng([self.seed, _VALIDATION_STREAM]))

    def batches(
        self, features: Callable[[Array], Array], size: int, stage: int, stages: int, steps: int
    ) -> Iterator[tuple[Array, Array]]:
        """The network's inputs and labels, each batch made while the last is in use.

        Args:
            features: Turns spectra into inputs.
            size: Examples per batch.
            stage: Which stage of training this is.
            stages: How many stages there are.
            steps: How many batches this stage takes.
        """
        # Reading is slow, so the windows are gone through twice at most.
        visits = min(stages, 2 * self.windows)
        pool = self.pool(stage * visits // stages % self.windows).side(validation=False)
        rng = Reshuffled([self.seed, _BATCH_STREAM, stage], steps)

        def batch() -> tuple[Array, Array]:
            examples = self._examples(pool, size, rng)
            return features(examples.power), examples.labels

        with ThreadPoolExecutor(1) as worker:
            ahead = worker.submit(batch)
            for _ in range(steps - 1):
                ready = ahead.result()
                ahead = worker.submit(batch)
                yield ready
            yield ahead.result()
        if stage == stages - 1:
            self._loaded = None  # The draws would add to the memory of scoring the network.
