"""Polynomial tables fitted to the exact codes. `tools/fit_tables.py` remakes the files here."""

from functools import cache, lru_cache
from importlib.resources import files

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from bacon_core.errors import OutOfRangeError
from bacon_core.theory.arrays import Array
from bacon_core.theory.components import Ranges
from bacon_core.theory.cosmology import Cosmology

_REDSHIFT_SPLINE_DEGREE = 5
# A parameter that spans more than this factor is taken in its logarithm.
_LOGARITHMIC_SPAN = 4


@attrs.frozen(eq=False)
class PolynomialTable:
    """A function of cosmology and redshift, fitted to the runs of an exact code.

    It is a sum of principal components, whose amplitudes are polynomials in the parameters.

    Attributes:
        ranges: The lowest and highest value of each parameter of the fit.
        powers: The degree of each polynomial term in each parameter, as [term, parameter].
        amplitudes: The coefficients of the polynomials, as [term, component].
        components: The principal components, as [component, z, ..., x].
        z: The redshifts of the components.
        x: The nodes of their last axis, a logarithmic wavenumber.
    """

    ranges: Ranges
    powers: NDArray[np.integer]
    amplitudes: Array
    components: Array
    z: Array
    x: Array

    def __call__(self, cosmology: Cosmology, z: Array) -> Array:
        """The function as [point, z, ..., x].

        Args:
            cosmology: A cosmology within `ranges`, or a batch of them.
            z: Redshifts within the span of the table's own.
        """
        components = self.components_at(tuple(z.tolist()))
        amplitudes = chebyshev_terms(cosmology, self.ranges, self.powers) @ self.amplitudes
        flat = amplitudes @ components.reshape(len(components), -1)
        return flat.reshape(-1, *components.shape[1:])

    def components_at(self, z: tuple[float, ...]) -> Array:
        """The principal components at these redshifts, as [component, z, ..., x]."""
        return _at_redshifts(self, z)


@lru_cache(maxsize=8)  # Callers alternate between a few sets of redshifts, in several tables.
def _at_redshifts(table: PolynomialTable, z: tuple[float, ...]) -> Array:
    """A table's components, interpolated in ln(1 + z)."""
    spline = make_interp_spline(
        np.log1p(table.z), table.components, k=_REDSHIFT_SPLINE_DEGREE, axis=1
    )
    return np.ascontiguousarray(spline(np.log1p(z)))


@cache
def load_table(name: str) -> PolynomialTable:
    """One of the tables that ship with the package.

    Args:
        name: "linear", "linear-wide", "linear-widest", "ee2" or "recombination".
    """
    with files(__name__).joinpath(f"{name}.npz").open("rb") as file, np.load(file) as stored:
        limits = map(tuple, stored["limits"].tolist())
        return PolynomialTable(
            ranges=dict(zip(stored["parameters"].tolist(), limits, strict=True)),
            powers=stored["powers"],
            amplitudes=stored["amplitudes"].astype(float),
            components=stored["components"].astype(float),
            z=stored["z"],
            x=stored["x"],
        )


def chebyshev_terms(cosmology: Cosmology, ranges: Ranges, powers: NDArray[np.integer]) -> Array:
    """The terms [point, term] of a table's polynomials: products of one T_n(u) per parameter.

    Args:
        cosmology: Where to evaluate them. A single cosmology gives one row.
        ranges: The range of each parameter, which is mapped to -1 <= u <= 1.
        powers: The degrees n, as [term, parameter].
    """
    position = np.array([_position(n, np.ravel(getattr(cosmology, n)), *ranges[n]) for n in ranges])
    polynomials = np.polynomial.chebyshev.chebvander(2 * position - 1, powers.max())
    return np.prod(polynomials[np.arange(len(position))[:, None], :, powers.T], axis=0).T


def _position(name: str, value: Array, low: float, high: float) -> Array:
    """Where a parameter lies in its range, from 0 to 1, in the variable of its polynomials."""
    if name == "m_nu":  # The free-streaming scale goes as the square root of the mass.
        return np.sqrt((value - low) / (high - low))
    if 0 < _LOGARITHMIC_SPAN * low < high:
        return np.log(value / low) / np.log(high / low)
    return (value - low) / (high - low)


def is_in_range(cosmology: Cosmology, ranges: Ranges) -> Array:
    """Whether each point of a batch, or one `cosmology`, lies within these `ranges`."""
    values = np.array([getattr(cosmology, name) for name in ranges])
    low, high = np.reshape(list(ranges.values()), (-1, 2)).T[..., None]
    values = values.reshape(len(ranges), np.size(cosmology.h))
    return ((low <= values) & (values <= high)).all(axis=0)


def require_in_range(cosmology: Cosmology, ranges: Ranges, owner: str, advice: str) -> None:
    """Raise an `OutOfRangeError` that names the first parameter outside its range, if any is.

    Args:
        cosmology: The cosmology to check, or a batch of them.
        ranges: The lowest and highest allowed value of each parameter.
        owner: What the ranges belong to, for the message.
        advice: What the user can do instead, as the message's last sentence.
    """
    if is_in_range(cosmology, ranges).all():
        return
    for name, (low, high) in ranges.items():
        for value in np.ravel(getattr(cosmology, name)):
            if not low <= value <= high:
                raise OutOfRangeError(
                    f"{name} = {value:g} is outside the range of {owner}, {low:g} to {high:g}. "
                    f"{advice}"
                )


def holds(limits: Ranges, spans: Ranges) -> bool:
    """Whether the `spans` of the parameters lie within these `limits`."""
    return all(
        low <= spans[name][0] and spans[name][1] <= high for name, (low, high) in limits.items()
    )
