"""Score a model on a dataset whose true classes are known."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from scipy.spatial import KDTree
from tqdm.auto import tqdm

from bacon_core.classifier.evaluation.result import Answers, Evaluation, summarise
from bacon_core.classifier.model import Model, ModelLike, fingerprints_of, load_model
from bacon_core.data.files.options import FileOptions
from bacon_core.data.layout import AnyLayout
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.data.survey import SurveyLike, get_survey
from bacon_core.datasets.dataset import Dataset, Draws, prescription_index
from bacon_core.datasets.loading import open_dataset
from bacon_core.datasets.sky_dataset import is_sky_dataset, open_sky_dataset
from bacon_core.errors import BaconError, require_whole
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR

log = logging.getLogger("bacon")

NOISE_DRAWS = 10
_CHUNK = 500
# The tolerance in ln P for identifying a spectrum. Exporting it as text changes it by less.
_SAME_SPECTRUM = 5e-6

# Makes `NOISE_DRAWS` noise-free spectra of each draw, as [draw x NOISE_DRAWS, z, k].
_Realise = Callable[[Draws, np.random.Generator], Array]


def evaluate(
    dataset: StrPath,
    *,
    model: ModelLike = "stage4",
    prescription: str | None = None,
    survey: SurveyLike | None = None,
    theory_error: float | None = None,
    two_class: bool = False,
    seed: int = 0,
    plot: StrPath | None = None,
    file_options: FileOptions | None = None,
) -> Evaluation:
    """Measure the accuracy and calibration of a model on a dataset whose classes are known.

    The model classifies ten noisy realisations of each spectrum in the dataset.

    Args:
        dataset: The folder of the dataset. It can come from `build_dataset` or from `run` with
            survey data, or it can contain one subfolder of spectrum files per class.
        model: The model to score. A `Model`, the folder of a saved model, or the name of a shipped
            model ("stage4", "stage4-sky" or "bacon2").
        prescription: The name of one of the dataset's prescriptions. By default all of them are
            mixed as part of the theory error, or the first is used if there is no theory error.
        survey: A survey whose noise is used instead of the noise for which the model was trained.
            It must have the same bins as the model.
        theory_error: The size of the `TheoryError` to add to the spectra. The default is the size
            with which the model was trained, if it had one. For a folder of spectrum files the
            default is 0, because the files already contain the errors of the code that made them.
        two_class: If true, distinguish only between LCDM and all the other classes combined.
        seed: The random seed for the noise and the theory error.
        plot: A folder in which to save the figures. By default no figures are drawn.
        file_options: A `FileOptions` with the information that the spectrum files do not contain,
            such as their units or redshifts.

    Returns:
        An `Evaluation` with the accuracy, the confusion matrix, the calibration and the recall.

    Raises:
        BaconError: If the dataset or `survey` does not match the data for which the model was
            trained.
    """
    require_whole("seed", seed, 0, 2**63)
    loaded = load_model(model).two_class() if two_class else load_model(model)
    if is_sky_dataset(dataset) or isinstance(loaded.layout, SkyLayout):
        if not (prescription is None and survey is None and theory_error is None):
            raise BaconError(
                "The options --prescription, --survey and --theory-error cannot be used with "
                "survey data, because the noise and the theory error were set when the dataset "
                "was built."
            )
        evaluation = _of_the_sky(loaded, Path(dataset), seed)
    else:
        opened = open_dataset(dataset, file_options)
        error = _theory_error(loaded, opened, theory_error)
        evaluation = _of_spectra(loaded, _layout(loaded, survey), opened, error, prescription, seed)
    if evaluation.training_data:
        log.warning(
            "%s contains the data on which this model was trained. For a fair score, build a "
            "test dataset with a different --seed.",
            dataset,
        )
    if unknown_names := [name for name in evaluation.spectra if loaded.class_of(name) is None]:
        log.warning(
            "The model was not trained on %s. Those spectra appear in the confusion matrix, but "
            "do not count towards the accuracy.",
            ", ".join(unknown_names),
        )
    if loaded.caution:
        log.warning(loaded.caution)
    if plot is not None:
        evaluation.plot(plot)
    return evaluation


def _of_the_sky(model: Model, folder: Path, seed: int) -> Evaluation:
    """Score a model on draws of survey data.

    The classes are taken to be equally likely after allowing for any data sets used as priors.
    """
    layout = model.layout
    dataset = open_sky_dataset(folder) if is_sky_dataset(folder) else None
    if not (dataset and isinstance(layout, SkyLayout) and layout.has_the_data_of(dataset.layout)):
        raise BaconError(
            f"The model was trained for {layout.name}, but {folder} contains draws for different "
            "data. To score a model of survey data, use the folder 'test' that 'bacon run "
            "--data' wrote for the same data sets."
        )
    trained = model.training["dataset"]
    answers = {}
    for name, draws in dataset.draws.items():
        clean = np.repeat(draws.vectors, NOISE_DRAWS, axis=0)
        noisy = clean + np.random.default_rng([seed, *name.encode()]).standard_normal(clean.shape)
        answers[name] = Answers(
            model.predict(noisy)[0].reshape(len(draws.vectors), NOISE_DRAWS, -1),
            model.distance(noisy) > 1,
            dict(zip(_own_priors(dataset.provenance, name), draws.parameters.T, strict=True)),
            _same_draws(dataset.provenance, trained, name),
        )
    prescription = dataset.provenance["settings"]["prescriptions"][0]
    return summarise(model, answers, layout.name, prescription, DEFAULT_THEORY_ERROR)


def _of_spectra(
    model: Model,
    layout: AnyLayout,
    dataset: Dataset,
    error: TheoryError,
    prescription: str | None,
    seed: int,
) -> Evaluation:
    index = prescription_index(dataset, prescription)

    def as_stored(draws: Draws, _rng: np.random.Generator) -> Array:
        return np.repeat(draws.power[:, index], NOISE_DRAWS, axis=0)

    answers = _answers(model, layout, dataset, as_stored, seed)
    evaluation = summarise(model, answers, layout.name, dataset.prescriptions[index])
    if error.size:
        chosen = [index] if prescription else list(range(len(dataset.prescriptions)))
        grid_error = layout.observable.theory_error(
            error, [dataset.prescriptions[i] for i in chosen]
        )

        def with_error(draws: Draws, rng: np.random.Generator) -> Array:
            rows = np.repeat(np.arange(len(draws.power)), NOISE_DRAWS)
            return grid_error.draw(draws.logarithms(chosen).take(rows), rng)

        answers = _answers(model, layout, dataset, with_error, seed)
        baseline = "mixed" if len(chosen) > 1 else evaluation.prescription
        varied = summarise(model, answers, layout.name, baseline, error.size)
        evaluation = attrs.evolve(varied, without_theory_error=evaluation)
    return evaluation


def _theory_error(model: Model, dataset: Dataset, size: float | None) -> TheoryError:
    own = TheoryError.from_json(model.theory_error) if model.theory_error else TheoryError(size=0)
    if size is None:
        size = own.size if "settings" in dataset.provenance else 0
    return attrs.evolve(own, size=size)


def _layout(model: Model, survey: SurveyLike | None) -> AnyLayout:
    own = model.survey
    if survey is None:
        return own
    other = get_survey(survey)
    if sorted(other.redshifts) != sorted(own.z) or not np.array_equal(other.k, own.k):
        raise BaconError(
            f"The survey {other.name} has different redshifts or scale cuts from the model's "
            f"survey, {own.name}. Train a model for it with: bacon train DATASET --survey {survey}"
        )
    order = [other.redshifts.index(z) for z in own.z]
    columns = ("redshifts", "volumes", "number_densities")
    lists: dict[str, Any] = {
        key: np.array(getattr(other, key))[order] for key in columns if getattr(other, key)
    }
    return attrs.evolve(other, **lists)


def measure(model: Model, layout: AnyLayout, power: Array, rng: np.random.Generator) -> Answers:
    """Add noise to spectra and classify them.

    Args:
        model: The model that classifies the spectra.
        layout: The survey whose noise is added.
        power: The noise-free spectra in (Mpc/h)^3, with shape [example, z, k]. Each spectrum
            supplies `NOISE_DRAWS` consecutive examples.
        rng: The random generator for the noise.

    Returns:
        The probabilities for each example, and flags that mark the unfamiliar examples.
    """
    noisy = layout.noise.observe(power.astype(np.float32), rng)
    probabilities, _ = model.predict(noisy)
    by_spectrum = probabilities.reshape(-1, NOISE_DRAWS, len(model.classes))
    return Answers(by_spectrum, model.distance(noisy) > 1)


def _answers(
    model: Model, layout: AnyLayout, dataset: Dataset, realise: _Realise, seed: int
) -> dict[str, Answers]:
    known_spectra = KDTree(model.fingerprints)
    answers = {}
    with tqdm(total=sum(dataset.sizes.values()), desc="Evaluating", delay=2, mininterval=2) as bar:
        for name, size in dataset.sizes.items():
            rng = np.random.default_rng([seed, *name.encode()])
            own = _own_priors(dataset.provenance, name)
            seen = _same_draws(dataset.provenance, model.training["dataset"], name)
            parts = []
            parameters = []
            for start in range(0, size, _CHUNK):
                draws = dataset.read(
                    name, model.survey.observable, start, min(start + _CHUNK, size)
                )
                fingerprints = fingerprints_of(np.log(np.abs(draws.power) + 1e-9))
                seen |= bool(known_spectra.query(fingerprints)[0].min() < _SAME_SPECTRUM)
                parts.append(measure(model, layout, realise(draws, rng), rng))
                parameters.append(draws.parameters)
                bar.update(len(draws.power))
            answers[name] = Answers(
                np.concatenate([part.probabilities for part in parts]),
                np.concatenate([part.unfamiliar for part in parts]),
                {key: np.concatenate([part[key] for part in parameters]) for key in own},
                seen,
            )
    return answers


def _own_priors(provenance: Mapping[str, Any], name: str) -> dict[str, Any]:
    return provenance["classes"][name].get("definition", {}).get("priors", {})


def _same_draws(given: Mapping[str, Any], trained: Mapping[str, Any], name: str) -> bool:
    """Return True if two datasets have the same parameter draws for the class `name`.

    The draws depend on the seed and the priors, but not on the prescription or the feedback.
    """
    if "settings" not in given or "settings" not in trained or name not in trained["classes"]:
        return False

    def decisive(provenance: Mapping[str, Any]) -> object:
        settings = provenance["settings"]
        return settings["seed"], settings["priors"].get("Omega_m"), _own_priors(provenance, name)

    return decisive(given) == decisive(trained)
