"""This module reads frames, and the Arrow tables that files and databases deliver. Their columns have types."""

import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, chosen_columns, require_room, unique_names
from dodo.reading.sources.typed_columns import from_arrow, from_pandas, from_polars

UNNAMED_INDEX = "__index_level_"  # as pandas stores one


def read_frame(frame: Any, settings: ReadSettings) -> RawTable:
    """Read a Polars or pandas frame, or anything that exports an Arrow stream."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return typed_table(
            frame.columns,
            frame.height,
            settings,
            lambda name, position: from_polars(name, frame.to_series(position)),
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        levels = [level for level, name in enumerate(frame.index.names) if name is not None]
        columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
        columns += [frame.index.get_level_values(level) for level in levels]
        names = [_flat_name(column.name) for column in columns]
        return typed_table(
            names, len(frame), settings, lambda name, position: from_pandas(name, columns[position], settings)
        )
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


def read_arrow(table: Any, settings: ReadSettings, stringified: Collection[int] = ()) -> RawTable:
    """Read an Arrow table. `stringified` has the positions of text columns that hold numbers."""
    kept = [position for position, name in enumerate(table.column_names) if not name.startswith(UNNAMED_INDEX)]

    def column(name: str, position: int) -> Cells | None:
        return from_arrow(
            name,
            table.column(kept[position]),
            CellKind.STRINGIFIED if kept[position] in stringified else CellKind.TYPED,
        )

    return typed_table([table.column_names[position] for position in kept], table.num_rows, settings, column)


def typed_table(
    header: Sequence[object], rows: int, settings: ReadSettings, read: Callable[[str, int], Cells | None]
) -> RawTable:
    """Build a raw table by calling `read(name, position)` for each chosen column.

    A column for which `read` returns None is left out.
    """
    names = unique_names(header)
    chosen = chosen_columns(names, settings)
    require_room(rows, len(chosen), settings)
    columns = {name: read(name, position) for name, position in chosen.items()}
    return RawTable(names, {name: cells for name, cells in columns.items() if cells is not None}, rows)


def _flat_name(name: object) -> object:
    """Join the levels of a pandas column's name with underscores."""
    return "_".join(str(level) for level in name if level != "") if isinstance(name, tuple) else name
