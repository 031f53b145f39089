"""The motion of a collapsing sphere of uniform density (Cataneo et al. 2019, section 3.2).

With a prime for d/dln a, the coefficients of a `Background`, and a fifth force of F times the
Newtonian one, its overdensity obeys

    delta'' + drag delta' - (4/3) delta'^2/(1 + delta) = source (1 + F) delta (1 + delta).

delta diverges at collapse, so ln a makes a poor clock. We take s = ln delta as the clock, and
solve for ln a and for K = s'^2/(1 + delta), called `kinetic` here since it measures the kinetic
energy of the infall against the potential energy:

    dln a/ds = 1/s',        s' = sqrt(K (1 + delta)),
    dK/ds = 2 [source (1 + F) - drag s'/(1 + delta)] - K [1 + 5/(1 + delta)]/3.

Both stay finite through collapse, so one fixed set of steps serves every halo. A *node* is the
start or end of a Runge-Kutta step. The *stages* are the nodes and the midpoints between them.
All quantities are dimensionless.
"""

import attrs
import numpy as np

from bacon_core.errors import SolverError
from bacon_core.physics.background import LN_A, Background
from bacon_core.physics.compilation import compiled, unsigned
from bacon_core.theory.arrays import Array

# delta runs from 0.004 to 6e5. Steps are shortest through turnaround and virialisation.
_NODE_LN_DELTA = np.concatenate(
    [[-5.5, -4.7, -3.9], np.linspace(-3.1, 7.3, 27), 8.5 + 1.2 * np.arange(5)]
)
_NODE_COUNT = len(_NODE_LN_DELTA)
_STAGE_POSITIONS = np.arange(2 * _NODE_COUNT - 1) / 2

STAGE_DELTA = np.exp(np.interp(_STAGE_POSITIONS, np.arange(_NODE_COUNT), _NODE_LN_DELTA))
"""The overdensity at each stage, which is the same for every halo."""

NODES = slice(None, None, 2)
"""Picks the nodes out of the stages."""

_NODE_STEPS = np.diff(_NODE_LN_DELTA)
_NODE_HALF_STEP_GROWTH = np.exp(_NODE_STEPS / 2)
_NODE_LN_DENSITY = np.log1p(STAGE_DELTA[NODES])

# These steps lead from a halo's own initial overdensity to the first node.
_LEAD_IN_STEPS = 5

LEAD_IN = np.linspace(0, 1, _LEAD_IN_STEPS + 1)[:-1]
"""Where each of them starts, as a share of the way. A force is given there, then at each stage."""

# The search for the initial overdensity.
_LN_A_TOLERANCE = 1e-5
_MAX_LN_DELTA_CHANGE = 0.3
_MAX_TRIALS = 60

# A denser start makes the early stages earlier by the change in ln delta, and the late ones by the
# change in the time of collapse. This is the share of the latter at each stage.
_LATENESS = np.minimum(np.arange(len(STAGE_DELTA)) / 24, 1) ** 3

# For each part of a Runge-Kutta step: its weight at the end of the step, how far ahead the next
# trial lies, and its weight in mid-step, by cubic Hermite interpolation.
_RUNGE_KUTTA = np.array([[4, 12, 5], [8, 12, 4], [8, 24, 4], [4, 0, -1]]) / 24

# Haloes advance side by side, in lanes. Their state lies in rows of one flat array, since the
# compiler can then see that the rows do not overlap.
_LANES = 64
_ROWS = 12
_OFFSETS = np.arange(_ROWS, dtype=np.uint64) * np.uint64(_LANES)
_START_LN_A, _TRIAL_LN_A, _MIDDLE_LN_A, _END_LN_A = _OFFSETS[:4]
_START_KINETIC, _TRIAL_KINETIC, _END_KINETIC = _OFFSETS[4:7]
_STEP, _DELTA, _HALF_STEP_GROWTH, _GRAVITY, _DRAG = _OFFSETS[7:]

# Keeps a look-up at a = 1 within the table's last interval.
_TABLE_MARGIN = 1e-9

_NO_COLLAPSE = "Haloes fail to collapse and virialise."


@attrs.frozen(eq=False)
class Trajectories:
    """The histories of top hats that collapse at given redshifts, for each comoving radius R.

    Attributes:
        ln_delta_initial: ln delta at `A_INITIAL`, as [point, z, R].
        growth_rate: -dln delta_initial/dln a_collapse, as [point, z, R]. It is near the linear f.
        ln_a: When delta reaches each of `STAGE_DELTA`, as [point, z, R, stage].
        kinetic: K, as [point, z, R, node].
    """

    ln_delta_initial: Array
    growth_rate: Array
    ln_a: Array
    kinetic: Array

    def of_point(self, point: int) -> "Trajectories":
        """The trajectories of one `point`, as a batch of one."""
        row = slice(point, point + 1)
        return Trajectories(
            self.ln_delta_initial[row], self.growth_rate[row], self.ln_a[row], self.kinetic[row]
        )


