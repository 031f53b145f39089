"""How a survey converts redshifts and angles to distances."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np
from scipy.integrate import fixed_quad

import bacon_core as bacon
from bacon_core import Array

if TYPE_CHECKING:
    from bacon_core import Prediction


def fiducial_expansion(z: Array | float, Omega_m: float) -> Array:
    """Return H/H0 at the redshifts `z`, in flat LCDM with this `Omega_m` and no radiation."""
    return np.sqrt(Omega_m * (1 + z) ** 3 + 1 - Omega_m)


def fiducial_distance(z: float, Omega_m: float) -> float:
    """Return the comoving distance in Mpc/h to the redshift `z`, in the same cosmology."""
    return float(
        fixed_quad(lambda at: 1 / fiducial_expansion(at, Omega_m), 0, z, n=20)[0] / bacon.H0
    )


@attrs.frozen
class Geometry:
    """The coordinates of a sample of galaxies. Samples with the same ones share their templates.

    Attributes:
        redshift: The effective redshift of the sample.
        fiducial_Omega_m: The matter density of the flat LCDM cosmology that gave the distances.
        redshift_error: The rms error of one redshift, divided by 1 + z.
    """

    redshift: float
    fiducial_Omega_m: float
    redshift_error: float = 0.0

    @cached_property
    def expansion(self) -> float:
        """The fiducial H/H0 at the redshift."""
        return float(fiducial_expansion(self.redshift, self.fiducial_Omega_m))

    @cached_property
    def distance(self) -> float:
        """The fiducial comoving distance to the redshift, in Mpc/h."""
        return fiducial_distance(self.redshift, self.fiducial_Omega_m)

    @property
    def radial_error(self) -> float:
        """The rms error sigma_r of the distance to one galaxy, in Mpc/h."""
        return self.redshift_error * (1 + self.redshift) / (bacon.H0 * self.expansion)


def alcock_paczynski(prediction: "Prediction", geometries: Sequence[Geometry]) -> Array:
    """Compute the ratios of true to fiducial lengths, along and across the line of sight.

    Lengths are in Mpc/h, so with E = H/H0 the ratios are q_par = E_fid/E and q_perp = D_M/D_M,fid.

    Args:
        prediction: The prediction that supplies the true distances.
        geometries: The redshifts and the fiducial cosmologies.

    Returns:
        q_par and q_perp, with the shape [geometry, 2].
    """
    z = np.array([one.redshift for one in geometries])
    expansion = prediction.expansion_rate(z) / (100 * prediction.cosmology.h)
    parallel = [one.expansion for one in geometries] / expansion
    perpendicular = prediction.transverse_distance(z) / [one.distance for one in geometries]
    return np.column_stack([parallel, perpendicular])
