"""Parameters as users name them, and the cosmology that they determine."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from bacon_core.errors import BaconError, UnphysicalError, unknown_name
from bacon_core.theory.components import Parameters
from bacon_core.theory.cosmology import (
    COSMOLOGICAL_PARAMETERS,
    NEUTRINO_MASS_PER_OMEGA,
    STAND_INS,
    Cosmology,
    require_usual_unit,
)

T = TypeVar("T")


def _spelling(name: str) -> str:
    """A name without its letter case, except for the case that tells omega from Omega."""
    prefix, dot, parameter = name.rpartition(".")
    folded = parameter.lower()
    if folded.startswith("omega"):
        folded = parameter[0] + folded[1:]
    return prefix.lower() + dot + folded


def _known_name(kind: str, name: str, known: list[str]) -> str:
    if name in known:
        return name
    matches = [option for option in known if _spelling(option) == _spelling(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BaconError(f"'{name}' could be {' or '.join(matches)}. Their letter case differs.")
    for option in known:
        if option.lower() == name.lower():
            raise BaconError(
                f"'{name}' is not '{option}': a small omega is a capital Omega times h^2. Give "
                f"{option}."
            )
    raise BaconError(unknown_name(kind, name, known))


def by_known_names(kind: str, given: Mapping[str, T], known: Iterable[str]) -> dict[str, T]:
    """A user's values under the names that we know. Letter case matters only where it must.

    Args:
        kind: What a name is called in an error, such as "parameter of fr".
        given: The user's names and values.
        known: The names to accept. The stand-ins, such as sigma8, are accepted too.
    """
    options = list(dict.fromkeys([*known, *STAND_INS]))
    result: dict[str, T] = {}
    given_as: dict[str, str] = {}
    for name, value in given.items():
        option = _known_name(kind, name, options)
        determined = STAND_INS.get(option, option)
        if determined in given_as:
            raise BaconError(
                f"{given_as[determined]} and {name} both set {determined}. Give one of them."
            )
        given_as[determined] = name
        result[option] = value
    return result


def with_changes(defaults: Mapping[str, T], changes: Mapping[str, T]) -> dict[str, T]:
    """The `defaults`, in their order, with any `changes` to them.

    A stand-in takes the place of the parameter that it determines, and the other way round.
    """
    replacements = {STAND_INS.get(name, name): name for name in changes}
    names = [replacements.get(STAND_INS.get(name, name), name) for name in defaults]
    return {name: changes[name] if name in changes else defaults[name] for name in names}


def cosmology_of(values: Parameters) -> Cosmology:
    """The cosmology in `values`, which may give omega_b and omega_c in place of the Omegas.

    If sigma8 or S8 stands in for A_s, the result has a nominal A_s, for the caller to rescale.
    """
    for name in ("h", "omega_b"):  # Before they spoil the Omegas that follow from them.
        require_usual_unit(name, values.get(name, 0))
    shared = {name: values[name] for name in COSMOLOGICAL_PARAMETERS if name in values}
    h_squared = values["h"] ** 2
    if h_squared > 0:  # Otherwise `Cosmology` refuses h itself.
        if "omega_b" in values:
            shared["Omega_b"] = values["omega_b"] / h_squared
        if "omega_c" in values:
            omega_nu = values["m_nu"] / NEUTRINO_MASS_PER_OMEGA
            shared["Omega_m"] = shared["Omega_b"] + (values["omega_c"] + omega_nu) / h_squared
        # The user gave neither of these, so a large one is no mistake of units.
        for name, given in (("Omega_b", "omega_b"), ("Omega_m", "omega_c")):
            if given in values and shared[name] > 1:
                raise UnphysicalError(
                    f"{name} = {shared[name]:g} follows from {given} and h, and must be at most 1."
                )
    return Cosmology(**shared)
