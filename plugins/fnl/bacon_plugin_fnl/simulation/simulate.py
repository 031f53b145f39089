"""Runs many simulations into a folder, on every core, and resumes."""

import io
import itertools
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from os import PathLike
from pathlib import Path

import attrs
import h5py
import numpy as np
from loky import BrokenProcessPool, cpu_count
from tqdm.auto import tqdm

import bacon_core as bacon
from bacon_core import Array, toolkit
from bacon_plugin_fnl.catalogue import Catalogue
from bacon_plugin_fnl.readers.plain_hdf5 import HOSTS_ONLY
from bacon_plugin_fnl.simulation.cloud_in_cell import contrast
from bacon_plugin_fnl.simulation.halo_finder import find_haloes
from bacon_plugin_fnl.simulation.initial import linear_density
from bacon_plugin_fnl.simulation.particle_mesh import evolve, with_feedback
from bacon_plugin_fnl.suite import STANDARD, SUITE_FILE
from bacon_plugin_fnl.universe import Universe

PHYSICS = (STANDARD, "feedback", "coarse-mesh")
PAIR_STEP = 0.05
"""A pair has ln sigma8 lower and higher by this much."""

_RECORD = "simulations.json"
_FORMAT = "bacon-fnl simulations"
_STEPS = 3
_MOST_CELLS = 512
_MOST_BOXES = 10_000
_CELL_RANGE = (0.6, 100.0)  # Mpc/h
_LARGEST_F_NL = 2000
_CRITICAL_DENSITY = 2.77537e11  # Msun/h per (Mpc/h)^3


@attrs.frozen(kw_only=True)
class Simulation:
    """One box. Its `seed` alone decides its phases and offsets.

    Attributes:
        universe: Its cosmology and redshift.
        box: Its side in Mpc/h.
        cells: Along that side, of the particles' lattice and of the grid of densities.
        seed: A whole number.
        f_NL: Of its initial conditions.
        ln_sigma8_change: From the universe's own.
        physics: One of `PHYSICS`.
    """

    universe: Universe
    box: float
    cells: int
    seed: int
    f_NL: float = 0.0
    ln_sigma8_change: float = 0.0
    physics: str = STANDARD

    def particles(self) -> Array:
        """Their final positions, as [particle, axis] in Mpc/h."""
        cosmology = self.universe.cosmology
        A_s = cosmology.A_s * np.exp(2 * self.ln_sigma8_change)
        universe = attrs.evolve(self.universe, cosmology=attrs.evolve(cosmology, A_s=float(A_s)))
        rng = np.random.default_rng(self.seed)
        # Random offsets keep a network from reading the lattice, or the mesh of forces.
        lattice_offset, grid_offset = rng.random((2, 3)) * self.box / self.cells
        density = linear_density(universe, self.box, self.cells, self.f_NL, rng)
        force_cells = self.cells * (1 if self.physics == "coarse-mesh" else 2)
        positions = evolve(universe, density, self.box, lattice_offset, force_cells, _STEPS)
        if self.physics == "feedback":
            positions = with_feedback(positions, self.box, self.cells)
        return positions + grid_offset.astype(np.float32)

    def run(self) -> tuple[Array, Catalogue]:
        """The grid of the matter's contrast, and the haloes."""
        positions = self.particles()
        volume = (self.box / self.cells) ** 3
        particle_mass = _CRITICAL_DENSITY * self.universe.cosmology.Omega_m * volume
        haloes = find_haloes(positions, self.box, particle_mass)
        return contrast(positions, self.box, self.cells), haloes

    @property
    def name(self) -> str:
        """That of its set, which the simulations of every seed share."""
        return f"{self.physics}_fNL{self.f_NL:+g}_sigma8{self.ln_sigma8_change:+g}"

    @property
    def files(self) -> tuple[str, str]:
        """Those of its matter and of its haloes, within a suite's folder."""
        return f"{self.name}/{self.seed}.npy", f"{self.name}/{self.seed}.h5"


