"""A planned photometric survey: its redshift distributions, its bands, and its Gaussian covariance.

The conventions are those of Euclid Collaboration 2020 (arXiv:1910.09273).
"""

import itertools
from pathlib import Path

import attrs
import msgspec
import numpy as np
from scipy.integrate import trapezoid
from scipy.special import ndtr

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_shear import statistics
from bacon_plugin_shear.distributions import Distributions
from bacon_plugin_shear.line_of_sight import K, Z
from bacon_plugin_shear.measurements import LENSES, SOURCES, STATISTICS, Table
from bacon_plugin_shear.spectra import AngularSpectra

HARMONIC = ("cl", "cl_galaxy_shear", "cl_galaxy")
"""The statistics that a planned survey can have."""

_WHOLE_SKY = 41252.96  # In square degrees.
_ARCMIN2_PER_STERADIAN = (180 * 60 / np.pi) ** 2
_MOST_BINS, _MOST_BANDS = 20, 100
_Z = np.linspace(0, 3.5, 351)
# The widths of the realistic priors. The first is a fraction of the bias.
_WIDTH_OF_BIAS, _WIDTH_OF_A_IA, _WIDTH_OF_ETA_IA = 0.1, 0.6, 2.0


def _require(is_valid: object, message: str) -> None:
    if not is_valid:
        raise bacon.BaconError(message)


class PlannedGalaxies(msgspec.Struct, kw_only=True):
    """A sample of galaxies. Either `n_of_z` or the other keys describe its redshifts.

    Attributes:
        density: The number of galaxies per square arcmin, in total or in each bin.
        n_of_z: A text file with a column of redshifts, and a column of n(z) for each bin.
        median_redshift: The median of the distribution z^2 exp[-(z/z0)^1.5] of all the galaxies.
        edges: The edges of the bins in photometric redshift.
        scatter: The rms error of a photometric redshift, divided by 1 + z.
        outlier_fraction: The fraction of the galaxies whose photometric redshifts are biased.
        outlier_shift: The amount by which their photometric redshifts are too low.
    """

    density: float | list[float]
    n_of_z: str | None = None
    median_redshift: float | None = None
    edges: list[float] | None = None
    scatter: float = 0.05
    outlier_fraction: float = 0.0
    outlier_shift: float = 0.1

    def bins(self, folder: Path) -> tuple[Distributions, Array]:
        """Return each bin's n(z) and its density per steradian. Files are relative to `folder`."""
        _require(
            (self.n_of_z is None) != (self.edges is None),
            "Give either a file n_of_z, or the median_redshift and the edges of the bins.",
        )
        found = _read(folder / self.n_of_z) if self.n_of_z else self._photometric()
        shares = trapezoid(found.density, found.z)
        _require(len(found) <= _MOST_BINS, f"A sample can have at most {_MOST_BINS} bins.")
        _require(
            shares.min() > 1e-6 * (shares.max() if self.n_of_z else 1),
            "One of the bins has almost no galaxies.",
        )
        if isinstance(self.density, list):
            _require(len(self.density) == len(found), f"The density needs {len(found)} values.")
            density = np.array(self.density)
        else:
            density = self.density * shares / (shares.sum() if self.n_of_z else 1)
        _require(
            ((density > 0) & (density < 1000)).all(),
            "The density must be positive, and is in galaxies per square arcmin.",
        )
        return found, density * _ARCMIN2_PER_STERADIAN

    def _photometric(self) -> Distributions:
        """Return n(z) of each bin, normalised so that the bins of all the galaxies sum to 1."""
        edges, median = np.array(self.edges), self.median_redshift or 0
        _require(0.1 <= median <= 2, "The median_redshift must be given, between 0.1 and 2.")
        _require(
            len(edges) > 1 and edges[0] >= 0 and (np.diff(edges) > 0).all(),
            "The edges must be at least two redshifts, in increasing order.",
        )
        _require(
            0.001 <= self.scatter <= 0.5
            and 0 <= self.outlier_fraction <= 1
            and abs(self.outlier_shift) <= 2,
            "The scatter must be between 0.001 and 0.5, the outlier_fraction between 0 and 1, and "
            "the outlier_shift between -2 and 2.",
        )
        everyone = _Z**2 * np.exp(-((np.sqrt(2) * _Z / median) ** 1.5))
        core, outliers = (
            np.diff(ndtr((edges[:, None] - _Z + shift) / (self.scatter * (1 + _Z))), axis=0)
            for shift in (0, self.outlier_shift)
        )
        in_bin = core + self.outlier_fraction * (outliers - core)
        return Distributions(_Z, in_bin * everyone / trapezoid(everyone, _Z))


