"""Reads the published files of BOSS and eBOSS, whose layouts no other data share."""

from collections.abc import Callable
from pathlib import Path

import attrs
import h5py
import numpy as np

from bacon_plugin_multipoles.contents import Contents
from bacon_plugin_multipoles.hdf5_files import numbers
from bacon_plugin_multipoles.templates import ELLS
from bacon_plugin_multipoles.text_files import read_text


def _boss(path: Path) -> Contents:
    """Read the spectrum at `path`, and the covariance that is stored beside it."""
    contents = read_text(path)
    sample = path.stem.removeprefix("pk_boss_").removesuffix("_fkp")
    size = len(contents.k)
    # The rest of the matrix belongs to the bispectrum and to other statistics.
    matrix = np.loadtxt(path.with_name(f"boss_cov_{sample}.dat"), max_rows=size)
    return attrs.evolve(contents, covariance=matrix[:, :size])


def _eboss(path: Path) -> Contents:
    """Read one galactic cap. The last part of the `path` is its group within the HDF5 file."""
    with h5py.File(path.parent, "r") as file:
        group = file[f"{path.name}/bPk"]
        k = numbers(group, "x")
        return Contents(
            ell=np.repeat(ELLS, len(k)),
            k=np.tile(k, len(ELLS)),
            values=np.concatenate([numbers(group, f"l{ell}") for ell in ELLS]),
            covariance=numbers(group, "cov"),
        )


READERS: dict[str, Callable[[Path], Contents]] = {"boss-dr12": _boss, "eboss-qso": _eboss}
