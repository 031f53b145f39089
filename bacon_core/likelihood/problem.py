"""One class against one measurement: its exact spectra, and their likelihood."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from bacon_core.builtin import LCDM
from bacon_core.errors import POINT_ERRORS, SolverError
from bacon_core.likelihood.coordinates import Coordinates
from bacon_core.likelihood.gaussian import ScaledModes
from bacon_core.likelihood.measurement import Measurement
from bacon_core.likelihood.straight import StraightCoordinates
from bacon_core.likelihood.summary import DERIVED
from bacon_core.prediction.blame import failure
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.theory_error.log_spectra import LogSpectra
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.spectra import LinearSpectrum

_STEP = 0.01
_VALUES_AT_ONCE = 4_000_000


@attrs.frozen(eq=False)
class Models:
    """A class's spectra at some points, on the measurement's used bins. A rejected point is NaN.

    Attributes:
        gravity_only: ln P without feedback, as [point, baseline, bin].
        boost_rms: The rms error of ln P from the boost, as [point, bin].
        ln_feedback: ln S, as [point, bin].
        ln_derived: ln of the `DERIVED` parameters, as [point, parameter].
    """

    gravity_only: Array
    boost_rms: Array
    ln_feedback: Array
    ln_derived: Array

    @property
    def valid(self) -> Array:
        """For each point, whether the theory accepts it."""
        return np.isfinite(self.boost_rms[:, 0] + self.ln_feedback[:, 0])

    def take(self, rows: Array) -> "Models":
        """The points in `rows`."""
        return Models(*(part[rows] for part in attrs.astuple(self, recurse=False)))

    @classmethod
    def join(cls, several: Sequence["Models"]) -> "Models":
        """The points of `several`, one after another."""
        parts = zip(*(attrs.astuple(models, recurse=False) for models in several), strict=True)
        return cls(*map(np.concatenate, parts))

    def ln_power(self, baryons: bool) -> Array:
        """ln P[point, baseline, bin], with the feedback of the `baryons` or without."""
        return self.gravity_only + self.ln_feedback[:, None] if baryons else self.gravity_only


@attrs.frozen
class Component:
    """One term of the evidence: the index of a baseline, with the baryons' feedback or without."""

    baseline: int
    baryons: bool


