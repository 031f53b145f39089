"""The 2pt-FITS files of DES, KiDS and CosmoSIS: a table per statistic, n(z), and COVMAT."""

from collections.abc import Collection
from typing import Any

import numpy as np

import bacon_core as bacon
from bacon_plugin_shear.limber import Sources
from bacon_plugin_shear.measurements import Measurements, Table

_ARCMIN = {"arcmin": 1.0, "arcsec": 1 / 60, "deg": 60.0, "rad": 180 * 60 / np.pi}
# The codes QUANT1 and QUANT2. KiDS marks its COSEBIs as E and B modes.
_QUANTITIES = {
    ("G+R", "G+R"): "xi_plus",
    ("G-R", "G-R"): "xi_minus",
    ("GEF", "GEF"): "cl",
    ("GEF", "GBF"): "cosebis",
}
# KiDS marks these as C_l too, but they are close to l^2 C_l, and have windows that the file lacks.
_BAND_POWERS = ("peee", "peeb")


def is_twopoint(file: Any) -> bool:
    """Whether an open FITS `file` has this layout."""
    return any(unit.header.get("2PTDATA") or unit.header.get("NZDATA") for unit in file)


def _statistic_of(unit: Any) -> str | None:
    name = unit.name.lower()
    if not unit.header.get("2PTDATA") or name in ("bn", *_BAND_POWERS):
        return None
    quantities = (unit.header.get("QUANT1"), unit.header.get("QUANT2"))
    return "cosebis" if name == "en" else _QUANTITIES.get(quantities)


def read_twopoint(file: Any, wanted: Collection[str]) -> Measurements:
    """The shear measurements in an open FITS `file`.

    Args:
        file: The FITS file, as an astropy `HDUList`.
        wanted: The statistics to read; if empty, all that it has.
    """
    header = file["COVMAT"].header
    starts = {header[key].lower(): header[f"STRT{key[4:]}"] for key in header["NAME_*"]}
    units = {}
    for unit in file:
        statistic = _statistic_of(unit)
        if statistic in units:
            raise bacon.BaconError(f"It has two tables of {statistic}; keep one in the file.")
        if statistic and (statistic in wanted or not wanted):
            units[statistic] = unit
    tables = {name: _table(name, unit, starts[unit.name.lower()]) for name, unit in units.items()}
    if not tables and any(unit.name.lower() in _BAND_POWERS for unit in file):
        raise bacon.BaconError(
            "Its table PeeE holds KiDS's band powers, which are not C_l and cannot be computed "
            "here. Use the survey's file of xi or of COSEBIs."
        )
    if not tables:
        raise bacon.BaconError(f"It has no table of {' or '.join(wanted) or 'cosmic shear'}.")

    kernels = {unit.header.get(f"KERNEL_{n}", "") for unit in units.values() for n in (1, 2)}
    return Measurements(tables, sorted(kernels), np.array(file["COVMAT"].data, float))


def read_twopoint_sources(file: Any, names: list[str], takes_any: bool) -> Sources:
    """The redshift distributions in an open FITS `file`.

    Args:
        file: The FITS file, as an astropy `HDUList`.
        names: The tables that the statistics need, which must be one.
        takes_any: Whether to use a file's only n(z) table, whatever that table is called.
    """
    offered = [unit.name for unit in file if unit.header.get("NZDATA")]
    if takes_any and len(offered) == 1:
        names = offered
    if len(names) > 1 or names[0].lower() not in map(str.lower, offered):
        raise bacon.BaconError(
            f"The statistics need the n(z) {' and '.join(names)}, and the file has "
            f"{', '.join(offered) or 'none'}. Choose the statistics of one survey, and give "
            "n_of_z the name of its table or of another file."
        )
    rows = file[names[0]].data
    count = sum(name.upper().startswith("BIN") for name in rows.names)
    density = np.array([rows[f"BIN{number}"] for number in range(1, count + 1)], float)
    return Sources(np.array(rows["Z_MID"], float), density)


def _table(statistic: str, unit: Any, start: int) -> Table:
    rows = unit.data
    factor = 1.0
    if statistic.startswith("xi"):
        angle_unit = (unit.columns["ANG"].unit or "arcmin").lower()
        if angle_unit not in _ARCMIN:
            raise bacon.BaconError(
                f"Its angles are in '{angle_unit}', and not in {', '.join(_ARCMIN)}."
            )
        factor = _ARCMIN[angle_unit]
    edges = None
    if "ANGLEMIN" in rows.names:
        edges = factor * np.column_stack([rows["ANGLEMIN"], rows["ANGLEMAX"]]).astype(float)
    return Table(
        rows=start + np.arange(len(rows)),
        bins=np.column_stack([rows["BIN1"], rows["BIN2"]]).astype(int) - 1,
        scale=factor * np.array(rows["ANG"], float),
        edges=edges,
        values=np.array(rows["VALUE"], float),
    )
