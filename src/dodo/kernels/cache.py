"""Machine code is kept between runs, in a folder named after everything that it was compiled from."""

import hashlib
import marshal
import os
import platform
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import llvmlite

from dodo.kernels.linking import MachineCode, numba_folder, processor

PACKAGE = Path(__file__).parents[1]
UNUSED_SECONDS = 30 * 24 * 3600

# These files have no kernel, but shape machine code: options, intrinsics, constants and NamedTuples.
_USED_BY_KERNELS = (
    "kernels/arrays.py",
    "kernels/bits.py",
    "kernels/compiler.py",
    "kernels/compiling.py",
    "kernels/linking.py",
    "kernels/llvm.py",
    "claims/records.py",
)
_DEFINES_KERNEL = re.compile(rb"^(@|\w.* = )(inner_|atomic_)?kernel\b", re.MULTILINE)
# This file holds the path of the installation that uses its folder, and is touched at each use.
_OWNER = "owner"
_SETTINGS = ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT")


class CodeCache:
    """A cache that is damaged or full costs a compilation, and nothing more."""

    def __init__(self) -> None:
        environment = os.environ
        base = (
            environment.get("NUMBA_CACHE_DIR")
            or environment.get("XDG_CACHE_HOME")
            or os.path.expanduser("~/.cache")
        )
        settings = [environment.get(f"NUMBA_{name}") for name in _SETTINGS]
        # Code for a named processor serves every machine that has its instructions.
        machine = platform.machine() if environment.get("NUMBA_CPU_NAME") else processor()
        versions = (
            sys.implementation.cache_tag,
            llvmlite.__version__,
            (numba_folder() / "_version.py").read_bytes(),
        )
        self.folder = Path(base, "dodo", cache_key((settings, machine, versions)))
        mark_used(self.folder)
        remove_unused(self.folder.parent)

    def __contains__(self, name: str) -> bool:
        return self.read(name) is not None

    def read(self, name: str) -> MachineCode | None:
        with suppress(OSError):
            data = (self.folder / name).read_bytes()
            if hashlib.sha256(data[32:]).digest() == data[:32]:
                return MachineCode(*marshal.loads(data[32:]))
        return None

    def write(self, name: str, code: MachineCode) -> None:
        data = marshal.dumps(tuple(code))
        with suppress(OSError):  # a reader takes half a file for a damaged one
            (self.folder / name).write_bytes(hashlib.sha256(data).digest() + data)


def keyed_files(package: Path = PACKAGE) -> list[Path]:
    """List the source files that can change machine code."""
    with_kernels = [path for path in package.rglob("*.py") if _defines_kernel(path.read_bytes())]
    return sorted({*with_kernels, *(package / name for name in _USED_BY_KERNELS)})


def _defines_kernel(source: bytes) -> bool:
    return b"dodo.kernels" in source and _DEFINES_KERNEL.search(source) is not None


def cache_key(settings: object, package: Path = PACKAGE) -> str:
    """Name the folder for one installation's machine code, under some settings of the compiler."""
    digest = hashlib.sha256(repr((settings, str(package))).encode())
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
