"""These decorators make kernels: functions that Numba compiles on first use, and keeps for later runs.

A kernel cannot allocate, so its caller hands it every array, related ones grouped in a NamedTuple. With
`NUMBA_DISABLE_JIT=1` kernels run as plain Python, which suits a debugger and tiny tables.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numba.core import caching, event

from dodo.kernels.cache import cache_key, mark_used, remove_unused

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config
_FunctionCache: Any = caching.FunctionCache
_extending: Any = numba.extending


def _open_cache() -> str:
    base = _config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(base, "dodo", cache_key(_config.BOUNDSCHECK))
    mark_used(folder)
    remove_unused(folder.parent)
    return str(folder)


_CACHE_DIRECTORY = _open_cache()


class _ForgivingCache(_FunctionCache):  # type: ignore[misc]
    """A cache that is damaged or full costs a compilation, and nothing more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def _compiled(function: Function, **options: Any) -> Function:
    if _config.DISABLE_JIT:
        return np.errstate(over="ignore")(function)  # hashes overflow on purpose
    # Without Numba's runtime a kernel cannot allocate, and its calls count no references to their arrays.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher: Any = numba.njit(**options)(function)
    users_directory, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_DIRECTORY
    try:
        # Where our folder cannot be written, Numba falls back on the package's, or raises.
        with suppress(RuntimeError):
            if (cache := _ForgivingCache(function)).cache_path.startswith(_CACHE_DIRECTORY):
                dispatcher._cache = cache
    finally:
        _config.CACHE_DIR = users_directory
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a hot loop, which runs without the GIL."""
    return _compiled(function, nogil=True)


def inner_kernel(function: Function) -> Function:
    """Compile a piece of a hot loop. Only kernels can call it, and LLVM copies it into them."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


def atomic_kernel(function: Function) -> Function:
    """Compile a short loop over a cache that tasks share, so that no two calls overlap.

    Machine code that keeps the GIL is never interrupted. Where that does not hold, a lock takes its place.
    """
    compiled = _compiled(function, nogil=False)
    if not _config.DISABLE_JIT and getattr(sys, "_is_gil_enabled", lambda: True)():
        return compiled
    lock = threading.Lock()

    @wraps(function)
    def locked(*arguments: Any) -> Any:
        with lock:
            return compiled(*arguments)

    return cast(Function, locked)


def compiled_as(intrinsic: Callable[..., Any]) -> Callable[[Function], Function]:
    """Replace a plain function by a Numba intrinsic that does the same, unless kernels run uncompiled."""

    def replace(plain: Function) -> Function:
        return plain if _config.DISABLE_JIT else cast(Function, _extending.intrinsic(intrinsic))

    return replace


class _FirstCompilation(event.Listener):
    """This tells the user, once, why the first run pauses."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("dodo."):
            self.said = True
            logging.getLogger("dodo").info("compiling for this machine; later runs start at once")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
