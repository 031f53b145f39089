"""Assembles nonlinear spectra: massless LCDM x neutrinos x feedback x the class's boost."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from bacon_core.errors import PluginError
from bacon_core.physics.large_scales import MATCHING_K, large_scale_correction
from bacon_core.prediction.methods import Formula, Methods
from bacon_core.prediction.solution import Solution, checked, positive, stacked
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Feedback, Parameters, Prescription
from bacon_core.theory.error_sizes import DEFAULT_BOOST_ERROR
from bacon_core.theory.spectra import LinearSpectrum


@attrs.frozen(eq=False)
class SpectrumFactors:
    """A nonlinear spectrum with the factors that theory error acts on.

    Every array may have further axes in front, such as one for draws.

    Attributes:
        power: P[prescription, z, k] in (Mpc/h)^3.
        boost: P over that of the LCDM twin, which has the same cosmology, neutrinos and feedback.
            It is [1, z, k] unless it depends on the prescription.
        boost_error: The rms relative error of ln(boost), as [z, k].
        feedback: P over the same class's without baryons, as [z, k].
    """

    power: Array
    boost: Array
    boost_error: Array
    feedback: Array

    def at(self, row: int) -> "SpectrumFactors":
        """The spectrum of one `row`, if there is an axis in front."""
        return SpectrumFactors(
            self.power[row], self.boost[row], self.boost_error[row], self.feedback[row]
        )


def _copy_of(rng: np.random.Generator) -> np.random.Generator:
    """A generator in the same state as `rng`. `copy.deepcopy` takes four times as long."""
    bits = type(rng.bit_generator)(0)
    bits.state = rng.bit_generator.state
    return np.random.Generator(bits)


def feedback_factors(
    feedback: Feedback, linear: LinearSpectrum, parameters: Mapping[str, Array], k: Array
) -> Array:
    """The factor S[point, z, k] of a `feedback` model.

    Args:
        feedback: The model.
        linear: A batch of linear spectra.
        parameters: The value of each of the model's parameters, at each point.
        k: Wavenumbers in h/Mpc.
    """
    shape = (len(linear.power), len(linear.z), len(k))
    if feedback.batched:
        columns: dict[str, Any] = {name: one[:, None, None] for name, one in parameters.items()}
        results = iter(np.broadcast_to(feedback.factor(linear, columns, k), shape))
    else:
        results = (
            feedback.factor(one, {name: float(v[row]) for name, v in parameters.items()}, k)
            for row, one in enumerate(linear.each())
        )
    return checked(results, shape, f"Feedback '{feedback.name}'")


@attrs.frozen(kw_only=True, eq=False)
class NonlinearSpectra:
    """One class at a batch of points, on one grid. Results are [point, z, k].

    Attributes:
        own: The class, solved at the grid's redshifts.
        twin: LCDM with the same cosmology.
        k: Wavenumbers in h/Mpc.
        feedback_parameters: The parameters of the feedback model, at each point.
        rngs: Where a filter class takes each point's random numbers. They are never advanced.
    """

    own: Solution
    twin: Solution
    k: Array
    feedback_parameters: Sequence[Parameters]
    rngs: Sequence[np.random.Generator]
    _evaluated: dict[tuple[Formula, LinearSpectrum], Array] = attrs.field(factory=dict, init=False)

    @property
    def methods(self) -> Methods:
        return self.own.methods

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.rngs), len(self.own.z), len(self.k)

    @property
    def _solver(self) -> Solution:
        """The solution whose reaction we solve. A class's own reaction code multiplies LCDM's."""
        model_class = self.own.model_class
        return self.own if model_class.has_dynamics and not model_class.reaction else self.twin

    def _nonlinear(self, formula: Formula, linear: LinearSpectrum) -> Array:
        """A formula's result, kept, since several prescriptions use the same ratios."""
        if (formula, linear) not in self._evaluated:
            self._evaluated[formula, linear] = formula(linear, self.k)
        return self._evaluated[formula, linear]

    def _pseudo_ratio(
        self, prescription: Prescription, upper: LinearSpectrum, lower: LinearSpectrum
    ) -> Array:
        formula = self.methods.ratio_formula(prescription)
        return self._nonlinear(formula, upper) / self._nonlinear(formula, lower)

    def _feedback_on(self, linear: LinearSpectrum) -> Array:
        """The feedback factor S of a universe with this `linear` spectrum."""
        feedback = self.methods.feedback
        if feedback is None:
            return np.ones(self._shape)
        rows = self.feedback_parameters
        columns = {name: np.array([row[name] for row in rows]) for name in feedback.priors}
        return feedback_factors(feedback, linear, columns, self.k)

    @cached_property
    def _twin_feedback(self) -> Array:
        return self._feedback_on(self.twin.linear.total)

    @cached_property
    def _own_feedback(self) -> Array:
        # Some feedback models depend on the haloes, which the theory changes.
        feedback = self.methods.feedback
        if self.own.model_class.has_dynamics and feedback and feedback.uses_cosmology:
            return self._feedback_on(self.own.linear.total)
        return self._twin_feedback

    @cached_property
    def _distinct_twin(self) -> Solution:
        return self.twin.distinct()

    @cached_property
    def _twin_reaction(self) -> Array:
        return self._distinct_twin.solved_reaction(self.k)

    def reaction(self) -> Array:
        """The halo-model reaction R."""
        reaction = self._solver.solved_reaction(self.k) * self.own.given_reaction(self.k)
        return positive(reaction, "The reaction")

    def twin_power(self, prescription: Prescription) -> Array:
        """The twin's P = P_massless R S pseudo/pseudo(massless), in (Mpc/h)^3."""
        twin = self._distinct_twin
        massless = twin.massless_lcdm
        baseline = self._nonlinear(self.methods.baseline_formula(prescription), massless)
        neutrinos = self._pseudo_ratio(prescription, twin.linear.total, massless)
        return baseline * neutrinos * self._twin_reaction * self._twin_feedback

    def _large_scale_correction(self) -> Array:
        """The factor that makes the boost agree with one loop on large scales."""
        own = self.own.linear.total
        twin = self._distinct_twin
        hmcode = Formula(self.methods.hmcode.nonlinear, self.methods.hmcode.batched)
        pseudo_ratio = hmcode(own, MATCHING_K) / hmcode(twin.linear.total, MATCHING_K)
        reaction = self._solver.solved_reaction(MATCHING_K)
        unmatched = pseudo_ratio * reaction / twin.solved_reaction(MATCHING_K)
        # The correction has compiled code, which needs a twin for every point.
        lcdm = (self.twin.dynamics, self.twin.linear.total)
        return large_scale_correction((self._solver.dynamics, own), lcdm, unmatched, self.k)

    def _planck_mass_correction(self) -> Array | float:
        """What a running Planck mass does to concentrations, which ReACT's reaction leaves out."""
        usual = self._solver.halo_model
        running = usual.with_running_planck_mass()
        return 1.0 if running is usual else running(self.k) / usual(self.k)

    @cached_property
    def _each_twin(self) -> list[tuple[LinearSpectrum, Parameters]]:
        """For each point, the linear spectrum of its LCDM twin, and the class's own parameters."""
        return list(zip(self.twin.linear.total.each(), self.own.parameters, strict=True))

    @cached_property
    def _given_factors(self) -> Array:
        """The class's tabulated boost, times its filter."""
        model_class = self.own.model_class
        z = self.own.z
        factor = np.ones(self._shape)
        if table := model_class.boost:
            boosts = (table(lcdm.cosmology, values, self.k, z) for lcdm, values in self._each_twin)
            factor *= checked(boosts, self._shape, f"The boost of '{model_class.name}'")
        if draw := model_class.filter:
            filters = (draw(self.k, z, _copy_of(rng)) for rng in self.rngs)
            factor *= checked(filters, self._shape, f"The filter of '{model_class.name}'")
        return factor

    def boost(self, prescription: Prescription) -> Array:
        """P over the twin's: the ratio of R x pseudo, matched, calibrated, and with baryons."""
        model_class = self.own.model_class
        boost = self._given_factors
        if model_class.has_dynamics:
            own, lcdm = self.own.linear.total, self._distinct_twin.linear.total
            boost = boost * self._pseudo_ratio(prescription, own, lcdm)
            boost *= self.reaction() / self._twin_reaction
            if self.methods.matched:
                boost *= self._large_scale_correction() * self._planck_mass_correction()
        if (calibrate := model_class.calibration) and self.methods.calibrated:
            points = zip(self._each_twin, boost, strict=True)
            calibrated = (calibrate(twin, values, self.k, row) for (twin, values), row in points)
            boost = checked(calibrated, self._shape, f"The calibration of '{model_class.name}'")
        return positive(
            boost * (self._own_feedback / self._twin_feedback), "The nonlinear spectrum"
        )

    def boost_error(self) -> Array:
        """The rms relative error of ln(boost), as the class declares it."""
        model_class = self.own.model_class
        if model_class.calibration and not self.methods.calibrated:
            return np.full(self._shape, DEFAULT_BOOST_ERROR)
        declared = model_class.boost_error
        if not callable(declared):
            return np.full(self._shape, float(declared))
        what = f"The boost_error of '{model_class.name}'"
        errors = (declared(lcdm, values, self.k) for lcdm, values in self._each_twin)
        error = stacked(errors, self._shape, what)
        if not 0 <= error.min() <= error.max() < np.inf:
            raise PluginError(f"{what} must be finite, and not negative.")
        return error

    def factors(self) -> SpectrumFactors:
        """The spectrum in every prescription of `methods`, with its factors."""
        prescriptions = self.methods.prescriptions
        twin = np.stack([self.twin_power(prescription) for prescription in prescriptions], axis=1)
        # The matched boost takes all its ratios from HMcode.
        distinct = prescriptions[:1] if self.methods.matched else prescriptions
        boost = np.stack([self.boost(prescription) for prescription in distinct], axis=1)
        power = positive(twin * boost, "The nonlinear spectrum")
        return SpectrumFactors(power, boost, self.boost_error(), self._own_feedback)
