"""Adds the biases of galaxies to a posterior that was sampled with the biases integrated out.

The posterior of the biases is computed exactly at some of the samples, which are called anchors.
Every sample then takes a draw from a random anchor. The draw is shifted by the linear dependence of
the biases on the other parameters (Beaumont, Zhang & Balding 2002, Genetics 162, 2025).
"""

import attrs
import numpy as np

from bacon_core.forward.integrated_block import IntegratedBlock
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.space import ParameterSpace
from bacon_core.forward.viability import no_viable_point
from bacon_core.inference.sampling import Samples, resampled
from bacon_core.prediction.prediction import Prediction
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Parameters

_ANCHORS = 96
_DRAWS_PER_ANCHOR = 128
_SAMPLES = 6000


def with_biases(
    samples: Samples, integrated: ForwardModel, space: ParameterSpace, rng: np.random.Generator
) -> Samples:
    """Extend posterior samples to the whole parameter space.

    Args:
        samples: Samples of the posterior of the `integrated` model.
        integrated: The model whose likelihood is integrated over the biases.
        space: The parameter space that includes the biases.
        rng: The random number generator.

    Returns:
        Samples in that space, with the same evidence. Their ln L is accurate only on average.
    """
    samples = samples.thinned(_SAMPLES, rng)
    if len(samples.points) == 1:  # Every other parameter is fixed.
        samples = samples.take(np.zeros(_SAMPLES, int)).scaled(-np.log(_SAMPLES))
    chosen = samples.points[resampled(samples.weights, _ANCHORS, rng)]
    batch = integrated.predict_at(chosen)
    (block,) = (one for one in integrated.blocks if isinstance(one, IntegratedBlock))
    found = batch.each(lambda row, one: _draws(block, one, batch.values[row], rng))
    if not found:
        raise no_viable_point(batch)
    anchors = chosen[list(found)]
    biases, ln_ratios = map(np.array, zip(*found.values(), strict=True))

    means = biases.mean(axis=1)
    slopes = np.linalg.lstsq(anchors - anchors.mean(axis=0), means - means.mean(axis=0))[0]
    anchor, draw = rng.integers(ln_ratios.shape, size=(len(samples.points), 2)).T
    shifted = biases[anchor, draw] + (samples.points - anchors[anchor]) @ slopes

    columns = dict(zip(integrated.space.free, samples.points.T, strict=True))
    for name, values in zip(block.names, shifted.T, strict=True):
        if name in space.free:
            columns[name] = space.coordinate_of(name, values)
    points = np.column_stack([columns[name] for name in space.free])
    return attrs.evolve(
        samples, points=points, ln_likelihood=samples.ln_likelihood + ln_ratios[anchor, draw]
    )


def _draws(
    block: IntegratedBlock, prediction: Prediction, values: Parameters, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return biases [draw, parameter] at one point, and ln of their L over the integrated L."""
    biases, ln_ratios = [], np.zeros(_DRAWS_PER_ANCHOR)
    for posterior in block.posteriors(prediction, values)[0]:
        nodes = rng.choice(len(posterior.weights), _DRAWS_PER_ANCHOR, p=posterior.weights)
        biases.append(posterior.biases[nodes])
        ln_ratios += (posterior.marginal_chi2 - posterior.chi2[nodes]) / 2
    return np.hstack(biases), ln_ratios
