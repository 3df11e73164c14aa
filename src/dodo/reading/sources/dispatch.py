"""Chooses the reader that a source needs. CONTRIBUTING.md says how to add one."""

import lzma
import os
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa

from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable
from dodo.reading.sources.databases.database import DATABASE_FORMS, Database, database_of, read_database
from dodo.reading.sources.files.columnar import read_arrow_file, read_parquet, require_room_by_footers
from dodo.reading.sources.files.concatenation import concatenate
from dodo.reading.sources.files.folder import Files, find_files, note_pattern
from dodo.reading.sources.files.json_lines import read_json_lines
from dodo.reading.sources.files.lake import LakeTable, lake_table_of
from dodo.reading.sources.files.spreadsheet import read_spreadsheet
from dodo.reading.sources.formats import Format, file_format, named_format, open_text
from dodo.reading.sources.text.delimited import NUL_BYTE, read_delimited
from dodo.reading.sources.typed.frames import read_arrow, read_frame

__all__ = ["Files", "Source", "locate", "read_source"]

# These readers open the file themselves. Any other file is text, which may be compressed.
_PATH_READERS: dict[Format | None, Callable[[Path, ReadSettings], RawTable]] = {
    Format.PARQUET: read_parquet,
    Format.ARROW: read_arrow_file,
    Format.WORKBOOK: read_spreadsheet,
}


@dataclass(frozen=True)
class Source:
    """The raw table that was read, and where it came from."""

    name: str  # for messages and reports, so without any password
    files: tuple[Path, ...]  # as `Files.inputs` has them
    raw: RawTable


def locate(source: Any, settings: ReadSettings) -> Any:
    """Return the `Database`, `LakeTable` or `Files` that a source names. Any other is returned as it is."""
    if database := database_of(source):
        return database
    for keyword, value in (("query", settings.query), ("table", settings.table)):
        if value is not None:
            raise InputError(f"{option(keyword)} needs a database as the table: {DATABASE_FORMS}")
    if not isinstance(source, str | os.PathLike) or source == "-":
        return source
    path = Path(os.path.expanduser(source))
    return lake_table_of(path) or find_files(path, settings)


def read_source(source: Any, settings: ReadSettings) -> Source:
    """Read what `locate` returned: a database, files, standard input or a frame."""
    if isinstance(source, Database):
        return Source(source.name, (source.file,) if source.file else (), read_database(source, settings))
    if isinstance(source, str):
        return Source("standard input", (Path("/dev/stdin"),), _read_file(None, settings))
    if isinstance(source, LakeTable):
        return Source(source.folder.name, (source.path, source.folder), read_arrow(source.to_arrow(), settings))
    if not isinstance(source, Files):
        return Source("table", (), read_frame(source, settings))
    require_room_by_footers(source, settings)
    read = partial(_read_file, folder=source.folder)
    raw = concatenate(source, read, settings)
    if not source.folder and source.files != [source.path]:
        note_pattern(source.path, source.files, raw.names)
    return Source(source.name, source.inputs, replace(raw, doubts=[*source.doubts, *raw.doubts]))


def _read_file(path: Path | None, settings: ReadSettings, folder: Path | None = None) -> RawTable:
    """Read a file with the reader for its ending, or standard input if `path` is None."""
    name = "standard input" if path is None else str(path.relative_to(folder or path.parent))
    found = None if path is None else file_format(path)
    if settings.sheet is not None and found is not Format.WORKBOOK:
        raise InputError(f"{option('sheet')} is for Excel workbooks, and {name} is not one")
    try:
        if path is None:
            return read_delimited(sys.stdin.buffer, settings, name)
        if path.is_dir():
            raise InputError(f"the pattern matches the folder {path}; give one folder, or a pattern of files")
        if found in _PATH_READERS:
            return _PATH_READERS[found](path, settings)
        with open_text(path) as (stream, member):
            if member is not None:
                name, found = f"{name}/{member}", named_format(member) or found
            if found in _PATH_READERS:
                raise InputError(f"{name} is not text, and only text is read from an archive; unpack it")
            return (read_json_lines if found is Format.JSON else read_delimited)(stream, settings, name)
    except UnicodeError as error:
        cause = f" ({NUL_BYTE})" if error.args == (NUL_BYTE,) else ""
        raise InputError(
            f"{name} is not {settings.encoding or 'UTF-8'} text{cause}; name its encoding with "
            f"{option('encoding')} (such as cp1252 or utf-16), or if it is compressed or no text give it its "
            "proper ending"
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"cannot read {name}: {cause.rstrip('.')}; check that it is whole and readable"
        ) from None
