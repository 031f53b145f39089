"""`Prediction`: one class at one point. Its spectra are solved as a batch of one."""

from collections.abc import Callable, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.typing import ArrayLike

from bacon_core.builtin import LCDM
from bacon_core.errors import (
    BaconError,
    OutOfRangeError,
    SolverError,
    UnservedError,
    UnservedPointError,
)
from bacon_core.physics.background import A_INITIAL, hubble_with_radiation, tabulate_background
from bacon_core.physics.distances import distance_function
from bacon_core.physics.growth import growth_factor
from bacon_core.physics.haloes import sigma8_of
from bacon_core.physics.interpolation import power_at
from bacon_core.physics.reaction.halo_model import HaloPopulation
from bacon_core.physics.recombination import (
    SOUND_HORIZON_TOLERANCE,
    TRANSFER_TOLERANCE,
    Recombination,
    early_departure,
    early_newton_constant,
    recombination,
)
from bacon_core.prediction.methods import Methods
from bacon_core.prediction.nonlinear import NonlinearSpectra, SpectrumFactors
from bacon_core.prediction.solution import Solution, require_gentle_expansion
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.cosmology import S8_PIVOT, Cosmologies, Cosmology
from bacon_core.theory.gravity import Theory, overrides
from bacon_core.theory.grids import K_RANGE, MASS_RANGE, Z_RANGE
from bacon_core.theory.spectra import LinearSpectrum, ReactionInputs

# The background and growth are tabulated from the matter era on.
_BACKGROUND_Z_RANGE = (0.0, 1 / A_INITIAL - 1)
_LN_A_STEP = 0.01
# The scales, in h/Mpc, on which redshift-space distortions measure growth.
_DISTORTION_K = (0.02, 0.2)
# Growth depends on scale if ln P changes with time by this much more on one scale than the other.
_MOST_SCALE_DEPENDENCE = 1e-7
# An H/H0 that misses 1 today by more than this was given in another unit.
_MOST_H0_ERROR = 0.5


def _within(name: str, values: ArrayLike, limits: tuple[float, float]) -> Array:
    """`values` as an array, refused if any lies outside the `limits`."""
    array = np.asarray(values, dtype=float)
    low, high = limits
    inside = (array >= low * (1 - 1e-9)) & (array <= high * (1 + 1e-9))
    if not inside.all():
        raise OutOfRangeError(f"{name} = {array[~inside][0]:g} is outside {low:g} to {high:g}.")
    return array


def _axis(name: str, values: ArrayLike, limits: tuple[float, float]) -> Array:
    """One axis of a [z, k] grid. A lone number is an axis of length 1."""
    axis = np.array(_within(name, values, limits), ndmin=1)
    if axis.ndim > 1 or not axis.size:
        raise BaconError(f"{name} must be a number or a list of numbers.")
    return axis


def _slope_in_ln_a(function: Callable[[Array], Array], z: ArrayLike) -> Array:
    """The slope at `z` of a `function` of redshift, as [z, :], from a parabola within our range."""
    ln_a = -np.log1p(_axis("z", z, Z_RANGE))
    middle = np.clip(ln_a, _LN_A_STEP - np.log1p(Z_RANGE[1]), -_LN_A_STEP)
    times = np.concatenate([middle - _LN_A_STEP, middle, middle + _LN_A_STEP])
    earlier, now, later = np.split(function(np.expm1(-times)), 3)
    offset = (ln_a - middle)[:, None] / _LN_A_STEP
    return ((later - earlier) / 2 + offset * (later - 2 * now + earlier)) / _LN_A_STEP


