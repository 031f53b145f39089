"""Redshifts and scale factors, as people write them in headings, comments and file names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bacon_core.errors import BaconError

NUMBER = r"(?:\d*\.|\d+p)\d+(?:e[-+]?\d+)?|\d+\.?"
LAST_SCALE_FACTOR = 1.05
"""A simulation's last step may end a little beyond a = 1."""

# After "=" a minus is a sign. Elsewhere it is a hyphen, unless the number is close to zero.
_SIGN = r"(?:(?<==)-|(?<==[ *])-|-(?=0[.p]00))?"
_START = r"(?<![a-z])(?:pk?|pnl|dp|err)?"
_Z = r"z(?:_?(?:eff|mean|mid|bin|snap|out))?|redshifts?"
_A = r"a(?:_?expn?)?|(?:scale|expansion)[ _*-]?factors?"
# In running text, a lone "a" is a scale factor only before "=" or ":".
_IN_TEXT = rf"{_START}(?:(?P<z>{_Z})|(?:{_A})(?<![ \t]a)(?<!^a)|(?:{_A})(?=[\s*]*[=:]))"
_LABEL = re.compile(rf"{_IN_TEXT}[\s*]*[=_:(]?[\s*]*(?P<value>{_SIGN}(?:{NUMBER}))", re.I)
_LIST = re.compile(
    rf"{_IN_TEXT}(?![a-z])[^\d\n]{{0,12}}"
    rf"(?P<values>(?:(?:{NUMBER})(?:[\s,;]+|$|(?=[])]))(?:and )?)+)",
    re.I,
)
_IN_HEADING = re.compile(
    rf"(?:(?<![a-z])|(?<=\bp)|(?<=\bpk)|(?<=\bpnl)|(?<=\bdp)|(?<=\berr))"
    rf"(?:(?P<z>{_Z})|{_A})[\s*]*[=_:(]?[\s*]*(?P<value>{_SIGN}(?:{NUMBER}))",
    re.I,
)
_IN_NAME = re.compile(
    r"(?:(?<![a-z])|(?<=\bpk))"
    rf"(?:(?P<z>z[=_]?|redshift[=_])|a[=_]?(?=[01][.p]\d))(?P<value>{_SIGN}\d+(?:[.p]\d+)?)",
    re.I,
)
_LONGEST_LINE = 2000


def to_number(text: str) -> float:
    """The number in `text`, where a "p" may stand for the decimal point."""
    return float(text.lower().replace("p", "."))


def redshift_of(a: float) -> float:
    """z = 1/a - 1, without the rounding that a scale factor `a` printed to four decimals leaves."""
    if not 0 < a <= LAST_SCALE_FACTOR:
        raise BaconError(f"It gives a scale factor of {a:g}; one from 0 to 1 is needed.")
    z = 1 / a - 1
    return round(z, 2) if abs(1 / (1 + round(z, 2)) - a) < 5e-5 else round(z, 5)


def lacks_its_point(text: str) -> bool:
    """Whether a number's `text`, such as "05", has a leading zero and no decimal point."""
    return bool(re.fullmatch(r"0+[1-9]\d*", text))


def _redshift(match: re.Match[str], text: str) -> float:
    if not match["z"]:
        return redshift_of(to_number(text))
    return float(f"0.{text[1:]}") if lacks_its_point(text) else to_number(text)


def _unclear(matches: Iterable[re.Match[str] | None]) -> re.Match[str] | None:
    """The first label among the `matches` whose redshift is ambiguous, if there is one.

    The label z05 may mean 0.5, or 5 with a leading zero. Beside z1 or z025 it means 0.5, because
    padded numbers would all have one length. Beside z00 or z10, or alone, it is ambiguous.
    """
    whole = [match for match in matches if match and match["z"] and match["value"].isdecimal()]
    texts = [match["value"] for match in whole]
    uneven = len(set(map(len, texts))) > 1
    if uneven and all(len(text) == 1 or text[0] == "0" for text in texts):
        return None
    return next((match for match in whole if lacks_its_point(match["value"])), None)


def _refusal(label: re.Match[str]) -> BaconError:
    text = label["value"]
    return BaconError(
        f"Its label '{label[0]}' has no decimal point, so it may mean z = 0.{text[1:]} or "
        f"{int(text)}. Write the point, or give the redshifts in their order with --redshifts."
    )


