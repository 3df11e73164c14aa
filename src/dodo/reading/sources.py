"""Which reader a source needs, and several files as one table."""

import glob
import gzip
import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.notation import name_list, quote
from dodo.reading.cells import Cells, Origin, Sheet, require_room
from dodo.reading.database import database_files, is_url, read_database
from dodo.reading.delimited import read_delimited
from dodo.reading.frames import read_arrow_file, read_frame, read_parquet
from dodo.reading.json_lines import read_json_lines
from dodo.reading.options import Settings
from dodo.reading.spreadsheet import read_spreadsheet
from dodo.secrecy import without_passwords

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
    sheet: Sheet


def read_source(source: Any, settings: Settings) -> Source:
    if is_url(source):
        return Source(without_passwords(source), database_files(source), read_database(source, settings))
    if settings.query is not None:
        raise InputError("--query needs a database as the table: sqlite:///FILE or postgresql://USER@HOST/NAME")
    if not isinstance(source, str | os.PathLike):
        return Source("table", (), read_frame(source, settings))
    path = Path(source).expanduser()
    if source == "-":
        return Source("standard input", (Path("/dev/stdin"),), _read_file(None, settings))
    files = [path] if os.path.exists(path) else [*map(Path, sorted(glob.glob(str(path), recursive=True)))]
    if not files:
        raise InputError(f"there is no file {without_passwords(os.fspath(source))}; check the path")
    sheet = _read_file(files[0], settings)
    for file in files[1:]:
        _extend(sheet, _read_file(file, settings), file)
        require_room(sheet.rows, len(sheet.columns), settings)
    return Source(path.name, tuple(files), sheet)


def _read_file(path: Path | None, settings: Settings) -> Sheet:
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


def _extend(sheet: Sheet, more: Sheet, file: Path) -> None:
    if differing := sorted({*sheet.names} ^ {*more.names} or {*sheet.columns} ^ {*more.columns}):
        raise InputError(
            f"{file} and the files before it differ in the columns {name_list(differing[:5])}; "
            "narrow the pattern"
        )
    sheet.rows += more.rows
    for name, cells in sheet.columns.items():
        parts = [cells, more.columns[name]]
        filled = [
            part for part in parts if any(values.null_count() < len(values) for values in part.values)
        ] or parts[:1]
        dtypes = {values.dtype for part in filled for values in part.values} or {pl.String()}
        origins = {part.origin for part in filled}
        if len(dtypes) > 1 and all(dtype.is_numeric() for dtype in dtypes):
            dtypes, origins = {pl.String()}, {Origin.PRINTED}  # as text, no digit is lost
        if len(dtypes) > 1:
            kinds = " and ".join(sorted(map(str, dtypes)))
            raise InputError(
                f"{quote(name)} has the types {kinds} in {file} and the files before it; give it one"
            )
        dtype = dtypes.pop()
        origin = next(origin for origin in (Origin.PRINTED, *Origin) if origin in origins)
        sheet.columns[name] = Cells(
            origin,
            [values.cast(dtype) for part in parts for values in part.values],
            cells.codes + parts[1].codes,
        )
