"""Fields that need no learning, against which a network is judged."""

from typing import Protocol

import attrs
import numpy as np
from scipy.ndimage import uniform_filter

from bacon_core import Array
from bacon_plugin_fnl.grids import block_means
from bacon_plugin_fnl.networks.on_grids import STRIDE, log_density
from bacon_plugin_fnl.networks.on_haloes import deposit
from bacon_plugin_fnl.suite import Box


class Tracer(Protocol):
    """Anything that turns a box into local fields, as a `Model` does."""

    def fields(self, box: Box) -> Array:
        """[field, x, y, z]. That of sigma8 is the first."""


@attrs.frozen
class LogVariance:
    """The square of the log density, less its mean over 3 cells a side.

    It is the best of the simple local measures of sigma8.
    """

    def fields(self, box: Box) -> Array:
        """Its one field in a `box`."""
        detail = log_density(box.matter)
        detail -= uniform_filter(detail, 3, mode="wrap")
        return block_means(detail**2, STRIDE)[None]


@attrs.frozen
class HaloCounts:
    """The number of haloes of the `lightest` mass in Msun/h, or more, in each cell."""

    lightest: float

    def fields(self, box: Box) -> Array:
        """Its one field in a `box`."""
        cells = len(box.matter)
        side = cells // STRIDE
        positions = box.haloes.positions[box.haloes.mass >= self.lightest]
        indices, shares = deposit(positions, box.side, cells)
        return np.bincount(indices.ravel(), shares.ravel(), side**3).reshape(1, side, side, side)
