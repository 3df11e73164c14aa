"""These functions ask the operating system about cores and memory."""

import math
import os
import sys

import psutil

from dodo.errors import InputError
from dodo.resources.cgroups import cpu_limits, memory_limits

_first_process: int | None = None  # in which DODO ran


def cores() -> int:
    """Return the number of cores that this process may use, within any quota of processor time."""
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([present, *map(math.ceil, cpu_limits())])


def default_memory() -> int:
    """Return half of the bytes that the machine, the container or the job allows."""
    return min([int(psutil.virtual_memory().total), *memory_limits()]) // 2


def peak_memory() -> int:
    """Return the most bytes that this process has held so far."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def size_text(size: float) -> str:
    """Write a number of bytes for a message, such as `1.5 GB`."""
    if size >= 2**30:
        return f"{size / 2**30:.1f} GB"
    if size >= 2**20:
        return f"{math.ceil(size / 2**20)} MB"
    return f"{math.ceil(size / 2**10)} kB" if size >= 2**10 else f"{size:.0f} bytes"


def require_unforked() -> None:
    """Refuse to work in a child that was forked after DODO had run, where Polars would wait for ever."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise InputError(
            "this process was forked from one that had called DODO, and would hang; start it with "
            'multiprocessing.get_context("spawn")'
        )
