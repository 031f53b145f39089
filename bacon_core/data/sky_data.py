"""Load and combine survey data, from named public data sets and from users' TOML files."""

import itertools
import json
import logging
from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np

from bacon_core import registry, storage, toml_files
from bacon_core.data.downloads import fetch
from bacon_core.data.repeats import require_distinct
from bacon_core.errors import BaconError, OutOfRangeError, unknown_name
from bacon_core.storage import StrPath
from bacon_core.theory.components import Parameters
from bacon_core.theory.observables import DataVector, NamedData, SpectrumObservable
from bacon_core.theory.priors import Prior

log = logging.getLogger("bacon")

DataSet: TypeAlias = StrPath | DataVector
DataSets: TypeAlias = DataSet | Iterable[DataSet] | Mapping[str, DataSet]
"""One or more data sets, each given as a name, a TOML file or a `DataVector`.

Several can be given as a list, as a string such as "a,b", or as a mapping from names to data sets.
"""

T = TypeVar("T")

# This is enough for a dense covariance of about 1700 values. A larger covariance should be stored
# in a separate file.
_MAX_TOML_BYTES = 64_000_000


@attrs.frozen(eq=False)
class SkyData:
    """A collection of independent survey data sets.

    If there are several data sets, each nuisance parameter is named SET.NAME. A NAME can itself
    have the form SAMPLE.PARAMETER.

    Attributes:
        sets: The data sets by name.
    """

    sets: dict[str, DataVector] = attrs.field(factory=dict)

    @property
    def name(self) -> str:
        """The names of the data sets, joined by " + "."""
        return " + ".join(self.sets)

    @property
    def size(self) -> int:
        """The total number of values in all the data sets."""
        return sum(len(data.values) for data in self.sets.values())

    @property
    def needs_spectra(self) -> bool:
        """True if any data set needs the nonlinear matter power spectrum."""
        return any(isinstance(data.observable, SpectrumObservable) for data in self.sets.values())

    @property
    def planned(self) -> list[str]:
        """The names of the planned surveys, which have no measured values."""
        return [name for name, data in self.sets.items() if data.is_planned]

    def measured(self) -> "SkyData":
        """Return these data sets, after checking that all of them have measured values."""
        if planned := self.planned:
            raise BaconError(
                f"{planned[0]} is a planned survey, so it has no measured values. Use it with "
                "'bacon forecast' or 'bacon run', or make values for it with 'bacon mock CLASS "
                "--data ... > mock.toml' and give --data mock.toml."
            )
        return self

    def with_inputs(self, names: Container[str]) -> "SkyData":
        """Return a copy in which the data sets with these `names` are not marked as priors."""
        return SkyData(
            {
                name: attrs.evolve(data, is_prior=False)
                if data.is_prior and name in names
                else data
                for name, data in self.sets.items()
            }
        )

    @cached_property
    def tables_needed(self) -> frozenset[str]:
        """The tables ("linear", "recombination") that are needed to predict the data for LCDM."""
        from bacon_core.prediction.spectrum import planck_lcdm  # This loads the solvers.

        prediction = planck_lcdm()
        for name, data in self.sets.items():
            if not isinstance(data.observable, SpectrumObservable):
                try:
                    data.observable(prediction, self.nuisance_of(name, {}))
                except OutOfRangeError as error:
                    raise OutOfRangeError(
                        f"The prediction for the data set {name} cannot be computed. {error}"
                    ) from error
        return prediction.tables_used | ({"linear"} if self.needs_spectra else set())

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes of all the data sets, each preceded by the name of its data set."""
        return tuple(f"{name}: {note}" for name, data in self.sets.items() for note in data.notes)

    @property
    def checksum(self) -> str:
        """A checksum of the values and covariances of all the data sets."""
        values = {name: data.values for name, data in self.sets.items()}
        covariances = {f"{name} covariance": data.covariance for name, data in self.sets.items()}
        return storage.checksum(values | covariances)

    def to_json(self) -> dict[str, Any]:
        """Summarise the data sets in a form that can be written as JSON.

        Returns:
            A dictionary with the joint name, the number of values in each data set, the checksum,
            and the priors of the nuisance parameters that are marginalised analytically.
        """
        marginalised = {
            self.full_name(name, parameter): {"mean": mean, "width": variance**0.5}
            for name, one in self.sets.items()
            for group in one.observable.marginalised
            for parameter, mean, variance in zip(
                group.names, group.mean.tolist(), np.diag(group.covariance).tolist(), strict=True
            )
        }
        return {
            "name": self.name,
            "values": {name: len(one.values) for name, one in self.sets.items()},
            "checksum": self.checksum,
            "marginalised": marginalised,
        }

    def full_name(self, set_name: str, parameter: str) -> str:
        """Return the name by which users refer to a nuisance parameter.

        Args:
            set_name: The name of the data set.
            parameter: The name of the parameter within that data set.

        Returns:
            SET.NAME if there are several data sets, and otherwise the name of the parameter alone.
        """
        return parameter if len(self.sets) == 1 else f"{set_name}.{parameter}"

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """The priors of the nuisance parameters that are sampled."""
        return {
            self.full_name(name, parameter): prior
            for name, data in self.sets.items()
            for parameter, prior in data.observable.priors.items()
        }

    @cached_property
    def realistic_priors(self) -> dict[str, Prior]:
        """The `realistic_priors` of all the observables, under the parameters' full names."""
        return {
            self.full_name(name, parameter): prior
            for name, data in self.sets.items()
            for parameter, prior in data.observable.realistic_priors.items()
        }

    @cached_property
    def _means(self) -> dict[str, dict[str, float]]:
        return {
            name: {
                parameter: mean
                for group in data.observable.marginalised
                for parameter, mean in zip(group.names, group.mean.tolist(), strict=True)
            }
            for name, data in self.sets.items()
        }

    def nuisance_of(self, set_name: str, values: Parameters) -> dict[str, float]:
        """Return the value of every nuisance parameter of one data set.

        Args:
            set_name: The name of the data set.
            values: Parameter values under their full names. A nuisance parameter that is not among
                them takes the centre of its prior.

        Returns:
            The values, under the names that the parameters have within the data set.
        """
        priors = self.sets[set_name].observable.priors
        centres = {name: prior.centre for name, prior in priors.items()} | self._means[set_name]
        return {name: values.get(self.full_name(set_name, name), centres[name]) for name in centres}

    def drawn_nuisance(self, rng: np.random.Generator) -> dict[str, float]:
        """Draw the analytically marginalised nuisance parameters from their priors.

        Args:
            rng: The random number generator.

        Returns:
            One value for each parameter, under its full name.
        """
        values: dict[str, float] = {}
        for name, data in self.sets.items():
            for group in data.observable.marginalised:
                names = (self.full_name(name, parameter) for parameter in group.names)
                drawn = rng.multivariate_normal(group.mean, group.covariance).tolist()
                values.update(zip(names, drawn, strict=True))
        return values

    def split(self, given: Mapping[str, T]) -> tuple[dict[str, T], dict[str, T]]:
        """Separate the entries for nuisance parameters from all other entries.

        Args:
            given: Values or priors by parameter name. A name without the prefix of a data set
                applies to every data set that has a nuisance parameter of that name, and a name
                without the prefix of a sample applies to every sample.

        Returns:
            The entries for nuisance parameters under their full names, and the remaining entries.
        """
        known = [
            (name, parameter) for name in self.sets for parameter in self.nuisance_of(name, {})
        ]
        prefixes = {one.rpartition(".")[0] for pair in known for one in _spellings(*pair)} - {""}
        prefixes |= self.sets.keys()
        nuisance: dict[str, T] = {}
        rest = {}
        # Names with fewer prefixes come first, so that the more specific ones override them.
        for key in sorted(given, key=lambda key: key.count(".")):
            meant = [
                self.full_name(name, parameter)
                for name, parameter in known
                if key.lower() in _spellings(name, parameter)
            ]
            if not meant and key.rpartition(".")[0].lower() in prefixes:
                choices = [f"{name}.{parameter}" for name, parameter in known]
                raise BaconError(unknown_name("nuisance parameter", key, choices))
            nuisance |= dict.fromkeys(meant, given[key])
            if not meant:
                rest[key] = given[key]
        return nuisance, rest


