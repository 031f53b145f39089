"""What datasets and models share on disk: atomic writes, checksums and versioned JSON."""

import hashlib
import io
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
from filelock import FileLock, Timeout

from bacon_core.errors import BaconError, DamagedError

StrPath: TypeAlias = str | PathLike[str]

PARTIAL_SUFFIX = ".partial"
CHECKPOINTS = ".checkpoints"
LOCK_SECONDS = 60
_LOCK = ".lock"


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash at any moment, `path` is either as it was or complete."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise BaconError(
            f"Cannot write {path}: {error.strerror}. Finished work is kept; mend that, then run "
            "the same command again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """`write_atomically` for named `arrays`, as an .npz file."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_atomically(path, buffer.getvalue())


def read_arrays(path: Path) -> dict[str, Any]:
    """Read back the arrays of `write_arrays`. No code is run from the file."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return dict(stored)
    except Exception as error:  # zipfile, zlib and NumPy each have their own ways to object.
        raise DamagedError(f"{path} is missing or damaged: {error}") from error


def write_text(path: Path, text: str) -> None:
    """`write_atomically` for `text`."""
    write_atomically(path, text.encode())


@contextmanager
def locked(folder: Path, wait: bool) -> Iterator[None]:
    """Keep other processes from a `folder`. If one has it, `wait` a while, or else refuse."""
    lock = FileLock(folder / _LOCK, timeout=LOCK_SECONDS if wait else 0)
    try:
        lock.acquire()
    except Timeout as error:
        held = f"has held the lock of {folder} for {LOCK_SECONDS} seconds"
        raise BaconError(
            f"Another run {held if wait else f'is writing in {folder}'}. Finished work is kept. If "
            f"no other run is left, remove {folder / _LOCK} and run the same command again."
        ) from error
    except OSError as error:
        raise BaconError(
            f"Cannot lock {folder}: {error.strerror}. Choose another folder."
        ) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(folder: Path, is_new: bool = False) -> Iterator[None]:
    """Hold an empty `folder` that can be written to, before the work that will fill it.

    If it stays empty, and was made here or `is_new`, it is removed again.
    """
    require_vacant(folder)
    is_new = is_new or not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BaconError(f"Cannot make {folder}: {error.strerror}.") from error
    with locked(folder, wait=False):
        require_vacant(folder)
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and a full folder is to stay.
                (folder / _LOCK).unlink()
                if is_new:
                    folder.rmdir()


@contextmanager
def staged(folder: Path, last: str = "") -> Iterator[Path]:
    """A hidden place to write in, whose entries move to `folder` only once all are written.

    The entry named `last` moves last, so a folder that has it is complete.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", suffix=PARTIAL_SUFFIX, dir=folder) as staging:
        yield Path(staging)
        for entry in sorted(Path(staging).iterdir(), key=lambda path: path.name == last):
            entry.rename(folder / entry.name)


def checksum(arrays: Mapping[str, Any]) -> str:
    """SHA-256 of named arrays."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def fingerprint(content: object) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a JSON document with a checksum of itself."""
    sealed = {**content, "checksum": fingerprint(content)}
    write_atomically(path, (json.dumps(sealed, indent=1) + "\n").encode())


def read_json(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Read back `write_json`'s document, of format `kind` and a version that we know."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != kind:
            raise ValueError(f"its format is {content['format']!r}")
        if content["format_version"] > newest:
            raise BaconError(
                f"{path} has format version {content['format_version']}, newer than version "
                f"{newest}, which this release reads. Upgrade bacon-core."
            )
        if content.pop("checksum") != fingerprint(content):
            raise ValueError("its checksum does not match")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DamagedError(f"{path} is damaged, or is not a {kind}: {error}") from error
    return content


def differences(stored: Any, asked: Any, where: str = "") -> Iterator[str]:
    """Name each place where two JSON values differ."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        for key in {**stored, **asked}:
            yield from differences(stored.get(key), asked.get(key), f"{where}.{key}".lstrip("."))
    elif json.dumps(stored) != json.dumps(asked):
        yield f"{where} is {_brief(stored)} there and {_brief(asked)} here"


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) > 8:
        return f"{len(value)} values from {value[0]:g} to {value[-1]:g}"
    return json.dumps(value)


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, hidden files aside. A folder that does not exist holds nothing."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise BaconError(f"{folder} is a file, where a folder is needed.")
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def require_vacant(folder: Path) -> None:
    """Refuse to write among other work."""
    if entries := visible_entries(folder):
        raise BaconError(
            f"{folder} already holds other files, such as {entries[0].name}. Choose a new folder."
        )


def is_abandoned(folder: Path) -> bool:
    """Whether a `folder` holds checkpoints and no result, and no run is at work in it."""
    if not (folder / CHECKPOINTS).is_dir() or visible_entries(folder):
        return False
    try:
        with locked(folder, wait=False):
            return True
    except BaconError:
        return False
