"""The public data sets.

Each galaxy survey is defined by a TOML file in the folder `surveys`, in the same format that users
write. The modules that read the data are imported late, so that listing the plugins stays quick.
"""

import tomllib
from functools import partial
from pathlib import Path

import bacon_core as bacon
from bacon_plugin_shear import cmb_files, papers

_GITHUB = "https://raw.githubusercontent.com"
_KIDS = f"{_GITHUB}/KiDS-WL/Cat_to_Obs_K1000_P1/36676da44471979dacb779155d7e6e7212ae1f4f/data/kids"
_COSMOSIS = (
    f"{_GITHUB}/cosmosis-developers/cosmosis-standard-library/"
    "3a1760278afb353af2ad638073955fa99d84b150/likelihood"
)

_JOINT_FILE = bacon.RemoteFile(
    path="des_y3_kids1000/des_y3_xipm_kids1000_cosebis.fits",
    url=f"{_COSMOSIS}/des-y3_and_kids-1000/DES-Y3_xipm_and_KiDS-1000_COSEBIs_2.0_300.0.fits",
    sha256="4c901ab8b8e7e39e5602704f2b6f6ce6a1297c8fb7642421851479831f257d55",
)
_KIDS_XI_FILE = bacon.RemoteFile(
    path="kids1000/kids1000_xipm.fits",
    url=f"{_KIDS}/fits_iterative_covariance/xipm_KIDS1000_BlindC_with_m_bias_V1.0.0A_ugriZYJHKs_"
    "photoz_SG_mask_LF_svn_309c_2Dbins_v2_goldclasses_Flag_SOM_Fid.fits",
    sha256="466d1d761fedac02e53b5468cdbab20f622c2f04b830085cccdae5b629ebe66c",
)
_KIDS_LEGACY = (
    f"{_GITHUB}/martin-millon/cosmosis-standard-library/"
    "6752ee69f9d1644d53198add21d78367e9b8b626/likelihood/KiDS-Legacy"
)
_KIDS_LEGACY_FILES = {
    "KiDS_Legacy_cosebis.fits": "7c04e0d37e03f86e822937c20c36fb83b9986e0628db4366642dd5e9280ee028",
    "Nz_covariance.txt": "a84722e6170ddb74232f9b392fefecb1273d610e2893ee1c704a16ac4bad2cfa",
    "massdep_cov.txt": "7c47b9b3051a7772e58086f78ec7e136b32a8c9a5bedbd31e8b44580468ab328",
}
_DES_Y1_FILE = bacon.RemoteFile(
    path="des_y1_3x2pt/legacy_sacc_data.fits",
    url=f"{_GITHUB}/LSSTDESC/firecrown/b2129da7ca38fddcb452d43b58947d038d142630/tests/"
    "legacy_sacc_data.fits",
    sha256="c0f1e1f92643b8da475a60e03bc06af681a9a43fff2d2cd238cfe7513f983e37",
)

_JOINT_CREDIT = "DES and KiDS Collaborations 2023 (arXiv:2305.17173)"
_KIDS_CREDIT = "Asgari et al. 2021 (arXiv:2007.15633); Hildebrandt et al. 2021 (arXiv:2007.15635)"
_ACT_CREDIT = "Qu et al. 2024 (arXiv:2304.05202); Madhavacheril et al. 2024 (arXiv:2304.05203)"
_PLANCK_CREDIT = "Carron, Mirmelstein & Lewis 2022 (arXiv:2206.07773)"
_CMB_CREDIT = "ACT and SPT Collaborations 2025 (arXiv:2504.20038)"
_KIDS_GALAXIES = "the galaxies of KiDS-1000"
_DES_GALAXIES = "the galaxies of DES Y1"
_CMB_LENSING = "the lensing of the CMB"


def _load(name: str, folder: Path) -> bacon.DataVector:
    from bacon_plugin_shear.survey import load_survey

    table = tomllib.loads((Path(__file__).parent / "surveys" / f"{name}.toml").read_text("utf-8"))
    has_lenses = table.pop("observable") == "3x2pt"
    return load_survey(table, folder, has_lenses)


def _load_cmb(reader: str, folder: Path, **options: bool) -> bacon.DataVector:
    from bacon_plugin_shear import cmb_lensing

    return getattr(cmb_lensing, reader)(folder, **options)


