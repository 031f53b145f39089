"""A spectrum's bins or data sets on the sky, as the same kind of thing to forecast for."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np
from scipy.linalg import block_diag

from bacon_core.builtin import LCDM
from bacon_core.data.data import Data
from bacon_core.data.layout import AnyLayout
from bacon_core.errors import OutOfRangeError, SolverError, UnphysicalError
from bacon_core.likelihood.sky.best_fit import NO_THEORY
from bacon_core.likelihood.sky.setup import SkySetup
from bacon_core.likelihood.spectrum_setup import SpectrumSetup
from bacon_core.prediction.fiducial import fiducial_values
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.spectrum import planck_lcdm
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import ModelClass, Parameters
from bacon_core.theory.priors import Prior


@attrs.frozen(eq=False)
class Signal:
    """What one point of one class would give, in the units of the likelihood's vector.

    Attributes:
        baselines: Without any feedback that may be absent, as [baseline, value].
        feedback: What that feedback adds.
        boost_modes: Of the boost error, as [mode, value].
    """

    baselines: Array
    feedback: Array
    boost_modes: Array


@attrs.frozen(kw_only=True, eq=False)
class Experiment:
    """All that a forecast needs to know of some data.

    Attributes:
        name: That of the data.
        pipeline: Makes the predictions.
        nuisance_priors: Those of the data's own parameters.
        signal: `(class, values) -> Signal`, or None where there is no theory.
        whitening: [value, pull], for the noise and every error that is the same at all points.
        shares: The prior probability of each baseline, with the feedback (True) and without.
        feedback_modes: The relative error of the feedback, as [mode, value].
    """

    name: str
    pipeline: Pipeline
    nuisance_priors: Mapping[str, Prior]
    signal: Callable[[ModelClass, Parameters], Signal | None]
    whitening: Array
    shares: Mapping[bool, Array]
    feedback_modes: Array

    @cached_property
    def shared_priors(self) -> dict[str, Prior]:
        """Those of all but the classes' own parameters."""
        return {**self.pipeline.priors(LCDM), **self.nuisance_priors}

    @cached_property
    def fiducial(self) -> dict[str, float]:
        """The true values of those parameters."""
        return fiducial_values(self.pipeline, self.shared_priors)

    def is_viable(self, model_class: ModelClass, values: Parameters) -> bool:
        """Whether the theory accepts a point. A solver's failure there does not say otherwise."""
        try:
            self.pipeline.predict(model_class, values, np.random.default_rng(0)).power(0.1, 0.5)
        except (SolverError, OutOfRangeError):
            return True
        except UnphysicalError:
            return False
        return True


def typical_data(layout: AnyLayout) -> Data:
    """Planck's LCDM on the bins of a `layout`, against which its noise is judged."""
    return Data(name=layout.name, layout=layout, values=layout.observable(planck_lcdm()))


def of_a_spectrum(setup: SpectrumSetup) -> Experiment:
    """The experiment that measures ln P in the bins of a `setup`."""
    measurement = setup.measurement
    used = measurement.used.ravel()

    def signal(model_class: ModelClass, values: Parameters) -> Signal | None:
        models = setup.problem(model_class).solve_at(values)
        if not models.valid[0]:
            return None
        boost_modes = models.boost_rms * measurement.theory_error.boost_modes[used].T
        return Signal(models.gravity_only[0], models.ln_feedback[0], boost_modes)

    return Experiment(
        name=setup.data.layout.name,
        pipeline=setup.pipeline,
        nuisance_priors={},
        signal=signal,
        whitening=measurement.likelihood.whitening,
        shares=setup.problem(LCDM).shares,
        feedback_modes=measurement.theory_error.feedback_modes[used].T,
    )


def of_the_sky(setup: SkySetup, classes: Sequence[ModelClass]) -> Experiment:
    """The experiment that measures the joined vector of a `setup`, for these `classes`."""
    models = {item.name: setup.model(item) for item in [LCDM, *classes]}

    def signal(model_class: ModelClass, values: Parameters) -> Signal | None:
        model = models[model_class.name]
        try:
            theory = model.theory(model.predict(values), values)
        except NO_THEORY:
            return None
        vector, modes = (np.hstack(parts) for parts in zip(*theory.values(), strict=True))
        return Signal(vector[None], np.zeros_like(vector), modes)

    return Experiment(
        name=setup.data.name,
        pipeline=models[LCDM.name].pipeline,
        nuisance_priors=setup.nuisance_priors,
        signal=signal,
        whitening=block_diag(*(noise.whitening.T for noise in setup.noise.values())),
        shares={False: np.ones(1)},
        feedback_modes=np.zeros((0, setup.data.size)),
    )