def _read(path: Path) -> Distributions:
    from bacon_core.toolkit import blamed_on, read_table

    with blamed_on(path):
        z, *density = read_table(path).values.T
        _require(
            density and np.isfinite([z, *density]).all() and np.min([z, *density]) >= 0,
            "The table needs a column of redshifts and then a column of n(z) for each bin, with no "
            "missing or negative value.",
        )
        _require(
            len(z) > 2 and (np.diff(z) > 0).all() and z[-1] <= 10,
            "The redshifts in the first column must increase, and cannot exceed 10.",
        )
    return Distributions(z, np.array(density))


class PlannedSources(PlannedGalaxies, kw_only=True):
    """Sources, with the `shape_noise` of one component of the shear, and their alignments."""

    shape_noise: float
    A_IA: float = 0.4
    eta_IA: float = 1.5


class PlannedLenses(PlannedGalaxies, kw_only=True):
    """Lenses, with the linear `bias` of each bin."""

    bias: list[float]


class Plan(msgspec.Struct, kw_only=True):
    """The table [planned].

    Attributes:
        area: The area of the survey in square degrees.
        ell: The first edge, the last edge and the number of the logarithmic bands of multipoles.
        sources: The galaxies whose shapes are measured.
        lenses: The galaxies whose positions are measured, for 3x2pt.
    """

    area: float
    ell: tuple[float, float, int]
    sources: PlannedSources
    lenses: PlannedLenses | None = None


