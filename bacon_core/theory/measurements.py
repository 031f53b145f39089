"""The checks that all measured values and covariances pass, before any algebra is done on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

MAX_VALUES = 4000
"""The most values that one data set may have."""

# Published covariances are integrated numerically, and a correlation may differ by 0.02 from its
# mirror image. The surveys' own pipelines read the lower half, and so do we.
_PUBLISHED_ASYMMETRY = 0.05
# A value is a combination of the earlier ones if it has less than this share of its own variance.
_SMALLEST_OWN_SHARE = 1e-13


def name_of_row(row: int, labels: Sequence[str] = ()) -> str:
    """The words "row N" for a `row` that counts from 0, with its label if `labels` has one."""
    return f"row {row + 1}" + (f" ({labels[row]})" if row < len(labels) else "")


def require_size(count: int) -> None:
    """Refuse a data set with this `count` of values, if that is none or too many."""
    if count == 0:
        raise BaconError("After its cuts, the data set has no values.")
    if count > MAX_VALUES:
        raise BaconError(
            f"The data set has {count:,} values, and at most {MAX_VALUES:,} can be used. Bin them."
        )


def require_finite(what: str, values: Array, labels: Sequence[str] = ()) -> None:
    """Refuse any of the `values` that is not a finite number. `what` names such a value."""
    if (bad := ~np.isfinite(values)).any():
        row = int(bad.argmax())
        raise BaconError(
            f"The {what} in {name_of_row(row, labels)} is {values[row]}, and not a finite number."
        )


def require_symmetric(matrix: Array, size: int, asymmetry: float = _PUBLISHED_ASYMMETRY) -> None:
    """Refuse a `matrix` that cannot be the covariance of `size` values.

    Args:
        matrix: The covariance.
        size: How many values there are.
        asymmetry: The largest difference allowed between the correlations r_ij and r_ji.
    """
    if matrix.shape != (size, size):
        raise BaconError(
            f"The covariance has shape {matrix.shape}, but there are {size} values. It must be "
            f"{size} by {size}."
        )
    if (bad := ~np.isfinite(matrix)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise BaconError(
            f"The covariance is missing or not finite in row {row + 1}, column {column + 1}."
        )
    variance = matrix.diagonal()
    if (variance < 0).any():
        raise BaconError(
            "The covariance is not positive definite: its variance in "
            f"{name_of_row(int(variance.argmin()))} is negative."
        )
    rms = np.sqrt(variance)
    for index in range(size):
        uneven = np.abs(matrix[index] - matrix[:, index]) > asymmetry * rms[index] * rms
        if uneven.any():
            raise BaconError(
                f"The covariance is not symmetric: row {index + 1}, column {uneven.argmax() + 1} "
                "differs from its mirror image."
            )


def correlation_matrix_error() -> BaconError:
    """The error to raise for a covariance whose variances are all 1."""
    return BaconError(
        "The covariance is a correlation matrix, since every variance is 1. Multiply each of its "
        "entries by the errors of its row and of its column."
    )


def checked_covariance(
    values: ArrayLike, covariance: ArrayLike, labels: Sequence[str] = ()
) -> Array:
    """The covariance of some measured values, once both have passed every check.

    The values must be finite and at most 4000. The covariance must be symmetric and positive
    definite. A refusal names the row at fault.

    Args:
        values: What was measured.
        covariance: The covariance of those values.
        labels: A name for each row, for the messages.

    Returns:
        The covariance, as its lower half gives it.
    """
    measured = np.asarray(values, float)
    require_size(measured.size)
    if measured.ndim != 1:
        raise BaconError(f"The values have shape {measured.shape}, and must be one list.")
    require_finite("value", measured, labels)
    matrix = np.asarray(covariance, float)
    require_symmetric(matrix, len(measured))
    matrix = np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)
    if (row := _first_dependent_row(matrix)) is not None:
        raise BaconError(
            f"The covariance is not positive definite, from {name_of_row(row, labels)} on. That "
            "row may have no error or repeat another, or the matrix may have too few digits."
        )
    return matrix


def _first_dependent_row(covariance: Array) -> int | None:
    """The first row whose value has no variance beyond what the earlier rows explain, if any."""
    from scipy.linalg.lapack import dpotrf

    factor, failed_at = dpotrf(covariance, lower=True)
    if failed_at:
        return int(failed_at) - 1
    dependent = factor.diagonal() ** 2 < _SMALLEST_OWN_SHARE * covariance.diagonal()
    return int(dependent.argmax()) if dependent.any() else None
