"""Which of a user's files are spectra of all matter."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from bacon_core import storage
from bacon_core.data.files.formats import cosmosis

log = logging.getLogger("bacon")

_TABLES = {".txt", ".dat", ".csv", ".tsv", ".npy", ".npz", ".pk"}
# Beside tables, these are more likely to be snapshots and settings than spectra.
_CONTAINERS = {".json", ".h5", ".hdf5"}
_NOTES = re.compile(r"readme|licen[cs]e|notes?\b|param|~\$", re.I)
_MOST_NAMED = 60

# CONCEPT's and GenPK's files have no suffix.
_WITHOUT_SUFFIX = re.compile(r"powerspec_[\w=.]*\d$|P[KX]-\w+-")

# The start of a word, except in names such as "no_gas", which describe the simulation.
_WORD_START = r"(?<![a-z])(?<!no[-_])(?<!with[-_])(?<!out[-_])"

# What codes write beside the total-matter spectrum, by the end of the file's stem.
_BY_PRODUCTS = {
    r"_pk_cb(_nl)?": "CLASS's cold matter and baryons alone",
    r"(^|_)(tk|cl|cl_lensed|thermodynamics|primordial_Pk)": "CLASS's other output",
    r"(^|_)background": "a table of the expansion",
    r"_(transfer(_out\w*|[_\d]*(z[\d.p]+)?)|\w+Cls)": "CAMB's other output",
    r"^power_(cdm|gas|starBH|neutrino|pressure|matter-)\S*_\d+": "a part of SWIFT's matter",
    r"^powerspec_type\d_\d+": "one of GADGET's types of particle",
    r"pk\d+_(?!deltaN?$)(phi|chi|B|hij|T00|delta|n?cdm|b$|v$|theta|omega|rhoN|psiN)\w*": (
        "gevolution's other fields"
    ),
    r"^Pk_(c|g|s|bh|cb|n)_z=.*": "one species of a CAMELS or Quijote simulation",
    r"^Pk_\w+_RS\d_z=.*|^pofk_multipole_z.*": "a spectrum in redshift space",
    r"^(PK-(by|nu|st|xx|DMx\w+)|PX-\w+)-.*": "one of GenPK's other species",
    r"^PowerGal\..*": "GLAM's galaxies",
    r"[-_]nu[-_]\d\.\d{4}": "the neutrinos of MP-Gadget or FastPM",
    rf"(?i:{_WORD_START}(gas|stars?|bh|haloe?s|galaxies)([-_].*)?)": (
        "a spectrum of gas, stars, black holes, haloes or galaxies"
    ),
    r"^(cpu|energy|sfr|Snapshots|info|balance|timings|timebins|gravitymodel_.*_k[\d.]+)": (
        "a simulation's log"
    ),
}
# A file is skipped if replacing the pattern in its name gives the name of another of the files.
_SKIPPED_BESIDE_ANOTHER = {
    (r"_pk(?=\.\w+$)", "_pk_nl"): "CLASS's linear spectra",
    (r"_cb_z", "_total_z"): "FML's cold matter and baryons alone",
    (r"^cosmology_(.*)\.txt", r"gravitymodel_\1_k1.0.txt"): "a simulation's log",
    (r"^PowerDM\.R\.", "PowerDM.log."): "GLAM's second binning of the same spectra",
}


def _numeric_order(path: Path) -> list[str | int]:
    """By stem, so that CAMB's matterpower.dat comes before its matterpower2.dat."""
    stem = path.name if _WITHOUT_SUFFIX.match(path.name) else path.stem
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", stem)]


def announce_skipped(paths: Sequence[Path], reason: str) -> None:
    """Log that these `paths` are skipped, for a `reason`."""
    if paths:
        names = ", ".join(path.name for path in paths[:_MOST_NAMED])
        more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
        log.warning("Skipped, as %s: %s%s.", reason, names, more)


def why_not_total_matter(path: Path, among: set[Path]) -> str | None:
    """What a file holds if not all matter, judged by its `path` and the files it is `among`."""
    for pattern, reason in _BY_PRODUCTS.items():
        if re.search(f"(?:{pattern})$", path.stem):
            return reason
    if path.parent.name == "foldings":
        return "SWIFT's separate foldings"
    if path.name.startswith("PK-DM-") and _renamed(path, "^PK-DM", "PK-by").exists():
        return "the dark matter alone of a simulation with gas"
    for change, reason in _SKIPPED_BESIDE_ANOTHER.items():
        if path.name and (twin := _renamed(path, *change)) != path and twin in among:
            return reason
    return None


def _renamed(path: Path, pattern: str, replacement: str) -> Path:
    return path.with_name(re.sub(pattern, replacement, path.name))


def spectrum_files(folder: Path) -> list[Path]:
    """The files in a `folder` that may be spectra, in numeric order."""
    if cosmosis.is_section(folder):
        return [folder / cosmosis.POWER_FILE]
    entries = [path for path in storage.visible_entries(folder) if not path.is_dir()]
    candidates = [path for path in entries if not _NOTES.match(path.name)]
    files = [p for p in candidates if p.suffix.lower() in _TABLES or _WITHOUT_SUFFIX.match(p.name)]
    files = files or [path for path in candidates if path.suffix.lower() in _CONTAINERS]
    if files:
        announce_skipped(sorted(set(entries) - set(files)), f"no spectra in {folder}")
    return sorted(files, key=_numeric_order)


def expand(path: Path) -> list[Path]:
    """The spectra that a `path` stands for: a file, or those in a folder and in its folders."""
    if not path.is_dir():
        is_axis = path.name != cosmosis.POWER_FILE and cosmosis.is_section(path.parent)
        return [path.with_name(cosmosis.POWER_FILE) if is_axis else path]
    inner = [entry for entry in storage.visible_entries(path) if entry.is_dir()]
    if cosmosis.is_section(section := path / cosmosis.SECTION):
        inner.remove(section)
        announce_skipped(inner, "CosmoSIS's other sections")
        return spectrum_files(section)
    folders = [path, *sorted(inner, key=_numeric_order)]
    return [file for folder in folders for file in spectrum_files(folder)] or [path]
