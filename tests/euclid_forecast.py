"""A Fisher forecast for Euclid, under the assumptions of Euclid Collaboration 2020.

That paper is arXiv:1910.09273. It has halofit, no baryons, exact calibrations, ten bins of lenses
with a linear bias up to l = 750, and alignments that depend on luminosity.
"""

from importlib.resources import files

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core.data.sky_data import load_sky_data

# The errors of w0 and wa in the paper's pessimistic, flat case, from its public Fisher matrices.
PUBLISHED = {"shear": (0.161, 0.586), "3x2pt": (0.0421, 0.172)}
COSMOLOGY = {"Omega_m": 0.32, "Omega_b": 0.05, "h": 0.67, "n_s": 0.96, "sigma8": 0.8156}
EDGES = np.array([0.001, 0.418, 0.56, 0.678, 0.789, 0.9, 1.019, 1.155, 1.324, 1.576, 2.5])
# The mean luminosity of the sources over the characteristic one, from the paper's table.
LUMINOSITY = (
    [0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.8, 2.1, 2.5],
    [0.042, 0.147, 0.177, 0.127, 0.214, 0.481, 0.479, 0.6, 0.82, 1.084, 1.461, 1.66, 1.827],
)


class Alignments:
    def amplitude(self, z, nuisance):
        of_luminosity = np.interp(z, *LUMINOSITY) ** nuisance["beta_IA"]
        return 0.0134 / 0.013877 * nuisance["A_IA"] * (1 + z) ** nuisance["eta_IA"] * of_luminosity


def papers_survey(folder):
    """Return the named survey euclid-3x2pt, changed to have all the paper's lenses and scales."""
    text = (files("bacon_plugin_shear") / "surveys" / "euclid-3x2pt.toml").read_text()
    biases = np.sqrt(1 + (EDGES[1:] + EDGES[:-1]) / 2)
    text = text.replace("0.789, 0.9]", "0.789, 0.9, 1.019, 1.155, 1.324, 1.576, 2.5]")
    text = text.replace("[1.1, 1.22, 1.272, 1.317, 1.358]", str(biases.tolist()))
    text = (
        text.partition("[cl_galaxy_shear]")[0]
        + "[cl_galaxy_shear]\nmax = 750\n[cl_galaxy]\nmax = 750\n"
    )
    (folder / "paper.toml").write_text(text)
    return load_sky_data(folder / "paper.toml")


def errors_of_w0_and_wa(folder):
    """Return our errors from cosmic shear alone, and from 3x2pt."""
    sets = papers_survey(folder)
    data = sets.sets["paper"]
    spectra = data.observable.spectra
    sources = attrs.evolve(spectra.sources, alignments=Alignments())
    observable = attrs.evolve(data.observable, spectra=attrs.evolve(spectra, sources=sources))
    free = {name: prior.centre for name, prior in sets.realistic_priors.items()}
    free |= {"A_IA": 1.72, "eta_IA": -0.41, "beta_IA": 2.17, "w0": -1.0, "wa": 0.0} | COSMOLOGY

    def theory(values):
        physical = {name: values[name] for name in [*COSMOLOGY, "w0", "wa"]}
        prediction = bacon.predict(
            "wcdm", prescription="halofit", feedback="none", m_nu=0.06, **physical
        )
        return observable(prediction, sets.nuisance_of("paper", {}) | values)

    steps = {name: 0.01 * (abs(value) or 2) for name, value in free.items()}
    slopes = np.array(
        [
            (theory(free | {n: free[n] + s}) - theory(free | {n: free[n] - s})) / (2 * s)
            for n, s in steps.items()
        ]
    )
    found = {}
    for name, rows in (("shear", observable.statistics == "cl"), ("3x2pt", slice(None))):
        own = slopes[:, rows]
        fisher = own @ np.linalg.solve(data.covariance[rows][:, rows], own.T)
        # The tiny prior fixes the biases, on which shear alone does not depend.
        errors = dict(
            zip(
                free,
                np.sqrt(np.linalg.inv(fisher + 1e-9 * np.eye(len(free))).diagonal()),
                strict=True,
            )
        )
        found[name] = (errors["w0"], errors["wa"])
    return found
