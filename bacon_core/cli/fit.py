"""bacon fit"""

import itertools
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

import bacon_core
from bacon_core import storage
from bacon_core.cli import options

_LONGEST_NAME = 100


def _stem(files: tuple[str, ...], data: str | None) -> str:
    names = files[:1] or (data or "fit").split(",")
    return "+".join(Path(name.strip()).stem for name in names)[:_LONGEST_NAME]


def _new_folder(stem: str) -> Path | None:
    """Make a folder, which only one of two fits at once can do; or find an interrupted fit's."""
    for number in itertools.count(1):
        folder = Path("bacon-fit", stem + ("" if number == 1 else f"-{number}"))
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not storage.is_abandoned(folder):
                continue
        except OSError as error:
            click.echo(f"Cannot make {folder}: {error.strerror}. Nothing will be saved.", err=True)
            break
        return folder
    return None


@click.command("fit")
@click.argument("files", metavar="[FILE...]", nargs=-1)
@options.data
@options.classes
@options.survey
@click.option("--free-amplitude", is_flag=True, help="Marginalise an amplitude per redshift.")
@options.survey_changes
@options.prescriptions
@options.feedback("flexible")
@options.priors
@options.config
@options.exact
@click.option("--sampler", default="auto", help="auto, nautilus, or for spectra quick.")
@options.seed
@options.jobs
@click.option("--out", metavar="DIR", help="For samples and figure.", show_default="bacon-fit/FILE")
@options.as_json
@options.file_options
def command(files: tuple[str, ...], as_json: bool, out: str | None, **arguments: Any) -> None:
    """Compare theories by their Bayesian evidence.

    Give one spectrum, as one file or one per redshift; or give --data, whose defaults are --priors
    standard, --prescription hmcode and --feedback hmcode. An interrupted fit resumes.
    """
    folder = Path(out) if out else _new_folder(_stem(files, arguments["data"]))
    with storage.claimed(folder, is_new=not out) if folder else nullcontext():
        comparison = bacon_core.fit(files or None, checkpoints=folder, **arguments)
        options.show(comparison, as_json)
        if folder:
            click.echo(f"The samples and the figures are in {comparison.save(folder)}.", err=True)
