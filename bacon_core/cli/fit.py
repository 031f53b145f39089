"""bacon fit"""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

import bacon_core
from bacon_core import storage
from bacon_core.cli import options

_LONGEST_NAME = 100


def _stem(files: tuple[str, ...], data: str | None) -> str:
    names = [*files[:1], *(data.split(",") if data else ())] or ["fit"]
    return "+".join(Path(name.strip()).stem for name in names)[:_LONGEST_NAME]


def _new_folder(stem: str, mark: str) -> Path | None:
    """Make a folder, which only one of two fits at once can do; or find an interrupted fit's.

    A folder is taken over only if it has this `mark`, which the same command leaves there.
    """
    for number in itertools.count(1):
        folder = Path("bacon-fit", stem + ("" if number == 1 else f"-{number}"))
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not (
                (folder / storage.CHECKPOINTS / mark).exists() and storage.is_abandoned(folder)
            ):
                continue
        except OSError as error:
            click.echo(f"Cannot make {folder}: {error.strerror}. Nothing will be saved.", err=True)
            break
        return folder
    return None


@contextmanager
def _marked(folder: Path, mark: str) -> Iterator[None]:
    """Leave a `mark` among a `folder`'s checkpoints, for as long as it may have to be resumed."""
    path = folder / storage.CHECKPOINTS / mark
    path.parent.mkdir(exist_ok=True)
    path.touch()
    try:
        yield
    finally:
        if storage.visible_entries(folder) or not any(path.parent.glob("*.h5")):
            path.unlink()
            with suppress(OSError):  # It may hold the checkpoints of another fit.
                path.parent.rmdir()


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
@click.option("--sampler", default="auto", help="auto, quick or nautilus.")
@options.seed
@options.jobs
@click.option("--out", metavar="DIR", help="For samples and figure.", show_default="bacon-fit/FILE")
@options.as_json
@options.file_options
def command(files: tuple[str, ...], as_json: bool, out: str | None, **arguments: Any) -> None:
    """Compare theories by their Bayesian evidence.

    Give one spectrum, as one file or one per redshift; or --data; or both. With --data alone the
    defaults are --priors standard, --prescription hmcode and --feedback hmcode. Nested sampling
    resumes if it is interrupted.
    """
    decisive = {name: repr(value) for name, value in arguments.items() if name != "jobs"}
    mark = f"{storage.fingerprint([files, decisive])[:16]}.command"
    folder = Path(out) if out else _new_folder(_stem(files, arguments["data"]), mark)
    with ExitStack() as stack:
        if folder:
            stack.enter_context(storage.claimed(folder, is_new=not out))
            stack.enter_context(_marked(folder, mark))
        comparison = bacon_core.fit(files or None, checkpoints=folder, **arguments)
        options.show(comparison, as_json)
        if folder:
            click.echo(f"The samples and the figures are in {comparison.save(folder)}.", err=True)
