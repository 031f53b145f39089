"""Measure the accuracy and speed of the galaxy multipoles, and write docs/results/multipoles.md.

The part `fits` needs the published data, with the folder nseries. The part `speed` needs the
published data, velocileptors, and uv for the unit of time.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np
from bacon_plugin_multipoles.grid import K
from bacon_plugin_multipoles.templates import LinearInputs
from common import ROOT, THEORIES, cpu_seconds, measured, publish, table
from euclid_forecast import PUBLISHED, errors_of_w0_and_wa
from multipole_files import describe
from multipole_fits import EVIDENCE_PRIORS, boss_alone, nseries
from stage4_mocks import DATA
from threadpoolctl import threadpool_limits
from whole_commands import camb_call

import bacon_core as bacon
from bacon_core.data.downloads import data_folder
from bacon_core.data.sky_data import load_sky_data

PAGE = "results/multipoles.md"


def accuracy(folder: Path) -> None:
    """Publish the differences from velocileptors and Euclid's forecast, using a spare `folder`."""
    rows = []
    stored = ROOT / "plugins" / "multipoles" / "tests" / "velocileptors.json"
    for point in json.loads(stored.read_text())["points"]:
        sample, case, k = point["sample"], point["cases"]["galaxies"], np.array(point["k"])
        theirs = np.array([case[f"P{ell}"] for ell in (0, 2, 4)])
        keys = {name: sample[name] for name in ("shot_noise", "f_sat", "sigma_v")}
        values = point["cosmology"] | point["parameters"] | case["nuisance"]
        row = [f"`{point['model_class']}`", sample["z"]]
        for fk_kernels in (False, True):
            path = describe(
                folder,
                k,
                theirs,
                {"fk_kernels": fk_kernels},
                redshift=sample["z"],
                k_max=0.25,
                **keys,
            )
            ours = (
                bacon.predict_data(point["model_class"], data=path, **values).data["survey"].theory
            )
            kept = theirs[:, k <= 0.25]
            row.append(f"{100 * np.abs((ours.reshape(3, -1) - kept) / kept[0]).max():.3f}")
        rows.append(row)
    header = ["Class", "z", "With one growth rate (% of P0)", "With the f(k) kernels (% of P0)"]
    publish(PAGE, "velocileptors", table(header, rows))
    ours = errors_of_w0_and_wa(folder)
    rows = [
        [
            name,
            *(f"{x:.3g}" for pair in zip(ours[name], PUBLISHED[name], strict=True) for x in pair),
        ]
        for name in ours
    ]
    header = ["Probe", "Our error of w0", "Published", "Our error of wa", "Published"]
    publish(PAGE, "euclid", table(header, rows))


def _mean(fit: bacon.ClassFit, name: str, digits: int = 3) -> str:
    return "{mean:.{0}f} ± {std:.{0}f}".format(digits, **fit.means[name])


def fits(folder: Path) -> None:
    """Publish the fits to BOSS, eBOSS and the Nseries mocks. It writes files in `folder`."""
    alone = {
        "`boss-dr12`": boss_alone(),
        "`eboss-qso`": boss_alone("eboss-qso"),
        "The mean of the Nseries mocks": nseries(data_folder(), folder),
    }
    rows = [
        [
            title,
            *(_mean(fit, name) for name in ("Omega_m", "h", "sigma8")),
            f"{fit.chi2:.0f}",
            fit.bins,
        ]
        for title, fit in alone.items()
    ]
    publish(PAGE, "lcdm", table(["Data", "Omega_m", "h", "sigma8", "chi2", "Values"], rows))
    options = {"classes": "lcdm,fr,dgp,mu-sigma,wcdm", "config": EVIDENCE_PRIORS}
    classes = bacon.fit(data="boss-dr12,cmb-early", **options).classes
    results = {
        "fr": f"log10 `fR0` < {np.log10(classes['fr'].intervals['fR0']['95'][1]):.1f} at 95%",
        "dgp": f"`Omega_rc` < {classes['dgp'].intervals['Omega_rc']['95'][1]:.2f} at 95%",
        "mu-sigma": f"`mu0` = {_mean(classes['mu-sigma'], 'mu0', 2)}",
        "wcdm": ", ".join(f"`{name}` = {_mean(classes['wcdm'], name, 2)}" for name in ("w0", "wa")),
    }
    rows = [
        [f"`{name}`", f"{classes[name].log_evidence - classes['lcdm'].log_evidence:.2f}", result]
        for name, result in results.items()
    ]
    publish(PAGE, "evidences", table(["Class", "ln B against LCDM", "Result"], rows))


