"""A text file, as the readers of formats see it."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import attrs

from bacon_core.data.files.roles import Column, Role, read_table
from bacon_core.data.files.snapshot import FileContents
from bacon_core.data.files.text_tables import TextTable, decode, parse_table
from bacon_core.errors import BaconError

MAX_FILE_BYTES = 20_000_000
_HEADER_LINES = 80
_FOOTER_LINES = 24


def require_small(size: int, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a `size` in bytes above the `limit`."""
    if size > limit:
        raise BaconError(f"It is larger than the limit of {limit // 10**6} MB.")


def read_bytes(path: Path, only: int) -> bytes:
    """The start of the file at `path`, of `only` so many bytes."""
    try:
        with path.open("rb") as file:
            return file.read(only)
    except OSError as error:
        raise BaconError(f"{error.strerror}.") from error


@attrs.frozen(eq=False)
class TextFile:
    """The `lines` of the file at `path`."""

    path: Path
    lines: list[str]

    @classmethod
    def open(cls, path: Path, limit: int = MAX_FILE_BYTES) -> "TextFile":
        """Read the file at `path`, unless it has more bytes than the `limit`."""
        content = read_bytes(path, only=limit + 1)
        require_small(len(content), limit)
        return cls(path, decode(content))

    @cached_property
    def table(self) -> TextTable:
        """Its numbers."""
        return parse_table(self.lines)

    @cached_property
    def _ends(self) -> str:
        lines = self.lines[:_HEADER_LINES] + self.lines[_HEADER_LINES:][-_FOOTER_LINES:]
        return unicodedata.normalize("NFKC", "\n".join(line[:2000] for line in lines))

    def find(self, pattern: str) -> re.Match[str] | None:
        """Search the first and the last lines for a `pattern`, in any letter case."""
        return re.search(pattern, self._ends, re.I | re.M)

    def number_after(self, label: str, sign: str = "=") -> float | None:
        """The number after the pattern `label` and a `sign` in those lines, if there is one."""
        number = r"-?\d+(?:[.,]\d+)?(?:e[-+]?\d{1,2})?"
        joint = r"[ \t,;|\"]" if sign == " " else rf"\W*{sign}"
        match = self.find(rf"{label}{joint}[\s\[,;\"]*({number})")
        return float(match[1].replace(",", ".")) if match else None

    def read_as(self, name: str, roles: Sequence[Role], skip_rest: bool = False) -> FileContents:
        """The contents of a file of a known format.

        Args:
            name: The format's name.
            roles: The role of each column.
            skip_rest: Whether the file may have further columns, which are then skipped.
        """
        if skip_rest:
            roles = [*roles, *[Role.SKIP] * (self.table.values.shape[1] - len(roles))]
        headings = self.table.headings[-1] if self.table.headings else ()
        if len(headings) != len(roles):
            headings = ("",) * len(roles)
        columns = [Column(role, None, text) for role, text in zip(roles, headings, strict=True)]
        return read_table(self.path, self.table, columns, name)
