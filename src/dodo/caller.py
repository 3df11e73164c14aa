"""DODO runs as a library in someone else's process, or as the command in a process of its own."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

_is_command = False  # no context variable, since worker threads ask too


def is_command() -> bool:
    """Return whether the `dodo` command is running."""
    return _is_command


@contextmanager
def as_command() -> Iterator[None]:
    """Mark a block as a run of the `dodo` command."""
    global _is_command
    before, _is_command = _is_command, True
    try:
        yield
    finally:
        _is_command = before
