"""A stored build keeps its own settings, whatever the defaults have become."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from bacon_core.datasets.shards import list_shards
from bacon_core.datasets.store import read_manifest
from bacon_core.errors import BaconError, DamagedError
from bacon_core.prediction.job import NUMERICS
from bacon_core.settings import Settings


def stored_settings(folder: Path) -> dict[str, Any]:
    """The settings of the build that began in `folder`; empty if none has.

    Raises:
        BaconError: If another release's solvers made that dataset.
    """
    try:
        settings = read_manifest(folder)["settings"]
    except DamagedError:
        return {}
    if settings.get("numerics") != NUMERICS:
        raise BaconError(
            f"{folder} was built by another release, whose solvers gave slightly different "
            "spectra. It cannot grow or resume, because a network would learn to tell the two "
            "numerics apart. Nothing was changed, and it can still be trained on, evaluated and "
            "exported. For more spectra, build a new dataset with another --out."
        )
    return settings


def require_no_more(folder: Path, classes: Iterable[str], size: int, owner: Path) -> None:
    """Refuse a dataset with more than was asked for, since all that it has would be used.

    Args:
        folder: The dataset, which need not exist.
        classes: The names of the classes that were asked for.
        size: The draws of each.
        owner: The folder that the user named.
    """
    sizes: dict[str, int] = {}
    for name in list_shards(folder):
        sizes[name.class_name] = name.stop
    if sizes.keys() - set(classes) or max(sizes.values(), default=0) > size:
        raise BaconError(
            f"{owner} holds a run of other classes or size: {', '.join(sizes)}, with up to "
            f"{max(sizes.values())} spectra each. Repeat that command, or choose another --out."
        )


def with_stored_choices(settings: Settings, stored: Mapping[str, Any]) -> Settings:
    """`settings`, with each choice that they leave open taken from a build's `stored` settings.

    A choice that they do make stands. If it differs from the stored one, the build refuses it.
    """
    if not stored:
        return settings
    choices = {
        "feedback": stored["feedback"],
        # Format 1 knew one set of priors, and no calibration.
        "prior_set": stored.get("prior_set", "paper"),
        "calibrated": stored.get("calibrated", False),
    }
    left_open = {key: value for key, value in choices.items() if getattr(settings, key) is None}
    return attrs.evolve(settings, **left_open)
