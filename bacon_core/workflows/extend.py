"""Teaches an existing model new classes."""

import json
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import attrs

from bacon_core import registry, storage
from bacon_core.classifier.evaluation.evaluate import evaluate
from bacon_core.classifier.evaluation.result import Evaluation
from bacon_core.classifier.model import (
    CHECKPOINT,
    DESCRIPTION,
    TWO_CLASSES,
    UNCLASSIFIED,
    Model,
    ModelLike,
    load_model,
)
from bacon_core.classifier.training.recipe import Recipe
from bacon_core.classifier.training.sky_training import train_on_sky
from bacon_core.classifier.training.train import train_in_folder
from bacon_core.classifier.training.training_set import TrainingSet
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.datasets.build import build_dataset, fresh_size
from bacon_core.datasets.loading import open_dataset
from bacon_core.datasets.resuming import require_no_more
from bacon_core.errors import BaconError, require_whole
from bacon_core.extras import require_tensorflow
from bacon_core.forward.study import Choices, set_up
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.prediction.theory_error.paper_curves import (
    ErrorCurves,
    PaperCurves,
    theory_error_curves,
)
from bacon_core.settings import Config, resolve_settings
from bacon_core.storage import StrPath
from bacon_core.theory.components import ModelClass, Prescription
from bacon_core.workflows.model_settings import Origin, origin_of
from bacon_core.workflows.sky_datasets import train_and_test_draws

DEFAULT_SIZE = 6000
_NOTABLE = 0.005
_SCRATCH = ".spectra"  # This folder stays until the very end, so it marks an unfinished run.


@attrs.frozen(eq=False)
class Extension:
    """The new model, and its scores on fresh spectra."""

    model: Model
    folder: Path
    newcomers: tuple[str, ...]
    evaluation: Evaluation

    def __str__(self) -> str:
        confusion = self.evaluation.confusion
        lines = [str(self.evaluation), ""]
        for new in self.newcomers:
            taken_for = {n: v for n, v in confusion[new].items() if n not in (new, UNCLASSIFIED)}
            takes = {name: row[new] for name, row in confusion.items() if name != new}
            lines.append(f"{new} is mistaken for: {_largest(taken_for)}")
            lines.append(f"Mistaken for {new}: {_largest(takes)}")
        return "\n".join([*lines, f"The model and its figures are in {self.folder}."])


