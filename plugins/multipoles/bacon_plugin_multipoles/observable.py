"""The observable that predicts the multipoles of all the samples of one survey."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, Parameters
from bacon_plugin_multipoles import nuisance, papers
from bacon_plugin_multipoles.realistic import realistic_priors
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.sample_model import SampleModel, planck_lcdm, sample_models
from bacon_plugin_multipoles.templates import ELLS
from bacon_plugin_multipoles.windows import Windows

if TYPE_CHECKING:
    from bacon_core import Prediction

_PROBES = {0: "monopole", 2: "quadrupole", 4: "hexadecapole"}


def _is_marginalised(name: str, prior: bacon.Prior) -> bool:
    """Return True if the spectrum is linear in a parameter, and its prior is a whole Gaussian."""
    is_gaussian = isinstance(prior, bacon.Normal) and np.isinf([prior.low, prior.high]).all()
    return name in nuisance.LINEAR_WIDTHS and bool(is_gaussian)


@attrs.frozen(eq=False, slots=False)
class GalaxyMultipoles(bacon.Observable):
    """The multipoles of the galaxy power spectrum in redshift space, to one loop.

    With several samples, each nuisance parameter is named SAMPLE.NAME.

    Attributes:
        samples: The samples. They share one solution of the theory.
        fk_kernels: If false, the loops give every mode the growth rate of the outer wavenumber.
    """

    samples: tuple[Sample, ...]
    fk_kernels: bool = True

    def __call__(self, prediction: "Prediction", values: Parameters) -> Array:
        """Compute the multipoles.

        Args:
            prediction: One class at one point in its parameter space.
            values: The value of each nuisance parameter.

        Returns:
            The multipoles in (Mpc/h)^3, for one sample after another.

        Raises:
            UnservedError: If the class does not say how it changes the linear spectrum.
        """
        parts = zip(_models(self, prediction), self._names, strict=True)
        return np.concatenate(
            [model({own: values[full] for own, full in names.items()}) for model, names in parts]
        )

    @cached_property
    def _names(self) -> list[dict[str, str]]:
        """The full name of each nuisance parameter of each sample."""
        prefixes = [f"{one.name}." for one in self.samples] if len(self.samples) > 1 else [""]
        return [{name: prefix + name for name in nuisance.NAMES} for prefix in prefixes]

    @cached_property
    def _rows(self) -> list[Array]:
        ends = np.cumsum([len(one.k) for one in self.samples])
        return np.split(np.arange(ends[-1]), ends[:-1])

    @cached_property
    def _windows(self) -> Windows:
        return Windows.of([one.window for one in self.samples])

    @cached_property
    def priors(self) -> Mapping[str, bacon.Prior]:
        """The priors of the biases, and of any other parameter that is not marginalised."""
        return {
            names[name]: prior
            for sample, names in zip(self.samples, self._names, strict=True)
            for name, prior in sample.priors.items()
            if not _is_marginalised(name, prior)
        }

    @cached_property
    def marginalised(self) -> tuple[bacon.GaussianNuisance, ...]:
        """The priors of the counterterms and of the stochastic terms."""
        return tuple(
            bacon.GaussianNuisance((names[name],), [prior.mean], [[prior.width**2]])
            for sample, names in zip(self.samples, self._names, strict=True)
            for name, prior in sample.priors.items()
            if isinstance(prior, bacon.Normal) and _is_marginalised(name, prior)
        )

    @property
    def biases(self) -> tuple[bacon.BiasParameters, ...]:
        """B1, B2 and Bs of each sample."""
        return tuple(
            bacon.BiasParameters((names["B1"], names["B2"], names["Bs"]), rows)
            for names, rows in zip(self._names, self._rows, strict=True)
        )

    @cached_property
    def realistic_priors(self) -> Mapping[str, bacon.Prior]:
        """Narrow priors about the nuisance parameters that each sample has, or should have."""
        parts = zip(self.samples, _models(self, planck_lcdm()), self._names, strict=True)
        return {
            names[name]: prior
            for sample, model, names in parts
            for name, prior in realistic_priors(sample, model).items()
        }

    @property
    def value_redshifts(self) -> Array:
        """The redshift of the sample of each value."""
        return np.concatenate([np.full(len(one.k), one.geometry.redshift) for one in self.samples])

    @property
    def probes(self) -> list[bacon.Probe]:
        """The monopoles, the quadrupoles and the hexadecapoles of all the samples."""
        ell = np.concatenate([one.ell for one in self.samples])
        k = np.concatenate([one.k for one in self.samples])
        return [
            bacon.Probe(name=name, rows=rows, scales=k[rows], symbol="k", unit="h/Mpc")
            for own, name in _PROBES.items()
            if (rows := np.flatnonzero(ell == own)).size
        ]

    @property
    def panels(self) -> list[bacon.Panel]:
        """A grid of panels, with a column for each sample and a row for each multipole."""
        return [
            bacon.Panel(
                rows=rows[is_own],
                x=sample.k[is_own],
                x_label=r"$k$ [$h\,{\rm Mpc}^{-1}$]",
                y_label=r"$k\,P_\ell$ [$h^{-2}\,{\rm Mpc}^2$]",
                title=f"{sample.name}, $P_{ell}$",
                scale=sample.k[is_own],
                place=(row, column),
            )
            for column, (sample, rows) in enumerate(zip(self.samples, self._rows, strict=True))
            for row, ell in enumerate(ELLS)
            if (is_own := sample.ell == ell).any()
        ]

    @property
    def references(self) -> tuple[bacon.Reference, ...]:
        """The papers that define the model."""
        return (*papers.MODEL, *([papers.FK_KERNELS] if self.fk_kernels else ()))


@lru_cache(maxsize=4)  # New nuisance parameters then cost only one small matrix product.
def _models(observable: GalaxyMultipoles, prediction: "Prediction") -> list[SampleModel]:
    _require_linear_physics(prediction.model_class)
    return sample_models(prediction, observable.samples, observable._windows, observable.fk_kernels)


def _require_linear_physics(model_class: bacon.ModelClass) -> None:
    """Refuse a class that changes only the nonlinear spectrum, since it would pass for LCDM."""
    if model_class.filter:
        what = "is a random filter on the nonlinear spectrum"
    elif model_class.boost:
        what = "gives only a nonlinear boost"
    elif model_class.reaction and not (model_class.theory or model_class.linear):
        what = "gives only a reaction"
    else:
        return
    raise bacon.UnservedError(
        f"Class '{model_class.name}' {what}. It has no linear spectrum and no growth rate of its "
        "own, so it cannot predict the multipoles of galaxies."
    )
