"""What follows from the best fit of one class: its chi2, its p-value and its theory vectors."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from bacon_core.forward.blocks import Block
from bacon_core.forward.sets_block import SetsBlock
from bacon_core.forward.space import ParameterSpace
from bacon_core.inference.best_fit import BestFit, Misfit
from bacon_core.inference.curves import curves_of
from bacon_core.inference.exact import ExactLikelihood
from bacon_core.inference.likelihood import p_value, rough_chi2
from bacon_core.inference.sampling import Samples
from bacon_core.inference.significance import extra_parameters
from bacon_core.inference.tension import BlockAtBestFit, data_set_fits
from bacon_core.prediction.convergence import require_converged
from bacon_core.results.class_fit import MIN_P_VALUE
from bacon_core.results.fitted_data import SPECTRUM
from bacon_core.theory.arrays import Array


def goodness_of_fit(
    exact: ExactLikelihood, misfit: Misfit, best: BestFit, samples: Samples
) -> dict[str, Any]:
    """Compute the fields of a `ClassFit` that follow from its best fit.

    Args:
        exact: The likelihood of the class.
        misfit: The pulls of the most probable component of the likelihood.
        best: The best fit of that component.
        samples: The posterior samples, which tell how many parameters the data measure.

    Returns:
        The value of each of those fields, by name.
    """
    model = exact.model
    batch = model.predict_at(best.point[None])
    signals = model.signals(batch)
    prediction = batch.points[0]
    if model.model_class.theory:
        require_converged(prediction, with_growth="linear" in prediction.tables_used)

    theories: dict[str, Array] = {}
    errors: dict[str, Array] = {}
    curves = {}
    rough, at_best = [], []
    first_pull = 0
    components = misfit.components(len(signals))
    for likelihood, signal, component in zip(exact.blocks, signals, components, strict=True):
        block, one = likelihood.block, signal.at(0)
        feedback = component.with_feedback * one.feedback
        modes = np.vstack([one.boost_modes, feedback * block.feedback_modes])
        theories |= _by_data_set(block, one.baselines[component.baseline] + feedback)
        errors |= _by_data_set(block, np.sqrt(block.fixed_variance + np.sum(modes**2, axis=0)))
        if isinstance(block, SetsBlock):
            for name in block.names:
                nuisance, theories[name] = block.with_fitted_nuisance(
                    name, prediction, batch.values[0], theories[name]
                )
                curves[name] = curves_of(block.data.sets[name].observable, prediction, nuisance)
        (pulls,), (whitened,) = likelihood.residuals(signal).of_component(component)
        slopes = best.slopes[first_pull : first_pull + len(pulls)].T
        rough.append(rough_chi2(pulls, np.vstack([whitened, slopes]), block.whitening.is_broad))
        sizes = {name: len(part) for name, part in _by_data_set(block, block.values).items()}
        at_best.append(BlockAtBestFit(sizes, pulls, whitened))
        first_pull += len(pulls) + len(whitened)

    chi2 = float(np.sum(best.pulls[:-1] ** 2))
    prior_chi2 = float(np.sum(model.space.prior_pulls(best.point[None]) ** 2))
    values = sum(map(len, theories.values()))
    rough_part = (sum(one[0] for one in rough), sum(one[1] for one in rough))
    fitted = _effective_parameters(model.space, samples)
    fitted += sum(block.fitted_parameters for block in model.blocks)
    chance = p_value(chi2 + prior_chi2, values - fitted, rough_part)
    return {
        "chi2": chi2,
        "bins": values,
        "p_value": chance,
        "fits": chance >= MIN_P_VALUE,
        "extra_parameters": extra_parameters(model.space, best.affects_data),
        "data_sets": data_set_fits(at_best, best, model.space, samples.widths),
        "theories": theories,
        "theory_errors": errors,
        "curves": curves,
    }


def _by_data_set(block: Block, vector: Array) -> dict[str, Array]:
    return block.by_set(vector) if isinstance(block, SetsBlock) else {SPECTRUM: vector}


def _effective_parameters(space: ParameterSpace, samples: Samples) -> float:
    """Return the effective number of parameters with flat priors that the data measure.

    A direction counts by the fraction of its prior's variance that the posterior has lost. A prior
    that is not flat costs nothing, since it adds a degree of freedom as its parameter takes one.
    """
    x = ndtri(space.fractions(samples.points))[:, space.is_flat]
    weights = samples.weights
    centred = x - weights @ x
    return float(np.clip(1 - np.linalg.eigvalsh(centred.T * weights @ centred), 0, 1).sum())
