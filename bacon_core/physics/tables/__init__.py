"""Polynomial tables fitted to the exact codes. `tools/fit_tables.py` remakes the files here."""

import math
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
        """The function as [z, ..., x].

        Args:
            cosmology: A cosmology within `ranges`.
            z: Redshifts within the span of the table's own.
        """
        components = _at_redshifts(self, tuple(z.tolist()))
        amplitudes = chebyshev_terms(cosmology, self.ranges, self.powers) @ self.amplitudes
        flat = amplitudes @ components.reshape(len(components), -1)
        return flat.reshape(components.shape[1:])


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
    """The terms of a table's polynomials: products of one T_n(u) = cos(n arccos u) per parameter.

    Args:
        cosmology: Where to evaluate them.
        ranges: The range of each parameter, which is mapped to -1 <= u <= 1.
        powers: The degrees n, as [term, parameter].
    """
    position = np.array([_position(n, getattr(cosmology, n), *ranges[n]) for n in ranges])
    degrees = np.arange(powers.max() + 1)[:, None]
    # A table may be fitted to runs beyond its ranges, where the angle is complex.
    polynomials = np.cos(degrees * np.emath.arccos(2 * position - 1)).real
    return np.prod(polynomials[powers, np.arange(len(position))], axis=1)


def _position(name: str, value: float, low: float, high: float) -> float:
    """Where a parameter lies in its range, from 0 to 1, in the variable of its polynomials."""
    if name == "m_nu":  # The free-streaming scale goes as the square root of the mass.
        return math.sqrt((value - low) / (high - low))
    if 0 < _LOGARITHMIC_SPAN * low < high:
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)


def require_in_range(cosmology: Cosmology, ranges: Ranges, owner: str, advice: str) -> None:
    """Raise an `OutOfRangeError` that names the first parameter outside its range, if any is.

    Args:
        cosmology: The cosmology to check.
        ranges: The lowest and highest allowed value of each parameter.
        owner: What the ranges belong to, for the message.
        advice: What the user can do instead, as the message's last sentence.
    """
    for name, (low, high) in ranges.items():
        value = getattr(cosmology, name)
        if not low <= value <= high:
            raise OutOfRangeError(
                f"{name} = {value:g} is outside the range of {owner}, {low:g} to {high:g}. {advice}"
            )


def holds(limits: Ranges, spans: Ranges) -> bool:
    """Whether the `spans` of the parameters lie within these `limits`."""
    return all(
        low <= spans[name][0] and spans[name][1] <= high for name, (low, high) in limits.items()
    )
