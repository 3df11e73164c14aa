"""The files of a folder or a pattern are one table. Folders called `name=value` in a folder are columns.

A file that is not read causes a `Doubt`, unless it plainly holds no data or `skip_files` names it.
"""

import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dodo.errors import InputError
from dodo.notation.names import json_text, name_list
from dodo.option_names import option
from dodo.passwords import without_passwords
from dodo.reading.appearance import natural_key
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import log
from dodo.reading.sources.files.lake import refuse_logged_files
from dodo.reading.sources.formats import Format, file_ending, file_format, is_compressed, named_format

_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")  # the second is DuckDB's
_WRITERS_RECORDS = (
    "_SUCCESS", "_metadata", "_common_metadata", "_started", "_committed", "_temporary",
    "_impala_insert_staging", "__MACOSX", "__pycache__",
)  # fmt: skip
# Documents, pictures, programs, settings and checksums.
_OTHER_ENDINGS = (
    ".md", ".rst", ".pdf", ".html", ".htm", ".doc", ".docx", ".pptx", ".names", ".png", ".jpg", ".jpeg", ".gif",
    ".svg", ".py", ".ipynb", ".r", ".sh", ".sql", ".rules", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".lock",
    ".crc", ".md5", ".sha1", ".sha256", ".sha512", ".sig", ".done", ".ok", ".ready",
)  # fmt: skip
_OTHER_NAMES = re.compile(
    r"(?i)(?:readme|licen[cs]e|notice|changelog|makefile|manifest|(?:md5|sha\d+)sums)(?:\.txt)?"
    r"|_?(?:done|ok|ready|success)|thumbs\.db|.*_\$folder\$"
)
_PLAIN_ENDINGS = ("", ".txt", ".dat", ".data")  # of data only where no file has a more telling one


@dataclass(frozen=True)
class Files:
    """The files that a path names: one, those of a folder, or those that match a pattern."""

    path: Path
    files: list[Path]
    folder: Path | None = None
    skipped: Mapping[Path, int] = field(default_factory=dict)  # files that need no reading, with their rows
    doubts: tuple[str, ...] = ()  # about files that may be data, but are not among them

    @property
    def name(self) -> str:
        return (self.path.resolve() if self.folder else self.path).name

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files, which no output may replace, and their folder or pattern, for `would_be_read`."""
        return tuple(dict.fromkeys([*self.files, self.path]))

    @property
    def are_parquet(self) -> bool:
        return all(file_format(file) is Format.PARQUET for file in self.files)


def find_files(path: Path, settings: ReadSettings) -> Files:
    """Return the data files of a file, a folder or a pattern, in natural order."""
    folder = path if os.path.isdir(path) else None
    if not folder and os.path.exists(path):
        return Files(path, [path])
    try:
        found = [*_visible_files(folder, frozenset())] if folder else _matching_files(path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}; check that it is readable") from None
    base = folder or _fixed_part(path)
    found = sorted(
        (file for file in found if not _is_left_out(file.relative_to(base), settings)), key=_path_key
    )
    refuse_logged_files({base, *(file.parent for file in found)})
    unread: dict[str, list[Path]] = {}
    if folder:
        found = [file for file in found if not _is_no_data(file.name)]
        unread["its name starts with _"] = [file for file in found if _is_private(file.relative_to(base))]
        found = _without(found, unread["its name starts with _"])
        files = [file for file in found if file_format(file)] or [
            file for file in found if file_ending(file.name) in _PLAIN_ENDINGS
        ]
        unread["its ending is that of no data file"] = _without(found, files)
    else:  # a pattern chooses its own endings
        files = [file for file in found if not _is_no_data(file.name)] or found
    if not files:
        raise InputError(f"{path} has no data files; name a file, or several with a pattern")
    empty = [file for file in files if os.path.isfile(file) and not os.path.getsize(file)]
    if len(empty) == len(files):
        raise all_empty(files)
    unread["it is empty"] = [file for file in empty if not may_be_empty(file)]
    doubts = (unread_doubt(some, base, cause) for cause, some in unread.items() if some)
    return Files(path, _without(files, empty), folder, doubts=tuple(doubts))


def unread_doubt(files: Sequence[Path], base: Path, cause: str) -> str:
    """Say that some files below `base` were not read, and how to settle that."""
    first = files[0].relative_to(base).as_posix()
    others = f" (and so for {len(files) - 1:,} more)" if len(files) > 1 else ""
    return (
        f"{json_text(first)} in {base} was not read, since {cause}{others}; mend that if it is data, and "
        f"otherwise give {option('skip_files', glob.escape(first))}, which also takes patterns"
    )


def may_be_empty(file: Path) -> bool:
    """Say whether an empty file is expected: it is a text `part-` file beside a `_SUCCESS` marker."""
    is_text = file_format(file) in (Format.DELIMITED, Format.JSON, None) and not is_compressed(file.name)
    return is_text and file.name.startswith("part-") and (file.parent / "_SUCCESS").exists()


def all_empty(files: Sequence[Path]) -> InputError:
    others = ", as are the other files" if len(files) > 1 else ""
    return InputError(f"{files[0]} is empty{others}; a table needs a row")


def would_be_read(folder: Path, path: Path) -> bool:
    """Say whether a new file at `path` would count as data of a folder or a pattern. A file gives False."""
    places = (path.resolve(), path.parent.resolve() / path.name)  # it may be a link
    if folder.is_dir():
        below = [
            place.relative_to(folder.resolve()) for place in places if place.is_relative_to(folder.resolve())
        ]
        return any(not any(map(_is_ignored, one.parts)) and not _is_no_data(one.name) for one in below)
    if folder.exists() or not glob.has_magic(str(folder)) or _is_no_data(path.name):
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
    return Path(*takewhile(lambda part: not glob.has_magic(part), pattern.parts))


def _is_ignored(name: str) -> bool:
    """Say whether a file or a folder is hidden, or is a writer's own record."""
    is_record = name.startswith(_WRITERS_RECORDS) and "=" not in name
    return is_record or name.startswith((".", "~$"))