@compiled
def _place_in_time(times: int, ln_a: float) -> tuple[int, float]:
    """The interval of a table of this many `times` that holds `ln_a`, and the share of it passed.

    Tables are evenly spaced in ln a, from `A_INITIAL` to 1. A trial that overshoots a = 1 sees
    today's value.
    """
    position = (times - 1) - ln_a * ((times - 1) / LN_A[0])
    position = position if position > 0 else 0.0  # NaN must not become an index.
    position = min(position, times - 1 - _TABLE_MARGIN)
    index = unsigned(int(position))
    return index, position - int(position)


@compiled
def _at_time(table: Array, row: int, place: tuple[int, float]) -> float:
    """Linear interpolation in one `row` of a `table`, at a `_place_in_time`."""
    index, share = place
    return table[row, index] + share * (table[row, index + unsigned(1)] - table[row, index])


@compiled
def along_trajectories(history: Array, ln_a: Array) -> Array:
    """The values that a function of time takes along one point's trajectories, as [z, R, stage].

    Args:
        history: The function as [z, time], evenly spaced in ln a from `A_INITIAL` to 1.
        ln_a: The times of the trajectories, as [z, R, stage].
    """
    result = np.empty(ln_a.shape)
    for z in range(ln_a.shape[0]):
        for halo in range(ln_a.shape[1]):
            for stage in range(ln_a.shape[2]):
                place = _place_in_time(history.shape[1], ln_a[z, halo, stage])
                result[z, halo, stage] = _at_time(history, z, place)
    return result


@compiled
def _advance(
    drag: Array, source: Array, force: Array, points: Array, work: Array, count: int
) -> None:
    """Take one Runge-Kutta step in s for `count` haloes, side by side.

    Look-ups and arithmetic are separate loops, so that the arithmetic uses vector instructions.

    Args:
        drag: The background's, as [point, time].
        source: The background's, as [point, time].
        force: F at the start, the middle and the end of the step, as [3, lane].
        points: The point that each lane's halo belongs to.
        work: The rows that are named at the top of this module, one after another.
        count: How many lanes are in use.
    """
    for part in range(4):
        within = (part + 1) // 2
        for lane in range(count):
            at = unsigned(lane)
            place = _place_in_time(len(LN_A), work[_TRIAL_LN_A + at])
            work[_GRAVITY + at] = _at_time(source, points[at], place) * (1 + force[within, at])
            work[_DRAG + at] = _at_time(drag, points[at], place)
        weight, ahead = _RUNGE_KUTTA[part, 0], _RUNGE_KUTTA[part, 1]
        for lane in range(count):
            at = unsigned(lane)
            if part % 2:
                work[_DELTA + at] *= work[_HALF_STEP_GROWTH + at]
            kinetic, step = work[_TRIAL_KINETIC + at], work[_STEP + at]
            dln_a = 1 / np.sqrt(kinetic * (1 + work[_DELTA + at]))
            damping = kinetic * dln_a  # s'/(1 + delta)
            dK = 2 * (work[_GRAVITY + at] - work[_DRAG + at] * damping)
            dK -= kinetic * (1 + 5 * damping * dln_a) / 3
            work[_TRIAL_LN_A + at] = work[_START_LN_A + at] + ahead * step * dln_a
            work[_TRIAL_KINETIC + at] = work[_START_KINETIC + at] + ahead * step * dK
            work[_END_LN_A + at] += weight * step * dln_a
            work[_END_KINETIC + at] += weight * step * dK
            work[_MIDDLE_LN_A + at] += _RUNGE_KUTTA[part, 2] * step * dln_a


