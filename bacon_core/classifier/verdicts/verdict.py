"""What is said of one spectrum."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.classifier.model import UNCLASSIFIED, Model, winners
from bacon_core.classifier.verdicts.confidence import Confidence
from bacon_core.classifier.verdicts.sensitivity import Sensitivity, sensitivity
from bacon_core.data.data import Data
from bacon_core.errors import BaconError
from bacon_core.storage import StrPath
from bacon_core.tables import aligned, made_by
from bacon_core.theory.arrays import Array

CATCH_ALL = "random"
"""The class that a network gives to spectra that are like no theory's."""

# Coarser than the rounding of a matrix product, which varies with the number of files.
DIGITS = 9
_RARE = 0.02


def named(names: Iterable[str], values: Array) -> dict[str, Any]:
    """The `values`, rounded, under their `names`."""
    return dict(zip(names, np.round(values, DIGITS).tolist(), strict=True))


def _how_often(rate: float) -> str:
    if rate >= _RARE:
        return f"{rate:.0%} of the time"
    # The rarest cases are beyond what the validation examples can count.
    return f"about once in {float(f'{1 / rate:.1g}'):.0f} times, or less"


@attrs.frozen(kw_only=True, eq=False)
class Verdict:
    """What a model says of one spectrum, or of data on the sky.

    Attributes:
        file: The spectrum's name.
        method: "network", or "evidence" if the model's network does not match the data.
        status: "classified"; "unclassified", if no probability is above a half; "unfamiliar", if
            it is unlike anything in training, or no class fits; or "error", if it could not be
            read. The last two have a `message` and no probabilities.
        label: The class whose probability is above a half.
        message: The likely cause of an unfamiliar spectrum, or the error. With the label "random",
            it names any fault of a simulation that the spectrum seems to have.
        probabilities: Of each class, if all were equally likely beforehand.
        false_alarm_rate: How often true LCDM, with theory error and noise, gets a probability of
            lcdm this low. Only a network has one.
        caution: Why the model may be wrong on spectra from other codes, if we know a reason.
        spread: The standard deviation of each probability over the network's weights, or its
            numerical error in the evidence.
        label_probabilities: The chance that a draw from the paper's confidence distribution F
            earns each label, or none.
        confidence: The 16th, 50th and 84th percentiles of F, for each class.
        distance: From the training examples. Above 1 the spectrum is unfamiliar.
        notes: What was assumed, skipped, cut or merged, and why the evidence answered.
        data: The spectrum on the bins that were judged, with its noise; None for the sky.
        model: The model.
    """

    file: str
    method: str | None = None
    status: str
    label: str | None = None
    message: str | None = None
    probabilities: dict[str, float] = attrs.field(factory=dict)
    false_alarm_rate: float | None = None
    caution: str | None = None
    spread: dict[str, float] = attrs.field(factory=dict)
    label_probabilities: dict[str, float] = attrs.field(factory=dict)
    confidence: dict[str, list[float]] = attrs.field(factory=dict)
    distance: float | None = None
    notes: tuple[str, ...] = ()
    data: Data | None = attrs.field(default=None, repr=False)
    model: Model = attrs.field(repr=False)

    @property
    def error(self) -> str | None:
        """Why it could not be judged, if it could not."""
        return self.message if self.status == "error" else None

    @property
    def power(self) -> Array | None:
        """The spectrum on the bins that were judged, as [z, k]."""
        return None if self.data is None else self.data.values

    def to_json(self) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False, filter=lambda field, _: bool(field.repr))
        return {**fields, "version": made_by()}

    def __str__(self) -> str:
        if not self.probabilities:
            return f"{self.file}: no label. {self.message} {self.caution or ''}".rstrip()
        ranked = sorted(self.probabilities.items(), key=lambda item: -item[1])
        rows = [[f"  {name}", f"{probability:.3f}"] for name, probability in ranked]
        lines = [
            f"{self.file}: {self.label or UNCLASSIFIED}",
            aligned([["  class", "probability"], *rows]),
        ]
        if self.message:
            lines.append(f"  {self.message}")
        if self.method == "evidence":
            noise = f", with the noise from {self.data.noise.name}" if self.data else ""
            lines.append(f"  By the Bayesian evidence{noise}.")
        if self.false_alarm_rate is not None:
            lines.append(f"  True LCDM looks this unlike LCDM {_how_often(self.false_alarm_rate)}.")
        if self.caution:
            lines.append(f"  {self.caution}")
        return "\n".join(lines)

    def sensitivity(self, size: float = 0.01) -> Sensitivity:
        """How the leading class's probability responds to smooth errors of this `size` in ln P."""
        if self.power is None or not self.probabilities or self.method != "network":
            raise BaconError(f"{self.file} has no verdict of a network to examine.")
        leading = int(np.argmax(list(self.probabilities.values())))
        return sensitivity(self.model, self.power, leading, size)

    def plot(self, path: StrPath) -> Path:
        """Draw the spectrum, the probabilities and what would change them, into `path`."""
        from bacon_core.classifier.verdicts.plot import plot_verdict

        if self.data is None:
            raise BaconError(f"{self.file} has no spectrum to plot.")
        by_network = self.method == "network"
        return plot_verdict(
            Path(path),
            title=f"{self.file}: {self.label or self.status}",
            data=self.data,
            probabilities=self.probabilities,
            spread=self.spread,
            sensitivity=self.sensitivity() if self.probabilities and by_network else None,
        )


def with_probabilities(verdict: Verdict, classes: Sequence[str], probabilities: Array) -> Verdict:
    """A `verdict` with these `probabilities` of the `classes`, and all that follows from them."""
    label = (*classes, None)[int(winners(probabilities))]
    confidence = Confidence.of(probabilities)
    return attrs.evolve(
        verdict,
        status="classified" if label else UNCLASSIFIED,
        label=label,
        probabilities=named(classes, probabilities),
        label_probabilities=named((*classes, UNCLASSIFIED), confidence.label_probabilities),
        confidence=named(classes, confidence.percentiles),
    )
