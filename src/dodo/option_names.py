"""Messages name an option as the caller would write it: a keyword in the library, a flag in the command."""

import shlex

from dodo.caller import is_command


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
