"""A block of survey data whose likelihood has been integrated over the biases of its galaxies.

The samplers and the emulators work with residuals, so the integrated likelihood is written as

    -2 ln L = chi2(posterior mean of the theory) + penalty + constant.

The penalty is the Occam factor of the biases, and is never negative. Its square root is appended to
the theory vector, as the prediction for a value of 0 with an error of 1.
"""

from functools import cached_property

import attrs
import numpy as np
from scipy.linalg import block_diag

from bacon_core.forward.bias_posterior import DESIGN, BiasPosterior, BiasPrior
from bacon_core.forward.blocks import Block, Signal
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.noise import Whitening
from bacon_core.forward.sets_block import SetsBlock
from bacon_core.forward.space import ParameterSpace
from bacon_core.prediction.prediction import Prediction
from bacon_core.prediction.predictions import Predictions
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Parameters
from bacon_core.theory.priors import Fixed

# A sample is independent of the other values if no partial correlation with them is above this.
_NO_CORRELATION = 1e-8


@attrs.frozen(eq=False)
class _Galaxies:
    """The `names` and `priors` of one sample's biases, and its `rows` and their `precision`."""

    names: tuple[str, ...]
    priors: list[BiasPrior]
    rows: Array
    precision: Array


def _samples(block: SetsBlock, space: ParameterSpace) -> list[_Galaxies]:
    """Return the samples of a `block` whose biases can be integrated, one sample at a time."""
    declared = [
        (tuple(block.data.full_name(name, own) for own in biases.names), rows[biases.rows])
        for name, rows in block.by_set(np.arange(len(block.values))).items()
        for biases in block.data.sets[name].observable.biases
    ]
    if block.needs_spectra or not declared:
        return []
    precision = block_diag(*(matrix @ matrix.T for matrix in block.whitening.matrices))
    scale = np.sqrt(precision.diagonal())
    is_coupled = np.abs(precision) > _NO_CORRELATION * np.outer(scale, scale)
    return [
        _Galaxies(
            names,
            [BiasPrior.of(space.priors[n]) for n in names],
            rows,
            precision[np.ix_(rows, rows)],
        )
        for names, rows in declared
        if names[0] in space.free and not np.delete(is_coupled[rows], rows, axis=1).any()
    ]


@attrs.frozen(eq=False)
class IntegratedBlock:
    """A `Block` with the data of the `whole` one, integrated over the biases of its `samples`."""

    whole: SetsBlock
    samples: list[_Galaxies]

    needs_spectra = False

    @cached_property
    def names(self) -> list[str]:
        """The full names of the integrated parameters, with three for each sample."""
        return [name for sample in self.samples for name in sample.names]

    @cached_property
    def values(self) -> Array:
        """The measured values, followed by 0."""
        return np.append(self.whole.values, 0.0)

    @cached_property
    def whitening(self) -> Whitening:
        """The whitening of the measured values, which leaves the last value unchanged."""
        unchanged = Whitening((np.ones((1, 1)),), 0.0, np.zeros(1, bool))
        return Whitening.joined([self.whole.whitening, unchanged])

    @property
    def shares(self) -> Array:
        """The prior probabilities [2, baseline] of the whole block."""
        return self.whole.shares

    @property
    def feedback_modes(self) -> Array:
        """An array with no rows, because survey data have no optional feedback."""
        return np.zeros((0, len(self.values)))

    @property
    def fixed_variance(self) -> Array:
        """Zeros, because data without a nonlinear spectrum have no theory error."""
        return np.zeros(len(self.values))

    @property
    def nuisance_names(self) -> frozenset[str]:
        """The full names of the nuisance parameters of the whole block."""
        return self.whole.nuisance_names

    @property
    def fitted_parameters(self) -> int:
        """The number of parameters that the observables of the whole block fit internally."""
        return self.whole.fitted_parameters

    @cached_property
    def _design(self) -> list[dict[str, float]]:
        """The biases at each point of the `DESIGN`. All the samples move together."""
        priors = [prior for sample in self.samples for prior in sample.priors]
        y = np.tile(DESIGN, len(self.samples))
        biases = [one.mean for one in priors] + y * [one.width for one in priors]
        return [dict(zip(self.names, row, strict=True)) for row in biases.tolist()]

    def posteriors(
        self, prediction: Prediction, values: Parameters
    ) -> tuple[list[BiasPosterior], Array]:
        """Integrate over the biases of each sample.

        Args:
            prediction: The prediction at one point.
            values: The values of the other nuisance parameters at that point.

        Returns:
            The posterior of each sample's biases, and the block's theory vector.
        """
        theories = np.vstack(
            [self.whole.vectors(prediction, {**values, **one}, None) for one in self._design]
        )
        theory, penalty, found = theories[0].copy(), 0.0, []
        for sample in self.samples:
            measured = self.whole.values[sample.rows]
            own = BiasPosterior.of(
                theories[:, sample.rows], measured, sample.precision, sample.priors
            )
            theory[sample.rows] = own.mean_theory
            residual = measured - own.mean_theory
            penalty += own.marginal_chi2 - residual @ sample.precision @ residual
            found.append(own)
        return found, np.append(theory, np.sqrt(max(penalty, 0)))

    def signal(self, batch: Predictions) -> Signal:
        """Compute the signal at every point of a `batch`. It is NaN where the prediction fails."""
        signal = Signal.missing(len(batch.values), 1, 0, len(self.values))
        found = batch.each(lambda row, one: self.posteriors(one, batch.values[row])[1])
        for row, theory in found.items():
            signal.baselines[row], signal.feedback[row] = theory, 0
        return signal


def with_integrated_biases(model: ForwardModel) -> ForwardModel:
    """Return a `model` whose likelihood is integrated over the biases of its galaxies.

    The biases are then no longer free parameters. If there are none, the model itself is returned.
    """
    blocks: list[Block] = list(model.blocks)
    priors = dict(model.space.priors)
    for index, block in enumerate(model.blocks):
        if isinstance(block, SetsBlock) and (samples := _samples(block, model.space)):
            blocks[index] = integrated = IntegratedBlock(block, samples)
            priors |= {name: Fixed(priors[name].centre) for name in integrated.names}
    if priors == model.space.priors:
        return model
    return attrs.evolve(
        model, space=ParameterSpace(model.model_class, priors), blocks=tuple(blocks)
    )
