"""How hard the quick sampler works, which depends on what its samples cost."""

import attrs

from bacon_core.forward.model import ForwardModel
from bacon_core.forward.spectrum_block import SpectrumBlock

TOLERANCE = 0.25
"""The rms error of ln L that emulators may have. Beyond it, exact calls weight the samples."""


@attrs.frozen(kw_only=True)
class Effort:
    """The settings of the quick sampler. A *round* is 3d + 10 exact calls, for d parameters.

    Attributes:
        first_rounds: How many rounds the first emulator of a block learns from.
        last_miss: Tempering ends once the emulated ln L is within this of the exact one, at 80% of
            the points in a round.
        refinements: How often the emulators may be checked and taught before the integration.
        aim: The rms error of ln L that those refinements try to reach.
        width_change: The largest fractional change in a posterior's standard deviation that the
            exact calls in the tails may cause, if a check is to pass.
        samples: The effective samples that are wanted.
        width_error: The largest fractional sampling error of a posterior's standard deviation.
        exact_samples: The effective samples that are wanted if exact calls must weight them.
        proposal_beta: The last proposal follows this power of the likelihood. Below 1, it reaches
            further along curved tails.
        growing: The number of initial batches after which the proposal gains one more density.
        uncounted: The number of initial batches that are discarded as burn-in.
        attempts: How often the proposal may be grown, if it gives far too few samples.
    """

    first_rounds: float
    last_miss: float
    refinements: int
    aim: float
    width_change: float
    samples: int
    width_error: float
    exact_samples: int
    proposal_beta: float
    growing: int
    uncounted: int
    attempts: int


# The alignments of galaxies give a posterior long tails, whose widths need a close emulator.
_USUAL = Effort(
    first_rounds=2,
    last_miss=TOLERANCE,
    refinements=4,
    aim=0.12,
    width_change=0.03,
    samples=4000,
    width_error=0.022,
    exact_samples=2500,
    proposal_beta=0.6,
    growing=10,
    uncounted=10,
    attempts=3,
)
# Each sample of a spectrum costs several times as much, and its residuals are smoother.
_FOR_SPECTRUM = Effort(
    first_rounds=1.3,
    last_miss=0.6,
    refinements=0,
    aim=TOLERANCE,
    width_change=0.06,
    samples=1000,
    width_error=0.06,
    exact_samples=700,
    proposal_beta=0.85,
    growing=3,
    uncounted=1,
    attempts=1,
)


def effort_for(model: ForwardModel) -> Effort:
    """The settings that suit the data of a `model`."""
    return _FOR_SPECTRUM if isinstance(model.blocks[-1], SpectrumBlock) else _USUAL
