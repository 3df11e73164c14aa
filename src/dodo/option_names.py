"""Messages name an option as the caller would write it: a keyword in the library, a flag in the command."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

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


def flag(keyword: str) -> str:
    """Return the command's flag for a keyword of the library."""
    return f"--{keyword.replace('_', '-')}"


def option(keyword: str, value: object = None) -> str:
    """Name an option for a message, with a value if one is advised.

    `option("skip_rows")` is `skip_rows=` or `--skip-rows`, `option("skip_rows", 2)` is `skip_rows=2` or
    `--skip-rows 2`, and `option("trim", True)` is `trim=True` or `--trim`.
    """
    if not is_command():
        return f"{keyword}={'' if value is None else repr(value)}"
    return flag(keyword) if value is None or value is True else f"{flag(keyword)} {shlex.quote(str(value))}"


def for_caller(library: str, command: str) -> str:
    """Return the wording that suits the caller, where the two differ in more than an option's name."""
    return command if is_command() else library
