"""Compiles hot loops with numba, with a disk cache that notices edits in other files."""

import gc
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

log = logging.getLogger(__name__)


def compiled(signature: str | None = None, **options: Any) -> Callable[[Any], Any]:
    """Return `numba.njit` with these options, cached on disk.

    numba's cache watches only the file that defines a function, although it builds in the
    functions and constants that the file imports. It names cache files after the function, so a
    digest of those imports in the name makes an edit to any of them compile the function again.

    A user's first run waits for the compiler, so keep a kernel to plain loops over arrays that
    Python allocates. Assigning one array to a slice of another takes 3 s to compile, a reduction
    such as `sum` up to 2 s, and each array expression or `np.zeros` a few tenths of a second. For
    a helper that is called in several places, `forceinline=True` costs less than `inline`.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ = f"{function.__name__}_{_imports_digest(function)}"
        kernel = numba.njit(signature, cache=True, **options)(function)
        if is_jitted(kernel):  # It is not under NUMBA_DISABLE_JIT.
            _compile_by_type(kernel)
        return kernel

    return decorate


def _compile_by_type(kernel: Any) -> None:
    """Keep numba from compiling a kernel again for each constant that another one passes to it."""
    for_types = kernel.get_call_template
    kernel.get_call_template = lambda arguments, keywords: for_types(
        [numba.types.unliteral(argument) for argument in arguments], keywords
    )


class _CompileListener(event.Listener):
    """Logs each kernel, and holds off garbage collection, which would take a sixth of the time."""

    def __init__(self) -> None:
        self._were_enabled: list[bool] = []

    def on_start(self, started: event.Event) -> None:
        function = started.data["dispatcher"].py_func
        if not function.__module__.startswith("numba."):
            log.info("Compiling %s.%s", function.__module__, function.__name__)
        self._were_enabled.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: event.Event) -> None:
        if self._were_enabled.pop():
            gc.enable()


event.register("numba:compile", _CompileListener())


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
