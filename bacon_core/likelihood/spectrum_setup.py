"""All that the classes of one job on a spectrum share: priors, physics, noise and theory error."""

from collections.abc import Iterable, Sequence

import attrs

from bacon_core.data.data import Data
from bacon_core.errors import BaconError
from bacon_core.likelihood.measurement import Measurement
from bacon_core.likelihood.problem import Problem
from bacon_core.prediction.pipeline import Pipeline
from bacon_core.prediction.prior_ranges import pipeline_for_priors
from bacon_core.prediction.served import classes_with_spectra
from bacon_core.prediction.theory_error.model import TheoryError
from bacon_core.settings import Settings
from bacon_core.theory.components import ModelClass, Prescription

Prescriptions = str | Prescription | Iterable[str | Prescription] | None


@attrs.frozen(eq=False)
class SpectrumSetup:
    """A spectrum, ready to be compared with theories.

    Attributes:
        data: The spectrum and its noise.
        classes: The classes to compare.
        pipeline: It computes spectra on the grid of the data.
        measurement: The data as the likelihood uses them.
    """

    data: Data
    classes: tuple[ModelClass, ...]
    pipeline: Pipeline
    measurement: Measurement

    @classmethod
    def create(
        cls,
        data: Data,
        classes: Sequence[ModelClass],
        settings: Settings,
        prescription: Prescriptions,
        error: TheoryError,
        free_amplitude: bool = False,
        leave_out_unserved: bool = False,
    ) -> "SpectrumSetup":
        """Refuse at once whatever would fail later.

        Args:
            data: The spectrum and its noise.
            classes: Those to compare.
            settings: The user's choices. The data supply the grids.
            prescription: The formulas for nonlinear LCDM; None for all that are installed.
            error: The theory error.
            free_amplitude: Whether a factor per redshift is marginalised over.
            leave_out_unserved: Whether a class that has no spectra is left out, with a notice. If
                not, it is refused.
        """
        data = attrs.evolve(data, layout=attrs.evolve(data.layout, theory_error=error.size))
        settings = attrs.evolve(settings, k=data.observable.nodes, redshifts=data.layout.z)
        wanted = [prescription] if isinstance(prescription, Prescription) else prescription
        pipeline = pipeline_for_priors(settings, wanted, classes)
        if len(pipeline.feedbacks) > 1:
            raise BaconError("A fit takes one feedback model; choose it with --feedback.")
        names = [item.name for item in pipeline.prescriptions]
        on_bins = data.observable.theory_error(error, names)
        served = classes_with_spectra(pipeline, classes, leave_out_unserved)
        return cls(data, served, pipeline, Measurement.of(data, on_bins, free_amplitude))

    def problem(self, model_class: ModelClass) -> Problem:
        """One `model_class` against the data."""
        return Problem(self.pipeline, model_class, self.measurement)
