"""Runs the real command line, with throwaway plugins if a test needs them."""

import logging
import os
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import attrs
from click.testing import CliRunner

import bacon_core as bacon
from bacon_core.cli import main

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
BUILD = "build-dataset --classes lcdm,random --prescription halofit --feedback none --size 760"
HEADER = "import os, attrs\nimport numpy as np\nimport bacon_core as bacon\n"


def environment(site=None):
    paths = [str(site or ""), os.environ.get("PYTHONPATH", "")]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}


def start(arguments, site=None, **options):
    line = [sys.executable, "-m", "bacon_core", *shlex.split(arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(line, env=environment(site), **pipes, **options)


def command(arguments, status=0, site=None, **options):
    """Run `bacon ARGUMENTS`, and require that exit status and no traceback."""
    process = start(arguments, site, **options)
    stdout, stderr = process.communicate(timeout=600)
    assert process.returncode == status, stdout + stderr
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(arguments, status, stdout, stderr)


def invoke(*arguments, status=0):
    """The same in this process, which is quicker."""
    log = logging.getLogger("bacon")
    before = (log.handlers, log.propagate, log.level)
    try:
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    finally:
        log.handlers, log.propagate, log.level = before
    assert result.exit_code == status, result.output
    return result


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def install(site, distribution, source, entry=None, version="1.0"):
    """Lay a plugin out in `site` as pip would."""
    module = distribution.replace("-", "_")
    info = site / f"{module}-{version}.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (site / f"{module}.py").write_text(HEADER + textwrap.dedent(source))
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n"
    )
    (info / "entry_points.txt").write_text(f"[bacon]\n{entry or distribution} = {module}\n")
    return site


def boost_plugin(name, body="pass"):
    """The source of a class with a cheap boost, which first runs `body`."""
    return f"""
        def boost(cosmology, parameters, k, z):
            {body}
            return 1 + parameters["x"] * np.tanh(k) + 0 * z[:, None]

        @bacon.hookimpl
        def bacon_model_classes():
            priors = {{"x": bacon.Uniform(0, 1)}}
            return [bacon.ModelClass(name="{name}", priors=priors, boost=boost)]
    """


def toy(name="toy", **fields):
    """A class whose boost rises with k."""
    defaults = {
        "priors": {"x": bacon.Uniform(0.1, 0.5)},
        "boost": lambda _, values, k, z: 1 + values["x"] * k / (1 + k) + 0 * z[:, None],
    }
    return bacon.ModelClass(name=name, **{**defaults, **fields})


def noiseless(survey, model_class, **values):
    """Return the prediction of a class as data sets, with realistic galaxies by default."""
    # A full name such as own.B2 would override a short name in `values`, so it is left out.
    centres = {
        name: prior.centre
        for name, prior in survey.realistic_priors.items()
        if name.rpartition(".")[2] not in values
    }
    predicted = bacon.predict_data(model_class, data=survey.sets, **centres | values).data
    return {
        name: attrs.evolve(one.data, values=one.theory, is_planned=False)
        for name, one in predicted.items()
    }


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}
