"""The one pipeline that every class goes through, set up from a user's settings."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

import attrs
import numpy as np

from bacon_core import registry
from bacon_core.errors import POINT_ERRORS, BaconError, PluginError, UnphysicalError, unknown_name
from bacon_core.extras import import_extra
from bacon_core.prediction.methods import Methods
from bacon_core.prediction.nonlinear import SpectrumFactors
from bacon_core.prediction.parameters import by_known_names, cosmology_of, with_changes
from bacon_core.prediction.prediction import Prediction
from bacon_core.prediction.predictions import Predictions
from bacon_core.settings import Settings
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Feedback, ModelClass, Parameters, Prescription
from bacon_core.theory.cosmology import COSMOLOGICAL_PARAMETERS, S8_PIVOT, require_usual_unit
from bacon_core.theory.grids import DATASET_K
from bacon_core.theory.prior_sets import DEFAULT_PRIOR_SET, PRIOR_SETS, WIDE_PRIOR_SETS
from bacon_core.theory.priors import Fixed, Prior

log = logging.getLogger("bacon")

DEFAULT_FEEDBACK = "flexible"
# A prescription's exact code goes by that prescription's name.
_EXACT_STAGES = ("camb", "class", "react")


def _feedback_models(settings: Settings, default: str) -> tuple[Feedback, ...]:
    if settings.feedback is not None:
        return registry.feedback_models.select(settings.feedback) if settings.feedback else ()
    # A prior on a feedback model's parameter would be lost on any other model.
    given = {name.lower() for name in settings.priors}
    names = sorted(registry.feedback_models.names(), key=lambda name: name != default)
    for model in map(registry.feedback_models.get, names):
        if given & {name.lower() for name in model.priors}:
            if model.name != default:
                log.info("Using the feedback model '%s', whose priors are given.", model.name)
            return (model,)
    if default in names:
        return registry.feedback_models.select(default)
    log.warning(
        "No plugin offers the feedback model '%s', so these spectra have no feedback. In a "
        "checkout of BaCoN, run: pip install ./plugins/baryons",
        default,
    )
    return ()


def _parameter_names(owners: Iterable[object]) -> list[str]:
    """Every name that a prior may be given for."""
    names = list(COSMOLOGICAL_PARAMETERS)
    for owner in owners:
        if isinstance(owner, Feedback | ModelClass):
            names += owner.priors
        if isinstance(owner, ModelClass):
            names += [f"{owner.name}.{name}" for name in owner.priors]
    return names


@attrs.frozen(eq=False)
class Pipeline:
    """Settings with their names resolved. Make one with `Pipeline.create`."""

    settings: Settings
    prescriptions: tuple[Prescription, ...]
    feedbacks: tuple[Feedback, ...]

    @classmethod
    def create(
        cls,
        settings: Settings,
        prescriptions: str | Iterable[str | Prescription] | None,
        classes: Iterable[ModelClass],
        default_feedback: str = DEFAULT_FEEDBACK,
    ) -> "Pipeline":
        """Resolve names, and refuse at once whatever would fail later.

        Args:
            settings: The user's choices.
            prescriptions: The nonlinear formulas to compute; None for all that are installed.
            classes: The classes that will go through it.
            default_feedback: The feedback model, if the settings name none.
        """
        classes = list(classes)
        feedbacks = _feedback_models(settings, default_feedback)
        installed = [part for plugin in registry.plugins() for part in plugin.components]
        names = _parameter_names([*classes, *feedbacks, *installed])
        priors = by_known_names("parameter", settings.priors, names)
        settings = attrs.evolve(settings, priors=priors)
        pipeline = cls(settings, registry.prescriptions.select(prescriptions), feedbacks)
        pipeline._require_exact_codes(classes)
        return pipeline

    def _require_exact_codes(self, classes: list[ModelClass]) -> None:
        exact = self.settings.exact
        if "class" in exact:
            import_extra("classy", "class")
        for code in sorted(set(exact) - set(_EXACT_STAGES)):
            self._require_exact_prescription(code)
        if "ee2" in exact and registry.prescriptions.get("ee2") in self.prescriptions:
            from bacon_core.physics.prescriptions.ee2 import load_emulator

            load_emulator()
        if "react" in exact:
            from bacon_core.physics.reaction.react_code import require_pyreact

            require_pyreact()
            for model_class in classes:
                if model_class.has_dynamics and not (model_class.react or model_class.reaction):
                    raise PluginError(f"Class '{model_class.name}' has no name in ReACT.")

    def _require_exact_prescription(self, name: str) -> None:
        in_use = [item.name for item in self.prescriptions if item.exact]
        installed = map(registry.prescriptions.get, registry.prescriptions.names())
        offered = [*in_use, *(item.name for item in installed if item.exact)]
        if name not in offered:
            raise BaconError(unknown_name("exact code", name, [*_EXACT_STAGES, *offered]))
        if name not in in_use:
            raise BaconError(f"--exact {name} applies only to the prescription {name}.")

    @cached_property
    def k(self) -> Array:
        """The wavenumbers of its spectra, in h/Mpc."""
        return DATASET_K if self.settings.k is None else np.array(self.settings.k)

    @cached_property
    def z(self) -> Array:
        """Their redshifts."""
        return np.array(self.settings.redshifts)

    @property
    def prior_set(self) -> str:
        """The name of the cosmology's priors, before the user's changes."""
        return self.settings.prior_set or DEFAULT_PRIOR_SET

    @cached_property
    def methods(self) -> Methods:
        """The code of each stage, with the first of the feedback models."""
        matched = self.settings.boost == "matched"
        return Methods(
            prescriptions=self.prescriptions,
            hmcode=registry.prescriptions.get("hmcode"),
            feedback=next(iter(self.feedbacks), None),
            matched=matched,
            calibrated=matched and self.settings.calibrated is not False,
            exact=self.settings.exact,
        )

    def priors(self, model_class: ModelClass) -> dict[str, Prior]:
        """The priors of the cosmology, the feedback and `model_class`, with the user's changes."""
        return dict(self._priors_of(model_class))

    @cached_property
    def _priors_of(self) -> Callable[[ModelClass], dict[str, Prior]]:
        return cache(self._merged_priors)

    def _merged_priors(self, model_class: ModelClass) -> dict[str, Prior]:
        priors = dict(PRIOR_SETS[self.prior_set])
        owners: list[Feedback | ModelClass] = [*self.feedbacks, model_class]
        for owner in owners:
            if shared := set(priors) & set(owner.priors):
                raise PluginError(f"'{owner.name}' reuses the parameter name {min(shared)}.")
            priors.update(owner.priors)
            if self.prior_set in WIDE_PRIOR_SETS:
                priors.update(owner.wide_priors)
        if self.prior_set == "paper":
            priors.update(model_class.paper_priors)
        changes = dict(self.settings.priors)
        if not self.settings.neutrinos:
            changes["m_nu"] = Fixed(0)
        for name in model_class.priors:
            if f"{model_class.name}.{name}" in changes:
                changes[name] = changes[f"{model_class.name}.{name}"]
        return with_changes(priors, changes)

    def central_values(self, model_class: ModelClass) -> dict[str, float]:
        """The value that each parameter of `model_class` takes if a user leaves it out.

        It is the centre of its prior. The class's own parameters take the centres of the set
        "paper" whatever the set is, so a class with a strength that is left out stays LCDM.
        """
        paper = attrs.evolve(self, settings=attrs.evolve(self.settings, prior_set="paper"))
        own = {name: paper.priors(model_class)[name] for name in model_class.priors}
        return {name: prior.centre for name, prior in (self.priors(model_class) | own).items()}

    def predict(
        self,
        model_class: ModelClass,
        values: Parameters,
        rng: np.random.Generator,
        feedback: Feedback | None = None,
    ) -> Prediction:
        """One class at one point.

        Args:
            model_class: The class.
            values: A value for each of its `priors`.
            rng: Where a filter class takes its random numbers.
            feedback: One of `feedbacks`; by default the first.
        """
        batch = self.predict_many(model_class, [values], [rng], feedback)
        if batch.errors:
            raise batch.errors[0]
        return batch.points[0]

    def predict_many(
        self,
        model_class: ModelClass,
        values: Sequence[Parameters],
        rngs: Sequence[np.random.Generator] | None = None,
        feedback: Feedback | None = None,
    ) -> Predictions:
        """One class at many points. Each has its own `values` and `rngs`, as for `predict`."""
        batch = self.with_nominal_amplitudes(model_class, values, rngs, feedback)
        for name in ("sigma8", "S8"):
            if values and name in values[0]:
                _rescale_amplitudes(batch, name)
        return batch

    def with_nominal_amplitudes(
        self,
        model_class: ModelClass,
        values: Sequence[Parameters],
        rngs: Sequence[np.random.Generator] | None = None,
        feedback: Feedback | None = None,
    ) -> Predictions:
        """`predict_many`, but A_s keeps a nominal value where sigma8 or S8 stands in for it."""
        methods = attrs.evolve(self.methods, feedback=feedback) if feedback else self.methods
        feedback_names = methods.feedback.priors if methods.feedback else ()
        batch = Predictions(model_class, values)
        streams = rngs or [np.random.default_rng(0)] * len(values)
        for row, (point, rng) in enumerate(zip(values, streams, strict=True)):
            try:
                batch.points[row] = Prediction(
                    model_class=model_class,
                    cosmology=cosmology_of(point),
                    parameters={name: point[name] for name in model_class.priors},
                    feedback_parameters={name: point[name] for name in feedback_names},
                    methods=methods,
                    rng=rng,
                )
            except POINT_ERRORS as error:
                batch.set_aside(row, error)
        return batch

    def compute(
        self,
        model_class: ModelClass,
        values: Parameters,
        rng: np.random.Generator,
        feedback: Feedback | None = None,
    ) -> SpectrumFactors:
        """The nonlinear spectra on the pipeline's grid, for the arguments of `predict`."""
        return self.predict(model_class, values, rng, feedback).factors(self.k, self.z)


def _rescale_amplitudes(batch: Predictions, name: str) -> None:
    """Rescale each A_s so that sigma8 or S8, whichever `name` says, has the wanted value."""

    def require_sensible(row: int, _nominal: Prediction) -> None:
        wanted = batch.values[row][name]
        require_usual_unit(name, wanted)
        if not wanted > 0:
            raise UnphysicalError(f"{name} must be positive, not {wanted:g}.")

    def rescaled(row: int, nominal: Prediction) -> Prediction:
        cosmology = nominal.cosmology
        found = sigma8[row] * ((cosmology.Omega_m / S8_PIVOT) ** 0.5 if name == "S8" else 1)
        amplitude = float(cosmology.A_s * (batch.values[row][name] / found) ** 2)
        return attrs.evolve(nominal, cosmology=attrs.evolve(cosmology, A_s=amplitude))

    batch.each(require_sensible)
    sigma8 = batch.sigma8()
    batch.points = batch.each(rescaled)
