"""Writes the files of a spectroscopic survey, as its users would."""

import json

import numpy as np


def as_toml(keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None)
    return "".join(f"{line}\n" for line in lines)


def write_toml(path, samples, **survey):
    top = as_toml({"observable": "multipoles", "fiducial_Omega_m": 0.31} | survey)
    path.write_text(top + "".join(f"[[samples]]\n{as_toml(one)}" for one in samples))
    return path


def describe(folder, k, multipoles, survey=None, /, **keys):
    """Write the `multipoles[l, k]` with errors of 3% of P0, and return the TOML file."""
    np.savetxt(folder / "poles.txt", np.column_stack([k, *multipoles]))
    np.savetxt(folder / "cov.txt", np.diag(np.tile(0.03 * multipoles[0], len(multipoles)) ** 2))
    usual = {"file": "poles.txt", "covariance": "cov.txt", "redshift": 0.8, "shot_noise": 2000}
    return write_toml(folder / "survey.toml", [usual | {"bin_width": 0} | keys], **survey or {})
