"""A dataset folder as builders see it. Any number of them may share one."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.datasets.shards import Shard, ShardName, first_intact, list_shards, read_shard
from bacon_core.errors import BaconError, DamagedError

log = logging.getLogger("bacon")

FORMAT = "BaCoN dataset"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"

ARRAYS = ("power", "boost", "boost_error", "feedback")
"""What is stored of each draw's `SpectrumFactors`."""

FORMAT_1_ARRAYS = ("power", "boost")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of the dataset in `folder`."""
    advice = "Run the command that built the dataset again: that remakes it, and keeps every shard."
    if not (folder / MANIFEST).exists():
        raise DamagedError(f"{folder} has no {MANIFEST}. {advice}")
    try:
        return storage.read_json(folder / MANIFEST, FORMAT, FORMAT_VERSION)
    except DamagedError as error:
        raise DamagedError(f"{error}. {advice}") from error


def arrays_of(settings: Mapping[str, Any]) -> tuple[str, ...]:
    """The arrays that every shard has, in a dataset with these stored `settings`."""
    return tuple(settings.get("arrays", FORMAT_1_ARRAYS))


def owner_of(settings: Mapping[str, Any], definition: Mapping[str, Any]) -> str:
    """What ties a shard to its dataset and class."""
    return storage.fingerprint([settings, definition])


def probe(shard: Shard) -> list[float]:
    """A few numbers from a class's first draw, which show a change of code that no version does."""
    ln_power = np.log(shard.rows["power"][0].astype(float)).mean(axis=(0, 1))
    return [
        round(float(part.mean()), 6) for part in np.array_split(ln_power, min(4, len(ln_power)))
    ]


def same_spectra(probe: list[float], other: list[float]) -> bool:
    """Whether two probes agree as closely as two machines should."""
    return len(probe) == len(other) and bool(np.allclose(probe, other, rtol=0, atol=2e-5))


def longest_shards(folder: Path) -> dict[tuple[str, int], ShardName]:
    """The longest shard of each class and start. A shorter one is deleted when the build ends."""
    return {(name.class_name, name.start): name for name in list_shards(folder)}


