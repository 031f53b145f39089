"""Priors that describe real galaxies, for mocks and for the training of networks.

The priors of a fit are deliberately wide. At their edges the loops are larger than the linear
spectrum, and a network that saw such spectra would learn features that no real survey has.
"""

import attrs
import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import least_squares

import bacon_core as bacon
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.sample_model import SampleModel

_RELATIVE_WIDTH_OF_B1 = 0.05
_WIDTH_OF_B2_AND_BS = 0.3
# Surveys have B1 from about 0.7 to 1.3. This value stands in if the data do not give one.
_USUAL_B1 = 1.0
# If the best chi2 for each value is above this, the values are taken to be placeholders.
_WORST_CHI2 = 10.0
_SMALLEST_B1 = 0.2


def realistic_priors(sample: Sample, planck: SampleModel) -> dict[str, bacon.Prior]:
    """Choose priors about the nuisance parameters that a sample has, or is expected to have.

    B1 varies by 5%, and B2 and Bs by 0.3. The other parameters keep the widths of their priors,
    because the spectrum is linear in them.

    Args:
        sample: The sample. If it has been measured, the priors are centred on its best fit.
        planck: The model of the sample in the Planck cosmology.

    Returns:
        A prior for each parameter that is not fixed, unless its own prior is already narrower.
    """
    centres = {name: prior.centre for name, prior in sample.priors.items()}
    if sample.planned_B1:
        centres["B1"] = sample.planned_B1
    else:
        centres |= _best_fit(sample, planck, centres | {"B1": _USUAL_B1})
    widths = {"B1": _RELATIVE_WIDTH_OF_B1 * centres["B1"]}
    widths |= dict.fromkeys(("B2", "Bs"), _WIDTH_OF_B2_AND_BS)
    found: dict[str, bacon.Prior] = {}
    for name, prior in sample.priors.items():
        if name not in widths:
            if isinstance(prior, bacon.Normal):
                found[name] = attrs.evolve(prior, mean=centres[name])
        elif prior.quantile(0.01) < centres[name] < prior.quantile(0.99) and (
            prior.quantile(0.84) - prior.quantile(0.16) > 2 * widths[name]
        ):
            low, high = (getattr(prior, "low", -np.inf), getattr(prior, "high", np.inf))
            found[name] = bacon.Normal(centres[name], widths[name], low, high)
    return found


def _best_fit(sample: Sample, model: SampleModel, start: dict[str, float]) -> dict[str, float]:
    """Fit B1 and the parameters with Gaussian priors, or return `start` if nothing fits."""
    gaussian = {name: one for name, one in sample.priors.items() if isinstance(one, bacon.Normal)}
    names = list(dict.fromkeys(["B1", *gaussian]))
    factor = np.linalg.cholesky(sample.covariance)

    def pulls(x: bacon.Array) -> bacon.Array:
        values = start | dict(zip(names, x, strict=True))
        of_priors = [(values[name] - one.mean) / one.width for name, one in gaussian.items()]
        misfit = solve_triangular(factor, sample.values - model(values), lower=True)
        return np.append(misfit, of_priors)

    best = least_squares(pulls, [start[name] for name in names])
    is_real = best.x[0] > _SMALLEST_B1 and np.mean(best.fun**2) < _WORST_CHI2
    return dict(zip(names, best.x.tolist(), strict=True)) if is_real else start
