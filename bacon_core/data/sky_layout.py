"""Which data on the sky a network is for, without their measured values."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from bacon_core import storage
from bacon_core.data.sky_data import SkyData
from bacon_core.theory.arrays import Array
from bacon_core.theory.observables import DataVector

# Two data sets measure the same quantities if their LCDM predictions differ by less than this chi2.
_SAME_CHI2 = 0.1


def _checksum(data: DataVector) -> str:
    """A checksum of a set's covariance, and of its values if the set is a prior.

    The numbers are rounded first, so that every machine gets the same checksum.
    """
    rms = np.sqrt(np.diag(data.covariance))
    arrays = {"rms": rms, "correlation": (data.covariance / rms / rms[:, None]).round(4) + 0.0}
    arrays |= {"values": data.values} if data.is_prior else {}
    return storage.checksum({name: values.astype(np.float32) for name, values in arrays.items()})


def _in_units_of_noise(values: Array, covariance: Array) -> Array:
    """The `values[..., value]`, whitened by the Cholesky factor of their `covariance`."""
    return np.linalg.solve(np.linalg.cholesky(covariance), values.T).T


def _lcdm_vectors(data: SkyData) -> dict[str, list[float]]:
    """The vector of each set for Planck's LCDM, in units of the set's noise.

    A change in what a set measures, such as its redshifts, changes this vector. That holds for
    every kind of observable.
    """
    from bacon_core.prediction.spectrum import planck_lcdm  # It loads the solvers.

    prediction = planck_lcdm()
    vectors = {}
    for name, one in data.sets.items():
        theory = np.asarray(one.observable(prediction, data.nuisance_of(name, {})))
        vectors[name] = _in_units_of_noise(theory, one.covariance).round(3).tolist()
    return vectors


@attrs.frozen(kw_only=True)
class SkyLayout:
    """What a `Survey` is for data on the sky.

    Attributes:
        sources: What opens each set again: a name, a path, or None for one made in Python.
        checksums: For each set, the checksum of its noise, and of its values too if it is a prior.
        lcdm_vectors: For each set, its vector for Planck's LCDM, in units of its noise.
        rows: For each set that a network is shown, the values that remain after any scale cuts.
    """

    sources: dict[str, str | None]
    checksums: dict[str, str]
    lcdm_vectors: dict[str, list[float]]
    rows: dict[str, list[int]]

    @classmethod
    def of(cls, whole: SkyData, cut: SkyData, sources: Mapping[str, str | None]) -> "SkyLayout":
        """The layout of some data, as loaded from their `sources` and as they are `cut`."""
        rows = {
            name: np.asarray(getattr(one.observable, "kept_rows", range(len(one.values)))).tolist()
            for name, one in cut.sets.items()
            if not one.is_prior
        }
        checksums = {name: _checksum(one) for name, one in whole.sets.items()}
        vectors = _lcdm_vectors(whole)
        return cls(sources=dict(sources), checksums=checksums, lcdm_vectors=vectors, rows=rows)

    @property
    def name(self) -> str:
        return " + ".join(self.checksums)

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self)

    def has_the_data_of(self, other: "SkyLayout") -> bool:
        """Whether vectors for an `other` layout mean the same, wherever its files lie."""
        has_same_rows = list(self.rows.items()) == list(other.rows.items())
        has_same_noise = has_same_rows and self.checksums == other.checksums
        return has_same_noise and self._first_other_set(other.lcdm_vectors) is None

    def _first_other_set(self, lcdm_vectors: Mapping[str, list[float]]) -> str | None:
        """The first set whose `lcdm_vectors` show that it measures something else, if any does."""
        for name, own in self.lcdm_vectors.items():
            if np.sum(np.subtract(own, lcdm_vectors[name]) ** 2) > _SAME_CHI2:
                return name
        return None

    def mismatch(self, data: SkyData) -> str | None:
        """A message that says how some `data` differ from this layout, or None if they match."""
        if data.sets.keys() != self.checksums.keys():
            return f"The model's network is for {self.name}"
        for name, one in data.sets.items():
            if _checksum(one) != self.checksums[name]:
                what = "values or errors" if one.is_prior else "errors"
                return f"The {what} of {name} are not those of the model's network"
        if other := self._first_other_set(_lcdm_vectors(data)):
            return (
                f"The data set {other} has changed since training, and now measures something else"
            )
        return None

    def whitened(self, data: SkyData, values: Mapping[str, Array]) -> Array:
        """What a network is given: `values[set][..., value]`, joined and in units of the noise.

        Args:
            data: The sets, before any scale cuts.
            values: For each set that is shown, its values after the cuts.
        """
        parts = []
        for name, rows in self.rows.items():
            covariance = data.sets[name].covariance[np.ix_(rows, rows)]
            parts.append(_in_units_of_noise(values[name], covariance))
        return np.concatenate(parts, axis=-1)
