"""The files of public data sets: where they are kept, and how they get there."""

import logging
import os
from pathlib import Path
from typing import Any

import attrs

from bacon_core import registry
from bacon_core.errors import BaconError
from bacon_core.theory.observables import NamedData

log = logging.getLogger("bacon")

_TIMEOUT_SECONDS = 30


def data_folder() -> Path:
    """The folder that BACON_DATA names, or else the user's cache."""
    import pooch

    return Path(os.environ.get("BACON_DATA") or pooch.os_cache("bacon-cosmology")).expanduser()


def fetch(data: NamedData) -> Path:
    """The data folder, once it holds every file of a set of `data`, with the right checksum."""
    import pooch

    folder = data_folder()
    for file in data.files:
        path = folder / file.path
        if path.exists():
            # pooch would download over it, but it may be the user's own.
            if pooch.file_hash(str(path)) != file.sha256:
                raise BaconError(
                    f"{path} is not the published file: its checksum differs. Move it away, and it "
                    f"is downloaded again from {file.url}"
                )
            continue
        try:
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            pooch.retrieve(file.url, file.sha256, path.name, path.parent, downloader=downloader)
            # A download is readable by its owner alone, but a folder of data may be shared.
            path.chmod(path.parent.stat().st_mode & 0o666)
        except (OSError, ValueError) as error:
            missing = (other for other in data.files if not (folder / other.path).exists())
            steps = "".join(f"\n  {other.url}\n    as {folder / other.path}" for other in missing)
            raise BaconError(
                f"Cannot download a file of {data.name} ({_cause(error)}). Set BACON_DATA to a "
                f"folder that has its files, or save:{steps}"
            ) from error
    return folder


def _cause(error: OSError | ValueError) -> str:
    """Why a download failed, in a few words."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.RequestException):
        return "the server could not be reached, or the connection broke"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "its checksum differs"


@attrs.frozen
class DataListing:
    """A named data set: its `name`, `description` and `credit`, and its `missing` files."""

    name: str
    description: str
    credit: str
    missing: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {**attrs.asdict(self), "at_hand": not self.missing}

    def __str__(self) -> str:
        state = (
            f"downloaded on first use, as {', '.join(self.missing)}" if self.missing else "at hand"
        )
        return f"{self.name}: {self.description}\n  {self.credit}\n  It is {state}."


def named_data() -> list[DataListing]:
    """The public data sets that installed plugins offer, and whether their files are at hand."""
    folder = data_folder()
    listings = []
    for data in map(registry.named_data.get, registry.named_data.names()):
        paths = (folder / file.path for file in data.files)
        missing = tuple(str(path) for path in paths if not path.exists())
        listings.append(DataListing(data.name, data.description, data.credit, missing))
    if not listings:
        log.warning(
            "No plugin offers data. In a checkout of BaCoN, run: pip install ./plugins/shear "
            "./plugins/distances"
        )
    return listings
