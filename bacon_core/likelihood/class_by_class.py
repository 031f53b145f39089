"""Fits each class in a process of its own, and puts the results side by side."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import attrs
from loky import BrokenProcessPool
from scipy.special import softmax
from tqdm.auto import tqdm

from bacon_core import storage
from bacon_core.builtin import LCDM
from bacon_core.datasets.job import Job
from bacon_core.errors import BaconError
from bacon_core.likelihood.class_fit import ClassFit
from bacon_core.processes import process_pool

log = logging.getLogger("bacon")

T = TypeVar("T")


def record_of(job: Job, survey: dict[str, Any], theory_error: dict[str, Any]) -> dict[str, Any]:
    """All that decides a fit, as JSON: its `job`, and its `survey` and `theory_error` as JSON."""
    shared, own = job.describe()
    choices = ("prior_set", "prescriptions", "feedback", "boost", "calibrated", "exact")
    packages = ("numpy", "scipy", "nautilus-sampler")
    return {
        "priors": {name: shared["priors"] | entry["priors"] for name, entry in own.items()},
        "settings": {
            **{key: shared[key] for key in choices},
            "survey": survey,
            "theory_error": theory_error,
        },
        "seed": job.seed,
        "versions": {
            **shared["versions"],
            **{f"class {name}": entry["plugin"] for name, entry in own.items()},
            **{package: version(package) for package in packages},
        },
    }


def checkpoints_in(
    folder: Path | None, record: Mapping[str, Any], probes: Mapping[str, Any]
) -> dict[str, Path | None]:
    """For each class, the file of its progress. Its name ties it to all that decides that fit.

    Args:
        folder: Where the results will go; None if nothing is to be written.
        record: The fit's record.
        probes: For each class, numbers that change with its code or with the data.
    """
    if folder is None:
        return dict.fromkeys(probes)
    checkpoints: dict[str, Path | None] = {}
    for name, probe in probes.items():
        request = [record["priors"][name], record["settings"], record["seed"], probe]
        checkpoints[name] = (
            folder / storage.CHECKPOINTS / f"{name}-{storage.fingerprint(request)[:16]}.h5"
        )
    return checkpoints


def for_each_class(
    task: Callable[[str, Path | None], T],
    checkpoints: Mapping[str, Path | None],
    jobs: int,
    title: str,
) -> dict[str, T]:
    """`task(name, checkpoint)` of each class in `checkpoints`, on `jobs` cores, under a `title`."""
    results = _as_they_finish(task, checkpoints, min(jobs, len(checkpoints)))
    found = dict(tqdm(results, total=len(checkpoints), desc=title, unit=" classes"))
    return {name: found[name] for name in checkpoints}


def _as_they_finish(
    task: Callable[[str, Path | None], T], checkpoints: Mapping[str, Path | None], jobs: int
) -> Iterator[tuple[str, T]]:
    if jobs == 1:
        yield from ((name, task(name, path)) for name, path in checkpoints.items())
        return
    pool = process_pool(jobs)
    try:
        # LCDM is quickest, so it goes last and fills the gap.
        order = sorted(checkpoints, key=lambda name: name == "lcdm")
        running = {pool.submit(task, name, checkpoints[name]): name for name in order}
        for future in as_completed(running):
            yield running[future], future.result()
    except BrokenProcessPool as error:
        raise BaconError(
            "A worker died. 'bacon check-plugin' finds a class that crashes."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def compared(fits: Mapping[str, ClassFit]) -> dict[str, ClassFit]:
    """The `fits`, each with its share of the evidence, and its ln B and Delta chi2 against LCDM."""
    odds = softmax([result.log_evidence for result in fits.values()]).tolist()
    lcdm = fits.get(LCDM.name)
    return {
        name: attrs.evolve(
            result,
            probability=probability,
            ln_B=result.log_evidence - lcdm.log_evidence if lcdm else None,
            delta_chi2=result.chi2 - lcdm.chi2 if lcdm else None,
        )
        for (name, result), probability in zip(fits.items(), odds, strict=True)
    }
