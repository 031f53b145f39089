"""Draw theory vectors for survey data from the priors of one class."""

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
    """Draw theory vectors for one class, including random nuisance parameters and theory errors.

    With wide priors, almost no draw would lie near the data. Data sets that are marked as priors,
    such as the CMB, are therefore fitted first, and the parameters are drawn from their posterior.

    Args:
        study: The data and the priors.
        size: The number of draws to attempt. Draws that have no valid prediction are left out.
        name: The name of the class.

    Returns:
        A dictionary of three arrays. "values" has shape [draw, value], and contains the predictions
        for the data sets that are not used as priors, in order. "parameters" has shape [draw,
        parameter], and contains the class's theory parameters. "ln_odds" is the log-odds of the
        class, as described in `SkyDraws`.

    Raises:
        BaconError: If fewer than 5% of the draws have a valid prediction.
    """
    sets = study.sets.sets
    shown = [key for key, one in sets.items() if not one.is_prior]
    inputs = study.with_only(shown)
    model = (inputs.with_fiducial_errors() if study.whole_error_on_sets else inputs).model(name)
    rng = generator(study.job.seed, name, 1)
    points, ln_evidence = _points(study.with_only(sets.keys() - shown).model(name), size, rng)

    vectors, parameters = [], []
    refuses_late = False
    with tracked(model) as (_, progress):
        progress.total = size
        for part in np.array_split(points, -(-size // _AT_ONCE)):
            batch = model.predict_at(part)
            batch.values = [{**values, **_nuisance(study, rng)} for values in batch.values]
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
            raise BaconError(
                f"Class '{name}' has no valid prediction for more than 95% of its draws. Narrow "
                "its priors to the region where the theory is valid."
            )
        ln_viable = ln_viable_share(study.model(name), rng, solved=refuses_late)
    return {
        "values": np.vstack(vectors),
        "parameters": np.array(parameters, float),
        "ln_odds": np.array(ln_evidence + np.log(len(parameters) / size) - ln_viable),
    }


def _nuisance(study: Study, rng: np.random.Generator) -> dict[str, float]:
    """Draw the nuisance parameters that are marginalised analytically or have realistic priors."""
    marginalised = study.sets.drawn_nuisance(rng)
    realistic = study.realistic_priors
    return marginalised | {name: prior.quantile(rng.random()) for name, prior in realistic.items()}


def _points(model: ForwardModel, size: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Return `size` points from the posterior of the `model`, and the log of its evidence.

    The model contains only the data sets that are used as priors.
    """
    space = model.space
    points = space.at_fractions(rng.random((size, len(space.free))))
    if not model.blocks:
        return points, 0.0
    # Parameters that do not affect those data sets keep the values drawn from their priors.
    columns = sorted({index for block in model.blocks for index in model.slow_coordinates(block)})
    others = {
        n: Fixed(space.priors[n].centre) for i, n in enumerate(space.free) if i not in columns
    }
    narrower = ParameterSpace(space.model_class, {**space.priors, **others})
    with tracked(attrs.evolve(model, space=narrower)) as (exact, progress):
        samples = reliable_posterior(exact, rng, progress).samples
    points[:, columns] = samples.points[rng.permutation(resampled(samples.weights, size, rng))]
    return points, samples.ln_evidence
