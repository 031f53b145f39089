"""How well a local field measures f_NL, on boxes whose truth is known."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from tqdm.auto import tqdm

import bacon_core as bacon
from bacon_core import Array
from bacon_plugin_fnl.baselines import Tracer
from bacon_plugin_fnl.grids import Band, on_the_coarser
from bacon_plugin_fnl.one_field import OneFieldFit, fit_one_field
from bacon_plugin_fnl.suite import STANDARD, BoxSet
from bacon_plugin_fnl.universe import Universe

LONG_SHARE = 0.6
"""The noise of the longest modes is that below this share of k_max."""

_SHOWN = 3  # Modes are kept to this many times k_max, to show what lies beyond the fit.


@attrs.frozen(kw_only=True, eq=False)
class SetModes:
    """The long modes of one set of boxes.

    Attributes:
        f_NL: The truth.
        physics: That of the set.
        universe: Likewise.
        k: In h/Mpc.
        matter: delta as [box, mode].
        fields: For each tracer's name, its fields as [box, field, mode].
    """

    f_NL: float
    physics: str
    universe: Universe
    k: Array
    matter: Array
    fields: Mapping[str, Array]

    @classmethod
    def of(cls, boxes: BoxSet, tracers: Mapping[str, Tracer], k_max: float) -> "SetModes":
        """Those of the `tracers` in some `boxes`, to beyond `k_max` in h/Mpc."""
        matter = []
        fields: dict[str, list[list[Array]]] = {name: [] for name in tracers}
        for box in tqdm(boxes.boxes, f"{boxes.physics}, f_NL = {boxes.f_NL:g}", delay=2):
            box = box.unread()
            for name, tracer in tracers.items():
                grids = tracer.fields(box)
                nyquist = np.pi * grids.shape[1] / box.side
                band = Band.of(box.side, grids.shape[1], max(min(_SHOWN * k_max, nyquist), k_max))
                fields[name].append([band.modes(grid) for grid in grids])
            matter.append(band.modes(on_the_coarser(grids[0], box.matter)[1]))
        return cls(
            f_NL=boxes.f_NL,
            physics=boxes.physics,
            universe=box.universe,
            k=band.k,
            matter=np.array(matter),
            fields={name: np.array(modes) for name, modes in fields.items()},
        )

    def fits(self, name: str, b_NG: float, k_max: float, k2_term: bool) -> list[OneFieldFit]:
        """Of each box, for the tracer of this `name`. The rest is as for `fit_one_field`."""
        used = self.k < k_max
        return [
            fit_one_field(tracer[0, used], matter[used], self.k[used], self.universe, b_NG, k2_term)
            for tracer, matter in zip(self.fields[name], self.matter, strict=True)
        ]

    def merit(
        self, name: str, b_NG: float, k_max: float, k_min: float = 0.0
    ) -> tuple[float, float]:
        """N/b_NG^2 in (Mpc/h)^3 and its error, for the tracer `name`, from `k_min` to `k_max`."""
        used = (self.k >= k_min) & (self.k < k_max)
        if not used.any():
            raise bacon.BaconError(f"These boxes have no mode below k = {k_max:.3g}. Raise k_max.")
        tracer, matter = self.fields[name][:, 0, used], self.matter[:, used]
        bias = np.vdot(matter, tracer).real / np.vdot(matter, matter).real
        merit = float(np.mean(np.abs(tracer - bias * matter) ** 2) / b_NG**2)
        return merit, merit / np.sqrt(matter.size)


def mean_and_error(values: Array | Sequence[float]) -> tuple[float, float]:
    """The mean of some `values` and its standard error, which is infinite for one alone."""
    error = np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.inf
    return float(np.mean(values)), float(error)


@attrs.frozen(kw_only=True)
class Assessment:
    """One field, with the matter known. Each pair of numbers is a mean and its standard error.

    Attributes:
        b_NG: Its response to ln sigma8.
        k2_term: Whether its fits had a bias in k^2.
        sigma_f_NL: The mean error of one Gaussian box.
        merit: N/b_NG^2 of the longest modes, in (Mpc/h)^3.
        merit_to_k_max: That of all the fitted modes.
        recovered: The mean f_NL for each true one.
        slope: Fitted over true f_NL, between the lowest and the highest true value, on shared
            seeds. It is None if all boxes are Gaussian.
        slopes: Fitted over true f_NL, between 0 and each other true value. A term in f_NL^2 cancels
            in `slope`, and shows here.
        pulls: The rms of (fitted - true)/error, over all the standard boxes.
        shifts: The change of f_NL under each other physics, on shared seeds.
        b_NG_ratios: b_NG under each other physics, over the standard one.
    """

    b_NG: float
    k2_term: bool
    sigma_f_NL: float
    merit: tuple[float, float]
    merit_to_k_max: tuple[float, float]
    recovered: dict[str, tuple[float, float]]
    slope: tuple[float, float] | None
    slopes: dict[str, tuple[float, float]]
    pulls: float
    shifts: dict[str, tuple[float, float]]
    b_NG_ratios: dict[str, tuple[float, float]]

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"sigma_b_NG_f_NL": abs(self.b_NG) * self.sigma_f_NL}


def _combined(fits: Sequence[OneFieldFit]) -> tuple[float, float]:
    """The mean f_NL, with the error that the `fits` state. A few boxes would not show their own."""
    error = np.linalg.norm([fit.sigma_f_NL for fit in fits]) / len(fits)
    return float(np.mean([fit.f_NL for fit in fits])), float(error)


def gaussian_among(sets: Sequence[SetModes]) -> SetModes:
    """The standard set with f_NL = 0."""
    for one in sets:
        if one.f_NL == 0 and one.physics == STANDARD:
            return one
    raise bacon.BaconError("It needs a set of test boxes with f_NL = 0 and the standard physics.")


def assess(
    name: str,
    b_NG: float,
    sets: Sequence[SetModes],
    k_max: float,
    k2_term: bool,
    b_NG_ratios: Mapping[str, Array],
) -> Assessment:
    """Fit every box of the `sets`.

    Args:
        name: Which tracer.
        b_NG: Its response to ln sigma8.
        sets: The test boxes' modes.
        k_max: In h/Mpc.
        k2_term: Whether to fit a bias in k^2 too.
        b_NG_ratios: For each other physics, that ratio from each pair.
    """
    gaussian = gaussian_among(sets)
    fits = {one: one.fits(name, b_NG, k_max, k2_term) for one in sets}
    found = {one: np.array([fit.f_NL for fit in fits[one]]) for one in sets}
    standard = [one for one in sets if one.physics == STANDARD]

    def change(one: SetModes, reference: SetModes) -> Array:
        shared = min(len(found[one]), len(found[reference]))
        return found[one][:shared] - found[reference][:shared]

    lowest, *_, highest = sorted(standard * 2, key=lambda one: one.f_NL)
    span = highest.f_NL - lowest.f_NL
    pulls = [(fit.f_NL - one.f_NL) / fit.sigma_f_NL for one in standard for fit in fits[one]]
    return Assessment(
        b_NG=b_NG,
        k2_term=k2_term,
        sigma_f_NL=float(np.mean([fit.sigma_f_NL for fit in fits[gaussian]])),
        merit=gaussian.merit(name, b_NG, LONG_SHARE * k_max),
        merit_to_k_max=gaussian.merit(name, b_NG, k_max),
        recovered={f"{one.f_NL:g}": _combined(fits[one]) for one in standard},
        slope=mean_and_error(change(highest, lowest) / span) if span else None,
        slopes={
            f"{one.f_NL:g}": mean_and_error(change(one, gaussian) / one.f_NL)
            for one in standard
            if one.f_NL
        },
        pulls=float(np.sqrt(np.mean(np.square(pulls)))),
        shifts={
            one.physics: mean_and_error(change(one, gaussian))
            for one in sets
            if one.physics != STANDARD and one.f_NL == 0
        },
        b_NG_ratios={physics: mean_and_error(ratios) for physics, ratios in b_NG_ratios.items()},
    )
