"""pypower's save_txt: modes, the bin's centre, its mean k, and multipoles without shot noise."""

import numpy as np

from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if pypower wrote it. P is the monopole."""
    if not file.find(r"\bnmodes\W+kmid\W+kavg\W+P0\(k\)"):
        return None
    roles = [Role.MODES, Role.SKIP, Role.K, Role.POWER]
    return file.read_as("pypower", roles, skip_rest=True).with_facts(
        box=file.number_after("boxsize"),
        cells=file.number_after("nmesh"),
        shot_noise=np.full(len(file.table.values), file.number_after("shotnoise") or 0.0),
    )
