"""Figures of an evaluation, and of training."""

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
    """Draw `confusion[true class][label]` under a `title`, into the image file `path`."""
    columns = len(next(iter(confusion.values())))
    figure = new_figure(max(5.5, 2 + 0.8 * columns), 1.8 + 0.6 * len(confusion))
    axis = figure.subplots()
    draw_confusion(axis, confusion, "label, in per cent")
    axis.set_title(title, fontsize="medium", parse_math=False)
    return save(figure, path)


def plot_reliability(reliability: Mapping[str, Reliability], path: Path) -> Path:
    """Draw each class's `reliability` curve into the image file `path`."""
    sce = np.mean([curve.error for curve in reliability.values()])
    figure = new_figure(5, 5.5)
    axis, counts = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    axis.plot([0, 1], [0, 1], color="black", lw=0.6)
    for name, curve in reliability.items():
        axis.plot(curve.predicted, curve.observed, ".-", label=f"{name}: {curve.error:.1%}")
        counts.semilogy(curve.predicted, curve.share, ".-")
    axis.set(ylabel="observed frequency", title=f"Static calibration error {sce:.2%}")
    counts.set(xlabel="predicted probability", ylabel="share of examples")
    for text in figure.legend(loc="outside lower center", ncols=3).get_texts():
        text.set_parse_math(False)
    return save(figure, path)


def plot_recall(recall: Mapping[str, Mapping[str, RecallCurve]], path: Path) -> Path:
    """Draw `recall[class][parameter]`, a panel each, into the image file `path`."""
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
    """Draw the loss and accuracy of a `model` during its training, into the image file `path`."""
    history = model.training["history"]
    figure = new_figure(8, 3.2)
    loss, accuracy = figure.subplots(1, 2)
    loss.plot(history["step"], history["training_loss"], label="training, with the KL term")
    loss.plot(history["step"], history["validation_loss"], label="validation")
    loss.set(xlabel="step", ylabel="loss")
    loss.legend()
    accuracy.plot(history["step"], history["validation_accuracy"], color="C1")
    accuracy.set(xlabel="step", ylabel="validation accuracy, with theory error")
    return save(figure, path)