def _spellings(set_name: str, parameter: str) -> set[str]:
    """Return, in lower case, each name by which a user can mean a `parameter` of a data set."""
    own = {parameter.lower(), parameter.rpartition(".")[2].lower()}
    return own | {f"{set_name.lower()}.{name}" for name in own}


def load_sky_data(data: DataSets | None, are_measured: bool = True) -> SkyData:
    """Open and check data sets, and download any of their files that are missing.

    Args:
        data: The data sets. Each is a name, a TOML file or a `DataVector`.
        are_measured: True if the measured values will be used, and so must be checked. A forecast
            needs only the covariances.

    Returns:
        The combined data sets. The collection is empty if `data` is None.
    """
    if data is None:
        return SkyData()
    named = _named_sources(data)
    # Named data sets are checked once before their files are downloaded.
    _require_independent({n: one for n, one in named.items() if isinstance(one, NamedData)})
    sets: dict[str, DataVector] = {}
    for name, item in named.items():
        if isinstance(item, Path):
            loaded = _own(name, item, are_measured)
        elif isinstance(item, DataVector):
            loaded = {name: item}
        else:
            loaded = {name: item.open(fetch(item))}
        if twice := loaded.keys() & sets.keys():
            raise BaconError(
                f"The data set {min(twice)} is given twice, and one of the copies is inside a mock "
                "file. Give it only once."
            )
        sets |= loaded
    _require_independent(sets)
    if all(isinstance(item, DataVector) for item in named.values()):
        return SkyData(sets)
    _require_distinct(sets, [name for name in named if isinstance(named[name], NamedData)])
    sky = SkyData(sets)
    for note in sky.notes:
        log.warning("%s", note)
    return sky


