"""The forward model, which maps the parameters of one class to its predictions for the data."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from bacon_core.errors import POINT_ERRORS
from bacon_core.forward.blocks import Block, Signal
from bacon_core.forward.space import ParameterSpace
from bacon_core.forward.spectrum_block import SpectrumBlock
from bacon_core.prediction.fiducial import fiducial_values, fraction_below
from bacon_core.prediction.nonlinear import feedback_factors
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.prediction import Prediction
from bacon_core.prediction.predictions import Predictions
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.cosmology import Cosmologies, Cosmology
from bacon_core.theory.grids import LINEAR_K
from bacon_core.theory.priors import sample_independently
from bacon_core.theory.spectra import LinearSpectrum

# An optimiser starts at least this fraction of each prior away from the limits of that prior.
_NEAREST_START = 0.02
_FEEDBACK_WAVENUMBERS = 24
_FEEDBACK_REDSHIFTS = 6


@attrs.frozen(eq=False)
class ForwardModel:
    """One class, and the data that it predicts. Create a forward model with `Study.model`.

    Attributes:
        pipeline: The pipeline that computes the predictions of the class.
        space: The parameter space, which includes the nuisance parameters of the data.
        blocks: The blocks of data. The blocks that are quickest to compute come first.
        realistic: The centres of the realistic priors of the nuisance parameters that have one.
    """

    pipeline: Pipeline
    space: ParameterSpace
    blocks: tuple[Block, ...]
    realistic: Parameters = attrs.field(factory=dict)

    @property
    def model_class(self) -> ModelClass:
        """The class that this model predicts."""
        return self.space.model_class

    @property
    def fiducial(self) -> dict[str, float]:
        """A typical value of each parameter of the space, as in `fiducial_values`."""
        values = fiducial_values(self.pipeline, self.space.priors)
        return values | {name: self.realistic[name] for name in values if name in self.realistic}

    @cached_property
    def start(self) -> Array:
        """The starting point of optimisers: a fiducial cosmology, and the class's LCDM limit.

        With wide priors, the fiducial cosmology is Planck's, because the middle of a wide prior may
        be unphysical (with Omega_m above 1).
        """
        priors = self.space.priors
        values = self.fiducial | dict(self.model_class.lcdm_limit or {})
        fractions = [fraction_below(priors[name], values[name]) for name in self.space.free]
        return self.space.at_fractions(np.clip([fractions], _NEAREST_START, 1 - _NEAREST_START))[0]

    def predict(self, values: Sequence[Parameters]) -> Predictions:
        """Return the predictions of the class for each dictionary of parameters in `values`.

        Nuisance parameters, such as the bias of galaxies, are *fast*: they need no new spectrum.
        Points that differ only in them share one prediction, and they also share it with the last
        point of the previous batch.
        """
        fast = self._fast_names
        keys = [tuple(item for item in one.items() if item[0] not in fast) for one in values]
        distinct = dict(zip(keys, values, strict=True))
        new = [key for key in distinct if key not in self._latest]
        batch = self.pipeline.predict_many(self.model_class, [distinct[key] for key in new])
        rows = {key: row for row, key in enumerate([*new, *self._latest])}
        batch.points |= {rows[key]: prediction for key, prediction in self._latest.items()}
        batch = batch.spread(values, [rows[key] for key in keys])
        if batch.points:
            self._latest.clear()
            self._latest[keys[max(batch.points)]] = batch.points[max(batch.points)]
        return batch

    @cached_property
    def _fast_names(self) -> frozenset[str]:
        names = frozenset().union(*(block.nuisance_names for block in self.blocks))
        return names.difference(self.pipeline.priors(self.model_class))

    @cached_property
    def _latest(self) -> dict[tuple[tuple[str, float], ...], Prediction]:
        """The last valid prediction, if any, under the values of its slow parameters."""
        return {}

    def predict_at(self, points: Array, nominal: bool = False) -> Predictions:
        """Return the predictions of the class at points in its parameter space.

        Args:
            points: The coordinates, with the shape [point, coordinate].
            nominal: If true, use the default A_s, which avoids the cost of converting sigma8 or S8
                to A_s.

        Returns:
            The batch of predictions, which also records the error at each invalid point.
        """
        columns = self.space.quantiles(points)
        rows = np.column_stack(list(columns.values())).tolist()
        values = [dict(zip(columns, row, strict=True)) for row in rows]
        refusals = {}
        if self.model_class.sampler is not sample_independently:
            for row, point in enumerate(points):
                try:
                    values[row] = self.space.values(point)
                except POINT_ERRORS as error:
                    refusals[row] = error
        if nominal:
            batch = self.pipeline.with_nominal_amplitudes(self.model_class, values)
        else:
            batch = self.predict(values)
        for row, refusal in refusals.items():
            batch.set_aside(row, refusal)
        return batch

    def signals(self, batch: Predictions, blocks: int | None = None) -> list[Signal]:
        """Compute the signal of a batch of predictions in each block of data.

        Args:
            batch: The predictions. If a point has no signal, its error is recorded in this batch,
                and `batch.status` then says what went wrong.
            blocks: The number of blocks to compute, counted from the first. The default is all.

        Returns:
            One `Signal` for each of those blocks.
        """
        batch.require_theories()
        return [block.signal(batch) for block in self.blocks[:blocks]]

    def slow_coordinates(self, block: Block) -> list[int]:
        """Return the indices of the coordinates on which the signal in a `block` depends.

        The feedback parameters are left out if `fast_feedback` can compute their effect.
        """
        used = {*self.pipeline.priors(self.model_class), *block.nuisance_names}
        feedback = self.pipeline.methods.feedback
        if feedback and self.fast_feedback(block):
            used -= set(feedback.priors)
        return [index for index, name in enumerate(self.space.free) if name in used]

    def fast_feedback(self, block: Block) -> Callable[[Array], Array] | None:
        """Return a function that computes the feedback in a `block` without running a solver.

        The function maps points [point, coordinate] to the logarithm of the feedback factor. That
        factor is smooth, so it is evaluated at only some of the block's wavenumbers and redshifts.
        It is NaN at any point that the feedback model rejects.

        The result is None unless the block is a matter spectrum, and there is a feedback model that
        does not depend on the cosmology.
        """
        feedback = self.pipeline.methods.feedback
        if not (isinstance(block, SpectrumBlock) and feedback) or feedback.uses_cosmology:
            return None
        bins = block.data.observable
        k, z = _some_of(bins.k, _FEEDBACK_WAVENUMBERS), _some_of(bins.z, _FEEDBACK_REDSHIFTS)

        def ln_feedback(points: Array) -> Array:
            columns = self.space.quantiles(points)
            try:
                parameters = {name: columns[name] for name in feedback.priors}
                factors = feedback_factors(feedback, _any(len(points), z), parameters, k)
            except POINT_ERRORS:
                if len(points) == 1:
                    return np.full((1, k.size * z.size), np.nan)
                return np.vstack([ln_feedback(half) for half in np.array_split(points, 2)])
            return np.log(factors).reshape(len(points), -1)

        return ln_feedback


def _some_of(values: Array, most: int) -> Array:
    """Return up to `most` of the sorted `values`, evenly spaced in rank and including both ends."""
    return np.sort(values)[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def _any(count: int, z: Array) -> LinearSpectrum:
    """Return `count` placeholder linear spectra, for code that reads only their redshifts `z`."""
    usual = attrs.asdict(Cosmology())
    columns: dict[str, Any] = {name: np.full((count, 1, 1), value) for name, value in usual.items()}
    power = np.broadcast_to(np.nan, (count, len(z), len(LINEAR_K)))
    return LinearSpectrum(Cosmologies(**columns), z, power)
