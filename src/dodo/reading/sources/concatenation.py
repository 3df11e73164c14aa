"""Several files with the same columns are read as one table."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import ColumnNames, EmptySourceError, RawTable, chosen_columns, log, require_room
from dodo.reading.sources.folder import partition_values
from dodo.rules.names import name_list, quote
from dodo.tables.origin import RowOrigin

Reader = Callable[[Path, ReadSettings], RawTable]


def concatenate(
    files: list[Path], read: Reader, settings: ReadSettings, folder: Path | None, skipped: Mapping[Path, int]
) -> RawTable:
    """Read each file with `read`, and return all their rows in that order. Columns are matched by name.

    The files of a `folder` gain the columns that their paths name, and may lack columns that others have.
    The files that are `skipped` are not read, but their rows count for the numbers of later ones.
    """
    if len(files) == 1 and folder is None:
        return read(files[0], settings)
    tables: dict[Path, RawTable] = {}
    given_names: dict[str, str] = {}
    rows, unskipped = 0, [file for file in files if file not in skipped]
    for file, table in _filled_tables(unskipped, read, replace(settings, is_part=folder is not None)):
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
        raise InputError(
            f"{files[0]} is empty{', as are the other files' * (len(files) > 1)}; a table needs a row"
        )

    names, columns = ColumnNames(given_names, given_names.values()), {}
    for name in chosen_columns(names, settings):
        left_out = [file for file, table in tables.items() if name in table.names and name not in table.columns]
        if not any(name in table.columns for table in tables.values()):
            continue
        if left_out:
            raise _differing(left_out[0], {name})
        if lacks := [file for file, table in tables.items() if name not in table.columns]:
            others = f" and {len(lacks) - 1:,} more" * (len(lacks) > 1)
            log.info(f"the column {quote(name)} is null for the files that lack it: {lacks[0]}{others}")
        parts = [table.columns.get(name) or _constant(None, table.rows, settings) for table in tables.values()]
        columns[name] = _joined(name, parts, list(tables), settings)
    require_room(rows, len(columns), settings)
    origin = _origin(files, {file: table.rows for file, table in tables.items()}, skipped)
    return replace(next(iter(tables.values())), names=names, columns=columns, rows=rows, origin=origin)


def _origin(files: list[Path], read: Mapping[Path, int], skipped: Mapping[Path, int]) -> RowOrigin:
    """Say where the rows come from, given how many there are in each file that was read or skipped."""
    before = [0, *accumulate(read.get(file) or skipped.get(file, 0) for file in files)]
    names = tuple(os.fsencode(file).decode(errors="replace") for file in files)
    if not skipped:
        return RowOrigin(None, names, tuple(before[:-1]))
    numbers = [np.arange(read.get(file, 0)) + start + 1 for file, start in zip(files, before, strict=False)]
    return RowOrigin(np.concatenate(numbers), names, tuple(before[:-1]))


def _filled_tables(files: list[Path], read: Reader, settings: ReadSettings) -> Iterator[tuple[Path, RawTable]]:
    """Yield each file with its table, but skip with a note those that have not even a header."""
    empty = []
    for file in files:
        try:
            table = None if os.path.isfile(file) and not os.path.getsize(file) else read(file, settings)
        except EmptySourceError:
            table = None
        if table and (table.names or table.rows):
            yield file, table
        else:
            empty.append(file)
    if 0 < len(empty) < len(files):
        log.info(f"skipped the empty file {empty[0]}" + f" and {len(empty) - 1:,} more" * (len(empty) > 1))


def _differing(file: Path, names: set[str]) -> InputError:
    return InputError(
        f"{file} and the other files differ in the columns {name_list(sorted(names)[:5])}; "
        "choose the files of one table with a narrower pattern"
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
    """Join the parts of one column, one from each file. Numbers or timestamps may differ in their type."""
    dtypes = [
        next((values.dtype for _, values in part.value_chunks() if values.count()), None) for part in parts
    ]
    filled = [one for one in zip(parts, dtypes, files, strict=True) if one[1] is not None]
    file_of = {dtype: file for _, dtype, file in reversed(filled) if dtype is not None}
    cell_kinds = {part.cell_kind for part, _, _ in filled} or {parts[0].cell_kind}
    dtype = next(iter(file_of), pl.String())
    if len(file_of) > 1:
        zoned = {one.time_zone is not None if isinstance(one, pl.Datetime) else None for one in file_of}
        if not all(one.is_numeric() for one in file_of) and zoned not in ({True}, {False}):
            kinds = " and ".join(sorted(f"{one} in {file}" for one, file in file_of.items()))
            raise InputError(f"{quote(name)} has the types {kinds}; give it one")
        dtype, cell_kinds = pl.String(), {CellKind.STRINGIFIED}  # as text, no digit is lost
    joined = Cells(
        next(cell_kind for cell_kind in (CellKind.STRINGIFIED, *CellKind) if cell_kind in cell_kinds),
        settings.spill,
    )
    for part, own in zip(parts, dtypes, strict=True):
        if own == dtype:
            joined.extend(part)
        else:
            for values, codes in part.chunks():
                joined.append(Chunk(values.cast(dtype), codes))
    return joined
