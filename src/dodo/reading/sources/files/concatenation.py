"""Several files with the same columns are read as one table."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.notation.names import name_list, quote
from dodo.option_names import option
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.raw_table import ColumnNames, EmptySourceError, RawTable, chosen_columns, log, require_room
from dodo.reading.sources.files.folder import Files, all_empty, may_be_empty, partition_values, unread_doubt
from dodo.reading.sources.typed.typed_columns import type_name
from dodo.tables.origin import RowOrigin
from dodo.tables.values import as_text

Reader = Callable[[Path, ReadSettings], RawTable]
_MOST_DOUBTS = 5
# How a typed value is written when it is joined with text.
_SPELLINGS = {
    "number": r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "boolean": "(?i)true|false",
    "date": "[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "time": r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?",
    "timestamp": r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]+(Z|[-+][0-9:]+)?",
}


def concatenate(source: Files, read: Reader, settings: ReadSettings) -> RawTable:
    """Read each file with `read`, and return all their rows in that order. Columns are matched by name.

    The files of a folder gain the columns that their paths name, and may lack columns that others have.
    The files that are skipped are not read, but their rows count for the numbers of later ones.
    """
    files, folder, skipped = source.files, source.folder, source.skipped
    if len(files) == 1 and folder is None:
        return read(files[0], settings)
    tables: dict[Path, RawTable] = {}
    given_names: dict[str, str] = {}
    rows, empty, part_settings = 0, [], replace(settings, is_part=folder is not None)
    for file in (file for file in files if file not in skipped):
        try:
            table = read(file, part_settings)
        except EmptySourceError:
            table = None
        if not table or not (table.names or table.rows):
            empty.append(file)
            continue
        if folder is not None:
            _add_constants(table, partition_values(file, folder), settings)
        added, lacking = {*table.names} - {*given_names}, {*given_names} - {*table.names}
        if tables and ((added and lacking) if folder else (added or lacking)):
            raise _differing(file, added | lacking)
        tables[file] = table
        given_names |= zip(table.names, table.names.as_given, strict=True)
        rows += table.rows
        require_room(rows, len(table.columns), settings)
    if not tables:
        raise all_empty(files)

    names, columns = ColumnNames(given_names, given_names.values()), {}
    for name in chosen_columns(names, settings):
        left_out = [file for file, table in tables.items() if name in table.names and name not in table.columns]
        if not any(name in table.columns for table in tables.values()):
            continue
        if left_out:
            raise _differing(left_out[0], {name})
        if lacks := [file for file, table in tables.items() if name not in table.columns]:
            others = f" and {len(lacks) - 1:,} more" if len(lacks) > 1 else ""
            log.info(f"the column {quote(name)} is null for the files that lack it: {lacks[0]}{others}")
        parts = [table.columns.get(name) or _constant(None, table.rows, settings) for table in tables.values()]
        columns[name] = _joined(name, parts, list(tables), settings)
    require_room(rows, len(columns), settings)
    origin = _origin(files, {file: table.rows for file, table in tables.items()}, skipped)
    doubts = [doubt for table in tables.values() for doubt in table.doubts]
    if len(doubts) > _MOST_DOUBTS:
        doubts[_MOST_DOUBTS:] = [f"there are {len(doubts) - _MOST_DOUBTS:,} more doubts about the other files"]
    if empty := [file for file in empty if not may_be_empty(file)]:
        doubts.append(unread_doubt(empty, folder or empty[0].parent, "it is empty"))
    column_doubts = {name: doubt for table in tables.values() for name, doubt in table.column_doubts.items()}
    joined = replace(next(iter(tables.values())), names=names, columns=columns, rows=rows, origin=origin)
    return replace(joined, doubts=doubts, column_doubts=column_doubts)


def _origin(files: list[Path], read: Mapping[Path, int], skipped: Mapping[Path, int]) -> RowOrigin:
    """Say where the rows come from, given how many there are in each file that was read or skipped."""
    before = [0, *accumulate(read.get(file) or skipped.get(file, 0) for file in files)]
    names = tuple(os.fsencode(file).decode(errors="replace") for file in files)
    if not skipped:
        return RowOrigin(None, names, tuple(before[:-1]))
    numbers = [np.arange(read.get(file, 0)) + start + 1 for file, start in zip(files, before, strict=False)]
    return RowOrigin(np.concatenate(numbers), names, tuple(before[:-1]))


def _differing(file: Path, names: set[str]) -> InputError:
    return InputError(
        f"{file} and the other files differ in the columns {name_list(sorted(names)[:5])}; "
        f"choose the files of one table with a narrower pattern, or with {option('skip_files')}"
    )


def _add_constants(table: RawTable, values: dict[str, str | None], settings: ReadSettings) -> None:
    """Give a table a column for each of these values, unless it has one of that name."""
    new = [name for name in values if name not in table.names]
    table.names = ColumnNames([*table.names, *new], [*table.names.as_given, *new])
    table.columns |= {name: _constant(values[name], table.rows, settings) for name in new}


def _constant(value: str | None, rows: int, settings: ReadSettings) -> Cells:
    cells = Cells(CellKind.UNTYPED, settings.spill)
    if rows:
        cells.append(Chunk(pl.Series([value]), np.zeros(rows, np.uint8)))
    return cells


def _joined(name: str, parts: list[Cells], files: list[Path], settings: ReadSettings) -> Cells:
    """Join the parts of one column, one from each file. Parts of different types are joined as exact text."""
    dtypes = [
        next((values.dtype for _, values in part.value_chunks() if values.count()), None) for part in parts
    ]
    filled = [one for one in zip(parts, dtypes, files, strict=True) if one[1] is not None]
    file_of = {dtype: file for _, dtype, file in reversed(filled) if dtype is not None}
    cell_kinds = {part.cell_kind for part, _, _ in filled} or {parts[0].cell_kind}
    dtype = next(iter(file_of), pl.String())
    if len(file_of) > 1:
        if not settings.declares(name):
            texts = [part for part, own, _ in filled if own == pl.String]
            _require_one_type(name, file_of, texts, settings)
        has_comma = CellKind.UNTYPED in cell_kinds and settings.decimals.get(name) == "comma"
        dtype, cell_kinds = pl.String(), {CellKind.UNTYPED if has_comma else CellKind.STRINGIFIED}
    joined = Cells(
        next(cell_kind for cell_kind in (CellKind.STRINGIFIED, *CellKind) if cell_kind in cell_kinds),
        settings.spill,
    )
    for part, own in zip(parts, dtypes, strict=True):
        if own == dtype:
            joined.extend(part)
        else:
            for values, codes in part.chunks():
                values = as_text(values) if dtype == pl.String else values.cast(dtype)
                # The decimal comma applies to the text, so true numbers are written with one to match it.
                if own and own.is_numeric() and joined.cell_kind is CellKind.UNTYPED:
                    values = values.str.replace(".", ",", literal=True)
                joined.append(Chunk(values, codes))
    return joined


def _require_one_type(
    name: str, file_of: Mapping[pl.DataType, Path], texts: list[Cells], settings: ReadSettings
) -> None:
    """Refuse a column unless its typed parts are of one kind, and its untyped text is spelled as they are."""
    typed = [dtype for dtype in file_of if dtype != pl.String]
    kinds = {type_name(dtype) for dtype in typed}
    zoned = {dtype.time_zone is not None for dtype in typed if isinstance(dtype, pl.Datetime)}
    kind = kinds.pop() if len(kinds) == len(zoned or kinds) == 1 else "text"
    if kind in _SPELLINGS and all(part.cell_kind is not CellKind.TYPED for part in texts):
        cells = (values.str.strip_chars() for part in texts for _, values in part.value_chunks())
        pattern, nulls = f"^(?:{_SPELLINGS[kind]})$", ["", *settings.nulls]
        if all((values.str.contains(pattern) | values.is_in(nulls)).all() for values in cells):
            return
    found = " and ".join(sorted(f"{dtype} in {file}" for dtype, file in file_of.items()))
    raise InputError(
        f"{quote(name)} has the types {found}; give it one, as with {column_option('type', name, kind)}"
    )
