"""Builds the data set of a galaxy survey from a TOML file that gives its data, cuts and priors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import msgspec
import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_shear import statistics
from bacon_plugin_shear.angular_bins import ANGLES, with_angular_edges, within_reach
from bacon_plugin_shear.cuts import with_linear_bias, within_cuts
from bacon_plugin_shear.distributions import Distributions
from bacon_plugin_shear.files import read_survey
from bacon_plugin_shear.measurements import (
    LENSES,
    OF_GALAXIES,
    OF_SHEAR,
    SOURCES,
    STATISTICS,
    Table,
)
from bacon_plugin_shear.nuisance import Gaussian
from bacon_plugin_shear.observable import GalaxySurvey
from bacon_plugin_shear.planned import HARMONIC, PlannedSurvey, planck_lcdm
from bacon_plugin_shear.samples import lenses_of, nuisance_of, sources_of
from bacon_plugin_shear.spectra import AngularSpectra
from bacon_plugin_shear.survey_file import GALAXY_KEYS, SurveyFile

_MOST_VALUES = 4000
_NO_STATISTIC = {
    False: "all the shear measurements are used, without scale cuts",
    True: "all the measurements are used, and those of cosmic shear have no scale cuts",
}


def load_survey(table: Mapping[str, Any], folder: Path, has_lenses: bool) -> bacon.DataVector:
    """Load the data set that a TOML file describes.

    Args:
        table: The contents of the TOML file.
        folder: The folder to which its file names are relative.
        has_lenses: True for 3x2pt, and false for cosmic shear alone.

    Returns:
        The data set. For 3x2pt, the values are in the order of the data file. For cosmic shear,
        they are grouped by statistic.
    """
    survey = _parsed(table, folder, has_lenses)
    named = [name for name in STATISTICS if getattr(survey, name) is not None]
    if survey.planned:
        return _planned(survey, PlannedSurvey.of(survey.planned, folder), named)
    assert survey.file is not None
    wanted = named or (OF_SHEAR + OF_GALAXIES if has_lenses else OF_SHEAR)
    n_of_z = {SOURCES: survey.n_of_z, LENSES: survey.lens_n_of_z}
    measured, distributions = read_survey(folder, survey.file, wanted, n_of_z)
    if missing := [name for name in named if name not in measured.tables]:
        raise bacon.BaconError(f"{survey.file} has no measurements of {missing[0]}.")

    notes = [] if named else [f"The TOML file names no statistic, so {_NO_STATISTIC[has_lenses]}."]
    tables, rows = _kept(survey, measured.tables, distributions, notes)
    if has_lenses:
        rows.sort(key=lambda place: tables[place[0]].rows[place[1]])
    used = [tables[name].rows[row] for name, row in rows]
    values = np.array([tables[name].values[row] for name, row in rows])
    labels = _labels(tables, rows)
    covariance = bacon.checked_covariance(values, measured.covariance[np.ix_(used, used)], labels)
    observable = _observable(survey, tables, rows, distributions, notes)
    return bacon.DataVector(
        observable=observable,
        values=values,
        covariance=covariance,
        labels=labels,
        notes=tuple(notes),
    )


def _planned(survey: SurveyFile, plan: PlannedSurvey, named: list[str]) -> bacon.DataVector:
    """Build the data set of a planned survey, whose TOML file lists the `named` statistics."""
    notes: list[str] = []
    wanted = named or list(HARMONIC if plan.plan.lenses else HARMONIC[:1])
    tables, rows = _kept(survey, plan.tables(wanted), plan.distributions, notes)
    if not 0 < len(rows) <= _MOST_VALUES:
        raise bacon.BaconError(
            f"After its cuts the survey has {len(rows):,} values, but it needs between 1 and "
            f"{_MOST_VALUES:,}. Change the number of bands or of bins."
        )
    observable = _observable(survey, tables, rows, plan.distributions, notes)
    observable = attrs.evolve(observable, expected=plan.expected)
    nuisance = observable.nuisance.centres
    nuisance |= {name: prior.centre for name, prior in observable.realistic_priors.items()}
    pairs = observable.spectra.pairs[observable.pair_of_value]
    return bacon.DataVector(
        observable=observable,
        values=observable(planck_lcdm(), nuisance),
        covariance=plan.covariance(observable.spectra, nuisance, pairs, observable.scales),
        labels=_labels(tables, rows),
        is_planned=True,
        notes=tuple(notes),
    )


def _kept(
    survey: SurveyFile,
    whole: Mapping[str, Table],
    distributions: Mapping[str, Distributions],
    notes: list[str],
) -> tuple[dict[str, Table], list[tuple[str, int]]]:
    """Return the tables after their cuts, and the statistic and the row of each of their values."""
    tables = {name: _after_cuts(survey, name, whole[name], distributions, notes) for name in whole}
    return tables, [(name, row) for name, one in tables.items() for row in range(len(one.rows))]


def _labels(tables: Mapping[str, Table], rows: list[tuple[str, int]]) -> tuple[str, ...]:
    return tuple(
        "{} {},{}".format(STATISTICS[name].symbol, *tables[name].bins[row] + 1)
        for name, row in rows
    )


def _parsed(table: Mapping[str, Any], folder: Path, has_lenses: bool) -> SurveyFile:
    """Check the keys of a TOML `table`, and read any covariances of priors that are in files."""
    if not has_lenses and (keys := [key for key in table if key.lower() in GALAXY_KEYS]):
        raise bacon.BaconError(
            f"The key '{keys[0]}' describes lens galaxies, which cosmic shear does not use. Set "
            'observable = "3x2pt" to use them.'
        )
    survey = bacon.convert_setting("a survey", table, SurveyFile)
    if (survey.file is None) == (survey.planned is None):
        raise bacon.BaconError(
            "Give either the key 'file', which names the measurements, or a table [planned]."
        )
    if survey.planned and (survey.n_of_z or survey.lens_n_of_z):
        raise bacon.BaconError("Give n_of_z under [planned.sources] or [planned.lenses].")
    if survey.planned and bool(survey.planned.lenses) != has_lenses:
        raise bacon.BaconError(
            'The table [planned.lenses] is needed for observable = "3x2pt", and only for that.'
        )
    if survey.curved_sky is None:
        survey.curved_sky = has_lenses
    for value in msgspec.structs.astuple(survey):
        if isinstance(value, Gaussian):
            value.read_covariance(folder)
    return survey


def _after_cuts(
    survey: SurveyFile,
    name: str,
    table: Table,
    distributions: Mapping[str, Distributions],
    notes: list[str],
) -> Table:
    """Return the rows of the `table` of the statistic `name` that the `survey` uses."""
    cuts, statistic = survey.cuts(name), STATISTICS[name]
    kept = within_cuts(name, table, cuts)
    if LENSES in statistic.samples:
        numbers = table.bins[:, np.array(statistic.samples) == LENSES] + 1
        kept &= np.isin(numbers, lenses_of(survey, distributions[LENSES]).numbers).all(axis=1)
        redshifts = distributions[LENSES].means
        is_linear = with_linear_bias(name, table, cuts, redshifts, bool(survey.point_mass))
        if count := np.sum(kept & ~is_linear):
            key = "min" if statistic.is_angular else "max"
            notes.append(
                f"Left out {count} values of {name}, on scales that are too small for a linear "
                f"galaxy bias. To choose the scales yourself, set '{key}' under [{name}]."
            )
        kept &= is_linear
    if statistic.is_angular and kept.any():
        table = with_angular_edges(name, table, cuts.bins or survey.bins, notes)
        kept &= within_reach(name, table, kept, notes)
    if not kept.any():
        notes.append(f"The scale cuts remove every value of {name}.")
    return table.take(kept)


def _observable(
    survey: SurveyFile,
    tables: Mapping[str, Table],
    rows: list[tuple[str, int]],
    distributions: Mapping[str, Distributions],
    notes: list[str],
) -> GalaxySurvey:
    """Build the observable whose values are these `rows`, each a statistic and a row of its table.

    The `tables` are the measurements after their cuts.
    """
    names = [name for name, _ in rows]
    bins = np.array([tables[name].bins[row] for name, row in rows])
    is_lens = np.array([STATISTICS[name].samples for name in names]) == LENSES
    lenses = lenses_of(survey, distributions[LENSES]) if is_lens.any() else None
    sources = None if is_lens.all() else sources_of(survey, distributions[SOURCES])
    numbers = lenses.numbers if lenses else ()
    # The spectra count the bins of both samples together, starting with the lenses in use.
    counted = np.where(is_lens, np.searchsorted(numbers, bins + 1), len(numbers) + bins)
    pairs, pair_of_value = np.unique(np.sort(counted, axis=1), axis=0, return_inverse=True)
    nodes = statistics.GALAXY_NODES if lenses else statistics.LENSING_NODES
    has_point_mass = bool(survey.point_mass) and "gamma_t" in names
    spectra = AngularSpectra(
        lenses=lenses,
        sources=sources,
        pairs=pairs,
        ell=statistics.multipoles(nodes),
        limber_only=survey.limber_only,
        has_point_mass=has_point_mass,
    )
    weights = [_weights(survey, name, tables[name], row, nodes) for name, row in rows]
    return GalaxySurvey(
        spectra=spectra,
        pair_of_value=pair_of_value.ravel(),
        weights=np.array(weights),
        bins=bins,
        statistics=np.array(names),
        scales=np.array([tables[name].scale[row] for name, row in rows]),
        nuisance=nuisance_of(survey, sources, lenses, has_point_mass, notes),
    )


def _weights(survey: SurveyFile, name: str, table: Table, row: int, nodes: int) -> Array:
    """Return the weights that convert C_l at its `nodes` to the value in one `row` of a `table`."""
    scale, statistic = table.scale[row], STATISTICS[name]
    if statistic.is_angular:
        assert table.edges is not None
        low, high = table.edges[row].round(6).tolist()
        return statistics.correlation(statistic.bessel_order, survey.curved_sky, low, high, nodes)
    if name == "cosebis":
        return _of_a_cosebi(scale, survey.cuts(name).theta, nodes)
    if table.windows:
        return statistics.in_window(*table.windows[row], nodes)
    low, high = (scale, scale) if table.edges is None else table.edges[row]
    return statistics.in_band(float(low), float(high), nodes)


def _of_a_cosebi(mode: float, theta: tuple[float, float] | None, nodes: int) -> Array:
    if theta is None:
        raise bacon.BaconError(
            "COSEBIs need their range of angles in arcmin. Give it under [cosebis], for example as "
            "theta = [2, 300]."
        )
    if mode not in range(1, statistics.MAX_COSEBIS + 1):
        raise bacon.BaconError(
            f"Only the COSEBI modes 1 to {statistics.MAX_COSEBIS} can be computed. Remove the "
            "others with 'min' and 'max' under [cosebis]."
        )
    if not ANGLES[0] <= theta[0] < theta[1] <= ANGLES[1]:
        raise bacon.BaconError(
            "Under [cosebis], theta must be two angles in increasing order, between "
            f"{ANGLES[0]:g} and {ANGLES[1]:g} arcmin."
        )
    return statistics.cosebis(*theta, nodes)[int(mode) - 1]