def _unclear_among(texts: Sequence[str]) -> re.Match[str] | None:
    return _unclear(match for text in texts for match in _IN_HEADING.finditer(text[:_LONGEST_LINE]))


def require_clear_labels(texts: Sequence[str]) -> None:
    """Refuse the `texts` of a file's headings or comments if they hold an ambiguous redshift."""
    if label := _unclear_among(texts):
        raise _refusal(label)


def without_unclear_labels(texts: Sequence[str], redshifts_declared: bool) -> list[str]:
    """The `texts` of a file's headings or comments, with no redshift that could be misread.

    An ambiguous redshift is refused, unless the user has declared the file's redshifts. In that
    case every label is removed, and a heading that was only a label becomes P.
    """
    if not redshifts_declared:
        require_clear_labels(texts)
    elif _unclear_among(texts):
        return [_IN_HEADING.sub("", text[:_LONGEST_LINE]) or "P" for text in texts]
    return list(texts)


def split_heading(heading: str) -> tuple[str, float | None]:
    """A column's `heading` without a label such as "z=0.1" or "a=0.5", and that redshift."""
    match = _IN_HEADING.search(heading)
    if match is None:
        return heading, None
    rest = f"{heading[: match.start()]} {heading[match.end() :]}"
    return rest, _redshift(match, match["value"])


def redshifts_above(preamble: Sequence[str], count: int) -> list[float] | None:
    """The redshifts in the last line of a `preamble` that gives `count` of them.

    A line about the initial conditions is passed over.
    """
    for whole_line in reversed(preamble):
        line = whole_line[:_LONGEST_LINE]
        if re.search(r"initial|start", line, re.I):
            continue
        labels = [(match, match["value"]) for match in _LABEL.finditer(line)]
        lists = (
            [(match, text) for text in re.findall(NUMBER, match["values"], re.I)]
            for match in _LIST.finditer(line)
        )
        only_redshifts = [label for label in labels if label[0]["z"]]
        for found in (only_redshifts, labels, *lists):
            if len(found) == count and all(_can_be_a_time(*label) for label in found):
                return [_redshift(match, text) for match, text in found]
    return None


def _can_be_a_time(match: re.Match[str], text: str) -> bool:
    return bool(match["z"]) or 0 < to_number(text) <= LAST_SCALE_FACTOR


def without_redshift(path: Path) -> str:
    """A `path` without the labels, such as z0.5, in its name and in its folder's."""
    return str(path.parent.parent / _IN_NAME.sub("", f"{path.parent.name}/{path.name}").lstrip("/"))


def _labels_in_names(paths: Sequence[Path]) -> list[re.Match[str] | None]:
    matches = [_IN_NAME.search(path.name) for path in paths]
    if not any(matches) and len({path.parent for path in paths}) == len(paths):
        return [_IN_NAME.search(path.parent.name) for path in paths]
    return matches


def require_clear_names(paths: Sequence[Path]) -> None:
    """Refuse the `paths` of one spectrum's files if the redshifts in their names are ambiguous."""
    if label := _unclear(_labels_in_names(paths)):
        raise _refusal(label)


def redshifts_in_names(paths: Sequence[Path]) -> list[float | None]:
    """The redshift in the name of each of one spectrum's files, or else in its own folder's.

    CLASS's z1, z2, ... count files. So whole numbers are redshifts only after "=", or beside a
    name that has a zero or a fraction.
    """
    matches = _labels_in_names(paths)
    texts = [match["value"] for match in matches if match]
    proven = any("=" in match[0] for match in matches if match) or any(
        not text.isdecimal() or text == "0" or lacks_its_point(text) for text in texts
    )
    if not proven or _unclear(matches):
        return [None] * len(paths)
    return [match and _redshift(match, match["value"]) for match in matches]


def redshift_ending_name(path: Path) -> float | None:
    """The redshift of a file whose `path` ends in a bare scale factor, as in pk_0.5000.txt."""
    match = re.search(r"[-_](\d\.\d{4}(?:e-\d\d)?)$", path.stem)
    return redshift_of(float(match[1])) if match and not _IN_NAME.search(path.name) else None


def are_counters(values: Sequence[float]) -> bool:
    """Whether `values` such as 1, 2, 3, 4 number the columns. No spectrum here reaches z = 3."""
    start = values[0]
    return max(values) >= 3 and list(values) == [start + i for i in range(len(values))]
