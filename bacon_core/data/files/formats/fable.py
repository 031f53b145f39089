"""The FABLE release: k, P, P before its corrections, and modes. Its lengths have no h."""

import attrs

from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile
from bacon_core.data.files.times import redshift_of


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if it is FABLE's. The redshift in its name is rounded."""
    box = file.number_after(r"Lbox\W+cMpc")
    a = file.number_after("aexp")
    if not (box and a and file.find("P-NoCorr")):
        return None
    cells = file.number_after(r"ngrid\W+cells")
    contents = file.read_as("FABLE", [Role.K, Role.POWER, Role.SKIP, Role.MODES])
    contents = attrs.evolve(contents, units="1/Mpc; Mpc^3", h=file.number_after("h0"))
    return contents.with_facts(z=redshift_of(a), box=box, cells=cells)
