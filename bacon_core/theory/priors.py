"""One-dimensional priors, each defined by its quantile function."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Protocol, runtime_checkable

import attrs

from bacon_core.errors import BaconError


@runtime_checkable
class Prior(Protocol):
    """Any frozen attrs class with these two members can serve as a prior."""

    @property
    def centre(self) -> float:
        """The value that the parameter takes when a user leaves it out."""

    def quantile(self, fraction: float) -> float:
        """The value below which `fraction` of the prior lies, for 0 < fraction < 1."""


@attrs.frozen
class Normal:
    """A Gaussian of the given mean and width, cut to `low` ... `high`."""

    mean: float = attrs.field(converter=float)
    width: float = attrs.field(converter=float)
    low: float = attrs.field(default=-math.inf, converter=float)
    high: float = attrs.field(default=math.inf, converter=float)

    def __attrs_post_init__(self) -> None:
        if not (0 < self.width < math.inf and math.isfinite(self.mean)):
            raise BaconError(f"{self} needs a finite mean and a positive width.")
        if not self.low <= self.mean <= self.high or self.low == self.high:
            raise BaconError(f"{self} needs low <= mean <= high, and low < high.")

    @property
    def centre(self) -> float:
        return self.mean

    def quantile(self, fraction: float) -> float:
        uncut = NormalDist(self.mean, self.width)
        below = uncut.cdf(self.low)
        above = uncut.cdf(self.high)
        value = uncut.inv_cdf(min(below + fraction * (above - below), math.nextafter(1, 0)))
        # Rounding alone can put the value a last digit beyond a limit.
        return min(max(value, self.low), self.high)


@attrs.frozen
class Uniform:
    """Flat between `low` and `high`."""

    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise BaconError(f"{self} needs finite limits with low < high.")

    @property
    def centre(self) -> float:
        return self.quantile(0.5)

    def quantile(self, fraction: float) -> float:
        return self.low + fraction * (self.high - self.low)


@attrs.frozen
class LogUniform:
    """Flat in the logarithm between `low` and `high`."""

    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not 0 < self.low < self.high < math.inf:
            raise BaconError(f"{self} needs finite limits with 0 < low < high.")

    @property
    def centre(self) -> float:
        return self.quantile(0.5)

    def quantile(self, fraction: float) -> float:
        return self.low * math.pow(self.high / self.low, fraction)


@attrs.frozen
class StudentT:
    """Student's t with two degrees of freedom, about a `mean` and cut to `low` ... `high`.

    With t = (value - mean)/width, its density goes as (2 + t^2)^(-3/2). Its core is like a
    Gaussian's, but its tails are so heavy that a value five widths away is still plausible.
    """

    mean: float = attrs.field(converter=float)
    width: float = attrs.field(converter=float)
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not (-math.inf < self.low < self.mean < self.high < math.inf and self.width > 0):
            raise BaconError(f"{self} needs finite low < mean < high, and a positive width.")

    @property
    def centre(self) -> float:
        return self.mean

    def quantile(self, fraction: float) -> float:
        below = student_cumulative((self.low - self.mean) / self.width)
        above = student_cumulative((self.high - self.mean) / self.width)
        value = self.mean + self.width * student_quantile(below + fraction * (above - below))
        return min(max(value, self.low), self.high)


@attrs.frozen
class LogStudentT:
    """`StudentT` in log10, about a `peak` and with a width in `decades`, cut to `low` ... `high`.

    It suits a strength that is usually of one order of magnitude, and sometimes far from it.
    """

    peak: float = attrs.field(converter=float)
    decades: float = attrs.field(converter=float)
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not (0 < self.low < self.peak < self.high < math.inf and self.decades > 0):
            raise BaconError(f"{self} needs finite 0 < low < peak < high, and a positive width.")

    @property
    def centre(self) -> float:
        return self.peak

    def quantile(self, fraction: float) -> float:
        ends = (math.log10(end / self.peak) for end in (self.low, self.high))
        exponent = StudentT(0, self.decades, *ends).quantile(fraction)
        return min(max(self.peak * 10**exponent, self.low), self.high)


def student_cumulative(t: float) -> float:
    """The share of Student's distribution, with two degrees of freedom, that lies below `t`."""
    return (1 + t / math.sqrt(2 + t * t)) / 2


def student_quantile(share: float) -> float:
    """The inverse of `student_cumulative`, for 0 < `share` < 1."""
    return (2 * share - 1) / math.sqrt(2 * share * (1 - share))


@attrs.frozen
class Fixed:
    """One value, in every draw."""

    value: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise BaconError(f"{self} needs a finite value.")

    @property
    def centre(self) -> float:
        return self.value

    def quantile(self, fraction: float) -> float:
        return self.value


def sample_independently(
    priors: Mapping[str, Prior], fractions: Mapping[str, float]
) -> dict[str, float]:
    """The default prior sampler: turn one uniform number per parameter into its value."""
    return {name: prior.quantile(fractions[name]) for name, prior in priors.items()}
