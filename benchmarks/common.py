"""Helpers that the benchmarks share, for timing, scoring and writing tables into the manual."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import attrs
import click
import numpy as np
import psutil
from loky import cpu_count
from tqdm import tqdm

import bacon_core as bacon
from bacon_core.classifier.evaluation.evaluate import NOISE_DRAWS, measure
from bacon_core.classifier.evaluation.result import Evaluation, summarise
from bacon_core.classifier.training.train import train_in_folder
from bacon_core.classifier.training.training_set import TrainingSet
from bacon_core.data.binning import Binning
from bacon_core.datasets.dataset import Dataset, Draws
from bacon_core.datasets.loading import open_dataset
from bacon_core.processes import process_pool

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
IMAGES = DOCS / "images"
CLASSES = ("lcdm", "fr", "dgp", "wcdm", "random")
THEORIES = CLASSES[:4]
SHEAR = "des-y3,kids-1000"
JOINT = f"{SHEAR},desi-dr2,union3,cmb-early"
CURRENT = "des-y3,kids-legacy,desi-dr2,des-dovekie,cmb-early,cmb-lensing"
SKY_PAGE = "results/real-sky.md"
SHIPPED_SEED = 240316949

# The benchmarks import their comparisons with other codes from the tests.
sys.path.insert(0, str(ROOT / "tests"))

work_option = click.option(
    "--work",
    type=Path,
    default="bacon-work",
    help="The folder that keeps datasets, models and fits between runs.",
)
jobs_option = click.option("--jobs", default=cpu_count(), help="The number of worker processes.")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table with the given `header` and `rows`."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, text: str) -> None:
    """Print a result, and write it into a page between <!-- name --> and <!-- end -->.

    Args:
        page: The path of the page, relative to docs/.
        name: The name of the mark on that page.
        text: The Markdown that replaces whatever is between the marks.
    """
    print(f"\n{page}, {name}:\n{text}", flush=True)
    path = DOCS / page
    pattern = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    content, found = pattern.subn(lambda _: text + "\n", path.read_text("utf-8"), count=1)
    if not found:
        raise click.ClickException(
            f"{path} has no mark for this result. Add <!-- {name} --> and <!-- end --> to it."
        )
    path.write_text(content, "utf-8")


@attrs.frozen
class Cost:
    """The `cpu` and `wall` times of a command in seconds, and its peak memory in `megabytes`."""

    cpu: float
    wall: float
    megabytes: float


def measured(*arguments: object, cwd: Path | None = None) -> Cost:
    """Run `bacon` with these `arguments` in `cwd`, and return the cost of all its processes."""
    before, start = os.times(), time.perf_counter()
    line = [sys.executable, "-m", "bacon_core", *map(str, arguments)]
    with TemporaryFile("w+") as output:
        process = psutil.Popen(line, cwd=cwd, stdout=output, stderr=output)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
        if process.returncode:
            output.seek(0)
            raise click.ClickException(f"bacon {arguments[0]} failed:\n{output.read()}")
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Cost(cpu, time.perf_counter() - start, peak / 1e6)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Call `work` in this process, and return the CPU time that it takes in seconds."""
    start = time.process_time()
    work()
    return time.process_time() - start


def plus_minus(values: bacon.Array, weights: bacon.Array, digits: int = 3) -> str:
    """Format the weighted mean and standard deviation of some samples.

    Args:
        values: The samples.
        weights: The weight of each sample.
        digits: The number of decimal places.

    Returns:
        The text for a table cell.
    """
    mean = np.average(values, weights=weights)
    width = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return f"{mean:z.{digits}f} ± {width:.{digits}f}"


def upper_limit(values: bacon.Array, weights: bacon.Array) -> float:
    """Return the 95% upper limit of some samples, which have these `values` and `weights`."""
    return float(np.quantile(values, 0.95, weights=weights, method="inverted_cdf"))


def percent(fraction: float | None) -> str:
    """Format a `fraction` as a percentage with one decimal place, or as a blank if it is None."""
    return "" if fraction is None else f"{100 * fraction:.1f}"


def training_set(work: Path) -> Path:
    """Build a training set like the one for stage4 under `work`, and return its folder."""
    return bacon.build_dataset(CLASSES, size=8000, seed=SHIPPED_SEED, out=work / "train")


def test_set(work: Path, priors: str = "broad", feedback: str = "flexible") -> Path:
    """Build a dataset of spectra that no model was trained on.

    Args:
        work: The folder under which to keep it.
        priors: The name of the prior set.
        feedback: The name of the model of baryonic feedback.

    Returns:
        The folder of the dataset.
    """
    options: dict[str, Any] = {"priors": priors, "feedback": feedback, "size": 600, "seed": 1}
    return bacon.build_dataset(CLASSES, out=work / f"test-{priors}-{feedback}", **options)


