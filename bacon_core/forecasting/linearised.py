"""An experiment that is linear in the shared parameters, so that they integrate in closed form.

A class's own parameters stay nonlinear. With x the shared ones, in standard deviations from the
means of their priors, and unit noise, a measurement is

    d = m(baseline, own parameters) + J x + (modes of the theory error) + noise.

If x were Gaussian, so would be d. The true priors, with their limits, then enter as a factor for
each parameter: the mean of prior/Gaussian over its posterior.
"""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from bacon_core.errors import BaconError
from bacon_core.forecasting.experiment import Experiment
from bacon_core.forward.blocks import Signal
from bacon_core.inference.sampling import ln_sum
from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import Fixed

_STEP = 0.01  # In standard deviations of a prior.
# The data are compressed to the directions in which some theory moves by this many sigma.
_FAINTEST = 0.02
_MOST_DIRECTIONS = 150
_SIGMAS = np.linspace(-5, 5, 801)
_PRIOR_WEIGHTS = softmax(-(_SIGMAS**2) / 2)
_X = np.linspace(-6, 6, 481)
_NARROWEST = 0.025
# A term this far below the largest, in its logarithm, is not worth the factor of the true priors.
_NEGLIGIBLE = 15.0


@attrs.frozen(kw_only=True, eq=False)
class Linearised:
    """An experiment about its fiducial LCDM, compressed so that its noise is 1 in each direction.

    Attributes:
        experiment: The whole of it.
        origin: The fiducial vector, from which all others are measured.
        projection: [value, direction].
        slopes: J as [parameter, direction], for each state of the baryons.
        offset: x of the fiducial point.
        priors: The x of each prior at its quantiles of `_SIGMAS`, as [parameter, quantile].
        feedback_modes: Of the feedback error, as [mode, direction].
    """

    experiment: Experiment
    origin: Array
    projection: Array
    slopes: Mapping[bool, Array]
    offset: Array
    priors: Array
    feedback_modes: Array

    @classmethod
    def of(cls, experiment: Experiment, examples: Sequence[Signal]) -> "Linearised":
        """Linearise an `experiment`, keeping all that tells these `examples` from its LCDM."""
        fiducial = experiment.fiducial
        lcdm = _lcdm_at(experiment, {})
        weights = np.sum(list(experiment.shares.values()), axis=0)
        priors = []
        offset = []
        gravity_slopes = []
        feedback_slopes = []
        for name, prior in experiment.lcdm.space.priors.items():
            if isinstance(prior, Fixed):
                continue
            quantiles = np.array([prior.quantile(fraction) for fraction in ndtr(_SIGMAS)])
            mean = _PRIOR_WEIGHTS @ quantiles
            width = np.sqrt(_PRIOR_WEIGHTS @ (quantiles - mean) ** 2)
            priors.append((quantiles - mean) / width)
            offset.append((fiducial[name] - mean) / width)
            step = _STEP if offset[-1] < 0 else -_STEP
            moved = _lcdm_at(experiment, {name: fiducial[name] + step * width})
            gravity_slopes.append(weights @ (moved.baselines - lcdm.baselines) / step)
            feedback_slopes.append((moved.feedback - lcdm.feedback) / step)

        origin = weights @ lcdm.baselines
        gravity, feedback = np.reshape([gravity_slopes, feedback_slopes], (2, -1, len(origin)))
        feedback_modes = lcdm.feedback * experiment.feedback_modes
        rows = [gravity, feedback, feedback_modes, lcdm.feedback]
        for one in [lcdm, *examples]:
            rows += [one.baselines - origin, one.feedback, one.boost_modes]
        whitened = experiment.whitening(np.vstack(rows))
        _, strength, directions = np.linalg.svd(whitened, full_matrices=False)
        count = np.clip(np.sum(strength > _FAINTEST), 1, _MOST_DIRECTIONS)
        projection = experiment.whitening.projection(directions[:count].T)
        return cls(
            experiment=experiment,
            origin=origin,
            projection=projection,
            slopes={False: gravity @ projection, True: (gravity + feedback) @ projection},
            offset=np.array(offset),
            priors=np.reshape(priors, (-1, len(_SIGMAS))),
            feedback_modes=feedback_modes @ projection,
        )

    def compressed(self, signal: Signal) -> Signal:
        """A `signal` in the directions that are kept."""
        parts = (signal.baselines - self.origin, signal.feedback, signal.boost_modes)
        return Signal(*(part @ self.projection for part in parts))

    def mocks(self, truth: Signal, count: int, rng: np.random.Generator) -> Array:
        """Measurements [mock, direction] of a compressed `truth`, with noise and theory error."""
        states = list(self.experiment.shares)
        shares = np.array(list(self.experiment.shares.values()))
        drawn = rng.choice(shares.size, count, p=shares.ravel())
        state, baseline = np.unravel_index(drawn, shares.shape)
        boost_error, feedback_error = (
            rng.standard_normal((count, len(modes))) @ modes
            for modes in (truth.boost_modes, self.feedback_modes)
        )
        feedback = np.array(states)[state, None] * (truth.feedback + feedback_error)
        noise = rng.standard_normal(feedback.shape)
        return truth.baselines[baseline] + boost_error + feedback + noise


