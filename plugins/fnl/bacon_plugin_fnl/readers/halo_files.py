"""Reads a halo catalogue in any of the supported formats."""

import logging
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

import bacon_core as bacon
from bacon_core import toolkit
from bacon_plugin_fnl.catalogue import Catalogue
from bacon_plugin_fnl.readers import abacus, ahf, consistent_trees, gadget, quijote, rockstar
from bacon_plugin_fnl.readers.plain_hdf5 import open_hdf5
from bacon_plugin_fnl.readers.plain_text import open_text
from bacon_plugin_fnl.readers.selection import Selection, select
from bacon_plugin_fnl.readers.source import Source
from bacon_plugin_fnl.readers.text_table import open_table
from bacon_plugin_fnl.universe import REDSHIFT_TOLERANCE

log = logging.getLogger("bacon")

_BOX_TOLERANCE = 1e-3
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def read_haloes(
    path: Path,
    box: float,
    properties: Sequence[str] = (),
    *,
    min_mass: float = 0.0,
    redshift: float | None = None,
) -> Catalogue:
    """Read the host haloes of a periodic box.

    Args:
        path: A catalogue of Rockstar, Consistent Trees, AHF, GADGET-4, AREPO, Quijote or
            AbacusSummit. It may also be a text or HDF5 file with x, y, z and mass, which are in
            Mpc/h and Msun/h unless the file names other units.
        box: The side of the box in Mpc/h. A file that states another size is refused.
        properties: The names of further columns to read.
        min_mass: Haloes below this mass, in Msun/h, are left out while the file is read.
        redshift: If this is given, a file that states another redshift is refused.

    Returns:
        The haloes, with positions in Mpc/h and masses in Msun/h.
    """
    return read_catalogue(path, box, properties, min_mass=min_mass, redshift=redshift)[1].haloes


def read_catalogue(
    path: Path,
    box: float,
    properties: Sequence[str] = (),
    *,
    min_mass: float = 0.0,
    redshift: float | None = None,
) -> tuple[Source, Selection]:
    """Read haloes as `read_haloes` does, with the same arguments.

    Returns:
        What the file says about itself, and the haloes with the numbers that were left out.
    """
    if not 0 <= min_mass < np.inf:
        raise bacon.BaconError(f"The mass cut is in Msun/h, such as 1e13, and not {min_mass:g}.")
    path = Path(path)
    with toolkit.blamed_on(path):
        source = _open(path, properties)
        _require_agreement(source, box, redshift)
        selection = select(source, box, min_mass)
    if source.how_to_mark_subhaloes:
        log.warning(
            "%s does not mark subhaloes, so they cannot be removed. %s",
            path.name,
            source.how_to_mark_subhaloes,
        )
    elif selection.subhaloes:
        log.info("Left out %d subhaloes.", selection.subhaloes)
    return source, selection


def _open(path: Path, properties: Sequence[str]) -> Source:
    if abacus.holds_abacus(path):
        return abacus.open_abacus(path, properties)
    if quijote.holds_quijote(path):
        return quijote.open_quijote(path, properties)
    if gadget.holds_groups(path):
        return gadget.open_groups(path, properties)
    if path.is_dir():
        raise bacon.BaconError(
            "It is a folder, with no catalogue of GADGET-4, AREPO, Quijote or AbacusSummit. For "
            "any other format, give the name of a file."
        )
    if h5py.is_hdf5(path):
        return open_hdf5(path, properties)
    if path.suffix in _COMPRESSED:
        raise bacon.BaconError("It is compressed. Decompress it first.")
    table = open_table(path)
    if consistent_trees.is_consistent_trees(table):
        return consistent_trees.open_consistent_trees(table, properties)
    if rockstar.is_rockstar(table):
        return rockstar.open_rockstar(table, properties)
    if ahf.is_ahf(table):
        return ahf.open_ahf(table, properties)
    return open_text(table, properties)


def _require_agreement(source: Source, box: float, redshift: float | None) -> None:
    """Refuse a file that states another `box` or `redshift` than the user has given."""
    if source.box is not None and not np.isclose(source.box, box, rtol=_BOX_TOLERANCE):
        raise bacon.BaconError(
            f"Its box is {source.box:g} Mpc/h, and not {box:g}. Give that size, or check that this "
            "is the right file."
        )
    if redshift is None or source.redshift is None:
        return
    if abs(source.redshift - redshift) > REDSHIFT_TOLERANCE:
        raise bacon.BaconError(
            f"Its redshift is {round(source.redshift, 4):g}, and not {redshift:g}. Give that "
            "redshift, or check that this is the right snapshot."
        )
