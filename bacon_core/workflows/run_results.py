"""What `run` returns."""

from pathlib import Path
from typing import Any

import attrs

from bacon_core.classifier.evaluation.result import Evaluation
from bacon_core.classifier.model import Model
from bacon_core.classifier.verdicts.verdict import Verdict


@attrs.frozen(eq=False)
class Run:
    """A trained `model` and its `evaluation` on fresh draws, all saved in `folder`."""

    model: Model
    evaluation: Evaluation
    folder: Path

    def __str__(self) -> str:
        return (
            f"{self.evaluation}\n\nThe report and figures are in {self.folder}. Next:\n"
            f"  bacon classify FILE --model {self.folder / 'model'}"
        )


@attrs.frozen(eq=False)
class SkyRun(Run):
    """A `Run` for data on the sky, with the model's `verdict` on those very data."""

    verdict: Verdict

    @property
    def data(self) -> str:
        """The name of the data."""
        return self.verdict.file

    @property
    def label(self) -> str | None:
        """The class whose probability is above a half."""
        return self.verdict.label

    @property
    def probabilities(self) -> dict[str, float]:
        """The probability of each class, for equal prior odds. Unfamiliar data have none."""
        return self.verdict.probabilities

    @property
    def distance(self) -> float | None:
        """How far the data lie from the training examples. Above 1 they are unfamiliar."""
        return self.verdict.distance

    def to_json(self) -> dict[str, Any]:
        return {
            "data": self.data,
            **self.verdict.to_json(),
            "evaluation": self.evaluation.to_json(),
        }

    def __str__(self) -> str:
        return (
            f"{self.evaluation}\n\nThe real sky, by {self.verdict}\n"
            f"The model, the report and the figures are in {self.folder}. 'bacon fit' checks this "
            "verdict by the evidence."
        )
