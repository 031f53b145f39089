"""The edges of the angular bins of xi, which most files do not hold. Angles are in arcmin."""

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_shear.measurements import Table

ANGLES = (0.3, 1000.0)
"""The angles that can be computed. Smaller ones need higher l, and larger ones a curved sky."""

# The angles of one bin differ between the pairs of tomographic bins by less than this in ln.
_SAME_ANGLE = 0.01
# An angle, or a step between angles, may be off by this share of a bin's width.
_TOLERANCE = 0.1
# Over a bin of width w in ln(theta), pairs of galaxies have a mean ln(theta) that lies w^2/6 above
# the middle, and a mean theta that lies 5 w^2/24 above it. Files list either, so this lies between.
_MEAN_OFFSET = 3 / 16
_MOST_BINS = 1000


def with_angular_edges(
    name: str, table: Table, bins: tuple[float, float, int] | None, notes: list[str]
) -> Table:
    """A table of xi with the edges of each row's bin.

    Args:
        name: The statistic's key in the TOML file.
        table: The measurements of xi. Any edges in the table are kept, unless `bins` are given.
        bins: The user's first edge, last edge and number of logarithmic bins.
        notes: The list to which each assumption is appended.
    """
    if bins is not None:
        return attrs.evolve(table, edges=_given_edges(name, table, *bins))
    if table.edges is None:
        return attrs.evolve(table, edges=_inferred_edges(name, table, notes))
    low, high = table.edges.T
    if (bad := ~((low < high) & (0.99 * low < table.scale) & (table.scale < 1.01 * high))).any():
        raise bacon.BaconError(
            f"Row {bad.argmax() + 1} of {name} lies outside its own bin's edges."
        )
    return table


def within_reach(name: str, table: Table, kept: Array, notes: list[str]) -> Array:
    """Which rows of a `table` lie within `ANGLES`. A note counts the `kept` rows that do not."""
    assert table.edges is not None
    if (outside := np.isnan(table.edges[:, 0]) & kept).any():
        raise bacon.BaconError(
            f"An angle of {table.scale[outside][0]:.4g} arcmin lies outside the bins of {name}."
        )
    inside = (ANGLES[0] <= table.edges[:, 0]) & (table.edges[:, 1] <= ANGLES[1])
    if count := np.sum(kept & ~inside):
        notes.append(
            f"Left out {count} values of {name}, whose bins reach outside the {ANGLES[0]:g} to "
            f"{ANGLES[1]:g} arcmin that can be computed."
        )
    return inside


def _distinct_angles(table: Table) -> tuple[Array, Array]:
    """The mean ln(theta) of each of a `table`'s angular bins, and the bin of each row."""
    ln_angles = np.log(table.scale)
    rising = np.sort(ln_angles)
    starts = rising[np.diff(rising, prepend=-np.inf) > _SAME_ANGLE]
    index = np.searchsorted(starts, ln_angles, side="right") - 1
    return np.bincount(index, ln_angles) / np.bincount(index), index


def _inferred_edges(name: str, table: Table, notes: list[str]) -> Array:
    ln_angles, index = _distinct_angles(table)
    steps = np.diff(ln_angles)
    # Scale cuts may have left gaps of whole bins.
    multiples = np.rint(steps / steps.min(initial=np.inf))
    width = steps.sum() / max(multiples.sum(), 1)
    is_even = (np.abs(steps - multiples * width) < _TOLERANCE * width).all()
    if not (is_even and 2 * np.sum(multiples == 1) > len(steps)):
        raise bacon.BaconError(
            f"The file gives {name} no bin edges, and its angles are not evenly spaced in their "
            "logarithm. Give the survey's own first edge, last edge and number of logarithmic "
            "bins, as bins = [FIRST, LAST, NUMBER], or add the edges to the file."
        )
    middles = ln_angles
    # Nominal centres are the same for every pair of tomographic bins, and measured means are not.
    if np.abs(np.log(table.scale) - ln_angles[index]).max() > 1e-6:
        middles = ln_angles - _MEAN_OFFSET * width**2
        first, last = np.exp(middles[[0, -1]] + [-width / 2, width / 2])
        notes.append(
            f"Took the angles of {name} for the means of {multiples.sum() + 1:.0f} logarithmic "
            f"bins, from {first:.3g} to {last:.3g} arcmin."
        )
    return np.exp(middles[index, None] + [-width / 2, width / 2])


def _given_edges(name: str, table: Table, first: float, last: float, count: int) -> Array:
    """The edges of each row, which are NaN for an angle outside the user's bins."""
    if not (0 < first < last < np.inf and 1 <= count <= _MOST_BINS):
        raise bacon.BaconError(
            f"bins needs a first edge, a larger last edge, and 1 to {_MOST_BINS} bins."
        )
    width = np.log(last / first) / count
    ln_angles, index = _distinct_angles(table)
    places = (ln_angles - np.log(first)) / width
    inside = (places > 0) & (places < count)
    numbers = np.floor(places).astype(int)
    if inside.any():
        # Each bin holds one angle, which is its middle or else the mean of its pairs of galaxies.
        offset = np.median(places[inside] - numbers[inside] - 0.5)
        is_central = -_TOLERANCE < offset < _TOLERANCE + _MEAN_OFFSET * width
        if not (is_central and np.diff(numbers[inside]).min(initial=count + 1) in (1, count + 1)):
            angles = ", ".join(f"{angle:.4g}" for angle in np.exp(ln_angles[inside][:4]))
            raise bacon.BaconError(
                f"bins = [{first:g}, {last:g}, {count}] does not match the angles of {name}, which "
                f"begin {angles} arcmin. Each bin must hold one angle, near its middle. Leave "
                "bins out, and they are inferred from the angles."
            )
    edges = first * np.exp(width * (numbers[:, None] + [0, 1]))
    return np.where(inside[:, None], edges, np.nan)[index]
