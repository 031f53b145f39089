"""The fit of one class, in the terms that a user reads."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.inference.intervals import Interval, Limits
from bacon_core.inference.sampling import effective_size
from bacon_core.theory.arrays import Array
from bacon_core.theory.symbols import symbol_of

MIN_P_VALUE = 1e-3
_FEWEST_SAMPLES = 50


@attrs.frozen(kw_only=True, eq=False)
class ClassFit:
    """One class's evidence, best fit and posterior. The fields up to `warnings` are its JSON.

    Attributes:
        log_evidence: The natural logarithm. Only differences between classes matter.
        log_evidence_error: Its numerical error.
        probability: For equal prior odds among the fitted classes.
        ln_B: The logarithm of the Bayes factor against LCDM; None if LCDM was not fitted.
        delta_chi2: The chi2 less LCDM's, so a better fit is negative; None if LCDM was not fitted.
        best_fit: The peak of likelihood times prior, on the most probable baseline. A prior on
            the logarithm of a parameter only limits that parameter's range.
        intervals: The "68" and "95" credible intervals of each free parameter, sigma8, S8 and
            Omega_m. The intervals of the feedback's parameters assume that there is feedback.
        means: The "mean" and the "std" of the posterior of each of those parameters.
        baselines: The probability of each account of nonlinear LCDM.
        baryons: The probability that the spectrum has feedback.
        chi2: At the best fit, with the theory error in the covariance.
        bins: How many were used.
        p_value: The chance of a fit this bad, if the class is right.
        fits: Whether that is at least 0.001.
        surrogate_error: The rms error of the emulated ln L, on fresh exact calls; 0 for nautilus.
        sampler: "quick" or "nautilus".
        doubt: Why the quick sampler cannot vouch for this result, or None if it can.
        calls: How many exact predictions the sampler and the best fit took.
        mostly_prior: The parameters that the data have not measured.
        warnings: The parameters whose posterior presses on its prior's edge, or sits in its tail.
        own_parameters: The names of the class's own free parameters.
        feedback_parameters: Those of the feedback model's.
        derived: The names of the parameters that follow from the sampled ones.
        samples: The samples of each parameter that varies.
        weights: The weights of those samples, which sum to 1.
        ln_posterior: At each, up to a constant.
        limits: The ends of each parameter's prior.
        block_theories: The best fit, as one vector for each block of the data.
        block_errors: The theory error of each of those values.
        symbols: The class's own LaTeX for its parameters.
    """

    log_evidence: float
    log_evidence_error: float
    probability: float = 1.0
    ln_B: float | None = None
    delta_chi2: float | None = None
    best_fit: dict[str, float]
    intervals: dict[str, dict[str, Interval]]
    means: dict[str, dict[str, float]]
    baselines: dict[str, float]
    baryons: float
    chi2: float
    bins: int
    p_value: float
    fits: bool
    surrogate_error: float
    sampler: str
    doubt: str | None
    calls: int
    mostly_prior: list[str]
    warnings: list[str]
    own_parameters: tuple[str, ...] = attrs.field(repr=False)
    feedback_parameters: tuple[str, ...] = attrs.field(repr=False)
    derived: tuple[str, ...] = attrs.field(repr=False)
    samples: dict[str, Array] = attrs.field(repr=False)
    weights: Array = attrs.field(repr=False)
    ln_posterior: Array = attrs.field(repr=False)
    limits: dict[str, Limits] = attrs.field(repr=False)
    block_theories: list[Array] = attrs.field(repr=False)
    block_errors: list[Array] = attrs.field(repr=False)
    symbols: dict[str, str] = attrs.field(repr=False)

    @property
    def sampled(self) -> bool:
        """Whether the samples describe a posterior. A class far from fitting has too few."""
        return bool(self.samples) and effective_size(self.weights) >= _FEWEST_SAMPLES

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self, filter=lambda field, _: bool(field.repr))

    def to_getdist(self) -> Any:
        """The posterior as `getdist.MCSamples`, which knows the priors' limits."""
        from getdist import MCSamples, chains

        chains.print_load_details = False  # It would print among our results.
        return MCSamples(
            samples=np.transpose(list(self.samples.values())),
            weights=self.weights,
            loglikes=-self.ln_posterior,
            names=[name + "*" * (name in self.derived) for name in self.samples],
            labels=[self.symbols.get(name) or symbol_of(name) for name in self.samples],
            ranges=self.limits,
            sampler="uncorrelated",
        )

    def save(self, root: Path) -> None:
        """Write ROOT.txt, ROOT.paramnames, ROOT.ranges and ROOT.properties.ini."""
        samples = self.to_getdist()
        samples.saveAsText(str(root))
        samples.saveTextMetadata(str(root), {"sampler": samples.sampler, "burn_removed": True})
