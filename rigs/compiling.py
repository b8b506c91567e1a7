"""Compiles hot loops with numba, with a disk cache that notices edits in other files."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted


def compiled(signature: str | None = None, **options: Any) -> Callable[[Any], Any]:
    """Return `numba.njit` with these options, cached on disk.

    numba's cache watches only the file that defines a function, although it builds in the
    functions and constants that the file imports. It names cache files after the function, so a
    digest of those imports in the name makes an edit to any of them compile the function again.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ = f"{function.__name__}_{_imports_digest(function)}"
        return numba.njit(signature, cache=True, **options)(function)

    return decorate


def _imports_digest(function: Any) -> str:
    digest = hashlib.blake2b(digest_size=6)
    for name, value in sorted(function.__globals__.items()):
        if is_jitted(value) and value.py_func.__module__ != function.__module__:
            # Its name already holds the digest of its own imports.
            digest.update(value.py_func.__qualname__.encode())
            digest.update(Path(inspect.getfile(value.py_func)).read_bytes())
        elif isinstance(value, np.ndarray):
            digest.update(value.tobytes())
        elif isinstance(value, int | float | complex | tuple | np.generic):
            digest.update(f"{name}={value!r}".encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.hexdigest()
