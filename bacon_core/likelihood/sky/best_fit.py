"""The best fit of one class to data on the sky, and the search for rivals to it."""

from functools import cached_property

import attrs
import numpy as np
from scipy.optimize import least_squares, lsq_linear
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from bacon_core.errors import OutOfRangeError, SolverError, UnphysicalError, UnservedError
from bacon_core.likelihood.sky.model import SkyModel
from bacon_core.likelihood.zoom import PRIOR_VARIANCE, Zoom
from bacon_core.theory.arrays import Array
from bacon_core.theory.priors import Normal

NO_THEORY = (SolverError, UnphysicalError, OutOfRangeError, UnservedError)
"""What a point without a theory vector raises. Its likelihood is zero."""

_EDGE = 1e-6  # Of a prior, as a share of it.
_STEP = 1e-5
_MOST_STEPS = 60
_REJECTED_PULL = 1e8
_STARTS_PER_PARAMETER = 6
# A descent that ends within this much of the least chi2 may have found a mode that counts.
_RIVAL_CHI2 = 25.0
_RIDGE_CHI2 = 4.0
_SECANT_STEPS = 0.2 / 3.0 ** np.arange(7)
_SEEN_CHI2 = 100.0
_NEARBY = 5.0  # In standard deviations.
_VALLEY_POINTS = 16
_VALLEY_CHI2 = 60.0
_FLOOR_STEPS = 5


@attrs.frozen(eq=False)
class _Misfit:
    """A `model` against the sets of these `names`. A point is a fraction of each free prior."""

    model: SkyModel
    names: list[str]

    @cached_property
    def _size(self) -> int:
        return sum(len(self.model.data.sets[name].values) for name in self.names)

    def pulls(self, point: Array) -> Array:
        """Those of the data, and then those of the Gaussian priors."""
        coordinates = self.model.coordinates
        gaussian = {n: p for n, p in coordinates.priors.items() if isinstance(p, Normal)}
        try:
            values = coordinates.values(ndtri(point))
            of_data = self.model.residual(self.model.predict(values), values, self.names).pulls
        except NO_THEORY:
            return np.full(self._size + len(gaussian), _REJECTED_PULL)
        return np.append(of_data, [(values[n] - p.mean) / p.width for n, p in gaussian.items()])

    def chi2(self, point: Array) -> float:
        return float(np.sum(self.pulls(point) ** 2))

    def descend(self, start: Array, tolerance: float) -> Array:
        """Go down from a `start`, until a step gains less than this share of chi2."""
        # SciPy's steps are relative, so it is given fractions from 1 to 2.
        found = least_squares(
            lambda shifted: self.pulls(shifted - 1),
            1 + np.clip(start, 2 * _EDGE, 1 - 2 * _EDGE),
            bounds=(1 + _EDGE, 2 - _EDGE),
            diff_step=_STEP,
            max_nfev=_MOST_STEPS,
            ftol=tolerance,
        )
        return found.x - 1

    def jacobian(self, point: Array) -> Array:
        """The slopes [value, parameter] of the data's pulls, over steps that the data can see.

        A tangent would mislead where an effect goes as a square root, as DGP's does.
        """
        here = self.pulls(point)
        columns = []
        for index, fraction in enumerate(point):
            for step in _SECANT_STEPS * (1 if fraction < 0.5 else -1):
                change = self.pulls(point + step * np.eye(len(point))[index]) - here
                if change @ change < _SEEN_CHI2:
                    break
            columns.append(change[: self._size] / step)
        return np.transpose(columns)

    def floor_below(
        self, start: Array, best: Array, jacobian: Array, held: list[int]
    ) -> tuple[Array, float]:
        """The best fit and its chi2, with the parameters `held` as they are at the `start`.

        It takes a few steps with the `jacobian` of the `best` fit of all. A parameter that the data
        do not decide stays at its value there.
        """
        moved = np.setdiff1d(np.arange(len(start)), held)
        prior = np.eye(len(moved)) / np.sqrt(PRIOR_VARIANCE)
        matrix = np.vstack([jacobian[:, moved], prior])
        point = best.copy()
        point[held] = start[held]
        tried = []
        for _ in range(_FLOOR_STEPS):
            pulls = self.pulls(point)
            tried.append((point.copy(), float(pulls @ pulls)))
            wanted = np.append(
                jacobian[:, moved] @ point[moved] - pulls[: self._size], prior @ best[moved]
            )
            point[moved] = lsq_linear(matrix, wanted, (_EDGE, 1 - _EDGE), "bvls").x
        return min(tried[1:], key=lambda one: one[1])


def best_point(model: SkyModel, start: Array) -> Array:
    """The point of least chi2 within the priors of a `model`, by descent from a `start`.

    Gaussian priors add their own chi2. Other priors only set limits.
    """
    if not model.coordinates.free:
        return start
    return ndtri(_Misfit(model, list(model.data.sets)).descend(ndtr(start), 1e-6))


def zoom_on_best_fit(model: SkyModel, names: list[str]) -> Zoom | None:
    """A zoom on the best fit of a `model` to the sets of these `names`; None if it has a rival.

    Descents start from all over the prior of the class's own parameters.
    """
    misfit = _Misfit(model, names)
    free = model.coordinates.free
    own = [index for index, name in enumerate(free) if name in model.model_class.priors]
    ends = [misfit.descend(ndtr(model.start), 1e-4)]
    if own:
        for fractions in qmc.Halton(len(own), rng=0).random(_STARTS_PER_PARAMETER * len(own)):
            start = ends[0].copy()
            start[own] = fractions
            ends.append(misfit.descend(start, 1e-3))
    chi2 = np.array([misfit.chi2(end) for end in ends])
    if chi2.min() >= _REJECTED_PULL**2:
        return None
    best = ends[chi2.argmin()]
    jacobian = misfit.jacobian(best)
    zoom = Zoom.about(best, jacobian, own)
    for end, own_chi2 in zip(ends, chi2, strict=True):
        if own_chi2 > chi2.min() + _RIVAL_CHI2 or np.abs(zoom.steps_to(end)).max() < _NEARBY:
            continue
        # It may only have stopped short, or before a ridge too low to part two modes.
        if max(map(misfit.chi2, np.linspace(end, best, 6)[1:-1])) > own_chi2 + _RIDGE_CHI2:
            return None
    if not 0 < len(own) < len(free):
        return zoom
    cubes = np.full((_VALLEY_POINTS * len(own), len(free)), 0.5)
    cubes[:, own] = qmc.Halton(len(own), rng=0).random(len(cubes))
    # The tails need points as much as the middle does.
    starts = [zoom(cube)[0] for cube in np.sin(np.pi * cubes / 2) ** 2]
    floors = [misfit.floor_below(start, best, jacobian, own) for start in starts]
    valley = [point for point, own_chi2 in floors if own_chi2 < chi2.min() + _VALLEY_CHI2]
    return attrs.evolve(zoom, valley=np.array([best, *valley]))
