"""A study as a forecast sees it: one vector of values, about a fiducial universe."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from bacon_core.builtin import LCDM
from bacon_core.forward.blocks import Signal
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.noise import Whitening
from bacon_core.forward.study import Study
from bacon_core.prediction.fiducial import fiducial_values
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Parameters


@attrs.frozen(eq=False)
class Experiment:
    """The blocks of a `study`, joined. They are one spectrum, or else only data on the sky."""

    study: Study

    @cached_property
    def lcdm(self) -> ForwardModel:
        """The model of LCDM, whose parameters every class shares."""
        return self.study.model(LCDM)

    @cached_property
    def fiducial(self) -> dict[str, float]:
        """The true values of the shared parameters."""
        return fiducial_values(self.lcdm.pipeline, self.lcdm.space.priors)

    @cached_property
    def whitening(self) -> Whitening:
        """The whitening of the noise, and of every error that is the same at all points."""
        return Whitening.joined([block.whitening for block in self.study.blocks])

    @cached_property
    def shares(self) -> dict[bool, Array]:
        """The prior probability of each baseline, with a signal's feedback (True) and without."""
        shares = self.study.blocks[-1].shares
        return {state: shares[int(state)] for state in (True, False) if shares[int(state)].any()}

    @cached_property
    def feedback_modes(self) -> Array:
        """The relative error of a signal's feedback, as [mode, value]."""
        return np.hstack([block.feedback_modes for block in self.study.blocks])

    def signals(
        self, model: ForwardModel, changes: Sequence[Parameters]
    ) -> tuple[list[Signal | None], Array]:
        """A `model`'s signal after each of these `changes` to the fiducial point, and its status.

        The signal is None at a point that has no prediction.
        """
        batch = model.predict([self.fiducial | dict(change) for change in changes])
        parts = model.signals(batch)
        modes = max(part.boost_modes.shape[1] for part in parts)
        padded = [
            np.pad(part.boost_modes, [(0, 0), (0, modes - part.boost_modes.shape[1]), (0, 0)])
            for part in parts
        ]
        joined = Signal(
            baselines=np.concatenate([part.baselines for part in parts], axis=-1),
            feedback=np.concatenate([part.feedback for part in parts], axis=-1),
            boost_modes=np.concatenate(padded, axis=-1),
        )
        rows = range(len(changes))
        return [joined.at(row) if row in batch.points else None for row in rows], batch.status