def score(model: bacon.Model, spectra: dict[str, bacon.Array]) -> Evaluation:
    """Score a `model` as the BaCoN-II paper does, with noise but no theory error.

    `spectra` maps each true class to an array [spectrum, z, k] whose first k bins are the bins of
    the model.
    """
    rng = np.random.default_rng(0)
    answers = {}
    for name, power in spectra.items():
        repeated = np.repeat(power[..., : len(model.survey.k)], NOISE_DRAWS, axis=0)
        answers[name] = measure(model, model.survey, repeated, rng)
    return summarise(model, answers, model.survey.name, "")


@attrs.frozen
class Mixed:
    """A dataset that takes each class from its own stored dataset.

    `sources` maps each class to a folder. All of the stored datasets must have the same number of
    prescriptions.
    """

    sources: dict[str, Path]

    def _opened(self, name: str | None = None) -> Dataset:
        return open_dataset(self.sources[name or next(iter(self.sources))])

    @property
    def folder(self) -> Path:
        """The folder of the first stored dataset."""
        return self._opened().folder

    @property
    def sizes(self) -> dict[str, int]:
        """The number of spectra of each class."""
        return {name: self._opened(name).sizes[name] for name in self.sources}

    @property
    def prescriptions(self) -> tuple[str, ...]:
        """The names of the prescriptions in the first stored dataset."""
        return self._opened().prescriptions

    @property
    def provenance(self) -> dict[str, Any]:
        """The record of how the first dataset was made, with each class taken from its source."""
        classes = {name: self._opened(name).provenance["classes"][name] for name in self.sources}
        return self._opened().provenance | {"classes": classes}

    def own_binning(self) -> Binning:
        """Return the redshifts and wavenumbers of the first stored dataset."""
        return self._opened().own_binning()

    def read(self, name: str, binning: Binning, start: int, stop: int) -> Draws:
        """Read some spectra of one class from its stored dataset.

        Args:
            name: The name of the class.
            binning: The bins on which to return the spectra.
            start: The index of the first spectrum.
            stop: One more than the index of the last spectrum.

        Returns:
            The spectra.
        """
        return self._opened(name).read(name, binning, start, stop)

    def train(
        self, out: Path, recipe: bacon.Recipe, survey: bacon.Survey, error: Any
    ) -> bacon.Model:
        """Train a model on all the classes and prescriptions of this dataset.

        Args:
            out: The folder for the model.
            recipe: The training settings.
            survey: The survey that sets the bins and the noise.
            error: The theory error to add to the training examples.

        Returns:
            The trained model.
        """
        examples = TrainingSet(
            dataset=self,
            names=tuple(self.sources),
            prescriptions=list(range(len(self.prescriptions))),
            two_class=False,
            survey=survey,
            theory_error=error,
            seed=0,
        )
        return train_in_folder(examples, recipe, out)


def by_class(dataset: Path, prescription: str | None = None) -> dict[str, bacon.Array]:
    """Return the spectra [spectrum, z, k] of each class in a `dataset`, for one `prescription`."""
    data = bacon.load_dataset(dataset, prescription)
    return {str(name): data.power[data.labels == name] for name in dict.fromkeys(data.labels)}


def _store(path: Path, compute: Callable[..., Any], *arguments: Any) -> None:
    path.write_text(json.dumps(compute(*arguments)))


def stored_results(
    folder: Path, compute: Callable[..., Any], tasks: Mapping[int, tuple[Any, ...]], jobs: int
) -> list[Any]:
    """Run numbered tasks in parallel, except for those whose results are already stored.

    Args:
        folder: The folder that keeps the results, so that an interrupted run resumes.
        compute: The function that does one task. Its result must be valid as JSON.
        tasks: The arguments of `compute`, for the number of each task.
        jobs: The number of worker processes.

    Returns:
        The results, in the order of the `tasks`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {index: folder / f"{index}.json" for index in tasks}
    with process_pool(jobs) as pool:
        running = [
            pool.submit(_store, path, compute, *tasks[index])
            for index, path in paths.items()
            if not path.exists()
        ]
        for future in tqdm(running, folder.name):
            future.result()
    return [json.loads(path.read_text()) for path in paths.values()]


def _fit(power: bacon.Array, options: dict[str, Any]) -> dict[str, Any]:
    survey = bacon.get_survey("stage4")
    return bacon.fit(bacon.Spectrum(survey.k, survey.z, power), jobs=1, **options).to_json()


def fits(
    folder: Path,
    spectra: Sequence[bacon.Array],
    options: Callable[[int], dict[str, Any]],
    jobs: int,
) -> list[dict[str, Any]]:
    """Fit spectra that are on the bins of stage4, in parallel.

    Args:
        folder: The folder that keeps the results, so that an interrupted run resumes.
        spectra: The spectra, each as P[z, k] in (Mpc/h)^3.
        options: A function from the index of a spectrum to keyword arguments for `bacon.fit`.
        jobs: The number of worker processes.

    Returns:
        The result of each fit, as JSON.
    """
    tasks = {index: (power, options(index)) for index, power in enumerate(spectra)}
    return stored_results(folder, _fit, tasks, jobs)
