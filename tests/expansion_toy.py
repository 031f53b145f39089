"""A theory of one parameter, and three measurements of H(z), which can be integrated by hand."""

import attrs
import numpy as np
from scipy import stats

import bacon_core as bacon

FIXED = attrs.asdict(bacon.Cosmology())
Z = np.array([0.3, 0.8, 1.5])
ERROR = 0.3


class Expansion(bacon.Observable):
    def __call__(self, prediction, nuisance):
        return prediction.expansion_rate(Z)


@attrs.frozen
class Faster(bacon.Theory):
    """H is 1 + x^2 (1 - a) times LCDM's, so that x and -x fit alike."""

    x: float

    def hubble(self, a):
        return super().hubble(a) * (1 + self.x**2 * (1 - a))


def faster(name, low, theory=Faster):
    return bacon.ModelClass(name=name, theory=theory, priors={"x": bacon.Uniform(low, 0.4)})


def rates(x, h=FIXED["h"]):
    return bacon.predict(faster("truth", 0), x=x, h=h).expansion_rate(Z)


def measured(x):
    covariance = ERROR**2 * np.eye(len(Z))
    return {"H": bacon.DataVector(observable=Expansion(), values=rates(x), covariance=covariance)}


def likelihood(x, truth, h=FIXED["h"]):
    return stats.norm.pdf(rates(truth), rates(x, h), ERROR).prod()
