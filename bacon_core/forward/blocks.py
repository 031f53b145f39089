"""Blocks of data, and the signal that a class gives in each. Blocks have independent errors."""

from typing import Protocol

import attrs
import numpy as np

from bacon_core.forward.noise import Whitening
from bacon_core.prediction.predictions import Predictions
from bacon_core.theory.arrays import Array


@attrs.frozen(eq=False)
class Signal:
    """What a class gives in a block of data, with the theory error that depends on the point.

    Each array has an axis of points in front, except in the signal `at` one point.

    Attributes:
        baselines: The theory on each account of nonlinear LCDM, as [baseline, value]. It leaves
            out any feedback that may be absent.
        feedback: What that feedback adds, as [value].
        boost_modes: The boost error, as [mode, value]. Each mode has a weight of unit variance.
    """

    baselines: Array
    feedback: Array
    boost_modes: Array

    @classmethod
    def missing(cls, points: int, baselines: int, modes: int, values: int) -> "Signal":
        """A signal of this shape that is NaN everywhere."""
        shapes = ((points, baselines, values), (points, values), (points, modes, values))
        return cls(*(np.full(shape, np.nan) for shape in shapes))

    def at(self, rows: int | Array) -> "Signal":
        """The signal at one point, or at several."""
        return Signal(self.baselines[rows], self.feedback[rows], self.boost_modes[rows])


class Block(Protocol):
    """Measured values with one covariance across them, and the way to their theory."""

    @property
    def values(self) -> Array:
        """What was measured, as a vector."""

    @property
    def whitening(self) -> Whitening:
        """The whitening of the noise, and of every error that is the same at all points."""

    @property
    def shares(self) -> Array:
        """The prior probabilities [2, baseline]: without a signal's `feedback`, then with it."""

    @property
    def feedback_modes(self) -> Array:
        """The relative error of a signal's `feedback`, as [mode, value]."""

    @property
    def fixed_variance(self) -> Array:
        """The variance of each value's theory, as far as it is the same at all points."""

    @property
    def needs_spectra(self) -> bool:
        """Whether its theory needs the nonlinear spectrum. If not, it is far quicker."""

    @property
    def nuisance_names(self) -> frozenset[str]:
        """The full names of its own nuisance parameters."""

    @property
    def fitted_parameters(self) -> int:
        """How many parameters the block's observables themselves fit to the data."""

    def signal(self, batch: Predictions) -> Signal:
        """The signal at every row of a `batch`. A row with none is set aside there, and is NaN."""
