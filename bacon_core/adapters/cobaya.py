"""Any installed class as a theory code of Cobaya (Torrado & Lewis 2021, arXiv:2005.05290).

Cobaya's lengths are in Mpc, without h.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from cobaya.log import LoggedError
from cobaya.theories.cosmo import BoltzmannBase
from numpy.typing import ArrayLike

from bacon_core import registry
from bacon_core.adapters.extension import extended_power, wavenumbers
from bacon_core.errors import POINT_ERRORS, BaconError
from bacon_core.prediction.blame import blamed_on, describe_values, rejection_reason
from bacon_core.prediction.parameters import by_known_names, with_changes
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.prediction import Prediction
from bacon_core.settings import resolve_settings
from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import H0, STAND_INS

_SPEED_OF_LIGHT = 299_792.458  # km/s
_FEWEST_REDSHIFTS = np.linspace(0, 1, 4)  # Cobaya's splines need that many.
_SPECTRA = {"delta_tot", "Weyl"}
_PRODUCTS = {
    "Hubble",
    "angular_diameter_distance",
    "comoving_radial_distance",
    "sigma8_z",
    "fsigma8",
}

# The names that CAMB gives our parameters, and the factor that takes its value to ours.
CAMB_NAMES = MappingProxyType(
    {
        "H0": ("h", 0.01),
        "ombh2": ("omega_b", 1),
        "omch2": ("omega_c", 1),
        "omegam": ("Omega_m", 1),
        "As": ("A_s", 1),
        "ns": ("n_s", 1),
        "mnu": ("m_nu", 1),
        "w": ("w0", 1),
    }
)
DERIVED = MappingProxyType(
    {
        "H0": lambda prediction: 100 * prediction.cosmology.h,
        "omegam": lambda prediction: prediction.cosmology.Omega_m,
        "rdrag": lambda prediction: prediction.sound_horizon / prediction.cosmology.h,
        "thetastar": lambda prediction: 100 * prediction.theta_star,
        "sigma8": lambda prediction: prediction.sigma8,
        "S8": lambda prediction: prediction.S8,
    }
)


class BaCoN(BoltzmannBase):
    """Distances, the sound horizon, growth, and matter and Weyl spectra.

    Attributes:
        model_class: The name of the class.
        prescription: The formula for nonlinear LCDM.
        feedback: A model of baryonic feedback, or "none".
    """

    model_class: str = "lcdm"
    prescription: str = "hmcode"
    feedback: str = "none"
    extra_args: Mapping[str, Any] | None = None
    speed: float = 200

    def initialize(self) -> None:
        super().initialize()
        try:
            if self.extra_args:
                raise BaconError("BaCoN takes no extra_args. Fix a parameter under params.")
            self._class = registry.model_classes.get(self.model_class)
            settings = resolve_settings(None, feedback=self.feedback, prior_set="planck")
            self._pipeline = Pipeline.create(settings, [self.prescription], [self._class])
        except BaconError as error:
            raise LoggedError(self.log, "%s", error) from error
        self._centres = self._pipeline.central_values(self._class)
        self._z = np.zeros(1)
        self._reported: set[str] = set()
        self._rng = np.random.default_rng(0)

    def get_allow_agnostic(self) -> bool:
        return False

    def get_can_support_params(self) -> list[str]:
        ours = [*self._centres, *STAND_INS]
        return [*ours, *(name for name in CAMB_NAMES if CAMB_NAMES[name][0] in ours)]

    def get_can_provide_params(self) -> list[str]:
        return [name for name in DERIVED if name not in self.input_params]

    def _ours(self, name: str) -> tuple[str, float]:
        return (name, 1) if name in self._centres else CAMB_NAMES.get(name, (name, 1))

    def initialize_with_params(self) -> None:
        names = [self._ours(name)[0] for name in self.input_params]
        try:
            if len(set(names)) < len(names):
                raise BaconError("A parameter is given under both its name and CAMB's.")
            given = by_known_names("parameter", dict.fromkeys(names, np.nan), self._centres)
        except BaconError as error:
            raise LoggedError(self.log, "%s", error) from error
        self._defaults = with_changes(self._centres, given)
        if assumed := describe_values(self._defaults):
            self.log.warning("Not among the params, and so held fixed: %s", assumed)

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        for key, wanted in self._must_provide.items():
            is_spectrum = (
                isinstance(key, tuple) and key[0] == "Pk_grid" and set(key[2:]) <= _SPECTRA
            )
            if not (wanted is None or is_spectrum or key in _PRODUCTS):
                raise LoggedError(self.log, "BaCoN cannot provide %s.", key)
            if key in _PRODUCTS:
                self._z = np.union1d(self._z, wanted["z"])
            if is_spectrum and "Weyl" in key and self._class.screened_lensing:
                self.log.warning(
                    "%s screens its lensing, so keep to linear scales.", self._class.name
                )

    def calculate(self, state: dict[Any, Any], want_derived: bool = True, **inputs: float) -> bool:
        values = dict(self._defaults)
        for name, value in inputs.items():
            ours, factor = self._ours(name)
            values[ours] = factor * value
        try:
            with blamed_on(self._class, values):
                self._fill(state, self._pipeline.predict(self._class, values, self._rng))
        except POINT_ERRORS as error:
            if rejection_reason(error) not in self._reported:
                self._reported.add(rejection_reason(error))
                self.log.warning("Rejecting such points as this: %s", error)
            return False
        except BaconError as error:
            raise LoggedError(self.log, "%s", error) from error
        return True

    def _fill(self, state: dict[Any, Any], prediction: Prediction) -> None:
        wanted = self._must_provide
        state["prediction"] = prediction
        state["chi"] = prediction.comoving_distance(self._z) / prediction.cosmology.h
        state["Hubble"] = prediction.expansion_rate(self._z)
        asked = {*self.output_params, *wanted}
        derived = {name: DERIVED[name](prediction) for name in DERIVED if name in asked}
        state["derived"] = {name: derived[name] for name in self.output_params}
        state["derived_extra"] = derived
        grids = [key for key in wanted if isinstance(key, tuple)]
        if not grids:
            return
        k = wavenumbers(max(1.0, *(wanted[key]["k_max"] for key in grids)))
        z = np.unique(np.concatenate([_FEWEST_REDSHIFTS, *(wanted[key]["z"] for key in grids)]))
        power = {key[1]: extended_power(prediction, k, z, key[1]) for key in grids}
        # As in CAMB, "Weyl" is k^2 (Phi + Psi)/2.
        h = prediction.cosmology.h
        weyl = -1.5 * prediction.cosmology.Omega_m * (H0 * h) ** 2 * (1 + z[:, None])
        weyl = weyl * prediction.lensing(k / h, z[:, None])
        for key in grids:
            state[key] = (k, z, power[key[1]] * weyl ** key.count("Weyl"))

    def _background(self, name: str, z: ArrayLike) -> Array:
        redshifts = np.atleast_1d(np.asarray(z, float))
        rows = np.minimum(np.searchsorted(self._z, redshifts), len(self._z) - 1)
        if np.abs(self._z[rows] - redshifts).max() > 1e-9:
            raise LoggedError(self.log, "No likelihood asked for the redshifts %s.", z)
        return self.current_state[name][rows]

    def get_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Array:
        """H at the redshifts `z`, in the `units` "km/s/Mpc" or "1/Mpc"."""
        return self._background("Hubble", z) / {"km/s/Mpc": 1, "1/Mpc": _SPEED_OF_LIGHT}[units]

    def get_comoving_radial_distance(self, z: ArrayLike) -> Array:
        """chi to the redshifts `z`."""
        return self._background("chi", z)

    def get_angular_diameter_distance(self, z: ArrayLike) -> Array:
        """chi/(1 + z) to the redshifts `z`."""
        return self._background("chi", z) / (1 + np.asarray(z))

    def get_sigma8_z(self, z: ArrayLike) -> Array:
        """sigma8 of all matter at the redshifts `z`."""
        return self.current_state["prediction"].sigma8_at(z)

    def get_fsigma8(self, z: ArrayLike) -> Array:
        """d sigma8/d ln a of matter without neutrinos, at the redshifts `z`."""
        return self.current_state["prediction"].f_sigma8(z)
