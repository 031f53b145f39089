"""Present the data in a study as a single vector, with predictions around a fiducial cosmology."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from bacon_core.builtin import LCDM
from bacon_core.forward.blocks import Signal
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.noise import Whitening
from bacon_core.forward.study import Study
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Parameters


@attrs.frozen(eq=False)
class Experiment:
    """The measurement that is being forecast, with the blocks of a `study` joined in one vector.

    The study contains either one spectrum or survey data sets, but not both.
    """

    study: Study

    @cached_property
    def lcdm(self) -> ForwardModel:
        """The forward model of LCDM, whose parameters are shared by every class."""
        return self.study.model(LCDM)

    @cached_property
    def fiducial(self) -> dict[str, float]:
        """The values of the shared parameters that are taken to be true in the mocks."""
        return self.lcdm.fiducial

    @cached_property
    def whitening(self) -> Whitening:
        """The whitening transform for the noise and all errors that do not depend on parameters."""
        return Whitening.joined([block.whitening for block in self.study.blocks])

    @cached_property
    def shares(self) -> dict[bool, Array]:
        """The prior probability of each baseline, with baryonic feedback (True) and without.

        A state of the feedback that has zero probability is left out.
        """
        shares = self.study.blocks[-1].shares
        return {state: shares[int(state)] for state in (True, False) if shares[int(state)].any()}

    @cached_property
    def feedback_modes(self) -> Array:
        """The modes of the relative error of the baryonic feedback, with shape [mode, value]."""
        return np.hstack([block.feedback_modes for block in self.study.blocks])

    def signals(
        self, model: ForwardModel, changes: Sequence[Parameters]
    ) -> tuple[list[Signal | None], Array]:
        """Predict the signal at points that differ from the fiducial point in some parameters.

        Args:
            model: The forward model of one class.
            changes: For each point, the parameter values that replace or add to the fiducial ones.

        Returns:
            The signal at each point, or None where there is no valid prediction, and an array with
            the status of each point.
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
