"""Utilities for plugins that add a command or data. They are part of the public plugin API."""

from pathlib import Path

from bacon_core.cli.options import parameters, show
from bacon_core.data.files.matrices import read_matrix
from bacon_core.data.files.text_file import MAX_FILE_BYTES, TextFile
from bacon_core.data.files.text_tables import TextTable, split_unit
from bacon_core.errors import require_whole, unknown_name
from bacon_core.extras import require_tensorflow
from bacon_core.figures import image_path, new_figure, save
from bacon_core.physics.compilation import compiled
from bacon_core.physics.interpolation import resample
from bacon_core.processes import process_pool
from bacon_core.storage import (
    checksum,
    claimed,
    differences,
    locked,
    read_json,
    require_vacant,
    staged,
    write_atomically,
    write_json,
)
from bacon_core.tables import aligned, made_by
from bacon_core.toml_files import parse as read_toml
from bacon_core.toml_files import report_file_errors as blamed_on

__all__ = [
    "TextTable",
    "aligned",
    "blamed_on",
    "checksum",
    "claimed",
    "compiled",
    "differences",
    "image_path",
    "locked",
    "made_by",
    "new_figure",
    "parameters",
    "process_pool",
    "read_json",
    "read_matrix",
    "read_table",
    "read_toml",
    "require_tensorflow",
    "require_vacant",
    "require_whole",
    "resample",
    "save",
    "show",
    "split_unit",
    "staged",
    "unknown_name",
    "write_atomically",
    "write_json",
]


def read_table(path: Path, limit: int = MAX_FILE_BYTES) -> TextTable:
    """Read a table of numbers from a text file.

    The separator, the decimal mark and the encoding are detected automatically.

    Args:
        path: The text file.
        limit: The largest allowed size of the file, in bytes.

    Returns:
        The table. Its attribute `values` contains the numbers, with the shape [row, column], and
        `headings` contains the lines of column headings.

    Raises:
        BaconError: If the file is too large, or does not contain a table.
    """
    return TextFile.open(path, limit).table
