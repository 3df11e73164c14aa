"""Filling the cache of kernels from several processes. As a program, this compiles those that it is given."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module

from dodo.errors import InputError
from dodo.kernels import jit
from dodo.kernels.cache import PACKAGE, keyed_files
from dodo.kernels.compiling import KERNELS, Kernel
from dodo.reports.wording import counted
from dodo.resources.machine import cores
from dodo.searches.exact.search import SHORT_TABLE

_MOST_PROCESSES = 4
# The kernels that a search calls last, so that another process can have them ready.
FOR_LONG_TABLES = ["dodo.validation.row_scan._scan.0", "dodo.validation.partitions._refine.0"]
FOR_RESULTS = ["dodo.claims.expansion._expand.0", "dodo.claims.expansion._count.0"]


def compile_kernels() -> str:
    """Compile every kernel that the cache lacks, and say where they are kept."""
    if jit.is_disabled():
        return "Nothing to compile, since NUMBA_DISABLE_JIT is set"
    cache, kernels = jit.code_cache(), _all_kernels()
    before = {name: cache.read(name) for name in kernels}
    missing = [name for name in kernels if not before[name]]
    if missing and not cache.is_writable():
        raise InputError(f"cannot write {cache.folder}; name another folder in NUMBA_CACHE_DIR")
    # The other processes begin at the far end. This one never waits for them, and does whatever they have not.
    with _compiling_in_other_processes(missing[::-1]):
        for kernel, variant in kernels.values():
            kernel.load(variant)
    if cache.unsaved:
        raise InputError(f"cannot write {cache.folder}; free some space, or name another in NUMBA_CACHE_DIR")
    compiled = sum(cache.read(name) != before[name] for name in kernels)
    done = f"Compiled {compiled} of" if compiled else "Nothing to compile for"
    return f"{done} {counted(len(kernels), 'kernel')}. They are kept in {cache.folder}"


def compiling_ahead(rows: int) -> AbstractContextManager[None]:
    """If nothing is compiled yet, compile a search's last kernels on other cores while the block runs."""
    cache = jit.code_cache()
    if jit.is_disabled() or not cache.is_writable() or not cache.is_empty():
        return nullcontext()
    return _compiling_in_other_processes(
        [*FOR_LONG_TABLES, *FOR_RESULTS] if rows > SHORT_TABLE else FOR_RESULTS
    )


def _all_kernels() -> dict[str, tuple[Kernel, int]]:
    """Return every kernel with the index of each of its signatures, by their name in the cache."""
    for path in keyed_files():
        import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    return {
        kernel.name(variant): (kernel, variant)
        for kernel in KERNELS
        for variant in range(len(kernel.signatures))
    }


@contextmanager
def _compiling_in_other_processes(names: list[str]) -> Iterator[None]:
    """Share out kernels among processes on the other cores, which end with the block at the latest."""
    count = min(cores() - 1, _MOST_PROCESSES - 1, len(names))
    with ExitStack() as stack:
        for index in range(count):
            with suppress(OSError):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *names[index::count]],
                    stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                )  # fmt: skip
                stack.callback(process.wait)
                stack.callback(process.kill)
        yield


if __name__ == "__main__":
    for kernel, variant in map(_all_kernels().__getitem__, sys.argv[1:]):
        kernel.load(variant)
