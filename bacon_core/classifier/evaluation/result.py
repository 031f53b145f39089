"""A model's scores, and how they follow from its answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.classifier.evaluation.scores import RecallCurve, Reliability, mean_and_error
from bacon_core.classifier.model import TWO_CLASSES, UNCLASSIFIED, Model, winners
from bacon_core.storage import StrPath
from bacon_core.tables import aligned, made_by
from bacon_core.theory.arrays import Array


@attrs.frozen(kw_only=True)
class Evaluation:
    """Scores as fractions. A class that the model does not know counts only in `confusion`.

    Attributes:
        survey: Whose noise was added.
        prescription: The baseline of the spectra, or "mixed".
        theory_error: The size of the theory error that was added.
        spectra: How many of each class were scored.
        accuracy: How often the label is right. An unclassified example counts as wrong.
        accuracy_error: Its sampling error.
        leading_accuracy: How often the most probable class is right, with a label or without.
        per_class: The accuracy on each class: its recall.
        per_class_error: Their sampling errors.
        sce: The static calibration error.
        confusion: `[true class][label]`, which sums to 1 along each row.
        reliability: For each class, how often a probability comes true.
        recall: For each class and each of its own parameters, recall against that parameter.
        unfamiliar: The share of examples that `classify` would refuse to label.
        training_data: Whether the model was trained on these spectra.
        without_theory_error: The scores with noise alone, if these have a theory error too.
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
        return {**attrs.asdict(self), "version": made_by()}

    @property
    def _conditions(self) -> str:
        error = f"theory error {self.theory_error:g}" if self.theory_error else "no theory error"
        return f"survey {self.survey}, {error}, spectra: {self.prescription}"

    def __str__(self) -> str:
        rows = [["true class", *next(iter(self.confusion.values())), "spectra"]]
        for name, row in self.confusion.items():
            rows.append([name, *(f"{100 * v:.1f}" for v in row.values()), str(self.spectra[name])])
        lines = [f"Labels in per cent ({self._conditions})", aligned(rows), ""]
        if self.accuracy is not None:
            recalls = (
                f"{name} {100 * value:.1f} +- {self.per_class_error[name]:.1%}"
                for name, value in self.per_class.items()
            )
            lines.append(f"Accuracy: {100 * self.accuracy:.1f} +- {self.accuracy_error:.1%}")
            lines.append(f"Leading class right, with a label or not: {self.leading_accuracy:.1%}")
            lines.append(f"Recall: {', '.join(recalls)}")
            lines.append(f"Static calibration error: {self.sce:.2%}")
        lines.append(f"Unlike anything in training: {self.unfamiliar:.2%}")
        proviso = "" if self.theory_error else ", if theory had no error"
        for name, curves in self.recall.items():
            for parameter, curve in curves.items():
                if curve.detected_above is not None:
                    limit = f"{parameter} > {curve.detected_above:.2g}"
                    lines.append(f"Recall of {name} is at least 90% for {limit}{proviso}")
        clean = self.without_theory_error
        if clean and clean.accuracy is not None:
            lines.append(
                f"Accuracy with no theory error ({clean.prescription}): {clean.accuracy:.1%}"
            )
        if self.training_data:
            lines.append("These are the model's own training data, so the scores are too high.")
        return "\n".join([*lines, f"Made by {made_by()}"])

    def plot(self, folder: StrPath) -> list[Path]:
        """Write confusion.png, reliability.png and recall.png in `folder`, where they apply."""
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
    """What a model said of the spectra of one class.

    Attributes:
        probabilities: As [spectrum, noise draw, class].
        unfamiliar: For each example, whether it is unlike anything in training.
        parameters: The class's own parameters, for each spectrum.
        seen_in_training: Whether the model was trained on these spectra.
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
    """Scores from answers. With two classes, LCDM weighs as much as all the rest together.

    Args:
        model: The model that answered.
        answers: For each true class.
        survey: The name of the noise that was added.
        prescription: The name of the spectra's baseline.
        theory_error: The size of the theory error that was added.
    """
    labels = {name: winners(given.probabilities) for name, given in answers.items()}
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
