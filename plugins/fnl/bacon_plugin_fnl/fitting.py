"""f_NL from a user's files: with a model, or with any fields whose b_NG is known."""

import io
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import attrs
import numpy as np

import bacon_core as bacon
from bacon_core import Array, toolkit
from bacon_plugin_fnl.grids import Band, on_the_coarser
from bacon_plugin_fnl.model import Model, load_model
from bacon_plugin_fnl.one_field import OneFieldFit, fit_one_field
from bacon_plugin_fnl.readers.grid_files import read_grid
from bacon_plugin_fnl.suite import Box
from bacon_plugin_fnl.two_fields import TwoFieldFit, fit_two_fields
from bacon_plugin_fnl.universe import Universe

K_MAX = 0.05
"""The default limit of a fit, in h/Mpc."""

# Two fields are the same if their correlation coefficient is this close to 1.
_LEAST_NOISE = 1e-10

File = str | PathLike[str]


def _box(
    side: float | None,
    redshift: float | None,
    matter: File | None,
    haloes: File | None,
    parameters: Mapping[str, float] | None,
    model: Model | None,
) -> Box:
    if side is None or redshift is None:
        missing = "--box, its side in Mpc/h" if side is None else "--redshift"
        raise bacon.BaconError(f"These files do not say what they are of. Give {missing}.")
    return Box(
        side=side,
        universe=Universe.of(redshift, parameters, model.universe.cosmology if model else None),
        matter_file=None if matter is None else Path(matter),
        halo_file=None if haloes is None else Path(haloes),
    )


def apply(
    model: Model | File,
    out: File,
    *,
    matter: File | None = None,
    haloes: File | None = None,
    box: float | None = None,
    redshift: float | None = None,
) -> list[Path]:
    """Save a model's fields of one box, as sigma8.npy and, for haloes, matter.npy.

    Args:
        model: A model, or its folder.
        out: A new folder.
        matter: The grid that a network on grids takes.
        haloes: The catalogue that one on haloes takes.
        box: Its side in Mpc/h.
        redshift: That of the data.
    """
    loaded = load_model(model)
    data = _box(box, redshift, matter, haloes, None, loaded)
    paths = []
    with toolkit.claimed(Path(out)):
        for name, field in zip(("sigma8", "matter"), loaded.fields(data), strict=False):
            content = io.BytesIO()
            np.save(content, field)
            paths.append(Path(out, f"{name}.npy"))
            toolkit.write_atomically(paths[-1], content.getvalue())
    return paths


@attrs.frozen(eq=False)
class Fit:
    """A `posterior`, and the `modes` [tracer or matter, mode] at `k` in a `universe`."""

    posterior: OneFieldFit | TwoFieldFit
    modes: Array
    k: Array
    universe: Universe

    def to_json(self) -> dict[str, object]:
        return {**self.posterior.to_json(), **attrs.asdict(self.universe)}

    def __str__(self) -> str:
        values = " ".join(f"{k}={v:.6g}" for k, v in attrs.asdict(self.universe.cosmology).items())
        assumed = f"At z = {self.universe.redshift:g}, with {values}"
        return f"{self.posterior}\n{assumed}\nMade by {toolkit.made_by()}"

    def save(self, folder: Path) -> None:
        """Write fit.json and fit.png in a `folder`, and any samples for GetDist as chain.txt."""
        from bacon_plugin_fnl import figures

        with toolkit.staged(folder, last="fit.json") as staging:
            (staging / "fit.json").write_text(json.dumps(self.to_json(), indent=1))
            if isinstance(self.posterior, TwoFieldFit):
                self.posterior.to_getdist().saveAsText(str(staging / "chain"))
                figures.plot_triangle(self.posterior, staging / "fit.png")
            else:
                figures.plot_fit(
                    self.posterior, self.modes, self.k, self.universe, staging / "fit.png"
                )


def _require_two_fields(grids: tuple[Array, Array], modes: Array, second: str) -> None:
    """Refuse a tracer and a `second` field that would give f_NL an error of zero."""
    for name, grid in zip(("tracer", second), grids, strict=True):
        if grid.min() == grid.max():
            raise bacon.BaconError(
                f"The {name} is uniform: every cell holds {grid.flat[0]:g}. It has no fluctuations "
                "to fit, so check that this is the right file."
            )
    overlap = abs(np.vdot(*modes))
    if overlap >= (1 - _LEAST_NOISE) * np.prod(np.linalg.norm(modes, axis=1)):
        raise bacon.BaconError(
            f"The tracer is an exact multiple of the {second} on these scales, so the fit would "
            "have no noise. Check that these are two different fields."
        )


def fit(
    *,
    model: Model | File | None = None,
    tracer: File | None = None,
    matter: File | None = None,
    haloes: File | None = None,
    matter_tracer: File | None = None,
    b_NG: float | None = None,
    matter_b_NG: float | None = None,
    box: float | None = None,
    redshift: float | None = None,
    k_max: float = K_MAX,
    k2_term: bool = True,
    seed: int = 0,
    parameters: Mapping[str, float] | None = None,
) -> Fit:
    """Fit f_NL to one periodic box. With the true matter it is in closed form, and else sampled.

    Args:
        model: A model or its folder, which makes the fields and knows their b_NG.
        tracer: In its place, the grid of any local field.
        matter: The grid of the true matter.
        haloes: The catalogue for a model on haloes.
        matter_tracer: In place of the true matter, the grid of a second field that follows it.
        b_NG: The tracer's response to ln sigma8.
        matter_b_NG: That of the `matter_tracer`.
        box: The side in Mpc/h.
        redshift: That of the data.
        k_max: In h/Mpc.
        k2_term: Whether to fit a bias in k^2 too. Without it the error is smaller, but feedback or
            the size of haloes can pass for f_NL.
        seed: Fixes the sampler.
        parameters: Changes to the cosmology, which is the model's or else Quijote's.
    """
    loaded = None if model is None else load_model(model)
    data = _box(box, redshift, matter, haloes, parameters, loaded)
    given = (tracer, b_NG, matter_tracer, matter_b_NG)
    if loaded:
        if any(one is not None for one in given) or (haloes and loaded.network == "grid"):
            raise bacon.BaconError("A model takes only --matter or, if it is for haloes, --haloes.")
        fields, responses = list(loaded.fields(data)), list(loaded.b_NG)
    else:
        if tracer is None or b_NG is None or haloes:
            raise bacon.BaconError("Give a --model; or else a --tracer, with its --b-ng.")
        if (matter is None) == (matter_tracer is None) or (matter_tracer is None) != (
            matter_b_NG is None
        ):
            raise bacon.BaconError(
                "Give --matter; or else --matter-tracer, with its --matter-b-ng."
            )
        fields = [read_grid(Path(one)) for one in (tracer, matter_tracer) if one is not None]
        responses = [b_NG, matter_b_NG or 0.0]

    grids = on_the_coarser(fields[0], fields[1] if matter is None else data.matter)
    band = Band.of(data.side, len(grids[0]), k_max)
    modes = np.array([band.modes(grid) for grid in grids])
    _require_two_fields(grids, modes, "matter tracer" if matter is None else "matter")
    posterior: OneFieldFit | TwoFieldFit
    if matter is not None:
        posterior = fit_one_field(modes[0], modes[1], band.k, data.universe, responses[0], k2_term)
    else:
        b_NG_of_both = (responses[1], responses[0])
        posterior = fit_two_fields(modes[::-1], band.k, data.universe, b_NG_of_both, k2_term, seed)
    return Fit(posterior, modes, band.k, data.universe)
