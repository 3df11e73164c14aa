"""Reads frames, and the Arrow tables that files and databases deliver. Their columns have types."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.notation.names import quote, require_columns
from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.raw_table import ColumnNames, RawTable, chosen_columns, log, require_room, unique_names
from dodo.reading.sources.typed.duckdb_relations import fetch_relation, is_relation
from dodo.reading.sources.typed.pandas_columns import from_pandas
from dodo.reading.sources.typed.query_result import COLLATED, QueryResult
from dodo.reading.sources.typed.typed_columns import from_arrow, from_polars, unreadable
from dodo.sql.spark_frames import is_spark_frame

UNNAMED_INDEX = "__index_level_"  # as pandas stores one


def read_frame(frame: Any, settings: ReadSettings) -> RawTable:
    """Read a Polars or pandas frame, a DuckDB relation, an Arrow dataset, or any Arrow stream."""
    if is_spark_frame(frame):
        raise InputError(
            "this would collect the whole Spark DataFrame; dodo.suggest and dodo.check take it where it is. "
            "If it fits into memory, give frame.toArrow()"
        )
    if isinstance(frame, pl.LazyFrame):
        positions, settings = _narrowed(frame.collect_schema().names(), settings)
        frame = frame.select(pl.nth(positions)).collect()
    if (datasets := sys.modules.get("pyarrow.dataset")) and isinstance(frame, datasets.Dataset):
        positions, settings = _narrowed(frame.schema.names, settings)
        frame = frame.scanner([frame.schema.names[position] for position in positions])
    if datasets and isinstance(frame, datasets.Scanner):
        frame = frame.to_table()
    if isinstance(frame, pl.DataFrame):
        return typed_table(
            frame.columns,
            frame.height,
            settings,
            lambda name, position: from_polars(name, frame.to_series(position), settings),
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        levels = [level for level, name in enumerate(frame.index.names) if name is not None]
        columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
        columns += [frame.index.get_level_values(level) for level in levels]
        return typed_table(
            [_flat_name(column.name) for column in columns],
            len(frame),
            settings,
            lambda name, position: from_pandas(name, columns[position], settings),
            has_unnamed_index=None in frame.index.names and not isinstance(frame.index, pandas.RangeIndex),
        )
    if is_relation(frame):
        return read_result(fetch_relation(frame), settings)
    if hasattr(frame, "__arrow_c_stream__"):
        try:
            table = pa.table(frame)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:  # such as a single column
            cause = str(error).partition("\n")[0]
            raise InputError(f"this {type(frame).__name__} is not a table ({cause}); give a frame") from None
        return read_arrow(table, settings)
    raise InputError(
        f"a {type(frame).__name__} is not a table; give a path, or a Polars, pandas or Arrow frame"
    )


def _narrowed(header: list[str], settings: ReadSettings) -> tuple[list[int], ReadSettings]:
    """Return the positions of the columns that a lazy frame must compute, and settings to read just those."""
    if (names := unique_names(header)) != header:  # what a column is renamed to depends on the others
        return [*range(len(header))], settings
    return [*chosen_columns(names, settings).values()], replace(settings, is_part=True)


def read_arrow(table: Any, settings: ReadSettings) -> RawTable:
    """Read an Arrow table."""
    if index := range_index(table.schema.metadata, table.num_rows):
        table = table.append_column(*index)
    return read_result(QueryResult(table), settings)


def range_index(metadata: dict[bytes, bytes] | None, rows: int) -> tuple[str, Any] | None:
    """Return the name and the values of a named index that pandas has kept only as a range in metadata."""
    match pandas_metadata(metadata).get("index_columns"):
        case [{"kind": "range", "name": name, "start": int(start), "stop": int(stop), "step": int(step)}]:
            # As for pandas, a range of another length is left over from another table.
            if name is not None and step and len(range(start, stop, step)) == rows:
                return str(name), pa.array(np.arange(rows) * step + start)
    return None


def pandas_metadata(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    """Return what pandas has noted in an Arrow schema's metadata, if that can be read."""
    try:
        return dict(json.loads((metadata or {}).get(b"pandas", "{}")))
    except (ValueError, TypeError):
        return {}


