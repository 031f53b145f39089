"""A trained network, with all that its data must match, and its folder on disk."""

import io
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, toolkit
from bacon_plugin_fnl.catalogue import Catalogue
from bacon_plugin_fnl.networks import on_grids, on_haloes
from bacon_plugin_fnl.readers.grid_files import MOST_CELLS
from bacon_plugin_fnl.suite import Box
from bacon_plugin_fnl.universe import REDSHIFT_TOLERANCE, Universe

NETWORKS = ("grid", "haloes", "graph")
DESCRIPTION = "model.json"

_WEIGHTS = "weights.npz"
_FORMAT = "bacon-fnl model"
_FORMAT_VERSION = 1
_CELL_TOLERANCE = 0.01
_MASS_TOLERANCE = 1.15


@attrs.frozen
class HaloFeatures:
    """How haloes become a network's inputs: ln M and each property, less `means`, over `widths`.

    Haloes below the `lightest` mass, in Msun/h, are left out.
    """

    properties: list[str]
    means: list[float]
    widths: list[float]
    lightest: float

    @classmethod
    def of(cls, haloes: Catalogue) -> "HaloFeatures":
        """Constants that bring these training `haloes` to unit size."""
        columns = np.array([np.log(haloes.mass), *haloes.properties.values()], float)
        widths = np.where(np.ptp(columns, axis=1) > 0, columns.std(axis=1), 1)
        means = columns.mean(axis=1).tolist()
        return cls(list(haloes.properties), means, widths.tolist(), float(haloes.mass.min()))

    def haloes_in(self, box: Box) -> Catalogue:
        """Read the haloes of a `box` that are heavy enough, with the properties that are needed.

        A catalogue that does not reach down to the `lightest` mass is refused.
        """
        min_mass = max(box.min_mass, self.lightest * (1 - 1e-6))
        haloes = attrs.evolve(box, properties=tuple(self.properties), min_mass=min_mass).haloes
        start = haloes.mass_cut or haloes.mass.min()
        if start > _MASS_TOLERANCE * self.lightest:
            raise bacon.BaconError(
                f"The model needs haloes down to {self.lightest:.3g} Msun/h, and these start at "
                f"{start:.3g}."
            )
        return haloes

    def __call__(self, haloes: Catalogue) -> Array:
        columns = [np.log(haloes.mass), *(haloes.properties[name] for name in self.properties)]
        return ((np.column_stack(columns) - self.means) / self.widths).astype(np.float32)


@attrs.frozen(kw_only=True, eq=False)
class Model:
    """A network that turns a box into local fields: one of sigma8, and for haloes one of matter.

    Attributes:
        network: One of `NETWORKS`.
        cell: The side of a cell of its input, in Mpc/h. Those of its fields are twice that.
        universe: The cosmology and redshift of its simulations.
        weights: By name.
        features: For a network on haloes.
        b_NG: Each field's response to ln sigma8.
        b_NG_error: Its standard error.
        record: How it was trained and calibrated.
    """

    network: str
    cell: float
    universe: Universe
    weights: Mapping[str, Array] = attrs.field(repr=False)
    features: HaloFeatures | None = None
    b_NG: tuple[float, ...] = attrs.field(default=(), converter=tuple)
    b_NG_error: tuple[float, ...] = attrs.field(default=(), converter=tuple)
    record: Mapping[str, Any] = attrs.field(factory=dict, repr=False)

    def cells_in(self, box: Box) -> int:
        """How many of its cells lie along a `box`. One of another cell or redshift is refused."""
        if abs(box.universe.redshift - self.universe.redshift) > REDSHIFT_TOLERANCE:
            raise bacon.BaconError(
                f"The model is for the redshift {self.universe.redshift:g}, and the data are at "
                f"{box.universe.redshift:g}. Train one for them."
            )
        even = 2 * max(round(box.side / self.cell / 2), 1)
        cells = len(box.matter) if self.network == "grid" else even
        if abs(box.side / cells / self.cell - 1) > _CELL_TOLERANCE:
            raise bacon.BaconError(
                f"The model's cell is {self.cell:.4g} Mpc/h, and a box of {box.side:g} with "
                f"{cells} cells has {box.side / cells:.4g}. Train one for these data."
            )
        if cells > MOST_CELLS:
            raise bacon.BaconError(f"The box would need more than {MOST_CELLS} cells a side.")
        return cells

    @property
    def is_of_haloes(self) -> bool:
        return self.features is not None

    def fields(self, box: Box) -> Array:
        """Its fields in a `box`, as [field, x, y, z]. That of sigma8 is the first."""
        cells = self.cells_in(box)
        if self.features is None:
            return on_grids.field_of(self.weights, box.matter)[None]
        haloes = self.features.haloes_in(box)
        is_graph = self.network == "graph"
        inputs = on_haloes.Haloes(
            haloes.positions, self.features(haloes), box.side, cells, is_graph
        )
        return on_haloes.fields_of(self.weights, inputs)

    def __str__(self) -> str:
        responses = zip(on_haloes.FIELDS, self.b_NG, self.b_NG_error, strict=False)
        words = (f"{value:.4g} +- {error:.2g} for {field}" for field, value, error in responses)
        return (
            f"Network '{self.network}', for cells of {self.cell:.4g} Mpc/h at z = "
            f"{self.universe.redshift:g}. b_NG = {', and '.join(words)}."
        )

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self, filter=lambda field, _: field.name != "weights")

    def save(self, folder: Path) -> None:
        """Write model.json and weights.npz in a `folder`: both, or neither."""
        header = {"format": _FORMAT, "format_version": _FORMAT_VERSION}
        seal = {"weights": toolkit.checksum(self.weights), "version": toolkit.made_by()}
        arrays = io.BytesIO()
        np.savez(arrays, **self.weights)  # type: ignore[arg-type]
        with toolkit.staged(folder, last=DESCRIPTION) as staging:
            toolkit.write_atomically(staging / _WEIGHTS, arrays.getvalue())
            toolkit.write_json(staging / DESCRIPTION, header | self.to_json() | seal)


def load_model(model: Model | str | PathLike[str]) -> Model:
    """The `model` in a folder. One that is loaded already is returned as it is."""
    if isinstance(model, Model):
        return model
    folder = Path(model)
    if not (folder / DESCRIPTION).is_file():
        raise bacon.BaconError(f"{folder} has no {DESCRIPTION}. 'bacon fnl train' makes a model.")
    stored = toolkit.read_json(folder / DESCRIPTION, _FORMAT, _FORMAT_VERSION)
    try:
        with np.load(folder / _WEIGHTS) as arrays:
            weights = dict(arrays)
        if toolkit.checksum(weights) != stored["weights"]:
            raise ValueError("Its checksum differs.")
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise bacon.BaconError(f"{folder / _WEIGHTS} is missing or damaged.") from error
    universe = stored["universe"]
    return Model(
        **{key: stored[key] for key in ("network", "cell", "b_NG", "b_NG_error", "record")},
        universe=Universe(bacon.Cosmology(**universe["cosmology"]), universe["redshift"]),
        weights=weights,
        features=stored["features"] and HaloFeatures(**stored["features"]),
    )
