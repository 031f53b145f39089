"""Galaxy power-spectrum multipoles, with the data of BOSS and eBOSS, and two planned surveys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bacon_core as bacon
from bacon_plugin_multipoles.public import PUBLIC_DATA

BACON_API = 7


def _load(table: Mapping[str, Any], folder: Path) -> bacon.DataVector:
    # The import is delayed so that listing the plugins stays quick.
    from bacon_plugin_multipoles.survey import load_survey

    return load_survey(table, folder)


@bacon.hookimpl
def bacon_observables() -> list[bacon.ObservableKind]:
    """Return the observable "multipoles", which a TOML data file can name."""
    return [
        bacon.ObservableKind(
            name="multipoles",
            description="P0, P2 and P4 of galaxies in redshift space, from text or DESI's HDF5",
            load=_load,
        )
    ]


@bacon.hookimpl
def bacon_data() -> list[bacon.NamedData]:
    """Return the named data sets of this plugin."""
    return PUBLIC_DATA
