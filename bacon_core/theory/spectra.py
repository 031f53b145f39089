"""Power spectra. Every array is [z, k], and carries its redshifts."""

import attrs
import numpy as np

from bacon_core.theory.arrays import Array
from bacon_core.theory.cosmology import Cosmologies, Cosmology
from bacon_core.theory.grids import LINEAR_K


@attrs.frozen(eq=False)
class Spectrum:
    """`power[z, k]` in (Mpc/h)^3, at `k` in h/Mpc. `notes` say where it came from."""

    k: Array
    z: Array
    power: Array
    notes: tuple[str, ...] = ()
    symbol: str = "P"

    def to_text(self) -> str:
        """The published table layout: k, then one column per redshift, under # comments."""
        return _as_text(self.notes, "k", self.k, self.symbol, self.z, self.power)


@attrs.frozen(eq=False)
class HaloTable:
    """A property of haloes as `values[z, mass]`, for masses in Msun/h, like a `Spectrum`."""

    mass: Array
    z: Array
    values: Array
    notes: tuple[str, ...]
    symbol: str

    def to_text(self) -> str:
        """The mass, then one column per redshift, under # comments."""
        return _as_text(self.notes, "M", self.mass, self.symbol, self.z, self.values)


def _as_text(
    notes: tuple[str, ...], axis: str, nodes: Array, symbol: str, z: Array, values: Array
) -> str:
    header = " ".join([axis, *(f"{symbol}(z={redshift:.10g})" for redshift in z)])
    row = " ".join(["%.9e"] * (1 + len(z)))
    table = np.column_stack([nodes, values.T]).tolist()
    lines = [f"# {note}" for note in (*notes, header)]
    return "\n".join([*lines, *(row % tuple(numbers) for numbers in table), ""])


@attrs.frozen(eq=False)
class LinearSpectrum:
    """`power[z, k]` in (Mpc/h)^3, already grown to each redshift in `z`, on the fixed grid `k`.

    A batch of spectra has `power[point, z, k]`, and its `cosmology` is a `Cosmologies`.
    """

    cosmology: Cosmology
    z: Array
    power: Array

    @property
    def k(self) -> Array:
        """585 log-spaced wavenumbers from 1e-4 to 1000 h/Mpc."""
        return LINEAR_K

    def each(self) -> list["LinearSpectrum"]:
        """The single spectra of a batch."""
        assert isinstance(self.cosmology, Cosmologies)
        rows = zip(self.cosmology.each, self.power, strict=True)
        return [LinearSpectrum(cosmology, self.z, power) for cosmology, power in rows]


@attrs.frozen(eq=False)
class ReactionInputs:
    """The three linear spectra of the halo-model reaction.

    `total` is all matter and `cold` is cold dark matter plus baryons, both in the theory.
    `cold_lcdm` is the latter as LCDM would have grown it, with the same neutrino mass.
    """

    total: LinearSpectrum
    cold: LinearSpectrum
    cold_lcdm: LinearSpectrum

    def each(self) -> list["ReactionInputs"]:
        """The inputs of each point of a batch."""
        return list(map(ReactionInputs, self.total.each(), self.cold.each(), self.cold_lcdm.each()))
