"""The matrices that convert the theory's multipoles to a survey's measurements.

Each has the shape [value, multipole, k], and acts on P0, P2 and P4 at the wavenumbers of the linear
grid. Wavenumbers are in h/Mpc.
"""

from collections.abc import Sequence

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array
from bacon_core.toolkit import resample
from bacon_plugin_multipoles.grid import LN_K, K
from bacon_plugin_multipoles.templates import ELLS

# The model is meaningless beyond this wavenumber, so a window may take only a small part of any
# measurement from there.
_LAST_K = 0.7
_LARGEST_SHARE_BEYOND = 0.01
# The spectrum is held constant below this wavenumber. No survey measures such large scales.
_FIRST_K = 3e-4
_NODES_IN_A_BIN = 8


def _interpolation(k: Array) -> Array:
    """Return the weights [..., linear grid] that give a multipole at the wavenumbers `k`."""
    weights = resample(LN_K, np.eye(len(LN_K)), np.log(np.maximum(k, _FIRST_K)).ravel())
    return weights.T.reshape(*k.shape, len(LN_K))


def bin_averages(ell: Array, k: Array, width: float) -> Array:
    """Build the matrix for measurements that have no window, or whose window has been removed.

    Args:
        ell: The multipole of each value.
        k: The centre of the bin of each value.
        width: The width of the bins. Each is averaged with the weight k^2, which counts its modes.
            With 0, the multipoles are taken at `k`.

    Returns:
        The matrix.
    """
    x, dx = np.polynomial.legendre.leggauss(_NODES_IN_A_BIN)
    nodes = np.maximum(k[:, None] + width / 2 * x, 0)
    weights = dx * nodes**2 / (nodes**2 @ dx)[:, None]
    averages = np.einsum("vn,vnk->vk", weights, _interpolation(nodes))
    return (ell[:, None] == ELLS)[..., None] * averages[:, None]


def from_survey(window: Array, theory_k: dict[int, Array]) -> Array:
    """Convert a survey's own window matrix.

    Args:
        window: The survey's matrix, with the shape [value, theory].
        theory_k: The wavenumbers of each multipole of the theory, in the order of the columns.

    Returns:
        The matrix.

    Raises:
        BaconError: If the window needs the theory on scales that the model cannot describe.
    """
    k = np.concatenate(list(theory_k.values()))
    ell = np.repeat(list(theory_k), [len(own) for own in theory_k.values()])
    if not (np.isfinite(window).all() and np.isfinite(k).all() and k.min() >= 0):
        raise bacon.BaconError(
            "The window and its wavenumbers must be finite, and no wavenumber can be negative."
        )
    sizes = np.abs(window)
    if (sizes @ (k > _LAST_K) > _LARGEST_SHARE_BEYOND * sizes.sum(axis=1)).any():
        raise bacon.BaconError(
            f"The window takes more than {_LARGEST_SHARE_BEYOND:.0%} of a measurement from "
            f"k > {_LAST_K:g} h/Mpc, where perturbation theory fails. Check that its wavenumbers "
            "are in h/Mpc, and that its columns are P0, P2 and P4, one after another."
        )
    weights = _interpolation(k) * (k <= _LAST_K)[:, None]
    return np.stack([window[:, ell == own] @ weights[ell == own] for own in ELLS], axis=1)


@attrs.frozen(eq=False)
class Windows:
    """The windows of several samples, restricted to the wavenumbers that any of them uses.

    Attributes:
        k: Those wavenumbers.
        matrices: The window of each sample, with the shape [multipole and k, value].
    """

    k: Array
    matrices: list[Array]

    @classmethod
    def of(cls, windows: Sequence[Array]) -> "Windows":
        """Restrict `windows` that act on the whole linear grid."""
        is_used = np.any([one.any(axis=(0, 1)) for one in windows], axis=0)
        return cls(K[is_used], [one[..., is_used].reshape(len(one), -1).T for one in windows])
