"""Where outcomes' results wait to be written: in memory up to a budget, and beyond it in a temporary file."""

import tempfile
import threading
import weakref
from typing import IO

from dodo.errors import InputError

Place = bytes | tuple[int, int]  # the bytes themselves, or their start and length in the file


class Shelf:
    def __init__(self, memory: float) -> None:
        self._room = memory
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()

    def put(self, found: bytes) -> Place:
        if len(found) <= self._room:
            self._room -= len(found)
            return found
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the result)
                    weakref.finalize(self, self._file.close)
                self._file.seek(self._end)
                self._file.write(found)
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"there are more rules than the folder for temporary files can hold ({error.strerror}); "
                "ask for fewer with --max-context, or name another folder in TMPDIR"
            ) from None
        self._end += len(found)
        return self._end - len(found), len(found)

    def get(self, place: Place) -> bytes:
        if isinstance(place, bytes):
            return place
        assert self._file is not None
        with self._lock:
            self._file.seek(place[0])
            return self._file.read(place[1])
