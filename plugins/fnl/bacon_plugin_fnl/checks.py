"""The signs of a network that cheats, or of a calibration that does not hold."""

import math

import attrs

from bacon_plugin_fnl.assessment import Assessment

WHITE_WITHIN = 0.2
B_NG_WITHIN = 0.1
SLOPE_WITHIN = 0.05
# A tolerance is widened by this many standard errors, so that few boxes do not fail by chance.
_SIGMAS = 3


@attrs.frozen
class Check:
    """What was tested, by `name`; whether it `passed`, or None if it could not run; a `detail`."""

    name: str
    passed: bool | None
    detail: str

    def __str__(self) -> str:
        outcome = {True: "ok", False: "FAILED", None: "skipped"}[self.passed]
        return f"  {outcome:8}{self.name}: {self.detail}"


def _is_near_one(value: float, error: float, tolerance: float) -> bool:
    return bool(abs(value - 1) <= max(tolerance, _SIGMAS * error))


def _near_one(name: str, value: float, error: float, tolerance: float, words: str) -> Check:
    passed = _is_near_one(value, error, tolerance)
    return Check(name, passed, f"{words} {value:.3f} +- {error:.3f}; 1 +- {tolerance:g} is allowed")


def _calibration(field: Assessment) -> Check:
    """Whether fitted over true f_NL is 1, from 0 to each other true value."""
    name = "calibration"
    if not field.slopes:
        return Check(name, None, "no set has another f_NL")
    passed = all(_is_near_one(*slope, SLOPE_WITHIN) for slope in field.slopes.values())
    ends = " and ".join(
        f"{slope:.3f} +- {error:.3f} at {truth}" for truth, (slope, error) in field.slopes.items()
    )
    return Check(name, passed, f"fitted over true f_NL: {ends}; 1 +- {SLOPE_WITHIN:g} is allowed")


def _with_other_physics(physics: str, field: Assessment, counts: Assessment | None) -> Check:
    """Whether b_NG holds. If the haloes themselves differ, it must change as their counts' does."""
    name = f"b_NG with {physics}"
    ratio, error = field.b_NG_ratios[physics]
    own = _near_one(name, ratio, error, B_NG_WITHIN, "it is multiplied by")
    if own.passed or counts is None or _is_near_one(*counts.b_NG_ratios[physics], B_NG_WITHIN):
        return own
    of_counts, error_of_counts = counts.b_NG_ratios[physics]
    relative = ratio / of_counts
    relative_error = math.hypot(error, relative * error_of_counts) / abs(of_counts)
    words = (
        "these are other haloes, so calibrate on haloes like your data's. It is multiplied by "
        f"{ratio:.2f}, and that of their counts by {of_counts:.2f}. The ratio of the two is"
    )
    return _near_one(name, relative, relative_error, B_NG_WITHIN, words)


def checks_of(
    field: Assessment, beyond: tuple[float, float], bound: float, counts: Assessment | None
) -> list[Check]:
    """The checks of one `field`.

    Args:
        field: Its assessment.
        beyond: Its least N/b_NG^2 in any band of k, and the error of that.
        bound: The N/b_NG^2 of all the information in the initial modes: half a particle's volume.
        counts: The assessment of halo counts, if the field is made of haloes.
    """
    merit, error = field.merit
    ratio = field.merit_to_k_max[0] / merit
    least, least_error = min(field.merit, beyond)
    zero, zero_error = field.recovered["0"]
    checks = [
        _near_one(
            "white noise",
            ratio,
            ratio * error / merit,
            WHITE_WITHIN,
            "all the fitted modes over the longest:",
        ),
        Check(
            "information bound",
            bool(least + _SIGMAS * least_error >= bound),
            f"N/b_NG^2 is {least:.4g} at its least, and no field can go below {bound:.4g}",
        ),
        Check(
            "zero is zero",
            bool(abs(zero) <= _SIGMAS * zero_error),
            f"Gaussian boxes give f_NL = {zero:.3g} +- {zero_error:.2g}",
        ),
        _calibration(field),
    ]
    checks += [_with_other_physics(physics, field, counts) for physics in field.b_NG_ratios]
    if not field.b_NG_ratios:
        checks.append(Check("b_NG with another solver", None, "no pairs have another physics"))
    return checks
