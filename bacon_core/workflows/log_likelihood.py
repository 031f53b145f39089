"""The likelihood that `fit` uses, as a function that you can pass to your own sampler."""

from collections.abc import Iterable, Mapping

import attrs
import numpy as np
from numpy.typing import ArrayLike

from bacon_core import registry
from bacon_core.data.data import Data
from bacon_core.data.sky_data import DataSets, load_sky_data
from bacon_core.errors import BaconError, unknown_name
from bacon_core.forward.study import Choices, Prescriptions, parametric_classes, set_up
from bacon_core.inference.exact import ExactLikelihood
from bacon_core.inference.fitting import with_fixed_errors
from bacon_core.prediction.draws import values_at
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.settings import Config, resolve_settings
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Feedback, ModelClass, Parameters
from bacon_core.theory.priors import Prior

_AT_ONCE = 64
_EDGE = 1e-12  # Cumulative prior probabilities are kept at least this far from 0 and 1.


@attrs.frozen(eq=False)
class LogLikelihood:
    """The log-likelihood, ln L, of one class, with the same normalisation as in `fit`.

    Call this object with a value for each parameter in `names`, either as a mapping or as a list in
    that order. It returns ln L as a float, which is -inf where the class has no valid prediction.
    """

    _exact: ExactLikelihood

    @property
    def names(self) -> list[str]:
        """The names of the free parameters, in the order in which their values are listed."""
        return self._exact.model.space.free

    @property
    def priors(self) -> Mapping[str, Prior]:
        """The prior of each parameter by name, including the parameters that are fixed."""
        return self._exact.model.space.priors

    def prior_transform(self, fractions: ArrayLike) -> Array:
        """Convert a point in the unit cube to parameter values, as nested samplers require.

        Args:
            fractions: The cumulative prior probability, from 0 to 1, of each parameter in `names`.

        Returns:
            The parameter values, in the order of `names`.
        """
        inside = np.clip(np.asarray(fractions, float), _EDGE, 1 - _EDGE).tolist()
        named = dict.fromkeys(self.priors, 0.5) | dict(zip(self.names, inside, strict=True))
        values = values_at(self._exact.model.model_class, self.priors, named)
        return np.array([values[name] for name in self.names])

    def __call__(self, point: Parameters | ArrayLike) -> float:
        return float(self.many([point])[0])

    def many(self, points: Iterable[Parameters | ArrayLike]) -> Array:
        """Compute ln L at many points, which is several times faster than a call for each point.

        Args:
            points: The points in parameter space. Each is a mapping from names to values, or a list
                of values in the order of `names`.

        Returns:
            An array with the value of ln L at each point.
        """
        centres = {name: prior.centre for name, prior in self.priors.items()}
        values = [centres | self._named(point) for point in points]
        parts = (values[start : start + _AT_ONCE] for start in range(0, len(values), _AT_ONCE))
        found = (self._exact.of_batch(self._exact.model.predict(part)) for part in parts)
        return np.concatenate([[], *(one.ln_likelihood for one in found)])

    def _named(self, point: Parameters | ArrayLike) -> dict[str, float]:
        if not isinstance(point, Mapping):
            if np.shape(point) != (len(self.names),):
                raise BaconError(
                    "Give one value for each of these parameters, in this order: "
                    f"{', '.join(self.names)}."
                )
            return dict(zip(self.names, np.asarray(point, float).tolist(), strict=True))
        if unknown_names := sorted(point.keys() - self.priors.keys()):
            raise BaconError(unknown_name("parameter", unknown_names[0], self.priors))
        if missing := [name for name in self.names if name not in point]:
            raise BaconError(
                f"No value was given for {', '.join(missing)}. Give a value for every free "
                "parameter, or fix the parameter in the priors of 'config'."
            )
        return dict(point)


def log_likelihood(
    model_class: str | ModelClass,
    data: Data | DataSets,
    *,
    theory_error: float | TheoryError | None = None,
    prescription: Prescriptions = None,
    feedback: str | Feedback | None = None,
    priors: str | None = None,
    config: Config = None,
) -> LogLikelihood:
    """Return the log-likelihood of the data as a function of the parameters of one class.

    The likelihood is marginalised over the theory error, and over every other quantity that `fit`
    integrates out instead of sampling.

    Args:
        model_class: The class, or its name.
        data: Either a spectrum, as the `Data` object that `read_data` returns, or survey data sets
            in any form that `fit` accepts.
        theory_error: The size of the theory error, or a complete `TheoryError`, as in `fit`.
        prescription: The prescriptions for the nonlinear LCDM spectrum, as in `fit`.
        feedback: The model of baryonic feedback, or "none", as in `fit`.
        priors: The name of the prior set. This also decides which quantities are the
            parameters, for example whether the amplitude is A_s or S8.
        config: A `Settings` object, or the path of a TOML settings file.

    Returns:
        A `LogLikelihood`. Call it with parameter values to get ln L. Its attribute `names` lists
        the free parameters, and its method `prior_transform` maps the unit cube to their priors.
    """
    (chosen,) = parametric_classes([registry.model_classes.get(model_class)])
    settings = resolve_settings(config, feedback=feedback, prior_set=priors)
    choices = Choices(settings=settings, prescription=prescription, theory_error=theory_error)
    spectrum, sets = (data, None) if isinstance(data, Data) else (None, data)
    study = with_fixed_errors(set_up(spectrum, load_sky_data(sets).measured(), [chosen], choices))
    return LogLikelihood(ExactLikelihood(study.model(chosen)))
