"""Builds the data set of a spectroscopic survey from its TOML file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

import bacon_core as bacon
from bacon_core.toolkit import blamed_on
from bacon_plugin_multipoles import papers
from bacon_plugin_multipoles.contents import Contents
from bacon_plugin_multipoles.measured import measured_sample, read_contents
from bacon_plugin_multipoles.observable import GalaxyMultipoles
from bacon_plugin_multipoles.planned import planned_sample
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.sample_file import MeasuredKeys, SurveyKeys

# One loop is accurate to about this wavenumber in h/Mpc, for galaxies and today's errors.
_LAST_TESTED_K = 0.25
_MOST_VALUES = 4000
# The names of DESI's own files begin like this.
_OF_DESI = "likelihood_spectrum-poles"


def load_survey(
    table: Mapping[str, Any], folder: Path, read: Callable[[Path], Contents] = read_contents
) -> bacon.DataVector:
    """Load the multipoles that a TOML file describes.

    Args:
        table: The contents of the TOML file.
        folder: The folder to which its file names are relative.
        read: The function that reads the `file` of a measured sample.

    Returns:
        The data set. Its values are those of one sample after another, each with all of P0 first.
    """
    survey: SurveyKeys = bacon.convert_setting("the survey", table, SurveyKeys)
    survey.check()
    samples: list[Sample] = []
    notes: list[str] = []
    is_desi = False
    for number, entries in enumerate(survey.samples, 1):
        with blamed_on(f"Sample {number}"):
            keys = survey.sample(entries, number)
            if isinstance(keys, MeasuredKeys):
                sample = measured_sample(keys, read(folder / keys.file), folder, notes)
                is_desi |= Path(keys.file).name.startswith(_OF_DESI)
            else:
                assert survey.planned
                sample = planned_sample(keys, survey.planned.area)
            _require_new(sample, samples)
        samples.append(sample)
    if (k_max := max(one.k.max() for one in samples)) > _LAST_TESTED_K:
        notes.append(
            f"The data reach k = {k_max:.3g} h/Mpc. Beyond {_LAST_TESTED_K:g} the error of the "
            "one-loop model can look like new physics, so check any result with a lower k_max."
        )
    return bacon.DataVector(
        observable=GalaxyMultipoles(tuple(samples), survey.fk_kernels),
        values=np.concatenate([one.values for one in samples]),
        covariance=block_diag(*(one.covariance for one in samples)),
        labels=tuple(f"{one.name} P{ell}" for one in samples for ell in one.ell),
        is_planned=survey.planned is not None,
        measures=papers.DESI_GALAXIES if is_desi else (),
        notes=tuple(notes),
    )


def _require_new(sample: Sample, earlier: list[Sample]) -> None:
    """Raise an error if a `sample` repeats an `earlier` one, or makes the data set too large."""
    if sum(len(one.k) for one in [*earlier, sample]) > _MOST_VALUES:
        raise bacon.BaconError(
            f"The samples have more than {_MOST_VALUES:,} values together. Use wider bins."
        )
    for other in earlier:
        if other.name.lower() == sample.name.lower():
            raise bacon.BaconError(f"Two samples are called '{sample.name}'. Rename one of them.")
        shared = np.intersect1d(sample.values, other.values)
        if not sample.planned_B1 and np.count_nonzero(shared) > max(len(sample.k) / 2, 2):
            raise bacon.BaconError(
                f"The samples {other.name} and {sample.name} have the same values, so they would "
                "count twice. Check the key 'file' of each."
            )
