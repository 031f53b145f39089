"""CONCEPT's powerspec_a=A: k, independent modes, and P of each component. Its lengths have no h.

Every P has the same heading. A line above the headings names each one's components, or marks it as
linear or as corrected for cosmic variance. Each size of grid has its own columns of k and modes.
"""

import re
import unicodedata

import attrs
import numpy as np

from bacon_core.data.files.roles import Column, Role, read_table
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_file import TextFile
from bacon_core.data.files.times import redshift_of
from bacon_core.errors import BaconError

_HEADING = re.compile(r"\b(k) \[(\w+)|(modes)|(P) \[", re.I)
_LABEL = re.compile(r"components? \{?(\d[\d, -]*)|\((?:linear|corrected)\)", re.I)


def read(file: TextFile) -> FileContents | None:
    """The contents of `file`, if CONCEPT wrote it. P is that of all its components together."""
    if not file.find(r"Power spectr\w+ from CO\S{1,4}CEPT"):
        return None
    lines = [unicodedata.normalize("NFKC", line) for line in file.table.preamble]
    headings = list(_HEADING.finditer(lines[-1]))
    spectra = [index for index, heading in enumerate(headings) if heading[4]]
    labels = [label for line in lines for label in _LABEL.finditer(line)]
    if not spectra or len(labels) != len(spectra) or not headings[0][1]:
        raise BaconError("It begins as CONCEPT's power spectra do, but its headings differ.")
    unit = headings[0][2].rstrip("0123456789")
    if unit.lower() not in ("mpc", "kpc"):
        raise BaconError(f"Its lengths are in {unit}. Convert them to Mpc.")

    column = spectra[_total_matter(lines, labels)]
    groups = [index for index in range(column) if headings[index][1]]
    roles = {groups[-1]: Role.K, groups[-1] + 1: Role.MODES, column: Role.POWER}
    columns = [Column(roles.get(index, Role.SKIP)) for index in range(len(headings))]
    contents = read_table(file.path, file.table, columns, "CONCEPT")
    (padded,) = contents.snapshots  # A smaller grid's columns are filled up with NaN.
    snapshot = padded.take(~np.isnan(padded.k))
    contents = attrs.evolve(contents, snapshots=[snapshot], units=f"1/{unit}; {unit}^3")
    grids = re.findall(r"(?<!upstream )grid size (\d{1,6})", "\n".join(lines), re.I)
    a = file.number_after(r"\ba")
    return contents.with_facts(
        z=a and redshift_of(a),
        cells=int(grids[len(groups) - 1]) if len(grids) >= len(groups) else None,
        counts_both_signs=False,
        holds_shot_noise=True,
    )


def _total_matter(lines: list[str], labels: list[re.Match[str]]) -> int:
    """Which of the spectra with these `labels` holds every component that the `lines` list."""
    listed = (re.match(r"\W*\d+: (.*?)\s*\(upstream", line, re.I) for line in lines)
    names = [match[1] for match in listed if match]
    for index, label in enumerate(labels):
        ranges = re.findall(r"(\d{1,3})(?:\s*-\s*(\d{1,3}))?", label[1] or "")
        count = sum(int(last or first) - int(first) + 1 for first, last in ranges)
        if count == len(names) and re.search("matter|cdm", " ".join(names), re.I):
            return index
    raise BaconError(
        f"It has no spectrum of all matter, but only those of {', '.join(names) or 'parts of it'}. "
        "Select the combination of all components in CONCEPT's powerspec_select."
    )