PUBLIC_DATA = [
    bacon.NamedData(
        name="des-y3",
        title="DES Y3 shear",
        description="DES Y3 cosmic shear, xi+- with the optimised scale cuts",
        credit=f"Amon et al. 2022 (arXiv:2105.13543); Secco et al. 2022 (arXiv:2105.13544); "
        f"{_JOINT_CREDIT}",
        files=(_JOINT_FILE,),
        references=papers.DES_Y3,
        load=partial(_load, "des-y3"),
        measures=(_DES_GALAXIES, "the galaxies of DES Y3"),
    ),
    bacon.NamedData(
        name="kids-1000",
        title="KiDS-1000 COSEBIs",
        description="KiDS-1000 cosmic shear, COSEBIs from 2 to 300 arcmin",
        credit=f"{_KIDS_CREDIT}; {_JOINT_CREDIT}",
        files=(_JOINT_FILE,),
        references=papers.KIDS_1000,
        load=partial(_load, "kids-1000"),
        measures=(_KIDS_GALAXIES,),
    ),
    bacon.NamedData(
        name="kids-1000-xi",
        title="KiDS-1000 shear",
        description="KiDS-1000 cosmic shear, xi+-",
        credit=_KIDS_CREDIT,
        files=(_KIDS_XI_FILE,),
        references=papers.KIDS_1000_XI,
        load=partial(_load, "kids-1000-xi"),
        measures=(_KIDS_GALAXIES,),
    ),
    bacon.NamedData(
        name="kids-legacy",
        title="KiDS-Legacy COSEBIs",
        description="KiDS-Legacy cosmic shear, COSEBIs from 2 to 300 arcmin",
        credit="Wright et al. 2025 (arXiv:2503.19441)",
        files=tuple(
            bacon.RemoteFile(f"kids_legacy/{name}", f"{_KIDS_LEGACY}/{name}", checksum)
            for name, checksum in _KIDS_LEGACY_FILES.items()
        ),
        references=papers.KIDS_LEGACY,
        load=partial(_load, "kids-legacy"),
        measures=(_KIDS_GALAXIES, "the galaxies of KiDS-Legacy"),
    ),
    bacon.NamedData(
        name="des-y1-3x2pt",
        title="DES Y1 3x2pt",
        description="DES Y1 cosmic shear, galaxy-galaxy lensing and galaxy clustering",
        credit="DES Collaboration 2018 (arXiv:1708.01530)",
        files=(_DES_Y1_FILE,),
        references=papers.DES_Y1,
        load=partial(_load, "des-y1-3x2pt"),
        measures=(_DES_GALAXIES,),
    ),
    bacon.NamedData(
        name="euclid-3x2pt",
        title=r"Euclid $3\times2$pt",
        description="Planned: shear, galaxy-galaxy lensing and clustering of Euclid's galaxies",
        credit="Euclid Collaboration 2020 (arXiv:1910.09273)",
        references=papers.EUCLID,
        load=partial(_load, "euclid-3x2pt"),
    ),
    bacon.NamedData(
        name="cmb-lensing",
        title="CMB lensing",
        description="CMB lensing from ACT DR6, Planck PR4 and SPT-3G, with ACT's baseline range",
        credit=_CMB_CREDIT,
        files=cmb_files.JOINT,
        references=(*papers.CMB_LENSING, *papers.HARTLAP),
        load=partial(_load_cmb, "joint"),
        measures=(_CMB_LENSING,),
    ),
    bacon.NamedData(
        name="cmb-lensing-extended",
        title="CMB lensing, extended",
        description="CMB lensing from ACT DR6, Planck PR4 and SPT-3G, with ACT up to L = 1300",
        credit=_CMB_CREDIT,
        files=cmb_files.JOINT,
        references=(*papers.CMB_LENSING, *papers.HARTLAP),
        load=partial(_load_cmb, "joint", is_extended=True),
        measures=(_CMB_LENSING,),
    ),
    bacon.NamedData(
        name="act-planck-lensing",
        title="ACT and Planck lensing",
        description="CMB lensing from ACT DR6 and Planck PR4, with ACT's baseline range",
        credit=f"{_ACT_CREDIT}; {_PLANCK_CREDIT}",
        files=cmb_files.ACT_PLANCK,
        references=(*papers.ACT_DR6_LENSING, *papers.PLANCK_PR4_LENSING, *papers.HARTLAP),
        load=partial(_load_cmb, "joint", has_spt=False),
        measures=(_CMB_LENSING,),
    ),
    bacon.NamedData(
        name="act-dr6-lensing",
        title="ACT DR6 lensing",
        description="CMB lensing from ACT DR6, from L = 40 to 763",
        credit=_ACT_CREDIT,
        files=cmb_files.ACT_DR6,
        references=(*papers.ACT_DR6_LENSING, *papers.HARTLAP),
        load=partial(_load_cmb, "act"),
        measures=(_CMB_LENSING,),
    ),
    bacon.NamedData(
        name="planck-pr4-lensing",
        title="Planck PR4 lensing",
        description="CMB lensing from Planck PR4, from L = 8 to 400",
        credit=_PLANCK_CREDIT,
        files=cmb_files.PLANCK_PR4,
        references=papers.PLANCK_PR4_LENSING,
        load=partial(_load_cmb, "planck"),
        measures=(_CMB_LENSING,),
    ),
]
