"""Files of arrays: NumPy's .npy and .npz, and HDF5."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.data.files import times
from bacon_core.data.files.formats import tables
from bacon_core.data.files.headings import headed_columns, role_of
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.roles import VALUES, Role, read_table
from bacon_core.data.files.snapshot import FileContents, all_snapshots
from bacon_core.data.files.text_file import MAX_FILE_BYTES, require_small
from bacon_core.data.files.text_tables import TextTable
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_COVARIANCE = re.compile(r"cov", re.I)


def load_numpy(path: Path, limit: int = MAX_FILE_BYTES) -> dict[str, Array]:
    """The arrays in the .npy or .npz file at `path`, unless they exceed a `limit` in bytes."""
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            require_small(stored.nbytes, limit)
            return {"table": np.array(stored)}
        with stored:
            require_small(sum(member.file_size for member in stored.zip.infolist()), limit)
            return {key: np.asarray(stored[key]) for key in stored.files}
    except BaconError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have their own ways to object.
        raise BaconError(f"It is damaged, or no NumPy file of plain numbers: {error}") from error


def read_numpy(path: Path, options: FileOptions) -> FileContents:
    """The contents of the .npy or .npz file at `path`."""
    return _read_any(path, load_numpy(path), options, "NumPy")


def read_hdf5(path: Path, options: FileOptions) -> FileContents:
    """The contents of the HDF5 file at `path`: named arrays, or a group of them per redshift."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            datasets: dict[str, Any] = {}
            file.visititems(lambda name, item: datasets.update({name: item}))
            datasets = {n: item for n, item in datasets.items() if isinstance(item, h5py.Dataset)}
            require_small(sum(item.nbytes for item in datasets.values()))
            groups: dict[str, dict[str, Array]] = {}
            for name, item in datasets.items():
                group, _, key = name.rpartition("/")
                groups.setdefault(group, {})[key] = np.asarray(item)
            facts = {group: dict(file[group or "/"].attrs) for group in groups}
            units = " ; ".join(str(item.attrs.get("units", "")) for item in datasets.values())
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise BaconError(f"It is a damaged HDF5 file: {error}") from error

    spectra = [name for name, arrays in groups.items() if len(groups) == 1 or _holds_k(arrays)]
    if not spectra:
        raise BaconError("It needs the arrays k and P, and z or a group such as z=0.5 for each.")
    times.require_clear_labels(spectra)
    parts = [_read_group(path, name, groups[name], facts[name], options) for name in spectra]
    contents = attrs.evolve(
        parts[0], snapshots=all_snapshots(parts), units=f"{parts[0].units} ; {units}"
    )
    others = ", ".join(name or "/" for name in groups if name not in spectra)
    return contents.with_note(f"Skipped the groups {others}.") if others else contents


def _read_group(
    path: Path, name: str, arrays: dict[str, Array], facts: dict[str, Any], options: FileOptions
) -> FileContents:
    """Its redshift is in its name or its attributes. P is free of a shot noise listed there."""
    contents = _read_any(path, arrays, options, "HDF5")
    z = times.split_heading(name)[1]
    for key, value in facts.items():
        if not isinstance(value, float | int | np.floating | np.integer):
            continue
        if role_of(key) is Role.REDSHIFT:
            z = float(value)
        elif role_of(key) is Role.SCALE_FACTOR:
            z = times.redshift_of(float(value))
        elif role_of(key) is Role.SHOT_NOISE:
            rows = len(contents.snapshots[0].k)
            contents = contents.with_facts(shot_noise=np.full(rows, value))
            contents = contents.with_note(f"Took '{key}' to be already subtracted.")
            contents = attrs.evolve(contents, units=f"{contents.units} ; {key}")
    return contents.with_facts(z=z) if z is not None and len(contents.snapshots) == 1 else contents


def _holds_k(arrays: Mapping[str, Array]) -> bool:
    return any(role_of(key) in (Role.K, Role.K_MIN) for key in arrays)


def _read_any(
    path: Path, arrays: dict[str, Array], options: FileOptions, name: str
) -> FileContents:
    """Named arrays, or else a single one that is a table."""
    if len(arrays) == 1 and (only := next(iter(arrays.values()))).dtype.names:
        arrays = {key: only[key] for key in only.dtype.names}
    if _holds_k(arrays):
        return read_arrays(path, arrays, name)
    if len(arrays) != 1:
        raise BaconError("It needs the arrays k, z and P. Save a spreadsheet as CSV instead.")
    (table,) = arrays.values()
    if table.ndim != 2 or not table.size or table.dtype.kind not in "fiu":
        raise BaconError(f"It has shape {table.shape}; a table of k and P is needed.")
    upright = table if len(table) > table.shape[1] else table.T
    return attrs.evolve(tables.read(path, TextTable(upright.astype(float)), options), format=name)


def read_arrays(path: Path, arrays: Mapping[str, Array], name: str) -> FileContents:
    """The contents of a file of the format `name` at `path`, whose `arrays` are named as columns.

    Beside an array of redshifts, one with two axes is [z, k] or [k, z].
    """
    numeric = {
        key: np.squeeze(values.real).astype(float)
        for key, values in arrays.items()
        if values.dtype.kind in "fiuc" and values.size
    }
    covariance = next((key for key in numeric if _COVARIANCE.match(key)), None)
    roles = {key: role_of(key) for key in numeric if key != covariance}
    k = next((numeric[key] for key in roles if roles[key] in (Role.K, Role.K_MIN)), np.zeros(()))
    if k.ndim != 1:
        raise BaconError("Its array k must be a list of wavenumbers.")
    spectra = [numeric[key] for key in roles if roles[key] in VALUES]
    count = max((values.size // len(k) for values in spectra), default=1)

    columns: dict[str, Array] = {}
    for key, role in roles.items():
        values = numeric[key]
        if role in (Role.REDSHIFT, Role.SCALE_FACTOR) and values.size == count:
            columns[key] = values.reshape(count, 1)
        elif values.shape in ((len(k),), (count, len(k))) or (role and not values.shape):
            columns[key] = values
        elif values.shape == (len(k), count):
            columns[key] = values.T
        elif role:
            raise BaconError(
                f"Its array {key} has shape {values.shape}, which does not go with {len(k)} "
                "wavenumbers. One spectrum is needed, as [z, k] or [k, z]."
            )
    contents = _read_columns(path, columns, (count, len(k)), name)
    if skipped := [key for key in arrays if key not in columns and key != covariance]:
        if any(re.search(r"^z|redshift", key, re.I) for key in skipped):
            raise BaconError(f"Of its arrays {', '.join(skipped)}, name that of the redshifts z.")
        contents = contents.with_note(f"Skipped the arrays {', '.join(skipped)}.")
    return attrs.evolve(contents, covariance=numeric[covariance] if covariance else None)


def _read_columns(
    path: Path, columns: dict[str, Array], shape: tuple[int, int], name: str
) -> FileContents:
    """Each redshift's row of the `columns` is read as a table."""
    times.require_clear_labels(list(columns))
    grid = np.stack([np.broadcast_to(values, shape) for values in columns.values()], axis=-1)
    roles, notes = headed_columns(list(columns), grid[0], " ".join(columns), False)
    parts = [read_table(path, TextTable(table), roles, name) for table in grid]
    return attrs.evolve(parts[0], snapshots=all_snapshots(parts), notes=(*notes, *parts[0].notes))
