"""Builds a measured sample from the files that its TOML table names."""

from pathlib import Path

import attrs
import h5py
import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_core.toolkit import blamed_on, read_matrix
from bacon_plugin_multipoles import windows
from bacon_plugin_multipoles.contents import Contents
from bacon_plugin_multipoles.hdf5_files import read_desi
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.sample_file import MeasuredKeys
from bacon_plugin_multipoles.templates import ELLS
from bacon_plugin_multipoles.text_files import even_spacing, read_text

_MOST_VALUES = 4000
_ROUNDING = 1e-9
# A window conserves power, so the weights that give one P0 from the theory's P0 sum to about 1.
_SUM_OF_WEIGHTS = (0.5, 1.5)


def read_contents(path: Path) -> Contents:
    """Read the file of multipoles at `path`, which is a text table or has DESI's HDF5 layout."""
    with blamed_on(path):
        if path.suffix.lower() in (".npy", ".npz", ".pkl", ".pickle"):
            raise bacon.BaconError(
                "BaCoN does not read multipoles from such files. Those of pypower are pickles, "
                "which can run any code when they are loaded. Write a text table instead, for "
                "example with pypower's save_txt."
            )
        return read_desi(path) if h5py.is_hdf5(path) else read_text(path)


def measured_sample(
    keys: MeasuredKeys, contents: Contents, folder: Path, notes: list[str]
) -> Sample:
    """Apply the scale cuts to a sample, and join it with its covariance and its window.

    Args:
        keys: The sample's table in the TOML file.
        contents: The contents of the sample's file of multipoles.
        folder: The folder to which the names of files are relative.
        notes: A list to which a note is appended for each assumption that is made.

    Returns:
        The sample.
    """
    selections = _selections(keys, contents)
    kept = selections[-1]
    ell, k, values = contents.ell[kept], contents.k[kept], contents.values[kept]
    shot_noise = _stated("shot_noise", keys.shot_noise, contents.shot_noise)
    if not keys.shot_noise_subtracted:
        if contents.shot_noise is not None:
            raise bacon.BaconError(
                f"The format of {keys.file} has the shot noise subtracted. Remove the key "
                "shot_noise_subtracted."
            )
        values = values - shot_noise * (ell == 0)
    labels = tuple(f"P{own} at k = {at:.4g}" for own, at in zip(ell, k, strict=True))
    covariance = _covariance(keys, contents, selections, folder)
    return Sample(
        name=str(keys.name),
        geometry=keys.geometry(_stated("redshift", keys.redshift, contents.redshift)),
        noise=keys.stochasticity(shot_noise),
        priors=keys.nuisance_priors(ell),
        ell=ell,
        k=k,
        window=_window(keys, contents, selections, folder, notes),
        values=values,
        covariance=bacon.checked_covariance(values, covariance, labels),
    )


def _stated(key: str, given: float | None, in_file: float | None) -> float:
    if (value := in_file if given is None else given) is None:
        raise bacon.BaconError(f"The key '{key}' is missing, and the file does not give its value.")
    return value


def _selections(keys: MeasuredKeys, contents: Contents) -> list[Array]:
    """Return masks of all the values, of the chosen multipoles, and of what the scale cuts keep."""
    if missing := set(keys.multipoles or ()) - set(contents.ell):
        raise bacon.BaconError(f"{keys.file} has no P{min(missing)}.")
    chosen = np.isin(contents.ell, keys.multipoles or ELLS)
    k = contents.k
    kept = chosen & (k > 0) & (k >= keys.k_min - _ROUNDING) & (k <= keys.k_max + _ROUNDING)
    if not 0 < kept.sum() <= _MOST_VALUES:
        raise bacon.BaconError(
            f"{kept.sum():,} values lie between k_min = {keys.k_min:g} and k_max = {keys.k_max:g} "
            f"h/Mpc, but a sample needs between 1 and {_MOST_VALUES:,}. The wavenumbers in "
            f"{keys.file} run from {k.min():g} to {k.max():g}."
        )
    return [np.ones(len(k), bool), chosen, kept]


def _kept_rows(size: int, selections: list[Array]) -> Array | None:
    """Return the rows to keep of a matrix, if its `size` is that of one of the `selections`."""
    return next((selections[-1][one] for one in selections if one.sum() == size), None)


def _wrong_size(shape: tuple[int, ...], contents: Contents) -> bacon.BaconError:
    names = ", ".join(f"P{ell}" for ell in np.unique(contents.ell))
    return bacon.BaconError(
        f"The matrix has the shape {shape}, but the table has {len(contents.k)} values of {names}. "
        "The matrix needs a row for each, starting with all those of P0. If it covers only some of "
        "the multipoles, list them, as in multipoles = [0, 2]."
    )


