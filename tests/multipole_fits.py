"""Fits to BOSS and to its N-body mocks, with the results of a separate implementation of the model.

That implementation summed the biases on a fixed grid, and gave every mode the same growth rate.
"""

import numpy as np
from multipole_files import write_toml

import bacon_core as bacon

BOSS = {"Omega_m": (0.302, 0.012), "h": (0.682, 0.013), "sigma8": (0.794, 0.051)}
NSERIES = {"Omega_m": (0.286, 0.004), "h": (0.701, 0.005), "sigma8": (0.833, 0.021)}
EVIDENCE_PRIORS = {"priors": {"mu-sigma.mu0": {"low": -1, "high": 1}}}


def lcdm_fit(data, **fixed):
    return bacon.fit(data=data, classes="lcdm", config={"priors": fixed}).classes["lcdm"]


def boss_alone(data="boss-dr12"):
    return lcdm_fit(data, n_s=0.9649, omega_b=0.02268)


def nseries(published, folder):
    """Fit the mean of the 84 mocks, with the errors of ten. They are cut from only seven boxes."""
    mocks = [np.loadtxt(path) for path in (published / "nseries").glob("pk_nseries*.txt")]
    np.savetxt(folder / "mean.txt", np.mean(mocks, axis=0))
    # The mocks have no covariance of their own. Their variances are 0.612 of those of this sample.
    covariance = np.loadtxt(published / "boss_dr12/boss_cov_ngc_z3.dat")[:234, :234]
    np.save(folder / "covariance.npy", 0.612 * covariance / 10)
    sample = {"file": "mean.txt", "covariance": "covariance.npy", "mocks": 2048, "bin_width": 0.005}
    path = write_toml(folder / "nseries.toml", [sample | {"redshift": 0.55, "shot_noise": 3300}])
    return lcdm_fit(path, n_s=0.96, omega_b=0.047 * 0.7**2, m_nu=0)
