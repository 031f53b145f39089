"""Runs the checks on all that a plugin registers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from bacon_core import registry
from bacon_core.authoring.checked_component import CheckedComponent, Component, NotApplicable
from bacon_core.authoring.criteria import CRITERIA
from bacon_core.authoring.data_criteria import WithoutSpectrum, loads
from bacon_core.authoring.simulated_boosts import BoostCurve, compare_boosts, judge_boost_error
from bacon_core.errors import BaconError, PluginError, require_whole, unknown_name
from bacon_core.settings import Config, resolve_settings
from bacon_core.storage import StrPath
from bacon_core.tables import made_by
from bacon_core.theory.components import ModelClass


@attrs.frozen
class Check:
    """`outcome` is ok, FAILED or skipped. `detail` is what was measured, or what to fix."""

    subject: str
    name: str
    outcome: str
    detail: str


@attrs.frozen
class Report:
    """In a test: `assert report.passed, str(report)`."""

    checks: list[Check]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == "FAILED"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **attrs.asdict(self), "version": made_by()}

    def __str__(self) -> str:
        lines = []
        for subject in dict.fromkeys(check.subject for check in self.checks):
            own = (check for check in self.checks if check.subject == subject)
            lines += [subject, *(f"  {c.outcome:8}{c.name}: {c.detail}" for c in own)]
        failed = f"{len(self.failures)} of the checks failed."
        return "\n".join(
            [*lines, f"Made by {made_by()}", "All checks passed." if self.passed else failed]
        )


def check_plugin(
    name: str | Component,
    *,
    draws: int = 50,
    plot: StrPath | None = None,
    config: Config = None,
    boosts: StrPath | None = None,
    **parameters: float,
) -> Report:
    """Check a plugin, or one class, feedback model or prescription.

    Args:
        name: A plugin's name, a component's name, or the component itself.
        draws: How many points of the prior to try.
        plot: An image file for each parameter's effect, and for the `boosts`.
        config: `Settings`, or a TOML file of them.
        boosts: A table of a class's simulated boosts, against which to judge its `boost_error`.
        **parameters: Those of the simulations, unless the table has a column for them.
    """
    require_whole("draws", draws, 1, 1_000_000)
    if plot is not None:
        from bacon_core.figures import image_path

        image_path(Path(plot))  # A wrong name is refused before the work.
    components, checks = _find(name) if isinstance(name, str) else ([name], [])
    for part in components:
        if isinstance(part, WithoutSpectrum):
            checks.append(_checked(part, "it loads", partial(loads, part), checks))
    components = [part for part in components if not isinstance(part, WithoutSpectrum)]
    curves: list[BoostCurve] = []
    if boosts is not None and components:
        classes = [part for part in components if isinstance(part, ModelClass)]
        if len(classes) != 1:
            raise BaconError("With --boosts, name one class.")
        curves = compare_boosts(classes[0], Path(boosts), parameters)
    elif parameters and components:
        raise BaconError(
            f"{min(parameters)} describes the simulations of --boosts, which is missing."
        )
    to_check = [CheckedComponent(component, resolve_settings(config)) for component in components]
    for checked in to_check:
        criteria = dict(CRITERIA)
        if curves and isinstance(checked.component, ModelClass):
            criteria["simulated boosts"] = lambda _checked, _draws: judge_boost_error(curves)
        for criterion, function in criteria.items():
            run = partial(function, checked, draws)
            checks.append(_checked(checked.component, criterion, run, checks))
    broken = {c.subject for c in checks if c.outcome == "FAILED" and c.name == next(iter(CRITERIA))}
    if plot is not None and to_check and not broken:
        from bacon_core.authoring.effect_plot import plot_effects

        plot_effects(to_check, curves, Path(plot))
    return Report(checks)


def _checked(part: Any, name: str, run: Callable[[], str], earlier: list[Check]) -> Check:
    """The outcome when the check of this `name` is `run` on a plugin's `part`."""
    try:
        outcome, detail = "ok", run()
    except NotApplicable as reason:
        outcome, detail = "skipped", str(reason)
    except BaconError as error:
        outcome, detail = "FAILED", str(error)
    except Exception as error:  # A stranger's sampler or prior may raise anything.
        outcome, detail = "FAILED", f"Its code raised {type(error).__name__}: {error}"
    if outcome == "FAILED" and any(check.detail == detail for check in earlier):
        outcome, detail = "skipped", "it fails as above"
    return Check(f"{registry.KINDS[type(part)].word} {part.name}", name, outcome, detail)


def _find(name: str) -> tuple[list[Component], list[Check]]:
    """The components that a name stands for, and the faults of their plugins."""
    wanted = name.lower()
    everyone = registry.plugins()
    owners = [p for p in everyone if wanted in (p.name.lower(), p.distribution.lower())]
    components = [part for plugin in owners for part in plugin.components]
    if not owners:
        owners = [p for p in everyone if any(part.name == wanted for part in p.components)]
        components = [part for p in owners for part in p.components if part.name == wanted]
    if not owners:
        known = [n for p in everyone for n in (p.name, *(part.name for part in p.components))]
        raise PluginError(f"{unknown_name('plugin', name, known)} Is it installed?")
    faults = [
        Check(f"plugin {plugin.name}", "registration", "FAILED", problem)
        for plugin in owners
        for problem in plugin.problems
    ]
    return [] if faults else components, faults
