"""The Gaussian likelihood of one block of data, marginalised over the theory error.

A *component* is one baseline, with the feedback that may be absent or without it. The likelihood is
the sum of the components' Gaussians, each times its prior share. The errors of the boost and of the
feedback grow with the boost and the feedback, so the covariance depends on the point.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from bacon_core.forward.blocks import Block, Signal
from bacon_core.theory.arrays import Array


class Component(NamedTuple):
    """One term of a block's likelihood: `with_feedback` or without, on one `baseline`."""

    with_feedback: int = 0
    baseline: int = 0


@attrs.frozen(eq=False)
class Residuals:
    """A `Signal` in units of the errors that are the same at all points, as [point, row, pull].

    Attributes:
        misfits: The data less each baseline.
        boost_modes: The modes of the boost error.
        feedback: The feedback that may be absent, and then the modes of its error. It has no rows
            if there is no such feedback.
    """

    misfits: Array
    boost_modes: Array
    feedback: Array

    def __len__(self) -> int:
        return len(self.misfits)

    def take(self, rows: Array) -> "Residuals":
        """The points in `rows`."""
        return Residuals(self.misfits[rows], self.boost_modes[rows], self.feedback[rows])

    @classmethod
    def joined(cls, several: Sequence["Residuals"]) -> "Residuals":
        """The points of `several`, one after another."""
        parts = zip(*(attrs.astuple(one, recurse=False) for one in several), strict=True)
        return cls(*map(np.concatenate, parts))

    def of_component(self, component: Component) -> tuple[Array, Array]:
        """A `component`'s misfit [point, pull], and the modes of its errors [point, mode, pull]."""
        misfit = self.misfits[:, component.baseline]
        if not component.with_feedback:
            return misfit, self.boost_modes
        modes = np.concatenate([self.boost_modes, self.feedback[:, 1:]], axis=1)
        return misfit - self.feedback[:, 0], modes

    def pulls(self, component: Component) -> tuple[Array, Array]:
        """The pulls [point, :] of a `component` once its errors take their best values.

        They are the remaining misfit and then the weights of the modes, so their squares add up to
        chi2. With them comes ln det(1 + V V^T), for the modes V.
        """
        misfit, modes = self.of_component(component)
        gram = np.eye(modes.shape[1]) + modes @ modes.swapaxes(1, 2)
        weights = np.linalg.solve(gram, modes @ misfit[..., None]).swapaxes(1, 2)
        remaining = misfit - (weights @ modes)[:, 0]
        return np.hstack([remaining, weights[:, 0]]), np.linalg.slogdet(gram)[1]


@attrs.frozen(eq=False)
class GaussianLikelihood:
    """The likelihood of one `block`."""

    block: Block

    def residuals(self, signal: Signal) -> Residuals:
        """The `Residuals` of a `signal`, which must have no NaN."""
        block = self.block
        feedback = signal.feedback[:, None]
        if block.shares[1].any():
            feedback = np.concatenate([feedback, feedback * block.feedback_modes], axis=1)
        else:
            feedback = feedback[:, :0]
        parts = (block.values - signal.baselines, signal.boost_modes, feedback)
        return Residuals(*map(block.whitening, parts))

    def ln_terms(self, residuals: Residuals) -> Array:
        """ln(prior share x likelihood) of each component, as [point, 2, baseline].

        With r a misfit and V the modes of one point, Woodbury's identity gives

            -2 ln L = r.r - |h|^2 + 2 ln det L + constant,    where L L^T = 1 + V V^T, h = L^-1 V r.

        The Cholesky factor of one bordered matrix holds L, and h of every baseline and of the
        feedback. The boost's modes go first, so the same factor serves with feedback and without.
        """
        misfits, feedback = residuals.misfits, residuals.feedback
        rows = np.concatenate([residuals.boost_modes, feedback[:, 1:], feedback[:, :1], misfits], 1)
        of_boost = residuals.boost_modes.shape[1]
        modes = of_boost + feedback[:, 1:].shape[1]
        products = rows @ rows.swapaxes(1, 2)
        index = np.arange(rows.shape[1])
        squares = products[:, index, index]
        products[:, index, index] += 1 + squares * (index >= modes)  # The border stays positive.
        factor = np.linalg.cholesky(products)
        ln_diagonal = np.log(factor[:, index[:modes], index[:modes]])

        baselines = slice(-misfits.shape[1], None)
        h = factor[:, baselines, :modes]
        chi2 = np.full((len(rows), 2, misfits.shape[1]), np.inf)
        chi2[:, 0] = squares[:, baselines] - np.sum(h[..., :of_boost] ** 2, axis=2)
        chi2[:, 0] += 2 * ln_diagonal[:, :of_boost].sum(axis=1, keepdims=True)
        if feedback.shape[1]:
            chi2[:, 1] = squares[:, baselines] - 2 * products[:, modes, baselines]
            chi2[:, 1] -= np.sum((h - factor[:, None, modes, :modes]) ** 2, axis=2)
            chi2[:, 1] += (squares[:, modes] + 2 * ln_diagonal.sum(axis=1))[:, None]
        with np.errstate(divide="ignore"):  # A share may be 0.
            return self.block.whitening.ln_peak + np.log(self.block.shares) - chi2 / 2


def summed(ln_terms: Array) -> Array:
    """ln L of each point, from the `ln_terms[point, 2, baseline]` of its components."""
    top = ln_terms.max(axis=(1, 2))
    return top + np.log(np.exp(ln_terms - top[:, None, None]).sum(axis=(1, 2)))


def rough_chi2(misfit: Array, movable: Array, is_broad: Array) -> tuple[float, int]:
    """The chi2 and the number of the directions that no error and no parameter can move.

    A block without broad systematic errors is not split, and has no such directions.

    Args:
        misfit: The residuals of the best fit, as [pull].
        movable: The modes of its errors, and its slopes in the parameters, as [row, pull].
        is_broad: Which pulls belong to broad systematic errors. All of those can move.
    """
    if not is_broad.any():
        return 0.0, 0
    narrow = ~is_broad
    directions = np.zeros((narrow.sum(), 0))
    if movable.any():
        within = orth(movable.T, rcond=1e-6)[narrow]
        directions, strength, _ = np.linalg.svd(within, full_matrices=False)
        directions = directions[:, strength > 1e-6]
    fixed = misfit[narrow] - directions @ (directions.T @ misfit[narrow])
    return float(fixed @ fixed), len(fixed) - directions.shape[1]


def p_value(chi2: float, degrees: float, rough: tuple[float, int] = (0.0, 0)) -> float:
    """The chance of a best fit this bad, if the theory is right.

    A smooth misfit would hide among hundreds of bins. So chi2 is split into two independent parts:
    the `rough_chi2`, and the rest. The result is the chance that either part is as rare as the
    rarer one.

    Args:
        chi2: The chi2 of the best fit, with the chi2 of any prior that is not flat.
        degrees: The number of values, less the parameters with flat priors that the data decide.
        rough: The part of both that nothing can move.
    """
    smooth = chdtrc(max(degrees - rough[1], 1), max(chi2 - rough[0], 0))
    if not rough[1]:
        return float(smooth)
    rarest = float(min(smooth, chdtrc(rough[1], rough[0])))
    return rarest * (2 - rarest)
