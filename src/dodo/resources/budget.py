"""The memory budget is shared out here, first for reading a table and then for searching it."""

import ctypes
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import psutil
import pyarrow as pa
from numpy.typing import NDArray

from dodo.errors import InputError, NoRoomError, ReadingStopped
from dodo.option_names import option
from dodo.resources.machine import cores, default_memory, require_unforked, size_text

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
FOR_KERNELS = 115 << 20  # Numba and the machine code, from the first call of a kernel on
_KERNELS_AND_WRITING = FOR_KERNELS + (65 << 20)
_USUAL_PROCESS = 300 << 20
# What a thread needs for the results of one task at their most.
_PER_THREAD = 80 << 20
NOT_WORTH_A_FILE = 4 << 20
LEAST_FOR_TASKS = 64 << 20
_PER_READING_THREAD = 256 << 20  # with a block of text in hand, and the next
_IN_HAND = 160 << 20  # for the block or the slice that is being worked on, and what allocators hold back
_LEAST_BLOCK, _BLOCKS_IN_SPARE = 1 << 20, 192
_LARGEST_SIZE = 1 << 60
LEEWAY = 1.1  # times the budget, up to which it counts as kept


def parse_size(size: int | str) -> int:
    """Return the bytes in a size such as `500MB`, counting in powers of 1,024."""
    text = str(Decimal(size) if type(size) is int else size)  # Python refuses to write a very long integer
    match = re.fullmatch(r"([0-9]{1,30}(?:\.[0-9]*)?) *([kmgt]?)(?:i?b)?", text.strip().lower())
    if match is None or not 1 <= (count := float(match[1]) * _UNITS[match[2]]) <= _LARGEST_SIZE:
        shown = repr(text[:30] + ("..." if len(text) > 30 else "")) if isinstance(size, str) else text[:30]
        raise InputError(f"{option('memory')} takes a size such as 500MB or 4GB, not {shown}")
    if not match[2] and count % 1:
        raise InputError(f"{option('memory')} needs a unit, as in {match[1][:30]}GB")
    return int(count)


@dataclass(frozen=True)
class ReadingBudget:
    """The bytes and threads that reading may use."""

    memory: int  # all that is allowed
    threads: int
    for_cells: int  # that wait to be ranked
    for_ranking: int
    deadline: float | None = None  # on the monotonic clock
    block: int = _LARGEST_SIZE  # the most bytes to take from a source at once
    used: int | None = None  # before reading, if the budget was given and leaves room for Python itself

    @classmethod
    def share(
        cls, memory: int | None = None, threads: int | None = None, deadline: float | None = None
    ) -> "ReadingBudget":
        """Share out `memory`, or the default budget if it is None."""
        require_unforked()
        allowed = memory or default_memory()
        used = used_memory(memory, 0)
        spare = max(0, allowed - used)
        threads = max(1, min(threads or cores(), spare // _PER_READING_THREAD))
        for_cells = max(NOT_WORTH_A_FILE, (spare - _IN_HAND) // 4)
        block = max(_LEAST_BLOCK, spare // threads // _BLOCKS_IN_SPARE)
        binds = memory is not None and memory >= max(used, _USUAL_PROCESS)
        return cls(allowed, threads, for_cells, spare // 2, deadline, block, used if binds else None)

    def require_memory(self, size: int, purpose: str) -> None:
        """Refuse a step that takes `size` bytes, if that would break a budget that was given.

        A budget that is too small even for Python only asks to keep as little as possible.
        """
        if self.used is not None and self.used + self.for_cells + size > LEEWAY * self.memory:
            needed = self.used + max(size + NOT_WORTH_A_FILE, (4 * size - _IN_HAND) // 3)  # with `for_cells`
            raise NoRoomError(
                f"{purpose} needs {size_text(needed)}, and {size_text(self.memory)} is allowed; "
                f"raise {option('memory')}, or leave columns out with {option('exclude')}"
            )

    def require_time(self) -> None:
        """Stop reading if the time limit has passed. Every long loop of reading calls this."""
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise ReadingStopped(
                f"the table was not yet read when the time was up; raise {option('time_limit')}"
            )


@dataclass(frozen=True)
class Budget:
    """The bytes and threads that a search may use."""

    threads: int
    caches: int
    results: int  # beyond this they are spilled to disk
    tasks: int  # that wait to be run
    needed: int  # the least with which the process can run at all

    @classmethod
    def share(cls, memory: int | None, ranks: NDArray[Any], threads: int, per_row: int) -> "Budget":
        """Share out what is left of `memory` once the table is read. A thread needs `per_row` for each row."""
        release_freed_memory()
        used = used_memory(memory, ranks.nbytes)
        per_thread = _PER_THREAD + per_row * len(ranks)
        spare = (memory or default_memory()) - used - _KERNELS_AND_WRITING
        threads = max(1, min(threads, spare // per_thread))
        spare = max(0, spare - threads * per_thread)
        needed = used + _KERNELS_AND_WRITING + per_thread
        return cls(threads, spare // 2, spare // 4, max(LEAST_FOR_TASKS, spare // 4), needed)


def used_memory(memory: int | None, by_table: int) -> int:
    """Return the bytes in use. Under the default budget, the rest of the caller's process does not count."""
    return _USUAL_PROCESS + by_table if memory is None else int(psutil.Process().memory_info().rss)


def release_freed_memory() -> None:
    """Make the allocators return what reading has freed, so that the search can use it."""
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has this
        ctypes.CDLL(None).malloc_trim(0)
