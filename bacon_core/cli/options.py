"""Options that several commands share."""

import functools
import json
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import click

import bacon_core
from bacon_core.tables import made_by

Command = Callable[..., Any]

_FILE_OPTIONS = (
    *("k_unit", "power_unit", "h", "redshifts", "columns", "covariance"),
    *("box", "grid", "particles", "k_max"),
)

_PRIOR_SETS = "The prior set: broad, planck, paper, standard or survey."
_PRESCRIPTIONS = "The formulas for the nonlinear LCDM spectrum. 'bacon plugins' lists them."


def _default(for_spectra: str, with_data: str) -> str:
    return f"{for_spectra} for a spectrum; {with_data} with --data alone"


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, option: option(c), options[::-1], command)


def feedback(default: str) -> Callable[[Command], Command]:
    """Return the option --feedback, whose `default` differs between commands."""
    return click.option(
        "--feedback",
        metavar="NAME|none",
        help="The model of baryonic feedback. It needs the plugin baryons.",
        show_default=default,
    )


def prescriptions(default: str) -> Callable[[Command], Command]:
    """Return the option --prescription, whose `default` differs between commands."""
    return click.option("--prescription", metavar="P,Q", help=_PRESCRIPTIONS, show_default=default)


def priors(default: str) -> Callable[[Command], Command]:
    """Return the option --priors, whose `default` differs between commands."""
    return click.option("--priors", metavar="NAME", help=_PRIOR_SETS, show_default=default)


physics = _together(
    prescriptions(_default("all that are installed", "hmcode")),
    feedback(_default("flexible", "hmcode")),
    priors(_default("broad", "standard")),
)
"""The options of the commands that take either a spectrum or survey data."""

