"""A folder of theory vectors for data on the sky: sky.json, and one .npz file for each class."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.data.sky_data import SkyData
from bacon_core.data.sky_layout import SkyLayout
from bacon_core.errors import BaconError, DamagedError
from bacon_core.settings import describe_priors
from bacon_core.theory.arrays import Array

if TYPE_CHECKING:  # It loads the solvers, which reading does not need.
    from bacon_core.forward.study import Study

FORMAT = "BaCoN sky dataset"
FORMAT_VERSION = 1
DESCRIPTION = "sky.json"
MIN_DRAWS = 20
MAX_DRAWS = 200_000  # They are all kept in memory.


@attrs.frozen(eq=False)
class SkyDraws:
    """The draws of one class.

    Attributes:
        vectors: [draw, value], of every set that is no prior, in units of the noise.
        parameters: The class's own, as [draw, parameter].
        ln_odds: The class's odds before a network sees those sets. They are the evidence of the
            sets that are priors, times the share of the draws that have a prediction.
    """

    vectors: Array
    parameters: Array
    ln_odds: Array


@attrs.frozen(eq=False)
class SkyDataset:
    """The `draws` of each class for one `layout`, in a `folder`, and their `provenance`."""

    folder: Path
    layout: SkyLayout
    provenance: dict[str, Any]
    draws: dict[str, SkyDraws]


def is_sky_dataset(folder: storage.StrPath) -> bool:
    """Whether a `folder` holds draws for data on the sky."""
    return (Path(folder) / DESCRIPTION).is_file()


def open_sky_dataset(folder: Path) -> SkyDataset:
    """Read the draws in a `folder`."""
    provenance = storage.read_json(folder / DESCRIPTION, FORMAT, FORMAT_VERSION)
    draws = {
        name: SkyDraws(**storage.read_arrays(folder / f"{name}.npz"))
        for name in provenance["classes"]
    }
    return SkyDataset(folder, SkyLayout(**provenance["layout"]), provenance, draws)


def build_sky_dataset(
    study: "Study",
    whole: SkyData,
    sources: Mapping[str, str | None],
    size: int,
    jobs: int | None,
    folder: Path,
) -> SkyDataset:
    """Draw each class of a `study` into a `folder`. A class that is there already is kept.

    Args:
        study: The data, the classes and their priors.
        whole: The study's data sets, before any scale cuts.
        sources: What opens each of those sets again.
        size: Draws per class.
        jobs: Worker processes, as for `for_each_class`.
        folder: A new folder, or one that this very request was begun in.
    """
    from bacon_core.inference.class_by_class import for_each_class

    layout = SkyLayout.of(whole, study.sets, sources)
    if len(study.classes) < 2 or not layout.rows:
        raise BaconError("A network needs two classes or more, and a data set that is no prior.")
    shared, own = study.job.describe()
    fingerprints = study.fingerprints()
    names = sorted(own, key=lambda name: name != "lcdm")
    provenance = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": shared | {"nuisance_priors": describe_priors(study.nuisance_priors)},
        "classes": {
            name: {"size": size, "definition": own[name], "fingerprint": fingerprints[name]}
            for name in names
        },
        "layout": layout.to_json(),
    }
    _claim(folder, json.loads(json.dumps(provenance)))
    with storage.locked(folder, wait=False):
        task = partial(_store_class, study, whole, layout, size, folder)
        for_each_class(task, [n for n in names if not _is_stored(folder, n)], jobs, "Drawing")
    return open_sky_dataset(folder)


def _claim(folder: Path, provenance: dict[str, Any]) -> None:
    if not is_sky_dataset(folder):
        storage.require_vacant(folder)
        folder.mkdir(parents=True, exist_ok=True)
        storage.write_json(folder / DESCRIPTION, provenance)
    stored = storage.read_json(folder / DESCRIPTION, FORMAT, FORMAT_VERSION)
    if found := [text.split()[0] for text in storage.differences(stored, provenance)]:
        raise BaconError(
            f"{folder} holds draws from other data, settings or code. These differ: "
            f"{', '.join(found[:4])}. Choose another folder with --out."
        )


def _is_stored(folder: Path, name: str) -> bool:
    try:
        storage.read_arrays(folder / f"{name}.npz")
    except DamagedError:
        return False
    return True


def _store_class(
    study: "Study", whole: SkyData, layout: SkyLayout, size: int, folder: Path, name: str
) -> None:
    from bacon_core.datasets.sky_draws import draw_class

    drawn = draw_class(study, size, name)
    ends = np.cumsum(list(map(len, layout.rows.values())))[:-1]
    by_set = dict(zip(layout.rows, np.hsplit(drawn.pop("values"), ends), strict=True))
    storage.write_arrays(
        folder / f"{name}.npz", {"vectors": layout.whitened(whole, by_set), **drawn}
    )
