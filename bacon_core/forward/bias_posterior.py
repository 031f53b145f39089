"""The posterior of the three bias parameters of one sample of galaxies, in a fixed cosmology.

The theory vector is quadratic in the biases, so chi2 is a quartic polynomial in them. Its posterior
can be thin, curved and bimodal, which makes it slow to sample but quick to integrate. The first
bias is measured well, so chi2 is minimised over it on a grid of the other two. That grid shrinks
onto the posterior. The first bias is then integrated about each minimum with a Gauss-Legendre rule.

Each bias is measured from the mean of its prior, in units of the prior's standard deviation. The
vector of these three numbers is called y.
"""

import itertools

import attrs
import numpy as np
from scipy.special import ndtr, softmax

from bacon_core.physics.compilation import compiled
from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import Fixed, Prior

# The ten terms of a quadratic function are the products of these pairs of entries of (1, y).
_FIRST, _SECOND = np.transpose(list(itertools.combinations_with_replacement(range(4), 2)))
_UNITS = np.eye(4, dtype=int)[:, 1:]
_POWERS = _UNITS[_FIRST] + _UNITS[_SECOND]
_PLACES_IN_CHI2 = np.ravel_multi_index((_POWERS[:, None] + _POWERS).reshape(-1, 3).T, (5, 5, 5))

DESIGN = _POWERS / 2
"""Ten values of y, as [point, bias]. A quadratic function is known once it is known at these."""

_SIGMAS = np.linspace(-6, 6, 481)
_SEARCH_NODES = 20
_MOST_SEARCHES = 8
# Each search keeps at least this share of its nodes, so that it cannot skip a thin second mode.
_LEAST_KEPT = 0.1
# Nodes are left out if their chi2 is this far above the lowest one.
_NEGLIGIBLE_CHI2 = 24.0
# The final step, in units of the narrowest width of the posterior, and limits on the node count.
_STEP = 1.3
_FINAL_NODES = (20, 160)
# The first bias is integrated over this many standard deviations on either side of its best value.
_REACH = 4.5
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(12)


def _terms(y: Array) -> Array:
    """Return the ten terms of a quadratic function at the points `y[point, bias]`."""
    return np.prod(y[:, None] ** _POWERS, axis=2)


_TO_COEFFICIENTS = np.linalg.inv(_terms(DESIGN))


@attrs.frozen(eq=False)
class BiasPrior:
    """The prior of one bias parameter, tabulated in y.

    Attributes:
        mean: The mean of the prior.
        width: The standard deviation of the prior, which is 0 for a fixed parameter.
        edges: The values of y at increasing quantiles of the prior.
        ln_densities: The logarithm of the prior density in y, between each two edges.
    """

    mean: float
    width: float
    edges: Array
    ln_densities: Array

    @classmethod
    def of(cls, prior: Prior) -> "BiasPrior":
        """Tabulate a `prior`. A fixed parameter gets a flat prior on a y that has no effect."""
        if isinstance(prior, Fixed):
            return cls(prior.centre, 0.0, np.array([-0.5, 0.5]), np.zeros(1))
        fractions = ndtr(_SIGMAS)
        values = np.array([prior.quantile(fraction) for fraction in fractions.tolist()])
        weights = softmax(-(_SIGMAS**2) / 2)
        mean = float(weights @ values)
        width = float(np.sqrt(weights @ (values - mean) ** 2))
        edges = (values - mean) / width
        return cls(mean, width, edges, np.log(np.diff(fractions) / np.diff(edges)))

    def ln_density(self, y: Array) -> Array:
        """Return the logarithm of the prior density at `y`, which must be within the `edges`."""
        return np.interp(y, (self.edges[1:] + self.edges[:-1]) / 2, self.ln_densities)


