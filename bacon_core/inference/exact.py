"""The likelihood of one class from exact predictions, with a tally of what became of them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import attrs
import numpy as np

from bacon_core.errors import BaconError
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.viability import any_refused_late
from bacon_core.inference.likelihood import GaussianLikelihood, Residuals, summed
from bacon_core.prediction.predictions import Predictions, Status
from bacon_core.theory.arrays import Array

# The residuals of a batch hold about forty numbers for each value of the data.
_VALUES_AT_ONCE = 50_000


@attrs.frozen(eq=False)
class Evaluation:
    """The likelihood at some points.

    Attributes:
        status: What became of each point.
        residuals: For each block, those of the `valid` points, unless they were not kept.
        ln_terms: For each block, the terms [valid point, 2, baseline] of its likelihood.
    """

    status: Array
    residuals: Sequence[Residuals]
    ln_terms: Sequence[Array]

    @property
    def valid(self) -> Array:
        """Which points have a likelihood."""
        return self.status == Status.OK

    @property
    def ln_likelihood(self) -> Array:
        """ln L at every point. It is -inf where there is no prediction."""
        result = np.full(len(self.status), -np.inf)
        result[self.valid] = sum(map(summed, self.ln_terms))
        return result

    @property
    def components(self) -> Array:
        """The probability [point, 2, baseline] of each of the last block's components.

        Only a matter spectrum has more than one, and its block is always the last.
        """
        terms = self.ln_terms[-1]
        result = np.zeros((len(self.status), *terms.shape[1:]))
        result[self.valid] = np.exp(terms - summed(terms)[:, None, None])
        return result

    @classmethod
    def joined(cls, parts: Sequence["Evaluation"]) -> "Evaluation":
        """The points of several `parts`, one after another."""
        return cls(
            np.concatenate([part.status for part in parts]),
            list(map(Residuals.joined, zip(*(part.residuals for part in parts), strict=True))),
            list(map(np.concatenate, zip(*(part.ln_terms for part in parts), strict=True))),
        )


@attrs.define(eq=False, slots=False)
class ExactLikelihood:
    """The likelihood of a `model`'s data. Call it with points of the model's space.

    Attributes:
        model: The class and the data.
        on_calls: Is told how many points have just been computed.
        calls: How many points have been computed in all.
        refuses_late: Whether the theory has called a point unphysical while it was being solved.
        latest_failure: The latest error that was not the theory's own refusal of a point.
    """

    model: ForwardModel
    on_calls: Callable[[int], object] = lambda _count: None
    calls: int = 0
    refuses_late: bool = False
    latest_failure: BaconError | None = None

    @cached_property
    def blocks(self) -> list[GaussianLikelihood]:
        """The likelihood of each of the model's blocks."""
        return list(map(GaussianLikelihood, self.model.blocks))

    def __call__(self, points: Array, blocks: int | None = None, keep: bool = True) -> Evaluation:
        """The likelihood at the `points`.

        Args:
            points: As [point, coordinate].
            blocks: How many of the first blocks count; by default all.
            keep: Whether the result has the residuals, which take much memory.
        """
        at_once = max(_VALUES_AT_ONCE // sum(len(one.values) for one in self.model.blocks), 8)
        parts = []
        for part in np.array_split(points, -(-len(points) // min(at_once, 128))):
            found = self.of_batch(self.model.predict_at(part), blocks)
            self.refuses_late = self.refuses_late or any_refused_late(
                self.model, part, found.status
            )
            parts.append(found if keep else attrs.evolve(found, residuals=()))
            self.calls += len(part)
            self.on_calls(len(part))
        return Evaluation.joined(parts)

    def of_batch(self, batch: Predictions, blocks: int | None = None) -> Evaluation:
        """The likelihood of a `batch` of predictions, in the first `blocks` or in all."""
        signals = self.model.signals(batch, blocks)
        status = batch.status
        for error in batch.errors.values():
            if Status.of(error) != Status.UNPHYSICAL:
                self.latest_failure = error
        pairs = zip(self.blocks, signals, strict=False)
        residuals = [block.residuals(signal.at(status == Status.OK)) for block, signal in pairs]
        return Evaluation(
            status, residuals, list(map(GaussianLikelihood.ln_terms, self.blocks, residuals))
        )
