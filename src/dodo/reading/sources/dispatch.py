"""This module chooses the reader that a source needs. The package's docstring says how to add one."""

import glob
import gzip
import os
import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa

from dodo.errors import InputError
from dodo.option_names import option
from dodo.passwords import without_passwords
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable
from dodo.reading.sources.columnar import read_arrow_file, read_parquet
from dodo.reading.sources.concatenation import concatenate
from dodo.reading.sources.database import DATABASE_FORMS, Database, database_of, read_database
from dodo.reading.sources.delimited.reader import read_delimited
from dodo.reading.sources.folder import data_files, file_ending, note_pattern
from dodo.reading.sources.frames import read_frame
from dodo.reading.sources.json_lines import read_json_lines
from dodo.reading.sources.spreadsheet import read_spreadsheet

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")  # the endings by which a folder's delimited files are known
_PARQUET = (".parquet", ".pq")
ARROW_ENDINGS = (".arrow", ".arrows", ".ipc", ".feather")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# These readers open the file themselves. They are keyed by its ending.
_PATH_READERS: dict[str, Callable[[Path, ReadSettings], RawTable]] = {
    **dict.fromkeys(_PARQUET, read_parquet),
    **dict.fromkeys(ARROW_ENDINGS, read_arrow_file),
    **dict.fromkeys(_WORKBOOKS, read_spreadsheet),
}
# These take a stream and a name for messages, so their files may be gzipped. Other endings are delimited text.
_STREAM_READERS: dict[str, Callable[[BinaryIO, ReadSettings, str], RawTable]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
}


@dataclass(frozen=True)
class Source:
    """A source that has been read is a raw table, together with where it came from."""

    name: str  # for messages and reports, so without any password
    files: tuple[Path, ...]  # as `Files.inputs` has them
    raw: RawTable


@dataclass(frozen=True)
class Files:
    """The files that a path names: one, those of a folder, or those that match a pattern."""

    path: Path
    files: list[Path]
    folder: Path | None = None
    skipped: Mapping[Path, int] = field(default_factory=dict)  # files that need no reading, with their rows

    @property
    def name(self) -> str:
        return (self.path.resolve() if self.folder else self.path).name

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files, which no output may replace, and their folder or pattern, for `would_be_read`."""
        return tuple(dict.fromkeys([*self.files, self.path]))

    @property
    def are_parquet(self) -> bool:
        return all(file.suffix.lower() in _PARQUET for file in self.files)


def locate(source: Any, settings: ReadSettings) -> Any:
    """Return the `Database` or the `Files` that a source names. Any other source is returned as it is."""
    if database := database_of(source):
        return database
    for keyword, value in (("query", settings.query), ("table", settings.table)):
        if value is not None:
            raise InputError(f"{option(keyword)} needs a database as the table: {DATABASE_FORMS}")
    if not isinstance(source, str | os.PathLike) or source == "-":
        return source
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path):
        return Files(path, data_files(path, {*_PATH_READERS, *_STREAM_READERS, *_DELIMITED}), path)
    files = [path] if os.path.exists(path) else [*map(Path, sorted(glob.glob(str(path), recursive=True)))]
    if not files:
        raise InputError(f"there is no file {without_passwords(os.fspath(source))}; check the path")
    return Files(path, files)


def read_source(source: Any, settings: ReadSettings) -> Source:
    """Read what `locate` returned: a database, files, standard input or a frame."""
    if isinstance(source, Database):
        return Source(source.name, (source.file,) if source.file else (), read_database(source, settings))
    if isinstance(source, str):
        return Source("standard input", (Path("/dev/stdin"),), _read_file(None, settings))
    if not isinstance(source, Files):
        return Source("table", (), read_frame(source, settings))
    read = partial(_read_file, folder=source.folder)
    raw = concatenate(source.files, read, settings, source.folder, source.skipped)
    if not source.folder and source.files != [source.path]:
        note_pattern(source.path, source.files, raw.names)
    return Source(source.name, source.inputs, raw)


def _read_file(path: Path | None, settings: ReadSettings, folder: Path | None = None) -> RawTable:
    """Read a file with the reader for its ending, or standard input if `path` is None."""
    name = "standard input" if path is None else str(path.relative_to(folder or path.parent))
    zipped, ending = name.lower().endswith(".gz"), file_ending(name)
    if settings.sheet is not None and ending not in _WORKBOOKS:
        raise InputError(f"{option('sheet')} is for Excel workbooks, and {name} is not one")
    try:
        if path is None:
            return read_delimited(sys.stdin.buffer, settings, name)
        if path.is_dir():
            raise InputError(f"the pattern matches the folder {path}; give one folder, or a pattern of files")
        if ending in _PATH_READERS:
            return _PATH_READERS[ending](path, settings)
        with cast(BinaryIO, gzip.open(path) if zipped else path.open("rb")) as stream:
            return _STREAM_READERS.get(ending, read_delimited)(stream, settings, name)
    except UnicodeError:
        raise InputError(
            f"{name} is not {settings.encoding or 'UTF-8'} text; name its encoding with {option('encoding')} "
            "(such as cp1252 or utf-16), or if it is no text file give it its proper ending"
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"cannot read {name}: {cause.rstrip('.')}; check that it is whole and readable"
        ) from None