@compiled
def _minima(quartics: Array, low: float, high: float) -> tuple[Array, Array, Array]:
    """Minimise each of the polynomials `quartics[power, node]`, plus y^2, from `low` to `high`.

    The term y^2 stands in for the prior. Newton's method starts at the minimum of the previous
    node, and returns the positions of the minima, their values and their second derivatives.
    """
    count = quartics.shape[1]
    positions, values, curvatures = np.empty(count), np.empty(count), np.empty(count)
    y = high
    for node in range(count):
        c0, c1, c2 = quartics[0, node], quartics[1, node], quartics[2, node] + 1
        c3, c4 = quartics[3, node], quartics[4, node]
        curvature = 2.0
        for _ in range(40):
            slope = c1 + y * (2 * c2 + y * (3 * c3 + y * 4 * c4))
            curvature = max(2 * c2 + y * (6 * c3 + y * 12 * c4), 2.0)
            moved = min(max(y - min(max(slope / curvature, -0.5), 0.5), low), high)
            has_converged = (moved - y) ** 2 * curvature < 1e-3
            y = moved
            if has_converged:
                break
        positions[node], curvatures[node] = y, curvature
        values[node] = c0 + y * (c1 + y * (c2 + y * (c3 + y * c4)))
        if y == low:  # The spectrum is nearly even in the linear bias, so 0 is a stationary point.
            y = high
    return positions, values, curvatures


@attrs.frozen(eq=False)
class _Grid:
    """The middles of the cells of a grid in the second and third bias, and the best first bias.

    Attributes:
        axes: The two axes.
        steps: The sides of a cell.
        quartics: The coefficients of chi2 as a polynomial in the first bias, as [power, node].
        ln_prior: The logarithm of the prior density of the two biases at each node.
        best: The best value of the first bias at each node.
        widths: The standard deviation of the first bias at each node.
        excess: The lowest chi2, including the priors, minus its minimum over the grid. Its shape is
            that of the grid.
    """

    axes: list[Array]
    steps: Array
    quartics: Array
    ln_prior: Array
    best: Array
    widths: Array
    excess: Array

    @classmethod
    def over(cls, box: Array, counts: Array, chi2: Array, priors: list[BiasPrior]) -> "_Grid":
        """Put `counts` nodes on each side of a `box[bias, 2]`, for the polynomial `chi2`."""
        steps = (box[:, 1] - box[:, 0]) / counts
        axes = [
            low + step * (np.arange(n) + 0.5)
            for low, step, n in zip(box[:, 0], steps, counts, strict=True)
        ]
        second, third = (np.vander(axis, 5, increasing=True) for axis in axes)
        quartics = (second @ chi2 @ third.T).reshape(5, -1)
        ln_prior = np.add.outer(priors[1].ln_density(axes[0]), priors[2].ln_density(axes[1]))
        best, lowest, curvatures = _minima(quartics, *priors[0].edges[[0, -1]])
        total = lowest.reshape(ln_prior.shape) - 2 * ln_prior
        return cls(
            axes,
            steps,
            quartics,
            ln_prior.ravel(),
            best,
            np.sqrt(2 / curvatures),
            total - total.min(),
        )

    def box_around(self, limit: float) -> Array:
        """Return the box of the nodes whose `excess` is at most `limit`, with a margin."""
        is_kept = self.excess <= limit
        kept = (self.axes[0][is_kept.any(axis=1)], self.axes[1][is_kept.any(axis=0)])
        return np.array([axis[[0, -1]] for axis in kept]) + np.outer(self.steps, [-1, 1])

    @property
    def narrowest(self) -> Array:
        """The smallest standard deviation of the posterior along each axis, where it matters."""
        found = []
        for excess, step in zip((self.excess, self.excess.T), self.steps, strict=True):
            bends = (excess[2:] - 2 * excess[1:-1] + excess[:-2])[
                excess[1:-1] < _NEGLIGIBLE_CHI2 / 2
            ]
            found.append(step * np.sqrt(2 / bends.max(initial=1e-3)))
        return np.array(found)


