"""The named data sets.

Each is defined by a TOML file in the folder `surveys`, in the same format that users write. The
modules that read the data are imported late, so that listing the plugins stays quick.
"""

import tomllib
from functools import partial
from pathlib import Path

import bacon_core as bacon
from bacon_plugin_multipoles import papers

_GITHUB = "https://raw.githubusercontent.com"
_BOSS_SPECTRA = (
    f"{_GITHUB}/oliverphilcox/Spectra-Without-Windows/f42142b0c36bddc96ae270457016451e0429c0d4/"
    "pk/data/boss"
)
# Later commits replace these covariances with larger ones.
_BOSS_COVARIANCES = (
    f"{_GITHUB}/oliverphilcox/full_shape_likelihoods/15ca67440711e8dd900f01de248e0542ea6452ce/data"
)
# The checksums of the spectrum and of the covariance of each sample.
_BOSS_CHECKSUMS = {
    "ngc_z1": (
        "a41364251f90bf6dc758fca8fdb2b23b7f689c38c51979570c587055b770f1e0",
        "286c785ecb158b6e879cbe3b76abdf2741d44b5936ab03fa8b41f3a7a2c11448",
    ),
    "ngc_z3": (
        "d27e5aa3834309195baa0d52de0fb90250a5e3f6df2268f1713d17cd34475825",
        "8148ac2ffd16e66bbdc9ae7023e45def662e05065e1cc004b19d9e4984149b5d",
    ),
    "sgc_z1": (
        "4a89691004976810cd6fce6c2a0a3b42e4b2498aaef3125837aeab65e3a1f384",
        "9eda6ab579feab0446b5a9ccecc91e39e29815d671a403bbf138630c2ff40fdb",
    ),
    "sgc_z3": (
        "2fbfae1f806b68aa6b3e2925d65da9c8488f485938ab174c68c6d1a2cfd554c5",
        "dc9595e10db1823065875b7d17c52bfba85407c5401df8ab3a9482ad78dd232f",
    ),
}
_BOSS_FILES = tuple(
    bacon.RemoteFile(f"boss_dr12/{name}", f"{address}/{name}", checksum)
    for sample, (of_spectrum, of_covariance) in _BOSS_CHECKSUMS.items()
    for address, name, checksum in (
        (_BOSS_SPECTRA, f"pk_boss_{sample}_fkp.txt", of_spectrum),
        (_BOSS_COVARIANCES, f"boss_cov_{sample}.dat", of_covariance),
    )
)
_EBOSS_FILE = bacon.RemoteFile(
    path="eboss_qso/eboss_dr16_2pt.h5",
    url=f"{_GITHUB}/pierrexyz/pybird/ce2af9f30214c6834f9a6b2e9074286e43287900/data/efteboss/"
    "eboss_dr16_2pt.h5",
    sha256="0b82a7a51d8464d165a4d452d875c0d594d3b83de8dabc61396c88dd2045ee68",
)


def _load(name: str, folder: Path) -> bacon.DataVector:
    from bacon_plugin_multipoles.published_files import READERS
    from bacon_plugin_multipoles.survey import load_survey

    table = tomllib.loads((Path(__file__).parent / "surveys" / f"{name}.toml").read_text("utf-8"))
    del table["observable"]
    return load_survey(table, folder, **({"read": READERS[name]} if name in READERS else {}))


PUBLIC_DATA = [
    bacon.NamedData(
        name="boss-dr12",
        description="P0, P2 and P4 of the galaxies of BOSS DR12, up to k = 0.2 h/Mpc",
        title="BOSS DR12",
        credit="Philcox & Ivanov 2022 (arXiv:2112.04515); Alam et al. 2017 (arXiv:1607.03155)",
        references=papers.BOSS,
        files=_BOSS_FILES,
        load=partial(_load, "boss-dr12"),
        measures=papers.BOSS_GALAXIES,
    ),
    bacon.NamedData(
        name="eboss-qso",
        description="P0 and P2 of the quasars of eBOSS DR16, up to k = 0.24 h/Mpc",
        title="eBOSS DR16 quasars",
        credit="Simon, Zhang & Poulin 2023 (arXiv:2210.14931)",
        references=(papers.EBOSS,),
        files=(_EBOSS_FILE,),
        load=partial(_load, "eboss-qso"),
        measures=papers.EBOSS_QUASARS,
    ),
    bacon.NamedData(
        name="euclid-multipoles",
        description="Planned: P0, P2 and P4 of Euclid's spectroscopic galaxies",
        title="Euclid multipoles",
        credit="Euclid Collaboration 2020 (arXiv:1910.09273)",
        references=(papers.EUCLID,),
        load=partial(_load, "euclid-multipoles"),
    ),
    bacon.NamedData(
        name="desi-y5-multipoles",
        description="Planned: P0, P2 and P4 of the galaxies and quasars of five years of DESI",
        title="DESI Y5 multipoles",
        credit="DESI Collaboration 2016 (arXiv:1611.00036); Zhou et al. 2023 (arXiv:2208.08515)",
        references=papers.DESI,
        load=partial(_load, "desi-y5-multipoles"),
        measures=papers.DESI_GALAXIES,
    ),
]
