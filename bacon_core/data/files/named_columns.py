"""Tables whose columns are found by their headings, and may hold words, such as a catalogue's."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from bacon_core.data.files.matrices import is_numpy_file, only_array
from bacon_core.data.files.text_file import TextFile
from bacon_core.data.files.text_tables import Dialect, is_comment, split_unit
from bacon_core.errors import BaconError
from bacon_core.theory.arrays import Array


def _plain(heading: str) -> str:
    """A `heading` without its unit, its letter case and its punctuation."""
    return re.sub(r"[\W_]", "", split_unit(heading.lstrip("[("))[0].lower())


@attrs.frozen(eq=False)
class NamedColumns:
    """The cells of a table.

    Attributes:
        headings: The words above each column. A table may have none.
        rows: The cells of each row, as text.
        places: The words for where each row stands in the file.
        dialect: How the file writes its numbers.
    """

    headings: Sequence[str]
    rows: list[list[str]]
    places: Sequence[str]
    dialect: Dialect

    @classmethod
    def open(cls, path: Path) -> "NamedColumns":
        """Read the text or NumPy file at `path`. A lone row of numbers is taken as one column."""
        if is_numpy_file(path):
            array = np.atleast_1d(only_array(path).squeeze())
            rows = [list(map(repr, np.ravel(row).tolist())) for row in array]
            return cls((), rows, [f"row {n + 1}" for n in range(len(rows))], Dialect(None, False))
        table = _from_lines(TextFile.open(path).lines)
        if len(table.rows) > 1 or table.headings:
            return table
        (cells,) = table.rows
        return cls((), [[cell] for cell in cells], [*table.places] * len(cells), table.dialect)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def find(self, names: Sequence[str]) -> int | None:
        """The column under the first of these `names` that is a heading; None if none is."""
        headings = [_plain(heading) for heading in self.headings]
        for name in names:
            # Letter case matters only where it tells two columns apart.
            if name in self.headings and headings.count(_plain(name)) > 1:
                return self.headings.index(name)
            if headings.count(_plain(name)) > 1:
                raise BaconError(f"Two of its columns have the heading {name}.")
            if _plain(name) in headings:
                return headings.index(_plain(name))
        return None

    def words(self, column: int) -> Array:
        """The cells of a `column`, as text."""
        return np.array([row[column].strip("\"'") for row in self.rows])

    def numbers(self, column: int) -> Array:
        """The numbers in a `column`. A cell that is no finite number is refused."""
        values = np.array([self.dialect.number(row[column]) for row in self.rows])
        if (bad := ~np.isfinite(values)).any():
            row = int(bad.argmax())
            raise BaconError(
                f"Column {column + 1} has {self.rows[row][column]!r} on {self.places[row]}, "
                "which is not a finite number."
            )
        return values


def _from_lines(lines: list[str]) -> NamedColumns:
    filled = {n: line for n, line in enumerate(lines, 1) if line.strip(' \t,;|"\ufeff')}
    body = {
        number: re.split(r"\s#\s", line)[0].strip(" ")
        for number, line in filled.items()
        if not is_comment(line)
    }
    with_digits = [line for line in body.values() if re.search(r"\d", line)]
    if not with_digits:
        raise BaconError("It holds no rows of numbers.")
    dialect = Dialect.of(with_digits)
    cells = {number: dialect.split(line) for number, line in body.items()}
    counts = {n: sum(not np.isnan(dialect.number(cell)) for cell in cells[n]) for n in cells}
    shapes = Counter((counts[n], len(cells[n])) for n in reversed(cells) if counts[n])
    if not shapes:
        raise BaconError("It holds no rows of numbers.")
    (numbers, width), _ = shapes.most_common(1)[0]

    def is_spoiled_row(number: int) -> bool:
        """Whether a line beside the table is a row with a fault, and no title or footnote."""
        if number not in cells:
            return False
        is_missing = bool(re.fullmatch(r"\W*(nan|n/?a)\W*", body[number], re.I))
        is_as_wide = counts[number] > 0 and len(cells[number]) == width
        return is_missing or is_as_wide or 2 * counts[number] > len(cells[number])

    whole = [number for number in cells if (counts[number], len(cells[number])) == (numbers, width)]
    upwards = (number for number in reversed(filled) if number < whole[0])
    first = min(itertools.takewhile(is_spoiled_row, upwards), default=whole[0])
    last = max(number for number in cells if number == whole[-1] or is_spoiled_row(number))
    kept = [number for number in cells if first <= number <= last]
    for number in kept:
        if len(cells[number]) != width:
            raise BaconError(
                f"Line {number} has {len(cells[number])} cells where other rows have {width}: "
                f"{body[number][:40]!r}."
            )
    above = [_headings(dialect, line) for number, line in filled.items() if number < first]
    aligned = (_aligned(own, width) for own in reversed(above))
    fitting = [own for own in aligned if len(own) == width]
    # A line of units below the headings has fewer words than they have.
    headings = max(fitting, key=lambda own: sum(cell[:1].isalpha() for cell in own), default=[])
    rows = [cells[number] for number in kept]
    return NamedColumns(headings, rows, [f"line {number}" for number in kept], dialect)


def _aligned(headings: list[str], width: int) -> list[str]:
    """The `headings` without those that certainly stand above none of the `width` columns."""
    if len(headings) == width + 1 and headings[0].endswith(":"):  # As in "Columns: z mu".
        return headings[1:]
    # The supernova tables of CosmoMC and Cobaya head a last column that their rows lack.
    return headings[:width] if headings[:3] == ["name", "zcmb", "zhel"] else headings


def _headings(dialect: Dialect, line: str) -> list[str]:
    """The cells of a `line` of headings, which may each stand in square brackets."""
    if re.fullmatch(r"\W*?(\[[^][]*\][\s,;]*)+", line[:2000]):
        return re.findall(r"\[([^][]*)\]", line)
    return [cell.strip("\"'") for cell in dialect.heading(line)]
