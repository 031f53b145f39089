"""Theory vectors of one class for data on the sky, drawn from its priors."""

import attrs
import numpy as np

from bacon_core.errors import BaconError
from bacon_core.forward.model import ForwardModel
from bacon_core.forward.sets_block import SetsBlock
from bacon_core.forward.space import ParameterSpace
from bacon_core.forward.study import Study
from bacon_core.forward.viability import any_refused_late, ln_viable_share
from bacon_core.inference.fitting import reliable_posterior, tracked
from bacon_core.inference.sampling import resampled
from bacon_core.prediction.draws import generator
from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import Fixed

_AT_ONCE = 128


def draw_class(study: Study, size: int, name: str) -> dict[str, Array]:
    """Draws of one class, each with nuisance parameters and a boost error from their priors.

    Wide priors would put almost no draw near the data. So a set that is a prior, as the CMB's is,
    first narrows them to its posterior.

    Args:
        study: The data and the priors.
        size: How many draws to try. Those that have no prediction are left out.
        name: Which class.

    Returns:
        The "values" [draw, value] of the sets that are no priors, in their order; the class's own
        "parameters" [draw, parameter]; and its "ln_odds" before a network sees those sets.
    """
    sets = study.sets.sets
    shown = [key for key, one in sets.items() if not one.is_prior]
    model = study.with_only(shown).model(name)
    rng = generator(study.job.seed, name, 1)
    points, ln_evidence = _points(study.with_only(sets.keys() - shown).model(name), size, rng)

    vectors, parameters = [], []
    refuses_late = False
    with tracked(model) as (_, progress):
        progress.total = size
        for part in np.array_split(points, -(-size // _AT_ONCE)):
            batch = model.predict_at(part)
            batch.values = [{**values, **study.sets.drawn_nuisance(rng)} for values in batch.values]
            by_set: dict[str, Array] = {}
            for block, signal in zip(model.blocks, model.signals(batch), strict=True):
                assert isinstance(block, SetsBlock)
                by_set |= block.by_set(block.with_drawn_errors(signal, rng))
            rows = sorted(batch.points)
            vectors.append(np.hstack([by_set[key] for key in shown])[rows])
            parameters += [[batch.values[r][key] for key in model.model_class.priors] for r in rows]
            refuses_late = refuses_late or any_refused_late(model, part, batch.status)
            progress.update(len(part))
        if len(parameters) < size / 20:
            raise BaconError(f"Class '{name}' has no theory at nearly all of its draws.")
        ln_viable = ln_viable_share(study.model(name), rng, solved=refuses_late)
    return {
        "values": np.vstack(vectors),
        "parameters": np.array(parameters, float),
        "ln_odds": np.array(ln_evidence + np.log(len(parameters) / size) - ln_viable),
    }


def _points(model: ForwardModel, size: int, rng: np.random.Generator) -> tuple[Array, float]:
    """`size` points from the posterior of a `model` of the sets that are priors, and its ln Z."""
    space = model.space
    points = space.at_fractions(rng.random((size, len(space.free))))
    if not model.blocks:
        return points, 0.0
    # The parameters that those sets do not depend on keep their fresh draws from the prior.
    columns = sorted({index for block in model.blocks for index in model.slow_coordinates(block)})
    others = {
        n: Fixed(space.priors[n].centre) for i, n in enumerate(space.free) if i not in columns
    }
    narrower = ParameterSpace(space.model_class, {**space.priors, **others})
    with tracked(attrs.evolve(model, space=narrower)) as (exact, progress):
        samples = reliable_posterior(exact, rng, progress).samples
    points[:, columns] = samples.points[rng.permutation(resampled(samples.weights, size, rng))]
    return points, samples.ln_evidence
