"""This module is `dodo compile`."""

import os
from importlib import import_module

from dodo.errors import InputError
from dodo.kernels.builds import BUILDS
from dodo.kernels.cache import PACKAGE, keyed_files
from dodo.reports.wording import counted


def compile_kernels() -> str:
    """Compile every kernel that the cache lacks, and say where they are kept."""
    for path in keyed_files():
        if path.parent.name != "kernels":
            import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    cache = BUILDS.cache
    missing = [build for name, build in BUILDS.declared.items() if name not in cache]
    if not os.access(cache.folder, os.W_OK) and missing:
        raise InputError(f"cannot write {cache.folder}; name another folder in NUMBA_CACHE_DIR")
    if not all(result.result() for result in BUILDS.compile(missing)):
        raise InputError("the compiler did not run; check that this Python can start itself and import numba")
    if not all(build.name in cache for build in missing):
        raise InputError(f"cannot write {cache.folder}; free some space, or name another in NUMBA_CACHE_DIR")
    done = f"Compiled {len(missing)} of" if missing else "Nothing to compile for"
    return f"{done} {counted(len(BUILDS.declared), 'kernel')}. They are kept in {cache.folder}"