@attrs.frozen(eq=False)
class Problem:
    """Points are arrays [point, coordinate], in the class's `coordinates`."""

    pipeline: Pipeline
    model_class: ModelClass
    measurement: Measurement

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.model_class, self.pipeline.priors(self.model_class))

    @cached_property
    def straight(self) -> StraightCoordinates:
        return StraightCoordinates(self.coordinates)

    @cached_property
    def shares(self) -> dict[bool, Array]:
        """The prior probability of each baseline, for each state of the baryons that can occur."""
        with_feedback, without = self.measurement.theory_error.shares.T
        if not self.pipeline.feedbacks:
            return {False: with_feedback + without}
        return {True: with_feedback, False: without} if without.any() else {True: with_feedback}

    @property
    def points_at_once(self) -> int:
        """How many points' spectra to hold at a time."""
        per_point = len(self.measurement.theory_error.baselines) * self.measurement.used.sum()
        return max(1, _VALUES_AT_ONCE // int(per_point))

    def in_parts(self, points: Array) -> list[Array]:
        """The `points`, in as few parts as fit in memory."""
        return np.array_split(points, -(-len(points) // self.points_at_once))

    def solve(self, points: Array) -> Models:
        """The exact spectra at the `points`."""
        return Models.join([self._solve_one(point) for point in points])

    def _solve_one(self, point: Array) -> Models:
        try:
            values = self.coordinates.values(point)
        except POINT_ERRORS:
            return self._rejected
        except Exception as error:
            raise failure(self.model_class, {}, error) from error
        return self.solve_at(values)

    @cached_property
    def _rejected(self) -> Models:
        nothing = np.full((1, self.measurement.used.sum()), np.nan)
        count = len(self.measurement.theory_error.baselines)
        baselines = np.repeat(nothing[:, None], count, axis=1)
        return Models(baselines, nothing, nothing, np.full((1, len(DERIVED)), np.nan))

    def solve_at(self, values: Parameters) -> Models:
        """The exact spectra of one point, from the `values` of all its parameters."""
        used = self.measurement.used
        theory_error = self.measurement.theory_error
        try:
            prediction = self.pipeline.predict(self.model_class, values, np.random.default_rng(0))
            factors = prediction.factors(self.pipeline.k, self.pipeline.z)
            derived = [prediction.sigma8, prediction.S8, prediction.cosmology.Omega_m]
        except POINT_ERRORS:
            return self._rejected
        except Exception as error:
            raise failure(self.model_class, values, error) from error
        average = self.measurement.observable.average
        parts = attrs.astuple(factors, recurse=False)
        spectra = LogSpectra.of(*(average(part)[None] for part in parts))
        return Models(
            gravity_only=theory_error.on_baselines(spectra.gravity_only)[..., used],
            boost_rms=spectra.boost_rms[:, used],
            ln_feedback=spectra.ln_feedback[:, used],
            ln_derived=np.log([derived]),
        )

    def is_viable(self, point: Array) -> bool:
        """Whether the theory accepts a `point`. A solver's failure there does not say otherwise."""
        try:
            values = self.coordinates.values(point)
            self.pipeline.compute(self.model_class, values, np.random.default_rng(0))
        except SolverError:
            return True
        except POINT_ERRORS:
            return False
        return True

    @cached_property
    def direct(self) -> Array:
        """Which coordinates belong to a feedback model that needs no cosmology to be solved."""
        feedback = self.pipeline.methods.feedback
        names = feedback.priors if feedback and not feedback.uses_cosmology else ()
        return np.array([name in names for name in self.coordinates.free], dtype=bool)

    @cached_property
    def _centres(self) -> dict[str, float]:
        return {name: prior.centre for name, prior in self.coordinates.priors.items()}

    @cached_property
    def _any_linear_spectrum(self) -> LinearSpectrum:
        lcdm = self.pipeline.predict(LCDM, self._centres, np.random.default_rng(0))
        return lcdm.linear_spectrum(self.pipeline.z)

    def direct_feedback(self, points: Array) -> Array:
        """ln S[point, bin] of such a feedback model at the `points`; NaN where it rejects one."""
        (feedback,) = self.pipeline.feedbacks
        names = np.array(self.coordinates.free)[self.direct].tolist()
        values = {name: self._centres[name] for name in feedback.priors}
        linear = self._any_linear_spectrum
        factors = np.empty((len(points), len(self.pipeline.z), len(self.pipeline.k)))
        for row, quantiles in enumerate(
            self.coordinates.quantiles(points)[:, self.direct].tolist()
        ):
            values.update(zip(names, quantiles, strict=True))
            try:
                factors[row] = feedback.factor(linear, values, self.pipeline.k)
            except POINT_ERRORS:
                factors[row] = np.nan
        factors[~((factors > 0) & (factors < np.inf)).all(axis=(1, 2))] = np.nan
        return np.log(self.measurement.observable.average(factors)[:, self.measurement.used])

    def jacobian(self, point: Array, model: Models, weights: Array, baryons: bool) -> Array:
        """d ln P/dy as [bin, coordinate], by finite differences in the `straight` coordinates.

        Args:
            point: Where to take it.
            model: The exact spectra there.
            weights: Of each baseline, in the spectrum to differentiate.
            baryons: Whether that spectrum has feedback.
        """

        def secant(column: int, step: float) -> Array:
            y = self.straight.from_gaussian(point)
            y[column] += step
            moved = self.straight.to_gaussian(y)
            if self.direct[column]:
                before, after = self.direct_feedback(np.array([point, moved]))
                return baryons * (after - before) / step
            change = self._solve_one(moved).ln_power(baryons) - model.ln_power(baryons)
            return weights @ change[0] / step

        jacobian = np.empty((model.boost_rms.size, len(point)))
        for column in range(len(point)):
            step = -_STEP if point[column] > 0 else _STEP  # Away from the nearer limit.
            slope = secant(column, step)
            if np.isnan(slope).any():  # Beside a rejected region, look the other way.
                slope = secant(column, -step)
            jacobian[:, column] = np.nan_to_num(slope)
        return jacobian

    def errors(self, models: Models, baryons: bool) -> list[ScaledModes]:
        """The errors that scale with the `models`: their boost's, and that of the `baryons`."""
        used = self.measurement.used.ravel()
        theory_error = self.measurement.theory_error
        errors = [ScaledModes(models.boost_rms, theory_error.boost_modes[used])]
        if baryons:
            errors.append(ScaledModes(models.ln_feedback, theory_error.feedback_modes[used]))
        return errors

    def error_modes(self, model: Models, baryons: bool) -> Array:
        """The same errors for a single `model`, as [bin, mode]."""
        return np.hstack([error.of_model(0) for error in self.errors(model, baryons)])

    def ln_terms(self, models: Models, baryons: bool, baselines: Array | None = None) -> Array:
        """ln(prior share x likelihood) as [point, baseline]. It is -inf at a rejected point.

        Args:
            models: The spectra.
            baryons: Whether their feedback counts.
            baselines: The indices of those that the `models` hold; by default all.
        """
        shares = self.shares[baryons] if baselines is None else self.shares[baryons][baselines]
        terms = np.full(models.gravity_only.shape[:2], -np.inf)
        valid = np.flatnonzero(models.valid)
        likelihood = self.measurement.likelihood
        for start in range(0, len(valid), self.points_at_once):
            rows = valid[start : start + self.points_at_once]
            kept = models.take(rows)
            terms[rows] = likelihood.ln_likelihood(
                kept.ln_power(baryons), self.errors(kept, baryons)
            )
        with np.errstate(divide="ignore"):  # A share may be 0.
            return terms + np.log(shares)
