"""A class's free parameters, in coordinates that make degeneracies nearly straight.

Data fix products such as Omega_m h and Omega_b/Omega_m, which are straight in logarithms. A fifth
force grows as a root of its parameter. With precise data the posterior is a long, thin valley along
such lines. An optimiser, an emulator and a sampler can all follow that valley if it is straight.
"""

from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np
from scipy.special import ndtr, softmax

from bacon_core.prediction.draws import values_at
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass
from bacon_core.theory.priors import Fixed, Normal, Prior, StudentT, sample_independently

# Each prior is tabulated at the quantiles of this many standard deviations of a Gaussian.
_SIGMAS = np.linspace(-6, 6, 481)
_FRACTIONS = ndtr(_SIGMAS)
_WEIGHTS = softmax(-(_SIGMAS**2) / 2)

# Each way to straighten a parameter, with its inverse.
_STRAIGHTENINGS = {
    "log": (np.log, np.exp),
    "root": (np.sqrt, np.square),
    "none": (np.positive, np.positive),
}


@attrs.frozen(eq=False)
class _Axis:
    """The coordinate of one parameter. Its prior has a mean of 0 and a variance of 1.

    Attributes:
        prior: The parameter's prior.
        straightening: The function of the parameter that the coordinate is linear in. It is None
            for a prior with steps, whose coordinate is a Gaussian's quantile.
        centre: The mean of that function under the prior.
        width: The standard deviation of that function under the prior.
        nodes: The coordinate at each of the `_FRACTIONS` of the prior.
    """

    prior: Prior
    straightening: str | None
    centre: float
    width: float
    nodes: Array

    @classmethod
    def of(cls, prior: Prior, is_strength: bool) -> "_Axis":
        """The axis of a `prior`. A parameter that `is_strength` and starts at 0 takes its root."""
        values = np.array([prior.quantile(fraction) for fraction in _FRACTIONS.tolist()])
        low = getattr(prior, "low", values[0])
        name = "log" if min(low, values[0]) > 0 else "root" if low == 0 and is_strength else "none"
        straight = _STRAIGHTENINGS[name][0](values)
        if not (np.diff(straight) > 0).all():
            return cls(prior, None, 0.0, 1.0, _SIGMAS)
        centre = float(_WEIGHTS @ straight)
        width = float(np.sqrt(_WEIGHTS @ (straight - centre) ** 2))
        return cls(prior, name, centre, width, (straight - centre) / width)

    def values(self, y: Array) -> Array:
        if self.straightening is None:
            return np.array([self.prior.quantile(fraction) for fraction in ndtr(y).tolist()])
        return _STRAIGHTENINGS[self.straightening][1](self.centre + self.width * y)

    def ln_density(self, y: Array, nodes: Array) -> Array:
        """ln of the prior's density at `y`, per unit of a variable that has these `nodes`."""
        middles = (self.nodes[1:] + self.nodes[:-1]) / 2
        return np.interp(y, middles, np.log(np.diff(_FRACTIONS) / np.diff(nodes)))

    def pulls(self, y: Array) -> Array | None:
        """Numbers whose squares are the prior's chi2 at `y`; None if the prior only sets limits.

        A prior on the logarithm of a parameter only sets limits. Otherwise it would keep the best
        fit of a parameter such as fR0 away from its LCDM value of zero.
        """
        prior = self.prior
        if not isinstance(prior, Normal | StudentT):
            return None
        t = (self.values(y) - prior.mean) / prior.width
        return t if isinstance(prior, Normal) else np.sign(t) * np.sqrt(3 * np.log1p(t * t / 2))


