"""The exceptions that describe a request, as opposed to a bug."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class BaconError(Exception):
    """A request that cannot be met. The command line prints its message and no traceback."""


class UnphysicalError(BaconError):
    """These parameters describe no viable universe. A build counts the draw as rejected."""


class SolverError(BaconError):
    """A solver met or made a value that is not finite. That does not make a theory unphysical."""


class OutOfRangeError(BaconError):
    """A parameter lies outside the range of a table or an emulator."""


class DamagedError(BaconError):
    """A stored file is not as it was written."""


class UnservedError(BaconError):
    """A theory does not define what was asked of it, such as distances for a mere boost."""


class UnservedPointError(UnservedError, OutOfRangeError):
    """A quantity cannot be computed for a theory at these parameters, though it may be at others.

    A sampler or a build rejects such a point. A class that has many of them is refused.
    """


POINT_ERRORS = (UnphysicalError, SolverError, OutOfRangeError)
"""The errors that leave one point without a prediction, and say nothing about other points."""


class PluginError(BaconError):
    """A plugin is missing, broken or in conflict with another."""


def require_whole(name: str, value: object, low: int, high: int) -> int:
    """Refuse anything but a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise BaconError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the nearest valid one and the full list."""
    known = list(known)
    by_lower_case = {option.lower(): option for option in reversed(known)}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    choices = ", ".join(dict.fromkeys(known)) or "none"
    return f"Unknown {kind} '{name}'.{hint} Available: {choices}."
