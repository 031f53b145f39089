"""The result of classifying one spectrum, or one combination of survey data sets."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core.classifier.model import UNCLASSIFIED, Model, winners
from bacon_core.classifier.verdicts.attribution import Attribution
from bacon_core.classifier.verdicts.confidence import Confidence
from bacon_core.classifier.verdicts.sensitivity import Sensitivity, sensitivity
from bacon_core.data.data import Data
from bacon_core.errors import BaconError
from bacon_core.storage import StrPath
from bacon_core.tables import aligned, made_by
from bacon_core.theory.arrays import Array

CATCH_ALL = "random"
"""The class that a network assigns to spectra that do not resemble any of the theories."""

# Results are rounded to this many decimals. That hides the rounding errors of matrix products,
# which depend on how many files are classified together.
DIGITS = 9
_RARE = 0.02


def named(names: Iterable[str], values: Array) -> dict[str, Any]:
    """Return a dictionary that maps the `names` to the `values`, rounded to `DIGITS` decimals."""
    return dict(zip(names, np.round(values, DIGITS).tolist(), strict=True))


def _how_often(rate: float) -> str:
    if rate >= _RARE:
        return f"{rate:.0%} of cases"
    # There are too few validation examples to measure the lowest rates, so this is an upper limit.
    return f"about 1 in {float(f'{1 / rate:.1g}'):.0f} cases, or fewer"


@attrs.frozen(kw_only=True, eq=False)
class Verdict:
    """The classification of one spectrum, or of survey data, as returned by `classify`.

    Attributes:
        file: The name of the spectrum or of the survey data.
        method: The source of the probabilities. It is "network", or "evidence" if the network was
            trained for different data. It is None if the file could not be read.
        status: The outcome. It is "classified" if one class has a probability above 0.5, and
            "unclassified" if none has. It is "unfamiliar" if the data are unlike the training
            examples or no class fits them, and "error" if they could not be read or fitted. In the
            last two cases there is a `message`, and there are no probabilities.
        label: The class whose probability is above 0.5, or None if there is no such class. A model
            for planned surveys also requires a false-alarm rate of at most 1%, except for lcdm.
        message: The error message, or the likely reason why the data are unfamiliar. If the label
            is "random", the message names any simulation artefact that the spectrum appears to
            have.
        probabilities: The probability of each class, assuming equal prior probabilities.
        false_alarm_rate: The fraction of true LCDM examples, with theory error and noise, that get
            a probability of lcdm this low or lower. It is None unless the network was used.
        caution: A warning that the model may misclassify spectra from other codes, or None.
        spread: The standard deviation of each probability over draws of the network's weights. If
            the evidence was used, this is the numerical error of each probability instead.
        label_probabilities: The probability that a sample from the confidence distribution F of
            Thummel et al. 2024 gets each label, or is unclassified.
        confidence: The 16th, 50th and 84th percentiles of F for each class.
        distance: The distance of the data from the training examples. Above 1, the data are
            unfamiliar. It is None unless the network was used.
        decided_by: What each probe and range of scales contributes to the odds of the leading
            class. It is None unless a network classified survey data.
        notes: Notes on anything that was assumed, skipped, cut or merged when reading the data, and
            on why the evidence was used.
        data: The spectrum and its noise, on the bins that were used to classify it. It is None for
            survey data.
        model: The model that was used.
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
    decided_by: Attribution | None = None
    notes: tuple[str, ...] = ()
    data: Data | None = attrs.field(default=None, repr=False)
    model: Model = attrs.field(repr=False)

    @property
    def error(self) -> str | None:
        """The error message if the status is "error", and otherwise None."""
        return self.message if self.status == "error" else None

    @property
    def power(self) -> Array | None:
        """The spectrum that was classified, in (Mpc/h)^3 with shape [z, k], or None."""
        return None if self.data is None else self.data.values

    def to_json(self) -> dict[str, Any]:
        """Convert the verdict to a form that can be written as JSON.

        Returns:
            A dictionary with every attribute except `data` and `model`, and with the version of
            BaCoN under "version".
        """
        fields = attrs.asdict(self, recurse=False, filter=lambda field, _: bool(field.repr))
        decided_by = self.decided_by and attrs.asdict(self.decided_by)
        return {**fields, "decided_by": decided_by, "version": made_by()}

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
            noise = f", using the noise from {self.data.noise.name}" if self.data else ""
            lines.append(f"  The probabilities come from the Bayesian evidence{noise}.")
        if self.false_alarm_rate is not None:
            lines.append(
                "  False-alarm rate: true LCDM data get an LCDM probability this low in "
                f"{_how_often(self.false_alarm_rate)}."
            )
        if self.decided_by:
            lines.append(str(self.decided_by))
        if self.caution:
            lines.append(f"  {self.caution}")
        return "\n".join(lines)

    def sensitivity(self, size: float = 0.01) -> Sensitivity:
        """Compute how the highest probability responds to smooth errors in the spectrum.

        Args:
            size: The size of the errors in ln P. The default of 0.01 changes P by about 1%.

        Returns:
            A `Sensitivity` with the probability of the most probable class after P is raised or
            lowered around each wavenumber, and at each redshift.

        Raises:
            BaconError: If this verdict is not for a spectrum that a network classified.
        """
        if self.power is None or not self.probabilities or self.method != "network":
            raise BaconError(
                f"The sensitivity cannot be computed for {self.file}, because it is available "
                "only for a spectrum that was classified by a network."
            )
        leading = int(np.argmax(list(self.probabilities.values())))
        return sensitivity(self.model, self.power, leading, size)

    def plot(self, path: StrPath) -> Path:
        """Plot the spectrum, the probabilities, and their sensitivity to errors in the spectrum.

        The sensitivity is shown only if the probabilities came from a network.

        Args:
            path: The image file to write.

        Returns:
            The path of the image file.

        Raises:
            BaconError: If the verdict has no spectrum, as is the case for survey data.
        """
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
    """Fill in the probabilities of a verdict, and the quantities that are derived from them.

    Args:
        verdict: The verdict to complete.
        classes: The names of the classes.
        probabilities: The probability of each class, in the same order.

    Returns:
        A copy of the verdict with its status, label, probabilities and confidence set.
    """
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
