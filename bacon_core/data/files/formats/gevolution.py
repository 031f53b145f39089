"""gevolution's pkNNN_delta.dat: k, "Pk", the scatter of each, and modes. "Pk" is Delta^2.

Its error of Pk is not used. That error divides the scatter by the root of a count that holds both k
and -k, so it is too small by the root of 2.
"""

import re

from bacon_core.data.files.roles import Role
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile
from bacon_core.errors import BaconError

# Its title names the field, and then any species, as in "delta_N for baryons".
_TOTAL_MATTER = re.compile(r"delta(_N)?\b(?! for )", re.I)


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if gevolution or MG-evolution wrote it."""
    if not file.find(r"\bk\W+Pk\W+sigma\(k\)\W+sigma\(Pk\)\W+count\b"):
        return None
    field = file.find(r"power spectrum of ([\w ()]*[\w)])")
    if field and not _TOTAL_MATTER.match(field[1]):
        raise BaconError(f"It is the spectrum of {field[1]}. P of all matter is needed.")
    contents = file.read_as("gevolution", [Role.K, Role.DELTA2, Role.SKIP, Role.SKIP, Role.MODES])
    contents = contents.with_note(
        "gevolution computes its forces on its grid, so P can be 15% low at a fifth of the Nyquist "
        "frequency. Give --k-max for the scales on which your run has converged."
    )
    return contents.with_facts(
        z=file.number_after(r"redshift\W+z"), counts_both_signs=True, holds_shot_noise=True
    )
