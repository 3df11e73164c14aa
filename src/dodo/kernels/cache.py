"""Where Numba's cache files are kept between runs.

Numba watches only a kernel's own source file, runs damaged code unchecked, ignores a folder that it cannot
write, and can mix up the entries of two processes that save at once. So the folder is named after the source of
all kernels, each kernel's files are kept as one file with a checksum, and Numba works on a copy of them.
"""

import hashlib
import marshal
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
UNUSED_SECONDS = 30 * 24 * 3600

# These files have no kernel, but shape machine code: options, intrinsics, constants and NamedTuples.
_USED_BY_KERNELS = (
    "kernels/arrays.py",
    "kernels/bits.py",
    "kernels/compiling.py",
    "kernels/jit.py",
    "kernels/llvm.py",
    "claims/records.py",
)
_DEFINES_KERNEL = re.compile(rb"^(@|\w.* = )(inner_|atomic_)?kernel\b", re.MULTILINE)
# This file holds the path of the installation that uses its folder, and is touched at each use.
_OWNER = "owner"


class CodeCache:
    """A cache that is damaged or full costs a compilation, and nothing more."""

    def __init__(self, base: str, settings: object) -> None:
        base = base or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.folder = Path(base, "dodo", cache_key(settings)).absolute()
        self.unsaved: set[str] = set()  # the kernels that this process compiled and could not keep
        mark_used(self.folder)
        remove_unused(self.folder.parent)

    def is_writable(self) -> bool:
        return os.access(self.folder, os.W_OK)

    def is_empty(self) -> bool:
        return not any(self.folder.glob("dodo.*"))

    def read(self, name: str) -> dict[str, bytes]:
        """Return Numba's files for a kernel by their paths, or none if they are missing or damaged."""
        with suppress(OSError):
            data = (self.folder / name).read_bytes()
            if hashlib.sha256(data[32:]).digest() == data[:32]:
                return dict(marshal.loads(data[32:]))
        return {}

    @contextmanager
    def working_copy(self, name: str) -> Iterator[Path]:
        """Yield a temporary folder that holds Numba's files for a kernel."""
        parent = self.folder if self.is_writable() else None
        with tempfile.TemporaryDirectory(prefix="copy-", dir=parent, ignore_cleanup_errors=True) as copy:
            for path, content in self.read(name).items():
                Path(copy, path).parent.mkdir(exist_ok=True)
                Path(copy, path).write_bytes(content)
            yield Path(copy)

    def save(self, name: str, copy: Path) -> None:
        """Keep the files of a working copy. A reader takes a half-written file for a damaged one."""
        data = marshal.dumps({str(path.relative_to(copy)): path.read_bytes() for path in copy.glob("*/*")})
        try:
            (self.folder / name).write_bytes(hashlib.sha256(data).digest() + data)
        except OSError:
            self.unsaved.add(name)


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
