"""The classes, priors and physics that a model was trained with, found again."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from bacon_core import registry, storage
from bacon_core.classifier.model import Model
from bacon_core.data.sky_data import SkyData
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.datasets.resuming import with_stored_choices
from bacon_core.errors import BaconError, PluginError
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.registry import Catalogue, Component
from bacon_core.settings import Settings, describe_priors, restore_priors
from bacon_core.theory.components import ModelClass, Prescription


@attrs.frozen(eq=False)
class Origin:
    """What would draw more spectra like a model's: `classes`, `prescriptions` and `settings`."""

    classes: list[ModelClass]
    prescriptions: list[Prescription]
    settings: Settings


def origin_of(
    model: Model,
    names: Iterable[str],
    given: Sequence[object] = (),
    config: Settings | None = None,
    sets: SkyData | None = None,
) -> Origin:
    """Find what made a model's dataset. A model stores only names, and never code.

    Args:
        model: One that was trained on a dataset from `build_dataset`.
        names: Those of its classes that are wanted.
        given: Classes and prescriptions that take the place of installed ones of their names.
        config: Settings with any feedback models, and any kinds of prior, that were the user's own.
        sets: Data on the sky, whose nuisance parameters are to have the model's priors.
    """
    trained = model.training["dataset"]
    stored = trained["settings"]
    config = config or Settings()
    given = [*given, *(config.feedback or ())]
    definitions = {name: trained["classes"][name]["definition"] for name in names}
    classes = [
        _found(registry.model_classes, name, definition["plugin"], given)
        for name, definition in definitions.items()
    ]
    prescriptions = [
        _found(registry.prescriptions, name, stored["versions"][f"prescription {name}"], given)
        for name in model.training["prescriptions"]
    ]
    feedbacks = [
        _found(registry.feedback_models, name, stored["versions"][f"feedback {name}"], given)
        for name in stored["feedback"]
    ]

    priors = restore_priors(stored["priors"])
    for name, definition in definitions.items():
        own = restore_priors(definition["priors"])
        priors |= {f"{name}.{key}": prior for key, prior in own.items()}
    names_in_use = {item.name for item in prescriptions}
    settings = Settings(
        priors={**priors, **config.priors},
        feedback=feedbacks,
        boost=stored["boost"],
        exact=[c for c in stored["exact"] if c in names_in_use or c not in stored["prescriptions"]],
    )
    if not isinstance(model.layout, SkyLayout):
        settings = attrs.evolve(settings, k=model.survey.observable.nodes, redshifts=model.survey.z)
    settings = with_stored_choices(settings, stored)
    pipeline = Pipeline.create(settings, prescriptions, [*classes, *_classes_among(given)])
    for item in classes:
        _require_same(stored["priors"] | definitions[item.name]["priors"], pipeline.priors(item))
    nuisance = restore_priors(stored.get("nuisance_priors", {}))
    nuisance = {name: prior for name, prior in nuisance.items() if sets and name in sets.priors}
    return Origin(
        classes, prescriptions, attrs.evolve(settings, priors={**nuisance, **settings.priors})
    )


def _classes_among(given: Sequence[object]) -> list[ModelClass]:
    return [item for item in given if isinstance(item, ModelClass)]


def _found(
    catalogue: Catalogue[Component], name: str, plugin: str | None, given: Sequence[object]
) -> Component:
    """The object of this `name`. Without a `plugin` it was the user's, and no namesake will do."""
    for item in given:
        if isinstance(item, catalogue.kind) and item.name == name:
            return item
    kind = registry.KINDS[catalogue.kind].word
    if plugin is None:
        raise BaconError(
            f"The model's {kind} '{name}' was made in Python, and came from no plugin. Give that "
            "object again, to bacon_core.extend or bacon_core.fit."
        )
    try:
        return catalogue.get(name)
    except PluginError as error:
        raise PluginError(
            f"This needs the model's {kind} '{name}', from {plugin}. {error}"
        ) from error


def _require_same(stored: dict[str, Any], priors: dict[str, Any]) -> None:
    if found := list(storage.differences(stored, describe_priors(priors))):
        raise BaconError(
            f"These priors are not the model's: {'; '.join(found[:3])}. A prior of your own kind "
            "must be given again, as config=Settings(priors=...) to bacon_core.extend or "
            "bacon_core.fit."
        )
