"""The papers to cite for the shear data and their model. Each public name is a tuple of papers."""

from bacon_core import Reference

_AMON = Reference(
    "Amon2022",
    authors="Amon, A. and others",
    title="Dark Energy Survey Year 3 results: Cosmology from cosmic shear and robustness to data "
    "calibration",
    year=2022,
    journal="Physical Review D",
    volume="105",
    pages="023514",
    arxiv="2105.13543",
    doi="10.1103/PhysRevD.105.023514",
)
_SECCO = Reference(
    "Secco2022",
    authors="Secco, L. F. and others",
    title="Dark Energy Survey Year 3 results: Cosmology from cosmic shear and robustness to "
    "modeling uncertainty",
    year=2022,
    journal="Physical Review D",
    volume="105",
    pages="023515",
    arxiv="2105.13544",
    doi="10.1103/PhysRevD.105.023515",
)
_DES_AND_KIDS = Reference(
    "DESKiDS2023",
    authors="DES Collaboration and KiDS Collaboration",
    title="DES Y3 + KiDS-1000: Consistent cosmology combining cosmic shear surveys",
    year=2023,
    arxiv="2305.17173",
)
_ASGARI = Reference(
    "Asgari2021",
    authors="Asgari, M. and Lin, C.-A. and Joachimi, B. and others",
    title="KiDS-1000 cosmology: Cosmic shear constraints and comparison between two point "
    "statistics",
    year=2021,
    journal="Astronomy & Astrophysics",
    volume="645",
    pages="A104",
    arxiv="2007.15633",
    doi="10.1051/0004-6361/202039070",
)
_GIBLIN = Reference(
    "Giblin2021",
    authors="Giblin, B. and Heymans, C. and Asgari, M. and others",
    title="KiDS-1000 catalogue: Weak gravitational lensing shear measurements",
    year=2021,
    journal="Astronomy & Astrophysics",
    volume="645",
    pages="A105",
    arxiv="2007.01845",
    doi="10.1051/0004-6361/202038850",
)
_HILDEBRANDT = Reference(
    "Hildebrandt2021",
    authors="Hildebrandt, H. and van den Busch, J. L. and Wright, A. H. and others",
    title="KiDS-1000 catalogue: Redshift distributions and their calibration",
    year=2021,
    journal="Astronomy & Astrophysics",
    volume="647",
    pages="A124",
    arxiv="2007.15635",
    doi="10.1051/0004-6361/202039018",
)
_LOVERDE = Reference(
    "LoVerde2008",
    authors="LoVerde, M. and Afshordi, N.",
    title="Extended Limber approximation",
    year=2008,
    journal="Physical Review D",
    volume="78",
    pages="123506",
    arxiv="0809.5112",
    doi="10.1103/PhysRevD.78.123506",
)
_CHISARI = Reference(
    "Chisari2019",
    authors="Chisari, N. E. and Alonso, D. and Krause, E. and others",
    title="Core Cosmology Library: Precision cosmological predictions for LSST",
    year=2019,
    journal="The Astrophysical Journal Supplement Series",
    volume="242",
    pages="2",
    arxiv="1812.05995",
    doi="10.3847/1538-4365/ab1658",
)
_HIRATA = Reference(
    "Hirata2004",
    authors="Hirata, C. M. and Seljak, U.",
    title="Intrinsic alignment-lensing interference as a contaminant of cosmic shear",
    year=2004,
    journal="Physical Review D",
    volume="70",
    pages="063526",
    arxiv="astro-ph/0406275",
    doi="10.1103/PhysRevD.70.063526",
)
_BRIDLE = Reference(
    "Bridle2007",
    authors="Bridle, S. and King, L.",
    title="Dark energy constraints from cosmic shear power spectra: impact of intrinsic "
    "alignments on photometric redshift requirements",
    year=2007,
    journal="New Journal of Physics",
    volume="9",
    pages="444",
    arxiv="0705.0166",
    doi="10.1088/1367-2630/9/12/444",
)
_SCHNEIDER = Reference(
    "Schneider2010",
    authors="Schneider, P. and Eifler, T. and Krause, E.",
    title="COSEBIs: Extracting the full E-/B-mode information from cosmic shear correlation "
    "functions",
    year=2010,
    journal="Astronomy & Astrophysics",
    volume="520",
    pages="A116",
    arxiv="1002.2136",
)
_ASTROPY = Reference(
    "Astropy2022",
    authors="Astropy Collaboration",
    title="The Astropy Project: Sustaining and growing a community-oriented open-source project "
    "and the latest major release (v5.0) of the core package",
    year=2022,
    journal="The Astrophysical Journal",
    volume="935",
    pages="167",
    arxiv="2206.14220",
    doi="10.3847/1538-4357/ac7c74",
)
_QU_ACT = Reference(
    "Qu2024",
    authors="Qu, F. J. and others",
    title="The Atacama Cosmology Telescope: A measurement of the DR6 CMB lensing power spectrum "
    "and its implications for structure growth",
    year=2024,
    journal="The Astrophysical Journal",
    volume="962",
    pages="112",
    arxiv="2304.05202",
    doi="10.3847/1538-4357/acfe06",
)
_MADHAVACHERIL = Reference(
    "Madhavacheril2024",
    authors="Madhavacheril, M. S. and others",
    title="The Atacama Cosmology Telescope: DR6 gravitational lensing map and cosmological "
    "parameters",
    year=2024,
    journal="The Astrophysical Journal",
    volume="962",
    pages="113",
    arxiv="2304.05203",
    doi="10.3847/1538-4357/acff5f",
)
_MACCRANN_ACT = Reference(
    "MacCrann2024",
    authors="MacCrann, N. and others",
    title="The Atacama Cosmology Telescope: Mitigating the impact of extragalactic foregrounds "
    "for the DR6 CMB lensing analysis",
    year=2024,
    journal="The Astrophysical Journal",
    volume="966",
    pages="138",
    arxiv="2304.05196",
)
_CARRON = Reference(
    "Carron2022",
    authors="Carron, J. and Mirmelstein, M. and Lewis, A.",
    title="CMB lensing from Planck PR4 maps",
    year=2022,
    journal="Journal of Cosmology and Astroparticle Physics",
    volume="09",
    pages="039",
    arxiv="2206.07773",
    doi="10.1088/1475-7516/2022/09/039",
)
_QU_JOINT = Reference(
    "Qu2025",
    authors="Qu, F. J. and others",
    title="Unified and consistent structure growth measurements from joint ACT, SPT and Planck "
    "CMB lensing",
    year=2025,
    arxiv="2504.20038",
)
_GE = Reference(
    "Ge2025",
    authors="Ge, F. and others",
    title="Cosmology from CMB lensing and delensed EE power spectra using 2019-2020 SPT-3G "
    "polarization data",
    year=2025,
    journal="Physical Review D",
    volume="111",
    pages="083534",
    arxiv="2411.06000",
    doi="10.1103/PhysRevD.111.083534",
)
_HARTLAP = Reference(
    "Hartlap2007",
    authors="Hartlap, J. and Simon, P. and Schneider, P.",
    title="Why your model parameter confidences might be too optimistic: Unbiased estimation of "
    "the inverse covariance matrix",
    year=2007,
    journal="Astronomy & Astrophysics",
    volume="464",
    pages="399",
    arxiv="astro-ph/0608064",
    doi="10.1051/0004-6361:20066170",
)
_WRIGHT_SHEAR = Reference(
    "Wright2025shear",
    authors="Wright, A. H. and others",
    title="KiDS-Legacy: Cosmological constraints from cosmic shear with the complete Kilo-Degree "
    "Survey",
    year=2025,
    journal="Astronomy & Astrophysics",
    volume="703",
    pages="A158",
    arxiv="2503.19441",
)
_STOELZNER = Reference(
    "Stoelzner2025",
    authors="Stölzner, B. and others",
    title="KiDS-Legacy: Consistency of cosmic shear measurements and joint cosmological "
    "constraints with external probes",
    year=2025,
    journal="Astronomy & Astrophysics",
    volume="702",
    pages="A169",
    arxiv="2503.19442",
)
# The titles of Wright2024 and Reischke2025 have not been checked against the journal.
_WRIGHT_DR5 = Reference(
    "Wright2024",
    authors="Wright, A. H. and others",
    title="The fifth data release of the Kilo Degree Survey: Multi-epoch optical/NIR imaging "
    "covering wide and legacy-calibration fields",
    year=2024,
    journal="Astronomy & Astrophysics",
    volume="686",
    pages="A170",
    arxiv="2503.19439",
)
_WRIGHT_REDSHIFTS = Reference(
    "Wright2025redshifts",
    authors="Wright, A. H. and others",
    title="KiDS-Legacy: Redshift distributions and their calibration",
    year=2025,
    journal="Astronomy & Astrophysics",
    volume="703",
    pages="A144",
    arxiv="2503.19440",
)
_REISCHKE = Reference(
    "Reischke2025",
    authors="Reischke, R. and others",
    title="KiDS-Legacy: Covariance validation and the unified OneCovariance framework for "
    "projected large-scale structure observables",
    year=2025,
    journal="Astronomy & Astrophysics",
    volume="699",
    pages="A124",
    arxiv="2410.06962",
)
_DES_Y1 = Reference(
    "DES2018",
    authors="DES Collaboration",
    title="Dark Energy Survey Year 1 results: Cosmological constraints from galaxy clustering and "
    "weak lensing",
    year=2018,
    journal="Physical Review D",
    volume="98",
    pages="043526",
    arxiv="1708.01530",
    doi="10.1103/PhysRevD.98.043526",
)
_TROXEL = Reference(
    "Troxel2018",
    authors="Troxel, M. A. and MacCrann, N. and Zuntz, J. and others",
    title="Dark Energy Survey Year 1 results: Cosmological constraints from cosmic shear",
    year=2018,
    journal="Physical Review D",
    volume="98",
    pages="043528",
    arxiv="1708.01538",
    doi="10.1103/PhysRevD.98.043528",
)
_PRAT = Reference(
    "Prat2018",
    authors="Prat, J. and Sánchez, C. and Fang, Y. and others",
    title="Dark Energy Survey Year 1 results: Galaxy-galaxy lensing",
    year=2018,
    journal="Physical Review D",
    volume="98",
    pages="042005",
    arxiv="1708.01537",
    doi="10.1103/PhysRevD.98.042005",
)
_ELVIN_POOLE = Reference(
    "ElvinPoole2018",
    authors="Elvin-Poole, J. and Crocce, M. and Ross, A. J. and others",
    title="Dark Energy Survey Year 1 results: Galaxy clustering for combined probes",
    year=2018,
    journal="Physical Review D",
    volume="98",
    pages="042006",
    arxiv="1708.01536",
    doi="10.1103/PhysRevD.98.042006",
)
_FANG = Reference(
    "Fang2020",
    authors="Fang, X. and Krause, E. and Eifler, T. and MacCrann, N.",
    title="Beyond Limber: Efficient computation of angular power spectra for galaxy clustering "
    "and weak lensing",
    year=2020,
    journal="Journal of Cosmology and Astroparticle Physics",
    volume="05",
    pages="010",
    arxiv="1911.11947",
    doi="10.1088/1475-7516/2020/05/010",
)
_HAMILTON = Reference(
    "Hamilton2000",
    authors="Hamilton, A. J. S.",
    title="Uncorrelated modes of the non-linear power spectrum",
    year=2000,
    journal="Monthly Notices of the Royal Astronomical Society",
    volume="312",
    pages="257",
    arxiv="astro-ph/9905191",
    doi="10.1046/j.1365-8711.2000.03071.x",
)
_MACCRANN_POINT_MASS = Reference(
    "MacCrann2020",
    authors="MacCrann, N. and Blazek, J. and Jain, B. and Krause, E.",
    title="Controlling and leveraging small-scale information in tomographic galaxy-galaxy lensing",
    year=2020,
    journal="Monthly Notices of the Royal Astronomical Society",
    volume="491",
    pages="5498",
    arxiv="1903.07101",
    doi="10.1093/mnras/stz2761",
)

