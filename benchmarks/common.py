"""What the benchmarks share: where their files go, and how their tables reach the docs."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import attrs
import click
import numpy as np
import psutil
from loky import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import bacon_core as bacon
from bacon_core.classifier.evaluation.evaluate import NOISE_DRAWS, measure
from bacon_core.classifier.evaluation.result import Evaluation, summarise
from bacon_core.classifier.training.train import train_in_folder
from bacon_core.classifier.training.training_set import TrainingSet
from bacon_core.data.binning import Binning
from bacon_core.datasets.dataset import Dataset, Draws
from bacon_core.datasets.loading import open_dataset
from bacon_core.physics.linear.camb_code import camb_parameters
from bacon_core.processes import process_pool
from bacon_core.theory.grids import PUBLISHED_Z

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
IMAGES = DOCS / "images"
CLASSES = ("lcdm", "fr", "dgp", "wcdm", "random")
THEORIES = CLASSES[:4]
SHEAR = "des-y3,kids-1000"
JOINT = f"{SHEAR},desi-dr2,union3,cmb-early"
SHIPPED_SEED = 240316949

# The comparisons with other codes are the very ones that the tests make.
sys.path.insert(0, str(ROOT / "tests"))

work_option = click.option(
    "--work", type=Path, default="bacon-work", help="Keeps datasets and models between runs."
)
jobs_option = click.option("--jobs", default=cpu_count(), help="Worker processes.")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, text: str) -> None:
    """Print a result, and put it between <!-- name --> and <!-- end --> on a page of the docs."""
    print(f"\n{page}, {name}:\n{text}", flush=True)
    path = DOCS / page
    pattern = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    content, found = pattern.subn(lambda _: text + "\n", path.read_text("utf-8"), count=1)
    if not found:
        raise click.ClickException(f"{path} has no place for '{name}'.")
    path.write_text(content, "utf-8")


@attrs.frozen
class Cost:
    """The `cpu` and `wall` seconds of a command, and the most `megabytes` that it held at once."""

    cpu: float
    wall: float
    megabytes: float


def measured(*arguments: object, cwd: Path | None = None) -> Cost:
    """The cost of `bacon ARGUMENTS`, with all its processes."""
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
    """The CPU time of some `work` in this process."""
    start = time.process_time()
    work()
    return time.process_time() - start


def yardstick() -> float:
    """One CAMB call: mean cosmology, four redshifts, linear, to k = 100/Mpc, on one thread."""
    import camb

    cosmology = bacon.Cosmology()
    parameters = camb_parameters(cosmology, np.array(PUBLISHED_Z), 100 / cosmology.h)
    with threadpool_limits(1):
        return cpu_seconds(partial(camb.get_results, parameters))


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"


def training_set(work: Path) -> Path:
    """The dataset of stage4."""
    return bacon.build_dataset(CLASSES, size=8000, seed=SHIPPED_SEED, out=work / "train")


def test_set(work: Path, priors: str = "broad", feedback: str = "flexible") -> Path:
    """Fresh draws that no model has seen."""
    options: dict[str, Any] = {"priors": priors, "feedback": feedback, "size": 600, "seed": 1}
    return bacon.build_dataset(CLASSES, out=work / f"test-{priors}-{feedback}", **options)


def score(model: bacon.Model, spectra: dict[str, bacon.Array]) -> Evaluation:
    """The paper's protocol, for arrays [spectrum, z, k] that start on the model's bins."""
    rng = np.random.default_rng(0)
    answers = {}
    for name, power in spectra.items():
        repeated = np.repeat(power[..., : len(model.survey.k)], NOISE_DRAWS, axis=0)
        answers[name] = measure(model, model.survey, repeated, rng)
    return summarise(model, answers, model.survey.name, "")


@attrs.frozen
class Mixed:
    """A dataset that takes each class from a stored one. All need equally many prescriptions."""

    sources: dict[str, Path]

    def _opened(self, name: str | None = None) -> Dataset:
        return open_dataset(self.sources[name or next(iter(self.sources))])

    @property
    def folder(self) -> Path:
        return self._opened().folder

    @property
    def sizes(self) -> dict[str, int]:
        return {name: self._opened(name).sizes[name] for name in self.sources}

    @property
    def prescriptions(self) -> tuple[str, ...]:
        return self._opened().prescriptions

    @property
    def provenance(self) -> dict[str, Any]:
        classes = {name: self._opened(name).provenance["classes"][name] for name in self.sources}
        return self._opened().provenance | {"classes": classes}

    def own_binning(self) -> Binning:
        return self._opened().own_binning()

    def read(self, name: str, binning: Binning, start: int, stop: int) -> Draws:
        return self._opened(name).read(name, binning, start, stop)

    def train(
        self, out: Path, recipe: bacon.Recipe, survey: bacon.Survey, error: Any
    ) -> bacon.Model:
        """A model of all its classes and prescriptions, with this theory `error`."""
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
    data = bacon.load_dataset(dataset, prescription)
    return {str(name): data.power[data.labels == name] for name in dict.fromkeys(data.labels)}


def _fit(path: Path, power: bacon.Array, options: dict[str, Any]) -> None:
    survey = bacon.get_survey("stage4")
    result = bacon.fit(bacon.Spectrum(survey.k, survey.z, power), jobs=1, **options)
    path.write_text(json.dumps(result.to_json()))


def fits(
    folder: Path,
    spectra: Sequence[bacon.Array],
    options: Callable[[int], dict[str, Any]],
    jobs: int,
) -> list[dict[str, Any]]:
    """`bacon.fit` of each spectrum on stage4's bins, as JSON, with the `options` of its index.

    The results are kept in `folder`, so an interrupted run resumes.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index}.json" for index in range(len(spectra))]
    with process_pool(jobs) as pool:
        running = [
            pool.submit(_fit, path, power, options(index))
            for index, (path, power) in enumerate(zip(paths, spectra, strict=True))
            if not path.exists()
        ]
        for future in tqdm(running, folder.name):
            future.result()
    return [json.loads(path.read_text()) for path in paths]
