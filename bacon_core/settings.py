"""The settings that control how spectra are computed, given in Python or in a TOML file."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Annotated, Any

import attrs
import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bacon_core import toml_files
from bacon_core.errors import BaconError, unknown_name
from bacon_core.registry import model_classes, named_data, split_names
from bacon_core.theory import grids
from bacon_core.theory.components import Feedback
from bacon_core.theory.prior_sets import PRIOR_SETS
from bacon_core.theory.priors import (
    Fixed,
    LogStudentT,
    LogUniform,
    Normal,
    Prior,
    StudentT,
    Uniform,
)

BOOSTS = ("matched", "paper")


class _LogGrid(msgspec.Struct):
    min: float = 0.01
    max: float = 10.0
    count: Annotated[int, msgspec.Meta(ge=2, le=grids.MAX_WAVENUMBERS)] = len(grids.DATASET_K)


class _PriorTable(msgspec.Struct, omit_defaults=True):
    mean: float | None = None
    width: float | None = None
    low: float | None = None
    high: float | None = None
    log: bool = False


# A table with any of these keys describes a prior. BaCoN does not accept keys such as min and max,
# but other codes do. A user who writes them gets an error message that lists the accepted keys.
_WORDS_OF_A_PRIOR = frozenset(
    [*_PriorTable.__struct_fields__, "min", "max", "lower", "upper", "loc", "scale", "sigma", "std"]
)


def _grid(
    name: str, values: ArrayLike, limits: tuple[float, float], most: int
) -> tuple[float, ...]:
    grid = toml_files.numbers(name, values)
    if not 1 <= len(grid) <= most or len(set(grid)) < len(grid):
        raise BaconError(f"{name} must have between 1 and {most} values, with no repeats.")
    for value in (min(grid), max(grid)):
        if not limits[0] * (1 - 1e-9) <= value <= limits[1] * (1 + 1e-9):
            raise BaconError(
                f"{name} = {value:g} is outside the allowed range, {limits[0]:g} to {limits[1]:g}."
            )
    return grid


def _wavenumbers(values: ArrayLike | Mapping[str, float] | None) -> tuple[float, ...] | None:
    if values is None:
        return None
    if isinstance(values, Mapping):
        table = toml_files.convert_setting("k", values, _LogGrid)
        low, high = _grid("k", [table.min, table.max], grids.K_RANGE, 2)
        values = np.geomspace(low, high, table.count)
    return tuple(sorted(_grid("k", values, grids.K_RANGE, grids.MAX_WAVENUMBERS)))


def _redshifts(values: ArrayLike) -> tuple[float, ...]:
    return _grid("redshifts", values, grids.Z_RANGE, grids.MAX_REDSHIFTS)


def prior_from(name: str, value: Prior | float | Mapping[str, Any]) -> Prior:
    """Convert a value from a settings file into a prior.

    Args:
        name: The name of the parameter, which is used in error messages.
        value: A `Prior`, a number or a table. A `Prior` is returned unchanged, and a number fixes
            the parameter. A table with `mean` and `width` gives a Gaussian, which is truncated at
            `low` and `high` if they are given. A table with only `low` and `high` gives a uniform
            prior, or a log-uniform prior if it also has `log = true`.

    Returns:
        The prior.

    Raises:
        BaconError: If the value does not describe a valid prior.
    """
    if isinstance(value, Prior):
        return value
    if not isinstance(value, Mapping):
        return Fixed(toml_files.number(f"The prior of {name}", value))
    spec = msgspec.to_builtins(
        toml_files.convert_setting(f"the prior of {name}", value, _PriorTable)
    )
    logarithmic = spec.pop("log", False)
    try:
        if {"mean", "width"} <= set(spec) and not logarithmic:
            return Normal(**spec)
        if set(spec) == {"low", "high"}:
            return LogUniform(**spec) if logarithmic else Uniform(**spec)
    except BaconError as error:
        raise BaconError(f"The prior of {name} is not valid. {error}") from error
    raise BaconError(
        f"The prior of {name} needs either mean and width (for a Gaussian), or low and high (for a "
        "uniform prior). The key log cannot be used with a Gaussian."
    )


def _lists_parameters(name: str, table: Mapping[str, Any]) -> bool:
    """Return True if a `table` lists the parameters of the class or the data set called `name`.

    TOML reads both `wcdm.w0 = -0.9` and `h = { low = 0.6, high = 0.8 }` as tables, but only the
    first lists parameters. Installed classes and data sets are recognised by their names. A user's
    own data set can have any name, so a table also lists parameters if it has no key of a prior.
    """
    if name in [*model_classes.names(), *named_data.names()]:
        return True
    return bool(table) and _WORDS_OF_A_PRIOR.isdisjoint(str(key).lower() for key in table)


def _priors(values: Mapping[str, Any]) -> dict[str, Prior]:
    if not isinstance(values, Mapping):
        raise BaconError(
            "priors must be a table with one entry for each parameter. To choose a whole set of "
            "priors by name, use prior_set."
        )
    priors: dict[str, Prior] = {}
    for name, value in values.items():
        if isinstance(value, Mapping) and _lists_parameters(name, value):
            priors |= _priors({f"{name}.{key}": value[key] for key in value})
        else:
            priors[name] = prior_from(name, value)
    return priors


def _prior_set(name: object) -> str | None:
    if name is None:
        return None
    text = toml_files.convert_setting("prior_set", name, str)
    if text.lower() not in PRIOR_SETS:
        raise BaconError(unknown_name("prior set", text, PRIOR_SETS))
    return text.lower()


def _feedback(value: Any) -> tuple[str | Feedback, ...] | None:
    if value is None or value is True:
        return None
    if isinstance(value, str):
        value = split_names(value)
    models = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(model, str | Feedback) or model is False for model in models):
        raise BaconError('feedback must be a name, a list of names or "none".')
    return tuple(model for model in models if model not in ("none", False))


def _exact(value: str | Iterable[str]) -> tuple[str, ...]:
    given = [value] if isinstance(value, str) else value
    codes = set(split_names(",".join(toml_files.convert_setting("exact", given, list[str]))))
    if {"camb", "class"} <= codes:
        raise BaconError(
            "exact lists both camb and class, but only one code can compute the linear spectra. "
            "Remove one of them."
        )
    return tuple(sorted(codes))


@attrs.frozen(kw_only=True)
class Settings:
    """The priors, grids and physical options with which spectra are computed.

    Attributes:
        prior_set: The name of a prior set: "broad", "planck", "paper", "standard" or "survey".
            The default is "broad" for spectra and "standard" for survey data. `spectrum` and
            `predict` take their central values from "paper".
        priors: Replacements for individual priors, by parameter name. Each value is a prior, or a
            number that fixes the parameter. A name such as "wcdm.w0" applies to one class, and a
            plain "w0" applies to every class that has that parameter.
        k: The wavenumbers in h/Mpc. Give either a list, or a table with the keys `min`, `max` and
            `count` for a logarithmic grid.
        redshifts: The redshifts of the spectra, in any order.
        neutrinos: If False, the neutrino mass m_nu is fixed at 0.
        feedback: The model of baryonic feedback, or "none". If you give a list of models, each
            draw of a dataset uses one of them.
        boost: The formula for the boost. "matched" is matched to one-loop perturbation theory on
            large scales, and "paper" is the formula of the BaCoN-II paper.
        calibrated: If False, a class does not apply its calibration, which corrects the matched
            boost towards simulations. By default the calibration is applied.
        exact: The slow codes to use in place of BaCoN's fast approximations. Each is "camb",
            "class", "react", or the name of a prescription that has an exact code, such as "ee2".
    """

    prior_set: str | None = attrs.field(default=None, converter=_prior_set)
    priors: Mapping[str, Prior] = attrs.field(factory=dict, converter=_priors)
    k: tuple[float, ...] | None = attrs.field(default=None, converter=_wavenumbers)
    redshifts: tuple[float, ...] = attrs.field(default=grids.PUBLISHED_Z, converter=_redshifts)
    neutrinos: bool = True
    feedback: tuple[str | Feedback, ...] | None = attrs.field(default=None, converter=_feedback)
    boost: str = "matched"
    calibrated: bool | None = None
    exact: tuple[str, ...] = attrs.field(default=(), converter=_exact)

    def __attrs_post_init__(self) -> None:
        if toml_files.convert_setting("boost", self.boost, str) not in BOOSTS:
            raise BaconError(unknown_name("boost", self.boost, BOOSTS))
        if self.calibrated is not None:
            toml_files.flag("calibrated", self.calibrated)
        if not toml_files.flag("neutrinos", self.neutrinos) and "m_nu" in self.priors:
            raise BaconError(
                "neutrinos = false contradicts the prior given for m_nu. Remove one of the two."
            )


Config = Settings | Mapping[str, Any] | str | PathLike[str] | None


def resolve_settings(config: Config, **options: Any) -> Settings:
    """Build a `Settings` object from any of the forms in which a user can give settings.

    Args:
        config: A `Settings` object, a dictionary, the path of a TOML file, or None for defaults.
        **options: Fields that override `config`. A value of None or an empty tuple is ignored.

    Returns:
        The combined settings.
    """
    if config is None:
        config = Settings()
    elif isinstance(config, Mapping):
        config = toml_files.from_table(Settings, config)
    elif isinstance(config, str | PathLike):
        config = toml_files.load(Settings, config)
    elif not isinstance(config, Settings):
        raise BaconError(f"config must be Settings, a dictionary or a TOML file, not {config!r}.")
    return attrs.evolve(config, **{key: v for key, v in options.items() if v not in (None, ())})


def describe_priors(priors: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Convert `priors` into dictionaries that can be stored as JSON, omitting infinite limits."""
    return {
        name: {
            "kind": type(prior).__name__,
            **attrs.asdict(prior, filter=lambda _, v: not (isinstance(v, float) and np.isinf(v))),
        }
        for name, prior in priors.items()
    }


def restore_priors(described: Mapping[str, Mapping[str, Any]]) -> dict[str, Prior]:
    """Rebuild the priors that `describe_priors` stored, skipping any kind that is not built in."""
    kinds = {
        kind.__name__: kind for kind in (Normal, Uniform, LogUniform, LogStudentT, StudentT, Fixed)
    }
    return {
        name: kinds[spec["kind"]](**{key: v for key, v in spec.items() if key != "kind"})
        for name, spec in described.items()
        if spec["kind"] in kinds
    }
