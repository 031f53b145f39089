"""Find the table of numbers in a text file that a program, a person or a spreadsheet wrote."""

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
    """A table of numbers from a text file, together with the text above it.

    Attributes:
        values: The numbers, with shape [row, column]. A cell that is not a number is NaN.
        lines: The line number of each row in the file, counting from 1, or None if the table did
            not come from text.
        preamble: The lines above the numbers.
        headings: The lines of the preamble that have one cell for each column, split into cells.
        empty: The headings of the columns that contain no numbers. These columns are left out of
            `values`.
    """

    values: Array
    lines: Array | None = None
    preamble: tuple[str, ...] = ()
    headings: tuple[tuple[str, ...], ...] = ()
    empty: tuple[str, ...] = ()

    def heading_with(self, *names: str) -> list[str] | None:
        """Find the line of headings that contains all the given column names.

        Args:
            *names: The names to look for, in lower case. Units in the headings are ignored.

        Returns:
            The cells of the first line that has all the names, or None if there is no such line.

        Raises:
            BaconError: If a line between the headings and the table consists mostly of numbers.
                Such a line is probably a row of data with a mistake in it.
        """
        for index, heading in enumerate(self.headings):
            if set(names) <= {split_unit(cell)[0].lower() for cell in heading}:
                for row in self.headings[index + 1 :]:
                    # A line of nothing but numbers is a row that was made into a comment.
                    numbers = sum(bool(_COMMA_NUMBER.fullmatch(cell)) for cell in row)
                    if len(row) / 2 < numbers < len(row):
                        raise BaconError(
                            "The first row of the table contains something that is not a number: "
                            f"{' '.join(row)!r}. Correct or remove that row."
                        )
                return list(heading)
        return None


def is_comment(line: str) -> bool:
    """Return True if `line` is a comment. A spreadsheet error such as #N/A is not a comment."""
    return bool(_COMMENT.match(line)) and not _STARTS_WITH_NUMBER.match(line)


def split_unit(heading: str) -> tuple[str, str]:
    """Split a column heading into its name and its unit.

    Args:
        heading: The heading, such as "mass [Msun/h]". The unit is in round or square brackets.

    Returns:
        The name, with spaces replaced by underscores, and the unit without its brackets. The unit
        is an empty string if the heading has none.
    """
    name, _, unit = re.sub(r"[\[(]", "(", heading).partition("(")
    return "_".join(name.split()), unit.rstrip(" ])")


@attrs.frozen
class Dialect:
    """The way in which a text table separates its cells and writes its numbers.

    Attributes:
        separator: The character between cells, or None for white space.
        decimal_comma: True if the decimal mark is a comma.
    """

    separator: str | None
    decimal_comma: bool

    @classmethod
    def of(cls, rows: list[str]) -> "Dialect":
        """Return the dialect of a table, judging by a sample of its `rows`.

        The first quarter of the rows is not sampled, because it may contain titles.
        """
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
        # Tabs that are mixed with spaces to align the columns are treated as ordinary white space.
        padded = separator == "\t" and np.isnan([dialect.number(c) for c in cells if c]).any()
        return attrs.evolve(dialect, separator=None) if padded and " " in line else dialect

    def split(self, line: str) -> list[str]:
        """Split a `line` into its cells."""
        if self.separator is None:
            return line.split()
        try:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise BaconError(
                f"The file could not be read as a table of numbers: {error}."
            ) from error
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float:
        """Return the number in a `cell`, or NaN. Any imaginary part is dropped."""
        if not self.decimal_comma:
            try:
                return float(cell)
            except ValueError:
                pass
        # numpy puts a complex number in brackets. Around a real number they may mean a minus sign.
        cell = _IMAGINARY_PART.sub("", cell.strip("()") if "j" in cell else cell)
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
        """Split a `line` of headings into cells, keeping units and "z = 0.1" in one piece."""
        line = _COMMENT.sub("", line, count=1) if _COMMENT.match(line) else line
        if self.separator is not None and self.separator in line:
            return self.split(line)
        line = re.sub(r"\s*=\s*", "=", line)
        line = re.sub(r"\[[^]]*]|\([^)]*\)", lambda unit: unit[0].replace(" ", "*"), line)
        return re.sub(r"\s+(?=[\[(])", "", line).split()


def decode(content: bytes) -> list[str]:
    """Decode the `content` of a file and return its lines.

    Latin-1 is among the encodings tried. It accepts any byte, so a comment in an unknown encoding
    does not prevent the table from being read.
    """
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=1.0).best()
    return re.split(r"\r\n|\r|\n", str(text or ""))


def parse_table(lines: list[str]) -> TextTable:
    """Return the table of numbers in the `lines` of a file, with the text above the table."""
    numeric = {
        index: line.partition("#")[0] if " #" in line or "\t# " in line else line
        for index, line in enumerate(lines)
        if _STARTS_WITH_NUMBER.match(line)
    }
    if not numeric:
        raise BaconError("The file contains no rows of numbers.")
    dialect = Dialect.of(list(numeric.values()))
    cells = {index: dialect.split(line) for index, line in numeric.items()}
    width = Counter(map(len, cells.values())).most_common(1)[0][0]
    rows = {index: _row(dialect, row, width) for index, row in cells.items()}
    # A title may begin with a digit, but unlike a row of data it continues with words.
    first = next((i for i in rows if _is_row(rows[i], cells[i], width)), None)
    if first is None:
        raise BaconError("The file contains no table of numbers with at least two columns.")
    last = max(i for i in rows if _is_row(rows[i], cells[i], width))
    if first and _is_spoiled_row(dialect, lines[first - 1], rows[first]):
        raise BaconError(
            f"Line {first} is not a row of numbers: {lines[first - 1][:40]!r}. Correct the line, "
            "or start it with # to make it a comment."
        )
    preamble = tuple(line for line in lines[:first] if line.strip(' \t,;|"'))
    headings = [dialect.heading(line) for line in preamble]

    for index in range(first, last):
        line = lines[index]
        harmless = index in rows or line in preamble or _COMMENT.match(line)
        if not harmless and line.strip(' \t,;|"\ufeff'):
            raise BaconError(
                f"Line {index + 1} is not a row of numbers: {line[:40]!r}. Correct the line, or "
                "start it with # to make it a comment."
            )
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
        # We cannot tell which cell is missing or extra, so only the first cell is kept.
        cells = [*cells[:1], *[""] * (width - 1)]
    return [dialect.number(cell) for cell in cells]


def _is_row(values: list[float], cells: list[str], width: int) -> bool:
    numbers = sum(value == value for value in values)
    words = re.search(r"\b(?!nan|inf|null|none)[a-z]{3}", " ".join(cells), re.I)
    return numbers >= 2 or (numbers == 1 and min(width, len(cells)) > 1 and not words)


def _is_spoiled_row(dialect: Dialect, line: str, below: list[float]) -> bool:
    """Return True if the `line` above a table is really a row of data with a word in front."""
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
