"""What a user says about files that they cannot say for themselves."""

from collections.abc import Sequence

import attrs

from bacon_core import toml_files
from bacon_core.data.files.headings import declared_columns
from bacon_core.errors import BaconError, require_whole, unknown_name
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array
from bacon_core.theory.grids import K_RANGE

K_UNITS = ("h/Mpc", "1/Mpc")
POWER_UNITS = ("(Mpc/h)^3", "Mpc^3")
BOX_RANGE = (10.0, 20_000.0)  # Mpc/h
_COUNT_RANGE = (8, 100_000)


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if columns is None:
        return None
    return tuple(columns.split(",") if isinstance(columns, str) else columns)


@attrs.frozen(kw_only=True)
class FileOptions:
    """What a file cannot say for itself.

    Attributes:
        k_unit: "h/Mpc" or "1/Mpc".
        power_unit: "(Mpc/h)^3" or "Mpc^3".
        h: The h that converts those units, if they lack it.
        redshifts: The redshifts of the columns or files, in order.
        columns: The role of each column of a table, such as "k,P,modes".
        box: The side of the periodic box that the spectrum was measured in, in Mpc/h.
        covariance: The covariance of P, in the unit and the order of the files. It is a text or
            .npy file, or a matrix.
        grid: The cells along one side of the grid that P was measured on. Wavenumbers beyond half
            its Nyquist frequency are not used.
        particles: The particles along one side of the box. Their shot noise is subtracted, unless
            the files say that it has been. Wavenumbers beyond their Nyquist frequency are not used.
        k_max: The highest wavenumber to use, in h/Mpc. It replaces every limit but the grid's.
    """

    k_unit: str = K_UNITS[0]
    power_unit: str = POWER_UNITS[0]
    h: float | None = None
    redshifts: Sequence[float] | None = None
    columns: tuple[str, ...] | None = attrs.field(default=None, converter=_names)
    box: float | None = None
    covariance: StrPath | Array | None = attrs.field(default=None, eq=False)
    grid: int | None = None
    particles: int | None = None
    k_max: float | None = None

    def __attrs_post_init__(self) -> None:
        for name, units in (("k_unit", K_UNITS), ("power_unit", POWER_UNITS)):
            if getattr(self, name) not in units:
                raise BaconError(unknown_name(name, getattr(self, name), units))
        if (self.k_lacks_h or self.power_lacks_h) != (self.h is not None):
            raise BaconError(
                "--h goes with --k-unit 1/Mpc or --power-unit Mpc^3, and they with it."
            )
        if self.h is not None and not 0.2 < self.h < 2:
            raise BaconError(f"h is H0 over 100 km/s/Mpc, such as 0.67, not {self.h:g}.")
        toml_files.numbers("redshifts", () if self.redshifts is None else self.redshifts)
        declared_columns(self.columns or ())
        low, high = BOX_RANGE
        if self.box is not None and not low <= toml_files.number("box", self.box) <= high:
            raise BaconError(
                f"--box is a side in Mpc/h, from {low:g} to {high:g}, not {self.box:g}."
            )
        for name in ("grid", "particles"):
            if (count := getattr(self, name)) is not None:
                require_whole(f"--{name}, which counts along one side,", count, *_COUNT_RANGE)
        low, high = K_RANGE
        if self.k_max is not None and not low < toml_files.number("k_max", self.k_max) <= high:
            raise BaconError(f"k_max must lie in {low:g} to {high:g} h/Mpc.")

    def up_to(self, k_max: float | None) -> "FileOptions":
        """The same options with this `k_max` in h/Mpc, unless it is None."""
        return self if k_max is None else attrs.evolve(self, k_max=k_max)

    @property
    def describes_files(self) -> bool:
        """Whether any option is given that needs files. `k_max` applies to a survey too."""
        return self != FileOptions(k_max=self.k_max) or self.covariance is not None

    @property
    def says_anything(self) -> bool:
        """Whether any option is given."""
        return self.describes_files or self.k_max is not None

    @property
    def k_lacks_h(self) -> bool:
        return self.k_unit != K_UNITS[0]

    @property
    def power_lacks_h(self) -> bool:
        return self.power_unit != POWER_UNITS[0]