# The two DES Y3 shear papers, and the joint analysis that supplies the data file and scale cuts.
DES_Y3 = (_AMON, _SECCO, _DES_AND_KIDS)
# The KiDS-1000 correlation functions, shear catalogue and redshift distributions.
KIDS_1000_XI = (_ASGARI, _GIBLIN, _HILDEBRANDT)
# The KiDS-1000 COSEBIs, which come from the data file of the joint analysis.
KIDS_1000 = (*KIDS_1000_XI, _DES_AND_KIDS)
# KiDS-Legacy: the fifth data release, shear analysis, consistency tests, covariance and redshifts.
KIDS_LEGACY = (_WRIGHT_DR5, _WRIGHT_SHEAR, _STOELZNER, _REISCHKE, _WRIGHT_REDSHIFTS)
# The DES Y1 3x2pt analysis, and its measurements of shear, galaxy-galaxy lensing and clustering.
DES_Y1 = (_DES_Y1, _TROXEL, _PRAT, _ELVIN_POOLE)
# The ACT DR6 lensing spectrum, its map, and its treatment of foregrounds.
ACT_DR6_LENSING = (_QU_ACT, _MADHAVACHERIL, _MACCRANN_ACT)
# The lensing spectrum from Planck's PR4 maps.
PLANCK_PR4_LENSING = (_CARRON,)
# The joint analysis of ACT, SPT-3G and Planck lensing, and the three measurements in it.
CMB_LENSING = (_QU_JOINT, _GE, *ACT_DR6_LENSING, *PLANCK_PR4_LENSING)
# The correction to the inverse of a covariance that was estimated from simulations.
HARTLAP = (_HARTLAP,)
# Limber's approximation with k = (l + 1/2)/chi, in the conventions of CCL.
LIMBER = (_LOVERDE, _CHISARI)
# Angular spectra without Limber's approximation, and the FFTLog transform that they use.
BEYOND_LIMBER = (_FANG, _HAMILTON)
# The point mass that stands for the small scales in galaxy-galaxy lensing.
POINT_MASS = (_MACCRANN_POINT_MASS,)
# The linear alignment model, and its nonlinear form.
ALIGNMENTS = (_HIRATA, _BRIDLE)
# The logarithmic COSEBIs.
COSEBIS = (_SCHNEIDER,)
# The specification of Euclid for forecasts, and its requirements on calibrations.
EUCLID = (
    Reference(
        "Euclid2020",
        authors="Euclid Collaboration and Blanchard, A. and others",
        title="Euclid preparation: VII. Forecast validation for Euclid cosmological probes",
        year=2020,
        arxiv="1910.09273",
    ),
    Reference(
        "Laureijs2011",
        authors="Laureijs, R. and others",
        title="Euclid Definition Study Report",
        year=2011,
        arxiv="1110.3193",
    ),
)
# The library that reads FITS files.
ASTROPY = (_ASTROPY,)
