"""One sample of galaxies, with its measurements after their scale cuts."""

from collections.abc import Mapping

import attrs

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_multipoles.geometry import Geometry
from bacon_plugin_multipoles.nuisance import Stochasticity


@attrs.frozen(kw_only=True, eq=False)
class Sample:
    """A sample of galaxies, which is independent of every other sample in its data set.

    Attributes:
        name: The name of the sample.
        geometry: Its redshift and its fiducial cosmology.
        noise: The scales of its stochastic terms.
        priors: The prior of each of its nuisance parameters.
        ell: The multipole of each value.
        k: The wavenumber of each value, in h/Mpc.
        window: The matrix [value, multipole, k] that converts the theory to the values.
        values: The multipoles in (Mpc/h)^3, without the Poisson noise.
        covariance: The covariance of the values.
        planned_B1: The expected B1 if the sample has not been measured yet, and otherwise None.
    """

    name: str
    geometry: Geometry
    noise: Stochasticity
    priors: Mapping[str, bacon.Prior]
    ell: Array
    k: Array
    window: Array
    values: Array
    covariance: Array
    planned_B1: float | None = None
