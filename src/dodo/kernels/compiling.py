"""The decorator that compiles a kernel on first use, and keeps the machine code for the next process."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config


def _cache_directory() -> str:
    # Numba watches only a kernel's own file, so a changed callee or bounds setting would run stale code.
    digest = hashlib.sha256(repr(_config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"numba" in (source := path.read_bytes()) or b"dodo.kernels" in source:
            digest.update(source)
    base = _config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "dodo", digest.hexdigest()[:16])


_CACHE_DIRECTORY = _cache_directory()


def _compiled(function: Function, **options: Any) -> Function:
    users_directory, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_DIRECTORY
    # Without Numba's runtime a kernel cannot allocate, and its calls count no references to their arrays.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no cache directory is writable
        return cast(Function, numba.njit(**options)(function))
    finally:
        _config.CACHE_DIR = users_directory


def kernel(function: Function) -> Function:
    """A hot loop, which runs without the GIL."""
    return _compiled(function, nogil=True)


def inner_kernel(function: Function) -> Function:
    """A piece of a hot loop, which only kernels call. LLVM copies it into them."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


def atomic_kernel(function: Function) -> Function:
    """A short loop over a cache that tasks share. It keeps the GIL, so it sees no half-made change."""
    return _compiled(function, nogil=False)


class _FirstCompilation(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("dodo."):
            self.said = True
            logging.getLogger("dodo").info("compiling for this machine; later runs start at once")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
