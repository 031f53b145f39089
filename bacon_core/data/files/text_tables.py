"""Finds the table of numbers in a text file, as people and spreadsheets save it."""

import csv
import re
from collections import Counter

import attrs
import numpy as np
from charset_normalizer import from_bytes

from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array

_STARTS_WITH_NUMBER = re.compile(
    r"""[\s,;|"']*[-+]?([.,]?\d|(nan|inf|infinity|#?n/?a)\b|#(div/0|value|ref|num|null)!|#name\?)""",
    re.I,
)
_COMMA_NUMBER = re.compile(r"[-+]?[\d.]+(,\d+)?([eEdD][-+]?\d+)?")
_COMMENT = re.compile(r"""[\s"]*(#|%|!|//)""")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '\u00a0\u202f]\d{3})+")
_IMAGINARY_PART = re.compile(r"(?<=[\dn.])[-+](?:nan|[\d.]+(?:e[-+]?\d+)?)j$")
_FORTRAN = str.maketrans("dD\u2212", "ee-")


@attrs.frozen(eq=False)
class TextTable:
    """`values[row, column]`, NaN where a cell is no number, and each row's line in the file.

    `preamble` holds the lines above the numbers. `headings` holds those of them that have one
    cell per column, split into cells. `empty` has the headings of columns without numbers, which
    are left out.
    """

    values: Array
    lines: Array | None = None
    preamble: tuple[str, ...] = ()
    headings: tuple[tuple[str, ...], ...] = ()
    empty: tuple[str, ...] = ()

    def heading_with(self, *names: str) -> list[str] | None:
        """The heading that has all these lower-case `names`, whatever units follow them.

        A row of mostly numbers below it is a spoiled row of data, and is refused.
        """
        for index, heading in enumerate(self.headings):
            if set(names) <= {split_unit(cell)[0].lower() for cell in heading}:
                for row in self.headings[index + 1 :]:
                    if 2 * sum(bool(_COMMA_NUMBER.fullmatch(cell)) for cell in row) > len(row):
                        raise BaconError(f"Its first row is not all numbers: {' '.join(row)!r}.")
                return list(heading)
        return None


def is_comment(line: str) -> bool:
    """Whether a `line` begins with a comment's mark, and not with a spreadsheet's #N/A."""
    return bool(_COMMENT.match(line)) and not _STARTS_WITH_NUMBER.match(line)


def split_unit(heading: str) -> tuple[str, str]:
    """The name in a column's `heading`, with _ for any space; and what follows it in brackets."""
    name, _, unit = re.sub(r"[\[(]", "(", heading).partition("(")
    return "_".join(name.split()), unit.rstrip(" ])")


