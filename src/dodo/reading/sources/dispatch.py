"""Which reader a source needs, and several files as one table."""

import glob
import gzip
import os
import sys
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.passwords import without_passwords
from dodo.reading.cells import Cells, Origin, Piece
from dodo.reading.options import Settings
from dodo.reading.raw_table import RawTable, require_room
from dodo.reading.sources.columnar import read_arrow_file, read_parquet
from dodo.reading.sources.database import database_files, is_url, read_database
from dodo.reading.sources.delimited.reader import read_delimited
from dodo.reading.sources.frames import read_frame
from dodo.reading.sources.json_lines import read_json_lines
from dodo.reading.sources.spreadsheet import read_spreadsheet
from dodo.rules.names import name_list, quote

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_BY_ENDING = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".arrow", ".arrows", ".ipc", ".feather"), read_arrow_file),
    **dict.fromkeys(_WORKBOOKS, read_spreadsheet),
}


@dataclass(frozen=True)
class Source:
    name: str
    files: tuple[Path, ...]
    sheet: RawTable


def read_source(source: Any, settings: Settings) -> Source:
    if is_url(source):
        return Source(without_passwords(source), database_files(source), read_database(source, settings))
    if settings.query is not None:
        raise InputError("--query needs a database as the table: sqlite:///FILE or postgresql://USER@HOST/NAME")
    if not isinstance(source, str | os.PathLike):
        return Source("table", (), read_frame(source, settings))
    path = Path(os.path.expanduser(source))
    if source == "-":
        return Source("standard input", (Path("/dev/stdin"),), _read_file(None, settings))
    files = [path] if os.path.exists(path) else [*map(Path, sorted(glob.glob(str(path), recursive=True)))]
    if not files:
        raise InputError(f"there is no file {without_passwords(os.fspath(source))}; check the path")
    sheets = [_read_file(files[0], settings)]
    sheet = replace(sheets[0])
    for file in files[1:]:
        sheets.append(more := _read_file(file, settings))
        if differing := sorted({*sheet.names} ^ {*more.names} or {*sheet.columns} ^ {*more.columns}):
            raise InputError(
                f"{file} and the files before it differ in the columns {name_list(differing[:5])}; "
                "narrow the pattern"
            )
        sheet.rows += more.rows
        require_room(sheet.rows, len(sheet.columns), settings)
    if len(files) > 1:
        sheet.columns = {
            name: _joined(name, [one.columns[name] for one in sheets], files, settings)
            for name in sheet.columns
        }
    return Source(path.name, tuple(files), sheet)


def _read_file(path: Path | None, settings: Settings) -> RawTable:
    name = "standard input" if path is None else path.name
    zipped = name.lower().endswith(".gz")
    ending = Path(name.lower().removesuffix(".gz")).suffix
    if settings.sheet is not None and ending not in _WORKBOOKS:
        raise InputError(f"--sheet is for Excel workbooks, and {name} is not one")
    try:
        if path is None:
            return read_delimited(sys.stdin.buffer, settings, name, settings.separator)
        if path.is_dir():
            raise InputError(
                f"{path} is a folder; name a file, or several with a pattern such as '{path}/*.csv'"
            )
        if ending in _BY_ENDING:
            return _BY_ENDING[ending](path, settings)
        with cast(BinaryIO, gzip.open(path) if zipped else path.open("rb")) as stream:
            if ending in (".jsonl", ".ndjson", ".json"):
                return read_json_lines(stream, settings, name)
            return read_delimited(stream, settings, name, settings.separator)
    except UnicodeError:
        raise InputError(
            f"{name} is not {settings.encoding or 'UTF-8'} text; name its encoding with --encoding "
            "(such as cp1252 or utf-16), or if it is no text file give it its proper ending"
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"cannot read {name}: {cause.rstrip('.')}; check that it is whole and readable"
        ) from None


def _joined(name: str, parts: list[Cells], files: list[Path], settings: Settings) -> Cells:
    dtypes = [
        next((values.dtype for _, values in part.placed_values() if values.count()), None) for part in parts
    ]
    filled = [one for one in zip(parts, dtypes, files, strict=True) if one[1] is not None]
    file_of = {dtype: file for _, dtype, file in reversed(filled) if dtype is not None}
    origins = {part.origin for part, _, _ in filled} or {parts[0].origin}
    dtype = next(iter(file_of), pl.String())
    if len(file_of) > 1:
        zoned = {one.time_zone is not None if isinstance(one, pl.Datetime) else None for one in file_of}
        if not all(one.is_numeric() for one in file_of) and zoned not in ({True}, {False}):
            kinds = " and ".join(sorted(f"{one} in {file}" for one, file in file_of.items()))
            raise InputError(f"{quote(name)} has the types {kinds}; give it one")
        dtype, origins = pl.String(), {Origin.PRINTED}  # as text, no digit is lost
    joined = Cells(next(origin for origin in (Origin.PRINTED, *Origin) if origin in origins), settings.spill)
    for part, own in zip(parts, dtypes, strict=True):
        if own == dtype:
            joined.extend(part)
        else:
            for values, codes in part.pieces():
                joined.append(Piece(values.cast(dtype), codes))
    return joined
