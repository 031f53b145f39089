"""The figure of each class's residuals."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullLocator

from bacon_core import figures
from bacon_core.forward.spectrum_block import SpectrumBlock
from bacon_core.inference.class_fit import ClassFit


def plot_residuals(
    path: Path, title: str, block: SpectrumBlock, fits: Mapping[str, ClassFit]
) -> Path:
    """Draw the data over each class's best fit: in per cent, and in units of the whole error.

    Args:
        path: The image file.
        title: The spectrum's name.
        block: The spectrum that was fitted. It is the last block of each fit.
        fits: Of each class, in the order to show them.
    """
    data = block.data
    k = data.observable.k
    z = data.observable.z
    colour = figures.redshift_colours(z)
    height = 1.5 + 1.9 * len(fits)
    figure = figures.figure_with_margins(11, height, left=0.75, right=0.15, bottom=0.9, top=0.7)
    figure.subplots_adjust(wspace=0.2, hspace=0.25)
    axes = figure.subplots(len(fits), 2, sharex=True, sharey="col", squeeze=False)
    largest_percent = 3.0
    largest_pull = 2.5
    for (left, right), (name, result) in zip(axes, fits.items(), strict=True):
        difference = block.on_grid(block.values - result.block_theories[-1])
        error = block.on_grid(np.hypot(block.error, result.block_errors[-1]))
        if block.free_amplitude:
            weight = np.where(data.used, error**-2, 0)
            difference -= np.average(np.nan_to_num(difference), 1, weight, keepdims=True)
        for redshift, row, sigma, used in zip(z, difference, error, data.used, strict=True):
            left.plot(k[used], 100 * row[used], lw=1, color=colour(redshift))
            band = 100 * sigma[used]
            left.fill_between(k[used], -band, band, color="black", alpha=0.25 / len(z), lw=0)
            right.plot(k[used], (row / sigma)[used], lw=1, color=colour(redshift))
        for width in (1, 2):
            right.axhspan(-width, width, color="black", alpha=0.1, lw=0)
        caption = f"{name}: probability {result.probability:.2g}, p-value {result.p_value:.2g}"
        left.set_title(caption, fontsize="medium", loc="left", y=1)
        left.set_ylabel("data/fit - 1, %")
        right.set_ylabel("the same, in \N{GREEK SMALL LETTER SIGMA}")
        # The noisiest bins would dwarf the rest.
        precise = data.used & (error <= 2 * np.median(error[data.used]))
        shown = np.maximum(np.abs(difference), error)[precise]
        largest_percent = max(largest_percent, 100 * shown.max())
        largest_pull = max(largest_pull, np.nanmax(np.abs(difference / error)))
    for axis, largest in zip(axes[-1], (largest_percent, largest_pull), strict=True):
        axis.set(xlabel=figures.K_LABEL, xscale="log", ylim=(-1.2 * largest, 1.2 * largest))
        axis.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_locator=NullLocator())
        axis.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axis.yaxis.set_major_locator(MaxNLocator(4))
    note = "Shaded: noise and theory error together, which are correlated between bins"
    axes[0, 1].set_title(note, fontsize="small", loc="left", y=1)
    figures.redshift_key(figure, z)
    figures.set_title(figure, title)
    return figures.save(figure, path)