@compiled
def _follow_to_collapse(
    drag: Array,
    source: Array,
    force: Array,
    ln_delta_initial: Array,
    haloes: Array,
    ln_a: Array,
    kinetic: Array,
) -> None:
    """Fill `ln_a[halo, stage]` and `kinetic[halo, node]` for up to `_LANES` of the `haloes`.

    Each starts in the growing mode, and reaches the first node in `_LEAD_IN_STEPS` steps.
    """
    count = min(len(haloes), _LANES)
    points = haloes // unsigned(len(force) // len(drag))
    work = np.empty(_ROWS * _LANES)
    forces = np.empty((3, _LANES))
    for lane in range(count):
        at, start = unsigned(lane), ln_delta_initial[haloes[lane]]
        work[_STEP + at] = (_NODE_LN_DELTA[0] - start) / _LEAD_IN_STEPS
        work[_HALF_STEP_GROWTH + at] = np.exp(work[_STEP + at] / 2)
        work[_DELTA + at] = np.exp(start)
        work[_END_LN_A + at] = LN_A[0]
        work[_END_KINETIC + at] = 1 + work[_DELTA + at]
    for node in range(-_LEAD_IN_STEPS, _NODE_COUNT - 1):
        stage = 2 * node
        first = unsigned(_LEAD_IN_STEPS + max(node, stage))
        for lane in range(count):
            at, halo = unsigned(lane), haloes[lane]
            work[_START_LN_A + at] = work[_TRIAL_LN_A + at] = work[_END_LN_A + at]
            work[_START_KINETIC + at] = work[_TRIAL_KINETIC + at] = work[_END_KINETIC + at]
            work[_MIDDLE_LN_A + at] = work[_END_LN_A + at]
            forces[0, at], forces[1, at] = force[halo, first], force[halo, first + unsigned(1)]
            if node < 0:
                forces[2, at] = forces[1, at]
                forces[1, at] = (forces[0, at] + forces[2, at]) / 2
            else:
                forces[2, at] = force[halo, first + unsigned(2)]
                work[_STEP + at] = _NODE_STEPS[unsigned(node)]
                work[_HALF_STEP_GROWTH + at] = _NODE_HALF_STEP_GROWTH[unsigned(node)]
        _advance(drag, source, forces, points, work, count)
        for lane in range(count if node >= -1 else 0):
            at, halo = unsigned(lane), haloes[lane]
            ln_a[halo, unsigned(stage + 2)] = work[_END_LN_A + at]
            kinetic[halo, unsigned(node + 1)] = work[_END_KINETIC + at]
            if node >= 0:
                ln_a[halo, unsigned(stage + 1)] = work[_MIDDLE_LN_A + at]


@compiled
def _shoot(
    drag: Array,
    source: Array,
    force: Array,
    ln_a_collapse: Array,
    ln_delta_initial: Array,
    growth_rate: Array,
    tolerance: float,
) -> tuple[Array, Array]:
    """Search by secant steps for each initial overdensity, and return the trajectories' ln a and K.

    The search ends when a halo collapses within the `tolerance` in ln a of its time. Its start and
    its trajectory are then corrected for that last delay, to first order.

    Every array has a row for each halo, but the background's have one for each point. The guesses
    `ln_delta_initial` and `growth_rate` are improved in place. The former becomes NaN where the
    search fails.
    """
    count = len(force)
    ln_a = np.empty((count, len(STAGE_DELTA)))
    kinetic = np.empty((count, _NODE_COUNT))
    change = np.zeros(count)
    delay = np.zeros(count)
    searching = np.empty(count, np.uint64)
    for row in range(count):
        searching[row] = row
    for _ in range(_MAX_TRIALS):
        for first in range(0, len(searching), _LANES):
            haloes = searching[first : first + _LANES]
            _follow_to_collapse(drag, source, force, ln_delta_initial, haloes, ln_a, kinetic)
        left = 0
        for halo in searching:
            previous_delay = delay[halo]
            # The last stretch is free fall, with delta as (time left)^-2, so it takes 2/s'.
            free_fall = 2 / np.sqrt(kinetic[halo, -1] * (1 + STAGE_DELTA[-1]))
            delay[halo] = ln_a[halo, -1] + free_fall - ln_a_collapse[halo]
            # A denser start must collapse sooner. A secant that says otherwise is ignored.
            if change[halo] != 0 and (previous_delay - delay[halo]) / change[halo] > 0:
                growth_rate[halo] = change[halo] / (previous_delay - delay[halo])
            if np.isfinite(delay[halo]):
                wanted = delay[halo] * growth_rate[halo]
                change[halo] = max(min(wanted, _MAX_LN_DELTA_CHANGE), -_MAX_LN_DELTA_CHANGE)
            else:  # A halo that never collapses needs a denser start.
                change[halo] = _MAX_LN_DELTA_CHANGE
            ln_delta_initial[halo] += change[halo]
            if not abs(delay[halo]) < tolerance and ln_delta_initial[halo] <= _NODE_LN_DELTA[0]:
                searching[left] = halo
                left += 1
        searching = searching[:left]
        if not left:
            break
    for row in range(count):
        if not abs(delay[row]) < tolerance:
            ln_delta_initial[row] = np.nan
        early, late = change[row], delay[row]
        for stage in range(len(STAGE_DELTA)):
            ln_a[row, stage] -= early + (late - early) * _LATENESS[stage]
    return ln_a, kinetic