classes = click.option(
    "--classes",
    metavar="A,B",
    help="The theories to use. 'bacon plugins' lists them.",
    show_default="all that are installed",
)
config = click.option(
    "--config", metavar="FILE", help="A TOML file of settings, such as your own priors."
)
exact = click.option(
    "--exact",
    metavar="CODE",
    multiple=True,
    help="Use a slow, exact code: camb, class, react or ee2. You may repeat this option.",
)
seed = click.option("--seed", default=0, help="The seed of the random numbers.")
jobs = click.option(
    "--jobs", type=int, help="The number of worker processes.", show_default="up to one per core"
)
steps = click.option(
    "--steps",
    type=int,
    help="The number of training steps.",
    show_default="chosen from the size of the dataset",
)
survey = click.option(
    "--survey",
    metavar="NAME|FILE",
    default="stage4",
    help="The bins and noise of a spectrum: stage4, bacon2 or a TOML file.",
    show_default="stage4 for a spectrum",
)
model = click.option(
    "--model",
    default="stage4",
    help="The folder of a trained model, or a shipped model: stage4, stage4-sky or bacon2.",
)
two_class = click.option(
    "--two-class", is_flag=True, help="Compare LCDM with all the other classes together."
)
data = click.option(
    "--data",
    metavar="A,B",
    help="Survey data sets, given by name or as TOML files. 'bacon data' lists the names.",
)
plot = click.option(
    "--plot",
    type=Path,
    metavar="PATH",
    help="Draw the result into this image file, or several results into this folder.",
)
theory_error = click.option(
    "--theory-error",
    type=float,
    help="The size of the theory error. 0 turns it off.",
    show_default="0.05, unless the file of --survey gives another",
)
shot_noise = click.option(
    "--shot-noise/--no-shot-noise",
    default=None,
    help="Include shot noise in the errors of a spectrum, or leave it out.",
    show_default="as --survey says",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _redshifts(_context: click.Context, _option: object, text: str | None) -> list[float] | None:
    return None if text is None else [click.FLOAT(part) for part in text.split(",")]


def file_options(command: Command) -> Command:
    """Add the options that describe spectrum files, and pass them on as one `FileOptions`."""

    @click.option("--k-unit", default="h/Mpc", help="The unit of k in the files: h/Mpc or 1/Mpc.")
    @click.option(
        "--power-unit", default="(Mpc/h)^3", help="The unit of P in the files: (Mpc/h)^3 or Mpc^3."
    )
    @click.option("--h", type=float, help="The value of h with which to convert those units.")
    @click.option(
        "--redshifts",
        metavar="Z,Z",
        callback=_redshifts,
        help="The redshift of each column or file, if the files do not state them.",
    )
    @click.option("--columns", metavar="A,B", help="What each column contains, such as k,P,modes.")
    @click.option("--box", type=float, metavar="L", help="The side of the simulation box in Mpc/h.")
    @click.option(
        "--grid",
        type=int,
        metavar="N",
        help="The number of cells along one side of the grid on which P was measured.",
    )
    @click.option(
        "--particles",
        type=int,
        metavar="N",
        help="The number of particles along one side, which gives the shot noise.",
    )
    @click.option("--k-max", type=float, metavar="K", help="The highest k to use, in h/Mpc.")
    @click.option("--covariance", metavar="FILE", help="The covariance of P, as text or .npy.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        own = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        return command(file_options=bacon_core.FileOptions(**own), **arguments)

    return with_options


def like(description: str) -> Callable[[Command], Command]:
    """Return the option --like, with this `description`. It passes on a list of files, or None."""

    def with_files(command: Command) -> Command:
        @click.option("--like", metavar="FILE...", help=description)
        @click.argument("more_like", metavar="[LIKE_FILE]...", nargs=-1)
        @functools.wraps(command)
        def joined(like: str | None, more_like: tuple[str, ...], **arguments: Any) -> Any:
            if more_like and like is None:
                raise click.UsageError(
                    f"Got the extra argument {more_like[0]}. Files go after --like."
                )
            return command(like=None if like is None else [like, *more_like], **arguments)

        return joined

    return with_files


def parameters(assignments: tuple[str, ...], options: Container[str]) -> dict[str, Any]:
    """Read values of parameters from the command line.

    Args:
        assignments: Arguments such as "h=0.7".
        options: The names of the command's options, which may not be assigned in this way.

    Returns:
        The value of each parameter, by name.
    """
    result: dict[str, Any] = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if name in result or name in options:
            raise click.UsageError(f"{name} is given twice, or is an option (--{name}).")
        try:
            result[name] = float(value)
        except ValueError:
            raise click.UsageError(f"'{assignment}' is not NAME=NUMBER, as in h=0.7.") from None
    return result


def show(result: Any, as_json: bool) -> None:
    """Print a result as text or as JSON.

    Args:
        result: An object with a method `to_json`, or a list of such objects.
        as_json: True to print JSON.
    """
    several = isinstance(result, list | tuple)
    if as_json:
        content = [item.to_json() for item in result] if several else result.to_json()
        click.echo(json.dumps(content, indent=1))
    else:
        click.echo("\n".join(map(str, result)) if several else str(result))


def show_each(results: list[Any], as_json: bool, plot: Path | None) -> None:
    """Print and draw the result for each spectrum. If any has an `error`, exit with status 1."""
    good = [result for result in results if not result.error]
    if as_json or good:
        show(results if as_json else good, as_json)
    if good and not as_json:
        click.echo(f"Made by {made_by()}")
    for result in results:
        if result.error:
            click.echo(f"Error: {result.file}: {result.error}", err=True)
    if plot:
        one_image = bool(plot.suffix) and not plot.is_dir()
        if one_image and len(good) > 1:
            raise click.UsageError("For several spectra, give --plot a folder.")
        for number, result in enumerate(good, 1):
            path = plot if one_image else plot / f"{number}-{Path(result.file).stem}.png"
            click.echo(f"Drew {result.plot(path)}", err=True)
    if len(good) < len(results):
        raise SystemExit(1)
