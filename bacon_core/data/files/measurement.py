"""How a spectrum was measured: its box, its grid and its particles, and the k that these allow.

Each fact comes from the files or from the user, and the two must agree. If neither gives a fact,
the wavenumbers and the counts of modes may reveal it.
"""

import attrs
import numpy as np

from bacon_core.data import lattice
from bacon_core.data.files.options import FileOptions
from bacon_core.data.files.snapshot import Snapshot
from bacon_core.data.noise.box import SAFE_SHARE_OF_NYQUIST
from bacon_core.errors import BaconError

K_MARGIN = 1.005
"""A bin within this factor of a limit is used. The surveys' last bin, at 2.403 h/Mpc, needs it."""


def with_measurement(
    snapshots: list[Snapshot], options: FileOptions, has_covariance: bool, notes: list[str]
) -> tuple[list[Snapshot], float | None]:
    """Find a spectrum's box and grid, and subtract the shot noise of its particles.

    Args:
        snapshots: One spectrum at each of its redshifts, in our units and with k rising.
        options: What the user says of the files.
        has_covariance: Whether a covariance gives the noise, so that counts of modes are not used.
        notes: The list to which each assumption is appended.

    Returns:
        The snapshots with their Nyquist frequencies, and the box's side in Mpc/h if that is known.
    """
    side = _stated_side(snapshots, options)
    if side is None and not has_covariance and (side := _counted_side(snapshots)):
        notes.append(f"Took it for one periodic box, of about {side:.4g} Mpc/h by its counts.")
        snapshots = [attrs.evolve(snapshot, box=side) for snapshot in snapshots]
    if side is None:
        if options.grid or options.particles:
            raise BaconError("--grid and --particles need the side of the box. Add --box L.")
        return [_with_shot_noise(snapshot, None, notes) for snapshot in snapshots], None
    spacing = side / options.particles if options.particles else None
    snapshots = [_with_nyquist(snapshot, side, options.grid, notes) for snapshot in snapshots]
    return [_with_shot_noise(snapshot, spacing, notes) for snapshot in snapshots], side


def k_limits(snapshot: Snapshot, k_max: float | None, usual: dict[str, float]) -> dict[str, float]:
    """The limits on a `snapshot`'s wavenumbers, in h/Mpc, with their reasons as the keys.

    Args:
        snapshot: The spectrum at one redshift.
        k_max: The user's limit. It replaces every other limit but that of aliasing.
        usual: The limits that apply to any spectrum unless the user gives one.
    """
    limits = dict(usual)
    if snapshot.particle_spacing:
        limits["the Nyquist frequency of the particles"] = np.pi / snapshot.particle_spacing
    if k_max is not None:
        limits = {"as --k-max asks": k_max}
    if snapshot.nyquist:
        limits["half the Nyquist frequency of the grid"] = SAFE_SHARE_OF_NYQUIST * snapshot.nyquist
    return limits


def _stated_side(snapshots: list[Snapshot], options: FileOptions) -> float | None:
    sides = [side for side in (options.box, *(s.box for s in snapshots)) if side]
    if others := [side for side in sides if not 0.98 < side / sides[0] < 1.02]:
        first = "--box says" if options.box else "another of its files says"
        raise BaconError(
            f"It says that its box is {others[0]:.4g} Mpc/h, where {first} {sides[0]:.4g}."
        )
    return sides[0] if sides else None


def _counted_side(snapshots: list[Snapshot]) -> float | None:
    """The side of one box, if every redshift lists the same counts of modes, as a box's do."""
    counts = [snapshot.modes for snapshot in snapshots if snapshot.modes is not None]
    if len(counts) < len(snapshots):
        return None
    rows = min(map(len, counts))
    if not all(np.allclose(own[:rows], counts[0][:rows], 1e-3, equal_nan=True) for own in counts):
        return None
    side = lattice.side_from_modes(snapshots[0])
    if lattice.counts_both_signs(snapshots[0], None):
        side /= 2 ** (1 / 3)
    return side if 0 < side < np.inf else None  # A bad count is reported later, with its line.


def _with_nyquist(snapshot: Snapshot, side: float, grid: int | None, notes: list[str]) -> Snapshot:
    if snapshot.folded or (lattice.folding(snapshot.k, side) > 1).any():
        if grid:
            notes.append("It was measured in a folded box, so --grid does not limit its k.")
        return snapshot
    if grid and snapshot.cells and abs(grid / snapshot.cells - 1) > 0.02:
        raise BaconError(
            f"It says that its grid has {snapshot.cells:.0f} cells a side, where --grid says "
            f"{grid}."
        )
    cells = grid or snapshot.cells
    if not cells and (cells := lattice.cells_from_corner(snapshot, side)):
        notes.append(f"Its bins reach the corner of a grid of {cells} cells a side.")
    return attrs.evolve(snapshot, nyquist=np.pi * cells / side) if cells else snapshot


def _with_shot_noise(snapshot: Snapshot, spacing: float | None, notes: list[str]) -> Snapshot:
    """Subtract the particles' Poisson noise, which is the cube of their mean `spacing`."""
    if spacing is None:
        if snapshot.holds_shot_noise:
            notes.append("P still holds its particles' shot noise. --particles N subtracts it.")
        return snapshot
    snapshot = attrs.evolve(snapshot, particle_spacing=spacing)
    if snapshot.shot_noise is not None and snapshot.shot_noise.any():
        notes.append("It lists its own shot noise, so none was subtracted for --particles.")
        return snapshot
    snapshot = attrs.evolve(snapshot, shot_noise=np.full(len(snapshot.k), spacing**3))
    if snapshot.holds_shot_noise is False:
        notes.append("It says that its shot noise is subtracted, so --particles subtracted none.")
        return snapshot
    notes.append(f"Subtracted the particles' shot noise, of {spacing**3:.3g} (Mpc/h)^3.")
    return attrs.evolve(snapshot, power=snapshot.power - spacing**3)
