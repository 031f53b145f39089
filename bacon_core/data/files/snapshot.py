"""What a reader finds in one file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_ROW_FIELDS = ("k", "power", "k_min", "k_max", "error", "modes", "shot_noise", "lines", "position")


@attrs.frozen(kw_only=True, eq=False)
class Snapshot:
    """P(k) at one redshift. Every array has a value per row, and is None if the file lacks it.

    Attributes:
        path: Its file.
        z: The redshift, if the file gives it.
        k: The wavenumbers.
        power: P, with any shot noise subtracted.
        k_min: The lower edge of each bin.
        k_max: The upper edge.
        error: The rms error of P.
        modes: The number of modes, as the file counts them.
        counts_both_signs: Whether `modes` counts k and -k as two modes, or None if unknown.
        shot_noise: What was subtracted from P.
        lines: Where each row stands in a text file.
        position: The place of each value among all the spectrum's, which is a covariance's order.
        box: The side of the periodic box.
        cells: The number of cells along one side of the grid on which P was measured.
        nyquist: The Nyquist wavenumber of that grid.
        folded: Whether the box was folded, which lets k go beyond the Nyquist wavenumber.
        holds_shot_noise: Whether P still holds a shot noise that the file does not list, or None
            if unknown.
        particle_spacing: The mean distance between the simulation's particles.
    """

    path: Path
    z: float | None = None
    k: Array
    power: Array
    k_min: Array | None = None
    k_max: Array | None = None
    error: Array | None = None
    modes: Array | None = None
    counts_both_signs: bool | None = None
    shot_noise: Array | None = None
    lines: Array | None = None
    position: Array = attrs.Factory(lambda self: np.arange(len(self.k)), takes_self=True)
    box: float | None = None
    cells: float | None = None
    nyquist: float | None = None
    folded: bool = False
    holds_shot_noise: bool | None = None
    particle_spacing: float | None = None

    def take(self, rows: Array | slice) -> "Snapshot":
        """The same snapshot with only these `rows`."""
        present = (name for name in _ROW_FIELDS if getattr(self, name) is not None)
        return attrs.evolve(self, **{name: getattr(self, name)[rows] for name in present})

    def place(self, row: int) -> str:
        """Words for where a `row` stands in the file."""
        where = (
            f"value {self.position[row] + 1}" if self.lines is None else f"line {self.lines[row]}"
        )
        return f"{where} of {self.path.name}"

    def require_values(self, may_be_negative: Array | bool = False) -> None:
        """Refuse a P that is missing, or not positive except where noise `may_be_negative`."""
        bad = ~np.isfinite(self.power) | ((self.power <= 0) & ~np.asarray(may_be_negative))
        if bad.any():
            row = int(bad.argmax())
            power = self.power[row]
            raise BaconError(
                f"P is {'missing or not a number' if np.isnan(power) else f'{power:g}'} on "
                f"{self.place(row)} (k = {self.k[row]:.4g}, z = {self.z:g}), inside the range that "
                "is used."
            )


@attrs.frozen(kw_only=True, eq=False)
class FileContents:
    """One file's snapshots. A reader leaves them in the file's own units.

    Attributes:
        format: The name of its family of formats.
        snapshots: In the file's order.
        columns: The role of each column, as `--columns` would give them.
        notes: What was assumed or skipped.
        units: The text in which the file states its units, if any.
        h: The Hubble parameter, if the file gives it.
        dimensionless: Whether the snapshots hold Delta^2 = k^3 P/(2 pi^2) in place of P.
        in_box_units: Whether k is in units of 2 pi/L and P in units of L^3, for a box of side L.
        covariance: Between its values, if the file holds one.
        power_factor: What its P has been multiplied by, once it is in our units.
    """

    format: str
    snapshots: list[Snapshot]
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    units: str = ""
    h: float | None = None
    dimensionless: bool = False
    in_box_units: bool = False
    covariance: Array | None = None
    power_factor: float = 1.0

    def with_facts(self, **facts: Any) -> "FileContents":
        """The same, with these `facts` set in every snapshot, such as z or box."""
        snapshots = [attrs.evolve(snapshot, **facts) for snapshot in self.snapshots]
        return attrs.evolve(self, snapshots=snapshots)

    def with_note(self, note: str) -> "FileContents":
        """The same, with one more `note`."""
        return attrs.evolve(self, notes=(*self.notes, note))


def all_snapshots(parts: Iterable[FileContents]) -> list[Snapshot]:
    """The snapshots of several `parts`, with each part's positions following the last one's."""
    snapshots = []
    before = 0
    for part in parts:
        snapshots += [attrs.evolve(s, position=s.position + before) for s in part.snapshots]
        before += sum(len(snapshot.k) for snapshot in part.snapshots)
    return snapshots
