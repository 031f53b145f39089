"""One class against data on the sky: its theory vectors, and their likelihood."""

from collections.abc import Mapping
from functools import cached_property

import attrs
import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri

from bacon_core.data.sky_data import SkyData
from bacon_core.errors import SolverError, UnservedError
from bacon_core.likelihood.coordinates import Coordinates
from bacon_core.prediction.blame import blamed_on
from bacon_core.prediction.fiducial import fiducial_values, fraction_below
from bacon_core.prediction.nonlinear import SpectrumFactors
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.prediction import Prediction
from bacon_core.prediction.theory_error.model import boost_modes_at
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.observables import SpectrumObservable
from bacon_core.theory.priors import Prior

BOOST_MODES = 8
"""Of the boost error. Projection along the line of sight averages the finer ones away."""

# A point whose distances miss by this much more than chi2 = N is not worth a spectrum.
_HOPELESS_CHI2 = 300.0
# It is given this in place of the spectra's chi2, so that it ranks below every other.
_UNSEEN_CHI2 = 1e6
# A search starts at least this share of a prior away from its limits.
_NEAREST_START = 0.02


@attrs.frozen(eq=False)
class Noise:
    """A set's covariance C, as a `whitening` W with W^T W = C^-1, and -ln det(2 pi C)/2."""

    whitening: Array
    ln_peak: float

    @classmethod
    def of(cls, covariance: Array) -> "Noise":
        factor = np.linalg.cholesky(covariance)
        whitening = solve_triangular(factor, np.eye(len(factor)), lower=True)
        return cls(whitening, -float(np.log(2 * np.pi * np.diag(factor) ** 2).sum()) / 2)


@attrs.frozen(eq=False)
class Residual:
    """Data minus theory as independent `pulls` of unit variance, and ln L at zero pulls."""

    pulls: Array
    ln_peak: float

    @property
    def chi2(self) -> float:
        return float(self.pulls @ self.pulls)

    @property
    def ln_likelihood(self) -> float:
        return self.ln_peak - self.chi2 / 2


@attrs.frozen(kw_only=True, eq=False)
class SkyModel:
    """One class, and the data that it is to explain.

    Attributes:
        pipeline: Makes its predictions.
        model_class: The class.
        data: The data sets.
        nuisance_priors: Of their sampled nuisance parameters, with the user's changes.
        noise: Of each set, with whatever is marginalised analytically.
        error_scale: The boost error over its standard size.
    """

    pipeline: Pipeline
    model_class: ModelClass
    data: SkyData
    nuisance_priors: Mapping[str, Prior]
    noise: Mapping[str, Noise]
    error_scale: float

    @cached_property
    def coordinates(self) -> Coordinates:
        priors = {**self.pipeline.priors(self.model_class), **self.nuisance_priors}
        return Coordinates(self.model_class, priors)

    @cached_property
    def start(self) -> Array:
        """The point from which searches start: Planck's cosmology, and the class's LCDM limit.

        The middle of a wide prior may be unphysical, with Omega_m above 1.
        """
        priors = self.coordinates.priors
        values = fiducial_values(self.pipeline, priors) | dict(self.model_class.lcdm_limit or {})
        fractions = [fraction_below(priors[name], values[name]) for name in self.coordinates.free]
        return ndtri(np.clip(fractions, _NEAREST_START, 1 - _NEAREST_START))

    @cached_property
    def _boost_modes(self) -> dict[str, Array]:
        """[mode, z, k] on the grid of each set that needs a spectrum."""
        return {
            name: self.error_scale * boost_modes_at(one.observable.k, one.observable.z, BOOST_MODES)
            for name, one in self.data.sets.items()
            if isinstance(one.observable, SpectrumObservable)
        }

    def predict(self, values: Parameters) -> Prediction:
        """The class at these `values`."""
        with blamed_on(self.model_class, values):
            return self.pipeline.predict(self.model_class, values, np.random.default_rng(0))

    def theory(
        self, prediction: Prediction, values: Parameters, names: list[str] | None = None
    ) -> dict[str, tuple[Array, Array]]:
        """Each set's theory vector, and its change [mode, value] for each mode of the boost error.

        Args:
            prediction: The class at one point.
            values: Those of the nuisance parameters. Any that is missing has its central value.
            names: The sets wanted; by default all.
        """
        spectra: dict[tuple[bytes, bytes], SpectrumFactors] = {}
        result = {}
        for name in self.data.sets if names is None else names:
            try:
                with blamed_on(self.model_class, values):
                    vectors = self._vectors(name, prediction, values, spectra)
            except UnservedError as error:
                raise UnservedError(f"{name} cannot be used. {error}") from error
            if not np.isfinite(vectors).all():
                raise SolverError(f"The theory of {name} is not finite.")
            changes = np.zeros((BOOST_MODES, vectors.shape[1]))
            result[name] = vectors[0], vectors[1:] - vectors[0] if len(vectors) > 1 else changes
        return result

    def _vectors(
        self,
        name: str,
        prediction: Prediction,
        values: Parameters,
        spectra: dict[tuple[bytes, bytes], SpectrumFactors],
    ) -> Array:
        """The theory, and then that with each mode of the boost error, if there is any."""
        observable = self.data.sets[name].observable
        nuisance = self.data.nuisance_of(name, values)
        if not isinstance(observable, SpectrumObservable):
            return np.asarray(observable(prediction, nuisance), float)[None]
        grid = (observable.k.tobytes(), observable.z.tobytes())
        if grid not in spectra:
            spectra[grid] = prediction.factors(observable.k, observable.z)
        factors = spectra[grid]
        power = factors.power[:1]
        errors = factors.boost_error * np.log(factors.boost[0]) * self._boost_modes[name]
        if errors.any():
            power = np.concatenate([power, power * np.exp(errors)])
        return observable.project(prediction, power, nuisance)

    def residual(
        self, prediction: Prediction, values: Parameters, names: list[str] | None = None
    ) -> Residual:
        """The misfit for the arguments of `theory`, with the boost error marginalised.

        That error adds V V^T to the whitened covariance, for its whitened modes V.
        """
        theory = self.theory(prediction, values, names)
        pulls = []
        modes = []
        for name, (vector, changes) in theory.items():
            whitening = self.noise[name].whitening
            pulls.append(whitening @ (self.data.sets[name].values - vector))
            modes.append(whitening @ changes.T if changes.any() else changes.T)
        plain = np.concatenate(pulls)
        ln_peak = sum(self.noise[name].ln_peak for name in theory)
        directions, strength, _ = np.linalg.svd(np.vstack(modes), full_matrices=False)
        absorbed = (1 - (1 + strength**2) ** -0.5) * (plain @ directions)
        return Residual(plain - directions @ absorbed, ln_peak - np.log1p(strength**2).sum() / 2)

    def ln_likelihood(self, prediction: Prediction, values: Parameters) -> float:
        """ln L of all the sets, for a `prediction` and the nuisance parameters' `values`."""
        slow = list(self._boost_modes)
        quick = [name for name in self.data.sets if name not in slow]
        ln_likelihood = 0.0
        if quick:
            residual = self.residual(prediction, values, quick)
            ln_likelihood += residual.ln_likelihood
            if slow and residual.chi2 > len(residual.pulls) + _HOPELESS_CHI2:
                return ln_likelihood - _UNSEEN_CHI2 / 2
        if slow:
            ln_likelihood += self.residual(prediction, values, slow).ln_likelihood
        return ln_likelihood
