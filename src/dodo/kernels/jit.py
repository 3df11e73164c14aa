"""The calls to Numba, which compiles kernels and caches their machine code. Importing this imports Numba."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numba.extending

from dodo.kernels import llvm
from dodo.kernels.arrays import ArrayType
from dodo.kernels.cache import CodeCache

log = logging.getLogger("dodo")
_numba: Any = numba  # only its later releases have types
# Without Numba's runtime a kernel cannot allocate, and its calls count no references to their arrays. That
# saves up to a fifth of a search and of compiling. `_nrt` is undocumented; kernels are correct without it.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_dispatchers: list[Any] = []  # these own the machine code


def is_disabled() -> bool:
    """Say whether the user has asked Numba to compile nothing."""
    return bool(_numba.config.DISABLE_JIT)


@cache
def code_cache() -> CodeCache:
    """Return the cache for this release of Numba, and for those settings that its own keys leave out."""
    config = _numba.config
    return CodeCache(config.CACHE_DIR, (numba.__version__, config.BOUNDSCHECK, config.OPT))


def callee(function: Callable[..., Any], is_inlined: bool) -> Any:
    """Return what kernels call in place of a function. Its code is cached as a part of theirs."""
    return _numba.njit(**_OPTIONS, forceinline=is_inlined, no_cpython_wrapper=True)(function)


def intrinsic(name: str) -> Any:
    """Return what kernels call in place of one of the functions of `bits.py`."""
    return _numba.extending.intrinsic(getattr(llvm, name))


def compiled(function: Callable[..., Any], signature: tuple[Any, ...], name: str, nogil: bool) -> Any:
    """Return a function's machine code for one signature. Calling it does not check the arguments' types."""
    types, options = tuple(map(_numba_type, signature)), _OPTIONS | {"nogil": nogil}
    # Numba raises a RuntimeError if it has nowhere to write.
    with suppress(OSError, RuntimeError), code_cache().working_copy(name) as folder:
        if not any(folder.iterdir()):
            _say_compiling()
        dispatcher = _caching_in(folder, function, options)
        code = dispatcher.compile(types)
        _dispatchers.append(dispatcher)
        if dispatcher.stats.cache_misses:
            _say_compiling()
            code_cache().save(name, folder)
        return code
    _say_compiling()
    code_cache().unsaved.add(name)
    _dispatchers.append(dispatcher := _numba.njit(**options)(function))
    return dispatcher.compile(types)


def _caching_in(folder: Path, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    # Numba reads this setting only while it decorates, so the caller's own functions keep their folder.
    config = _numba.config
    callers_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        dispatcher = _numba.njit(**options, cache=True)(function)
    finally:
        config.CACHE_DIR = callers_folder
    if not Path(dispatcher.stats.cache_path).is_relative_to(folder):
        raise RuntimeError("Numba chose another folder, in which code could be stale")
    return dispatcher


def _numba_type(kind: Any) -> Any:
    types = _numba.types
    if isinstance(kind, ArrayType):
        element = getattr(types, kind.dtype.replace("bool", "boolean"))
        return types.Array(element, kind.dimensions, "C", readonly=kind.is_read_only)
    if isinstance(kind, tuple):
        return types.BaseTuple.from_types([*map(_numba_type, kind[1])], kind[0])
    return {int: types.int64, float: types.float64}[kind]


@cache  # so that it is said once
def _say_compiling() -> None:
    log.info("compiling for this machine, once; dodo compile does that ahead for all commands")
