"""The multipoles of each sample in one cosmology, as a function of the nuisance parameters."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, Parameters
from bacon_plugin_multipoles.geometry import alcock_paczynski
from bacon_plugin_multipoles.nuisance import Stochasticity, coefficients
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.templates import LinearInputs, multipole_templates
from bacon_plugin_multipoles.windows import Windows

if TYPE_CHECKING:
    from bacon_core import Prediction


@attrs.frozen(eq=False)
class SampleModel:
    """The prediction for one sample. Call it with the values of the sample's nuisance parameters.

    Attributes:
        templates: The contribution of each term to each value, with the shape [term, value].
        s8: The value of sigma8 of cold matter, at the redshift of the sample.
        f8: The growth rate, averaged over the scales that contribute to sigma8.
        noise: The scales of the stochastic terms.
    """

    templates: Array
    s8: float
    f8: float
    noise: Stochasticity

    def __call__(self, values: Parameters) -> Array:
        """Return the multipoles in (Mpc/h)^3, for these `values` of the nuisance parameters."""
        return coefficients(values, self.s8, self.f8, self.noise) @ self.templates


def sample_models(
    prediction: "Prediction", samples: Sequence[Sample], windows: Windows, fk_kernels: bool = True
) -> list[SampleModel]:
    """Compute everything about the multipoles that does not depend on the nuisance parameters.

    Args:
        prediction: One class at one point in its parameter space.
        samples: The samples of galaxies.
        windows: The windows of those samples.
        fk_kernels: If false, the loops give every mode the growth rate of the outer wavenumber.

    Returns:
        The model of each sample.
    """
    geometries = list(dict.fromkeys(one.geometry for one in samples))
    linear = LinearInputs.of(prediction, np.array([one.redshift for one in geometries]))
    distortions = alcock_paczynski(prediction, geometries)
    templates = multipole_templates(linear, distortions, geometries, windows.k, fk_kernels)
    models = []
    for sample, window in zip(samples, windows.matrices, strict=True):
        row = geometries.index(sample.geometry)
        observed = templates[row].reshape(-1, len(window)) @ window
        s8, f8 = float(linear.s8[row]), float(linear.f8[row])
        models.append(SampleModel(observed, s8, f8, sample.noise))
    return models


@cache
def planck_lcdm() -> "Prediction":
    """Return the prediction of LCDM for the cosmology of Planck 2018."""
    return bacon.predict("lcdm", config=bacon.Settings(prior_set="planck"), feedback="none")
