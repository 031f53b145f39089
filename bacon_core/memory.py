"""Settings of Python's memory that suit our own processes. A user's program is left alone."""

import atexit
import gc
import os

import numpy as np

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_REUSED_BYTES = 16_000_000


def tune_memory() -> None:
    """Spend less time on managing memory, which otherwise takes a fifth of a short command."""
    # Imports and figures make a million objects that stay, and each collection visits them all.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # TensorFlow would also load Keras 3, which training cannot use.
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    # glibc asks the system anew for every array that is larger than any that it has freed.
    np.empty(_REUSED_BYTES, np.uint8)
