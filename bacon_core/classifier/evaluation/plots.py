"""Figures that show a model's scores and the progress of its training."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.ticker import NullFormatter

from bacon_core.classifier.evaluation.scores import DETECTED, RecallCurve, Reliability
from bacon_core.classifier.model import Model
from bacon_core.figures import draw_confusion, new_figure, save

# A logarithmic axis must span this factor to be sure of showing two powers of ten.
_LOG_SPAN = 100


def plot_confusion(confusion: Mapping[str, Mapping[str, float]], title: str, path: Path) -> Path:
    """Plot a confusion matrix.

    Args:
        confusion: The fraction of examples given each label, as `confusion[true class][label]`.
        title: The title of the figure.
        path: The image file to write.

    Returns:
        The path of the image file.
    """
    columns = len(next(iter(confusion.values())))
    figure = new_figure(max(5.5, 2 + 0.8 * columns), 1.8 + 0.6 * len(confusion))
    axis = figure.subplots()
    draw_confusion(axis, confusion, "assigned label (per cent of each true class)")
    axis.set_title(title, fontsize="medium", parse_math=False, wrap=True)
    return save(figure, path)


def plot_reliability(reliability: Mapping[str, Reliability], path: Path) -> Path:
    """Plot each class's `reliability` curve, save it to the file `path`, and return the path."""
    sce = np.mean([curve.error for curve in reliability.values()])
    figure = new_figure(5, 5.5)
    axis, counts = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    axis.plot([0, 1], [0, 1], color="black", lw=0.6)
    for name, curve in reliability.items():
        axis.plot(curve.predicted, curve.observed, ".-", label=f"{name}: {curve.error:.1%}")
        counts.semilogy(curve.predicted, curve.share, ".-")
    axis.set(ylabel="observed frequency", title=f"Static calibration error {sce:.2%}")
    counts.set(xlabel="predicted probability", ylabel="fraction of\nexamples")
    for text in figure.legend(loc="outside lower center", ncols=3).get_texts():
        text.set_parse_math(False)
    return save(figure, path)


def plot_recall(recall: Mapping[str, Mapping[str, RecallCurve]], path: Path) -> Path:
    """Plot recall against each parameter, save it to the file `path`, and return the path.

    Each curve `recall[class][parameter]` is drawn in its own panel.
    """
    curves = [(n, key, c) for n, own in recall.items() for key, c in own.items()]
    columns = min(len(curves), 4)
    rows = -(-len(curves) // columns)
    figure = new_figure(0.6 + 2.7 * columns, 3 * rows)
    for index, (name, parameter, curve) in enumerate(curves, 1):
        axis = figure.add_subplot(rows, columns, index)
        centres = curve.medians
        axis.errorbar(centres, curve.recall, curve.error, fmt=".-", lw=1)
        if curve.detected_above:
            axis.axvline(curve.detected_above, color="black", lw=0.6, ls=":")
            axis.axhline(DETECTED, color="black", lw=0.6, ls=":")
        axis.set(xlabel=parameter, ylabel=f"recall of {name}", ylim=(-0.03, 1.03))
        if curve.one_sided and centres[-1] > _LOG_SPAN * centres[0]:
            axis.set_xscale("log")
            axis.xaxis.set_minor_formatter(NullFormatter())
        else:
            axis.locator_params("x", nbins=4)
    return save(figure, path)


def plot_history(model: Model, path: Path) -> Path:
    """Plot the loss and accuracy of a `model` during training, and return the image's `path`."""
    history = model.training["history"]
    figure = new_figure(8, 3.2)
    loss, accuracy = figure.subplots(1, 2)
    loss.plot(history["step"], history["training_loss"], label="training, with the KL term")
    loss.plot(history["step"], history["validation_loss"], label="validation")
    loss.set(xlabel="training step", ylabel="loss")
    loss.legend()
    accuracy.plot(history["step"], history["validation_accuracy"], color="C1")
    accuracy.set(xlabel="training step", ylabel="validation accuracy, with theory error")
    return save(figure, path)
