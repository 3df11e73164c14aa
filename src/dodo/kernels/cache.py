"""Machine code is kept between runs, in a folder named after everything that it was compiled from.

Numba watches only a kernel's own file, so without this a changed callee or constant would run stale code.
"""

import hashlib
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
UNUSED_SECONDS = 30 * 24 * 3600

# These files have no kernel, but shape machine code: options, intrinsics, constants and NamedTuples.
_USED_BY_KERNELS = ("kernels/bits.py", "kernels/compiling.py", "kernels/llvm.py", "claims/records.py")
_DEFINES_KERNEL = re.compile(rb"^(@|\w.* = )(inner_|atomic_)?kernel\b", re.MULTILINE)
# This file holds the path of the installation that uses its folder, and is touched at each use.
_OWNER = "owner"


def keyed_files(package: Path = PACKAGE) -> list[Path]:
    """List the source files that can change machine code."""
    with_kernels = [path for path in package.rglob("*.py") if _defines_kernel(path.read_bytes())]
    return sorted({*with_kernels, *(package / name for name in _USED_BY_KERNELS)})


def _defines_kernel(source: bytes) -> bool:
    return b"dodo.kernels" in source and _DEFINES_KERNEL.search(source) is not None


def cache_key(bounds_check: object, package: Path = PACKAGE) -> str:
    """Name the folder for one installation's machine code, with or without bounds checks."""
    digest = hashlib.sha256(repr((bounds_check, str(package))).encode())
    for path in keyed_files(package):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def mark_used(folder: Path, package: Path = PACKAGE) -> None:
    """Record that an installation uses this folder now, if it can be written."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / _OWNER).exists():
            (folder / _OWNER).touch()
        else:
            (folder / _OWNER).write_bytes(os.fsencode(package))


def remove_unused(base: Path, package: Path = PACKAGE) -> None:
    """Remove the long unused folders of this installation, and of those that no longer exist.

    Another installation may still want its folder, and so may a release that records no owner.
    """
    with suppress(OSError):
        for record in list(base.glob(f"{'[0-9a-f]' * 16}/{_OWNER}")):
            with suppress(OSError):  # another process may be removing it too
                if time.time() - record.stat().st_mtime > UNUSED_SECONDS:
                    owner = Path(os.fsdecode(record.read_bytes()))
                    if owner == package or not owner.exists():
                        shutil.rmtree(record.parent)
