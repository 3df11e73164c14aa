"""Sources whose columns have types: frames, and the Arrow tables that files and databases deliver."""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.reading.cells import Cells, Origin
from dodo.reading.options import Settings
from dodo.reading.raw_table import RawTable, chosen_columns, require_room, unique_names
from dodo.reading.sources.typed_columns import from_arrow, from_pandas, from_polars

UNNAMED_INDEX = "__index_level_"  # as pandas stores one


def read_frame(frame: Any, settings: Settings) -> RawTable:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return sheet_of(
            frame.columns, frame.height, settings, lambda name, at: from_polars(name, frame.to_series(at))
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        levels = [level for level, name in enumerate(frame.index.names) if name is not None]
        columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
        columns += [frame.index.get_level_values(level) for level in levels]
        names = [_flat_name(column.name) for column in columns]
        return sheet_of(names, len(frame), settings, lambda name, at: from_pandas(name, columns[at], settings))
    if hasattr(frame, "__arrow_c_stream__"):
        try:
            table = pa.table(frame)
        except pa.ArrowInvalid as error:  # such as a single column
            cause = str(error).partition("\n")[0]
            raise InputError(f"this {type(frame).__name__} is not a table ({cause}); give a frame") from None
        return read_arrow(table, settings)
    raise InputError(
        f"a {type(frame).__name__} is not a table; give a path, or a Polars, pandas or Arrow frame"
    )


def read_arrow(table: Any, settings: Settings, printed: Collection[int] = ()) -> RawTable:
    """`printed` are the positions of text columns that hold numbers."""
    kept = [at for at, name in enumerate(table.column_names) if not name.startswith(UNNAMED_INDEX)]

    def column(name: str, at: int) -> Cells | None:
        return from_arrow(name, table.column(kept[at]), Origin.PRINTED if kept[at] in printed else Origin.TYPED)

    return sheet_of([table.column_names[at] for at in kept], table.num_rows, settings, column)


def sheet_of(
    header: Sequence[object], rows: int, settings: Settings, read: Callable[[str, int], Cells | None]
) -> RawTable:
    names = unique_names(header)
    chosen = chosen_columns(names, settings)
    require_room(rows, len(chosen), settings)
    columns = {name: read(name, position) for name, position in chosen.items()}
    return RawTable(names, {name: cells for name, cells in columns.items() if cells is not None}, rows)


def _flat_name(name: object) -> object:
    return "_".join(str(level) for level in name if level != "") if isinstance(name, tuple) else name
