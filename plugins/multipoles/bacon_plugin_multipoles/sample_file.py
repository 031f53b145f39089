"""The keys of the TOML file that describes a survey. They are in docs/reference/multipoles.md."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

import bacon_core as bacon
from bacon_core.toolkit import unknown_name
from bacon_plugin_multipoles import nuisance
from bacon_plugin_multipoles.geometry import Geometry
from bacon_plugin_multipoles.templates import ELLS

MAX_SAMPLES = 40
# The allowed range of each number. The ranges are far wider than those of real surveys.
_LIMITS = {
    "fiducial_Omega_m": (0.05, 1.0),
    "redshift": (0.01, 2.5),
    "redshift_error": (0.0, 0.02),
    "shot_noise": (0.0, 1e7),
    "k_min": (0.0, 0.4),
    "k_max": (0.001, 0.4),
    "bin_width": (0.0, 0.1),
    "f_sat": (0.0, 1.0),
    "sigma_v": (0.0, 30.0),
    "area": (1.0, 41253.0),
    "number_density": (1e-7, 1.0),
    "surface_density": (0.01, 1e6),
    "bias": (0.3, 10.0),
}
_UNITS = {
    "redshift_error": ", as a fraction of 1 + z",
    "shot_noise": " (Mpc/h)^3",
    "sigma_v": " Mpc/h",
    "area": " square degrees",
    "number_density": " (h/Mpc)^3",
    "surface_density": " galaxies per square degree",
    **dict.fromkeys(("k_min", "k_max", "bin_width"), " h/Mpc"),
}


def require_in_range(key: str, value: float) -> float:
    """Return the `value` of the `key`, or raise an error if it is outside the key's range."""
    low, high = _LIMITS[key]
    if not low <= value <= high:
        raise bacon.BaconError(
            f"{key} is {value:g}, but it must be between {low:g} and {high:g}{_UNITS.get(key, '')}."
        )
    return value


class Keys(msgspec.Struct, kw_only=True):
    """A table whose numbers must be within their limits."""

    def check_ranges(self) -> None:
        """Raise an error if any number is outside its range."""
        for key in _LIMITS:
            if (value := getattr(self, key, None)) is not None:
                require_in_range(key, value)


class SampleKeys(Keys, kw_only=True):
    """The keys that both a measured and a planned sample can have."""

    name: str | None = None
    fiducial_Omega_m: float | None = None
    redshift_error: float = 0.0
    multipoles: list[int] | None = None
    k_min: float = 0.0
    k_max: float = 0.2
    bin_width: float | None = None
    f_sat: float = 0.15
    sigma_v: float = 6.19
    priors: dict[str, Any] = {}

    def check(self) -> None:
        """Raise an error if any key has an impossible value."""
        self.check_ranges()
        if self.k_min >= self.k_max:
            raise bacon.BaconError(f"k_min is {self.k_min:g}, which is not below k_max.")
        ells = self.multipoles
        if ells is not None and not (ells and ells == sorted(set(ells) & set(ELLS))):
            raise bacon.BaconError(
                "multipoles must list some of 0, 2 and 4, in increasing order, as in [0, 2]."
            )

    def geometry(self, redshift: float) -> Geometry:
        """Return the coordinates of the sample, which lies at this `redshift`."""
        if self.fiducial_Omega_m is None:
            raise bacon.BaconError(
                "The key 'fiducial_Omega_m' is missing. Give the matter density of the flat LCDM "
                "cosmology that converted the redshifts to distances."
            )
        require_in_range("redshift", redshift)
        return Geometry(redshift, self.fiducial_Omega_m, self.redshift_error)

    def stochasticity(self, shot_noise: float) -> nuisance.Stochasticity:
        """Return the scales of the stochastic terms, for a sample with this `shot_noise`."""
        require_in_range("shot_noise", shot_noise)
        return nuisance.Stochasticity(shot_noise, self.f_sat, self.sigma_v)

    def nuisance_priors(self, ell: bacon.Array) -> dict[str, bacon.Prior]:
        """Return the priors of the sample, whose values have the multipoles `ell`."""
        priors = dict(nuisance.SAMPLED_PRIORS)
        priors |= {name: bacon.Normal(0, width) for name, width in nuisance.LINEAR_WIDTHS.items()}
        if not np.any(ell == 4):
            priors |= dict.fromkeys(nuisance.OF_THE_HEXADECAPOLE, bacon.Fixed(0))
        spellings = {name.lower(): name for name in priors}
        for key, value in self.priors.items():
            if key.lower() not in spellings:
                raise bacon.BaconError(unknown_name("nuisance parameter", key, priors))
            priors[spellings[key.lower()]] = bacon.prior_from(key, value)
        return priors


class MeasuredKeys(SampleKeys, kw_only=True):
    """The keys of a sample that has been measured."""

    file: str
    covariance: str | None = None
    mocks: int | None = None
    window: str | None = None
    window_k: str | list[float] | None = None
    redshift: float | None = None
    shot_noise: float | None = None
    shot_noise_subtracted: bool = True


class PlannedKeys(SampleKeys, kw_only=True):
    """The keys of a sample that is only planned."""

    redshifts: tuple[float, float]
    bias: float
    number_density: float | None = None
    surface_density: float | None = None


class Plan(Keys):
    """The table [planned], which gives the `area` of the survey in square degrees."""

    area: float


class SurveyKeys(Keys, kw_only=True):
    """The keys at the top of the file. The `samples` are checked one by one, later."""

    samples: list[dict[str, Any]]
    planned: Plan | None = None
    fiducial_Omega_m: float | None = None
    fk_kernels: bool = True
    priors: dict[str, Any] = {}

    def check(self) -> None:
        """Raise an error if any key has an impossible value."""
        self.check_ranges()
        if self.planned:
            self.planned.check_ranges()
        if not 1 <= len(self.samples) <= MAX_SAMPLES:
            raise bacon.BaconError(
                f"The file has {len(self.samples)} tables [[samples]], but it needs between 1 and "
                f"{MAX_SAMPLES}."
            )

    def sample(self, table: Mapping[str, Any], number: int) -> MeasuredKeys | PlannedKeys:
        """Check the `table` of the sample with this `number`, and fill in the survey's defaults."""
        keys = bacon.convert_setting(
            "the sample", table, PlannedKeys if self.planned else MeasuredKeys
        )
        keys.check()
        keys.name = f"sample{number}" if keys.name is None else keys.name
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", keys.name):
            raise bacon.BaconError(
                "A sample's name becomes part of the names of its parameters, so it can have only "
                "up to 40 letters, digits, '-' and '_'."
            )
        keys.fiducial_Omega_m = keys.fiducial_Omega_m or self.fiducial_Omega_m
        keys.priors = self.priors | keys.priors
        return keys