@attrs.frozen(eq=False)
class PlannedSurvey:
    """A `plan`, with the `distributions` of each of its samples and the `noise` of their bins."""

    plan: Plan
    distributions: dict[str, Distributions]
    noise: dict[str, Array]

    @classmethod
    def of(cls, plan: Plan, folder: Path) -> "PlannedSurvey":
        """Check a `plan`, whose files are relative to `folder`, and compute its bins."""
        from bacon_core.toolkit import blamed_on

        _require(
            0 < plan.area <= _WHOLE_SKY + 1, "The area must be in square degrees, up to 41253."
        )
        first, last, count = plan.ell
        low, high = statistics.ELL_RANGE
        _require(
            low <= first < last <= high and 1 <= count <= _MOST_BANDS,
            f"ell must be the first and the last multipole, between {low:g} and {high:g}, and then "
            f"the number of bands, which can be at most {_MOST_BANDS}.",
        )
        _require(0 < plan.sources.shape_noise < 1, "The shape_noise must be between 0 and 1.")
        distributions, noise = {}, {}
        for name, sample in ((SOURCES, plan.sources), (LENSES, plan.lenses)):
            if sample:
                with blamed_on(f"[planned.{name}]"):
                    distributions[name], density = sample.bins(folder)
                noise[name] = (plan.sources.shape_noise**2 if name == SOURCES else 1) / density
        if plan.lenses:
            bias = np.array(plan.lenses.bias)
            _require(
                len(bias) == len(noise[LENSES]) and ((bias > 0) & (bias < 20)).all(),
                f"The bias needs a positive value for each of the {len(noise[LENSES])} lens bins.",
            )
        return cls(plan, distributions, noise)

    @property
    def _bands(self) -> Array:
        first, last, count = self.plan.ell
        edges = np.geomspace(first, last, count + 1)
        return np.column_stack([edges[:-1], edges[1:]])

    def tables(self, names: list[str]) -> dict[str, Table]:
        """Return every band and pair of bins of the statistics with these `names`."""
        tables, start = {}, 0
        for name in names:
            _require(
                name in HARMONIC, f"A planned survey has only {', '.join(HARMONIC)}, not {name}."
            )
            one, other = STATISTICS[name].samples
            _require(one in self.noise, f"[{name}] needs the table [planned.lenses].")
            pairs = itertools.product(range(len(self.noise[one])), range(len(self.noise[other])))
            bins = np.array([(i, j) for i, j in pairs if one != other or i <= j])
            edges = np.tile(self._bands, (len(bins), 1))
            tables[name] = Table(
                rows=start + np.arange(len(edges)),
                bins=bins.repeat(len(self._bands), axis=0),
                scale=np.sqrt(edges.prod(axis=1)),
                edges=edges,
                values=np.zeros(len(edges)),
            )
            start += len(edges)
        return tables

    @property
    def expected(self) -> dict[str, bacon.Normal]:
        """Realistic priors about the alignments and the biases that the plan expects."""
        sources, biases = self.plan.sources, self.plan.lenses.bias if self.plan.lenses else []
        return {
            "A_IA": bacon.Normal(sources.A_IA, _WIDTH_OF_A_IA),
            "eta_IA": bacon.Normal(sources.eta_IA, _WIDTH_OF_ETA_IA),
            **{f"b_{n}": bacon.Normal(b, _WIDTH_OF_BIAS * b) for n, b in enumerate(biases, 1)},
        }

    def covariance(
        self, spectra: AngularSpectra, nuisance: bacon.Parameters, pairs: Array, scales: Array
    ) -> Array:
        """Compute the Gaussian covariance of some bandpowers, in the Planck cosmology.

        Different bands are independent. With T = C + noise, a band from l1 to l2 has

            Cov(C_ij, C_mn) = (T_im T_jn + T_in T_jm)/(f_sky [l2^2 - l1^2]).

        The noise is 1/n for lenses and shape_noise^2/n for sources, where n is per steradian.

        Args:
            spectra: The angular power spectra of the survey.
            nuisance: The fiducial values of the nuisance parameters.
            pairs: The two bins of each value, numbered as in `spectra`, with the shape [value, 2].
            scales: The multipole at the middle of the band of each value.

        Returns:
            The covariance.
        """
        noise = [self.noise[LENSES][np.array(spectra.lenses.numbers) - 1]] if spectra.lenses else []
        noise += [self.noise[SOURCES]] if spectra.sources else []
        total = np.diag(np.concatenate(noise))[..., None].repeat(len(self._bands), axis=2)
        i, j = np.triu_indices(len(total))
        every_pair = attrs.evolve(spectra, pairs=np.column_stack([i, j]))
        prediction = planck_lcdm()
        at_nodes = every_pair(prediction, prediction.power(K, Z)[None], nuisance)[0]
        averages = [statistics.in_band(*band, len(spectra.ell)) for band in self._bands]
        total[i, j] += at_nodes @ np.transpose(averages)
        total[j, i] = total[i, j]

        band_of_value = np.searchsorted(self._bands[:, 1], scales)
        modes = self.plan.area / _WHOLE_SKY * np.diff(self._bands**2)[:, 0]
        covariance = np.zeros((len(pairs), len(pairs)))
        for band, count in enumerate(modes):
            rows = np.flatnonzero(band_of_value == band)
            T, (i, j) = total[..., band], pairs[rows].T
            block = T[np.ix_(i, i)] * T[np.ix_(j, j)] + T[np.ix_(i, j)] * T[np.ix_(j, i)]
            covariance[np.ix_(rows, rows)] = block / count
        return covariance


def planck_lcdm() -> "bacon.Prediction":
    """Return the fiducial prediction: LCDM for Planck 2018, with HMcode and no feedback."""
    settings = bacon.Settings(prior_set="planck")
    return bacon.predict("lcdm", prescription="hmcode", feedback="none", config=settings)
