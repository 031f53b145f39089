"""The bins that a spectrum is wanted on, and how values get there from another grid."""

from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from bacon_core.data.window import Window
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

# Both allow for values printed to four significant digits.
K_TOLERANCE = 6e-4
Z_TOLERANCE = 6e-4

# Where sigma/P exceeds this, a measurement may hold any number, and the network ignores it.
POORLY_MEASURED = 0.15

MAX_BINS = 4000
"""The most bins, in k and z together, that a fit or a network takes."""

# The acoustic peaks are 0.06 h/Mpc apart, and have faded by k = 0.3.
_BAO_K_MAX = 0.3
_BAO_STEP = 0.022
# The last peaks are faint enough for this step in ln k. A spline then errs by about 0.2%.
_FADING_LN_STEP = 0.1
_LARGEST_LN_STEP = 0.55


def listed(values: Array) -> str:
    return ", ".join(f"{value:g}" for value in values)


def roughness(k: Array, ln_power: Array) -> Array:
    """How far `ln_power[..., k]` lies from the cubic through its four neighbours in ln `k`.

    The two points at either end have no value.
    """
    ln_k = np.log(k)
    count = max(len(k) - 4, 0)
    at = [slice(i, i + count) for i in range(5)]
    neighbours = (0, 1, 3, 4)
    result = ln_power[..., at[2]].copy()
    for i in neighbours:
        factors = [
            (ln_k[at[2]] - ln_k[at[j]]) / (ln_k[at[i]] - ln_k[at[j]]) for j in neighbours if j != i
        ]
        result -= ln_power[..., at[i]] * np.prod(factors, axis=0)
    return result


@attrs.frozen(eq=False)
class Binning:
    """Wavenumbers `k` in h/Mpc and redshifts `z`. A `window` averages P over each bin.

    A survey's bins also have an `expected_error`, sigma/P as [z, k], by which files are judged.
    """

    k: Array
    z: Array
    window: Window | None = None
    expected_error: Array | None = None

    @property
    def nodes(self) -> Array:
        """The wavenumbers at which P is needed."""
        return self.k if self.window is None else self.window.nodes

    def average(self, values: Array) -> Array:
        """`values[..., node]` in each bin, as [..., k]."""
        return values if self.window is None else self.window(values)

    def without_window(self) -> "Binning":
        """The grid of the `nodes` themselves."""
        return Binning(self.nodes, self.z)

    def lies_among(self, z: Array) -> bool:
        """Whether each of our redshifts is one of `z`."""
        return bool(np.abs(self.z[:, None] - z).min(axis=1).max() <= Z_TOLERANCE)

    def redshift_rows(self, z: Array) -> NDArray[np.intp]:
        """Where each of our redshifts stands in `z`."""
        if not self.lies_among(z):
            raise BaconError(
                f"It has the redshifts {listed(z)}, but {listed(self.z)} are needed. "
                "Other redshifts need a survey file of their own, and a model trained for it."
            )
        return np.abs(self.z[:, None] - z).argmin(axis=1)

    def exact_columns(self, k: Array) -> NDArray[np.intp] | None:
        """Where each of our wavenumbers stands in the rising `k`, if all of them do."""
        nearest = np.rint(np.interp(self.k, k, np.arange(len(k)))).astype(np.intp)
        # On a very fine grid, some point is close by chance.
        fine = np.diff(np.log(k)).min(initial=1) < 10 * K_TOLERANCE
        tolerance = 1e-6 if fine else K_TOLERANCE
        return nearest if np.abs(k[nearest] / self.k - 1).max() <= tolerance else None

    def span(self, k: Array) -> slice:
        """The part of the rising `k` that brackets our bins, refused if too short or too coarse."""
        low = self.k[0]
        high = self.k[-1]
        if k[0] > low * (1 + K_TOLERANCE) or k[-1] < high * (1 - K_TOLERANCE):
            raise BaconError(
                f"Its k range, {k[0]:.4g} to {k[-1]:.4g} h/Mpc, is too short: {low:.4g} to "
                f"{high:.4g} is needed, and nothing is extrapolated."
            )
        first = max(int(np.searchsorted(k, low, "right")) - 1, 0)
        part = slice(first, min(int(np.searchsorted(k, high)) + 1, len(k)))
        before = k[part][:-1]
        after = k[part][1:]
        step = after - before
        faults = {
            "for the BAO": (step > np.maximum(_BAO_STEP, _FADING_LN_STEP * before))
            & (before < _BAO_K_MAX),
            "to interpolate": (np.log(after / before) > _LARGEST_LN_STEP) & (step > _BAO_STEP / 2),
        }
        for purpose, coarse in faults.items():
            if coarse.any():
                raise BaconError(
                    f"Its k grid is too coarse {purpose}: it steps from {before[coarse][0]:.4g} to "
                    f"{after[coarse][0]:.4g} h/Mpc. Use at least 25 points per decade. Or give its "
                    "errors or its --box, and it is used on its own bins."
                )
        return part

    def spline(self, k: Array, values: Array) -> Array:
        """Positive `values[..., k]` on our wavenumbers, by a cubic spline in log-log."""
        from scipy.interpolate import CubicSpline

        spline = CubicSpline(np.log(k), np.log(values, dtype=float), axis=-1)
        return np.exp(spline(np.log(self.k))).astype(values.dtype)

    def interpolator(self, source: "Binning") -> Callable[[Array], Array]:
        """A function that takes noise-free `values[..., z, k]` from `source` to these bins."""
        if self.window is not None:
            to_nodes = self.without_window().interpolator(source)
            return lambda values: self.average(to_nodes(values))
        rows = self.redshift_rows(source.z)
        columns = self.exact_columns(source.k)
        if columns is not None:
            return lambda values: values[..., rows, :][..., columns]
        part = self.span(source.k)
        return lambda values: self.spline(source.k[part], values[..., rows, part])