def read_result(result: QueryResult, settings: ReadSettings) -> RawTable:
    """Read what an engine delivered, with a doubt about each column in use that the engine orders otherwise."""
    table, names = result.table, result.table.column_names
    kept = [position for position, name in enumerate(names) if not name.startswith(UNNAMED_INDEX)]
    doubts: dict[str, str] = {}

    def column(name: str, position: int) -> Cells | None:
        position = kept[position]
        if position in result.refusals:
            raise unreadable(name, *result.refusals[position])
        if (difference := result.differences.get(position)) and not settings.declares(name):
            message = f"the order of {quote(name)} may differ from the source's: {difference}"
            if difference == COLLATED:  # text is ordered by code point whatever its source
                log.warning(message)
            else:
                doubts[name] = f"{message}, or give it a type, as with {column_option('type', name, 'text')}"
        cell_kind = CellKind.STRINGIFIED if position in result.stringified else CellKind.TYPED
        return from_arrow(name, table.column(position), settings, cell_kind)

    header = [names[position] for position in kept]
    raw = typed_table(header, table.num_rows, settings, column, has_unnamed_index=len(kept) < len(names))
    return replace(raw, column_doubts=doubts)


def typed_table(
    header: Sequence[object],
    rows: int,
    settings: ReadSettings,
    read: Callable[[str, int], Cells | None],
    has_unnamed_index: bool = False,
) -> RawTable:
    """Build a raw table by calling `read(name, position)` for each chosen column.

    A column for which `read` returns None is left out.
    """
    names, chosen = choose_from_header(header, rows, settings, has_unnamed_index)
    return table_of_columns(names, {name: read(name, position) for name, position in chosen.items()}, rows)


def choose_from_header(
    header: Sequence[object], rows: int, settings: ReadSettings, has_unnamed_index: bool
) -> tuple[ColumnNames, dict[str, int]]:
    """Return the names of all the columns, and the position of each that is to be read."""
    names = unique_names(header)
    if has_unnamed_index:
        _require_columns_beside_index(names, settings)
    chosen = chosen_columns(names, settings)
    require_room(rows, len(chosen), settings)
    return names, chosen


def table_of_columns(names: ColumnNames, found: dict[str, Cells | None], rows: int) -> RawTable:
    """Build a raw table of the columns that were read, less those that are None."""
    columns = {name: cells for name, cells in found.items() if cells is not None}
    for name, cells in columns.items():
        if count := _count_nan(cells):
            log.info(f"read {count:,} NaN in {quote(name)} as null")
    return RawTable(names, columns, rows)


def _require_columns_beside_index(names: list[str], settings: ReadSettings) -> None:
    """Refuse a column that is asked for and missing, and say that the index would need that name."""
    known = dict.fromkeys(names)
    for name in settings.columns or ():
        try:
            require_columns([name], known)
        except InputError as error:
            raise InputError(
                f"{error} (the frame's index has no name, and so is no column; if you mean it, name the index "
                f"with rename_axis({name!r}))"
            ) from None


def _count_nan(cells: Cells) -> int:
    """Count the NaN among floats, or among the numbers that a database wrote as text."""
    count = 0
    for values, codes in cells.chunks():
        if values.dtype.is_float():
            is_nan = values.is_nan()
        elif cells.cell_kind is CellKind.STRINGIFIED:
            is_nan = values == "nan"
        else:
            break
        count += int((is_nan if codes is None else is_nan.gather(codes)).sum())
    return count


def _flat_name(name: object) -> object:
    """Join the levels of a pandas column's name with underscores."""
    return "_".join(str(level) for level in name if level != "") if isinstance(name, tuple) else name
