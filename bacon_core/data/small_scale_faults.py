"""Whether a spectrum's small scales show aliasing, shot noise or a lack of resolution.

Each fault adds a known shape to ln P, of unknown size. We fit each shape to the spectrum's ratio to
LCDM, together with the smooth changes that another cosmology makes, and name the one that explains
most of what those changes leave.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bacon_core.theory.arrays import Array

# Another cosmology changes ln P by about this much in amplitude, in slope per ln k, and per ln a.
_COSMOLOGY_RMS = (0.2, 0.08, 0.1)
_PIVOT_K = 0.2  # h/Mpc
# The rms in ln P of what those three changes miss, such as shifted acoustic peaks.
_UNMODELLED = 0.02
# A fault is named if it removes this share of chi2, and at least this much.
_EXPLAINED_SHARE = 0.6
_LEAST_GAIN = 25.0
# The changes in ln P that are tried, at the last bin of the weakest spectrum.
_SIZES = np.geomspace(0.03, 4, 40)
# Feedback can remove this much of ln P, and so a smaller loss is no sign of a fault.
_FEEDBACK = 0.25


def small_scale_fault(
    k: Array, z: Array, ln_ratio: Array, reference: Array, error: Array, used: NDArray[np.bool_]
) -> str | None:
    """The fault of a simulation that best explains a spectrum, and its remedy; None if none does.

    Args:
        k: The wavenumbers, in h/Mpc.
        z: The redshifts.
        ln_ratio: ln(P/reference), as [z, k].
        reference: A typical LCDM spectrum in (Mpc/h)^3, as [z, k].
        error: The relative error of P, as [z, k].
        used: The bins that count, as [z, k].
    """
    rows, columns = np.nonzero(used)
    k, ln_a = k[columns], -np.log1p(z[rows])
    weight = 1 / np.hypot(error[used], _UNMODELLED)
    changes = np.transpose([np.ones(len(k)), np.log(k / _PIVOT_K), ln_a]) * _COSMOLOGY_RMS
    changes *= weight[:, None]
    marginalising = np.linalg.inv(np.eye(3) + changes.T @ changes)

    def chi2(effects: Array) -> float:
        """The lowest chi2 among the `effects[size, bin]`, with the cosmology marginalised."""
        pulls = (ln_ratio[used] - effects) * weight
        overlaps = pulls @ changes
        absorbed = np.sum(overlaps @ marginalising * overlaps, axis=1)
        return float(np.min(np.sum(pulls**2, axis=1) - absorbed))

    faultless = chi2(np.zeros((1, len(k))))
    fits = [(chi2(effects), words) for words, effects in _faults(k, reference[used])]
    best, words = min(fits)
    return words if faultless - best > max(_EXPLAINED_SHARE * faultless, _LEAST_GAIN) else None


def _faults(k: Array, reference: Array) -> Iterator[tuple[str, Array]]:
    """Each fault's message, and the change in ln P for several sizes of fault, as [size, bin]."""
    excess = np.expm1(_SIZES)[:, None]
    yield (
        "Its small scales have a constant excess of power, so it seems to hold shot noise. Add "
        "--particles N and --box L to subtract that of N^3 particles.",
        np.log1p(excess * reference.min() / reference),
    )
    # The first alias grows as (k/(2 k_Nyquist - k))^4 for cloud-in-cell assignment, and saturates
    # beyond the Nyquist frequency (Jing 2005, astro-ph/0409240).
    for power in (3, 4, 6):
        yield (
            "Its power rises steeply towards its highest k, so it seems to suffer from aliasing. "
            "Add --grid N and --box L, or --k-max, to stop at half the grid's Nyquist frequency.",
            np.log1p(excess * (k / k.max()) ** power),
        )
    # Softened forces and an assignment window both act as a smoothing of the density.
    for power in (1, 2):
        yield (
            "Its small scales lack more power than feedback removes, so the simulation's "
            "resolution seems too low for them, or its grid's window was not divided out. Leave "
            "them out with --k-max.",
            -_SIZES[_SIZES > _FEEDBACK, None] * (k / k.max()) ** power,
        )
