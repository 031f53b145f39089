"""The roles of columns that have no headings, as far as their numbers prove them."""

import itertools

import numpy as np

from bacon_core.data.files.roles import Column, Role, option_for
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

# Columns prove a relation if it holds this closely in most rows, which allows for few digits.
_TOLERANCE = 0.02


def bare_columns(values: Array) -> tuple[list[Column], list[str]]:
    """The role of each column of `values[row, column]`, and notes of what was assumed.

    The first is k, unless it numbers the rows or is a redshift. Those that prove nothing are P.
    """
    if len(values) < 2:
        raise BaconError("It has fewer than two rows.")
    roles: dict[int, Role] = {}

    def left() -> list[int]:
        return [index for index in range(values.shape[1]) if index not in roles]

    if values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all():
        roles[0] = Role.SKIP  # Row numbers, as pandas and R write them.
    if len(left()) < 2:
        raise BaconError("It holds no table: k and P need a column each.")
    if (redshift := _redshift_column(values, left())) is not None:
        roles[redshift] = Role.REDSHIFT

    first, second, *rest = left()
    if rest and np.mean(values[1:, first] == values[:-1, second]) > 0.9:
        roles |= {first: Role.K_MIN, second: Role.K_MAX}
        k = (values[:, first] + values[:, second]) / 2
        if _equal(values[:, rest[0]], k, 0.2):
            roles[rest[0]] = Role.K
    else:
        roles[first] = Role.K
        k = values[:, first]

    for index in left():
        if len(left()) > 1 and _counts_modes(values[:, index], k):
            roles[index] = Role.MODES
    for one, other in itertools.permutations(left()[:8], 2):
        if _equal(values[:, one], k**3 * values[:, other] / (2 * np.pi**2), _TOLERANCE):
            roles[one] = Role.DELTA2

    columns = [Column(roles.get(index, Role.POWER)) for index in range(values.shape[1])]
    if twins := [index for index in left() if _equal(values[:, index], k, 0.2)]:
        columns[twins[0]] = Column(Role.SKIP)
        raise BaconError(
            f"Its column {twins[0] + 1} seems to be a second k. To skip it, add "
            f"{option_for(columns)}"
        )
    plain = all(column.role in (Role.K, Role.POWER) for column in columns)
    notes = [f"It has no headings; its numbers show {','.join(map(str, columns))}."]
    return columns, [] if plain else notes


def _equal(one: Array, other: Array, tolerance: float) -> bool:
    return bool(np.mean(np.abs(one - other) < tolerance * np.abs(other)) > 0.7)


def _redshift_column(values: Array, candidates: list[int]) -> int | None:
    """The z column of a long table: one of the first two, with far fewer values than the other."""
    distinct = [len(np.unique(values[:, index])) for index in candidates[:2]]
    fewer = candidates[int(np.argmin(distinct))]
    repeats = max(distinct) < len(values) or (min(distinct) == 1 and fewer == candidates[0])
    if len(candidates) > 2 and repeats and 8 * min(distinct) <= max(distinct):
        return fewer
    return None


def _counts_modes(column: Array, k: Array) -> bool:
    """Whole numbers that rise with k, where P falls."""
    known = np.isfinite(column + k)
    counts = column[known][np.argsort(k[known])]
    if len(counts) < 4 or (counts < 0).any() or (counts != np.rint(counts)).any():
        return False
    low, high = np.array_split(counts, 2)
    return bool(np.median(high) > 2 * np.median(low))