def _milliseconds(call: Callable[[int], object], count: int) -> float:
    call(-1)
    return 1000 * median(cpu_seconds(lambda index=index: call(index)) for index in range(count))


def _velocileptors(linear: LinearInputs) -> object:
    """Compute P0, P2 and P4 of one `linear` spectrum with velocileptors' default accuracy."""
    from velocileptors.EPT.ept_fullresum_fftw import REPT

    used = K < 100
    model = REPT(
        K[used],
        linear.power[0, used],
        pnw=linear.no_wiggle[0, used],
        kmin=0.01,
        kmax=0.25,
        nk=50,
        threads=1,
    )
    return model.compute_redshift_space_power_multipoles(
        [2, -1, 0.5, 0.5, *[0] * 7], linear.f8[0], ngauss=4
    )


def speed(folder: Path) -> None:
    """Publish the cost of one call and of whole commands, which run in `folder`."""
    k = np.arange(0.0125, 0.2, 0.005)
    one_sample = describe(folder, k, np.full((3, len(k)), 1e4) + k, bin_width=0.005)
    sets = {
        "One sample": one_sample,
        "`boss-dr12`": "boss-dr12",
        "`desi-y5-multipoles`": "desi-y5-multipoles",
    }
    with threadpool_limits(1):
        linear = LinearInputs.of(bacon.predict("lcdm"), np.array([0.8]))
        theirs = _milliseconds(lambda _: _velocileptors(linear), 9)
        rows = []
        for title, source in sets.items():
            data = load_sky_data(source)
            ((name, one),) = data.sets.items()
            nuisance, observable = data.nuisance_of(name, {}), one.observable
            row = [title, len({sample.geometry for sample in observable.samples})]
            for model_class, values in (("lcdm", {}), ("fr", {"fR0": 1e-5})):
                points = [
                    bacon.predict(model_class, h=0.67 + 1e-4 * i, **values) for i in range(101)
                ]
                row.append(
                    _milliseconds(lambda i, o=observable, p=points, n=nuisance: o(p[i], n), 100)
                )
            again = _milliseconds(lambda _, o=observable, p=points, n=nuisance: o(p[0], n), 100)
            rows.append(
                [*row[:2], *(f"{x:.2g}" for x in (*row[2:], again)), f"{theirs / row[2]:.0f}"]
            )
    header = [
        "Data",
        "Redshifts",
        "`lcdm` (ms)",
        "`fr` (ms)",
        "Only biases change (ms)",
        "Speed-up",
    ]
    remark = f"velocileptors takes {theirs:.0f} ms for one redshift."
    publish("results/speed.md", "multipoles", f"{table(header, rows)}\n\n{remark}")

    theories = ",".join(THEORIES)
    (folder / "mock.toml").write_text(
        subprocess.check_output(
            [sys.executable, "-m", "bacon_core", "mock", "fr", "fR0=1e-5", "--data", DATA],
            text=True,
        )
    )
    boss = ["fit", "--data", "boss-dr12,cmb-early", "--classes"]
    lines = {
        "Fit `lcdm`, `fr`, `dgp` and `mu-sigma` to BOSS and the CMB": [
            *boss,
            "lcdm,fr,dgp,mu-sigma",
        ],
        "Fit `lcdm`, `fr`, `dgp` and `wcdm` to BOSS and the CMB": [*boss, theories],
        "Classify a Stage IV mock with `stage4-sky`": [
            "classify",
            "--data",
            "mock.toml",
            "--model",
            "stage4-sky",
        ],
        "Fit four classes to a Stage IV mock": [
            "fit",
            "--data",
            "mock.toml",
            "--classes",
            theories,
        ],
        "Forecast four classes for Stage IV": ["forecast", "--data", DATA, "--classes", theories],
        "`run` with four classes for Stage IV": ["run", "--data", DATA, "--classes", theories],
    }
    yardstick = camb_call("uv", "run", "--quiet")[1]
    costs = {title: measured(*line, cwd=folder) for title, line in lines.items()}
    rows = [
        [title, f"{c.cpu / yardstick:.1f}", f"{c.cpu:.1f}", f"{c.wall:.1f}", f"{c.megabytes:.0f}"]
        for title, c in costs.items()
    ]
    header = ["Task", "CPU time (CAMB 2.0.5 calls)", "CPU time (s)", "Wall time (s)", "Memory (MB)"]
    publish("results/speed.md", "stage4-commands", table(header, rows))


PARTS = {"accuracy": accuracy, "fits": fits, "speed": speed}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    for name in parts or PARTS:
        with TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
