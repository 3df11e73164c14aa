"""Python's `csv` module has one limit on the length of a cell for the whole process, and it is too low."""

import csv
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dodo.reading.raw_table import LONGEST_ROW

_NEEDED = 4 * LONGEST_ROW  # high enough that a long row meets DODO's own limit, and its message, first

_lock = threading.Lock()
_readers = 0  # how many reads are under way
_original = 0  # the limit before the first of them


@contextmanager
def raised_field_limit() -> Iterator[None]:
    """Raise the limit while this block runs. Where reads overlap, the last one to end restores it."""
    global _readers, _original
    with _lock:
        if not _readers:
            _original = csv.field_size_limit()
            csv.field_size_limit(max(_original, _NEEDED))
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            # A limit that another thread has set in the meantime is left alone.
            if not _readers and csv.field_size_limit() == max(_original, _NEEDED):
                csv.field_size_limit(_original)