def _largest(shares: dict[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return ", ".join(f"{n} {v:.1%}" for n, v in ranked if v >= _NOTABLE) or "none above 0.5%"


def extend(
    model: ModelLike,
    classes: str | Iterable[str | ModelClass],
    *,
    out: StrPath = "bacon-model-extended",
    size: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    prescriptions: Iterable[Prescription] = (),
    config: Config = None,
    error_curves: ErrorCurves | None = None,
    data: DataSets | None = None,
) -> Extension:
    """Teach a model new classes, and score it on fresh spectra.

    It builds spectra as the model's own were built, widens its output layer, and fine-tunes it.
    An interrupted run resumes. A model stores no code, so whatever was made in Python for its
    training must be given again.

    Args:
        model: "stage4", "bacon2", a model's folder, or a `Model`.
        classes: The new classes. Also any old ones that were made in Python.
        out: The new model's folder.
        size: Spectra per class: by default as many as the model saw, up to 6000.
        steps: Steps of gradient descent; by default they follow from the size.
        seed: Fixes the draws and the examples.
        jobs: Worker processes; by default one per core.
        prescriptions: Any of the model's that were made in Python.
        config: `Settings` with any feedback models and priors that were, or with priors for the
            new classes. Its other fields are not used.
        error_curves: The function that `train` was given, if any.
        data: For a model of the sky, its data sets, if they were made in Python or have moved.
    """
    parent = load_model(model)
    folder = Path(out)
    trained = parent.training["dataset"]
    given = registry.model_classes.select(classes)
    if "settings" not in trained or parent.outputs == TWO_CLASSES:
        raise BaconError(
            "Only a model with one output per class, trained on a dataset from build-dataset, "
            "can be extended. Build a dataset with all the classes, and train on that."
        )
    newcomers = [item for item in given if item.name not in parent.outputs]
    if not newcomers:
        raise BaconError(f"The model already knows {', '.join(item.name for item in given)}.")
    require_whole("seed", seed, 0, 2**62)
    scratch = folder / _SCRATCH
    if (folder / DESCRIPTION).exists() and not scratch.exists():
        raise BaconError(f"{folder} already holds a model. Choose another folder with --out.")
    if not any((folder / name).exists() for name in (DESCRIPTION, CHECKPOINT)):
        storage.require_vacant(folder)
    require_tensorflow()
    if size is None:
        size = min(DEFAULT_SIZE, max(entry["size"] for entry in trained["classes"].values()))
    request = _Request(
        parent=parent,
        newcomers=newcomers,
        find_origin=partial(
            origin_of, parent, parent.outputs, [*given, *prescriptions], resolve_settings(config)
        ),
        recipe=attrs.evolve(Recipe.from_json(parent.training["recipe"]), steps=steps),
        size=size,
        seed=seed,
        jobs=jobs,
        folder=folder,
    )
    if isinstance(parent.layout, SkyLayout):
        extended = _on_the_sky(request, parent.layout, data)
    elif data is None:
        extended = _on_spectra(request, error_curves)
    else:
        raise BaconError("This model is for spectra, so it takes no --data.")
    evaluation = evaluate(scratch / "test", model=extended, plot=folder)
    storage.write_text(folder / "evaluation.json", json.dumps(evaluation.to_json(), indent=1))
    shutil.rmtree(scratch)
    return Extension(extended, folder, tuple(item.name for item in newcomers), evaluation)


@attrs.frozen(kw_only=True, eq=False)
class _Request:
    """The arguments of `extend`, resolved. `find_origin` is `origin_of`, given all but the sets."""

    parent: Model
    newcomers: list[ModelClass]
    find_origin: Callable[..., Origin]
    recipe: Recipe
    size: int
    seed: int
    jobs: int | None
    folder: Path

    @property
    def fresh_seed(self) -> int:
        """The model has not seen draws of this seed, nor of the next."""
        return self.parent.training["dataset"]["settings"]["seed"] + 2 * self.seed + 2


def _on_spectra(request: _Request, error_curves: ErrorCurves | None) -> Model:
    parent, recipe, scratch = request.parent, request.recipe, request.folder / _SCRATCH
    origin = request.find_origin()
    everyone = [*origin.classes, *request.newcomers]
    theory_error = _theory_error(parent, recipe, error_curves)
    if isinstance(theory_error, PaperCurves):
        recipe = attrs.evolve(recipe, errors="curves")
    names = tuple(item.name for item in everyone)
    require_no_more(scratch / "train", names, request.size, request.folder)
    build = partial(
        build_dataset,
        everyone,
        prescription=origin.prescriptions,
        jobs=request.jobs,
        config=origin.settings,
    )
    dataset = open_dataset(build(size=request.size, seed=request.fresh_seed, out=scratch / "train"))
    build(size=fresh_size(request.size), seed=request.fresh_seed + 1, out=scratch / "test")
    examples = TrainingSet(
        dataset=dataset,
        names=names,
        prescriptions=list(range(len(dataset.prescriptions))),
        two_class=False,
        survey=parent.survey,
        theory_error=theory_error,
        seed=request.seed,
    )
    return train_in_folder(examples, recipe, request.folder, parent)


def _on_the_sky(request: _Request, layout: SkyLayout, data: DataSets | None) -> Model:
    if data is None:
        if own := [name for name, source in layout.sources.items() if source is None]:
            raise BaconError(
                f"The model's data set '{own[0]}' was made in Python. Give all its data again, as "
                "data to bacon_core.extend."
            )
        data = {name: source for name, source in layout.sources.items() if source}
    sets = load_sky_data(data)
    if difference := layout.mismatch(sets):
        raise BaconError(f"{difference}, so it cannot be extended with these data.")
    if filters := [item.name for item in request.newcomers if item.filter]:
        raise BaconError(f"Class '{filters[0]}' is a random filter, which the sky cannot use.")
    origin = request.find_origin(sets=sets)
    choices = Choices(
        settings=origin.settings, prescription=origin.prescriptions, seed=request.fresh_seed
    )
    everyone = [*origin.classes, *request.newcomers]
    cut = set_up(None, sets, everyone, choices).sets
    if not layout.has_the_data_of(SkyLayout.of(sets, cut, layout.sources)):
        raise BaconError(
            "The new classes screen lensing, which needs other scale cuts than the model has. "
            "Train a model of all the classes with 'bacon run --data'."
        )
    scratch = request.folder / _SCRATCH
    _, draws, _ = train_and_test_draws(data, everyone, choices, request.size, request.jobs, scratch)
    return train_on_sky(draws, request.recipe, request.seed, request.folder, request.parent)


def _theory_error(
    parent: Model, recipe: Recipe, curves: ErrorCurves | None
) -> TheoryError | PaperCurves:
    """The parent's own. A model of format 1 records only its size, and the name of its curves."""
    stored = parent.training.get("theory_error", {"curves": parent.training.get("error_curves")})
    had_own_curves = stored.get("curves") not in (None, theory_error_curves.__name__)
    if had_own_curves and curves is None:
        raise BaconError(
            f"The model was trained with the error curves '{stored['curves']}'. Give that function "
            "again, as error_curves to bacon_core.extend."
        )
    size = parent.survey.theory_error
    if curves or recipe.errors == "curves":
        return PaperCurves(size, curves or theory_error_curves)
    return (
        TheoryError.from_json(parent.theory_error)
        if parent.theory_error
        else TheoryError(size=size)
    )
