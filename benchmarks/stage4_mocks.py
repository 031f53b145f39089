"""Build mocks of Euclid and the CMB from the spectra of other codes, with pyccl's projection.

Each mock starts from one of the spectra in benchmarks/codes/, with its cosmology, its boost and its
baryons. That spectrum covers only four redshifts, so its ratio to BaCoN's spectrum is interpolated
and multiplies BaCoN's spectrum everywhere. pyccl then computes the distances, the kernels, the
alignments and the angular spectra. The multipoles and the CMB parameters are BaCoN's own.
"""

from functools import cache
from pathlib import Path

import attrs
import numpy as np
import pyccl
from codes import CODES
from common import THEORIES
from scipy.interpolate import CubicSpline, make_interp_spline
from tqdm import tqdm

import bacon_core as bacon
from bacon_core import Array, Parameters
from bacon_core.data.sky_data import SkyData, load_sky_data
from bacon_core.processes import process_pool

DATA = "euclid-3x2pt,euclid-multipoles,cmb-early"
_FOLDER = Path(__file__).with_name("codes")
_K = np.geomspace(1e-4, 10, 300)
_Z = np.expm1(np.linspace(np.log(3.5), 0, 12))
_ELL = np.geomspace(10, 1500, 40)
_OWN_PARAMETERS = {"lcdm": [], "fr": ["fR0"], "dgp": ["Omega_rc"], "wcdm": ["w0", "wa"]}
_COSMOLOGY = ["Omega_m", "Omega_b", "h", "n_s", "A_s", "m_nu"]


@cache
def survey() -> SkyData:
    """Return the three data sets."""
    return load_sky_data(DATA)


@attrs.frozen(eq=False)
class Mocks:
    """Mocks without noise.

    Attributes:
        values: The values of all three data sets, with the shape [mock, value].
        label: The true class of each mock.
        code: The code that gave its LCDM spectrum.
        strength: Its fR0, its Omega_rc, or the distance of its (w0, wa/3) from LCDM.
    """

    values: Array
    label: Array
    code: Array
    strength: Array

    def observed(self, index: int, draw: int = 0) -> dict[str, bacon.DataVector]:
        """Return the mock with this `index` as data sets, with the noise of this `draw`."""
        noisy = self.noisy(draw)[index]
        return {
            name: attrs.evolve(survey().sets[name], values=values, is_planned=False)
            for name, values in by_set(noisy).items()
        }

    def noisy(self, draw: int) -> Array:
        """Return the values of all the mocks, with the noise of this `draw`."""
        rng = np.random.default_rng([24, draw])
        noise = by_set(rng.standard_normal(self.values.shape))
        sets = survey().sets
        return self.values + np.hstack(
            [noise[name] @ np.linalg.cholesky(sets[name].covariance).T for name in sets]
        )


def by_set(values: Array) -> dict[str, Array]:
    """Split `values[..., value]` into the three data sets."""
    sets = survey().sets
    ends = np.cumsum([len(one.values) for one in sets.values()])[:-1]
    return dict(zip(sets, np.split(values, ends, axis=-1), strict=True))


def _departure(prediction: bacon.Prediction, code: str, row: int) -> Array:
    """Return ln of a stored spectrum over that of a `prediction`, at `_Z` and `_K`.

    Beyond the stored redshifts and wavenumbers, the ratio is held constant.
    """
    with np.load(_FOLDER / f"{code}.npz") as stored, np.load(_FOLDER / "small_scales.npz") as more:
        k, z, ln_power = (
            np.append(stored["k"], more["k"]),
            stored["z"],
            np.log(stored["power"][row]),
        )
        ln_power = np.hstack([ln_power, ln_power[:, -1:] + more[code][row]])
    ratio = (ln_power - np.log(prediction.power(k, z)))[np.argsort(z)]
    in_z = make_interp_spline(np.sort(z), ratio, k=1)(np.clip(_Z, z.min(), z.max()))
    return np.array([np.interp(np.log(_K), np.log(k), row) for row in in_z])


