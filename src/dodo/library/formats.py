"""The format of a file is given by an option, or by the ending of its path."""

import os
from collections.abc import Sequence
from pathlib import Path

from dodo.errors import InputError
from dodo.option_names import option
from dodo.results.destination import Output
from dodo.rules.rules_file import require_unedited

FORMATS = ("text", "html", "rules", "jsonl", "csv", "parquet")
_ENDINGS = {".txt": "text", ".htm": "html", ".ndjson": "jsonl", ".pq": "parquet"} | {
    f".{name}": name for name in FORMATS if name != "text"
}


def choose_format(file: Output | None, format: str | None, choices: Sequence[str] = FORMATS) -> str:
    """Return `format`, or else the one that a path's ending names. An open file gets the first choice."""
    if file is None and format is not None:
        raise InputError("format says how to write the output; give an output too")
    if format is None and isinstance(file, str | os.PathLike):
        format = _ENDINGS.get(Path(file).suffix.lower())
        if format not in choices:
            raise InputError(f"{file} ends in no known format; add {option('format')} {', '.join(choices)}")
    if format not in (None, *choices):
        raise InputError(f"there is no format {format!r}; choose one of {', '.join(choices)}")
    return format or choices[0]


def output_format(output: Output | None, format: str | None, choices: Sequence[str] = FORMATS) -> str:
    """Return the format in which to write, and refuse to write over a person's rules."""
    format = choose_format(output, format, choices)
    if isinstance(output, str | os.PathLike) and (format == "rules" or Path(output).suffix.lower() == ".rules"):
        require_unedited(Path(output).expanduser())
    return format


def require_different(**files: object) -> None:
    """Refuse options that name one file, since one would overwrite the other."""
    seen: dict[Path, str] = {}
    for name, file in files.items():
        if isinstance(file, str | os.PathLike):
            other = seen.setdefault(Path(file).expanduser().resolve(), name)
            if other != name:
                raise InputError(f"{option(other)} and {option(name)} both name {file}; give each its own file")
