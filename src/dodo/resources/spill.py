"""Bulky items wait in memory up to a budget, and beyond it they are spilled to a temporary file."""

import math
import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Any, Generic, TypeVar

from dodo.errors import InputError
from dodo.option_names import option

T = TypeVar("T")


@dataclass(frozen=True)
class _InMemory(Generic[T]):
    item: T

    def __call__(self) -> T:
        return self.item


@dataclass(frozen=True)
class _OnDisk:
    store: "SpillStore"
    start: int
    length: int

    def __call__(self) -> Any:
        return pickle.loads(self.store._read(self.start, self.length))

    def __reduce__(self) -> tuple[Any, ...]:
        return _InMemory, (self(),)  # the file cannot go to another process


class SpillStore:
    """A store for items that any thread may keep and fetch.

    It holds `memory` bytes of them in memory. `remedy` tells the user what to do if the disk is full.
    """

    def __init__(self, memory: float = math.inf, remedy: str = "") -> None:
        self._room, self._remedy = memory, remedy
        self._file: IO[bytes] | None = None  # it has no name, so nothing else can write to it
        self._lock = threading.Lock()

    def keep(self, item: T, size: int) -> Callable[[], T]:
        """Store an item of `size` bytes, and return a function that fetches it. That can be pickled."""
        if self.reserve(size):
            return _InMemory(item)
        packed = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        return _OnDisk(self, self._append(packed), len(packed))

    def reserve(self, size: int) -> bool:
        """Count `size` bytes as held in memory, or return False if there is no room for them."""
        with self._lock:
            if fits := size <= self._room:
                self._room -= size
            return fits

    def mapped(self, items: Iterable[bytes]) -> list[memoryview]:
        """Write items to a file of their own, and return a view of each.

        They take memory only where they are read.
        """
        own = SpillStore(0, self._remedy)
        places = [(own._append(item), len(item)) for item in items]
        own._append(b"\0")  # an empty file cannot be mapped
        assert own._file is not None
        pages = mmap.mmap(own._file.fileno(), 0, access=mmap.ACCESS_READ)
        return [memoryview(pages)[start : start + length] for start, length in places]

    def keep_mapped(self, packed: bytes) -> Callable[[], memoryview]:
        """Write bytes to the file, and return a function that maps them for as long as its result lives."""
        padding = -self._append(b"") % 64  # Arrow needs its buffers aligned
        start, length = self._append(bytes(padding) + packed) + padding, len(packed)

        def fetch() -> memoryview:
            assert self._file is not None
            return memoryview(mmap.mmap(self._file.fileno(), start + length, access=mmap.ACCESS_READ))[start:]

        return fetch

    def _append(self, packed: bytes) -> int:
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its items)
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                self._file.write(packed)
                self._file.flush()
                return start
        except OSError as error:
            raise InputError(
                f"the folder for temporary files cannot hold what does not fit into memory ({error.strerror}); "
                f"{self._remedy}, raise {option('memory')}, or name another folder in TMPDIR"
            ) from None

    def _read(self, start: int, length: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
