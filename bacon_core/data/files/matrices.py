"""Read arrays of numbers, such as covariance matrices, from users' files."""

import math
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np

from bacon_core.data.files.formats.arrays import load_numpy
from bacon_core.data.files.text_file import TextFile, read_bytes, require_small
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

# These limits allow a 5000 by 5000 matrix in binary form, or a 4000 by 4000 matrix as text written
# by NumPy.
_MAX_NUMPY_BYTES = 200_000_000
_MAX_PLAIN_BYTES = 450_000_000
# Text with titles, headings or separators other than spaces is read far more slowly.
_MAX_TEXT_BYTES = 100_000_000


def is_numpy_file(path: Path) -> bool:
    """Return True if the file at `path` is a .npy or .npz file, judging by its first bytes."""
    return read_bytes(path, only=6).startswith((b"\x93NUMPY", b"PK\x03"))


def only_array(path: Path) -> Array:
    """Return the array in the .npy or .npz file at `path`, which must contain exactly one."""
    arrays = load_numpy(path, _MAX_NUMPY_BYTES)
    if len(arrays) != 1:
        raise BaconError(
            f"The file contains {len(arrays)} arrays, but it must contain exactly one."
        )
    array = arrays.popitem()[1]
    if array.dtype.kind not in "fiu":
        raise BaconError("The array in the file must contain real numbers.")
    return array.astype(float, copy=False)


def read_matrix(path: Path) -> Array:
    """Read a matrix, such as a covariance, from a text or NumPy file. Pickles are never loaded.

    A text file may have one row on each line. It may instead have one number on each line,
    optionally preceded by the number of rows, as the covariances of supernova samples do.

    Args:
        path: The file.

    Returns:
        The matrix. It is cached, so do not change it in place.
    """
    return _matrix(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=1)  # Many spectra may share one covariance.
def _matrix(path: Path, _modified: int) -> Array:
    values = only_array(path) if is_numpy_file(path) else _numbers(path)
    if values.ndim != 2 or not values.size:
        return values
    side = math.isqrt(values.size)
    follows_its_count = values.size == side**2 + 1 and values.flat[0] == side
    if 1 in values.shape and (follows_its_count or values.size == side**2):
        return values.ravel()[-(side**2) :].reshape(side, side)
    # Remove the row and column numbers that pandas writes.
    if np.array_equal(values[-2:, 0], values[0, -2:]) and values[0, -1] == len(values) - 2:
        return values[1:, 1:]
    return values


def _numbers(path: Path) -> Array:
    """Return the numbers in a text file. NumPy is tried first, because it is ten times faster."""
    require_small(path.stat().st_size, _MAX_PLAIN_BYTES)
    try:
        with warnings.catch_warnings(action="error"):
            return np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except (ValueError, UserWarning):
        return TextFile.open(path, _MAX_TEXT_BYTES).table.values
