"""bacon classify"""

from pathlib import Path
from typing import Any

import click

import bacon_core
from bacon_core.cli import options


@click.command("classify")
@click.argument("files", metavar="[FILE...]", nargs=-1)
@options.data
@options.model
@options.two_class
@options.jobs
@options.plot
@options.as_json
@options.file_options
def command(files: tuple[str, ...], plot: Path | None, as_json: bool, **arguments: Any) -> None:
    """Say which class each spectrum favours, or with --data the sky.

    The model's network answers if it matches the data, and otherwise the evidence does.
    The exit status is 1 if any file could not be read.
    """
    options.show_each(bacon_core.classify(files or None, **arguments), as_json, plot)
