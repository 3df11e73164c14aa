"""A folder is one table, made of its data files. Folders called `name=value` in it are columns."""

import os
from collections.abc import Collection, Iterator
from glob import has_magic
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dodo.errors import InputError
from dodo.reading.natural_order import natural_key
from dodo.reading.raw_table import log
from dodo.rules.names import json_text, name_list

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_PLAIN_ENDINGS = ("", ".txt", ".dat", ".data")  # of data only where no file has a more telling one


def file_ending(name: str) -> str:
    """Return the ending that tells a file's format."""
    return Path(name.lower().removesuffix(".gz")).suffix


def data_files(folder: Path, endings: Collection[str]) -> list[Path]:
    """Return the data files in a folder and below it, in natural order, and warn of the other files."""
    try:
        found = sorted(_visible_files(folder, frozenset()), key=_path_key)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}; check that it is readable") from None
    files = [file for file in found if file_ending(file.name) in endings] or [
        file
        for file in found
        if file_ending(file.name) in _PLAIN_ENDINGS and file.stem.upper() not in ("README", "LICENSE")
    ]
    if not files:
        raise InputError(f"the folder {folder} has no data files; name a file, or several with a pattern")
    if others := sorted({*found} - {*files}):
        shown = ", ".join(json_text(str(file.relative_to(folder))) for file in others[:3])
        log.warning(
            f"{folder}: skipped what has no ending of a data file: {shown}" + ", ..." * (len(others) > 3)
        )
    return files


def partition_values(file: Path, folder: Path) -> dict[str, str | None]:
    """Return the columns that the folders between `folder` and `file` stand for, with their values."""
    parts = (part.partition("=") for part in file.relative_to(folder).parent.parts)
    return {
        unquote(name).strip(): None if value == _NULL_PARTITION else unquote(value)
        for name, equals, value in parts
        if name and equals
    }


def note_pattern(pattern: Path, files: list[Path], names: Collection[str]) -> None:
    """Say how the files of a pattern, which has the columns `names`, would be read otherwise as a folder."""
    folder = Path(*takewhile(lambda part: not has_magic(part), pattern.parts))
    differences = []
    if dropped := {
        name: None for file in files for name in partition_values(file, folder) if name not in names
    }:
        differences.append(f"makes no column of the folders named {name_list(dropped)}")
    for file, natural in zip(files, sorted(files, key=_path_key), strict=True):
        if file != natural:
            differences.append(f"reads {file.relative_to(folder)} before {natural.relative_to(folder)}")
            break
    if differences:
        log.warning(
            f"the pattern {' and '.join(differences)}; give the folder {folder} instead, to read its files "
            "in natural order with name=value folders as columns"
        )


def _visible_files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Yield the files below a folder, but for hidden ones and the records of writers, such as `_SUCCESS`."""
    if (real := folder.resolve()) in above:  # a link leads back up
        return
    for name in os.listdir(folder):
        if name in _TABLE_LOGS:
            raise InputError(
                f"{folder} is a {_TABLE_LOGS[name]} table, whose files may hold deleted rows; export it first"
            )
        if name.startswith((".", "~$")):
            continue
        if name.startswith("_") and "=" not in name:
            if not name.startswith(("_SUCCESS", "_metadata", "_common_metadata", "_started", "_committed")):
                log.info(f"{folder}: skipped {json_text(name)}, since its name starts with _")
        elif (path := folder / name).is_dir():
            yield from _visible_files(path, above | {real})
        else:
            yield path


def _path_key(path: Path) -> list[Any]:
    return [natural_key(unquote(part)) for part in path.parts]
