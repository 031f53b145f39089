"""A stand-in for the residuals of one block, learned from exact calls within a fit.

Residuals are nearly linear in the parameters where ln L is not. Each of their three parts is a sum
of principal components, whose amplitudes a Gaussian process gives. The likelihood of the emulated
residuals is the exact one, in the few directions that any of them can take.
"""

from collections.abc import Callable

import attrs
import numpy as np

from bacon_core.inference.gaussian_process import GaussianProcess
from bacon_core.inference.likelihood import Residuals
from bacon_core.physics.interpolation import times
from bacon_core.theory.arrays import Array

# What is left out of an emulator, in units of the noise: a component of a misfit or of the
# feedback, a component of an error's modes, a whole mode, and a direction of the data.
_FAINTEST_COMPONENT = 3e-3
_FAINTEST_CHANGE_OF_MODES = 0.02
_FAINTEST_MODE = 0.2
_FAINTEST_DIRECTION = 0.1
_MOST_COMPONENTS = (40, 10, 24)  # Of the misfits, the boost's modes and the feedback.


def _principal_amplitudes(rows: Array, faintest: float, most: int) -> Array:
    """The amplitudes [point, component] of the variation of `rows[point, ...]` about their mean."""
    flat = rows.reshape(len(rows), -1).astype(float)
    flat = flat - flat.mean(axis=0)
    if flat.shape[1] < len(flat):
        amplitudes = flat @ np.linalg.eigh(flat.T @ flat)[1][:, ::-1]
    else:
        variance, directions = np.linalg.eigh(flat @ flat.T)
        amplitudes = (directions * np.sqrt(np.maximum(variance, 0)))[:, ::-1]
    rms = amplitudes.std(axis=0)
    return amplitudes[:, rms > max(faintest, 1e-7 * rms.max(initial=0))][:, :most]


def _components(amplitudes: Array, rows: Array) -> Array:
    """The mean of `rows[point, ...]`, then their change per unit of each of the `amplitudes`."""
    mean = rows.mean(axis=0, keepdims=True)
    changes = np.tensordot((amplitudes / np.sum(amplitudes**2, axis=0)).T, rows - mean, 1)
    return np.concatenate([mean, changes])


def _strong_modes(modes: Array) -> Array:
    """The combinations of `modes[point, mode, pull]` that matter. A rotation changes no error."""
    variance, mixtures = np.linalg.eigh(np.mean(modes @ modes.swapaxes(1, 2), axis=0))
    return mixtures[:, variance > _FAINTEST_MODE**2].T @ modes


def _common_directions(parts: list[Array], amplitudes: list[Array]) -> Array:
    """Orthonormal directions [pull, direction] that hold the components of all three `parts`."""
    rows = []
    for part, own in zip(parts, amplitudes, strict=True):
        rms = np.append(1, own.std(axis=0))
        rows.append((rms[:, None, None] * part).reshape(-1, part.shape[-1]))
    # Leaving out any of the mean misfits would lower chi2, so those count a hundredfold.
    stacked = np.vstack([*rows, 100 * parts[0][0] / (1 + np.abs(parts[0][0]).max() / 100)])
    if len(stacked) < stacked.shape[1]:
        variance, mixtures = np.linalg.eigh(stacked @ stacked.T)
        directions = stacked.T @ mixtures
    else:
        variance, directions = np.linalg.eigh(stacked.T @ stacked)
    is_kept = variance > max(_FAINTEST_DIRECTION**2, 1e-14 * variance.max())
    is_kept[-1] = True
    return np.linalg.qr(directions[:, is_kept])[0]


@attrs.frozen(kw_only=True, eq=False)
class Emulator:
    """The `Residuals` of one block, as a function of points.

    Attributes:
        inputs: The coordinates that the Gaussian process depends on.
        process: Gives the amplitudes of the components, part after part.
        components: For each part of the residuals, its mean and then its principal components.
        feedback_amplitudes: Gives those of the feedback exactly, if that needs no solver.
    """

    inputs: list[int]
    process: GaussianProcess
    components: list[Array]
    feedback_amplitudes: Callable[[Array], Array] | None

    @classmethod
    def fit(
        cls,
        points: Array,
        residuals: Residuals,
        inputs: list[int],
        fast_feedback: Callable[[Array], Array] | None = None,
        earlier: "Emulator | None" = None,
    ) -> "Emulator":
        """Learn the `residuals` at these `points`.

        Args:
            points: As [point, coordinate].
            residuals: The exact ones there.
            inputs: The coordinates that they depend on, other than by the `fast_feedback`.
            fast_feedback: Gives numbers at any points, of which a signal's feedback is nearly
                a linear function. It needs no solver.
            earlier: An emulator of the same block, whose length scales are a first guess.
        """
        feedback = residuals.feedback
        if feedback.shape[1]:
            feedback = np.concatenate([feedback[:, :1], _strong_modes(feedback[:, 1:])], axis=1)
        parts = [residuals.misfits, _strong_modes(residuals.boost_modes), feedback]
        # An amplitude is measured for one baseline, so that it does not grow with their number.
        leading = (parts[0] / np.sqrt(parts[0].shape[1]), parts[1], parts[2][:, :1])
        limits = (_FAINTEST_COMPONENT, _FAINTEST_CHANGE_OF_MODES, _FAINTEST_COMPONENT)
        amplitudes = list(map(_principal_amplitudes, leading, limits, _MOST_COMPONENTS))
        components = list(map(_components, amplitudes, parts))
        directions = _common_directions(components, amplitudes)

        exact_amplitudes = None
        if fast_feedback:
            shapes = _components(amplitudes.pop(), fast_feedback(points))
            mean, to_amplitudes = shapes[0], np.linalg.pinv(shapes[1:])

            def exact_amplitudes(wanted: Array) -> Array:
                return (fast_feedback(wanted) - mean) @ to_amplitudes

        start = earlier.process if earlier else None
        return cls(
            inputs=inputs,
            process=GaussianProcess.fit(points[:, inputs], np.hstack(amplitudes), start),
            components=[times(part, directions) for part in components],
            feedback_amplitudes=exact_amplitudes,
        )

    def __call__(self, points: Array) -> Residuals:
        """The residuals at the `points`. They are NaN where the feedback model refuses a point."""
        amplitudes = self.process(points[:, self.inputs])
        if self.feedback_amplitudes:
            amplitudes = np.hstack([amplitudes, self.feedback_amplitudes(points)])
        ends = np.cumsum([len(part) - 1 for part in self.components])
        ones = np.ones((len(points), 1))
        by_part = zip(np.split(amplitudes, ends[:-1], axis=1), self.components, strict=True)
        return Residuals(*(np.tensordot(np.hstack([ones, own]), part, 1) for own, part in by_part))