def _named_sources(data: DataSets) -> dict[str, NamedData | Path | DataVector]:
    """Return each source by name. Unnamed `DataVector` objects are "own", "own-2" and so on."""
    if isinstance(data, Mapping):
        names, items = list(data), list(data.values())
    elif isinstance(data, str):
        names, items = [], [item for item in data.split(",") if item.strip()]
    else:
        names, items = [], list(data) if isinstance(data, Iterable) else [data]
    sources = [item if isinstance(item, DataVector) else _source(item) for item in items]
    unnamed = itertools.chain(["own"], (f"own-{number}" for number in itertools.count(2)))
    for item in sources[len(names) :]:
        if isinstance(item, DataVector):
            names.append(next(unnamed))
        else:
            names.append(item.stem.lower() if isinstance(item, Path) else item.name)
    if not names:
        raise BaconError(
            "Give at least one data set. Run 'bacon data' to list the named data sets."
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise BaconError(
            f"Two data sets are called '{twice[0]}'. A data set from a file is named after the "
            "file, without its folder or suffix. Give each data set only once, or rename one of "
            "the files."
        )
    return dict(zip(names, sources, strict=True))


def sources_of(data: DataSets) -> dict[str, str | None]:
    """Return the name or absolute path from which each data set in `data` can be loaded again.

    The result is a dictionary by name. Its value is None for a data set given as a `DataVector`.
    """
    return {
        name: str(item.resolve()) if isinstance(item, Path) else getattr(item, "name", None)
        for name, item in _named_sources(data).items()
    }


def _source(item: StrPath) -> NamedData | Path:
    if not isinstance(item, str | PathLike):
        raise BaconError(
            "A data set must be a name, a TOML file or a DataVector, and not "
            f"{type(item).__name__}."
        )
    text = str(item).strip()
    if isinstance(item, PathLike) or text.lower().endswith(".toml"):
        return Path(text)
    return registry.named_data.get(text)


def _require_independent(sets: Mapping[str, NamedData | DataVector]) -> None:
    for (name, one), (other_name, other) in itertools.combinations(sets.items(), 2):
        if shared := set(one.measures) & set(other.measures):
            raise BaconError(
                f"{name} and {other_name} both measure {min(shared)}, so combining them would "
                "count the same information twice. Use only one of them."
            )


def _checked(name: str, data: DataVector, are_measured: bool) -> DataVector:
    """Raise an error if a user's `data` cannot be right, and add notes if they look suspicious."""
    from bacon_core.data.plausibility import notices_on  # This loads the solvers.

    try:
        nuisance = SkyData({name: data}).nuisance_of(name, {})
        notices = notices_on(data, nuisance, are_measured and not data.is_planned)
    except OutOfRangeError:
        # The error is raised again when the data set is used, with the range that it needs.
        return data
    return attrs.evolve(data, notes=(*data.notes, *notices)) if notices else data


def _require_distinct(sets: dict[str, DataVector], published: Container[str]) -> None:
    """Raise an error if a user's data set copies another, even with other cuts or fewer digits."""
    for (name, one), (other_name, other) in itertools.combinations(sets.items(), 2):
        if name in published and other_name in published:
            continue  # Named data sets were already checked by `_require_independent`.
        if one.is_planned or other.is_planned:
            continue
        require_distinct(name, one, other_name, other)
        is_alike = type(one.observable) is type(other.observable)
        if is_alike and (name in published or other_name in published):
            log.warning(
                "%s and %s are the same kind of measurement, and are assumed to be independent. If "
                "they share objects or survey volume, use only one of them.",
                name,
                other_name,
            )


def mock_as_toml(data: str, sets: Mapping[str, DataVector]) -> str:
    """Return the text of a TOML file that stores the values of mock data sets.

    Args:
        data: The comma-separated names and files of the data sets that the mock imitates.
        sets: The mock data sets, in the same order.
    """
    sources = [_source(item) for item in data.split(",") if item.strip()]
    if len(sources) != len(sets):
        raise BaconError(
            "A mock cannot be made from another mock file. Give the original data sets instead."
        )
    lines = [f"# {next(iter(sets.values())).notes[0]}", "[mock]"]
    for source, one in zip(sources, sets.values(), strict=True):
        key = str(source.resolve()) if isinstance(source, Path) else source.name
        lines.append(f"{json.dumps(key, ensure_ascii=False)} = {one.values.tolist()}")
    return "\n".join([*lines, ""])


def _mocked(path: Path, table: object) -> dict[str, DataVector]:
    """Load the data sets named in a mock's `table`, and replace their values by the mock values."""
    sets = {}
    for key, values in toml_files.convert_setting("mock", table, dict[str, list[float]]).items():
        source = _source(key)
        if isinstance(source, Path):
            name = source.stem.lower()
            real = _described(path.parent / source, _parsed(path.parent / source))
        else:
            name = source.name
            real = source.open(fetch(source))
        if len(values) != len(real.values):
            raise BaconError(
                f"The mock must have {len(real.values)} values for {key}, one for each value in "
                "that data set."
            )
        sets[name] = attrs.evolve(
            real,
            values=values,
            is_planned=False,
            title=real.title and f"Mock {real.title}",
            notes=(f"The values are mock data from {path.name}.",),
        )
    return sets


def _parsed(path: Path) -> dict[str, Any]:
    return toml_files.parse(path, _MAX_TOML_BYTES)


def _own(name: str, path: Path, are_measured: bool) -> dict[str, DataVector]:
    with toml_files.report_file_errors(path):
        table = _parsed(path)
        if set(table) == {"mock"}:
            return _mocked(path, table["mock"])
        return {name: _checked(name, _described(path, table), are_measured)}


def _described(path: Path, table: dict[str, Any]) -> DataVector:
    key = next((key for key in table if key.lower() == "observable"), None)
    if key is None:
        choices = ", ".join(registry.observables.names()) or "(none is installed)"
        raise BaconError(
            "The key 'observable', which gives the kind of measurement, is missing. Set it to one "
            f"of: {choices}."
        )
    kind = registry.observables.get(toml_files.convert_setting("observable", table.pop(key), str))
    return kind.load(table, path.parent)
