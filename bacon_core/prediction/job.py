"""The work that is sent to another process: names, from which it rebuilds the pipeline."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any, Self

import attrs

from bacon_core import registry
from bacon_core.builtin import LCDM
from bacon_core.fingerprints import fingerprint_of
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.registry import Catalogue, Component
from bacon_core.settings import Settings, describe_priors
from bacon_core.theory.components import Feedback, ModelClass, Prescription

NUMERICS = 1
"""Counts the changes to the core's solvers that have moved spectra, however slightly.

A network could learn to tell two such numerics apart, so a dataset keeps to one.
"""

Description = tuple[dict[str, Any], dict[str, dict[str, Any]]]
"""A job as JSON: what its classes share, and then what is each one's own."""

_EXACT_PACKAGES = {"camb": "camb", "class": "classy", "ee2": "euclidemu2"}


def _references(catalogue: Catalogue[Component], items: Iterable[Component]) -> tuple[Any, ...]:
    """Names for what is installed. An object made in a notebook travels whole."""
    return tuple(item.name if catalogue.origin(item) else item for item in items)


def _key(item: ModelClass | Prescription | Feedback) -> str:
    return f"{type(item).__name__} {item.name}"


@attrs.frozen(eq=False)
class Job:
    """All that a worker needs to compute any draw.

    Attributes:
        settings: The priors, the physics and the grids.
        prescriptions: The name of each that is installed, and else the prescription itself.
        classes: The same for each class, under its name.
        seed: Fixes every draw.
        hashes: The fingerprints of the objects that travel whole, taken before they left. A worker
            may not see their source files, so its own fingerprints of them could differ.
    """

    settings: Settings
    prescriptions: tuple[str | Prescription, ...]
    classes: dict[str, str | ModelClass]
    seed: int
    hashes: dict[str, str]

    @classmethod
    def create(cls, pipeline: Pipeline, classes: Sequence[ModelClass], seed: int) -> Self:
        feedback = _references(registry.feedback_models, pipeline.feedbacks)
        references = _references(registry.model_classes, classes)
        prescriptions = _references(registry.prescriptions, pipeline.prescriptions)
        whole = [one for one in feedback + references + prescriptions if not isinstance(one, str)]
        return cls(
            attrs.evolve(pipeline.settings, feedback=feedback),
            prescriptions,
            {item.name: ref for item, ref in zip(classes, references, strict=True)},
            seed,
            {_key(item): fingerprint_of(item) for item in whole},
        )

    def _code_of(self, item: ModelClass | Prescription | Feedback) -> str:
        return self.hashes.get(_key(item)) or fingerprint_of(item)

    def resolve(self) -> tuple[Pipeline, dict[str, ModelClass]]:
        classes = {name: registry.model_classes.get(ref) for name, ref in self.classes.items()}
        return Pipeline.create(self.settings, self.prescriptions, classes.values()), classes

    def describe(self, only: str | None = None) -> Description:
        """All that decides the spectra here, for every class or for `only` the one of that name."""
        pipeline, classes = self.resolve()
        exact = self.settings.exact
        versions: dict[str, str | None] = {registry.CORE: version(registry.CORE)}
        versions |= {p: version(p) for code, p in _EXACT_PACKAGES.items() if code in exact}
        for prescription in pipeline.prescriptions:
            versions[f"prescription {prescription.name}"] = registry.prescriptions.origin(
                prescription
            )
        for feedback in pipeline.feedbacks:
            versions[f"feedback {feedback.name}"] = registry.feedback_models.origin(feedback)
        shared_code: list[Prescription | Feedback] = [*pipeline.prescriptions, *pipeline.feedbacks]
        shared = {
            "seed": self.seed,
            "prescriptions": [prescription.name for prescription in pipeline.prescriptions],
            "feedback": [feedback.name for feedback in pipeline.feedbacks],
            "boost": self.settings.boost,
            "exact": list(exact),
            "priors": describe_priors(pipeline.priors(LCDM)),
            "versions": versions,
            "numerics": NUMERICS,
            "code": fingerprint_of(list(map(self._code_of, shared_code))),
            "prior_set": pipeline.prior_set,
            "calibrated": pipeline.methods.calibrated,
            "redshifts": pipeline.z.tolist(),
            # Rounded, since machines differ in the last digit of a logarithmic grid.
            "k": [float(f"{k:.12g}") for k in pipeline.k],
        }
        own = {
            name: {
                "plugin": registry.model_classes.origin(item),
                "code": self._code_of(item),
                "priors": describe_priors({n: pipeline.priors(item)[n] for n in item.priors}),
            }
            for name, item in classes.items()
            if only in (None, name)
        }
        return shared, own
