"""`Data` from files that bring their own noise: errors, a covariance, mode counts or a box."""

import attrs
import numpy as np

from bacon_core.data import bands, lattice
from bacon_core.data.binning import MAX_BINS, POORLY_MEASURED, listed, roughness
from bacon_core.data.data import Data
from bacon_core.data.files.measurement import K_MARGIN, k_limits
from bacon_core.data.files.resampling import is_noisy
from bacon_core.data.files.snapshot import Snapshot
from bacon_core.data.files.source import Source
from bacon_core.data.layout import Layout
from bacon_core.data.matter_power import MatterPower
from bacon_core.data.noise.box import Box, shell_modes
from bacon_core.data.noise.gaussian import GaussianNoise
from bacon_core.data.survey import LN_BIN_WIDTH
from bacon_core.data.window import Window
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array
from bacon_core.theory.error_sizes import CALIBRATED_K_MAX
from bacon_core.theory.grids import K_RANGE, MAX_REDSHIFTS

# A box's bins are merged up to this width in ln k. The theory error hides any finer structure.
_BOX_LN_WIDTH = 1.25 * LN_BIN_WIDTH
_FEWEST_MODES = POORLY_MEASURED**-2
_CALIBRATED = {"as far as the theory error was checked": CALIBRATED_K_MAX}
# A box with more redshifts than the first number is thinned to the second.
_MOST_REDSHIFTS_OF_A_BOX = 30
_REDSHIFTS_KEPT = 16


def own_data(source: Source) -> Data:
    """The spectrum of a `source` on its own bins, and with its own noise."""
    snapshots, notes = source.within_redshift_range()
    snapshots = sorted(snapshots, key=lambda snapshot: -(snapshot.z or 0))
    if source.side and source.covariance is None:
        snapshots = _thinned(snapshots, notes)
    if len(snapshots) > MAX_REDSHIFTS:
        raise BaconError(f"It has {len(snapshots)} redshifts; at most {MAX_REDSHIFTS} can be used.")
    by_modes = source.covariance is None and _noise_is_from_modes(snapshots, source.side)
    if source.side or by_modes or all(snapshot.k_min is not None for snapshot in snapshots):
        snapshots = [bands.with_edges(snapshot) for snapshot in snapshots]
    else:
        snapshots = [attrs.evolve(snapshot, k_min=None, k_max=None) for snapshot in snapshots]
    if source.side:
        _require_within_box(snapshots, source.side)

    side = source.side if by_modes else None
    if by_modes:
        snapshots = _with_independent_modes(snapshots, side, notes)
    snapshots = _cut(snapshots, source.k_max, notes)
    if by_modes:
        _require_modes(snapshots)
    if snapshots[0].k_min is not None:
        snapshots = [bands.with_mean_k(snapshot) for snapshot in snapshots]
    if source.covariance is None:
        _require_errors(snapshots, by_modes)
        snapshots = _merged(snapshots, _BOX_LN_WIDTH if side else 0.0, notes)
    elif (count := _count(snapshots)) > MAX_BINS:
        raise BaconError(
            f"It has {count} bins in use, and a covariance can serve at most {MAX_BINS}. Rebin it."
        )
    if by_modes:
        snapshots = _with_enough_modes(snapshots, notes)
    for snapshot in snapshots:
        states_noise = not by_modes or snapshot.error is not None
        snapshot.require_values(may_be_negative=states_noise)

    grid = bands.Grid.of(snapshots)
    z = np.array([snapshot.z for snapshot in snapshots])
    window = Window.of_shells(*grid.bins) if len(grid.bins) > 1 else None
    if window is None:
        notes.append("It gives no bin edges, so the theory is taken at each k, and not averaged.")
    if source.covariance is not None:
        noise = _covariance_noise(snapshots, grid, source.covariance)
    elif by_modes:
        noise = _mode_noise(snapshots, grid, z, side)
    else:
        noise = _stated_noise(snapshots, grid, notes)
    return Data(
        name=source.name,
        layout=Layout(observable=MatterPower(grid.bins[0], z, window), noise=noise),
        values=grid.fill([snapshot.power for snapshot in snapshots], 0.0),
        notes=(*source.notes, *notes),
    )


def _thinned(snapshots: list[Snapshot], notes: list[str]) -> list[Snapshot]:
    """Keep a few redshifts of a box that has very many, since close ones share their noise."""
    if len(snapshots) <= _MOST_REDSHIFTS_OF_A_BOX:
        return snapshots
    ln_a = -np.log1p([snapshot.z or 0 for snapshot in snapshots])
    wanted = np.linspace(ln_a[0], ln_a[-1], _REDSHIFTS_KEPT)
    kept = np.unique(np.abs(wanted[:, None] - ln_a).argmin(axis=1))
    notes.append(f"Used {len(kept)} of its {len(snapshots)} redshifts, spread evenly in ln(1 + z).")
    return [snapshots[index] for index in kept]


def _count(snapshots: list[Snapshot]) -> int:
    return sum(len(snapshot.k) for snapshot in snapshots)


