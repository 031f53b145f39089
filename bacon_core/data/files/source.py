"""One spectrum's files, joined: every snapshot in our units, with its redshift and rising k."""

from collections.abc import Sequence

import attrs
import numpy as np

from bacon_core.data.binning import Z_TOLERANCE, listed
from bacon_core.data.files import times
from bacon_core.data.files.column_advice import advice, require_like_growth
from bacon_core.data.files.covariance import covariance_for
from bacon_core.data.files.measurement import with_measurement
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.snapshot import FileContents, Snapshot, all_snapshots
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array
from bacon_core.theory.grids import Z_RANGE

# A name may round the redshift that the header gives.
_ROUNDED_Z = 0.051
# A simulation's last step may end this far beyond z = 0, which changes P by under 1%.
_OVERSHOOT = 0.005
# If a larger share of the rows repeat a k, the file holds two spectra.
_MOST_SPLIT_SHELLS = 0.1
_ANY_K = (1e-12, 1e12)  # h/Mpc


@attrs.frozen(kw_only=True, eq=False)
class Source:
    """One spectrum as its files give it, or why they could not be read.

    Attributes:
        name: The name of its files.
        snapshots: One per redshift, in the files' order.
        format: The name of the files' format.
        columns: The roles of their columns.
        notes: What was assumed or skipped.
        side: The side of the periodic box in Mpc/h, if that is given or the modes reveal it.
        covariance: The covariance of P in (Mpc/h)^6, between the snapshots' `position`s.
        k_max: The highest wavenumber that the user wants, in h/Mpc.
        error: Why it could not be read.
    """

    name: str
    snapshots: list[Snapshot] = attrs.field(factory=list)
    format: str = ""
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    side: float | None = None
    covariance: Array | None = None
    k_max: float | None = None
    error: str | None = None

    @property
    def z(self) -> Array:
        return np.array([snapshot.z for snapshot in self.snapshots])

    @property
    def states_noise(self) -> bool:
        """Whether it has errors, a covariance, counts of modes or a box."""
        in_columns = any(s.error is not None or s.modes is not None for s in self.snapshots)
        return in_columns or self.side is not None or self.covariance is not None

    def within_redshift_range(self) -> tuple[list[Snapshot], list[str]]:
        """The snapshots at redshifts that the theory reaches, and a note of the others."""
        z = self.z
        inside = (z >= Z_RANGE[0]) & (z <= Z_RANGE[1])
        covered = f"the theory covers {Z_RANGE[0]:g} to {Z_RANGE[1]:g}"
        if not inside.any():
            raise BaconError(f"It has the redshifts {listed(z)}, and {covered}.")
        notes = [] if inside.all() else [f"Left out z = {listed(z[~inside])}, since {covered}."]
        return [s for s, keep in zip(self.snapshots, inside, strict=True) if keep], notes

    def around(self, z: Array) -> list[Snapshot]:
        """The snapshots at the redshifts `z` or, if one is missing, two on either side of each."""
        own = self.z
        distance = np.abs(z[:, None] - own)
        if distance.min(axis=1).max() <= Z_TOLERANCE:
            return [self.snapshots[index] for index in distance.argmin(axis=1)]
        order = np.argsort(own)
        first, last = np.searchsorted(own[order], [z.min(), z.max()])
        return [self.snapshots[index] for index in order[max(first - 2, 0) : last + 2]]


def join(
    name: str, files: Sequence[FileContents], default_z: Array, options: FileOptions
) -> Source:
    """One spectrum from its files.

    Args:
        name: What to call it.
        files: Their contents, in our units.
        default_z: The redshifts to assume for columns that name none.
        options: What the user says of the files.
    """
    notes = [note for contents in files for note in contents.notes]
    snapshots = all_snapshots(files)
    redshifts = _redshifts(snapshots, files[0], default_z, options, notes)
    if 0 not in redshifts:
        redshifts = _with_last_step_at_zero(redshifts, notes)
    if len(set(redshifts)) < len(redshifts):
        raise BaconError(f"It gives the same redshift twice: {listed(np.array(redshifts))}.")
    snapshots = [attrs.evolve(s, z=z + 0.0) for s, z in zip(snapshots, redshifts, strict=True)]
    covariance = covariance_for(snapshots, files[0], options, notes)
    tidy = [_in_order(snapshot, notes) for snapshot in snapshots]
    tidy, side = with_measurement(tidy, options, covariance is not None, notes)
    return Source(
        name=name,
        snapshots=tidy,
        format=files[0].format,
        columns=files[0].columns,
        notes=tuple(dict.fromkeys(notes)),
        side=side,
        covariance=covariance,
        k_max=options.k_max,
    )


