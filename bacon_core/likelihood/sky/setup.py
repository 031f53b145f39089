"""All that the classes of one job on the sky share: priors, physics and noise."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from bacon_core import registry
from bacon_core.builtin import LCDM
from bacon_core.data.sky_data import SkyData
from bacon_core.datasets.job import Job
from bacon_core.errors import BaconError, UnservedError
from bacon_core.likelihood.sky.best_fit import NO_THEORY, best_point
from bacon_core.likelihood.sky.model import Noise, SkyModel
from bacon_core.likelihood.sky.scale_cuts import with_harmless_scales
from bacon_core.prediction.fiducial import fiducial_values
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.prior_ranges import PriorSpans
from bacon_core.prediction.served import refusal_over_prior, served_classes
from bacon_core.settings import Settings, describe_priors
from bacon_core.theory.components import ModelClass, Parameters, Prescription
from bacon_core.theory.error_sizes import DEFAULT_THEORY_ERROR
from bacon_core.theory.prior_sets import DEFAULT_SKY_PRIOR_SET
from bacon_core.theory.priors import Prior

log = logging.getLogger("bacon")

PRESCRIPTION = "hmcode"
FEEDBACK = "hmcode"


@attrs.frozen(kw_only=True, eq=False)
class SkySetup:
    """What a worker needs to build the `SkyModel` of any class. The fields are that class's."""

    job: Job
    data: SkyData
    nuisance_priors: dict[str, Prior]
    noise: dict[str, Noise]
    error_scale: float

    def model(self, name: str | ModelClass) -> SkyModel:
        """The model of the class of this `name`, or of a class outside the job."""
        pipeline, classes = self.job.resolve()
        return SkyModel(
            pipeline=pipeline,
            model_class=classes[name] if isinstance(name, str) else name,
            data=self.data,
            nuisance_priors=self.nuisance_priors,
            noise=self.noise,
            error_scale=self.error_scale,
        )

    def probes(self) -> dict[str, list[float]]:
        """For each class, a few values of chi2, which show any change of its code or the data's."""
        probes: dict[str, list[float]] = {}
        for name in self.job.classes:
            model = self.model(name)
            probes[name] = []
            for offset in (-0.03, 0.02):
                with suppress(*NO_THEORY):
                    values = model.coordinates.values(model.start + offset)
                    chi2 = model.residual(model.predict(values), values).chi2
                    probes[name].append(float(f"{chi2:.5g}"))
        return probes

    def describe(self) -> dict[str, Any]:
        """The data and their nuisance priors, as JSON."""
        marginalised = {
            self.data.full_name(name, parameter): {"mean": mean, "width": variance**0.5}
            for name, one in self.data.sets.items()
            for group in one.observable.marginalised
            for parameter, mean, variance in zip(
                group.names, group.mean.tolist(), np.diag(group.covariance).tolist(), strict=True
            )
        }
        return {
            "name": self.data.name,
            "values": {name: len(one.values) for name, one in self.data.sets.items()},
            "checksum": self.data.checksum,
            "sampled": describe_priors(self.nuisance_priors),
            "marginalised": marginalised,
        }


def one_prescription(
    given: str | Prescription | Iterable[str | Prescription] | None,
) -> str | Prescription:
    """The prescription that is `given`, or the surveys' own."""
    wanted = [given] if isinstance(given, Prescription) else given
    items = registry.prescriptions.select(wanted or PRESCRIPTION)
    if len(items) != 1:
        raise BaconError("With --data, give one prescription.")
    return items[0]


def set_up(
    data: SkyData,
    classes: Sequence[ModelClass],
    settings: Settings,
    prescription: str | Prescription,
    *,
    error_size: float,
    seed: int,
    leave_out_unserved: bool,
) -> SkySetup:
    """Apply the defaults for survey data, and refuse whatever would fail later.

    Args:
        data: The data sets.
        classes: Those to compare.
        settings: The user's choices. Their priors may include those of nuisance parameters.
        prescription: The formula for nonlinear LCDM.
        error_size: That of the boost error: 0.05 is standard, and 0 is none.
        seed: Of every random number.
        leave_out_unserved: Whether a class that some set cannot serve is left out, with a notice.
            If not, it is refused.
    """
    nuisance, priors = data.split(settings.priors)
    if fixed := sorted(nuisance.keys() - data.priors.keys()):
        raise BaconError(
            f"{fixed[0]} is marginalised analytically. To change its prior, describe the data set "
            "in a TOML file of your own."
        )
    prior_set = settings.prior_set or DEFAULT_SKY_PRIOR_SET
    settings = attrs.evolve(settings, priors=priors, prior_set=prior_set)
    if not data.needs_spectra:
        settings = attrs.evolve(settings, feedback=())
    pipeline = Pipeline.create(settings, [prescription], classes, FEEDBACK)
    spans = PriorSpans.of(pipeline)
    if "linear" in data.tables_needed:
        spans.require_spectra(pipeline)
    if "recombination" in data.tables_needed:
        spans.require_sound_horizon()
    if len(pipeline.feedbacks) > 1:
        raise BaconError("A fit takes one feedback model; choose it with --feedback.")
    if leave_out_unserved and data.needs_spectra:
        for item in (item for item in classes if item.screened_lensing):
            log.warning(
                "Leaving out %s, whose screened lensing would cut the shear of every class. Name "
                "it in --classes to fit it.",
                item.name,
            )
        classes = [item for item in classes if not item.screened_lensing]
    data = with_harmless_scales(data, [(item, pipeline.priors(item)) for item in classes])
    setup = SkySetup(
        job=Job.create(pipeline, classes, seed),
        data=data,
        nuisance_priors=data.priors | nuisance,
        noise={name: Noise.of(one.covariance) for name, one in data.sets.items()},
        error_scale=error_size / DEFAULT_THEORY_ERROR,
    )
    served = served_classes(classes, lambda item: _refusal(setup.model(item)), leave_out_unserved)
    return attrs.evolve(setup, job=Job.create(pipeline, served, seed))


def _refusal(model: SkyModel) -> UnservedError | None:
    """Why the data cannot be computed for a class, if that is so over most of its prior.

    The shared parameters stay at Planck's values, since much of a wide prior is unphysical.
    """
    own = {name: model.coordinates.priors[name] for name in model.model_class.priors}
    shared = fiducial_values(model.pipeline, model.coordinates.priors)

    def compute(values: Parameters) -> None:
        point = {**shared, **values}
        model.theory(model.predict(point), point)

    return refusal_over_prior(model.model_class, own, compute)


def with_marginalised_nuisance(setup: SkySetup) -> SkySetup:
    """The `setup` with C + T T^T as each set's covariance.

    A column of T is the theory's change for one sigma of one independent combination of nuisance
    parameters. It is taken once, at LCDM's best fit, so that every class has the same covariance.
    """
    data = setup.data
    if not any(one.observable.marginalised for one in data.sets.values()):
        return setup
    model = setup.model(LCDM)
    values = model.coordinates.values(best_point(model, model.start))
    prediction = model.predict(values)
    noise = {}
    for name, one in data.sets.items():
        covariance = one.covariance.copy()
        centre = data.nuisance_of(name, values)
        for group in one.observable.marginalised:
            for step in np.linalg.cholesky(group.covariance).T:
                up, down = (
                    one.observable(prediction, centre | dict(zip(group.names, moved, strict=True)))
                    for moved in (group.mean + step, group.mean - step)
                )
                covariance += np.outer(up - down, up - down) / 4
        noise[name] = Noise.of(covariance)
    return attrs.evolve(setup, noise=noise)
