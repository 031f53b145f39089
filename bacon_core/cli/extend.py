"""bacon extend"""

from typing import Any

import click

import bacon_core
from bacon_core.cli import options


@click.command("extend")
@click.argument("model")
@click.option("--classes", metavar="A,B", required=True, help="The classes to add.")
@click.option("--out", metavar="MODEL", default="bacon-model-extended", help="The new folder.")
@click.option("--size", type=int, help="Spectra per class.", show_default="the model's, up to 6000")
@options.data
@options.steps
@options.seed
@options.jobs
def command(**arguments: Any) -> None:
    """Teach a model new classes."""
    click.echo(bacon_core.extend(**arguments))
