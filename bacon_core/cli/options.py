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

classes = click.option(
    "--classes", metavar="A,B", help="Classes to use.", show_default="all installed"
)
prescriptions = click.option(
    "--prescription",
    metavar="P,Q",
    help="Formulas for LCDM; see 'bacon plugins'.",
    show_default="all",
)
one_prescription = click.option(
    "--prescription", metavar="P", help="One of the dataset's.", show_default="its first"
)
priors = click.option(
    "--priors",
    metavar="SET",
    help="broad, planck, paper, standard or survey.",
    show_default="broad; standard with --data",
)
config = click.option("--config", metavar="FILE", help="TOML file of priors, grids and physics.")
exact = click.option(
    "--exact",
    metavar="CODE",
    multiple=True,
    help="camb, class, react, or a prescription such as ee2; may repeat.",
)
seed = click.option("--seed", default=0, help="Seed of the random draws.")
jobs = click.option("--jobs", type=int, help="Worker processes.", show_default="every core")
steps = click.option("--steps", type=int, help="Training steps.", show_default="by dataset size")
survey = click.option(
    "--survey", metavar="NAME|FILE", default="stage4", help="stage4, bacon2 or a TOML file."
)
model = click.option("--model", default="stage4", help="A model's folder, or stage4 or bacon2.")
two_class = click.option("--two-class", is_flag=True, help="LCDM against all the rest.")
data = click.option(
    "--data", metavar="A,B", help="Data sets on the sky, or TOML files; see 'bacon data'."
)
plot = click.option(
    "--plot", type=Path, metavar="PATH", help="An image file, or a folder for several."
)
theory_error = click.option(
    "--theory-error", type=float, help="Its size: 0.05 is standard, and 0 none."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def feedback(default: str) -> Callable[[Command], Command]:
    """The option --feedback, whose `default` differs between commands."""
    return click.option(
        "--feedback", metavar="NAME|none", help="Baryonic feedback model.", show_default=default
    )


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, option: option(c), options[::-1], command)


survey_changes = _together(
    click.option("--shot-noise/--no-shot-noise", default=None, help="Override the survey's."),
    theory_error,
)


def _redshifts(_context: click.Context, _option: object, text: str | None) -> list[float] | None:
    return None if text is None else [click.FLOAT(part) for part in text.split(",")]


def file_options(command: Command) -> Command:
    """Options that describe users' files, handed on as one `FileOptions`."""

    @click.option("--k-unit", default="h/Mpc", help="Unit of the files' k: h/Mpc or 1/Mpc.")
    @click.option("--power-unit", default="(Mpc/h)^3", help="Unit of their P: (Mpc/h)^3 or Mpc^3.")
    @click.option("--h", type=float, help="The h that converts those units.")
    @click.option(
        "--redshifts", metavar="Z,Z", callback=_redshifts, help="Redshifts of the columns or files."
    )
    @click.option("--columns", metavar="A,B", help="Each column's role, such as k,P,modes.")
    @click.option("--box", type=float, metavar="L", help="Side of the periodic box, in Mpc/h.")
    @click.option("--grid", type=int, metavar="N", help="Cells along one side of P's grid.")
    @click.option(
        "--particles", type=int, metavar="N", help="Particles along one side, for the shot noise."
    )
    @click.option("--k-max", type=float, metavar="K", help="The highest k to use, in h/Mpc.")
    @click.option("--covariance", metavar="FILE", help="Covariance of P, as text or .npy.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        own = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        return command(file_options=bacon_core.FileOptions(**own), **arguments)

    return with_options


def like(description: str) -> Callable[[Command], Command]:
    """--like FILE..., with this `description`. Its files are handed on as one list, or None."""

    def with_files(command: Command) -> Command:
        @click.option("--like", metavar="FILE...", help=description)
        @click.argument("more_like", metavar="", nargs=-1)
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
    """The numbers in `assignments` such as h=0.7, whose names must not be among the `options`."""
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
    """Print a result, or a list of them, as text or as JSON."""
    several = isinstance(result, list | tuple)
    if as_json:
        content = [item.to_json() for item in result] if several else result.to_json()
        click.echo(json.dumps(content, indent=1))
    else:
        click.echo("\n".join(map(str, result)) if several else str(result))


def show_each(results: list[Any], as_json: bool, plot: Path | None) -> None:
    """Print and draw a result per spectrum. Those with an `error` give the exit status 1."""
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
