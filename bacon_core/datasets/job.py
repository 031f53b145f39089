"""The work that is sent to another process: names, from which it rebuilds the pipeline."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import Any

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from bacon_core import registry
from bacon_core.builtin import LCDM
from bacon_core.datasets.shards import Shard, ShardName
from bacon_core.datasets.store import ARRAYS, FORMAT_1_ARRAYS, owner_of
from bacon_core.prediction.draws import draws
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.registry import Catalogue, Component
from bacon_core.settings import Settings, describe_priors
from bacon_core.theory.components import ModelClass, Parameters, Prescription

_SHARD_ROWS = 250
_SHARD_VALUES = 125_000
_SLOW_SHARD_ROWS = 5
_EXACT_PACKAGES = {"camb": "camb", "class": "classy", "ee2": "euclidemu2"}


def _references(catalogue: Catalogue[Component], items: Iterable[Component]) -> tuple[Any, ...]:
    """Names for what is installed. An object made in a notebook travels whole."""
    return tuple(item.name if catalogue.origin(item) else item for item in items)


@attrs.frozen(eq=False)
class Job:
    """All that a worker needs to compute any draw. `arrays` are those that a shard stores."""

    settings: Settings
    prescriptions: tuple[str | Prescription, ...]
    classes: dict[str, str | ModelClass]
    seed: int
    arrays: tuple[str, ...] = ARRAYS

    @classmethod
    def create(cls, pipeline: Pipeline, classes: Sequence[ModelClass], seed: int) -> "Job":
        feedback = _references(registry.feedback_models, pipeline.feedbacks)
        references = _references(registry.model_classes, classes)
        return cls(
            attrs.evolve(pipeline.settings, feedback=feedback),
            _references(registry.prescriptions, pipeline.prescriptions),
            {item.name: ref for item, ref in zip(classes, references, strict=True)},
            seed,
        )

    def resolve(self) -> tuple[Pipeline, dict[str, ModelClass]]:
        classes = {name: registry.model_classes.get(ref) for name, ref in self.classes.items()}
        return Pipeline.create(self.settings, self.prescriptions, classes.values()), classes

    def describe(self) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        """All that decides the spectra here, as JSON: what is shared, then each class's own."""
        pipeline, classes = self.resolve()
        exact = self.settings.exact
        rows = _SLOW_SHARD_ROWS if set(exact) - {"ee2"} else _SHARD_ROWS
        versions: dict[str, str | None] = {registry.CORE: version(registry.CORE)}
        versions |= {p: version(p) for code, p in _EXACT_PACKAGES.items() if code in exact}
        for prescription in pipeline.prescriptions:
            versions[f"prescription {prescription.name}"] = registry.prescriptions.origin(
                prescription
            )
        for feedback in pipeline.feedbacks:
            versions[f"feedback {feedback.name}"] = registry.feedback_models.origin(feedback)
        shared = {
            "seed": self.seed,
            "prescriptions": [prescription.name for prescription in pipeline.prescriptions],
            "feedback": [feedback.name for feedback in pipeline.feedbacks],
            "boost": self.settings.boost,
            "exact": list(exact),
            "priors": describe_priors(pipeline.priors(LCDM)),
            "versions": versions,
            "shard_size": min(rows, max(1, _SHARD_VALUES // (len(pipeline.z) * len(pipeline.k)))),
            "redshifts": pipeline.z.tolist(),
            # Rounded, since machines differ in the last digit of a logarithmic grid.
            "k": [float(f"{k:.12g}") for k in pipeline.k],
        }
        # A shard's owner is a hash of these settings, so a format 1 dataset must gain no key.
        if self.arrays != FORMAT_1_ARRAYS:
            shared["arrays"] = list(self.arrays)
            shared["prior_set"] = pipeline.prior_set
            shared["calibrated"] = pipeline.methods.calibrated
        own = {
            name: {
                "plugin": registry.model_classes.origin(item),
                "priors": describe_priors({n: pipeline.priors(item)[n] for n in item.priors}),
            }
            for name, item in classes.items()
        }
        return shared, own

    def compute(
        self, name: ShardName, on_attempt: Callable[[Sequence[Parameters]], None] = lambda _: None
    ) -> Shard:
        """Compute the shard of this `name`. `on_attempt` is told of each batch before it is tried."""
        pipeline, classes = self.resolve()
        model_class = classes[name.class_name]
        with threadpool_limits(1):
            found = draws(
                pipeline, model_class, self.seed, range(name.start, name.stop), on_attempt
            )
        names = list(pipeline.priors(model_class))
        rows = {
            key: np.array([getattr(d.spectra, key) for d in found], dtype=np.float32)
            for key in self.arrays
        }
        rows["parameters"] = np.array([[d.values[n] for n in names] for d in found])
        shared, own = self.describe()
        rejections = Counter(reason for d in found for reason in d.rejections)
        return Shard(name, owner_of(shared, own[name.class_name]), rows, names, rejections)

    def probe_names(self) -> list[ShardName]:
        return [ShardName(name, 0, 1) for name in self.classes]