def _lcdm_at(experiment: Experiment, change: Mapping[str, float]) -> Signal:
    (signal,), _ = experiment.signals(experiment.lcdm, [change])
    if signal is None:
        raise BaconError("There is no LCDM at the centre of these priors.")
    return signal


@attrs.frozen(kw_only=True, eq=False)
class Templates:
    """Points of one class, for one state of the baryons, ready to be compared with many mocks.

    With U the modes of a point, the slopes first, and 1 + U U^T = L L^T:

    Attributes:
        means: m where x = 0, as [point, baseline, direction].
        explaining: L^-1 U, as [point, mode, direction].
        estimating: Takes d - m to the posterior mean of x, as [point, parameter, direction].
        ln_weights: ln(share of the baseline/det L), as [point, baseline].
        ln_factors: ln of the true priors' factor against that mean, as [parameter, `_X`].
    """

    means: Array
    explaining: Array
    estimating: Array
    ln_weights: Array
    ln_factors: Array

    @classmethod
    def of(cls, model: Linearised, signals: Sequence[Signal], baryons: bool) -> "Templates":
        """Those of compressed `signals` in a `model`, with the feedback of `baryons` or without."""
        slopes = model.slopes[baryons]
        common = np.vstack([slopes, baryons * model.feedback_modes])
        modes = np.array([np.vstack([common, one.boost_modes]) for one in signals])
        gram = np.eye(modes.shape[1]) + modes @ modes.swapaxes(1, 2)
        factor = np.linalg.cholesky(gram)
        ln_volume = np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(axis=1)
        variance = np.diag(np.linalg.inv(np.eye(len(common)) + common @ common.T))[: len(slopes)]
        means = np.array([one.baselines + baryons * one.feedback for one in signals])
        with np.errstate(divide="ignore"):  # A share may be 0.
            ln_shares = np.log(model.experiment.shares[baryons])
        return cls(
            means=means - model.offset @ slopes,
            explaining=np.linalg.solve(factor, modes),
            estimating=np.linalg.solve(gram, modes)[:, : len(slopes)].copy(),
            ln_weights=ln_shares - ln_volume[:, None],
            ln_factors=np.reshape(list(map(_ln_factor, model.priors, variance)), (-1, len(_X))),
        )

    def ln_likelihood(self, mocks: Array) -> Array:
        """ln L[point, mock], summed over the baselines, up to a constant of each mock."""
        of_mocks = self.explaining @ mocks.T
        of_means = self.means @ self.explaining.swapaxes(1, 2)
        chi2 = 2 * (of_means @ of_mocks - self.means @ mocks.T)
        chi2 += (np.sum(self.means**2, axis=2) - np.sum(of_means**2, axis=2))[:, :, None]
        chi2 += (np.sum(mocks**2, axis=1) - np.sum(of_mocks**2, axis=1))[:, None]
        terms = self.ln_weights[:, :, None] - chi2 / 2

        counted = terms > terms.max(axis=(0, 1)) - _NEGLIGIBLE
        point, baseline, mock = np.nonzero(counted)
        # Both are in steps of `_X`, with an offset by which their difference rounds to a node.
        to_steps = self.estimating.swapaxes(1, 2) / (_X[1] - _X[0])
        from_mocks = (mocks @ to_steps + len(_X) / 2).astype(np.float32)
        from_means = (self.means @ to_steps).astype(np.float32)
        node = (from_mocks[point, mock] - from_means[point, baseline]).astype(np.int32)
        node.clip(0, len(_X) - 1, out=node)
        node += len(_X) * np.arange(node.shape[1], dtype=np.int32)
        terms[counted] += self.ln_factors.take(node) @ np.ones(node.shape[1])
        terms[~counted] = -np.inf
        return ln_sum(terms.swapaxes(0, 1))


def _ln_factor(quantiles: Array, variance: float) -> Array:
    """ln of the mean of prior/Gaussian, over a posterior of this `variance` about each of `_X`."""
    variance = max(variance, _NARROWEST**2)
    exponent = quantiles**2 / 2 - (_X[:, None] - quantiles) ** 2 / (2 * variance)
    return logsumexp(exponent, b=_PRIOR_WEIGHTS, axis=1) - np.log(variance) / 2
