"""The public data sets.

The files of Union3 and SDSS are downloaded. The other data are in the folder `published`, where
tools/compress_supernovae.py writes the compressed supernova samples.
"""

import tomllib
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import bacon_core as bacon
from bacon_plugin_distances import papers, tables
from bacon_plugin_distances.shapefit import conditioned_growth
from bacon_plugin_distances.supernova_tables import supernovae

_COBAYA = "https://raw.githubusercontent.com/CobayaSampler"
_BAO_DATA = f"{_COBAYA}/bao_data/bb0c1c9009dc76d1391300e169e8df38fd1096db"
_SN_DATA = f"{_COBAYA}/sn_data/61d96434cafc2770928322c38e5a750e686368ae/Union3"

_UNION3_FILES = {
    "lcparam_full.txt": "a840fe71c606bda11b869dbfcacc21c0199a5dc393f3790d10a7b58de97deae7",
    "mag_covmat.txt": "64c79abd24bf5154bc1e38ad0c031e31dd6247cdcc5ca930829698169809a146",
}
_SDSS_NAME = "sdss_DR16_BAOplus_{}_FSBAO_DMDHfs8{}"
_SDSS_FILES = {
    ("LRG", ".dat"): "a098ea4df320ac1c18a9404237a75ae26953e16403a20294beb1d9573be33c56",
    ("LRG", "_covtot.txt"): "409cabbf4ccf6993053427f5a34d52e6557f2429c17777267459471180e72f96",
    ("QSO", ".dat"): "cddd6cbbca7dadc910a5e8742f1f2144c066cb347b8ba03ae0bd4876fa06d8ed",
    ("QSO", "_covtot.txt"): "88f844447fb546792769cdf09b4df7b7a7f77a948f02ef371f54a6f7dddb3d41",
}

# What several data sets have in common, so that no two of them can be combined.
_SUPERNOVAE = "many of the same Type Ia supernovae"
_CEPHEIDS = "the Cepheid distances of SH0ES"
# DESI observes most of the volume of the SDSS. The plugin multipoles uses the same phrases.
_SDSS_VOLUMES = ("the volume of BOSS", "the volume of the eBOSS quasars")
_DESI_BAO = ("the BAO of DESI", *(f"the BAO in {volume}" for volume in _SDSS_VOLUMES))
_DISTORTIONS = (
    "the growth rate in largely the same volume",
    *(f"the growth rate in {volume}" for volume in _SDSS_VOLUMES),
)


def _published(name: str) -> dict[str, Any]:
    table = tomllib.loads((Path(__file__).parent / "published" / f"{name}.toml").read_text("utf-8"))
    table.pop("observable", None)
    return table


def _union3(folder: Path) -> bacon.DataVector:
    z, moduli = np.loadtxt(folder / "union3" / "lcparam_full.txt", usecols=(1, 4), unpack=True)
    covariance = np.loadtxt(folder / "union3" / "mag_covmat.txt")[1:].reshape(len(z), len(z))
    return supernovae({"redshifts": z, "values": moduli, "covariance": covariance}, folder)


def _sdss_growth(folder: Path) -> bacon.DataVector:
    from scipy.linalg import block_diag

    rows = []
    blocks = []
    for tracer in ("LRG", "QSO"):
        stem = folder / "sdss_dr16" / _SDSS_NAME.format(tracer, "")
        table = np.loadtxt(f"{stem}.dat", dtype=str)
        is_growth = table[:, 2] == "f_sigma8"
        rows.append(table[is_growth, :2].astype(float))
        blocks.append(np.loadtxt(f"{stem}_covtot.txt")[np.ix_(is_growth, is_growth)])
    z, values = np.vstack(rows).T
    data = tables.growth(
        {"redshifts": z, "values": values, "covariance": block_diag(*blocks)}, folder
    )
    note = (
        "The SDSS galaxies overlap with the DESI galaxies, so only f sigma8 is used, and not the "
        "SDSS distances. Any covariance with DESI is ignored."
    )
    return attrs.evolve(data, notes=(note,))


def _desi_growth(_folder: Path) -> bacon.DataVector:
    note = (
        "The growth rates are conditioned on the distances of DESI DR1, so that they can be "
        "combined with desi-dr2. They assume a spectrum of nearly Planck's shape, so use them with "
        "cmb-early."
    )
    return attrs.evolve(conditioned_growth(_published("desi-dr1-growth")), notes=(note,))


