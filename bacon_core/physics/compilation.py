"""Compilation of the solvers' inner loops, with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

T = TypeVar("T")

# Fused multiplications and reciprocals change only the last digit, and leave NaN and inf alone.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp"}}

unsigned: Any = numba.uint64
"""Makes an index unsigned, which spares compiled code a test for a negative one at each use."""


def compiled(function: Callable[..., T]) -> Callable[..., T]:
    """Compile `function` on its first call, and keep the machine code on disk if possible.

    A division by zero gives inf, as in NumPy, which the pipeline then reports.

    Numba recompiles a function only when its own file changes. After editing a constant that
    compiled code imports from another file, delete the `__pycache__` folders.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written.
        return numba.njit(**_OPTIONS)(function)
