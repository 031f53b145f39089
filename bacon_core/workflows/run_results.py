"""The results that `run` returns."""

from pathlib import Path
from typing import Any

import attrs

from bacon_core.classifier.evaluation.result import Evaluation
from bacon_core.classifier.model import Model
from bacon_core.classifier.verdicts.verdict import Verdict
from bacon_core.data.sky_layout import SkyLayout


@attrs.frozen(eq=False)
class Run:
    """The result of `run`.

    Attributes:
        model: The trained model.
        evaluation: The model's scores on the test dataset.
        folder: The folder that contains the datasets, the model, the report and the figures.
    """

    model: Model
    evaluation: Evaluation
    folder: Path

    def __str__(self) -> str:
        is_sky = isinstance(self.model.layout, SkyLayout)
        what, argument = ("a mock", "--data mock.toml") if is_sky else ("a spectrum", "FILE")
        return (
            f"{self.evaluation}\n\nThe report and figures are in {self.folder}.\n"
            f"To classify {what} with this model, run:\n"
            f"  bacon classify {argument} --model {self.folder / 'model'}"
        )


@attrs.frozen(eq=False)
class SkyRun(Run):
    """The result of `run` for survey data. It also has all the attributes of `Run`.

    Attributes:
        verdict: The model's classification of the measured data.
    """

    verdict: Verdict

    @property
    def data(self) -> str:
        """The name of the survey data."""
        return self.verdict.file

    @property
    def label(self) -> str | None:
        """The class whose probability is above 0.5, or None if there is no such class."""
        return self.verdict.label

    @property
    def probabilities(self) -> dict[str, float]:
        """The probability of each class, assuming equal prior probabilities.

        The dictionary is empty if the data are unlike all the training examples.
        """
        return self.verdict.probabilities

    @property
    def distance(self) -> float | None:
        """The distance of the data from the training examples. Above 1, they are unfamiliar."""
        return self.verdict.distance

    def to_json(self) -> dict[str, Any]:
        """Convert the result to a form that can be written as JSON.

        Returns:
            A dictionary with the fields of the verdict, the name of the data under "data", and the
            scores under "evaluation".
        """
        return {
            "data": self.data,
            **self.verdict.to_json(),
            "evaluation": self.evaluation.to_json(),
        }

    def __str__(self) -> str:
        return (
            f"{self.evaluation}\n\nThe result for the measured data:\n{self.verdict}\n"
            f"The model, the report and the figures are in {self.folder}.\n"
            "To check this result against the Bayesian evidence, run 'bacon fit'."
        )