def _errors(snapshot: Snapshot) -> Array:
    assert snapshot.error is not None
    return snapshot.error


def _modes(snapshot: Snapshot) -> Array:
    assert snapshot.modes is not None
    return snapshot.modes


def _noise_is_from_modes(snapshots: list[Snapshot], side: float | None) -> bool:
    """Errors alone would miss that one box's redshifts are correlated, so a box comes first."""
    if side:
        return True
    if all(snapshot.error is not None for snapshot in snapshots):
        return False
    if all(snapshot.modes is not None for snapshot in snapshots):
        return True
    lacking = [s.z for s in snapshots if s.error is None and s.modes is None]
    raise BaconError(
        f"It has no errors at z = {listed(np.array(lacking))}, but has them at other redshifts. "
        "Give them for all, or give the side of its box with --box."
    )


def _require_within_box(snapshots: list[Snapshot], side: float) -> None:
    """A smooth spectrum may reach any scale, but a measured one has no mode beyond its box."""
    lowest = min(snapshot.k[0] for snapshot in snapshots)
    if snapshots[0].box is None and lowest < np.pi / side and is_noisy(snapshots):
        raise BaconError(
            f"It starts at k = {lowest:.3g} h/Mpc, but a box of {side:g} Mpc/h has no mode below "
            f"{2 * np.pi / side:.3g}. Check --box and the unit of k."
        )


def _cut(snapshots: list[Snapshot], k_max: float | None, notes: list[str]) -> list[Snapshot]:
    """Without the bins beyond the safe range. The tightest of its limits is noted."""
    kept = []
    for snapshot in snapshots:
        limits = k_limits(snapshot, k_max, _CALIBRATED)
        reason = min(limits, key=limits.__getitem__)
        low = snapshot.k < K_RANGE[0]
        high = snapshot.k > min(limits[reason] * K_MARGIN, K_RANGE[1])
        if low.any():
            notes.append(f"Used k from {K_RANGE[0]:g} h/Mpc, where the theory begins.")
        if high.any():
            notes.append(f"Used k up to {limits[reason]:.3g} h/Mpc, {reason}.")
        if np.sum(~low & ~high) < 2:
            raise BaconError(
                f"At z = {snapshot.z:g} it has fewer than two bins between k = {K_RANGE[0]:g} and "
                f"{limits[reason]:.3g} h/Mpc. Check the unit of k."
            )
        kept.append(snapshot.take(~low & ~high))
    return kept


def _with_independent_modes(
    snapshots: list[Snapshot], side: float | None, notes: list[str]
) -> list[Snapshot]:
    """The snapshots with k and -k counted as one mode. `side` is that of a box that they share."""
    result = []
    for snapshot in snapshots:
        if snapshot.modes is None:
            assert side is not None
            result.append(_with_modes_of_box(snapshot, side, notes))
            continue
        if lattice.counts_both_signs(snapshot, side):
            snapshot = attrs.evolve(snapshot, modes=snapshot.modes / 2)
            notes.append("Its counts of modes include both k and -k, so half are independent.")
        else:
            notes.append("Took its counts of modes to be of independent ones.")
        if side and snapshot.box is None:
            _require_counts_of_box(snapshot, side)
        result.append(snapshot)
    if side is None:
        notes.append("Its counts differ between redshifts, so those were taken to be independent.")
    return result


def _require_counts_of_box(snapshot: Snapshot, side: float) -> None:
    """Refuse a `snapshot` whose counts of modes contradict the `side` that the user gave."""
    counted = lattice.side_from_modes(snapshot)
    if counted < 0.8 * side or 1.25 * side < counted < np.inf:
        raise BaconError(
            f"Its counts of modes belong to a box of about {counted:.3g} Mpc/h, and not to "
            f"--box {side:g}."
        )


def _with_modes_of_box(snapshot: Snapshot, side: float, notes: list[str]) -> Snapshot:
    folding = lattice.folding(snapshot.k, side)
    if (folded := folding > 1).any():
        notes.append(
            f"Its steps in k show that the box was folded beyond k = {snapshot.k[folded][0]:.3g} "
            "h/Mpc, where it has fewer modes."
        )
        half_width = np.pi * folding / side
        modes = shell_modes(side, snapshot.k - half_width, snapshot.k + half_width) / folding**3
    else:
        modes = shell_modes(side, *bands.edges_of(snapshot))
    return attrs.evolve(snapshot, modes=modes)


def _require_modes(snapshots: list[Snapshot]) -> None:
    for snapshot in snapshots:
        if (bad := ~((_modes(snapshot) > 0) & (_modes(snapshot) < np.inf))).any():
            raise BaconError(
                f"The count of modes is missing on {snapshot.place(int(bad.argmax()))}."
            )


