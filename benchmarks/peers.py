"""Compare BaCoN's CPU time with that of trained emulators, and write to docs/results/speed.md.

This needs the published data sets. Install the emulators first: pip install cosmopower-jax emantis
"""

from collections.abc import Callable
from functools import partial

import click
import jax
import numpy as np
from common import SHEAR, cpu_seconds, publish, table
from cosmopower_jax.cosmopower_jax import CosmoPowerJAX
from emantis.matter_power_spectrum import NonLinearMGBoostEmulator
from nautilus import Sampler
from scipy.interpolate import make_interp_spline
from threadpoolctl import threadpool_limits

import bacon_core as bacon
from bacon_core import Array, registry
from bacon_core.data.sky_data import load_sky_data
from bacon_core.forward.study import Choices, set_up
from bacon_core.inference import nested
from bacon_core.inference.fitting import with_fixed_errors
from bacon_core.prediction.fiducial import fiducial_values
from bacon_core.prediction.pipeline import Pipeline

SURVEY = bacon.get_survey()
_BULK = 100
# The range over which CosmoPower was trained (Spurio Mancini et al. 2022, arXiv:2106.03846).
TRAINED = {
    "omega_b": bacon.Uniform(0.01875, 0.02625),
    "omega_c": bacon.Uniform(0.051, 0.255),
    "h": bacon.Uniform(0.64, 0.82),
    "n_s": bacon.Uniform(0.84, 1.1),
    "A_s": bacon.LogUniform(0.5e-9, 4.99e-9),
}


class CosmoPower:
    """The nonlinear LCDM spectrum from CosmoPower's two networks, compiled with JAX."""

    def __init__(self) -> None:
        linear, boost = (CosmoPowerJAX(probe=probe) for probe in ("mpk_lin", "mpk_boost"))
        self.k = np.array(linear.modes)
        self._power = jax.jit(lambda x: linear.predict(x[:, [0, 1, 2, 3, 4, 7]]) * boost.predict(x))

    def __call__(self, points: list[dict[str, float]], z: Array) -> Array:
        """Return P[point, z, k] in Mpc^3, for k in 1/Mpc.

        The feedback parameters of CosmoPower are set from `log10_T_AGN` by a rough relation.
        """
        rows = []
        for point in points:
            c_min = 3.13 - 1.5 * (point.get("log10_T_AGN", 7.3) - 7.3)
            cosmology = [point[name] for name in ("omega_b", "omega_c", "h", "n_s")]
            shared = [*cosmology, np.log(1e10 * point["A_s"]), c_min, 0.98 - 0.12 * c_min]
            rows += [[*shared, redshift] for redshift in z]
        return np.array(self._power(np.array(rows))).reshape(len(points), len(z), -1)


def ours(name: str, **own: float) -> Callable[[Array], object]:
    """Return a function that computes a batch of spectra of the class `name` with BaCoN.

    The function takes an array of factors that scale Omega_m. `own` gives the parameters of the
    theory.
    """
    model_class = registry.model_classes.get(name)
    pipeline = Pipeline.create(bacon.Settings(feedback="hmcode"), "hmcode", [model_class])
    point = fiducial_values(pipeline, pipeline.priors(model_class)) | own

    def spectra(scales: Array) -> object:
        values = [point | {"Omega_m": 0.31 * scale} for scale in scales]
        return pipeline.predict_many(model_class, values).factors(SURVEY.k, SURVEY.z)

    return spectra


