"""Builds a sample of a planned survey, with a Gaussian covariance and no window."""

import attrs
import numpy as np
from scipy.special import eval_legendre

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_multipoles import nuisance, windows
from bacon_plugin_multipoles.geometry import fiducial_distance
from bacon_plugin_multipoles.sample import Sample
from bacon_plugin_multipoles.sample_file import PlannedKeys, require_in_range
from bacon_plugin_multipoles.sample_model import planck_lcdm, sample_models
from bacon_plugin_multipoles.templates import ELLS

_USUAL_BIN_WIDTH = 0.01
_NARROWEST_BINS = 0.001


def gaussian_covariance(multipoles: Array, shot_noise: float, modes: Array) -> Array:
    """Compute the covariance of the multipoles of a Gaussian field (Grieb et al. 2016).

    Different bins of k are independent. In a bin with N modes, counting both k and -k,

        Cov(P_l, P_l') = (2/N) (2l + 1) (2l' + 1) Int_0^1 dmu [P(k, mu) + 1/n]^2 L_l(mu) L_l'(mu).

    Args:
        multipoles: P0, P2 and P4 in (Mpc/h)^3, with the shape [multipole, bin].
        shot_noise: The Poisson noise 1/n in (Mpc/h)^3.
        modes: The number of modes N in each bin.

    Returns:
        The covariance of the flattened `multipoles`.
    """
    mu, dmu = np.polynomial.legendre.leggauss(10)
    legendre = np.array([eval_legendre(ell, mu) for ell in ELLS])
    total = multipoles.T @ legendre + shot_noise
    weighted = legendre * (2 * np.array(ELLS)[:, None] + 1)
    blocks = np.einsum("am,bm,km->akb", weighted * dmu, weighted, total**2 / modes[:, None])
    return (blocks[..., None] * np.eye(len(modes))[:, None]).reshape(multipoles.size, -1)


def planned_sample(keys: PlannedKeys, area: float) -> Sample:
    """Compute the expected multipoles of a planned sample, and their covariance.

    The galaxies live in the Planck cosmology. They have the linear bias that the `keys` give, and
    every other nuisance parameter is 0.

    Args:
        keys: The sample's table in the TOML file.
        area: The area of the survey in square degrees.

    Returns:
        The sample, at the middle of its range of redshifts.
    """
    near, far = keys.redshifts
    if not 0 <= near < far:
        raise bacon.BaconError("redshifts must be the lowest and the highest redshift, in order.")
    geometry = keys.geometry((near + far) / 2)
    inner, outer = (fiducial_distance(z, geometry.fiducial_Omega_m) for z in (near, far))
    volume = area * np.radians(1) ** 2 * (outer**3 - inner**3) / 3
    shot_noise = 1 / _number_density(keys, area, volume)

    edges = _edges(keys)
    ell = np.repeat(ELLS, len(edges) - 1)
    k = np.tile((edges[1:] + edges[:-1]) / 2, len(ELLS))
    kept = np.isin(ell, keys.multipoles or ELLS)
    blank = Sample(
        name=str(keys.name),
        geometry=geometry,
        noise=keys.stochasticity(shot_noise),
        priors=keys.nuisance_priors(ell[kept]),
        ell=ell[kept],
        k=k[kept],
        window=windows.bin_averages(ell, k, edges[1] - edges[0]),
        values=np.zeros(0),
        covariance=np.zeros((0, 0)),
    )
    (model,) = sample_models(planck_lcdm(), [blank], windows.Windows.of([blank.window]))
    B1 = keys.bias * model.s8
    values = model(dict.fromkeys(nuisance.NAMES, 0.0) | {"B1": B1})
    modes = volume * np.diff(edges**3) / (6 * np.pi**2)
    covariance = gaussian_covariance(values.reshape(len(ELLS), -1), shot_noise, modes)
    return attrs.evolve(
        blank,
        window=blank.window[kept],
        values=values[kept],
        covariance=covariance[np.ix_(kept, kept)],
        planned_B1=B1,
    )


def _number_density(keys: PlannedKeys, area: float, volume: float) -> float:
    """Return the number density in (h/Mpc)^3, for a survey with this `area` and `volume`."""
    if keys.number_density and not keys.surface_density:
        return keys.number_density
    if keys.surface_density and not keys.number_density:
        return require_in_range("number_density", keys.surface_density * area / volume)
    raise bacon.BaconError(
        "Give either the number_density in (h/Mpc)^3, or the surface_density in galaxies per "
        "square degree."
    )


def _edges(keys: PlannedKeys) -> Array:
    """Return the edges of as many whole bins as fit between k_min and k_max."""
    width = _USUAL_BIN_WIDTH if keys.bin_width is None else keys.bin_width
    if not _NARROWEST_BINS <= width <= keys.k_max - keys.k_min + 1e-9:
        raise bacon.BaconError(
            f"The bin_width of a planned sample must be at least {_NARROWEST_BINS:g} h/Mpc, and at "
            "most k_max - k_min."
        )
    return keys.k_min + width * np.arange(int((keys.k_max - keys.k_min) / width + 1e-6) + 1)