@attrs.frozen(eq=False)
class ParameterSpace:
    """Every parameter of a `model_class` and of its data, with their `priors`.

    Points are arrays [point, coordinate], with one coordinate for each of the `free` parameters.
    Parameters that are marginalised analytically never appear here.
    """

    model_class: ModelClass
    priors: Mapping[str, Prior]

    @cached_property
    def free(self) -> list[str]:
        """The name of each coordinate."""
        return [name for name, prior in self.priors.items() if not isinstance(prior, Fixed)]

    @cached_property
    def own(self) -> list[int]:
        """The coordinates of the class's own parameters."""
        return [index for index, name in enumerate(self.free) if name in self.model_class.priors]

    @cached_property
    def _axes(self) -> list[_Axis]:
        return [_Axis.of(self.priors[name], name in self.model_class.priors) for name in self.free]

    @property
    def bounds(self) -> Array:
        """The lowest coordinates, and then the highest."""
        return np.reshape([axis.nodes[[0, -1]] for axis in self._axes], (-1, 2)).T

    def _by_axis(self, columns: list[Array], count: int) -> Array:
        return np.reshape(columns, (len(columns), count)).T

    def at_fractions(self, fractions: Array) -> Array:
        """The points below which these `fractions[point, coordinate]` of the priors lie."""
        axes = zip(fractions.T, self._axes, strict=True)
        return self._by_axis([np.interp(u, _FRACTIONS, a.nodes) for u, a in axes], len(fractions))

    def fractions(self, points: Array) -> Array:
        """The share of each prior that lies below the `points`."""
        axes = zip(points.T, self._axes, strict=True)
        return self._by_axis([np.interp(y, a.nodes, _FRACTIONS) for y, a in axes], len(points))

    def quantiles(self, points: Array) -> dict[str, Array]:
        """Every parameter at the `points`, before any joint sampler of the class has acted."""
        free = dict(zip(self.free, map(_Axis.values, self._axes, points.T), strict=True))
        return {
            name: free[name] if name in free else np.full(len(points), prior.centre)
            for name, prior in self.priors.items()
        }

    def values(self, point: Array) -> dict[str, float]:
        """Every parameter at one `point`. A class's joint sampler may refuse that point."""
        return {name: float(column[0]) for name, column in self.columns(point[None]).items()}

    def columns(self, points: Array) -> dict[str, Array]:
        """Every parameter at the `points`, the fixed ones included."""
        columns = self.quantiles(points)
        if self.model_class.sampler is sample_independently:
            return columns
        halves = dict.fromkeys(self.priors, 0.5)
        rows = [
            values_at(self.model_class, self.priors, halves | dict(zip(self.free, u, strict=True)))
            for u in self.fractions(points).tolist()
        ]
        return columns | {n: np.array([row[n] for row in rows]) for n in self.model_class.priors}

    def ln_prior(self, points: Array) -> Array:
        """ln of the prior's density at the `points`, per unit of the coordinates."""
        axes = zip(points.T, self._axes, strict=True)
        return sum((axis.ln_density(y, axis.nodes) for y, axis in axes), np.zeros(len(points)))

    def ln_prior_of_values(self, points: Array) -> Array:
        """ln of the prior's density at the `points`, per unit of the parameters themselves."""
        terms = (
            axis.ln_density(y, axis.values(axis.nodes))
            for y, axis in zip(points.T, self._axes, strict=True)
            if axis.straightening
        )
        return sum(terms, np.zeros(len(points)))

    @cached_property
    def is_flat(self) -> Array:
        """Which priors only set limits: all but the Gaussian ones and Student's t."""
        return np.array([axis.pulls(np.zeros(1)) is None for axis in self._axes], bool)

    def prior_pulls(self, points: Array) -> Array:
        """Numbers [point, prior] whose squares add up to the chi2 of the curved priors."""
        pulls = map(_Axis.pulls, self._axes, points.T)
        return self._by_axis([one for one in pulls if one is not None], len(points))


def evenly_spread(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """`count` points that cover the unit cube more evenly than random ones would.

    Each coordinate advances by the square root of a prime (Richtmyer 1951), from a random start.
    SciPy has better sequences, but importing them takes as long as a whole fit to distances.
    """
    numbers = np.arange(2, 8 * dimensions + 16)
    primes = numbers[np.sum(numbers[:, None] % numbers == 0, axis=1) == 1][:dimensions]
    return (rng.random(dimensions) + np.arange(count)[:, None] * np.sqrt(primes)) % 1
