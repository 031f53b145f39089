"""Opens either kind of dataset."""

from pathlib import Path

import attrs
import numpy as np
from numpy.typing import NDArray

from bacon_core.data.files.options import FileOptions
from bacon_core.datasets.dataset import Dataset, StoredDataset, prescription_index
from bacon_core.datasets.shards import list_shards
from bacon_core.datasets.store import MANIFEST
from bacon_core.datasets.text_folder import TextFolder
from bacon_core.errors import BaconError
from bacon_core.storage import StrPath
from bacon_core.theory.arrays import Array


def open_dataset(dataset: StrPath, file_options: FileOptions | None = None) -> Dataset:
    """A dataset of ours, or a folder of class folders. No spectrum is read yet."""
    folder = Path(dataset)
    if not folder.exists():
        raise BaconError(f"There is no dataset at {folder}.")
    options = file_options or FileOptions()
    if not ((folder / MANIFEST).exists() or list_shards(folder)):
        return TextFolder.open(folder, options)
    if options.grid or options.particles or options.k_max:
        raise BaconError(
            f"--grid, --particles and --k-max describe text files, and {folder} holds none."
        )
    return StoredDataset.open(folder)


@attrs.frozen(eq=False)
class DatasetArrays:
    """`power[spectrum, z, k]` in (Mpc/h)^3, with the class name of each spectrum in `labels`.

    `power` = `twin` x `boost`; folders of text files have neither. A parameter is NaN for the
    classes that lack it.
    """

    k: Array
    z: Array
    labels: NDArray[np.str_]
    power: Array
    twin: Array | None
    boost: Array | None
    parameters: dict[str, Array]


def load_dataset(
    dataset: StrPath, prescription: str | None = None, file_options: FileOptions | None = None
) -> DatasetArrays:
    """A whole dataset as NumPy arrays.

    Args:
        dataset: A folder from `build_dataset`, or one with a folder of spectrum files per class.
        prescription: One of the dataset's; by default its first.
        file_options: What the files of a folder do not say for themselves.
    """
    opened = open_dataset(dataset, file_options)
    binning = opened.own_binning()
    index = prescription_index(opened, prescription)
    labels = np.repeat(list(opened.sizes), list(opened.sizes.values()))
    power = np.empty((len(labels), len(binning.z), len(binning.k)), np.float32)
    boost = np.empty_like(power) if isinstance(opened, StoredDataset) else None
    parameters: dict[str, Array] = {}
    for name, size in opened.sizes.items():
        draws = opened.read(name, binning, 0, size)
        rows = labels == name
        power[rows] = draws.power[:, index]
        if boost is not None and draws.boost is not None:
            boost[rows] = np.broadcast_to(draws.boost, draws.power.shape)[:, index]
        for key, values in draws.parameters.items():
            parameters.setdefault(key, np.full(len(labels), np.nan))[rows] = values
    twin = None if boost is None else power / boost
    return DatasetArrays(binning.k, binning.z, labels, power, twin, boost, parameters)
