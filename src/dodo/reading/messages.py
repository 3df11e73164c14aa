"""These helpers write the options that a message advises, as keywords or as flags."""

import shlex

from dodo.notation.names import quote
from dodo.option_names import flag, option


def column_option(keyword: str, column: str, value: str) -> str:
    """Name an option for one column: `type={'a': 'text'}` in the library, `--type a=text` in the command."""
    return for_caller(
        library=option(keyword, {column: value}),
        command=f"{flag(keyword)} {shlex.quote(f'{quote(column)}={value}')}",
    )


def for_caller(library: str, command: str) -> str:
    """Return the wording that suits the caller, where the two differ in more than an option's name."""
    return command if option("type") == flag("type") else library
