"""Run the tutorials that show output, and write that output and their figures to the manual.

This also updates the output and the figure in the README, and draws the plot of a network's result
that is shown in docs/how-to/classify.md.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
import click
from common import DOCS, IMAGES, publish
from helpers import environment, install

import bacon_core as bacon


def blocks_of(page: str) -> list[str]:
    """Return the Python and shell blocks of a `page` of the manual."""
    return re.findall(
        r"^```(?:python|sh)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M
    )


def output_of(command: str, folder: Path, env: dict[str, str] | None = None) -> str:
    """Run a `command` in a `folder` with the variables `env`, and return its output as Markdown."""
    printed = subprocess.check_output(command.split(), cwd=folder, env=env, text=True)
    return f"```text\n{printed}```"


def first_fit(folder: Path) -> None:
    """Run the observer's tutorial in a `folder`."""
    page = "tutorials/first-fit.md"
    output = output_of(blocks_of(page)[0], folder)
    publish(page, "fit", output)
    publish("../README.md", "fit", output)
    for drawn, kept in {
        "fit": "desi-data",
        "parameters-wcdm": "w0-wa",
        "posterior": "overlay",
    }.items():
        shutil.copy(folder / "desi" / f"{drawn}.png", IMAGES / f"{kept}.png")


def simulation(folder: Path) -> None:
    """Run the simulator's tutorial in a `folder`."""
    page = "tutorials/simulation.md"
    code, *commands = blocks_of(page)
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)
    for name, command in zip(("show", "verdict", "fit"), commands, strict=True):
        publish(page, name, output_of(command, folder))
    for image in ("verdict.png", "mock-fit/fit.png", "mock-fit/parameters-fr.png"):
        shutil.copy(folder / image, IMAGES)


def stage4(folder: Path) -> None:
    """Run the tutorial on Stage IV surveys in a `folder`, without installing its plugin."""
    page = "tutorials/stage4.md"
    _, code, mock, network, fit = blocks_of(page)
    site = install(folder / "site", "bacon-plugin-slip", code, "slip")
    extend, classify = network.splitlines()
    subprocess.run(mock + extend, shell=True, cwd=folder, env=environment(site), check=True)
    for name, command in (("verdict", classify), ("fit", fit)):
        publish(page, name, output_of(command, folder, environment(site)))


@click.command(help=__doc__)
def main() -> None:
    with TemporaryDirectory() as folder:
        first_fit(Path(folder))
        simulation(Path(folder))
        stage4(Path(folder))
    (verdict,) = bacon.classify(bacon.spectrum("fr", fR0=5e-6))
    attrs.evolve(verdict, file="fR0 = 5e-6").plot(IMAGES / "sensitivity.png")


if __name__ == "__main__":
    main()
