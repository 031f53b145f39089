"""What a user can choose about the spectra, in Python or in a TOML file."""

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


def _grid(
    name: str, values: ArrayLike, limits: tuple[float, float], most: int
) -> tuple[float, ...]:
    grid = toml_files.numbers(name, values)
    if not 1 <= len(grid) <= most or len(set(grid)) < len(grid):
        raise BaconError(f"{name} needs 1 to {most} values, all different.")
    for value in (min(grid), max(grid)):
        if not limits[0] * (1 - 1e-9) <= value <= limits[1] * (1 + 1e-9):
            raise BaconError(f"{name} = {value:g} is outside {limits[0]:g} to {limits[1]:g}.")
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
    """The prior of the parameter of this `name`, from a `value` as settings files give it."""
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
        raise BaconError(f"The prior of {name}: {error}") from error
    raise BaconError(f"The prior of {name} needs mean and width, or else low and high.")


def _priors(values: Mapping[str, Any]) -> dict[str, Prior]:
    if not isinstance(values, Mapping):
        raise BaconError(
            "priors must be a table, with one entry per parameter. prior_set names a whole set."
        )
    flat: dict[str, Any] = {}
    for name, value in values.items():
        # TOML reads wcdm.w0 = ... as a table named for the class, and so for a data set.
        nested = isinstance(value, Mapping) and name in [
            *model_classes.names(),
            *named_data.names(),
        ]
        flat |= {f"{name}.{key}": value[key] for key in value} if nested else {name: value}
    return {name: prior_from(name, value) for name, value in flat.items()}


def _prior_set(name: object) -> str | None:
    if name is None:
        return None
    text = toml_files.convert_setting("prior_set", name, str)
    if text.lower() not in PRIOR_SETS:
        raise BaconError(unknown_name("set of priors", text, PRIOR_SETS))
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
        raise BaconError("Choose one of camb and class for the linear spectra.")
    return tuple(sorted(codes))


@attrs.frozen(kw_only=True)
class Settings:
    """Priors, grids and physics.

    Attributes:
        prior_set: The named set of priors: "broad", "planck", "paper", "standard" or "survey".
            The default is "broad" for spectra and "standard" for survey data. `spectrum` and
            `predict` take their central values from "paper".
        priors: Changes to single priors, by parameter name: a prior, or a number that fixes it.
            "wcdm.w0" changes one class's, and a bare "w0" every class's.
        k: Wavenumbers in h/Mpc: a list, or `min`, `max` and `count` for a logarithmic grid.
        redshifts: In any order.
        neutrinos: False fixes m_nu at 0.
        feedback: A feedback model, several of which each draw takes one, or "none".
        boost: "matched" to one loop on large scales, or the "paper"'s formula.
        calibrated: Whether a class may correct its matched boost toward simulations. By default
            it may.
        exact: Slow codes to use in place of the fast stages: camb, class, react, or the name of a
            prescription that has one, such as ee2.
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
            raise BaconError("neutrinos = false contradicts the prior given for m_nu.")


Config = Settings | Mapping[str, Any] | str | PathLike[str] | None


def resolve_settings(config: Config, **options: Any) -> Settings:
    """Settings from an object, a TOML file or its table, overridden by the `options` given."""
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
    """Priors as JSON. An absent limit is left out."""
    return {
        name: {
            "kind": type(prior).__name__,
            **attrs.asdict(prior, filter=lambda _, v: not (isinstance(v, float) and np.isinf(v))),
        }
        for name, prior in priors.items()
    }


def restore_priors(described: Mapping[str, Mapping[str, Any]]) -> dict[str, Prior]:
    """Undo `describe_priors`, for the kinds that the core defines."""
    kinds = {
        kind.__name__: kind for kind in (Normal, Uniform, LogUniform, LogStudentT, StudentT, Fixed)
    }
    return {
        name: kinds[spec["kind"]](**{key: v for key, v in spec.items() if key != "kind"})
        for name, spec in described.items()
        if spec["kind"] in kinds
    }