@attrs.frozen
class Dialect:
    """How a table is written: its `separator`, or None for spaces, and its decimal mark."""

    separator: str | None
    decimal_comma: bool

    @classmethod
    def of(cls, rows: list[str]) -> "Dialect":
        """Judge by a sample of the `rows`. The first quarter is left out, as it may hold titles."""
        samples = rows[len(rows) // 4 :: max(1, len(rows) // 16)]
        line = samples[len(samples) // 2].strip()
        separator = next((mark for mark in ";\t|" if mark in line.strip("|")), None)
        words = line.split()
        spaced_numbers = len(words) > 1 and all(
            _COMMA_NUMBER.fullmatch(word) for word in words if "," in word
        )
        if separator is None and "," in line and not spaced_numbers:
            separator = ","
        cells = [cell for sample in samples for cell in cls(separator, False).split(sample)]
        last_marks = Counter(marks[-1] for cell in cells if (marks := re.findall("[.,]", cell)))
        dialect = cls(separator, last_marks[","] > last_marks["."])
        # Tabs that merely pad, among spaces, are white space like any other.
        padded = separator == "\t" and np.isnan([dialect.number(c) for c in cells if c]).any()
        return attrs.evolve(dialect, separator=None) if padded and " " in line else dialect

    def split(self, line: str) -> list[str]:
        if self.separator is None:
            return line.split()
        try:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise BaconError(f"It is not a table of numbers: {error}.") from error
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float:
        if not self.decimal_comma:
            try:
                return float(cell)
            except ValueError:
                pass
        cell = _IMAGINARY_PART.sub("", cell.strip("()"))
        mark = "," if self.decimal_comma else "."
        whole, _, fraction = cell.strip("\"'").translate(_FORTRAN).partition(mark)
        if _GROUPED.fullmatch(whole):
            whole = re.sub(r"[^-+\d]", "", whole)
        elif "." in whole:
            return np.nan
        try:
            return float(f"{whole}.{fraction}" if fraction else whole)
        except ValueError:
            return np.nan

    def heading(self, line: str) -> list[str]:
        """A heading's cells. Between spaces, units and "z = 0.1" stay with their name."""
        line = _COMMENT.sub("", line, count=1) if _COMMENT.match(line) else line
        if self.separator is not None and self.separator in line:
            return self.split(line)
        line = re.sub(r"\s*=\s*", "=", line)
        line = re.sub(r"\[[^]]*]|\([^)]*\)", lambda unit: unit[0].replace(" ", "*"), line)
        return re.sub(r"\s+(?=[\[(])", "", line).split()


def decode(content: bytes) -> list[str]:
    """The lines of a file's `content`. Latin-1 takes any byte, so no comment can hide a table."""
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=1.0).best()
    return re.split(r"\r\n|\r|\n", str(text or ""))


def parse_table(lines: list[str]) -> TextTable:
    """The numbers in the `lines` of a file, with what stands above them."""
    numeric = {
        index: line.partition("#")[0] if " #" in line or "\t# " in line else line
        for index, line in enumerate(lines)
        if _STARTS_WITH_NUMBER.match(line)
    }
    if not numeric:
        raise BaconError("It holds no rows of numbers.")
    dialect = Dialect.of(list(numeric.values()))
    cells = {index: dialect.split(line) for index, line in numeric.items()}
    width = Counter(map(len, cells.values())).most_common(1)[0][0]
    rows = {index: _row(dialect, row, width) for index, row in cells.items()}
    # A title may begin with a digit, but has words where a row has numbers.
    first = next((i for i in rows if _is_row(rows[i], cells[i], width)), None)
    if first is None:
        raise BaconError("It holds no table: k and P need a column each.")
    last = max(i for i in rows if _is_row(rows[i], cells[i], width))
    if first and _is_spoiled_row(dialect, lines[first - 1], rows[first]):
        raise BaconError(f"Line {first} is not a row of numbers: {lines[first - 1][:40]!r}.")
    preamble = tuple(line for line in lines[:first] if line.strip(' \t,;|"'))
    headings = [dialect.heading(line) for line in preamble]

    for index in range(first, last):
        line = lines[index]
        harmless = index in rows or line in preamble or _COMMENT.match(line)
        if not harmless and line.strip(' \t,;|"\ufeff'):
            raise BaconError(f"Line {index + 1} is not a row of numbers: {line[:40]!r}.")
    kept = [index for index in rows if first <= index <= last]
    values = np.array([rows[index] for index in kept])
    used = ~np.isnan(values).all(axis=0)
    aligned = (_aligned(heading, used) for heading in headings)
    full = [heading for heading in headings if len(heading) == width][-1:]
    empty = tuple(cell for heading in full for cell in np.array(heading)[~used].tolist() if cell)
    lines_kept = np.array(kept) + 1
    return TextTable(values[:, used], lines_kept, preamble, tuple(filter(None, aligned)), empty)


def _row(dialect: Dialect, cells: list[str], width: int) -> list[float]:
    if len(cells) > width and sum(map(bool, cells)) == width:
        cells = [cell for cell in cells if cell]
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    if len(cells) != width:
        # There is no telling which cell is missing or extra.
        cells = [*cells[:1], *[""] * (width - 1)]
    return [dialect.number(cell) for cell in cells]


def _is_row(values: list[float], cells: list[str], width: int) -> bool:
    numbers = sum(value == value for value in values)
    words = re.search(r"\b(?!nan|inf|null|none)[a-z]{3}", " ".join(cells), re.I)
    return numbers >= 2 or (numbers == 1 and min(width, len(cells)) > 1 and not words)


def _is_spoiled_row(dialect: Dialect, line: str, below: list[float]) -> bool:
    """Whether the `line` above a table is its first row with a word in front, and no heading."""
    cells = dialect.split(line)
    count = len(below) - 1
    if _COMMENT.match(line) or not re.search(r"\d", " ".join(cells[:-count])):
        return False
    return np.allclose([dialect.number(cell) for cell in cells[-count:]], below[1:], 0.5, 0)


def _aligned(heading: list[str], used: Array) -> tuple[str, ...]:
    if len(heading) == len(used):
        return tuple(cell for cell, keep in zip(heading, used, strict=True) if keep)
    named = tuple(cell for cell in heading if cell)
    return named if len(named) == used.sum() else ()
