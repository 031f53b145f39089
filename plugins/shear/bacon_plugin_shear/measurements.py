"""The contents of a file of two-point measurements, independent of its format."""

import itertools

import attrs
import numpy as np

from bacon_core import Array

LENSES, SOURCES = "lenses", "sources"
"""The two samples of galaxies. Surveys use the positions of lenses and the shapes of sources."""


@attrs.frozen
class Statistic:
    """A kind of two-point measurement.

    Attributes:
        symbol: A short name, for the labels of values.
        probe: The name in words.
        samples: The samples to which the two tomographic bins of a measurement belong.
        bessel_order: The order of the Bessel function that gives a correlation function from C_l,
            or None if the statistic is not a function of angle.
    """

    symbol: str
    probe: str
    samples: tuple[str, str]
    bessel_order: int | None = None

    @property
    def is_angular(self) -> bool:
        """True if the statistic is a function of angle."""
        return self.bessel_order is not None


STATISTICS = {
    "xi_plus": Statistic("xi+", "shear xi+", (SOURCES, SOURCES), 0),
    "xi_minus": Statistic("xi-", "shear xi-", (SOURCES, SOURCES), 4),
    "cosebis": Statistic("E_n", "shear COSEBIs", (SOURCES, SOURCES)),
    "cl": Statistic("C_l", "cosmic shear", (SOURCES, SOURCES)),
    "gamma_t": Statistic("gamma_t", "tangential shear", (LENSES, SOURCES), 2),
    "w": Statistic("w", "angular clustering", (LENSES, LENSES), 0),
    "cl_galaxy_shear": Statistic("C_l^gE", "galaxy-galaxy lensing", (LENSES, SOURCES)),
    "cl_galaxy": Statistic("C_l^gg", "galaxy clustering", (LENSES, LENSES)),
}
"""Each statistic, under the key that names it in a TOML file."""

OF_SHEAR = ("xi_plus", "xi_minus", "cl", "cosebis")
OF_GALAXIES = tuple(name for name in STATISTICS if name not in OF_SHEAR)


@attrs.frozen(kw_only=True, eq=False)
class Table:
    """The measurements of one statistic. Every array has one row for each measurement.

    Attributes:
        rows: The index of each measurement in the covariance matrix of the file.
        bins: The two tomographic bins, counted from 0 within their samples, with the shape
            [row, 2]. A bin of lenses comes before a bin of sources.
        scale: The angle in arcmin, the multipole, or the COSEBI mode number, counted from 1.
        edges: The edges of each bin in angle or multipole, with the shape [row, 2], or None if they
            are not known.
        windows: For band powers, the multipoles and the weights of each row's window function, or
            None if the file does not give them.
        values: The measured values.
    """

    rows: Array
    bins: Array
    scale: Array
    edges: Array | None = None
    windows: list[tuple[Array, Array]] | None = None
    values: Array

    def take(self, kept: Array) -> "Table":
        """Return a table with only the rows that are true in the mask `kept`."""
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
    """The two-point measurements in one file.

    Attributes:
        tables: The measurements of each statistic, under its key in `STATISTICS`.
        names: For each sample that these statistics use, the names under which the file stores its
            n(z). They are the names of tables in a 2pt-FITS file, and of tracers in a SACC file.
        covariance: The covariance matrix of the whole file, including any data that are not used.
    """

    tables: dict[str, Table]
    names: dict[str, list[str]]
    covariance: Array

    def bins_of(self, sample: str) -> dict[str, Array]:
        """Return the tomographic bins of a `sample` that appear in each statistic that uses it."""
        return {
            name: table.bins[:, np.array(STATISTICS[name].samples) == sample]
            for name, table in self.tables.items()
            if sample in STATISTICS[name].samples
        }
