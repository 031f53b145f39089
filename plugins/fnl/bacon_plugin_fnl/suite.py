"""A suite of simulations, ours or a user's, as a TOML file describes it."""

import glob
import itertools
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import attrs
import msgspec
import numpy as np

import bacon_core as bacon
from bacon_core import Array, toolkit
from bacon_plugin_fnl.catalogue import Catalogue
from bacon_plugin_fnl.grids import require_side
from bacon_plugin_fnl.readers.grid_files import read_matter
from bacon_plugin_fnl.readers.halo_files import read_haloes
from bacon_plugin_fnl.universe import Universe

SUITE_FILE = "suite.toml"
STANDARD = "standard"


class _SetTable(msgspec.Struct):
    sigma8: float | None = None
    f_NL: float = 0.0
    physics: str = STANDARD
    matter: str | list[str] | None = None
    haloes: str | list[str] | None = None


class _SuiteTable(msgspec.Struct):
    box: float
    redshift: float
    sets: list[_SetTable]
    cosmology: dict[str, float] = {}
    properties: list[str] = []
    min_mass: float = 0.0
    particles: int | None = None


@attrs.frozen(kw_only=True, eq=False)
class Box:
    """One periodic box, whose files are read on first use.

    Attributes:
        side: In Mpc/h.
        universe: Its cosmology and redshift.
        matter_file: Its grid of matter, if it has one.
        halo_file: Its haloes, if it has any.
        properties: The names of the halo properties to read, beside the masses.
        min_mass: The mass in Msun/h below which haloes are left out while they are read.
        particles: Along a side, if that is not the number of the grid's cells.
    """

    side: float
    universe: Universe
    matter_file: Path | None = None
    halo_file: Path | None = None
    properties: tuple[str, ...] = ()
    min_mass: float = 0.0
    particles: int | None = None

    def __attrs_post_init__(self) -> None:
        require_side(self.side)

    def unread(self) -> "Box":
        """The same box, whose contents are forgotten with it."""
        return attrs.evolve(self)

    @cached_property
    def matter(self) -> Array:
        """The contrast delta."""
        if self.matter_file is None:
            raise bacon.BaconError("This needs a grid of the matter.")
        return read_matter(self.matter_file)

    @cached_property
    def haloes(self) -> Catalogue:
        """The host haloes at or above `min_mass`."""
        if self.halo_file is None:
            raise bacon.BaconError("This needs a catalogue of haloes.")
        return read_haloes(
            self.halo_file,
            self.side,
            self.properties,
            min_mass=self.min_mass,
            redshift=self.universe.redshift,
        )


@attrs.frozen(eq=False)
class BoxSet:
    """The `boxes` of one `sigma8`, `f_NL` and `physics`. Sets share their seeds, in order."""

    sigma8: float
    f_NL: float
    physics: str
    boxes: tuple[Box, ...]


@attrs.frozen(eq=False)
class Pairs:
    """Gaussian boxes that share a seed, with a `low` and a `high` sigma8 this `ln_step` apart."""

    low: Sequence[Box]
    high: Sequence[Box]
    ln_step: float

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: slice) -> "Pairs":
        return Pairs(self.low[rows], self.high[rows], self.ln_step)


@attrs.frozen(eq=False)
class Suite:
    """The `sets` of boxes that the file of this `name` describes."""

    name: str
    sets: tuple[BoxSet, ...]

    def pairs(self, physics: str = STANDARD) -> Pairs | None:
        """The Gaussian sets of this `physics` with the least and most sigma8, if they differ."""
        gaussian = [one for one in self.sets if one.f_NL == 0 and one.physics == physics]
        gaussian.sort(key=lambda one: one.sigma8)
        if not gaussian or gaussian[0].sigma8 == gaussian[-1].sigma8:
            return None
        low, high = gaussian[0], gaussian[-1]
        if len(low.boxes) != len(high.boxes):
            raise bacon.BaconError(
                f"{self.name} has {len(low.boxes)} boxes of low sigma8 and {len(high.boxes)} of "
                "high. They must come in pairs that share a seed."
            )
        return Pairs(low.boxes, high.boxes, float(np.log(high.sigma8 / low.sigma8)))

    def required_pairs(self, fewest: int) -> Pairs:
        """The standard `pairs`, of which there must be the `fewest` or more."""
        pairs = self.pairs()
        if pairs is None or len(pairs) < fewest:
            raise bacon.BaconError(
                f"{self.name} needs {fewest} or more pairs of Gaussian boxes that differ in "
                "sigma8, as from 'bacon fnl simulate --pairs'."
            )
        return pairs


def open_suite(path: str | PathLike[str]) -> Suite:
    """The suite that the TOML file at `path` describes, or the suite.toml in that folder."""
    file = Path(path, SUITE_FILE) if Path(path).is_dir() else Path(path)
    with toolkit.blamed_on(file):
        table = bacon.convert_setting("a suite", toolkit.read_toml(file), _SuiteTable)
        universe = Universe.of(table.redshift, table.cosmology)
        properties = tuple(table.properties)
        box = Box(
            side=table.box,
            universe=universe,
            properties=properties,
            min_mass=table.min_mass,
            particles=table.particles,
        )
        return Suite(str(path), tuple(_set(one, box, file.parent) for one in table.sets))


def _set(table: _SetTable, box: Box, folder: Path) -> BoxSet:
    matter = _files(table.matter, folder)
    haloes = _files(table.haloes, folder)
    if not (matter or haloes) or (matter and haloes and len(matter) != len(haloes)):
        raise bacon.BaconError("Each set needs matter, haloes, or equally many files of both.")
    boxes = (
        attrs.evolve(box, matter_file=grid, halo_file=catalogue)
        for grid, catalogue in itertools.zip_longest(matter, haloes)
    )
    sigma8 = box.universe.prediction.sigma8 if table.sigma8 is None else table.sigma8
    if not 0.1 < sigma8 < 3:
        raise bacon.BaconError(f"sigma8 is today's, such as 0.83, and not {sigma8:g}.")
    return BoxSet(sigma8, table.f_NL, table.physics.lower(), tuple(boxes))


def _files(given: str | list[str] | None, folder: Path) -> list[Path]:
    """A list of files as it is, or those that match a pattern in the order of their names."""
    if not isinstance(given, str):
        return [folder / name for name in given or ()]
    if found := sorted(glob.glob(given, root_dir=folder)):  # noqa: PTH207 (It may be absolute.)
        return [folder / name for name in found]
    raise bacon.BaconError(f"No file matches {given}.")
