"""Several files with the same columns are read as one table."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, require_room
from dodo.rules.names import name_list, quote


def concatenate(
    files: list[Path], read: Callable[[Path, ReadSettings], RawTable], settings: ReadSettings
) -> RawTable:
    """Read each file with `read`, and return all their rows in that order. Columns are matched by name."""
    tables = [read(files[0], settings)]
    whole = replace(tables[0])
    for file in files[1:]:
        tables.append(more := read(file, settings))
        if differing := sorted({*whole.names} ^ {*more.names} or {*whole.columns} ^ {*more.columns}):
            raise InputError(
                f"{file} and the files before it differ in the columns {name_list(differing[:5])}; "
                "narrow the pattern"
            )
        whole.rows += more.rows
        require_room(whole.rows, len(whole.columns), settings)
    if len(files) > 1:
        whole.columns = {
            name: _joined(name, [table.columns[name] for table in tables], files, settings)
            for name in whole.columns
        }
    return whole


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
