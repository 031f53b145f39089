"""The fits of several classes to the same data, side by side."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs

from bacon_core import storage
from bacon_core.builtin import LCDM
from bacon_core.data.data import Data
from bacon_core.data.diagnosis import Misfit
from bacon_core.data.sky_data import SkyData
from bacon_core.errors import BaconError
from bacon_core.forward.study import Study
from bacon_core.inference.class_fit import ClassFit
from bacon_core.storage import StrPath
from bacon_core.tables import aligned, made_by

# A baseline less probable than this is not worth a remark.
_NOTABLE = 0.1
_JEFFREYS_SCALE = {"strong": 5.0, "moderate": 2.5, "weak": 1.0}
INCONCLUSIVE = "inconclusive"


def strength_of(ln_B: float) -> str:
    """The word for a Bayes factor on the Jeffreys scale (Trotta 2008, arXiv:0803.4089, table 1)."""
    return next((word for word, least in _JEFFREYS_SCALE.items() if ln_B >= least), INCONCLUSIVE)


@contextmanager
def _uneven_weights_allowed() -> Iterator[None]:
    """GetDist remarks on any sample with 0.2% of the weight, as importance samples have."""

    def is_other_news(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("outlier fraction")

    logging.root.addFilter(is_other_news)
    try:
        yield
    finally:
        logging.root.removeFilter(is_other_news)


@attrs.frozen(eq=False)
class Comparison:
    """Each class's fit to the same data.

    Attributes:
        study: The data, the priors and the theory error.
        classes: The fit of each class. Their probabilities assume equal prior odds.
        record: All that decided the result: `priors`, `settings`, `seed` and `versions`.
        checkpoints: The files of this fit's progress, which are removed once it is saved.
    """

    study: Study = attrs.field(repr=lambda study: study.name)
    classes: dict[str, ClassFit]
    record: dict[str, Any] = attrs.field(repr=False)
    checkpoints: tuple[Path, ...] = attrs.field(default=(), repr=False)

    @property
    def data(self) -> Data | SkyData:
        """What was fitted: the spectrum if there is one, and else the data sets on the sky."""
        return self.study.spectrum.data if self.study.spectrum else self.study.sets

    @property
    def file(self) -> str:
        """The name of the data."""
        return self.study.name

    @property
    def misfit(self) -> str | None:
        """The likely cause, if no class fits."""
        data = self.data
        if self.favoured:
            return None
        if isinstance(data, SkyData) or self.study.sets.sets:
            return "The data sets may disagree; 'bacon predict' gives the chi2 of each."
        misfit = Misfit(power=data.values, reference=data.guide, used=data.used, layout=data.layout)
        return misfit.likely_cause()

    @property
    def ranking(self) -> list[str]:
        """The classes, from the highest evidence down."""
        return sorted(self.classes, key=lambda name: -self.classes[name].log_evidence)

    @property
    def favoured(self) -> str | None:
        """The class of highest evidence among those that fit; None if none does.

        Its lead may be too small to mean anything, so read `strength` too.
        """
        return next((name for name in self.ranking if self.classes[name].fits), None)

    @property
    def strength(self) -> str | None:
        """How clearly the favoured class leads the next: inconclusive, weak, moderate or strong.

        It is None if only one class was fitted, or if none fits.
        """
        runner_up = self._runner_up
        return strength_of(self._lead_over(runner_up)) if runner_up else None

    @property
    def _runner_up(self) -> str | None:
        others = (name for name in self.ranking if name != self.favoured)
        return next(others, None) if self.favoured else None

    def _lead_over(self, other: str) -> float:
        """ln B of the favoured class against an `other`."""
        assert self.favoured
        return self.classes[self.favoured].log_evidence - self.classes[other].log_evidence

    @property
    def warnings(self) -> list[str]:
        """Where a prior limits a class. A class that loses has its warnings in one entry."""
        leader = self.favoured or self.ranking[0]
        warnings = [f"{leader}: {warning}" for warning in self.classes[leader].warnings]
        for name in self.ranking:
            if name != leader and (own := self.classes[name].warnings):
                warnings.append(f"{name}: {' '.join(own)} That may be why this class loses.")
        return warnings

    def to_json(self) -> dict[str, Any]:
        spectrum = self.study.spectrum
        return {
            "file": self.file,
            "survey": self.record["settings"]["survey"]["name"],
            "notes": [*(spectrum.data.notes if spectrum else ()), *self.study.sets.notes],
            "free_amplitude": bool(spectrum and spectrum.free_amplitude),
            "favoured": self.favoured,
            "strength": self.strength,
            "misfit": self.misfit,
            "warnings": self.warnings,
            "classes": {name: result.to_json() for name, result in self.classes.items()},
            **self.record,
        }

    def __str__(self) -> str:
        parts = [f"{self.file}: {self._verdict()}\n{self._evidences()}"]
        if self.favoured:
            parts.append(self._parameters())
            parts += [self._baselines(self.favoured)] if self.study.spectrum else []
        return "\n\n".join(parts) + f"\nMade by {made_by()}"

    def _verdict(self) -> str:
        leader, runner_up = self.favoured, self._runner_up
        if leader is None:
            return f"no class fits, so the probabilities mean nothing. {self.misfit}"
        if runner_up is None:
            return f"{leader} fits. No other class was fitted, so there is nothing to compare."
        ln_B = f"ln B = {self._lead_over(runner_up):.2f}"
        if self.strength == INCONCLUSIVE:
            verdict = f"inconclusive. The data do not tell {leader} from {runner_up} ({ln_B})."
        elif self.strength == "weak":
            verdict = f"{leader} leads {runner_up}, but the evidence is weak ({ln_B})."
        else:
            verdict = f"the evidence favours {leader} over {runner_up} ({ln_B}, {self.strength})."
        if LCDM.name in self.classes.keys() - {leader, runner_up}:
            lead = self._lead_over(LCDM.name)
            verdict += f" Against lcdm, {leader} has ln B = {lead:.2f} ({strength_of(lead)})."
        return verdict

    def _evidences(self) -> str:
        against_lcdm = ["ln B", "Delta chi2"] if LCDM.name in self.classes else []
        rows = [["class", "probability", *against_lcdm, "ln evidence", "chi2 / bins", "p-value"]]
        for name in self.ranking:
            result = self.classes[name]
            rows.append(
                [
                    name,
                    f"{result.probability:.3f}",
                    *([f"{result.ln_B:z.2f}", f"{result.delta_chi2:z.1f}"] if against_lcdm else []),
                    f"{result.log_evidence:.2f} +- {result.log_evidence_error:.2f}",
                    f"{result.chi2:.1f} / {result.bins}",
                    f"{result.p_value:.2g}",
                ]
            )
        return aligned(rows)

    def _parameters(self) -> str:
        """The leading class's parameters, and each other class's own."""
        rows = [["parameter", "best fit", "68% interval", "95% interval"]]
        for name in self.ranking:
            result = self.classes[name]
            shown = list(result.samples if name == self.favoured else result.own_parameters)
            if result.baryons < 0.5:
                shown = [key for key in shown if key not in result.feedback_parameters]
            for key in shown if result.sampled else ():
                spans = [f"{low:.4g} to {high:.4g}" for low, high in result.intervals[key].values()]
                cells = [f"{result.best_fit[key]:.4g}", *spans]
                if key in result.mostly_prior:  # Its numbers would pass for a measurement.
                    cells = ["", "", "mostly prior"]
                rows.append([f"{name}: {key}", *cells])
        return aligned(rows)

    def _baselines(self, name: str) -> str:
        result = self.classes[name]
        ranked = sorted(result.baselines.items(), key=lambda item: -item[1])
        likely = ", ".join(
            f"{key} {p:.2f}" for key, p in ranked if p >= min(_NOTABLE, ranked[0][1])
        )
        return f"Under {name}, the LCDM baseline is {likely}; feedback has {result.baryons:.2f}."

    def save(self, out: StrPath) -> Path:
        """Write the results in the folder `out`: all of them, or none.

        They are fit.json, fit.png, posterior.png, and each class's samples for GetDist. A fit of a
        spectrum together with the sky has sky.png too.
        """
        from bacon_core.inference.data_plot import plot_data
        from bacon_core.inference.posterior_plot import plot_posterior
        from bacon_core.inference.residual_plot import plot_residuals

        folder = Path(out)
        storage.require_vacant(folder)
        ranked = {name: self.classes[name] for name in self.ranking}
        try:
            with storage.staged(folder, last="fit.json") as staging, _uneven_weights_allowed():
                (staging / "fit.json").write_text(json.dumps(self.to_json(), indent=1))
                for name, result in ranked.items():
                    if result.sampled:
                        result.save(staging / name)
                if spectrum := self.study.spectrum:
                    plot_residuals(staging / "fit.png", self.file, spectrum, ranked)
                if self.study.sets.sets:
                    plot_data(staging / ("sky.png" if spectrum else "fit.png"), self.study, ranked)
                if self.favoured and ranked[self.favoured].sampled:
                    plot_posterior(staging / "posterior.png", self.favoured, ranked[self.favoured])
        except (OSError, BaconError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            raise BaconError(f"Cannot write the fit's files in {folder}: {cause}.") from error
        for checkpoint in self.checkpoints:
            with suppress(OSError):  # The folder stays if it holds another fit's checkpoints.
                checkpoint.unlink(missing_ok=True)
                checkpoint.parent.rmdir()
        return folder