def spectrum_rows(emulator: CosmoPower) -> list[list[str]]:
    """Return the time per spectrum of each code, for one point and in a batch, as table rows."""
    mantis = NonLinearMGBoostEmulator(model="fR", verbose=False)

    def cosmopower(scales: Array) -> object:
        point = {"omega_b": 0.022, "h": 0.68, "n_s": 0.96, "A_s": 2.1e-9}
        return emulator([point | {"omega_c": 0.12 * scale} for scale in scales], SURVEY.z)

    def e_mantis(scales: Array) -> object:
        values = {"Omega_m": 0.31 * scales, "sigma8_lcdm": 0.8 * scales, "logfR0": 5.5 * scales}
        values |= {"Omega_b": 0.049 * scales, "h": 0.68 * scales, "n_s": 0.96 * scales}
        return mantis.predict_boost(values, 1 / (1 + SURVEY.z))

    codes = {
        "BaCoN, nonlinear LCDM": ours("lcdm"),
        "cosmopower-jax, nonlinear LCDM": cosmopower,
        "BaCoN, nonlinear f(R)": ours("fr", fR0=3e-6),
        "e-MANTIS, the f(R) boost alone": e_mantis,
    }
    rng = np.random.default_rng(0)
    rows = []
    for title, code in codes.items():
        row = [title]
        for size, repeats in ((1, 100), (_BULK, 8)):
            first, *batches = rng.uniform(0.95, 1.05, (repeats + 1, size))
            code(first)
            seconds = sum(cpu_seconds(partial(code, batch)) for batch in batches)
            row.append(f"{1000 * seconds / repeats / size:.2f}")
        rows.append(row)
    return rows


def by_nautilus(emulator: CosmoPower, settings: bacon.Settings) -> int:
    """Run nested sampling on the shear data, and return the number of likelihood calls.

    The spectra come from the `emulator`, and BaCoN projects them to shear. `settings` gives the
    priors.
    """
    lcdm = registry.model_classes.get("lcdm")
    study = set_up(None, load_sky_data(SHEAR), [lcdm], Choices(settings=settings))
    model = with_fixed_errors(study).model(lcdm)
    (block,) = model.blocks
    grid = study.sets.sets["des-y3"].observable

    def ln_likelihood(cubes: Array) -> Array:
        batch = model.predict_at(model.space.at_fractions(cubes))
        ln_power = np.log(emulator(batch.values, grid.z))
        result = np.full(len(cubes), -np.inf)
        for row, prediction in batch.points.items():
            h = batch.values[row]["h"]
            line = make_interp_spline(np.log(emulator.k / h), ln_power[row], 1, axis=1)
            power = h**3 * np.exp(line(np.log(grid.k)))[None]
            pulls = block.whitening(
                block.values - block.vectors(prediction, batch.values[row], power)
            )
            result[row] = block.whitening.ln_peak - np.sum(pulls**2) / 2
        return result

    options = {"n_live": nested._LIVE_POINTS, "n_networks": nested._NETWORKS, "vectorized": True}
    options |= {"neural_network_kwargs": nested._NETWORK, "seed": 0}
    sampler = Sampler(lambda cube: cube, ln_likelihood, len(model.space.free), **options)
    sampler.run(f_live=nested._UNMAPPED, n_eff=nested._EFFECTIVE_SAMPLES)
    return sampler.n_like


def evidence_rows(emulator: CosmoPower) -> list[list[str]]:
    """Return the cost of the shear evidence with BaCoN and with the `emulator`, as table rows."""
    settings = bacon.Settings(priors=TRAINED)
    methods = {
        "BaCoN": lambda: (
            bacon.fit(data=SHEAR, classes="lcdm", config=settings).classes["lcdm"].calls
        ),
        "nautilus on cosmopower-jax": partial(by_nautilus, emulator, settings),
    }
    rows = []
    for title, method in methods.items():
        calls: list[int] = []
        seconds = cpu_seconds(lambda: calls.append(method()))  # noqa: B023
        rows.append([title, f"{calls[0]:,}", f"{seconds:.1f}"])
    return rows


@click.command(help=__doc__)
def main() -> None:
    emulator = CosmoPower()
    with threadpool_limits(1):
        header = ["Code and quantity", "One point (ms)", f"Per point in a batch of {_BULK} (ms)"]
        publish("results/speed.md", "peers", table(header, spectrum_rows(emulator)))
        header = ["Method", "Spectra computed", "CPU time (s)"]
        publish("results/speed.md", "shear-evidence", table(header, evidence_rows(emulator)))


if __name__ == "__main__":
    main()