def _with_last_step_at_zero(redshifts: list[float], notes: list[str]) -> list[float]:
    last = max((z for z in redshifts if -_OVERSHOOT <= z < 0), default=None)
    if last is not None and last < -Z_TOLERANCE:
        notes.append(f"Took z = {last:g} for a last step that ends at z = 0.")
    return [0.0 if z == last else z for z in redshifts]


def _redshifts(
    snapshots: list[Snapshot],
    first: FileContents,
    default_z: Array,
    options: FileOptions,
    notes: list[str],
) -> list[float]:
    """Each snapshot's redshift: the user's, the file's own, the name's, or else the default."""
    in_one_file = len(first.snapshots) > 1
    stated = [snapshot.z for snapshot in snapshots]
    if options.redshifts is not None:
        declared = list(options.redshifts)
        if len(declared) != len(snapshots):
            what = "columns of P" if in_one_file else "file" + "s" * (len(snapshots) > 1)
            raise BaconError(
                f"It has {len(snapshots)} {what}, but --redshifts lists {len(declared)}."
                f"{advice(first)}"
            )
        for own, given in zip(stated, declared, strict=True):
            if own is not None and abs(own - given) > (_OVERSHOOT if own < 0 else Z_TOLERANCE):
                raise BaconError(f"It says z = {own:g} where --redshifts says {given:g}.")
        if None in stated and in_one_file and not options.columns:
            require_like_growth(snapshots, np.array(declared), first)
        return declared

    if in_one_file and None in stated:
        if len(snapshots) != len(default_z) or any(z is not None for z in stated):
            raise BaconError(
                f"It has {len(snapshots)} columns of P, and no header that names the redshift of "
                f"each. Name them in one (z=0.1), or with --redshifts.{advice(first)}"
            )
        require_like_growth(snapshots, default_z, first)
        notes.append(f"It names no redshifts; assumed z = {listed(default_z)}, in that order.")
        return default_z.tolist()

    paths = [snapshot.path for snapshot in snapshots]
    if None in stated:
        times.require_clear_names(paths)
    in_names = times.redshifts_in_names(paths)
    result = []
    for snapshot, named in zip(snapshots, in_names, strict=True):
        z = named if snapshot.z is None else snapshot.z
        if z is None and len(default_z) == len(snapshots) == 1:
            z = float(default_z[0])
            notes.append(f"It names no redshift; assumed z = {z:g}.")
        if z is None:
            raise BaconError(
                f"{snapshot.path.name} has one column of P and does not say its redshift. Give "
                "those of its files, in their order, with --redshifts."
            )
        if named is not None and not in_one_file and abs(named - z) > _ROUNDED_Z:
            notes.append(f"{snapshot.path.name} says z = {z:g} inside, which overrules its name.")
        result.append(z)
    return result


def _in_order(snapshot: Snapshot, notes: list[str]) -> Snapshot:
    """The rows in order of k, each k once. Empty bins, and zeros that pad a file, are left out."""
    empty = snapshot.k == 0
    if snapshot.modes is not None:
        empty |= snapshot.modes == 0
    bad = ~((snapshot.k > _ANY_K[0]) & (snapshot.k < _ANY_K[1])) & ~empty
    if bad.any():
        place = snapshot.place(int(bad.argmax()))
        raise BaconError(f"k is missing, negative or far out of range on {place}.")
    if empty.any():
        notes.append("Skipped the rows that have k = 0, or no modes.")
    rows = np.flatnonzero(~empty)
    rows = rows[np.argsort(snapshot.k[rows], kind="stable")]
    repeated = np.diff(snapshot.k[rows], prepend=0) == 0
    clash = repeated & (np.abs(np.diff(snapshot.power[rows], prepend=0)) > 0)
    if 0 < clash.sum() < _MOST_SPLIT_SHELLS * len(rows) and snapshot.modes is not None:
        return _with_shells_rejoined(snapshot.take(rows), np.flatnonzero(~repeated))
    if clash.any():
        row = rows[clash][0]
        raise BaconError(
            f"k = {snapshot.k[row]:g} comes again, with another P, on {snapshot.place(row)}."
        )
    if np.sum(~repeated) < 2:
        raise BaconError("It has fewer than two rows.")
    return snapshot.take(rows[~repeated])


def _with_shells_rejoined(snapshot: Snapshot, starts: Array) -> Snapshot:
    """Rounding can split modes of one length between two bins, which then have the same k."""
    assert snapshot.modes is not None
    modes = np.add.reduceat(snapshot.modes, starts)
    power = np.add.reduceat(snapshot.modes * snapshot.power, starts) / modes
    return attrs.evolve(snapshot.take(starts), modes=modes, power=power)