@attrs.frozen(kw_only=True, eq=False)
class Prediction:
    """One class at one point. `bacon_core.predict` makes one.

    Nothing is solved until it is asked for, and what is solved is kept: a distance needs no
    spectrum, and more wavenumbers at the same redshifts need no new haloes. Wavenumbers `k` are in
    h/Mpc and lengths in Mpc/h. Spectra are [z, k], for 1e-4 <= k <= 10 and 0 <= z <= 2.5.

    Attributes:
        model_class: The class.
        cosmology: The parameters that every class shares.
        parameters: The class's own parameters.
        feedback_parameters: Those of the feedback model.
        methods: The prescription, the feedback model and the other codes in use.
    """

    model_class: ModelClass = attrs.field(repr=lambda model_class: model_class.name)
    cosmology: Cosmology
    parameters: Parameters
    feedback_parameters: Parameters
    methods: Methods = attrs.field(repr=False)
    _rng: np.random.Generator = attrs.field(repr=False)
    _solutions: dict[bytes, Solution] = attrs.field(factory=dict, init=False, repr=False)
    _linears: dict[bytes, ReactionInputs] = attrs.field(factory=dict, init=False, repr=False)
    _tables_used: set[str] = attrs.field(factory=set, init=False, repr=False)

    @property
    def tables_used(self) -> frozenset[str]:
        """Which of the tables "linear" and "recombination" its results so far have needed."""
        return frozenset(self._tables_used)

    @property
    def lcdm(self) -> "Prediction":
        """The LCDM twin, which has the same cosmology, neutrinos and feedback."""
        return self if self.model_class is LCDM else self._twin

    def expansion_rate(self, z: ArrayLike) -> Array:
        """H in km/s/Mpc at the redshifts `z`. It includes radiation, as distances do."""
        self._require_more_than_a_boost("expansion history")
        a = 1 / (1 + _within("z", z, _BACKGROUND_Z_RANGE))
        return 100 * self.cosmology.h * hubble_with_radiation(self.theory, a)

    def comoving_distance(self, z: ArrayLike) -> Array:
        """chi = Int dz c/H to the redshifts `z`, in Mpc/h."""
        self._require_more_than_a_boost("distances")
        return self._distances(_within("z", z, _BACKGROUND_Z_RANGE))

    def angular_diameter_distance(self, z: ArrayLike) -> Array:
        """chi/(1 + z) to the redshifts `z`, in Mpc/h."""
        return self.comoving_distance(z) / (1 + np.asarray(z))

    def luminosity_distance(self, z: ArrayLike) -> Array:
        """chi (1 + z) to the redshifts `z`, in Mpc/h."""
        return self.comoving_distance(z) * (1 + np.asarray(z))

    @property
    def sound_horizon(self) -> float:
        """r_d, the comoving sound horizon at the drag epoch, in Mpc/h."""
        return self.recombination.r_drag * self.cosmology.h

    @property
    def theta_star(self) -> float:
        """The angle of the sound horizon at last scattering, in radians."""
        _, r_star, z_star = self.recombination
        return r_star * self.cosmology.h / float(self.comoving_distance(z_star))

    def newton_constant(self, z: ArrayLike) -> Array:
        """The background's Newton constant at the redshifts `z`, over its value today."""
        self._require_more_than_a_boost("Newton constant")
        a = 1 / (1 + _within("z", z, _BACKGROUND_Z_RANGE))
        today = self.theory.newton_constant(np.ones_like(a))
        return self.theory.newton_constant(a) / today * np.ones_like(a)

    def lensing(self, k: Array, z: Array) -> Array | float:
        """The theory's Sigma, for wavenumbers `k` and redshifts `z` that broadcast together."""
        self._require_more_than_a_boost("lensing")
        return self.theory.sigma(k, 1 / (1 + z))

    def growth(self, z: ArrayLike, k: float = 0.1) -> Array:
        """The linear growth factor D at the redshifts `z` and one `k`. It starts as D = a."""
        self._require_more_than_a_boost("growth")
        redshifts = _within("z", z, _BACKGROUND_Z_RANGE)
        return growth_factor(self.theory, redshifts.ravel(), k).reshape(redshifts.shape)

    def growth_rate(self, z: ArrayLike, k: ArrayLike = 0.1) -> Array:
        """f = (1/2) dln P_linear/dln a at the redshifts `z`: as [z] for one `k`, or as [z, k]."""
        rate = _slope_in_ln_a(lambda times: np.log(self.linear_power(k, times)) / 2, z)
        return rate.reshape(np.shape(z) + np.shape(k))

    def f_sigma8(self, z: ArrayLike) -> Array:
        """d sigma8/dln a at the redshifts `z`, of the cold matter that galaxies follow."""
        self._require_more_than_a_boost("growth")
        return _slope_in_ln_a(lambda t: sigma8_of(self._linear(t).cold)[:, None], z)[:, 0]

    def require_scale_independent_growth(self) -> None:
        """Raise an `UnservedError` if `f_sigma8` cannot be compared with a survey's measurement.

        Surveys measure f sigma8 with templates that grow alike on every scale.
        """
        own, lcdm = (one.linear_power(_DISTORTION_K, Z_RANGE) for one in (self, self.lcdm))
        ratio = own / lcdm
        if np.ptp(np.log(ratio[:, 0] / ratio[:, 1])) > _MOST_SCALE_DEPENDENCE:
            raise UnservedError(
                f"Class '{self.model_class.name}' has growth that depends on scale, so it "
                "has no one f sigma8."
            )

    @cached_property
    def sigma8(self) -> float:
        """The rms linear contrast of all matter today, in spheres of 8 Mpc/h.

        It includes the theory's own growth. A class that gives only a boost has its twin's.
        """
        return float(sigma8_of(self._linear(0.0).total)[0])

    def sigma8_at(self, z: ArrayLike) -> Array:
        """`sigma8` at each of the redshifts `z`."""
        self._require_more_than_a_boost("growth")
        return sigma8_of(self._linear(z).total)

    @property
    def S8(self) -> float:
        """sigma8 sqrt(Omega_m/0.3)."""
        return self.sigma8 * (self.cosmology.Omega_m / S8_PIVOT) ** 0.5

    @np.errstate(all="ignore")
    def linear_power(self, k: ArrayLike, z: ArrayLike) -> Array:
        """The linear P of all matter in (Mpc/h)^3, at the wavenumbers `k` and redshifts `z`."""
        self._require_more_than_a_boost("linear")
        return power_at(self._linear(z).total, _axis("k", k, K_RANGE))

    def power(self, k: ArrayLike, z: ArrayLike) -> Array:
        """The nonlinear P in (Mpc/h)^3, with feedback, at the wavenumbers `k` and redshifts `z`."""
        return self.factors(k, z).power[0]

    @np.errstate(all="ignore")
    def boost(self, k: ArrayLike, z: ArrayLike) -> Array:
        """The nonlinear P over the twin's, at the wavenumbers `k` and redshifts `z`."""
        return self._spectra(k, z).boost(self.methods.prescriptions[0])[0]

    @np.errstate(all="ignore")
    def reaction(self, k: ArrayLike, z: ArrayLike) -> Array:
        """The halo-model reaction, never calibrated, at the wavenumbers `k` and redshifts `z`."""
        self._require_more_than_a_boost("reaction")
        return self._spectra(k, z).reaction()[0]

    @np.errstate(all="ignore")
    def factors(self, k: ArrayLike, z: ArrayLike) -> SpectrumFactors:
        """The nonlinear P with the factors that a `TheoryError` acts on, at `k` and `z`."""
        self.methods.require_in_range(Cosmologies.of([self.cosmology]))
        return self._spectra(k, z).factors().at(0)

    def collapse_threshold(self, mass: ArrayLike, z: ArrayLike) -> Array:
        """delta_c as [z, mass], for haloes of this `mass` in Msun/h that collapse at `z`.

        It is their initial overdensity, carried to z by LCDM's linear growth. So a stronger force
        lowers it.
        """
        return self._of_haloes(lambda haloes: haloes.delta_c, mass, z)

    def virial_overdensity(self, mass: ArrayLike, z: ArrayLike) -> Array:
        """Delta_vir, a halo's density over the mean, for the arguments of `collapse_threshold`."""
        return np.exp(self._of_haloes(lambda haloes: haloes.ln_virial_density, mass, z))

    def mass_function(self, mass: ArrayLike, z: ArrayLike) -> Array:
        """dn/dln M in (h/Mpc)^3, for the arguments of `collapse_threshold`.

        It is that of Sheth & Tormen 1999 with the theory's threshold, as the reaction takes it.
        """
        return np.exp(self._of_haloes(lambda h: np.log(h.number_density + 1e-300), mass, z))

    def _of_haloes(
        self, quantity: Callable[[HaloPopulation], Array], mass: ArrayLike, z: ArrayLike
    ) -> Array:
        self._require_more_than_a_boost("haloes")
        masses = _axis("mass", mass, MASS_RANGE)
        haloes = self._solution(z).halo_model.real_haloes
        return haloes.at_masses(quantity(haloes), masses, self.cosmology.Omega_cb)[0]

    def linear_spectrum(self, z: ArrayLike) -> LinearSpectrum:
        """The linear spectrum at the redshifts `z`, in the form that a feedback model takes."""
        return self._linear(z).total

    def cold_spectrum(self, z: ArrayLike) -> LinearSpectrum:
        """The `linear_spectrum` of cold dark matter and baryons alone, at the redshifts `z`."""
        self._require_more_than_a_boost("linear")
        return self._linear(z).cold

    def require_spectra(self) -> None:
        """Raise the `UnservedError` that a nonlinear spectrum would, without computing one."""
        self._require_transfer_function()
        if not self.model_class.reaction:
            require_gentle_expansion(tabulate_background([self.theory]), self.model_class)

    def _require_more_than_a_boost(self, quantity: str) -> None:
        if self.model_class.boost:
            raise UnservedError(
                f"Class '{self.model_class.name}' gives only a nonlinear boost, so no {quantity}."
            )

    @cached_property
    def theory(self) -> Theory:
        """The class's `Theory` at this point; general relativity if the class has none."""
        return self.model_class.theory_at(self.cosmology, self.parameters)

    @cached_property
    def recombination(self) -> Recombination:
        """r_drag and r_star in Mpc, and z_star, for a class that is LCDM until recombination."""
        self._require_more_than_a_boost("sound horizon")
        self._tables_used.add("recombination")
        name = self.model_class.name
        if self._early_departure > SOUND_HORIZON_TOLERANCE:
            raise UnservedPointError(
                f"Class '{name}' is not LCDM until recombination, so its sound horizon is unknown."
            )
        if abs(early_newton_constant(self.theory) - 1) > SOUND_HORIZON_TOLERANCE:
            raise UnservedPointError(
                f"Class '{name}' is not LCDM until recombination: Newton's constant then differs "
                "from today's. So its sound horizon and its CMB are unknown."
            )
        return recombination(self.cosmology)

    @cached_property
    def _early_departure(self) -> float:
        if not overrides(self.theory, "hubble", "mu", "friction"):
            return 0.0
        today = float(np.ravel(self.theory.hubble(np.ones(1)))[0])
        departure = early_departure(self.theory)
        if not np.isfinite(departure + today):
            raise SolverError("hubble, mu or friction is not finite, today or at recombination.")
        if abs(today - 1) > _MOST_H0_ERROR:
            raise UnservedPointError(
                f"The hubble of class '{self.model_class.name}' is {today:g} today. It must be "
                "H/H0, which is 1."
            )
        return departure

    def _require_transfer_function(self) -> None:
        """Refuse a class that would wrongly be given LCDM's transfer function at this point."""
        if not self.model_class.linear and self._early_departure > TRANSFER_TOLERANCE:
            raise UnservedPointError(
                f"Class '{self.model_class.name}' is not LCDM until recombination at these "
                "parameters, so LCDM's transfer function does not hold. A class can have spectra "
                "there only if it supplies its own linear spectrum, as `linear`."
            )

    @cached_property
    def _distances(self) -> Callable[[Array], Array]:
        return distance_function(self.theory)

    @cached_property
    def _twin(self) -> "Prediction":
        return attrs.evolve(self, model_class=LCDM, parameters={})

    def _solution(self, z: ArrayLike) -> Solution:
        redshifts = _axis("z", z, Z_RANGE)
        key = redshifts.tobytes()
        if key not in self._solutions:
            twin = None if self.model_class is LCDM else self.lcdm._solution(redshifts)
            self._solutions[key], _ = _solve([self], redshifts, twin)
        return self._solutions[key]

    def _linear(self, z: ArrayLike) -> ReactionInputs:
        """The linear spectra at `z`, which a batch may have solved already."""
        key = _axis("z", z, Z_RANGE).tobytes()
        if key not in self._linears:
            (self._linears[key],) = self._solution(z).linear.each()
        return self._linears[key]

    def _spectra(self, k: ArrayLike, z: ArrayLike) -> NonlinearSpectra:
        return _nonlinear([self], self._solution(z), self.lcdm._solution(z), k)