def projected(
    prediction: bacon.Prediction, ln_departure: Array | float, nuisance: Parameters
) -> Array:
    """Compute the values of euclid-3x2pt with pyccl.

    Args:
        prediction: The prediction that gives the cosmological parameters and the matter spectrum.
        ln_departure: The logarithm of a factor on that spectrum.
        nuisance: The values of the nuisance parameters.

    Returns:
        The bandpowers.
    """
    observable = survey().sets["euclid-3x2pt"].observable
    spectra, own = observable.spectra, prediction.cosmology
    cosmology = pyccl.Cosmology(
        Omega_c=own.Omega_cb - own.Omega_b,
        Omega_b=own.Omega_b,
        h=own.h,
        n_s=own.n_s,
        A_s=own.A_s,
        m_nu=own.m_nu,
        mass_split="single",
        w0=prediction.parameters.get("w0", -1.0),
        wa=prediction.parameters.get("wa", 0.0),
    )
    ln_power = np.log(prediction.power(_K, _Z) / own.h**3) + ln_departure
    # pyccl does not extrapolate to earlier times. Few galaxies are there, and they grow as a.
    a = np.append([0.2, 0.25], 1 / (1 + _Z))
    ln_power = np.vstack([ln_power[0] + 2 * np.log(a[:2, None] / a[2]), ln_power])
    power = pyccl.Pk2D(a_arr=a, lk_arr=np.log(_K * own.h), pk_arr=ln_power, extrap_order_hik=1)

    tracers, calibrations = [], []
    z = spectra.sources.distributions.z
    alignments = nuisance["A_IA"] * ((1 + z) / 1.62) ** nuisance["eta_IA"]
    for number, density in enumerate(spectra.lenses.distributions.density, 1):
        dndz = (z, np.interp(z - nuisance[f"dz_lens_{number}"], z, density))
        bias = (z, np.full(len(z), nuisance[f"b_{number}"]))
        tracers.append(pyccl.NumberCountsTracer(cosmology, dndz=dndz, bias=bias, has_rsd=False))
        calibrations.append(1.0)
    for number, density in enumerate(spectra.sources.distributions.density, 1):
        dndz = (z, np.interp(z - nuisance[f"dz_{number}"], z, density))
        tracers.append(pyccl.WeakLensingTracer(cosmology, dndz=dndz, ia_bias=(z, alignments)))
        calibrations.append(1 + nuisance[f"m_{number}"])
    cl = [
        calibrations[i]
        * calibrations[j]
        * pyccl.angular_cl(
            cosmology,
            tracers[i],
            tracers[j],
            _ELL,
            p_of_k_a=power,
            limber_integration_method="spline",
        )
        for i, j in spectra.pairs
    ]
    edges = np.geomspace(_ELL[0], _ELL[-1], 15)
    ell = np.linspace(edges[:-1], edges[1:], 51)
    bands = np.sum(CubicSpline(np.log(_ELL), cl, axis=1)(np.log(ell)) * (2 * ell + 1), axis=1)
    bands /= np.sum(2 * ell + 1, axis=0)
    return bands[observable.pair_of_value, np.searchsorted(edges[1:], observable.scales)]


def _mock(code: str, row: int) -> tuple[Array, str, str, float]:
    with np.load(_FOLDER / f"{code}.npz") as stored:
        label = str(stored["label"][row])
        names = [name.removesuffix("_abs") for name in stored["parameter_names"]]
        stated = dict(zip(names, stored["parameters"][row].tolist(), strict=True))
    own = {name: stated[name] for name in _OWN_PARAMETERS[label]}
    values = {name: stated[name] for name in _COSMOLOGY} | own
    prediction = bacon.predict(label, prescription="hmcode", feedback="none", **values)

    rng, data = np.random.default_rng([row, *code.encode()]), survey()
    drawn = data.drawn_nuisance(rng)
    drawn |= {name: prior.quantile(rng.random()) for name, prior in data.realistic_priors.items()}
    nuisance = {name: data.nuisance_of(name, drawn) for name in data.sets}
    parts = [
        projected(prediction, _departure(prediction, code, row), nuisance[name])
        if name == "euclid-3x2pt"
        else one.observable(prediction, nuisance[name])
        for name, one in data.sets.items()
    ]
    strength = np.hypot(own["w0"] + 1, own["wa"] / 3) if label == "wcdm" else sum(own.values())
    return np.concatenate(parts), label, code, float(strength)


def mocks(work: Path, jobs: int, tuning: bool = False, per_class: int = 45) -> Mocks:
    """Build the mocks, or load them if they are already stored.

    Args:
        work: The folder in which to keep them.
        jobs: The number of worker processes.
        tuning: True for the spectra that may be used to choose settings, and False for the others.
        per_class: The number of spectra of each class from each code. There are 45 in all.

    Returns:
        The mocks. Each run of 24 has every class from every code.
    """
    path = work / f"stage4-{'tuning' if tuning else 'test'}-{per_class}.npz"
    if not path.exists():
        rows = []
        for code in CODES:
            with np.load(_FOLDER / f"{code}.npz") as stored:
                is_in_half, labels = stored["tuning"] == tuning, stored["label"]
            for name in THEORIES:
                own = np.flatnonzero(is_in_half & (labels == name))
                # The stored spectra are sorted by their prior, so the order is shuffled.
                shuffled = np.random.default_rng([*code.encode(), *name.encode()]).permutation(own)
                rows.append([(code, row) for row in shuffled[:per_class].tolist()])
        wanted = [one for run in zip(*rows, strict=False) for one in run]
        with process_pool(jobs) as pool:
            made = list(tqdm(pool.map(_mock, *zip(*wanted, strict=True)), "Mocks", len(wanted)))
        work.mkdir(parents=True, exist_ok=True)
        np.savez(path, *map(np.array, zip(*made, strict=True)))
    with np.load(path) as stored:
        return Mocks(*stored.values())
