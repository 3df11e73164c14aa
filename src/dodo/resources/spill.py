"""Where bulky things wait: in memory up to a budget, and beyond it in a temporary file."""

import math
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO, TypeVar

from dodo.errors import InputError

T = TypeVar("T")


class SpillStore:
    """`remedy` is what the user can do if the disk is full. Any thread may keep and fetch."""

    def __init__(self, memory: float = math.inf, remedy: str = "") -> None:
        self._room, self._remedy = memory, remedy
        self._file: IO[bytes] | None = None  # it has no name, so nothing else can write to it
        self._lock = threading.Lock()

    def keep(self, item: T, size: int) -> Callable[[], T]:
        """Returns what fetches it."""
        with self._lock:
            if size <= self._room:
                self._room -= size
                return lambda: item
        packed = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        start, length = self._append(packed), len(packed)
        return lambda: pickle.loads(self._read(start, length))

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
                f"{self._remedy}, raise --memory, or name another folder in TMPDIR"
            ) from None

    def _read(self, start: int, length: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
