"""Whether unnamed columns can all be P, and which roles to propose for them if they cannot."""

import numpy as np

from bacon_core.data.binning import listed
from bacon_core.data.files.snapshot import FileContents, Snapshot
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

# Columns can be one spectrum at several redshifts if P (1 + z)^2 agrees within this factor.
_LIKE_GROWTH = 10.0
# Even at z = 2.5, P is a larger share than this of P today.
_LARGEST_ERROR = 0.08


def advice(contents: FileContents) -> str:
    """How to say that only some of the columns are P. Errors are proposed only if they can be."""
    columns = list(contents.columns)
    spectra = [index for index, name in enumerate(columns) if name == "P"]
    if len(spectra) < 2:
        return ""
    for index in spectra[1:]:
        columns[index] = "skip"
    errors = _likely_errors(contents.snapshots) if "error" not in columns else []
    for number, index in enumerate(spectra if errors else []):
        columns[index] = "error" if number in errors else "P"
    return f" If not all are P, name each one's role, as in --columns {','.join(columns)}"


def _typical(values: Array) -> float:
    """The median of those `values` that are numbers, or 0 if none is."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0


def _likely_errors(snapshots: list[Snapshot]) -> list[int]:
    """The half of the `snapshots` that are too small to be spectra beside the rest, if any are.

    A prediction or a linear spectrum agrees with P on large scales, and an error does not.
    """
    if len(snapshots) % 2:
        return []
    by_size = np.argsort([_typical(np.abs(snapshot.power)) for snapshot in snapshots])
    errors, spectra = np.sort(by_size.reshape(2, -1)).tolist()
    for error, spectrum in zip(errors, spectra, strict=True):
        share = (snapshots[error].power / snapshots[spectrum].power)[np.argsort(snapshots[0].k)]
        large_scales = share[: len(share) // 3 + 1]
        if not (0 < _typical(share) < _LARGEST_ERROR and _typical(large_scales) < 0.5):
            return []
    return errors


def require_like_growth(snapshots: list[Snapshot], z: Array, first: FileContents) -> None:
    """Refuse `snapshots` from the `first` file that differ more than growth to `z` explains."""
    amplitudes = np.sort([_typical(np.abs(snapshot.power)) for snapshot in snapshots])
    today = amplitudes * (1 + np.sort(z)[::-1]) ** 2
    if 0 < _LIKE_GROWTH * today.min() < today.max():
        raise BaconError(f"Its columns differ too much to be P at z = {listed(z)}.{advice(first)}")