@attrs.frozen(eq=False)
class Store:
    """`definitions` holds, for each class being built, all that decides its spectra."""

    folder: Path
    settings: dict[str, Any]
    definitions: dict[str, dict[str, Any]]

    def owner(self, class_name: str) -> str:
        return owner_of(self.settings, self.definitions[class_name])

    def compatible_manifest(self) -> dict[str, Any]:
        """The folder's manifest, or a new one; refused if this build would spoil what is there."""
        try:
            manifest = read_manifest(self.folder)
        except DamagedError:
            if not list_shards(self.folder):
                storage.require_vacant(self.folder)
            header = {"format": FORMAT, "format_version": FORMAT_VERSION}
            units = {"k": "h/Mpc", "power": "(Mpc/h)^3"}
            manifest = {**header, "units": units, "settings": self.settings, "classes": {}}
        self._require_own_shards(manifest)
        # A class whose plugin failed before its first shard may come back mended.
        begun = {name.class_name for name in list_shards(self.folder)}
        found = list(storage.differences(manifest["settings"], self.settings))
        for name in self.definitions.keys() & manifest["classes"].keys():
            entry = manifest["classes"][name]
            if name in begun or entry["size"]:
                found += storage.differences(entry["definition"], self.definitions[name], name)
            else:
                entry.clear()  # It keeps its place, since the classes' order is the model's.
        if edited := [text for text in found if text.split()[0].rpartition(".")[2] == "code"]:
            owner = edited[0].split()[0].removesuffix("code").rstrip(".")
            what = f"class '{owner}'" if owner else "a prescription or a feedback model"
            if len(edited) == len(found):
                raise BaconError(
                    f"The code of {what} has changed since the dataset in {self.folder} was begun, "
                    "so its spectra may be stale. Choose another folder with --out."
                )
            found = [text for text in found if text not in edited]
        if found:
            raise BaconError(
                f"{self.folder} holds a dataset with other settings: {'; '.join(found[:6])}. "
                "Choose another folder with --out."
            )
        return manifest

    def _require_own_shards(self, manifest: Mapping[str, Any]) -> None:
        """Shards that the `manifest` has lost are taken in, if this very build would make them."""
        lost = {name.class_name for name in list_shards(self.folder)} - manifest["classes"].keys()
        found = [shard for name in sorted(lost) if (shard := first_intact(self.folder, name))]
        if any(
            shard.name.class_name not in self.definitions
            or shard.owner != self.owner(shard.name.class_name)
            for shard in found
        ):
            raise BaconError(
                f"{self.folder} has lost its manifest, and holds shards that this command would "
                f"not make. Nothing was changed. Give all of {', '.join(sorted(lost))}, and every "
                "option that built them."
            )

    def claim(self, probes: Mapping[str, list[float]]) -> None:
        """Enter the classes in the manifest, as unfinished unless they are there already."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with storage.locked(self.folder, wait=True):
            manifest = self.compatible_manifest()
            for name, definition in self.definitions.items():
                kept = None if manifest["classes"].get(name) else first_intact(self.folder, name)
                new: dict[str, Any] = {
                    "size": 0,
                    "rejected": {},
                    "definition": definition,
                    "probe": probe(kept) if kept and kept.name.start == 0 else probes[name],
                }
                entry = manifest["classes"][name] = manifest["classes"].get(name) or new
                if not same_spectra(entry["probe"], probes[name]):
                    raise BaconError(
                        f"Class '{name}' now gives other spectra than those in {self.folder}: its "
                        "code has changed. Choose another folder with --out."
                    )
            storage.write_json(self.folder / MANIFEST, manifest)

    def plan(self, size: int, share: int = 0, shares: int = 1) -> list[ShardName]:
        """The shards of a dataset of this `size`: all, or one `share` of several `shares`.

        Classes differ in cost, so each class is dealt out among the shares in turn.
        """
        step = self.settings["shard_size"]
        starts = range(0, size, step)
        every = [ShardName(c, s, min(s + step, size)) for c in self.definitions for s in starts]
        return sorted(every[share::shares], key=lambda name: name.start)

    def missing(self, wanted: Iterable[ShardName]) -> list[ShardName]:
        """The draws still to compute. A damaged shard counts as missing."""
        present = longest_shards(self.folder)
        missing = []
        for name in wanted:
            found = present.get((name.class_name, name.start))
            if found:
                try:
                    read_shard(self.folder, found, self.owner(name.class_name))
                except DamagedError:
                    log.warning("The shard %s is damaged; remaking it.", self.folder / str(found))
                    name = attrs.evolve(name, stop=max(name.stop, found.stop))
                    found = None
            if not found or found.stop < name.stop:
                missing.append(attrs.evolve(name, start=found.stop if found else name.start))
        return missing

    def absent(self, wanted: Iterable[ShardName]) -> list[ShardName]:
        """Those of `wanted` that no file covers, going by names alone."""
        stops = {key: name.stop for key, name in longest_shards(self.folder).items()}
        return [name for name in wanted if stops.get((name.class_name, name.start), 0) < name.stop]

    def add(self, shard: Shard) -> None:
        """Store new draws, joined to the shorter shard that they continue."""
        name = shard.name
        head = ShardName(
            name.class_name, name.start - name.start % self.settings["shard_size"], name.start
        )
        with storage.locked(self.folder, wait=True):
            if head.start < head.stop:
                if not (self.folder / str(head)).exists():
                    return  # Another builder has extended it meanwhile.
                shard = read_shard(self.folder, head, shard.owner).then(shard)
            storage.write_atomically(self.folder / str(shard.name), shard.to_bytes())

    def finish(self, size: int) -> bool:
        """Record the size and the rejections if every shard is there, and say whether it is."""
        with storage.locked(self.folder, wait=True):
            if self.absent(self.plan(size)):
                return False
            present = longest_shards(self.folder)
            manifest = read_manifest(self.folder)
            for class_name in self.definitions:
                entry = manifest["classes"][class_name]
                rejected = Counter[str]()
                entry["size"] = max(entry["size"], size)
                for name in present.values():
                    if name.class_name == class_name and name.start < entry["size"]:
                        shard = read_shard(
                            self.folder, name, self.owner(class_name), with_rows=False
                        )
                        rejected += shard.rejections
                entry["rejected"] = dict(sorted(rejected.items()))
            storage.write_json(self.folder / MANIFEST, manifest)
            for name in set(list_shards(self.folder)) - set(present.values()):
                (self.folder / str(name)).unlink()
            for leftover in self.folder.glob(f".*{storage.PARTIAL_SUFFIX}"):
                leftover.unlink()
            return True
