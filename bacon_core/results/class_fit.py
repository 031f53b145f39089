"""The result of fitting one class."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy.special import chdtrc, ndtri, softmax

from bacon_core.builtin import LCDM
from bacon_core.theory.arrays import Array
from bacon_core.theory.symbols import symbol_of

if TYPE_CHECKING:
    from getdist import MCSamples

MIN_P_VALUE = 1e-3
ARRAY_FIELDS = ("samples", "weights", "ln_posterior", "theories", "theory_errors", "curves")
"""The fields of a `ClassFit` that are left out of its JSON."""

_FEWEST_SAMPLES = 50


def sigma_of(chi2: float, degrees_of_freedom: int) -> float:
    """Return the number of Gaussian sigma that is as improbable as a `chi2`, on both tails.

    The `chi2` follows a chi-squared distribution with the given `degrees_of_freedom`. This is the
    convention of DESI Collaboration 2025 (arXiv:2503.14738).
    """
    p_value = chdtrc(degrees_of_freedom, chi2)
    # The p-value underflows beyond 37 sigma, where the degrees of freedom hardly matter.
    return abs(float(ndtri(p_value / 2))) if p_value > 1e-300 else sqrt(chi2)


@attrs.frozen
class Tension:
    """The disagreement between one data set and all the others, within one class.

    Attributes:
        chi2: The decrease in chi2 if the data set were given parameters of its own.
        degrees_of_freedom: The number of combinations of parameters that both sides measure.
        sigma: The equivalent number of Gaussian standard deviations.
    """

    chi2: float
    degrees_of_freedom: int
    sigma: float


@attrs.frozen
class DataSetFit:
    """How well the best fit of one class describes one data set.

    Attributes:
        chi2: The contribution of the data set to the total chi2.
        values: The number of measured values.
        tension: The tension with the other data sets. It is None if they measure no parameter
            that this data set also measures.
    """

    chi2: float
    values: int
    tension: Tension | None = None


@attrs.frozen(kw_only=True, eq=False, repr=False)
class ClassFit:
    """The evidence, best fit and posterior of one class.

    Attributes:
        log_evidence: The natural logarithm of the evidence. Only differences have a meaning.
        log_evidence_error: The numerical error of `log_evidence`.
        probability: The posterior probability of the class, if all fitted classes were equally
            probable beforehand.
        ln_B: The natural logarithm of the Bayes factor against LCDM, or None if LCDM was not
            fitted. It is positive if the data favour this class.
        delta_chi2: The chi2 of this class minus that of LCDM, or None if LCDM was not fitted.
        significance: The preference for this class that `delta_chi2` implies, in sigma. It is None
            if LCDM was not fitted, or if `extra_parameters` is None.
        extra_parameters: The degrees of freedom of `delta_chi2`. It is None if Wilks's theorem
            does not apply, for example because LCDM lies outside the prior of this class.
        best_fit: The value of every parameter at the best fit.
        intervals: The "68" and "95" per cent credible intervals of each free or derived parameter.
        means: The posterior "mean" and standard deviation, "std", of the same parameters.
        baselines: The posterior probability of each nonlinear LCDM spectrum that the fit allowed.
        baryons: The posterior probability that the data include baryonic feedback.
        chi2: The chi2 of the best fit, with the theory error in the covariance.
        bins: The number of measured values that were used.
        p_value: The probability of a fit at least this bad, if the class is correct.
        fits: True if the p-value is at least 0.001.
        data_sets: The chi2 and the tension of each data set. A spectrum has the name "P(k)".
        surrogate_error: The rms error of the emulated ln L. It is 0 after nested sampling.
        sampler: The sampler that gave the result, "quick" or "nautilus".
        doubt: The reason that the result of the quick sampler may be unreliable, or None.
        calls: The number of exact predictions that the fit computed.
        mostly_prior: The parameters that the data have not measured.
        warnings: Sentences on priors that limit the posterior, and on predictions that failed.
        label: The name of the class in figures and tables.
        description: The one-line description of the class.
        lcdm_limit: The values of the parameters at which the class reduces to LCDM.
        own_parameters: The names of the free parameters that belong to the class itself.
        feedback_parameters: The names of the free parameters of the feedback model. Their means
            and intervals assume that there is feedback.
        derived: The names of the parameters that are computed from the sampled ones.
        limits: The lower and upper limit of each parameter's prior, with None for no limit.
        symbols: The LaTeX symbols that plugins have declared for parameters.
        samples: The posterior samples of each parameter that varies. Always use their `weights`.
        weights: The weight of each sample. The weights add up to 1.
        ln_posterior: The logarithm of the posterior density at each sample, up to a constant.
        theories: The theory vector of each data set at the best fit, which includes the nuisance
            parameters that are marginalised analytically. For a spectrum it is ln P.
        theory_errors: The rms theory error of each value in `theories`.
        curves: For each panel in the figure of each data set, the best fit as rows of x and y.
            It is None for a panel that has no smooth curve.
    """

    log_evidence: float
    log_evidence_error: float
    probability: float = 1.0
    ln_B: float | None = None
    delta_chi2: float | None = None
    significance: float | None = None
    extra_parameters: int | None = None
    best_fit: dict[str, float]
    intervals: dict[str, dict[str, tuple[float, float]]]
    means: dict[str, dict[str, float]]
    baselines: dict[str, float]
    baryons: float
    chi2: float
    bins: int
    p_value: float
    fits: bool
    data_sets: dict[str, DataSetFit] = attrs.field(factory=dict)
    surrogate_error: float
    sampler: str
    doubt: str | None = None
    calls: int | None = None
    mostly_prior: list[str]
    warnings: list[str]
    label: str
    description: str = ""
    lcdm_limit: dict[str, float] = attrs.field(factory=dict)
    own_parameters: tuple[str, ...]
    feedback_parameters: tuple[str, ...] = ()
    derived: tuple[str, ...]
    limits: dict[str, tuple[float | None, float | None]]
    symbols: dict[str, str]
    samples: dict[str, Array]
    weights: Array
    ln_posterior: Array
    theories: dict[str, Array] = attrs.field(factory=dict)
    theory_errors: dict[str, Array] = attrs.field(factory=dict)
    curves: dict[str, list[Array | None]] = attrs.field(factory=dict)

    def __repr__(self) -> str:
        return (
            f"<ClassFit: ln evidence = {self.log_evidence:.2f}, chi2 = {self.chi2:.1f} for "
            f"{self.bins} values, {len(self.weights)} samples>"
        )

    @property
    def sampled(self) -> bool:
        """True if the samples describe a posterior. A class that fits very badly has too few."""
        return bool(self.samples) and bool(1 / (self.weights @ self.weights) >= _FEWEST_SAMPLES)

    def symbol(self, name: str) -> str:
        """Return the LaTeX symbol, without dollar signs, of the parameter with this `name`."""
        return self.symbols.get(name, "").strip("$") or symbol_of(name)

    def to_json(self) -> dict[str, Any]:
        """Return every field except the arrays, as plain Python objects."""
        return attrs.asdict(self, filter=attrs.filters.exclude(*ARRAY_FIELDS))

    def to_getdist(self) -> "MCSamples":
        """Convert the posterior for use with GetDist.

        Returns:
            The weighted samples, with the symbols of the parameters and the limits of their priors.
        """
        from getdist import MCSamples, chains

        chains.print_load_details = False  # GetDist would print among our results.
        with _uneven_weights_allowed():
            return MCSamples(
                samples=np.transpose(list(self.samples.values())),
                weights=self.weights,
                loglikes=-self.ln_posterior,
                names=[name + "*" * (name in self.derived) for name in self.samples],
                labels=list(map(self.symbol, self.samples)),
                ranges=self.limits,
                sampler="uncorrelated",
            )

    def save(self, root: Path) -> None:
        """Write GetDist's files `root`.txt, .paramnames, .ranges and .properties.ini."""
        samples = self.to_getdist()
        samples.saveAsText(str(root))
        samples.saveTextMetadata(str(root), {"sampler": samples.sampler, "burn_removed": True})


@contextmanager
def _uneven_weights_allowed() -> Iterator[None]:
    """Silence GetDist's remark on samples with 0.2% of the weight, as importance samples have."""

    def is_other_message(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("outlier fraction")

    logging.root.addFilter(is_other_message)
    try:
        yield
    finally:
        logging.root.removeFilter(is_other_message)


def compared(fits: Mapping[str, ClassFit]) -> dict[str, ClassFit]:
    """Return the `fits` with their probabilities, and with their statistics against LCDM."""
    odds = softmax([result.log_evidence for result in fits.values()]).tolist()
    lcdm = fits.get(LCDM.name)
    return {
        name: attrs.evolve(result, probability=probability, **_against(lcdm, result))
        for (name, result), probability in zip(fits.items(), odds, strict=True)
    }


def _against(lcdm: ClassFit | None, result: ClassFit) -> dict[str, Any]:
    if lcdm is None:
        return {}
    delta_chi2, extra = result.chi2 - lcdm.chi2, result.extra_parameters
    return {
        "ln_B": result.log_evidence - lcdm.log_evidence,
        "delta_chi2": delta_chi2,
        "significance": sigma_of(max(-delta_chi2, 0), extra) if extra else None,
    }