PUBLIC_DATA = [
    bacon.NamedData(
        name="desi-dr2",
        title="DESI DR2 BAO",
        description="DESI DR2 baryon acoustic oscillations, from z = 0.3 to 2.3",
        credit="DESI Collaboration 2025 (arXiv:2503.14738, arXiv:2503.14739)",
        references=papers.DESI_DR2,
        load=lambda folder: tables.bao(_published("desi-dr2"), folder),
        measures=_DESI_BAO,
    ),
    bacon.NamedData(
        name="desi-dr1-growth",
        title="DESI DR1 growth",
        description="f sigma_s8 from DESI DR1, conditioned on its distances, at six redshifts",
        credit="DESI Collaboration 2025 (arXiv:2411.12021)",
        references=papers.DESI_DR1_GROWTH,
        load=_desi_growth,
        measures=_DISTORTIONS,
    ),
    bacon.NamedData(
        name="cmb-early",
        title="Planck CMB prior",
        description="Planck's constraints on the universe up to recombination",
        credit="Lemos & Lewis 2023 (arXiv:2302.12911)",
        references=papers.CMB_EARLY,
        load=lambda folder: tables.cmb(_published("cmb-early"), folder),
        measures=("the temperature and polarisation spectra of Planck",),
    ),
    bacon.NamedData(
        name="bbn",
        title="BBN prior",
        description="The baryon density from Big Bang nucleosynthesis",
        credit="Schöneberg 2024 (arXiv:2401.15054)",
        references=papers.BBN,
        load=lambda folder: tables.cmb(_published("bbn"), folder),
        measures=("the primordial abundances of the light elements",),
    ),
    bacon.NamedData(
        name="shoes",
        title="SH0ES prior",
        description="The Hubble constant from the distance ladder of SH0ES",
        credit="Riess et al. 2022 (arXiv:2112.04510)",
        references=papers.SHOES,
        load=lambda folder: tables.cmb(_published("shoes"), folder),
        measures=(_CEPHEIDS,),
    ),
    bacon.NamedData(
        name="union3",
        title="Union3",
        description="Union3 supernovae, in 22 redshift bins",
        credit="Rubin et al. 2025 (arXiv:2311.12098)",
        references=papers.UNION3,
        files=tuple(
            bacon.RemoteFile(f"union3/{name}", f"{_SN_DATA}/{name}", checksum)
            for name, checksum in _UNION3_FILES.items()
        ),
        load=_union3,
        measures=(_SUPERNOVAE,),
    ),
    bacon.NamedData(
        name="pantheon-plus",
        title="Pantheon+",
        description="Pantheon+ supernovae, compressed to 12 redshifts",
        credit="Scolnic et al. 2022 (arXiv:2112.03863); Brout et al. 2022 (arXiv:2202.04077)",
        references=papers.PANTHEON_PLUS,
        load=lambda folder: supernovae(_published("pantheon-plus"), folder),
        measures=(_SUPERNOVAE,),
    ),
    bacon.NamedData(
        name="pantheon-plus-shoes",
        title="Pantheon+ with SH0ES",
        description="Pantheon+ supernovae calibrated by Cepheids, compressed to 12 redshifts",
        credit="Brout et al. 2022 (arXiv:2202.04077); Riess et al. 2022 (arXiv:2112.04510)",
        references=papers.PANTHEON_PLUS + papers.SHOES,
        load=lambda folder: supernovae(_published("pantheon-plus-shoes"), folder),
        measures=(_SUPERNOVAE, _CEPHEIDS),
    ),
    bacon.NamedData(
        name="des-dovekie",
        title="DES-Dovekie",
        description="The recalibrated five-year supernovae of DES, compressed to 12 redshifts",
        credit="Popovic et al. 2025 (arXiv:2511.07517)",
        references=papers.DES_DOVEKIE,
        load=lambda folder: supernovae(_published("des-dovekie"), folder),
        measures=(_SUPERNOVAE,),
    ),
    bacon.NamedData(
        name="sdss-growth",
        title="SDSS DR16 growth",
        description="f sigma8 from SDSS DR16, at four redshifts",
        credit="Alam et al. 2021 (arXiv:2007.08991)",
        references=papers.SDSS_GROWTH,
        files=tuple(
            bacon.RemoteFile(
                f"sdss_dr16/{_SDSS_NAME.format(*key)}",
                f"{_BAO_DATA}/{_SDSS_NAME.format(*key)}",
                checksum,
            )
            for key, checksum in _SDSS_FILES.items()
        ),
        load=_sdss_growth,
        measures=_DISTORTIONS,
    ),
]
