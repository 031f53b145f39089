"""Learns where a class has no prediction, so that an emulator does not lead a sampler there."""

import attrs
import numpy as np
from scipy.special import expit, log_expit

from bacon_core.theory.arrays import Array

# A theory's limits are nearly always set by its own parameters, so those are penalised less.
_OWN_PENALTY = 1e-3
_OTHER_PENALTY = 0.5
_STEPS = 25
# The wall is made this much softer than its best fit, so that a sampler looks beyond it.
_SOFTENING = 0.5


@attrs.frozen(eq=False)
class Wall:
    """A logistic regression of whether a point is valid. It only guides, and enters no result.

    Attributes:
        centre: The centre of the points that it was learned near.
        spread: The standard deviation of those points.
        own: The coordinates of the class's own parameters, in which the wall may curve.
        weights: The coefficients of the regression.
    """

    centre: Array
    spread: Array
    own: list[int]
    weights: Array

    def _features(self, points: Array) -> Array:
        x = (points - self.centre) / self.spread
        first, second = np.triu_indices(len(self.own))
        own = x[:, self.own]
        return np.column_stack([np.ones(len(x)), x, own[:, first] * own[:, second]])

    @classmethod
    def fit(cls, points: Array, is_valid: Array, own: list[int]) -> "Wall":
        """Separate the `points` that are valid from the rest, by Newton's method."""
        wall = cls(points.mean(axis=0), points.std(axis=0) + 1e-12, own, np.zeros(0))
        features = wall._features(points)
        penalty = np.full(features.shape[1], _OTHER_PENALTY)
        penalty[[0, *(1 + index for index in own)]] = _OWN_PENALTY
        penalty[1 + points.shape[1] :] = 10 * _OWN_PENALTY
        weights = np.zeros(features.shape[1])
        for _ in range(_STEPS):
            chance = expit(features @ weights)
            curvature = features.T * (chance * (1 - chance) + 1e-6) @ features + np.diag(penalty)
            step = np.linalg.solve(curvature, (is_valid - chance) @ features - penalty * weights)
            weights += step / max(1, np.linalg.norm(step) / (2 + np.linalg.norm(weights) / 2))
        return attrs.evolve(wall, weights=_SOFTENING * weights)

    def ln_chance(self, points: Array) -> Array:
        """ln of the chance that each of the `points` is valid."""
        return log_expit(self._features(points) @ self.weights)
