"""The figure of data on the sky against each class's best fit."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bacon_core.figures import figure_with_margins, save
from bacon_core.forward.sets_block import SetsBlock
from bacon_core.forward.study import Study
from bacon_core.inference.class_fit import ClassFit
from bacon_core.theory.arrays import Array

_MANY_VALUES = 40
_MOST_TICKS = 22


def plot_data(path: Path, study: Study, fits: Mapping[str, ClassFit]) -> Path:
    """Draw each data set and each best fit, less LCDM's, in units of the data's errors.

    Args:
        path: The image file.
        study: What was fitted.
        fits: Of each class. Without LCDM, the first is the reference.
    """
    reference = "lcdm" if "lcdm" in fits else next(iter(fits))
    data = study.sets
    theories: dict[str, dict[str, Array]] = {name: {} for name in fits}
    for class_name, result in fits.items():
        for block, theory in zip(study.blocks, result.block_theories, strict=True):
            theories[class_name] |= block.by_set(theory) if isinstance(block, SetsBlock) else {}
    rows_of_legend = -(-len(fits) // 3)
    bottom = 1 + 0.25 * rows_of_legend
    height = bottom - 0.5 + 2.6 * len(data.sets)
    figure = figure_with_margins(11, height, left=0.8, right=0.15, bottom=bottom, top=0.35)
    figure.subplots_adjust(hspace=0.65)
    axes = figure.subplots(len(data.sets), squeeze=False)[:, 0]
    for axis, (name, one) in zip(axes, data.sets.items(), strict=True):
        x = np.arange(len(one.values))
        error = np.sqrt(np.diag(one.covariance))
        zero = theories[reference][name]
        size = 1.5 if len(x) > _MANY_VALUES else 4
        axis.errorbar(
            x, (one.values - zero) / error, 1, fmt="o", color="0.35", ms=size, lw=size / 6
        )
        groups = [(label, len(list(run))) for label, run in itertools.groupby(one.labels)]
        for colour, (class_name, result) in enumerate(fits.items()):
            label = f"{class_name}: chi2 = {result.chi2:.1f}"
            # Best fits often coincide, so later ones are thinner.
            width = 0.8 + 2.4 * (1 - (colour + 1) / len(fits))
            axis.plot(
                x, (theories[class_name][name] - zero) / error, f"C{colour}", lw=width, label=label
            )
        if groups:
            ends = np.cumsum([count for _, count in groups])
            middles = ends - 0.5 - np.array([count for _, count in groups]) / 2
            every = -(-len(groups) // _MOST_TICKS)
            names = [label for label, _ in groups][::every]
            axis.set_xticks(middles[::every], names, fontsize="x-small", parse_math=False)
            axis.tick_params("x", labelrotation=90 if len(groups) < len(x) else 0)
            for end in ends[:-1] if len(groups) < len(x) else ():
                axis.axvline(end - 0.5, color="0.85", lw=0.6, zorder=0)
        axis.set_title(name, loc="left", y=1, fontsize="medium", parse_math=False)
    figure.supylabel(f"less the best {reference}, in units of the error", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="lower center", ncols=3)
    return save(figure, path)
