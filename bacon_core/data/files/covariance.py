"""The covariance of a user's spectrum."""

from os import PathLike
from pathlib import Path

import numpy as np

from bacon_core.data.files.matrices import read_matrix
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.snapshot import FileContents, Snapshot
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array
from bacon_core.theory.measurements import correlation_matrix_error, require_symmetric

# Between C_ij and C_ji, as a share of sqrt(C_ii C_jj). It allows for a few printed digits.
_ASYMMETRY = 1e-4


def covariance_for(
    snapshots: list[Snapshot], contents: FileContents, options: FileOptions, notes: list[str]
) -> Array | None:
    """The covariance of P in (Mpc/h)^6, checked for its size and symmetry; None if there is none.

    Args:
        snapshots: The spectrum at each redshift, with every row of its files.
        contents: The spectrum's first file, which gives the unit and may hold a covariance.
        options: The user's options. A covariance given there replaces the file's own.
        notes: The list to which each assumption is appended.
    """
    given = contents.covariance if options.covariance is None else options.covariance
    if given is None:
        return None
    source = f"{given}: " if isinstance(given, str | PathLike) else ""
    try:
        matrix = (
            read_matrix(Path(given)) if isinstance(given, str | PathLike) else np.asarray(given)
        )
        if matrix.dtype.kind not in "fiu":
            raise BaconError("The covariance must be a matrix of numbers.")
        require_symmetric(matrix, sum(len(snapshot.k) for snapshot in snapshots), _ASYMMETRY)
        if np.allclose(matrix.diagonal(), 1):
            raise correlation_matrix_error()
    except BaconError as error:
        raise BaconError(f"{source}{error}") from error
    if contents.dimensionless:
        notes.append("Took the covariance to be of P, and not of Delta^2.")
    if len(snapshots) > 1:
        notes.append("Took the covariance's rows to be in the order of the spectrum's values.")
    if any(snapshot.error is not None for snapshot in snapshots):
        notes.append("The covariance replaces its column of errors.")
    return matrix * contents.power_factor**2
