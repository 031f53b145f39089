"""Rockstar's text catalogues (Behroozi, Wechsler & Wu 2013, arXiv:1110.4372).

Rockstar writes out_N.list for a whole snapshot, and halos_N.M.ascii for each part of the box. Both
include subhaloes. Its program find_parents adds the column PID to out_N.list, which marks them.
"""

import re
from collections.abc import Sequence
from itertools import chain

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import toolkit
from bacon_plugin_fnl.readers.columns import MASS_NAMES, Column, Columns
from bacon_plugin_fnl.readers.plain_text import source_of
from bacon_plugin_fnl.readers.source import Source
from bacon_plugin_fnl.readers.text_table import HaloTable, open_table

_ADVICE = "Run Rockstar's find_parents on out_N.list, and give the file that it prints."
# Some versions of find_parents copy every heading, but write only this many values before PID.
_COPIED_BY_FIND_PARENTS = 33
_COLUMNS_THROUGH_HALO_SHAPE = 32


def is_rockstar(table: HaloTable) -> bool:
    """Return whether a `table` has the headings of out_N.list or of halos_N.M.ascii."""
    return table.columns.has("id", "descid") or table.columns.has("id", "num_p", "rvmax")


def open_rockstar(table: HaloTable, properties: Sequence[str]) -> Source:
    """Return the haloes in a Rockstar `table`, with the columns named in `properties`.

    If the table is one of the files halos_N.M.ascii, all the files of that snapshot are read.
    """
    parts = [
        source_of(part, "Rockstar", _bound_mass(part.columns), properties)
        for part in _parts(_with_true_headings(table))
    ]
    return attrs.evolve(
        parts[0],
        blocks=chain.from_iterable(part.blocks for part in parts),
        how_to_mark_subhaloes=parts[0].how_to_mark_subhaloes and _ADVICE,
    )


def _bound_mass(columns: Columns) -> Column:
    """Find the bound mass, in the definition that Rockstar was run with.

    In out_N.list it is Mvir by default, and Mvir_all includes unbound particles. The same two
    masses are named mbound_vir and mvir in halos_N.M.ascii.
    """
    for column in columns.each:
        if column.name.startswith("mbound_") or columns.has(f"{column.name}_all"):
            return column
    return columns.find(*MASS_NAMES)


def _with_true_headings(table: HaloTable) -> HaloTable:
    """Drop the headings of the columns that find_parents left out."""
    each = table.columns.each
    if each[-1].name != "pid" or not len(each) > table.width == _COPIED_BY_FIND_PARENTS + 1:
        return table
    kept = [column.heading for column in each[:_COLUMNS_THROUGH_HALO_SHAPE]]
    return attrs.evolve(table, columns=Columns.parse([*kept, "T/|U|", "PID"]))


def _parts(table: HaloTable) -> list[HaloTable]:
    """Open every file of a table's snapshot, and check that together they cover the box."""
    name = re.fullmatch(r"(.+\.)\d+\.ascii", table.path.name)
    if not name or not _volume(table) or not (box := table.header.box):
        return [table]
    parts = []
    for path in sorted(table.path.parent.iterdir()):
        if re.fullmatch(rf"{re.escape(name[1])}\d+\.ascii", path.name):
            with toolkit.blamed_on(path.name):
                parts.append(open_table(path))
    covered = sum(map(_volume, parts)) / box**3
    if not np.isclose(covered, 1, rtol=1e-4):
        raise bacon.BaconError(
            f"The files {name[1]}*.ascii cover {covered:.1%} of the box. Put all the files of this "
            "snapshot in one folder, or give its out_N.list."
        )
    return parts


def _volume(table: HaloTable) -> float:
    """Return the volume within the bounds in a table's header, or 0 if it gives none."""
    corner = r"\((-?\d+\.\d+), (-?\d+\.\d+), (-?\d+\.\d+)\)"
    bounds = table.header.search(rf"Bounds: {corner} - {corner}")
    if not bounds:
        return 0.0
    low, high = np.array(bounds.groups(), float).reshape(2, 3)
    return float(np.prod(high - low))
