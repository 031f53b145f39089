"""The keys of the TOML file that describes a survey. They are in docs/reference/data-files.md."""

from typing import Any

import msgspec

from bacon_plugin_shear.cuts import Cuts
from bacon_plugin_shear.files import OtherFile
from bacon_plugin_shear.nuisance import Gaussian
from bacon_plugin_shear.planned import Plan

# The width of the prior of each point mass, in 1e13 Msun/h. Surveys measure them to about 0.3.
_POINT_MASS_WIDTH = 5.0


class RedGalaxies(Gaussian, kw_only=True):
    """The `fraction` of red galaxies in each bin, and the prior of their intrinsic alignments.

    The prior is of A_red, beta_red, and then log10_M_i of each bin.
    """

    fraction: list[float]


class SurveyFile(msgspec.Struct):
    """The keys for 3x2pt. A file for cosmic shear alone cannot have the `GALAXY_KEYS`."""

    file: str | None = None
    planned: Plan | None = None
    bins: tuple[float, float, int] | None = None
    curved_sky: bool | None = None
    priors: dict[str, Any] = {}

    xi_plus: Cuts | None = None
    xi_minus: Cuts | None = None
    cosebis: Cuts | None = None
    cl: Cuts | None = None
    n_of_z: str | OtherFile | None = None
    z_pivot: float = 0.62
    red_galaxies: RedGalaxies | None = None
    dz: Gaussian = msgspec.field(default_factory=Gaussian)
    m: Gaussian = msgspec.field(default_factory=Gaussian)

    gamma_t: Cuts | None = None
    w: Cuts | None = None
    cl_galaxy_shear: Cuts | None = None
    cl_galaxy: Cuts | None = None
    lens_n_of_z: str | OtherFile | None = None
    lens_bins: list[int] | None = None
    limber_only: bool = False
    point_mass: bool | float = True
    dz_lens: Gaussian = msgspec.field(default_factory=Gaussian)
    stretch: Gaussian = msgspec.field(default_factory=Gaussian)
    mag: Gaussian = msgspec.field(default_factory=Gaussian)

    def cuts(self, name: str) -> Cuts:
        """Return the scale cuts of the statistic `name`, which are empty if it has no table."""
        return getattr(self, name) or Cuts()

    @property
    def point_mass_width(self) -> float:
        """The width of the prior of each point mass in 1e13 Msun/h, or 0 if there are none."""
        return _POINT_MASS_WIDTH if self.point_mass is True else float(self.point_mass)


GALAXY_KEYS = SurveyFile.__struct_fields__[SurveyFile.__struct_fields__.index("gamma_t") :]
"""The keys that describe the lenses."""