def _run_into(folder: Path, simulation: Simulation) -> None:
    matter, haloes = simulation.run()
    grid = io.BytesIO()
    np.save(grid, matter)
    catalogue = io.BytesIO()
    with h5py.File(catalogue, "w") as file:
        file.update({"position": haloes.positions, "mass": haloes.mass, **haloes.properties})
        file.attrs[HOSTS_ONLY] = True
    for name, content in zip(simulation.files, (grid, catalogue), strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        toolkit.write_atomically(folder / name, content.getvalue())


def simulate(
    out: str | PathLike[str],
    *,
    box: float = 320.0,
    cells: int = 64,
    count: int = 80,
    pairs: bool = False,
    f_NL: Sequence[float] = (0.0,),
    physics: Sequence[str] = (STANDARD,),
    redshift: float = 0.0,
    seed: int = 0,
    jobs: int | None = None,
    parameters: Mapping[str, float] | None = None,
) -> Path:
    """Simulate every combination of f_NL and physics on the same seeds. Finished boxes are kept.

    Args:
        out: The suite's folder, which is returned.
        box: The side in Mpc/h.
        cells: Along it; an even number.
        count: How many seeds.
        pairs: Whether each is run twice, with sigma8 lower and higher by 5%, to train or calibrate.
        f_NL: Its values.
        physics: Any of "standard", "feedback" and "coarse-mesh".
        redshift: At which to stop.
        seed: The first of the seeds.
        jobs: Worker processes; by default one per core.
        parameters: Changes to Quijote's cosmology.
    """
    universe = Universe.of(redshift, parameters)
    _require_sound(universe, box, cells, f_NL, physics)
    toolkit.require_whole("count", count, 1, _MOST_BOXES)
    toolkit.require_whole("seed", seed, 0, 2**62)
    jobs = toolkit.require_whole("jobs", cpu_count() if jobs is None else jobs, 1, 1024)
    first = Simulation(universe=universe, box=float(box), cells=cells, seed=seed)
    changes = (-PAIR_STEP, PAIR_STEP) if pairs else (0.0,)
    wanted = [
        attrs.evolve(first, physics=kind, f_NL=float(value), ln_sigma8_change=change, seed=own)
        for kind, value, change, own in itertools.product(
            physics, f_NL, changes, range(seed, seed + count)
        )
    ]
    folder = Path(out)
    if not (folder / _RECORD).exists():
        toolkit.require_vacant(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with toolkit.locked(folder, wait=False):
        everything = _enter(folder, first, wanted)
        missing = [one for one in everything if not all((folder / n).exists() for n in one.files)]
        _run_all(folder, missing, jobs)
        toolkit.write_atomically(folder / SUITE_FILE, _suite_text(everything).encode())
    return folder


def _require_sound(
    universe: Universe, box: float, cells: int, f_NL: Sequence[float], physics: Sequence[str]
) -> None:
    if toolkit.require_whole("cells", cells, 8, _MOST_CELLS) % 2:
        raise bacon.BaconError("cells must be an even number.")
    if not _CELL_RANGE[0] <= box / cells <= _CELL_RANGE[1]:
        raise bacon.BaconError(f"A cell must be {_CELL_RANGE[0]:g} to {_CELL_RANGE[1]:g} Mpc/h.")
    if not (f_NL and all(abs(value) <= _LARGEST_F_NL for value in f_NL)):
        raise bacon.BaconError(f"f_NL must lie within {_LARGEST_F_NL} of 0.")
    if universe.cosmology.m_nu:
        raise bacon.BaconError("These simulations have no massive neutrinos, so m_nu must be 0.")
    for kind in set(physics) - set(PHYSICS):
        raise bacon.BaconError(toolkit.unknown_name("physics", kind, PHYSICS))


def _enter(folder: Path, first: Simulation, wanted: list[Simulation]) -> list[Simulation]:
    """Add the `wanted` simulations to the folder's record, and return all that it then lists."""
    own = ("physics", "f_NL", "ln_sigma8_change", "seed")
    settings = {key: value for key, value in attrs.asdict(first).items() if key not in own}
    listed = []
    if (folder / _RECORD).exists():
        stored = toolkit.read_json(folder / _RECORD, _FORMAT, 1)
        if changes := "; ".join(toolkit.differences(stored["settings"], settings)):
            raise bacon.BaconError(f"{folder} holds other simulations: {changes}. Choose another.")
        listed = [attrs.evolve(first, **entry) for entry in stored["simulations"]]
    everything = sorted({*listed, *wanted}, key=lambda one: (one.name, one.seed))
    entries = [{key: getattr(one, key) for key in own} for one in everything]
    record = {"format": _FORMAT, "format_version": 1, "settings": settings, "simulations": entries}
    toolkit.write_json(folder / _RECORD, record)
    return everything


def _run_all(folder: Path, simulations: list[Simulation], jobs: int) -> None:
    if not simulations:
        return
    pool = toolkit.process_pool(min(jobs, len(simulations)))
    try:
        running = [pool.submit(_run_into, folder, one) for one in simulations]
        for future in tqdm(as_completed(running), "Simulating", len(running), mininterval=1):
            future.result()
    except BrokenProcessPool as error:
        raise bacon.BaconError(
            "A worker died, perhaps for want of memory. Finished boxes are kept: run it again, "
            "with fewer --jobs."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _suite_text(simulations: list[Simulation]) -> str:
    """The suite's TOML file, which is like one that describes a user's own simulations."""
    first = simulations[0]
    universe = first.universe
    lines = [f"box = {first.box}", f"redshift = {universe.redshift}", 'properties = ["size"]']
    lines += [
        "",
        "[cosmology]",
        *(f"{k} = {v}" for k, v in attrs.asdict(universe.cosmology).items()),
    ]
    for _, group in itertools.groupby(simulations, lambda one: one.name):
        members = list(group)
        matter, haloes = zip(*(one.files for one in members), strict=True)
        lines += [
            "",
            "[[sets]]",
            f"sigma8 = {universe.prediction.sigma8 * np.exp(members[0].ln_sigma8_change)}",
            f"f_NL = {members[0].f_NL}",
            f'physics = "{members[0].physics}"',
            f"matter = {json.dumps(matter)}",
            f"haloes = {json.dumps(haloes)}",
        ]
    return "\n".join([*lines, ""])