def _covariance(
    keys: MeasuredKeys, contents: Contents, selections: list[Array], folder: Path
) -> Array:
    if keys.covariance is None and contents.covariance is None:
        raise bacon.BaconError("The key 'covariance' is missing. Give the file of that matrix.")
    with blamed_on(folder / (keys.covariance or keys.file)):
        matrix = read_matrix(folder / keys.covariance) if keys.covariance else contents.covariance
        assert matrix is not None
        is_square = matrix.ndim == 2 and len(matrix) == matrix.shape[1]
        if not is_square or (rows := _kept_rows(len(matrix), selections)) is None:
            raise _wrong_size(matrix.shape, contents)
    matrix = matrix[np.ix_(rows, rows)]
    if keys.mocks is None:
        return matrix
    if keys.mocks <= len(matrix) + 2:
        raise bacon.BaconError(
            f"A covariance from {keys.mocks} mocks cannot be inverted for {len(matrix)} values. "
            "Use fewer or wider bins."
        )
    # The inverse of a covariance that was estimated from mocks is too large (Hartlap et al. 2007).
    return matrix * (keys.mocks - 1) / (keys.mocks - len(matrix) - 2)


def _window(
    keys: MeasuredKeys, contents: Contents, selections: list[Array], folder: Path, notes: list[str]
) -> Array:
    kept = selections[-1]
    if (keys.window or contents.window is not None) and keys.bin_width:
        raise bacon.BaconError(
            "A window already averages over the bins, so the sample cannot also have a bin_width."
        )
    if keys.window:
        with blamed_on(folder / keys.window):
            return _own_window(folder / keys.window, _window_k(keys, folder), contents, selections)
    if keys.window_k is not None:
        raise bacon.BaconError("The sample has window_k, but no window.")
    if contents.window is not None and contents.theory_k:
        return windows.from_survey(contents.window[kept], contents.theory_k)
    width = keys.bin_width
    if width is None:
        if (width := contents.bin_width or even_spacing(contents.k)) is None:
            raise bacon.BaconError(
                "The wavenumbers are not evenly spaced, so the bins are not known. Give a window "
                "or the bin_width. With bin_width = 0, the theory is taken at each wavenumber."
            )
        notes.append(
            f"The sample {keys.name} has no window, so the theory is only averaged over bins of "
            f"width {width:.3g} h/Mpc. That is right only if the survey's window has been removed."
        )
    if width == 0 and contents.mean_k is not None:
        contents = attrs.evolve(contents, k=contents.mean_k)
    return windows.bin_averages(contents.ell[kept], contents.k[kept], width)


def _window_k(keys: MeasuredKeys, folder: Path) -> Array:
    if keys.window_k is None:
        raise bacon.BaconError(
            "The key 'window_k' is missing. Give the wavenumbers of the theory on which the window "
            "acts, as a list or as the name of a file."
        )
    given = keys.window_k
    k = np.squeeze(read_matrix(folder / given) if isinstance(given, str) else given)
    # A file of 4, 9, 16, ... numbers on separate lines is read as a square matrix.
    k = k.ravel() if k.ndim == 2 and len(k) == k.shape[1] else k
    if k.ndim != 1 or len(k) < 2 or not (np.diff(k) > 0).all():
        raise bacon.BaconError("window_k must be one list of wavenumbers, in increasing order.")
    return k


def _own_window(path: Path, k: Array, contents: Contents, selections: list[Array]) -> Array:
    matrix = np.atleast_2d(read_matrix(path))
    widths = {count * len(k): count for count in (1, 2, 3)}
    if _kept_rows(len(matrix), selections) is None or matrix.shape[1] not in widths:
        # pypower and some other codes put the theory along the first axis.
        matrix = matrix.T if len(matrix) in widths else matrix
    if matrix.ndim != 2 or matrix.shape[1] not in widths:
        raise bacon.BaconError(
            f"The window has the shape {matrix.shape}, but window_k has {len(k)} wavenumbers. The "
            f"window needs {3 * len(k)} columns, for the theory's P0, P2 and P4 in that order."
        )
    if (rows := _kept_rows(len(matrix), selections)) is None:
        raise _wrong_size(matrix.shape, contents)
    ell = contents.ell[selections[-1]]
    theory_ells = ELLS[: widths[matrix.shape[1]]]
    if ell.max() > theory_ells[-1]:
        raise bacon.BaconError(
            f"The window has no columns for the theory's P{ell.max()}. Check that window_k lists "
            "the wavenumbers of one multipole."
        )
    window = windows.from_survey(matrix[rows], dict.fromkeys(theory_ells, k))
    total = np.median(window[ell == ell[0], ELLS.index(ell[0])].sum(axis=1))
    if not _SUM_OF_WEIGHTS[0] < total < _SUM_OF_WEIGHTS[1]:
        raise bacon.BaconError(
            f"The weights with which the window gives P{ell[0]} sum to {total:.3g}, and not to "
            "about 1. Include the factors of k^2 dk and the normalisation in the matrix."
        )
    return window
