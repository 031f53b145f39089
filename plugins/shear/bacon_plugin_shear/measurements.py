"""What a file of two-point measurements holds, whatever its format."""

import itertools

import attrs

from bacon_core import Array

STATISTICS = {"xi_plus": "xi+", "xi_minus": "xi-", "cosebis": "E_n", "cl": "C_l"}
"""Each statistic's key in a TOML file, and its symbol."""


@attrs.frozen(kw_only=True, eq=False)
class Table:
    """One statistic's measurements. Every array has a row for each.

    Attributes:
        rows: Their places in the file's covariance.
        bins: The two tomographic bins, counted from 0, as [row, 2].
        scale: The angle in arcmin, the multipole, or the number of the COSEBI from 1.
        edges: Of the bin in angle or multipole, as [row, 2], if the file gives them.
        windows: For band powers, the multipoles and the weights [row, l], if the file gives them.
        values: What was measured.
    """

    rows: Array
    bins: Array
    scale: Array
    edges: Array | None = None
    windows: list[tuple[Array, Array]] | None = None
    values: Array

    def take(self, kept: Array) -> "Table":
        """The same table with only the rows that are true in `kept`."""
        return Table(
            rows=self.rows[kept],
            bins=self.bins[kept],
            scale=self.scale[kept],
            edges=None if self.edges is None else self.edges[kept],
            windows=self.windows and list(itertools.compress(self.windows, kept)),
            values=self.values[kept],
        )


@attrs.frozen(eq=False)
class Measurements:
    """A file's `tables` of each statistic, and the whole file's `covariance`.

    Attributes:
        source_names: What the file calls the n(z) of these statistics. That is the name of a table
            in a 2pt-FITS file, and the name of each bin's tracer in a SACC file.
    """

    tables: dict[str, Table]
    source_names: list[str]
    covariance: Array
