"""bacon fnl. Each subcommand calls the function of its name."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from bacon_core import toolkit
from bacon_plugin_fnl import calibration, contents, fitting, validation
from bacon_plugin_fnl.run import run as run_all
from bacon_plugin_fnl.simulation.simulate import simulate as simulate_suite
from bacon_plugin_fnl.training.train import train as train_model

assignments = click.argument("assignments", metavar="[NAME=VALUE ...]", nargs=-1)
new_folder = click.option("--out", metavar="DIR", required=True, help="A new folder.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
seed = click.option("--seed", default=0, help="Seed of the random draws.")
jobs = click.option("--jobs", type=int, help="Worker processes.", show_default="every core")
k_max = click.option("--k-max", default=fitting.K_MAX, help="The highest k to fit, in h/Mpc.")
k2_term = click.option(
    "--k2-term/--no-k2-term",
    default=True,
    help="Fit a bias in k^2 too. Without it, feedback or the size of haloes can pass for f_NL.",
)
matter = click.option("--matter", metavar="FILE", help="A grid of the true matter.")
haloes = click.option("--haloes", "--halos", metavar="PATH", help="A catalogue of haloes.")
box = click.option("--box", type=float, metavar="L", help="Side of the periodic box, in Mpc/h.")
redshift = click.option("--redshift", type=float, metavar="Z", help="That of the data.")


@click.group()
def fnl() -> None:
    """Primordial non-Gaussianity from a learned field.

    Lengths are in Mpc/h, and k in h/Mpc. Start with 'bacon fnl run'.
    """


@fnl.command()
@click.option("--out", metavar="DIR", default="bacon-fnl", help="Folder for all results.")
@click.option("--size", default="default", help="default, large or tiny.")
@seed
@jobs
@as_json
def run(as_json: bool, **arguments: Any) -> None:
    """Simulate, train, validate and report."""
    toolkit.show(run_all(**arguments), as_json)


@fnl.command()
@assignments
@click.option("--out", metavar="DIR", required=True, help="The suite's folder.")
@click.option("--box", default=320.0, help="Its side in Mpc/h.")
@click.option("--cells", default=64, help="Particles and cells along a side.")
@click.option("--count", default=80, help="How many seeds.")
@click.option("--pairs", is_flag=True, help="Run each with sigma8 lower and higher, to train on.")
@click.option("--f-nl", metavar="F,F", default="0", help="Values of f_NL.")
@click.option("--physics", metavar="A,B", default="standard", help="Or feedback, or coarse-mesh.")
@click.option("--redshift", default=0.0, help="At which to stop.")
@click.option("--seed", default=0, help="The first seed. Give test boxes others than a model saw.")
@jobs
def simulate(assignments: tuple[str, ...], f_nl: str, physics: str, **arguments: Any) -> None:
    """Run a suite of particle-mesh simulations.

    NAME=VALUE changes the cosmology, which is otherwise Quijote's.
    """
    folder = simulate_suite(
        f_NL=[click.FLOAT(value) for value in f_nl.split(",")],
        physics=[name.strip().lower() for name in physics.split(",")],
        parameters=toolkit.parameters(assignments, arguments),
        **arguments,
    )
    click.echo(folder)


@fnl.command()
@click.argument("path")
@click.option("--box", type=float, metavar="L", required=True, help="Side of the box, in Mpc/h.")
@click.option("--min-mass", default=0.0, metavar="M", help="Leave out haloes below M, in Msun/h.")
@as_json
def show(as_json: bool, **arguments: Any) -> None:
    """Print what is read from a grid or a halo catalogue."""
    toolkit.show(contents.show(**arguments), as_json)


@fnl.command()
@click.argument("suite")
@new_folder
@click.option("--network", default="grid", help="grid, haloes or graph.")
@click.option("--loss", default="direct", help="direct or published.")
@click.option("--steps", default=1000, help="Training steps.")
@click.option("--width", type=int, help="Of hidden layers.", show_default="32, or 16 for haloes")
@seed
@as_json
def train(as_json: bool, **arguments: Any) -> None:
    """Train a network on a suite's Gaussian pairs."""
    toolkit.show(train_model(**arguments), as_json)


@fnl.command()
@click.argument("model")
@click.argument("suite")
@new_folder
@as_json
def calibrate(as_json: bool, **arguments: Any) -> None:
    """Take a model's b_NG from another suite's pairs."""
    toolkit.show(calibration.calibrate(**arguments), as_json)


@fnl.command()
@click.argument("model")
@matter
@haloes
@box
@redshift
@new_folder
def apply(**arguments: Any) -> None:
    """Save a model's fields of one box."""
    click.echo("\n".join(map(str, fitting.apply(**arguments))))


@fnl.command()
@assignments
@click.option("--model", metavar="DIR", help="A model, which makes the fields.")
@click.option("--tracer", metavar="FILE", help="In its place, a grid of any local field.")
@click.option("--b-ng", "b_NG", type=float, help="The tracer's response to ln sigma8.")
@matter
@haloes
@click.option("--matter-tracer", metavar="FILE", help="A field in place of the true matter.")
@click.option("--matter-b-ng", "matter_b_NG", type=float, help="That field's response.")
@box
@redshift
@k_max
@k2_term
@seed
@click.option("--out", type=Path, metavar="DIR", help="A new folder for the figure and samples.")
@as_json
def fit(assignments: tuple[str, ...], out: Path | None, as_json: bool, **arguments: Any) -> None:
    """Fit f_NL to one box.

    NAME=VALUE changes the cosmology, which is otherwise the model's, or Quijote's.
    """
    with toolkit.claimed(out) if out else nullcontext():
        result = fitting.fit(parameters=toolkit.parameters(assignments, arguments), **arguments)
        toolkit.show(result, as_json)
        if out:
            result.save(out)


@fnl.command()
@click.argument("model")
@click.argument("suites", metavar="SUITE...", nargs=-1, required=True)
@k_max
@k2_term
@click.option("--plot", type=Path, metavar="FILE", help="Draw the bias, noise and posterior.")
@as_json
def validate(model: str, plot: Path | None, as_json: bool, **arguments: Any) -> None:
    """Test a model for bias and for cheating."""
    image = plot and toolkit.image_path(plot)  # A wrong name is refused before the work.
    result = validation.validate(model, **arguments)
    toolkit.show(result, as_json)
    if image:
        click.echo(f"Drew {result.plot(image)}", err=True)
    if not result.passed:
        raise SystemExit(1)