def solve_trajectories(
    background: Background,
    force: Array,
    ln_a_collapse: Array,
    guess: tuple[Array, Array],
    tolerance: float = _LN_A_TOLERANCE,
) -> Trajectories:
    """Find the top hats that collapse at the given times, under a force that is known in advance.

    Args:
        background: Gives the drag and the source.
        force: F, the fifth force over the Newtonian one, as [point, z, R, :], at `LEAD_IN` and the
            stages.
        ln_a_collapse: The time of collapse for each z.
        guess: At the result's `ln_delta_initial` and `growth_rate`. Their last axis may be 1.
        tolerance: The largest error in ln a that is removed without another integration.

    Raises:
        SolverError: If no initial overdensity makes some halo collapse on time.
    """
    shape = force.shape[:-1]
    every_halo = np.zeros(shape)
    ln_delta_initial, growth_rate = guess[0] + every_halo, guess[1] + every_halo
    ln_a, kinetic = _shoot(
        background.drag,
        background.source,
        force.reshape(every_halo.size, -1),
        (ln_a_collapse[:, None] + every_halo).reshape(-1),
        ln_delta_initial.reshape(-1),
        growth_rate.reshape(-1),
        tolerance,
    )
    if np.isnan(ln_delta_initial.sum()):
        raise SolverError(_NO_COLLAPSE)
    return Trajectories(
        ln_delta_initial, growth_rate, ln_a.reshape(*shape, -1), kinetic.reshape(*shape, -1)
    )


@compiled
def _value_at_zero(x: Array, y: Array) -> float:
    """The value at x = 0 of the polynomial through the points (x, y), by Lagrange's formula."""
    total = 0.0
    for i in range(len(x)):
        term = y[i]
        for j in range(len(x)):
            if j != i:
                term *= x[j] / (x[j] - x[i])
        total += term
    return total


@compiled
def _find_virialisation(
    source: Array, friction: Array, dark_energy: Array, force: Array, ln_a: Array, kinetic: Array
) -> Array:
    """ln[(1 + delta)/a^3] of each halo, when the virial theorem holds. NaN if it never does.

    The first three arrays have a row for each point, and the others a row for each halo.
    """
    result = np.full(len(kinetic), np.nan)
    imbalance = np.empty(_NODE_COUNT)
    ln_density = np.empty(_NODE_COUNT)
    for halo in range(len(kinetic)):
        point = halo // (len(kinetic) // len(source))
        for node in range(_NODE_COUNT):
            delta = STAGE_DELTA[2 * node]
            now = _place_in_time(len(LN_A), ln_a[halo, 2 * node])
            infall = np.sqrt(kinetic[halo, node] / (1 + delta)) * delta / 3  # -y'/y
            # The theorem's terms, each over Omega_cb a^-3. 2 H^2 thereby becomes 3/source.
            motion = (1 - infall) ** 2 + _at_time(friction, point, now) * infall
            support = 3 * motion / _at_time(source, point, now) + _at_time(dark_energy, point, now)
            imbalance[node] = (support - force[halo, node] * delta) / (1 + delta) - 1
            ln_density[node] = _NODE_LN_DENSITY[node] - 3 * ln_a[halo, 2 * node]

            # Go one node past the change of sign, so that there are two on either side of it.
            past_turnaround = infall > 1
            if node > 2 and past_turnaround and imbalance[node - 2] < 0 <= imbalance[node - 1]:
                around = slice(node - 3, node + 1)
                result[halo] = _value_at_zero(imbalance[around], ln_density[around])
                break
    return result


def ln_density_at_virialisation(
    background: Background, trajectories: Trajectories, force: Array, dark_energy: Array
) -> Array:
    """ln[(1 + delta)/a^3] as [point, z, R]: each halo's physical density over today's mean.

    A halo stops contracting when, after turnaround, it first satisfies the virial theorem,

        2 H^2 (1 + y'/y)^2 - 2 Gamma H^2 y'/y + W_de = Omega_cb a^-3 (1 + delta + F delta).

    y is its comoving radius, H is in units of H0, and Gamma is the theory's friction.

    Args:
        background: Gives H and Gamma.
        trajectories: The collapsing top hats.
        force: F, as [point, z, R, node].
        dark_energy: W_de/(Omega_cb a^-3), as [point, time].

    Raises:
        SolverError: If some halo never satisfies the theorem.
    """
    shape = trajectories.ln_delta_initial.shape
    by_halo = (
        values.reshape(-1, values.shape[-1])
        for values in (force, trajectories.ln_a, trajectories.kinetic)
    )
    ln_density = _find_virialisation(background.source, background.friction, dark_energy, *by_halo)
    if not np.isfinite(ln_density).all():
        raise SolverError(_NO_COLLAPSE)
    return ln_density.reshape(shape)
