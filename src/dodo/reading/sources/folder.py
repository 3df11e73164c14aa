"""A folder is one table, made of its data files. Folders called `name=value` in it are columns."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from glob import has_magic
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dodo.errors import InputError
from dodo.reading.natural_order import natural_key
from dodo.reading.raw_table import log
from dodo.reading.sources.formats import named_format
from dodo.rules.names import json_text, name_list

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_WRITERS_RECORDS = (
    "_SUCCESS", "_metadata", "_common_metadata", "_started", "_committed", "_temporary",
    "_impala_insert_staging", "__MACOSX", "__pycache__",
)  # fmt: skip
# Documents, pictures, programs, settings and checksums.
_OTHER_ENDINGS = (
    ".md", ".rst", ".pdf", ".html", ".htm", ".doc", ".docx", ".pptx", ".names", ".png", ".jpg", ".jpeg", ".gif",
    ".svg", ".py", ".ipynb", ".r", ".sh", ".sql", ".rules", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".lock",
    ".crc", ".md5", ".sha1", ".sha256", ".sha512", ".sig",
)  # fmt: skip
_OTHER_NAMES = re.compile(
    r"(?i)(?:readme|licen[cs]e|notice|changelog|makefile|manifest|(?:md5|sha\d+)sums)(?:\.txt)?"
    r"|thumbs\.db|.*_\$folder\$"
)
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


def would_be_read(folder: Path, path: Path) -> bool:
    """Say whether a new file at `path` would count as data of a folder or a pattern. A file gives False."""
    places = (path.resolve(), path.parent.resolve() / path.name)  # it may be a link
    if folder.is_dir():
        below = [
            place.relative_to(folder.resolve()) for place in places if place.is_relative_to(folder.resolve())
        ]
        return any(not any(map(_is_ignored, one.parts)) and not _is_no_data(one.name) for one in below)
    if folder.exists() or not has_magic(str(folder)) or _is_no_data(path.name):
        return False
    base = _fixed_part(folder)
    pattern = (*base.resolve().parts, *folder.parts[len(base.parts) :])
    return any(_matches(place.parts, pattern) for place in places)


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Say whether `glob` would find a path, which need not exist."""
    if not parts or not pattern:
        return not parts and pattern in ((), ("**",))
    is_visible = not parts[0].startswith(".") or pattern[0].startswith(".")
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or (is_visible and _matches(parts[1:], pattern))
    is_match = parts[0] == pattern[0] or (is_visible and fnmatch(parts[0], pattern[0]))
    return is_match and _matches(parts[1:], pattern[1:])


def _fixed_part(pattern: Path) -> Path:
    return Path(*takewhile(lambda part: not has_magic(part), pattern.parts))


def _is_ignored(name: str) -> bool:
    """Say whether a file or a folder is hidden, or is a writer's own record."""
    return name.startswith((".", "~$", *_WRITERS_RECORDS)) and not (name[0] == "_" and "=" in name)


def _is_no_data(name: str) -> bool:
    """Say whether a file's name shows that it holds no rows."""
    if named_format(name):
        return False
    return file_ending(name) in _OTHER_ENDINGS or _OTHER_NAMES.fullmatch(name) is not None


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
