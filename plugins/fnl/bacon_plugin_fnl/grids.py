"""Periodic cubes, and their longest Fourier modes. Cell i is centred at i times its side."""

import attrs
import numpy as np
import scipy.fft

import bacon_core as bacon
from bacon_core import Array

FEWEST_MODES = 9
"""Those of the two longest wavelengths. With fewer, f_NL cannot be told from the bias."""

_SIDE_RANGE = (10.0, 50_000.0)  # Mpc/h


def require_side(side: float) -> None:
    """Refuse a box whose `side` is unlikely to be in Mpc/h."""
    if not _SIDE_RANGE[0] <= side <= _SIDE_RANGE[1]:
        raise bacon.BaconError(
            f"The box's side is in Mpc/h, from {_SIDE_RANGE[0]:g} to {_SIDE_RANGE[1]:g}."
        )


def block_means(grid: Array, factor: int) -> Array:
    """The means of a `grid` over cubes of `factor` cells a side."""
    side = len(grid) // factor
    blocks = grid.reshape(side, factor, side, factor, side, factor)
    return grid if factor == 1 else blocks.mean(axis=(1, 3, 5), dtype=np.float32)


def on_the_coarser(one: Array, other: Array) -> tuple[Array, Array]:
    """Two grids of one box, with the finer averaged onto the cells of the coarser."""
    side = min(len(one), len(other))
    if len(one) % side or len(other) % side:
        raise bacon.BaconError(
            f"Grids of {len(one)} and {len(other)} cells a side do not line up. One must be a "
            "whole multiple of the other."
        )
    return block_means(one, len(one) // side), block_means(other, len(other) // side)


@attrs.frozen(eq=False)
class Band:
    """The modes with 0 < k < k_max in a cube, counting k and -k once.

    Attributes:
        box: The cube's side in Mpc/h.
        cells: Along that side.
        indices: Of each mode in a three-dimensional FFT, as [axis, mode].
        k: Each one's wavenumber in h/Mpc.
    """

    box: float
    cells: int
    indices: Array
    k: Array

    @classmethod
    def of(cls, box: float, cells: int, k_max: float) -> "Band":
        """The modes up to `k_max` in h/Mpc, for a cube of side `box` with this many `cells`."""
        fundamental = 2 * np.pi / box
        if not 0 < k_max <= fundamental * cells / 2:
            raise bacon.BaconError(
                f"k_max must lie above 0 and up to {fundamental * cells / 2:.3g} h/Mpc, the "
                f"Nyquist frequency of {cells} cells in {box:g} Mpc/h."
            )
        reach = int(k_max / fundamental)
        x, y, z = np.ogrid[-reach : reach + 1, -reach : reach + 1, : reach + 1]
        k = fundamental * np.sqrt(x**2 + y**2 + z**2)
        one_of_each_pair = (z > 0) | (y > 0) | ((y == 0) & (x > 0))
        chosen = one_of_each_pair & (k < k_max)
        if chosen.sum() < FEWEST_MODES:
            raise bacon.BaconError(
                f"A box of {box:g} Mpc/h has {chosen.sum()} modes below k = {k_max:g} h/Mpc, and a "
                f"fit needs {FEWEST_MODES}. Raise k_max, or use a larger box."
            )
        indices = np.array(np.nonzero(chosen)) - np.array([[reach], [reach], [0]])
        return cls(box, cells, indices % cells, k[chosen])

    @property
    def normalisation(self) -> float:
        """sqrt(V)/cells^3, which makes the mean square of a mode its power in (Mpc/h)^3."""
        return self.box**1.5 / self.cells**3

    def modes(self, grid: Array) -> Array:
        """Those of a `grid`."""
        return scipy.fft.rfftn(grid)[tuple(self.indices)].astype(complex) * self.normalisation
