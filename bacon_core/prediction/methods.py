"""Which code computes each stage of a prediction."""

import attrs
import numpy as np

from bacon_core.physics.linear import table
from bacon_core.physics.linear.camb_code import camb_spectra
from bacon_core.physics.linear.class_code import class_spectra
from bacon_core.physics.linear.smooth import linear_spectrum
from bacon_core.physics.tables import holds, require_in_range
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Feedback, NonlinearCall, Prescription, Ranges
from bacon_core.theory.cosmology import Cosmologies, Cosmology, parameters_of
from bacon_core.theory.spectra import LinearSpectrum, ReactionInputs

_BOLTZMANN_CODES = {"camb": camb_spectra, "class": class_spectra}
_BOLTZMANN_K_MAX = 50.0  # h/Mpc


@attrs.frozen
class Formula:
    """A prescription's `code`, applied to a batch. If it is not `batched`, it takes one point."""

    code: NonlinearCall
    batched: bool

    def __call__(self, linear: LinearSpectrum, k: Array) -> Array:
        """P[point, z, k] in (Mpc/h)^3, from a batch of `linear` spectra, at `k` in h/Mpc."""
        if self.batched:
            return self.code(linear, k)
        return np.array([self.code(one, k) for one in linear.each()])


@attrs.frozen(eq=False)
class StageRange:
    """The cosmologies that one stage accepts, and its name."""

    limits: Ranges
    stage: str


@attrs.frozen(kw_only=True, eq=False)
class Methods:
    """The choices that all the classes of one job share.

    Attributes:
        prescriptions: Formulas for nonlinear LCDM. The first is the default.
        hmcode: The prescription whose ratios carry neutrinos and the boost.
        feedback: The model of baryonic feedback, if any.
        matched: Whether one loop sets the boost on large scales. If not, it is the paper's.
        calibrated: Whether a class may correct its boost toward simulations.
        exact: The names of the slow codes that replace fast stages.
    """

    prescriptions: tuple[Prescription, ...]
    hmcode: Prescription
    feedback: Feedback | None
    matched: bool
    calibrated: bool
    exact: tuple[str, ...]

    @property
    def _boltzmann_code(self) -> str | None:
        return next((code for code in _BOLTZMANN_CODES if code in self.exact), None)

    def ranges(self, spans: Ranges) -> list[StageRange]:
        """The range of each stage that spectra go through, for these `spans` of the parameters."""
        ranges = [StageRange(item.ranges, item.name) for item in self.prescriptions]
        if self._boltzmann_code is None:
            ranges.insert(0, StageRange(table.table_for(spans).ranges, table.OWNER))
        return ranges

    def advice_for(self, spans: Ranges) -> str:
        """Words for all the options that these `spans` of the cosmological parameters need."""
        options = []
        if self._boltzmann_code is None and not holds(table.table_for(spans).ranges, spans):
            options.append("--exact camb")
        usable = [item.name for item in self.prescriptions if holds(item.ranges, spans)]
        if len(usable) < len(self.prescriptions):
            options.append(f"--prescription {','.join(usable) or self.hmcode.name}")
        return f"use {' '.join(options)}"

    def require_in_range(self, cosmologies: Cosmologies) -> None:
        """Refuse, by name, a parameter of one of the `cosmologies` that a stage does not accept."""
        for cosmology in self._doubtful(cosmologies):
            point = {name: (value, value) for name, value in parameters_of(cosmology).items()}
            for accepted in self.ranges(point):
                if not holds(accepted.limits, point):
                    advice = f"For this cosmology, {self.advice_for(point)}"
                    require_in_range(cosmology, accepted.limits, accepted.stage, advice)

    def _doubtful(self, cosmologies: Cosmologies) -> list[Cosmology]:
        """The `cosmologies`, unless the stages accept the whole span of the batch."""
        named = parameters_of(cosmologies)
        values = np.array(list(named.values())).reshape(len(named), -1)
        spans = dict(zip(named, zip(values.min(1), values.max(1), strict=True), strict=True))
        is_accepted = all(holds(accepted.limits, spans) for accepted in self.ranges(spans))
        return [] if is_accepted else cosmologies.each

    def linear_lcdm(self, cosmologies: Cosmologies, z: Array) -> ReactionInputs:
        """The linear spectra of LCDM with these `cosmologies`, at the redshifts `z`."""
        if self._boltzmann_code is None:
            total, cold = table.table_spectra(cosmologies, z)
            return ReactionInputs(total, cold, cold)
        rows = []
        for cosmology in cosmologies.each:
            k, *powers = _BOLTZMANN_CODES[self._boltzmann_code](cosmology, z, _BOLTZMANN_K_MAX)
            rows.append([linear_spectrum(cosmology, z, k, power).power for power in powers])
        total, cold = (LinearSpectrum(cosmologies, z, np.array(p)) for p in zip(*rows, strict=True))
        return ReactionInputs(total, cold, cold)

    def baseline_formula(self, prescription: Prescription) -> Formula:
        """The formula that gives massless LCDM in a `prescription`."""
        if prescription.exact and prescription.name in self.exact:
            return Formula(prescription.exact, batched=False)
        return Formula(prescription.nonlinear, prescription.batched)

    def ratio_formula(self, prescription: Prescription) -> Formula:
        """The formula for ratios of pseudo spectra that goes with a `prescription`."""
        chosen = prescription if prescription.any_spectrum and not self.matched else self.hmcode
        return Formula(chosen.nonlinear, chosen.batched)
