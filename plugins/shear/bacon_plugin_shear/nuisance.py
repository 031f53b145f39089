"""The priors of the nuisance parameters of a survey, as a TOML file gives them."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import attrs
import msgspec
import numpy as np

import bacon_core as bacon
from bacon_core import Array

# The default mean of each parameter that has a value for each bin, and the largest plausible sum of
# its width and the distance of its mean from that default.
_PER_BIN = {
    "dz": (0.0, 0.5),
    "m": (0.0, 0.5),
    "dz_lens": (0.0, 0.5),
    "stretch": (1.0, 0.9),
    "mag": (0.0, 20.0),
}
_SYMBOLS = {
    "dz_lens": r"\Delta z_{{\rm l},%d}",
    "stretch": r"\sigma_{z,%d}",
    "mag": r"C_{%d}",
    "point_mass": r"B_{%d}",
    "log10_M": r"\log_{10}M_{%d}",
}


class Gaussian(msgspec.Struct):
    """A Gaussian prior on several nuisance parameters, usually one for each tomographic bin.

    If there is neither a `width` nor a `covariance`, the values are fixed at their `mean`. The
    covariance is a matrix, or the name of a text file that contains one.
    """

    mean: list[float] | None = None
    width: list[float] | None = None
    covariance: list[list[float]] | str | None = None

    @property
    def is_fixed(self) -> bool:
        """True if the prior has neither a width nor a covariance."""
        return self.width is None and self.covariance is None

    def read_covariance(self, folder: Path) -> None:
        """If the covariance is the name of a file, relative to `folder`, read the matrix in it."""
        if isinstance(self.covariance, str):
            from bacon_core.toolkit import blamed_on, read_table

            with blamed_on(self.covariance):
                self.covariance = read_table(folder / self.covariance).values.tolist()


@attrs.define
class Nuisance:
    """The priors of the nuisance parameters of one data set, which are added group by group.

    Attributes:
        sampled: The priors of the parameters that are sampled or fixed.
        gaussian: The priors of the parameters that are marginalised analytically.
    """

    sampled: dict[str, bacon.Prior] = attrs.field(factory=dict)
    gaussian: list[bacon.GaussianNuisance] = attrs.field(factory=list)

    def add_sampled(self, defaults: Mapping[str, bacon.Prior], given: Mapping[str, Any]) -> None:
        """Add parameters with these `defaults`, and apply the priors `given` under [priors].

        The key b sets the prior of every galaxy bias, unless a key such as b_1 overrides it.
        """
        meant = {name.lower(): [name] for name in defaults}
        if biases := [name for name in defaults if name.startswith("b_")]:
            meant["b"] = biases
        self.sampled |= defaults
        for key in sorted(given, key=len):
            if key.lower() not in meant:
                raise bacon.BaconError(
                    f"[priors] accepts only {', '.join(defaults) or 'no parameter'} for these "
                    f"data, not {key}. Give the priors of redshift shifts under [dz], and the "
                    "priors of shear calibrations under [m]."
                )
            self.sampled |= dict.fromkeys(meant[key.lower()], bacon.prior_from(key, given[key]))

    def add_per_bin(self, prefix: str, prior: Gaussian, numbers: Sequence[int]) -> None:
        """Add the parameters prefix_i for the bins with these `numbers`, with a `prior`."""
        default, limit = _PER_BIN[prefix]
        prior = msgspec.structs.replace(prior, mean=prior.mean or [default] * len(numbers))
        mean, covariance = self._moments(prefix, prior, f"{len(numbers)} bins", len(numbers))
        if not (np.abs(mean - default) + np.sqrt(np.abs(np.diag(covariance))) < limit).all():
            raise bacon.BaconError(
                f"The values under [{prefix}] are too large. Give plain numbers such as 0.01, not "
                f"per cent. In each bin, the distance of the mean from {default:g}, plus the "
                f"width, must be below {limit:g}."
            )
        self._add([f"{prefix}_{number}" for number in numbers], mean, covariance)

    def add_group(self, table: str, prior: Gaussian, names: Sequence[str]) -> None:
        """Add parameters with these `names`, whose `prior` is in the TOML `table` of that name."""
        what = f"{len(names)} parameters {', '.join(names)}"
        self._add(names, *self._moments(table, prior, what, len(names)))

    def _moments(self, table: str, prior: Gaussian, what: str, count: int) -> tuple[Array, Array]:
        matrix = prior.covariance
        assert not isinstance(matrix, str)
        lists = [prior.mean or [], prior.width, matrix, *(matrix or ())]
        if any(values is not None and len(values) != count for values in lists):
            raise bacon.BaconError(
                f"Every list under [{table}] needs one value for each of the {what}."
            )
        if any(width < 0 for width in prior.width or ()):
            raise bacon.BaconError(f"[{table}] has a negative width. Each width must be 0 or more.")
        if prior.width and matrix:
            raise bacon.BaconError(f"[{table}] has both a width and a covariance. Give only one.")
        return np.array(prior.mean), np.array(matrix or np.diag(prior.width or [0.0] * count) ** 2)

    def _add(self, names: Sequence[str], mean: Array, covariance: Array) -> None:
        """Fix the parameters that have no variance, and marginalise over the others."""
        free = np.diag(covariance) != 0
        fixed = compress(zip(names, mean.tolist(), strict=True), ~free)
        self.sampled |= {name: bacon.Fixed(value) for name, value in fixed}
        if free.any():
            own = tuple(compress(names, free))
            self.gaussian.append(
                bacon.GaussianNuisance(own, mean[free], covariance[np.ix_(free, free)])
            )

    @property
    def centres(self) -> dict[str, float]:
        """The centre of the prior of every parameter."""
        means = (pair for one in self.gaussian for pair in zip(one.names, one.mean, strict=True))
        return {name: prior.centre for name, prior in self.sampled.items()} | dict(means)

    @property
    def symbols(self) -> dict[str, str]:
        """The LaTeX symbols of the parameters whose names do not imply one."""
        names = [*self.sampled, *(name for group in self.gaussian for name in group.names)]
        parts = {name: name.rpartition("_") for name in names}
        return {
            name: _SYMBOLS[prefix] % int(number)
            for name, (prefix, _, number) in parts.items()
            if prefix in _SYMBOLS
        }
