"""Interpolation of whole stacks of rows, usually one row for each point and redshift."""

import math

import numpy as np

from bacon_core.physics.compilation import compiled, unsigned
from bacon_core.theory.arrays import Array
from bacon_core.theory.grids import LINEAR_LN_K
from bacon_core.theory.spectra import LinearSpectrum


def times(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix` as one product. NumPy would multiply each point's few rows separately."""
    flat = rows.reshape(math.prod(rows.shape[:-1]), len(matrix)) @ matrix
    return flat.reshape(rows.shape[:-1] + matrix.shape[1:])


def as_rows(values: Array | float, shape: tuple[int, ...]) -> Array:
    """`values`, broadcast to a `shape`, as the matrix [row, last axis] that compiled code takes."""
    full = np.empty(shape)
    full[...] = values
    return full.reshape(-1, shape[-1])


@compiled
def _cubic_weights(t: float) -> tuple[float, float, float, float]:
    """Lagrange's weights, at the point `t`, of four nodes that lie at -1, 0, 1 and 2."""
    return (
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    )


@compiled
def _resample(first: float, end: float, rows: Array, at: Array) -> Array:
    """Take `rows[group, row, node]`, on nodes from `first` to `end`, to `at[group, point]`."""
    last = rows.shape[2] - 1
    count = at.shape[1]
    result = np.empty((rows.shape[0], rows.shape[1], count))
    starts = np.empty(count, np.uint64)
    weights = np.empty((count, 4))
    for group in range(len(rows)):
        for point in range(count):
            position = (at[group, point] - first) / (end - first) * last
            node = int(min(position, last - 2)) if position > 1 else 1
            offset = position - node
            if position < 0:
                own = (-offset, 1 + offset, 0.0, 0.0)
            elif position > last:
                own = (0.0, 0.0, 2 - offset, offset - 1)
            else:
                own = _cubic_weights(offset)
            starts[point] = node - 1
            weights[point, 0], weights[point, 1], weights[point, 2], weights[point, 3] = own
        for row in range(rows.shape[1]):
            for point in range(count):
                start = starts[point]
                result[group, row, point] = (
                    weights[point, 0] * rows[group, row, start]
                    + weights[point, 1] * rows[group, row, start + unsigned(1)]
                    + weights[point, 2] * rows[group, row, start + unsigned(2)]
                    + weights[point, 3] * rows[group, row, start + unsigned(3)]
                )
    return result


def resample(x: Array, rows: Array, at: Array) -> Array:
    """Interpolate each row to new points, and return [..., point].

    It uses the cubic through the four nearest nodes, and a straight line beyond either end.

    Args:
        x: At least four evenly spaced nodes.
        rows: The values at the nodes, as [..., node].
        at: The points wanted. All rows share them, unless they have the first axes of the rows.
    """
    groups = np.array(at, dtype=float, order="C").reshape(math.prod(at.shape[:-1]), -1)
    grouped = np.require(rows, float, ["C", "W"]).reshape(len(groups), -1, len(x))
    return _resample(x[0], x[-1], grouped, groups).reshape(rows.shape[:-1] + at.shape[-1:])


@compiled
def _value_where(falling: Array, values: Array, levels: Array) -> Array:
    result = np.empty(levels.shape)
    last = falling.shape[1] - 2
    for row in range(len(levels)):
        node = last // 2
        for column in range(levels.shape[1]):
            level = levels[row, column]
            # Neighbouring levels are close, so each search starts where the last one ended.
            while node < last and falling[row, unsigned(node + 1)] > level:
                node += 1
            while node > 0 and falling[row, unsigned(node)] < level:
                node -= 1
            left, right = unsigned(node), unsigned(node + 1)
            share = (falling[row, left] - level) / (falling[row, left] - falling[row, right])
            share = min(max(share, 0.0), 1.0)
            result[row, column] = (1 - share) * values[row, left] + share * values[row, right]
    return result


def value_where(falling: Array, values: Array, levels: Array | float) -> Array:
    """Invert a decreasing function by linear interpolation, and return [..., level].

    For example, it finds the radius at which sigma(R) equals delta_c. A level that the function
    never reaches gives the value at the nearer end. The first axes of the arguments broadcast.

    Args:
        falling: The decreasing function, as [..., node].
        values: The argument of that function, as [..., node].
        levels: The levels to look for, as [..., level] or as one number.
    """
    shape = np.broadcast_shapes((*falling.shape[:-1], 1), np.shape(levels))
    on_nodes = shape[:-1] + falling.shape[-1:]
    tables = (as_rows(table, on_nodes) for table in (falling, values))
    return _value_where(*tables, as_rows(levels, shape)).reshape(shape)


def power_at(linear: LinearSpectrum, k: Array) -> Array:
    """A linear spectrum P[z, k] in (Mpc/h)^3, at any wavenumbers.

    Args:
        linear: The spectrum, on its fixed grid.
        k: Wavenumbers in h/Mpc.
    """
    return resample(LINEAR_LN_K, linear.power, np.log(k))
