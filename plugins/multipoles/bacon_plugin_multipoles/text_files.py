"""Reads multipoles from a text table, including the tables that pypower's save_txt writes."""

import re
from pathlib import Path

import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_core.toolkit import TextTable, read_table, split_unit
from bacon_plugin_multipoles.contents import Contents
from bacon_plugin_multipoles.templates import ELLS

# The headings of each column, in lower case and without punctuation. The first match is used.
_K_HEADINGS = ("kmid", "kcen", "kcenter", "kcentre", "k", "kavg", "keff", "kmean", "wavenumber")
_WORDS = {0: "monopole", 2: "quadrupole", 4: "hexadecapole"}
_WITHOUT_H = re.compile(r"(1/)?\W*mpc\W*\d?\W*", re.I)
_SHOT_NOISE = re.compile(r"\bshotnoise\W*=\W*(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)", re.I)


def read_text(path: Path) -> Contents:
    """Read a table of k and the multipoles.

    The columns are found by their headings. Without such headings they must be k, P0, P2 and P4, of
    which the last ones can be missing.

    Args:
        path: The text file.

    Returns:
        The multipoles, and whatever else the file states.

    Raises:
        BaconError: If the columns cannot be identified, or if k does not increase.
    """
    table = read_table(path)
    found = (_by_heading(heading) for heading in reversed(table.headings))
    columns = next((one for one in found if one), None)
    if columns is None:
        width = table.values.shape[1]
        if not 2 <= width <= 1 + len(ELLS):
            raise bacon.BaconError(
                f"The table has {width} columns, so it is not clear which are the multipoles. Put "
                "a line of headings above it, with k, P0, P2 and P4 over those columns."
            )
        _require_no_errors(table.headings)
        columns = dict(zip(("k", "p0", "p2", "p4"), range(width), strict=False))
    _require_whole(table)
    named = {name: table.values[:, index] for name, index in columns.items()}

    k = named["k"]
    is_sound = np.isfinite(k) & (k >= 0) & (np.diff(k, prepend=-1) > 0)
    if not is_sound.all():
        assert table.lines is not None
        raise bacon.BaconError(
            f"Line {table.lines[is_sound.argmin()]} has k = {k[is_sound.argmin()]:g}, but the "
            "wavenumbers must be finite and positive, and must increase from row to row. Put the "
            "multipoles side by side, with one row for each k."
        )
    ells = [ell for ell in ELLS if f"p{ell}" in named]
    is_pypower = "kavg" in named and "nmodes" in named
    shot_noise = _SHOT_NOISE.search("\n".join(table.preamble)) if is_pypower else None
    return Contents(
        ell=np.repeat(ells, len(k)),
        k=np.tile(k, len(ells)),
        values=np.concatenate([named[f"p{ell}"] for ell in ells]),
        bin_width=even_spacing(k) if is_pypower else None,
        mean_k=np.tile(named["kavg"], len(ells)) if is_pypower else None,
        shot_noise=float(shot_noise[1].replace(",", ".")) if shot_noise else None,
    )


def even_spacing(k: Array) -> float | None:
    """Return the step between the distinct wavenumbers in `k`, or None if it is not constant."""
    steps = np.diff(np.unique(k))
    return float(steps.mean()) if len(steps) and np.ptp(steps) < 0.02 * steps.mean() else None


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", split_unit(heading)[0].lower())


def _spellings_of(ell: int) -> tuple[str, ...]:
    return f"p{ell}", f"pk{ell}", f"pell{ell}", f"power{ell}", _WORDS[ell]


def _by_heading(heading: tuple[str, ...]) -> dict[str, int] | None:
    """Return the index of each known column, or None unless the `heading` has k and P0."""
    names = [_plain(cell) for cell in heading]
    wanted = {"k": _K_HEADINGS, "kavg": ("kavg",), "nmodes": ("nmodes",)}
    wanted |= {f"p{ell}": _spellings_of(ell) for ell in ELLS}
    columns = {}
    for key, spellings in wanted.items():
        if spelling := next((one for one in spellings if one in names), None):
            if names.count(spelling) > 1:
                raise bacon.BaconError(f"Two columns have the heading {spelling}. Rename one.")
            columns[key] = names.index(spelling)
    if not {"k", "p0"} <= columns.keys():
        return None
    for index in columns.values():
        if _WITHOUT_H.fullmatch(split_unit(heading[index])[1]):
            raise bacon.BaconError(
                f"The column '{heading[index]}' is in units without h. Convert k to h/Mpc and P to "
                "(Mpc/h)^3, with the h of the fiducial cosmology."
            )
    return columns


def _require_whole(table: TextTable) -> None:
    """Raise an error if a multipole of the `table` is empty, or its first row is spoiled."""
    for heading in table.empty:
        if any(_plain(heading) in _spellings_of(ell) for ell in ELLS):
            raise bacon.BaconError(f"The column '{heading}' has no numbers. Fill it or remove it.")
    table.heading_with()  # This checks the lines between the first headings and the numbers.


def _require_no_errors(headings: tuple[tuple[str, ...], ...]) -> None:
    """Refuse to take the columns in their order, if `headings` show that one is not a multipole."""
    for cell in (cell for heading in headings[-1:] for cell in heading[1:]):
        if re.search(r"err|sig|std|modes|^kp\d", _plain(cell)):
            raise bacon.BaconError(
                f"The column '{cell}' does not seem to be a multipole. Give the columns that "
                "BaCoN should read the headings k, P0, P2 and P4."
            )
