"""These functions read the limits that Linux's control groups, of either version, put on this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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