def _is_no_data(name: str) -> bool:
    """Say whether a file's name shows that it holds no rows."""
    if named_format(name):
        return False
    return file_ending(name) in _OTHER_ENDINGS or _OTHER_NAMES.fullmatch(name) is not None


def partition_values(file: Path, folder: Path) -> dict[str, str | None]:
    """Return the columns that the folders between `folder` and `file` stand for, with their values."""
    parts = (part.partition("=") for part in file.relative_to(folder).parent.parts)
    return {
        unquote(name).strip(): None if value in _NULL_PARTITIONS else unquote(value)
        for name, equals, value in parts
        if name and equals
    }


def note_pattern(pattern: Path, files: list[Path], names: Collection[str]) -> None:
    """Say if the files of a pattern, which has the columns `names`, would have more as a folder."""
    folder = _fixed_part(pattern)
    if dropped := {
        name: None for file in files for name in partition_values(file, folder) if name not in names
    }:
        log.warning(
            f"the pattern makes no column of the folders named {name_list(dropped)}; give the folder {folder} "
            "instead, to have name=value folders as columns"
        )


def _matching_files(pattern: Path) -> list[Path]:
    """Return the files that match a pattern, but for those in a writer's own folders, such as `_temporary`."""
    base = _fixed_part(pattern)
    found = [*map(Path, set(glob.glob(str(pattern), recursive=True)))]
    if not found:
        raise InputError(f"there is no file {without_passwords(str(pattern))}; check the path")
    found = [one for one in found if not any(map(_is_ignored, one.relative_to(base).parts))] or found
    if pattern.name == "**" or pattern.parts[-2:] == ("**", "*"):  # their files are matched too
        return [one for one in found if not one.is_dir()]
    return found


def _is_left_out(relative: Path, settings: ReadSettings) -> bool:
    """Say whether `skip_files` matches the name or the path of a file, or of a folder above it."""
    names = [*relative.parts, *(one.as_posix() for one in (relative, *relative.parents[:-1]))]
    return any(fnmatch(name, pattern) for pattern in settings.skip_files for name in names)


def _is_private(relative: Path) -> bool:
    """Say whether Spark and Hive would pass over a file."""
    return any(part.startswith("_") and "=" not in part for part in relative.parts)


def _without(files: list[Path], others: list[Path]) -> list[Path]:
    dropped = set(others)
    return [file for file in files if file not in dropped]


def _visible_files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Yield the files below a folder, but for hidden ones and the records of writers, such as `_SUCCESS`."""
    if (real := folder.resolve()) in above:  # a link leads back up
        return
    for name in os.listdir(folder):
        if _is_ignored(name):
            continue
        if (path := folder / name).is_dir():
            yield from _visible_files(path, above | {real})
        else:
            yield path


def _path_key(path: Path) -> list[Any]:
    return [natural_key(unquote(part)) for part in path.parts]
