"""FastPM's NAME_A.txt: k, P and modes, in bins from k = 0 to the Nyquist frequency.

A is the scale factor, which only the name gives. Comments below the table give the box, and the
shot noise that P still holds.
"""

import attrs
import numpy as np

from bacon_core.data.files import times
from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if FastPM wrote it."""
    volume, shot_noise = (file.number_after(name, sign=" ") for name in ("volume", "shotnoise"))
    if not (file.find(r"^\W*k\W+p\W+N\W*$") and volume and shot_noise is not None):
        return None
    contents = file.read_as("FastPM", [Role.K, Role.POWER, Role.MODES])
    (raw,) = contents.snapshots
    snapshot = attrs.evolve(
        raw,
        z=times.redshift_ending_name(file.path),
        power=raw.power - shot_noise,
        shot_noise=np.full(len(raw.k), shot_noise),
        box=float(np.cbrt(volume)),
        cells=2 * len(raw.k),
    )
    contents = attrs.evolve(contents, snapshots=[snapshot])
    return contents.with_note("The shot noise below its table was subtracted.")
