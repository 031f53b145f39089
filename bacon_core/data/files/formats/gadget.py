"""GADGET's powerspec_NNN.txt: a block of rows for the box, and one for each folding of the box.

Each block begins with lines of one number each, of which the first two are the scale factor and the
count of its rows. Its rows hold k, Delta^2, modes, and the shot noise as Delta^2, which is not
subtracted. The versions differ in the rest.

- GADGET-4 has three blocks, with the unfolded one first. Their further lines are the box, the grid
  and the growth. A row is k, Delta^2, P/V, modes and the shot noise.
- GADGET-3 has two, with the folded one first, and may add lines for the mass and the particles. A
  row is k, Delta^2, the shot noise, P/V, modes and five more, of which the last is
  4 pi (k L/2 pi)^3. Empty bins are listed too, and the last bin with modes reveals the grid.
"""

import itertools

import attrs
import numpy as np

from bacon_core.data import lattice
from bacon_core.data.files.options import BOX_RANGE
from bacon_core.data.files.roles import Column, Role, read_table
from bacon_core.data.files.snapshot import FileContents, Snapshot
from bacon_core.data.files.text_file import TextFile
from bacon_core.data.files.text_tables import TextTable
from bacon_core.data.files.times import redshift_of
from bacon_core.data.noise.box import SAFE_SHARE_OF_NYQUIST
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_ROLES = {
    5: (Role.K, Role.DELTA2, Role.SKIP, Role.MODES, Role.SHOT_NOISE),
    10: (Role.K, Role.DELTA2, Role.SHOT_NOISE, Role.SKIP, Role.MODES, *[Role.SKIP] * 5),
}
_NUMBER = r"\d[-+\d.e]*"
_LONE_NUMBER = rf"^[ \t]*{_NUMBER}[ \t]*\n\s*"
_STARTS = {
    "GADGET-4": rf"(?:{_LONE_NUMBER}){{5}}^[ \t]*(?:{_NUMBER}[ \t]+){{4}}{_NUMBER}[ \t]*$",
    "GADGET-3": rf"(?:{_LONE_NUMBER}){{2}}^[ \t]*(?:{_NUMBER}[ \t]+){{9}}{_NUMBER}[ \t]*$",
}
# A folded block has too few modes to take over below this many of its own fundamental wavenumbers.
_FEWEST_SHELLS = 3


@attrs.frozen(eq=False)
class _Block:
    """The lone numbers that head a block, and its bins with modes as `values[row, column]`."""

    header: list[float]
    values: Array
    lines: Array


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if GADGET wrote it. Each block serves up to its own safe k."""
    name = next((name for name, start in _STARTS.items() if file.find(start)), None)
    if name is None:
        return None
    try:
        blocks = sorted(_blocks(file), key=lambda block: block.values[0, 0])
        unfolded = blocks[0]
        box, cells = unfolded.header[2:4] if name == "GADGET-4" else _box_and_cells(file, unfolded)
        fundamentals = [2 * np.pi / box, *(block.values[0, 0] for block in blocks[1:])]
        safe_k = SAFE_SHARE_OF_NYQUIST * cells / 2 * np.array(fundamentals)
        folded = len(blocks) > 1 and safe_k[0] >= _FEWEST_SHELLS * fundamentals[1]
        table = _joined(blocks, safe_k) if folded else TextTable(unfolded.values, unfolded.lines)
        columns = [Column(role) for role in _ROLES[table.values.shape[1]]]
    except (ValueError, LookupError, ArithmeticError) as error:
        raise BaconError(
            "It begins as GADGET's power spectra do, but its blocks differ. It may be incomplete."
        ) from error

    contents = read_table(file.path, table, columns, name).with_facts(
        z=redshift_of(unfolded.header[0]), box=box, cells=cells, folded=folded
    )
    contents = contents.with_note(
        "Each block was used up to half its Nyquist frequency, and then the next, folded one."
        if folded
        else "Only the unfolded block was used, since no folded block has modes enough to go on."
    )
    if box < BOX_RANGE[1]:
        return contents
    contents = attrs.evolve(contents, units="h/kpc")
    return contents.with_note(f"A box of side {box:g} shows that its lengths are in kpc/h.")


def _blocks(file: TextFile) -> list[_Block]:
    rows = [
        [number, *map(float, line.split())]
        for number, line in enumerate(file.lines, 1)
        if line.strip()[:1].isdigit()
    ]
    parts = [np.array(list(part)) for _, part in itertools.groupby(rows, key=len)]
    blocks = []
    # GADGET-4 ends with three lone numbers, which head no block.
    for header, body in zip(parts[::2], parts[1::2], strict=False):
        if header.shape[1] != 2 or len(body) != header[1, 1]:
            raise ValueError("A block has another length than its header says.")
        modes = body[:, 1 + _ROLES[body.shape[1] - 1].index(Role.MODES)]
        if (modes > 0).any():
            body = body[modes > 0]
            blocks.append(_Block(header[:, 1].tolist(), body[:, 1:], body[:, 0].astype(int)))
    return blocks


def _box_and_cells(file: TextFile, unfolded: _Block) -> tuple[float, float]:
    """The side of GADGET-3's box and the cells along it, which its `unfolded` block reveals."""
    k, _, _, _, modes, *_, volume_factor = unfolded.values.T
    box = float(2 * np.pi / k[0] * np.cbrt(volume_factor[0] / (4 * np.pi)))
    # Most versions bin the modes inside the Nyquist sphere, whose count is pi/6 of the grid's.
    in_sphere = round(np.cbrt(modes.sum() * 6 / np.pi))
    counted = Snapshot(path=file.path, k=k, power=k, modes=modes)
    return box, lattice.cells_from_corner(counted, box) or in_sphere


def _joined(blocks: list[_Block], safe_k: Array) -> TextTable:
    """The rows of each of the `blocks` from the last one's `safe_k` up to its own."""
    ranges = itertools.pairwise([0, *safe_k])
    kept = [
        (block, (low < block.values[:, 0]) & (block.values[:, 0] <= high))
        for block, (low, high) in zip(blocks, ranges, strict=True)
    ]
    values = np.vstack([block.values[rows] for block, rows in kept])
    return TextTable(values, np.concatenate([block.lines[rows] for block, rows in kept]))