def _solve(
    points: Sequence[Prediction], z: Array, twin: Solution | None = None
) -> tuple[Solution, Solution]:
    """The `points` of one class at the redshifts `z`, and their LCDM `twin` if it is not given."""
    model_class, methods = points[0].model_class, points[0].methods
    for point in points:
        point._require_transfer_function()
        point._tables_used.add("linear")
    twin = twin or Solution.of_lcdm(Cosmologies.of(one.cosmology for one in points), z, methods)
    if model_class is LCDM:
        return twin, twin
    own = attrs.evolve(
        twin,
        model_class=model_class,
        parameters=[point.parameters for point in points],
        theories=[point.theory for point in points] if model_class.theory else (),
    )
    return own, twin


def _nonlinear(
    points: Sequence[Prediction], own: Solution, twin: Solution, k: ArrayLike
) -> NonlinearSpectra:
    return NonlinearSpectra(
        own=own,
        twin=twin,
        k=_axis("k", k, K_RANGE),
        feedback_parameters=[point.feedback_parameters for point in points],
        rngs=[point._rng for point in points],
    )


def sigma8_of_each(points: Sequence[Prediction]) -> Array:
    """`Prediction.sigma8` of several `points` of one class, solved together."""
    own, _ = _solve(points, np.zeros(1))
    return sigma8_of(own.linear.total)[:, 0]


def factors_of(
    points: Sequence[Prediction], k: Array, z: Array, keep_linear: bool = False
) -> SpectrumFactors:
    """`Prediction.factors` of several `points` of one class, with an axis of points in front.

    Args:
        points: They must share their `methods`.
        k: Wavenumbers in h/Mpc.
        z: Redshifts.
        keep_linear: Whether each point keeps its linear spectra, for an observable to ask for.
    """
    redshifts = _axis("z", z, Z_RANGE)
    points[0].methods.require_in_range(Cosmologies.of(point.cosmology for point in points))
    own, twin = _solve(points, redshifts)
    factors = _nonlinear(points, own, twin, k).factors()
    for point, linear in zip(points, own.linear.each() if keep_linear else (), strict=False):
        point._linears[redshifts.tobytes()] = linear
    return factors
