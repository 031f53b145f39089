"""Refuses priors that reach outside a table, since rejecting draws would reshape them."""

import logging
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from bacon_core.builtin import LCDM
from bacon_core.errors import BaconError, OutOfRangeError
from bacon_core.physics.tables import load_table
from bacon_core.prediction.parameters import cosmology_of
from bacon_core.prediction.pipeline import DEFAULT_FEEDBACK, Pipeline
from bacon_core.settings import Settings
from bacon_core.theory.components import ModelClass, Prescription, Ranges
from bacon_core.theory.cosmology import (
    COSMOLOGICAL_PARAMETERS,
    RANGED_PARAMETERS,
    STAND_INS,
    require_usual_unit,
)
from bacon_core.theory.priors import LogUniform, Prior, Uniform, sample_independently

log = logging.getLogger("bacon")

# A prior may leave this much of itself outside a table; such draws are counted as rejected.
_TAIL = 1e-4
_TRIAL_DRAWS = 1000
_MATTER = ("Omega_m", "omega_c", "Omega_b", "omega_b", "h")
# The parameters whose priors can decide the range of one that has no prior of its own.
_DECIDED_BY = {
    "A_s": ("sigma8", "S8"),
    "Omega_b": ("omega_b", "h"),
    "omega_b": ("Omega_b", "h"),
    "Omega_m": _MATTER,
    "omega_c": _MATTER,
    "baryon_fraction": _MATTER[:-1],
}


def pipeline_for_priors(
    settings: Settings,
    prescriptions: str | Iterable[str | Prescription] | None,
    classes: Sequence[ModelClass],
    default_feedback: str = DEFAULT_FEEDBACK,
) -> Pipeline:
    """`Pipeline.create`, refused unless every stage of a spectrum accepts the whole of the priors.

    A prior on a stand-in such as sigma8 implies a range that a user cannot foresee. So then, if
    no `prescriptions` are named, those that do not reach that far are left out, with a notice.
    """
    pipeline = Pipeline.create(settings, prescriptions, classes, default_feedback)
    spans = PriorSpans.of(pipeline)
    stand_ins = " and ".join(name for name in spans.priors if name in STAND_INS)
    if stand_ins and prescriptions is None:
        usable = []
        for item in pipeline.prescriptions:
            if excess := spans.excess(item.ranges, item.name):
                log.warning("%s Since that follows from %s, it is left out.", excess, stand_ins)
            else:
                usable.append(item)
        pipeline = attrs.evolve(pipeline, prescriptions=tuple(usable))
    spans.require_spectra(pipeline)
    return pipeline


@attrs.frozen(eq=False)
class PriorSpans:
    """The lowest and highest value that the `priors` of the cosmology give each parameter."""

    priors: Mapping[str, Prior]
    spans: Ranges

    @classmethod
    def of(cls, pipeline: Pipeline) -> "PriorSpans":
        """The spans of a `pipeline`'s priors. Draws give those of the parameters with no prior."""
        names = (*COSMOLOGICAL_PARAMETERS, *STAND_INS)
        priors = {name: prior for name, prior in pipeline.priors(LCDM).items() if name in names}
        for name, prior in priors.items():
            require_usual_unit(name, prior.centre)
        spans = {n: (p.quantile(_TAIL), p.quantile(1 - _TAIL)) for n, p in priors.items()}

        # The amplitude that sigma8 implies needs a linear spectrum, and only a table is quick.
        fast = attrs.evolve(
            pipeline, settings=attrs.evolve(pipeline.settings, exact=()), feedbacks=()
        )
        rows = np.random.default_rng(0).random((_TRIAL_DRAWS, len(priors))).tolist()
        values = [sample_independently(priors, dict(zip(priors, row, strict=True))) for row in rows]
        points = fast.with_nominal_amplitudes(LCDM, values).points
        if "A_s" not in priors:  # Beyond the linear table, the nominal A_s stays.
            points |= fast.predict_many(LCDM, values).points
        cosmologies = [point.cosmology for point in points.values()]
        if not cosmologies:
            cosmology_of({name: prior.centre for name, prior in priors.items()})  # It says why.
            raise BaconError("Nearly every draw from the priors of the cosmology is unphysical.")
        for name in RANGED_PARAMETERS:
            drawn = [getattr(cosmology, name) for cosmology in cosmologies]
            spans.setdefault(name, (min(drawn), max(drawn)))
        return cls(priors, spans)

    def excess(self, limits: Ranges, stage: str) -> str | None:
        """Describe a span that passes the `limits` of a `stage`, or return None if none does.

        A parameter with a prior of its own is named first, since that is what a user can change.
        """
        for name in sorted(limits, key=lambda name: name not in self.priors):
            lowest, highest = self.spans[name]
            low, high = limits[name]
            if low <= lowest and highest <= high:
                continue
            beyond = f"beyond the range of {stage}, {low:g} to {high:g}."
            if prior := self.priors.get(name):
                if isinstance(prior, Uniform | LogUniform):
                    lowest, highest = prior.low, prior.high
                return f"The prior of {name} spans {lowest:.4g} to {highest:.4g}, {beyond}"
            *others, last = (cause for cause in _DECIDED_BY[name] if cause in self.priors)
            causes = f"{', '.join(others)} and {last}" if others else last
            span = f"{lowest:.3g} to {highest:.3g}"
            return f"The prior of {causes} lets {name} span {span}, {beyond}"
        return None

    def require_spectra(self, pipeline: Pipeline) -> None:
        """Refuse priors that pass the linear table, or the range of a `pipeline`'s prescription."""
        for accepted in pipeline.methods.ranges(self.spans):
            if excess := self.excess(accepted.limits, accepted.stage):
                advice = pipeline.methods.advice_for(self.spans)
                raise OutOfRangeError(f"{excess} Narrow the prior, or {advice}")

    def require_sound_horizon(self) -> None:
        """Refuse priors that pass the table of recombination."""
        if excess := self.excess(load_table("recombination").ranges, "the sound horizon's table"):
            raise OutOfRangeError(f"{excess} Narrow the prior.")
