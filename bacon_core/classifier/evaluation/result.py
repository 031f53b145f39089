"""The scores of a model, and their calculation from the model's predictions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.classifier.evaluation.scores import RecallCurve, Reliability, mean_and_error
from bacon_core.classifier.model import TWO_CLASSES, UNCLASSIFIED, Model
from bacon_core.storage import StrPath
from bacon_core.tables import aligned, made_by
from bacon_core.theory.arrays import Array


@attrs.frozen(kw_only=True)
class Evaluation:
    """The scores of a model on a dataset, as returned by `evaluate`.

    All scores are fractions from 0 to 1. An example is one noisy realisation of a spectrum, and its
    label is the class whose probability is above 0.5. A class on which the model was not trained
    appears in `confusion`, but does not count towards the accuracy, recall or calibration. If the
    model has none of the dataset's classes, the accuracies and `sce` are None.

    Attributes:
        survey: The name of the survey whose noise was added.
        prescription: The prescription used for the spectra, or "mixed" if several were used.
        theory_error: The size of the theory error that was added.
        spectra: The number of spectra in each class.
        accuracy: The fraction of examples with the correct label. An unclassified example counts as
            wrong.
        accuracy_error: The sampling error of `accuracy`.
        leading_accuracy: The fraction of examples whose most probable class is correct, even if its
            probability is not above 0.5.
        per_class: The recall of each class, which is the accuracy on the examples of that class.
        per_class_error: The sampling error of each value in `per_class`.
        sce: The static calibration error. This is the mean absolute difference between the
            predicted probability of a class and its observed frequency, averaged over the classes.
        confusion: The confusion matrix, as `confusion[true class][label]`. Each row sums to 1.
        reliability: For each class, the observed frequency against the predicted probability.
        recall: The recall of each class as a function of each of its theory parameters, as
            `recall[class][parameter]`.
        unfamiliar: The fraction of examples that are so unlike the training examples that
            `classify` would not label them.
        training_data: True if the model was trained on these spectra.
        without_theory_error: The same scores with noise only, or None if no theory error was added.
    """

    survey: str
    prescription: str
    theory_error: float
    spectra: dict[str, int]
    accuracy: float | None
    accuracy_error: float | None
    leading_accuracy: float | None
    per_class: dict[str, float]
    per_class_error: dict[str, float]
    sce: float | None
    confusion: dict[str, dict[str, float]]
    reliability: dict[str, Reliability]
    recall: dict[str, dict[str, RecallCurve]]
    unfamiliar: float
    training_data: bool
    without_theory_error: "Evaluation | None" = None

    def to_json(self) -> dict[str, Any]:
        """Convert the scores to a form that can be written as JSON.

        Returns:
            A dictionary with every attribute, and with the version of BaCoN under "version".
        """
        return {**attrs.asdict(self), "version": made_by()}

    @property
    def _conditions(self) -> str:
        error = f"theory error {self.theory_error:g}" if self.theory_error else "no theory error"
        return f"survey {self.survey}, {error}, prescription {self.prescription}"

    def __str__(self) -> str:
        rows = [["true class", *next(iter(self.confusion.values())), "spectra"]]
        for name, row in self.confusion.items():
            rows.append([name, *(f"{100 * v:.1f}" for v in row.values()), str(self.spectra[name])])
        lines = [
            f"Percentage of each true class given each label ({self._conditions})",
            aligned(rows),
            "",
        ]
        if self.accuracy is not None:
            recalls = (
                f"{name} {100 * value:.1f} +- {self.per_class_error[name]:.1%}"
                for name, value in self.per_class.items()
            )
            lines.append(f"Accuracy: {100 * self.accuracy:.1f} +- {self.accuracy_error:.1%}")
            lines.append(
                "Accuracy of the most probable class, even if its probability is below 0.5: "
                f"{self.leading_accuracy:.1%}"
            )
            lines.append(f"Recall: {', '.join(recalls)}")
            lines.append(f"Static calibration error: {self.sce:.2%}")
        lines.append(f"Examples that are unlike the training data: {self.unfamiliar:.2%}")
        proviso = "" if self.theory_error else ", assuming no theory error"
        for name, curves in self.recall.items():
            for parameter, curve in curves.items():
                if curve.detected_above is not None:
                    limit = f"{parameter} > {curve.detected_above:.2g}"
                    lines.append(f"Recall of {name} is at least 90% for {limit}{proviso}")
        clean = self.without_theory_error
        if clean and clean.accuracy is not None:
            lines.append(
                f"Accuracy with no theory error (prescription {clean.prescription}): "
                f"{clean.accuracy:.1%}"
            )
        if self.training_data:
            lines.append("The model was trained on these data, so the scores are too optimistic.")
        return "\n".join([*lines, f"Made by {made_by()}"])

    def plot(self, folder: StrPath) -> list[Path]:
        """Save figures of the confusion matrix, the calibration and the recall.

        The files are confusion.png, reliability.png and recall.png. The last two are written only
        if there are scores to show in them.

        Args:
            folder: The folder in which to save the figures.

        Returns:
            The paths of the files that were written.
        """
        from bacon_core.classifier.evaluation import plots

        place = Path(folder)
        accuracy = "" if self.accuracy is None else f"Accuracy {self.accuracy:.1%}\n"
        title = accuracy + self._conditions
        paths = [plots.plot_confusion(self.confusion, title, place / "confusion.png")]
        if self.reliability:
            paths.append(plots.plot_reliability(self.reliability, place / "reliability.png"))
        if self.recall:
            paths.append(plots.plot_recall(self.recall, place / "recall.png"))
        return paths


@attrs.frozen(eq=False)
class Answers:
    """A model's predictions for the spectra of one true class.

    Attributes:
        probabilities: The predicted probabilities, with shape [spectrum, noise draw, class].
        unfamiliar: A flag for each example, which is true if it is unlike the training examples.
        parameters: The values of the class's theory parameters, with one value per spectrum.
        seen_in_training: True if the model was trained on these spectra.
    """

    probabilities: Array
    unfamiliar: Array
    parameters: Mapping[str, Array] = attrs.field(factory=dict)
    seen_in_training: bool = False


def summarise(
    model: Model,
    answers: Mapping[str, Answers],
    survey: str,
    prescription: str,
    theory_error: float = 0.0,
) -> Evaluation:
    """Compute the scores of a model from its predictions.

    For a two-class model, LCDM has the same weight as all the other classes combined.

    Args:
        model: The model that made the predictions.
        answers: The predictions for each true class.
        survey: The name of the survey whose noise was added.
        prescription: The name of the prescription used for the spectra, or "mixed".
        theory_error: The size of the theory error that was added.

    Returns:
        The scores.
    """
    labels = {name: model.labels(given.probabilities) for name, given in answers.items()}
    truth = {n: model.classes.index(c) for n in answers if (c := model.class_of(n)) is not None}

    def by_output(scores: Mapping[str, Array]) -> dict[str, Array]:
        return {
            model.classes[index]: np.concatenate([scores[n] for n in truth if truth[n] == index])
            for index in sorted(set(truth.values()))
        }

    right = {name: (labels[name] == index).mean(axis=1) for name, index in truth.items()}
    leads = {
        n: (answers[n].probabilities.argmax(axis=2) == i).mean(axis=1) for n, i in truth.items()
    }
    groups = by_output(right)
    recall = {name: mean_and_error(scores) for name, scores in groups.items()}
    weight = {name: 1 if model.classes == TWO_CLASSES else len(groups[name]) for name in groups}
    share = {name: value / sum(weight.values()) for name, value in weight.items()}
    leading = sum(share[name] * scores.mean() for name, scores in by_output(leads).items())

    reliability = {}
    if truth:
        probabilities = np.concatenate([answers[name].probabilities for name in truth])
        true = np.repeat(list(truth.values()), [labels[name].size for name in truth])
        each = np.array([share[c] / len(groups[c]) if c in groups else 0 for c in model.classes])
        for index, name in enumerate(model.classes):
            predicted = probabilities[..., index].ravel()
            reliability[name] = Reliability.of(predicted, true == index, each[true])

    columns = (*model.classes, UNCLASSIFIED)
    errors = [share[name] * recall[name][1] for name in groups]
    return Evaluation(
        survey=survey,
        prescription=prescription,
        theory_error=theory_error,
        spectra={name: len(values) for name, values in labels.items()},
        accuracy=sum(share[name] * recall[name][0] for name in groups) if truth else None,
        accuracy_error=float(np.linalg.norm(errors)) if truth else None,
        leading_accuracy=float(leading) if truth else None,
        per_class={name: values[0] for name, values in recall.items()},
        per_class_error={name: values[1] for name, values in recall.items()},
        sce=float(np.mean([curve.error for curve in reliability.values()])) if truth else None,
        confusion={
            name: {column: float(np.mean(values == i)) for i, column in enumerate(columns)}
            for name, values in labels.items()
        },
        reliability=reliability,
        recall={
            name: curves
            for name, scores in right.items()
            if (
                curves := {
                    key: RecallCurve.of(values, scores)
                    for key, values in answers[name].parameters.items()
                    if np.ptp(values) > 0
                }
            )
        },
        unfamiliar=float(np.concatenate([given.unfamiliar for given in answers.values()]).mean()),
        training_data=any(given.seen_in_training for given in answers.values()),
    )
