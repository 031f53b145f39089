"""A stored build keeps its own settings, whatever the defaults have become."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from bacon_core.datasets.shards import first_intact, list_shards
from bacon_core.datasets.store import DEFAULT_PRIORS, read_manifest
from bacon_core.errors import BaconError, DamagedError
from bacon_core.settings import Settings, restore_priors
from bacon_core.theory.components import ModelClass
from bacon_core.theory.cosmology import COSMOLOGICAL_PARAMETERS, STAND_INS

# What to try for shards of format 1 whose manifest is lost.
_FORMAT_1_DEFAULTS = {"prescriptions": ["ee2", "hmcode", "halofit"], "feedback": ["hmcode"]}


def stored_settings(folder: Path) -> dict[str, Any]:
    """The settings in the manifest of `folder`; empty if no build has begun there."""
    try:
        return read_manifest(folder)["settings"]
    except DamagedError:
        shard = first_intact(folder)
        return _FORMAT_1_DEFAULTS if shard and "feedback" not in shard.rows else {}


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


def with_former_priors(settings: Settings, folder: Path, classes: Iterable[ModelClass]) -> Settings:
    """`settings`, with the stored priors of a build that began under other default priors.

    The priors of the feedback and of the `classes` come from the dataset in `folder`, unless the
    `settings` give them. A dataset that began with today's defaults is left alone, so that a build
    still notices a prior that was edited in a plugin.
    """
    try:
        manifest = read_manifest(folder)
    except DamagedError:
        return settings
    if DEFAULT_PRIORS.items() <= manifest.items():
        return settings
    given = {name.lower() for name in settings.priors}
    former = {
        name: prior
        for name, prior in restore_priors(manifest["settings"]["priors"]).items()
        if name not in (*COSMOLOGICAL_PARAMETERS, *STAND_INS) and name.lower() not in given
    }
    for item in classes:
        stored = manifest["classes"].get(item.name, {}).get("definition", {}).get("priors", {})
        for name, prior in restore_priors(stored).items():
            full_name = f"{item.name}.{name}"
            if name in item.priors and given.isdisjoint({name.lower(), full_name.lower()}):
                former[full_name] = prior
    return attrs.evolve(settings, priors={**former, **settings.priors})
