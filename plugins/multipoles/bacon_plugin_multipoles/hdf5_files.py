"""Reads the HDF5 files in which DESI publishes a likelihood. Their layout is that of lsstypes."""

from pathlib import Path

import h5py
import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_multipoles.contents import Contents
from bacon_plugin_multipoles.templates import ELLS

_MOST_NUMBERS = 25_000_000


def read_desi(path: Path) -> Contents:
    """Read the multipoles, the covariance and the window of one sample.

    Args:
        path: A file such as likelihood_spectrum-poles-rotated_syst-rotation-hod-photo_*.h5.

    Returns:
        The contents of the file.

    Raises:
        BaconError: If the file has another layout, or has parts that BaCoN does not model.
    """
    with h5py.File(path, "r") as file:
        try:
            return _contents(file)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise bacon.BaconError(
                "The file does not have the layout of DESI's likelihoods, with the groups "
                f"observable/spectrum, covariance and window: {error}"
            ) from error


def _contents(file: h5py.File) -> Contents:
    measured, theory = (_multipoles(file, name) for name in ("observable", "window/theory"))
    k = [numbers(group, "k") for group in measured.values()]
    values = np.concatenate([numbers(group, "value") for group in measured.values()])
    theory_k = {ell: numbers(group, "k") for ell, group in theory.items()}
    covariance, window = numbers(file, "covariance/value"), numbers(file, "window/value")
    size = sum(map(len, k))
    shapes = ((size,), (size, size), (size, sum(map(len, theory_k.values()))))
    if (values.shape, covariance.shape, window.shape) != shapes:
        raise bacon.BaconError(
            f"The values, the covariance and the window have the shapes {values.shape}, "
            f"{covariance.shape} and {window.shape}, but their wavenumbers imply {shapes[0]}, "
            f"{shapes[1]} and {shapes[2]}. The file may have parts that BaCoN does not model."
        )
    monopole = measured.get(0, {})
    has_noise = "num_shotnoise" in monopole and "norm" in monopole
    redshift = file["observable/spectrum"].attrs.get("zeff")
    return Contents(
        ell=np.repeat(list(measured), list(map(len, k))),
        k=np.concatenate(k),
        values=values,
        redshift=None if redshift is None else float(np.ravel(redshift)[0]),
        shot_noise=_shot_noise(monopole) if has_noise else None,
        covariance=covariance,
        window=window,
        theory_k=theory_k,
    )


def _shot_noise(monopole: h5py.Group) -> float:
    return float(np.mean(numbers(monopole, "num_shotnoise") / numbers(monopole, "norm")))


def _parts(group: h5py.Group) -> list[str]:
    """Return the names of the parts of a `group`, in the order in which their values are stored."""
    if "labels_values" in group:
        return [one.decode() for one in np.ravel(group["labels_values"][()]).tolist()]
    return [name for name, one in group.items() if isinstance(one, h5py.Group) and name != "meta"]


def _multipoles(file: h5py.File, name: str) -> dict[int, h5py.Group]:
    """Return the group of each multipole under the group `name`, which must have nothing else."""
    if others := [part for part in _parts(file[name]) if part != "spectrum"]:
        raise bacon.BaconError(
            f"The group {name} has the parts {', '.join(others)}, which BaCoN does not model. Use "
            "the file whose name has 'spectrum-poles-rotated_syst-rotation-hod-photo'. It has no "
            "reconstructed BAO, and its systematic errors are in its covariance."
        )
    spectrum = file[f"{name}/spectrum"]
    groups = {int(part): spectrum[part] for part in _parts(spectrum)}
    if others := [str(ell) for ell in groups if ell not in ELLS]:
        raise bacon.BaconError(
            f"The group {name} has the multipoles {', '.join(others)}, but BaCoN computes only P0, "
            "P2 and P4."
        )
    return groups


def numbers(group: h5py.Group, name: str) -> Array:
    """Return the real part of the array `name` in a `group`, unless the array is absurdly large."""
    stored = group[name]
    if stored.size > _MOST_NUMBERS:
        raise bacon.BaconError(
            f"The array {name} has {stored.size:,} numbers, but the limit is {_MOST_NUMBERS:,}."
        )
    return np.real(stored[()]).astype(float)
