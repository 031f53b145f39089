"""SWIFT's power_matter_XXXX.txt: z, k, P with the shot noise subtracted, and that shot noise.

Its first bins are the shells of the box, so their step gives the box's side. Later bins were
measured in a folded box, which `lattice.folding` finds from their larger steps.
"""

import attrs
import numpy as np

from bacon_core.data import lattice
from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile
from bacon_core.errors import BaconError


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if SWIFT wrote it. Its lengths have no h."""
    if not file.find(r"\bz\W+k\W+P\(k\)\W+P_noise\b"):
        return None
    title = file.find(r"\A\W*(\w[\w /()-]*(?:power |cross-)spectrum)")
    if title and not title[1].lower().startswith("matter power"):
        raise BaconError(f"It is the {title[1]}. P of all matter is needed.")
    unit = file.find(r"= *(\d\.\d+(?:e[-+]\d+)?) Mpc\*\*-1")
    if unit and abs(float(unit[1]) - 1) > 1e-4:
        raise BaconError(
            f"Its k is in units of {float(unit[1]):g}/Mpc. Convert its lengths to Mpc."
        )
    contents = file.read_as("SWIFT", [Role.REDSHIFT, Role.K, Role.POWER, Role.SUBTRACTED_NOISE])
    side = lattice.side_from_steps(np.sort(contents.snapshots[0].k))
    return attrs.evolve(contents, units="1/Mpc; Mpc^3").with_facts(box=side)
