"""Random numbers for training batches, which are dealt again from tables.

Drawing fresh noise for every bin of every example would take half the time of a step.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bacon_core.theory.arrays import Array

# A table holds as many numbers as this many batches, or an eighth of all those that are dealt.
_MOST_BATCHES_IN_TABLE = 12
_USES = 8


class Reshuffled(np.random.Generator):
    """A generator for one stage of training, whose normal and gamma numbers come from tables.

    The first axis of every `size` counts the examples. Each bin has its own row of a table, and
    each batch takes a run of that row from a random place. So bins are independent, and no
    example's noise is ever seen twice as a whole.

    Args:
        seed: Fixes the numbers.
        batches: How many batches will be dealt.
    """

    def __init__(self, seed: list[int], batches: int) -> None:
        super().__init__(np.random.PCG64(seed))
        self._length = min(2 + batches // _USES, _MOST_BATCHES_IN_TABLE)
        self._tables: dict[Hashable, Array] = {}

    def standard_normal(self, size: Any, dtype: Any = float) -> Any:  # type: ignore[override]
        return self._dealt("normal", size, partial(super().standard_normal, dtype=dtype))

    def standard_gamma(self, shape: Array, size: Any, dtype: Any) -> Any:  # type: ignore[override]
        draw = partial(super().standard_gamma, shape, dtype=dtype)
        return self._dealt(shape.tobytes(), size, draw)

    def _dealt(self, kind: Hashable, size: tuple[int, ...], draw: Callable[..., Any]) -> Array:
        count = size[0]
        if (kind, size) not in self._tables:
            fresh = draw(size=(self._length * count, *size[1:]))
            by_bin = np.ascontiguousarray(fresh.reshape(len(fresh), -1).T)
            self._tables[kind, size] = sliding_window_view(by_bin, count, axis=1)
        runs = self._tables[kind, size]
        starts = self.integers(runs.shape[1], size=len(runs))
        return np.ascontiguousarray(runs[np.arange(len(runs)), starts].T).reshape(size)
