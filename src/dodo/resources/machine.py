"""The cores and memory that the operating system allows, within Linux's control groups of either version."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from dodo.errors import InputError

_first_process: int | None = None  # in which DODO ran

MEMBERSHIPS, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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


def memory_limits() -> Iterator[int]:
    """Yield each limit on memory, in bytes."""
    for folder in _folders("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            yield from _numbers(folder / name)


def cpu_limits() -> Iterator[float]:
    """Yield each quota of processor time, in cores."""
    for folder in _folders("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            match [number for name in names for number in _numbers(folder / name)]:
                case [quota, period]:
                    yield quota / period


def _folders(controller: str) -> set[Path]:
    """Return the folders of the process's group and of all the groups above it, whose limits hold too.

    A container may have its own group mounted as the root, and then the deeper folders do not exist.
    """
    groups = [(MOUNT, "/"), (MOUNT / controller, "/")]
    with suppress(OSError, ValueError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:
                groups.append((MOUNT, group))
            elif controller in controllers.split(","):
                groups += [(MOUNT / controllers, group), (MOUNT / controller, group)]
    paths = [(root, Path(group.lstrip("/"))) for root, group in groups]
    return {root / path for root, own in paths if ".." not in own.parts for path in (own, *own.parents)}


def _numbers(path: Path) -> list[int]:
    """Return the positive numbers in a file. Where there is no limit, it has `max` or -1, or is missing."""
    with suppress(OSError, ValueError):
        return [number for number in map(int, path.read_text().split()) if number > 0]
    return []