def _final_grid(chi2: Array, priors: list[BiasPrior]) -> _Grid:
    """Return a grid that covers the posterior and resolves it, for the polynomial `chi2`."""
    limits = np.array([prior.edges[[0, -1]] for prior in priors[1:]])
    is_free = np.array([prior.width > 0 for prior in priors[1:]])
    box = limits
    for _ in range(_MOST_SEARCHES):
        grid = _Grid.over(box, np.where(is_free, _SEARCH_NODES, 1), chi2, priors)
        cautious = np.sort(grid.excess, axis=None)[int(_LEAST_KEPT * grid.excess.size)]
        box = np.clip(
            grid.box_around(max(cautious, _NEGLIGIBLE_CHI2)), limits[:, :1], limits[:, 1:]
        )
        if cautious < _NEGLIGIBLE_CHI2:
            break
    counts = np.clip(np.ptp(box, axis=1) / (_STEP * grid.narrowest), *_FINAL_NODES).astype(int)
    return _Grid.over(box, np.where(is_free, counts, 1), chi2, priors)


@attrs.frozen(kw_only=True, eq=False)
class BiasPosterior:
    """The posterior of the biases of one sample, as the weighted nodes of a quadrature rule.

    Attributes:
        biases: The values of the three parameters at each node, with the shape [node, bias].
        chi2: The chi2 of the sample at each node.
        weights: The posterior probability of each node.
        mean_theory: The posterior mean of the theory vector.
        marginal_chi2: The value of -2 ln of the mean of exp(-chi2/2) over the priors.
    """

    biases: Array
    chi2: Array
    weights: Array
    mean_theory: Array
    marginal_chi2: float

    @classmethod
    def of(
        cls, theories: Array, values: Array, precision: Array, priors: list[BiasPrior]
    ) -> "BiasPosterior":
        """Integrate the likelihood of one sample over its biases.

        Args:
            theories: The theory vectors at the points of the `DESIGN`, as [point, value].
            values: The measured values.
            precision: The inverse of their covariance.
            priors: The priors of the three biases. The first bias must not be fixed.

        Returns:
            The posterior.
        """
        residuals = _TO_COEFFICIENTS @ (values - theories)
        products = residuals @ precision @ residuals.T
        grid = _final_grid(
            np.bincount(_PLACES_IN_CHI2, products.ravel(), 125).reshape(5, 5, 5), priors
        )

        kept = np.flatnonzero(grid.excess < _NEGLIGIBLE_CHI2)
        reach = np.outer([-_REACH, _REACH], grid.widths[kept])
        low, high = np.clip(grid.best[kept] + reach, *priors[0].edges[[0, -1]])
        first = (low + high) / 2 + np.outer(_GAUSS_NODES, high - low) / 2
        chi2 = np.polynomial.polynomial.polyval(first, grid.quartics[:, kept], tensor=False)
        ln_weights = priors[0].ln_density(first) + grid.ln_prior[kept] - chi2 / 2
        top = ln_weights.max()
        weights = np.exp(ln_weights - top) * np.outer(_GAUSS_WEIGHTS, high - low) / 2
        total = weights.sum()

        y = np.ones((4, *first.shape))
        rows, columns = np.unravel_index(kept, grid.excess.shape)
        y[1], y[2], y[3] = first, grid.axes[0][rows], grid.axes[1][columns]
        y, weights = y.reshape(4, -1), weights.ravel() / total
        moments = (y * weights) @ y.T
        means, widths = np.array([(prior.mean, prior.width) for prior in priors]).T
        return cls(
            biases=(means[:, None] + widths[:, None] * y[1:]).T,
            chi2=chi2.ravel(),
            weights=weights,
            mean_theory=values - moments[_FIRST, _SECOND] @ residuals,
            marginal_chi2=float(-2 * (top + np.log(total * grid.steps.prod()))),
        )