def _require_errors(snapshots: list[Snapshot], by_modes: bool) -> None:
    for snapshot in snapshots:
        if snapshot.error is None:
            continue
        bad = ~((snapshot.error > 0) & (snapshot.error < np.inf))
        if by_modes:  # A bin of a single mode has no scatter to measure.
            bad &= _modes(snapshot) >= _FEWEST_MODES
        if bad.any():
            raise BaconError(
                f"The error is missing or not positive on {snapshot.place(int(bad.argmax()))}."
            )


def _merged(snapshots: list[Snapshot], ln_width: float, notes: list[str]) -> list[Snapshot]:
    """Bins merged up to `ln_width` in ln k, or further if there would be too many."""
    result = [bands.merged(snapshot, ln_width) for snapshot in snapshots] if ln_width else snapshots
    reason = "the theory error hides finer structure"
    while _count(result) > MAX_BINS:
        ln_width = max(1.5 * ln_width, _BOX_LN_WIDTH / 4)
        reason = f"a fit takes at most {MAX_BINS}"
        if snapshots[0].k_min is None:
            snapshots = [bands.with_mean_k(bands.with_edges(snapshot)) for snapshot in snapshots]
        result = [bands.merged(snapshot, ln_width) for snapshot in snapshots]
    if _count(result) < _count(snapshots):
        notes.append(f"Merged {_count(snapshots)} bins into {_count(result)}, since {reason}.")
    return result


def _with_enough_modes(snapshots: list[Snapshot], notes: list[str]) -> list[Snapshot]:
    kept = [snapshot.take(_modes(snapshot) >= _FEWEST_MODES) for snapshot in snapshots]
    for snapshot in kept:
        if not len(snapshot.k):
            raise BaconError(
                f"At z = {snapshot.z:g}, no bin has the {_FEWEST_MODES:.0f} modes that measure it "
                f"to {POORLY_MEASURED:.0%}."
            )
    if _count(kept) < _count(snapshots):
        lowest = min(snapshot.k[0] for snapshot in kept)
        notes.append(
            f"Left out the bins of fewer than {_FEWEST_MODES:.0f} modes; the first in use is at "
            f"k = {lowest:.3g} h/Mpc."
        )
    return kept


def _stated_noise(snapshots: list[Snapshot], grid: bands.Grid, notes: list[str]) -> GaussianNoise:
    """An error that scatters with its value is a share of the true P.

    As an absolute error it would give the low values too much weight, and bias the fit down.
    """
    errors = [_errors(snapshot) for snapshot in snapshots]
    relative = all((snapshot.power > 0).all() for snapshot in snapshots)
    if relative:
        shares = [error / s.power for error, s in zip(errors, snapshots, strict=True)]
        of_shares, of_errors = (
            sum(
                np.abs(roughness(s.k, np.log(row))).sum()
                for s, row in zip(snapshots, rows, strict=True)
            )
            for rows in (shares, errors)
        )
        relative = bool(of_shares < of_errors / 2)
    if relative:
        errors = shares
        notes.append("Its errors follow its values, so they were taken as shares of the true P.")
    return GaussianNoise(name="its own errors", error=grid.fill(errors, np.inf), relative=relative)


def _mode_noise(
    snapshots: list[Snapshot], grid: bands.Grid, z: Array, side: float | None
) -> GaussianNoise:
    """sigma = (P + shot noise)/sqrt(N), unless the file states sigma; and a box's further terms."""
    errors = []
    shot_shares = []
    for snapshot in snapshots:
        shot_noise = (
            0 if snapshot.shot_noise is None else np.abs(np.nan_to_num(snapshot.shot_noise))
        )
        power = np.abs(snapshot.power)
        counted = (power + shot_noise) / np.sqrt(_modes(snapshot))
        sigma = counted if snapshot.error is None else snapshot.error
        power = np.maximum(power, sigma)
        errors.append(sigma / power)
        shot_shares.append(1 - (power / (power + shot_noise)) ** 2)
    gaussian = grid.fill(errors, np.inf)
    if side is None:
        return GaussianNoise(name="its counts of modes", error=gaussian, relative=True)
    k, k_min, k_max = grid.bins
    box = Box(side=side, z=z, k=k, k_min=k_min, k_max=k_max)
    return box.noise(gaussian, grid.fill(shot_shares, 0.0))


def _covariance_noise(
    snapshots: list[Snapshot], grid: bands.Grid, covariance: Array
) -> GaussianNoise:
    rms = np.sqrt(np.diag(covariance))
    used = np.concatenate([snapshot.position for snapshot in snapshots])
    correlation = covariance[np.ix_(used, used)] / np.outer(rms[used], rms[used])
    try:
        np.linalg.cholesky(correlation - 1e-10 * np.eye(len(used)))
    except np.linalg.LinAlgError as error:
        raise BaconError(
            f"Its covariance is not positive definite on the {len(used)} bins in use. One that is "
            "estimated from mocks needs more mocks than bins, and enough digits."
        ) from error
    errors = grid.fill([rms[snapshot.position] for snapshot in snapshots], np.inf)
    return GaussianNoise(
        name="its own covariance", error=errors, relative=False, correlation=correlation
    )
