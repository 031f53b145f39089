"""Finds the installed plugins, keeps one's faults from the others, and selects by name."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points, version
from typing import Any, Generic, NamedTuple, TypeVar

import attrs
import pluggy

from bacon_core import builtin, hookspecs
from bacon_core.errors import BaconError, PluginError, unknown_name
from bacon_core.theory.commands import Command
from bacon_core.theory.components import Feedback, ModelClass, Prescription
from bacon_core.theory.observables import NamedData, ObservableKind

log = logging.getLogger("bacon")

CORE = "bacon-core"


class Kind(NamedTuple):
    """One kind of object: the `hook` that offers it, our `word` for it, and its `json` key."""

    hook: str
    word: str
    json: str


KINDS: dict[type, Kind] = {
    ModelClass: Kind("bacon_model_classes", "class", "classes"),
    Prescription: Kind("bacon_prescriptions", "prescription", "prescriptions"),
    Feedback: Kind("bacon_feedback_models", "feedback model", "feedback_models"),
    ObservableKind: Kind("bacon_observables", "observable", "observables"),
    NamedData: Kind("bacon_data", "data set", "data"),
    Command: Kind("bacon_commands", "command", "commands"),
}
HOOKS = {kind.hook: of_type for of_type, kind in KINDS.items()}
HOW_TO_INSTALL = (
    "Plugins add more: in a checkout of BaCoN, run 'pip install ./plugins/NAME', "
    "or start your own with 'bacon new-plugin NAME'."
)

Classes = str | Iterable[str | ModelClass] | None
"""Classes or their names, as a list or as "a,b". None stands for all that are installed."""

Component = TypeVar(
    "Component", ModelClass, Prescription, Feedback, ObservableKind, NamedData, Command
)


@attrs.frozen
class Plugin:
    """One entry point: where it came from, what it registers, and what is wrong with it."""

    name: str
    distribution: str
    version: str
    components: tuple[Any, ...] = ()
    problems: tuple[str, ...] = ()

    def names(self, kind: type[Any]) -> list[str]:
        return [component.name for component in self.components if isinstance(component, kind)]

    def __str__(self) -> str:
        lines = [f"{self.name} ({self.distribution} {self.version})"]
        for part in self.components:
            kind = next(kind.word for of_type, kind in KINDS.items() if isinstance(part, of_type))
            parameters = f" [{', '.join(part.priors)}]" if getattr(part, "priors", None) else ""
            lines.append(f"  {kind} {part.name}: {part.description}{parameters}")
        return "\n".join([*lines, *(f"  PROBLEM: {problem}" for problem in self.problems)])

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "distribution": self.distribution,
            "version": self.version,
            **{kind.json: self.names(of_type) for of_type, kind in KINDS.items()},
            "problems": list(self.problems),
        }


def _offered_by(module: object) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    """Its components, and its unknown hooks, which may be those of a later release."""
    wanted = getattr(module, "BACON_API", 1)
    if wanted not in range(1, hookspecs.API_VERSION + 1):
        raise PluginError(
            f"It targets plugin API version {wanted!r}; this release supports 1 to "
            f"{hookspecs.API_VERSION}."
        )
    # A manager of its own: a shared one would skip a second entry point of the same name.
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    components = []
    problems = []
    for hook, caller in vars(manager.hook).items():
        if hook not in HOOKS:
            problems.append(unknown_name("hook", hook, HOOKS))
            continue
        if hasattr(module, hook) and not caller.get_hookimpls():
            raise PluginError(f"Its {hook} lacks the decorator @bacon_core.hookimpl.")
        for result in caller():
            items = list(result) if isinstance(result, Iterable) else None
            if items is None or not all(isinstance(item, HOOKS[hook]) for item in items):
                raise PluginError(f"Its {hook} must return a list of {HOOKS[hook].__name__}.")
            components += items
    if not components and not problems:
        raise PluginError(f"It registers nothing. Implement one of {', '.join(HOOKS)}.")
    return tuple(components), tuple(problems)


def _load(entry: EntryPoint) -> Plugin:
    origin = (entry.dist.name, entry.dist.version) if entry.dist else (entry.module, "unknown")
    try:
        return Plugin(entry.name, *origin, *_offered_by(entry.load()))
    except BaconError as error:
        problem = str(error)
    except (Exception, SystemExit) as error:  # A stranger's import may raise anything.
        problem = f"It failed to load: {type(error).__name__}: {error}"
    return Plugin(entry.name, *origin, problems=(problem,))


def _with_conflicts(plugin: Plugin, everyone: Sequence[Plugin]) -> Plugin:
    conflicts = set()
    for kind, (_, word, _) in KINDS.items():
        for name in plugin.names(kind):
            owners = [o.distribution for o in everyone for n in o.names(kind) if n == name]
            if len(owners) > 1:
                conflicts.add(
                    f"The {word} name '{name}' is registered by {' and '.join(owners)}. "
                    "Rename or uninstall one."
                )
    return attrs.evolve(plugin, problems=(*plugin.problems, *sorted(conflicts)))


@cache
def plugins() -> tuple[Plugin, ...]:
    """The core and every installed plugin, broken ones included."""
    core = Plugin("core", CORE, version(CORE), *_offered_by(builtin))
    found = sorted(
        map(_load, entry_points(group=hookspecs.PROJECT)), key=lambda p: (p.name, p.distribution)
    )
    return (core, *(_with_conflicts(plugin, [core, *found]) for plugin in found))


@cache  # Once for each name.
def _warn_if_shadowed(word: str, name: str) -> None:
    kind = next(kind for kind in KINDS if KINDS[kind].word == word)
    core, *others = plugins()
    for plugin in others:
        if name in core.names(kind) and name in plugin.names(kind):
            log.warning(
                "'%s' is the built-in %s, and not that of %s, which needs another name.",
                *(name, word, plugin.distribution),
            )


@attrs.frozen
class Catalogue(Generic[Component]):
    """The installed objects of one kind."""

    kind: type[Component]

    def _offers(self, name: str) -> list[tuple[Plugin, Component]]:
        offers = [
            (plugin, component)
            for plugin in plugins()
            for component in plugin.components
            if isinstance(component, self.kind) and component.name == name
        ]
        # The core's own names stay its own, or one bad plugin would stop every request.
        return offers[:1] if offers and offers[0][0].distribution == CORE else offers

    def names(self) -> list[str]:
        """Every name that can be selected: the core's first, and none that is contested."""
        names = dict.fromkeys(name for plugin in plugins() for name in plugin.names(self.kind))
        return [name for name in names if len(self._offers(name)) == 1]

    def get(self, wanted: str | Component) -> Component:
        """The object of that name, in any letter case. An object is returned as it is."""
        if not isinstance(wanted, str):
            return wanted
        name = wanted.strip().lower()
        offers = self._offers(name)
        if len(offers) == 1:
            _warn_if_shadowed(KINDS[self.kind].word, name)
            return offers[0][1]
        if offers:
            raise PluginError(" ".join(offers[0][0].problems))
        broken = [plugin for plugin in plugins() if not plugin.components]
        faults: list[str] = [
            f"Plugin '{plugin.name}' is broken. {plugin.problems[0]}" for plugin in broken
        ]
        for plugin, fault in zip(broken, faults, strict=True):
            if plugin.name.lower() == name:
                raise PluginError(fault)
        unknown = unknown_name(KINDS[self.kind].word, wanted, self.names())
        raise PluginError(" ".join([unknown, HOW_TO_INSTALL, *faults]))

    def select(self, wanted: str | Iterable[str | Component] | None) -> tuple[Component, ...]:
        """Several objects, from names, objects or "a,b". None selects all that can be used."""
        if wanted is None:
            wanted = self.names()
            for plugin in plugins() if self.kind is ModelClass else ():
                for problem in plugin.problems:
                    log.warning("Going on without part of plugin '%s'. %s", plugin.name, problem)
        items = split_names(wanted) if isinstance(wanted, str) else wanted
        chosen = tuple(dict.fromkeys(self.get(item) for item in items))
        names = [component.name for component in chosen]
        if not names or len(set(names)) < len(names):
            raise BaconError(f"Give at least one {KINDS[self.kind].word}, and no name twice.")
        return chosen

    def origin(self, component: Component) -> str | None:
        """Distribution and version of an installed object; None for one made in a notebook."""
        for plugin, offered in self._offers(component.name):
            if offered is component:
                return f"{plugin.distribution} {plugin.version}"
        return None


def split_names(text: str) -> list[str]:
    """The names in a comma-separated list, in lower case."""
    return [name.strip().lower() for name in text.split(",") if name.strip()]


model_classes = Catalogue(ModelClass)
prescriptions = Catalogue(Prescription)
feedback_models = Catalogue(Feedback)
observables = Catalogue(ObservableKind)
named_data = Catalogue(NamedData)
commands = Catalogue(Command)
