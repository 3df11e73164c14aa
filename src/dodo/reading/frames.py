"""Sources whose columns have types: frames, and the Arrow tables that files and databases deliver."""

import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.notation import quote
from dodo.reading.cells import Cells, Origin
from dodo.reading.layout import encoded
from dodo.reading.options import Settings
from dodo.reading.sheet import Sheet, chosen_columns, log, require_room, unique_names
from dodo.shelf import Shelf

UNNAMED_INDEX = "__index_level_"  # as pandas stores one


def leave_out(name: str, kind: object) -> None:
    log.warning(f"left out the column {quote(name)}: its values ({kind}) have no order that DODO knows")


def read_frame(frame: Any, settings: Settings) -> Sheet:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return sheet_of(
            frame.columns, frame.height, settings, lambda name, at: _from_polars(name, frame.to_series(at))
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        levels = [level for level, name in enumerate(frame.index.names) if name is not None]
        columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
        columns += [frame.index.get_level_values(level) for level in levels]
        names = [_flat_name(column.name) for column in columns]
        return sheet_of(names, len(frame), settings, lambda name, at: _from_pandas(name, columns[at]))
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


def read_arrow(table: Any, settings: Settings, printed: Collection[int] = ()) -> Sheet:
    """`printed` are the positions of text columns that hold numbers."""
    kept = [at for at, name in enumerate(table.column_names) if not name.startswith(UNNAMED_INDEX)]

    def column(name: str, at: int) -> Cells | None:
        return from_arrow(name, table.column(kept[at]), Origin.PRINTED if kept[at] in printed else Origin.TYPED)

    return sheet_of([table.column_names[at] for at in kept], table.num_rows, settings, column)


def sheet_of(
    header: Sequence[object], rows: int, settings: Settings, read: Callable[[str, int], Cells | None]
) -> Sheet:
    names = unique_names(header)
    chosen = chosen_columns(names, settings)
    require_room(rows, len(chosen), settings)
    columns = {name: read(name, position) for name, position in chosen.items()}
    return Sheet(names, {name: cells for name, cells in columns.items() if cells is not None}, rows)


def _flat_name(name: object) -> object:
    return "_".join(str(level) for level in name if level != "") if isinstance(name, tuple) else name


def _from_pandas(name: str, column: Any) -> Cells | None:
    if hasattr(column.array, "to_timestamp"):  # periods
        return from_arrow(name, pa.chunked_array([pa.array(column.array.to_timestamp())]), Origin.TYPED)
    # Arrow would force mixed objects into the type of the first, and so cut a timestamp down to its date.
    objects = column.dropna() if column.dtype == object else ()
    if len({(type(value), getattr(value, "tzinfo", None) is None) for value in objects}) < 2:
        # Its refusals: sparse columns, integers beyond 64 bits, infinite decimals and lone surrogates.
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            values = pa.array(column, from_pandas=True)
            chunked = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
            return from_arrow(name, chunked, Origin.TYPED)
    cells = [None if missing else value for value, missing in zip(column, column.isna(), strict=True)]
    if not all(isinstance(value, str | Real | Decimal | date | time | None) for value in cells):
        return _from_polars(name, pl.Series(dtype=pl.Object))
    is_text = all(isinstance(value, str | None) for value in cells)
    printed = Cells(Origin.TYPED if is_text else Origin.PRINTED, Shelf())
    printed.append(encoded([None if value is None else str(value) for value in cells]))
    return printed


def from_arrow(name: str, values: Any, origin: Origin) -> Cells | None:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return (
            _from_categories(name, values)
            if kind.ordered
            else from_arrow(name, values.cast(kind.value_type), origin)
        )
    if getattr(kind, "extension_name", None) == "pandas.period":  # they count from 1970
        return from_arrow(name, values.cast(kind.storage_type), origin)
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):  # Polars needs a zone's name
        values = values.cast(pa.timestamp(kind.unit, "UTC"))
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(kind):
        leave_out(name, getattr(kind, "type_name", None) or getattr(kind, "extension_name", kind))
        return None
    if pa.types.is_decimal256(kind):
        values, origin = values.cast(pa.string()), Origin.PRINTED
    series = pl.Series(dtype=pl.Object) if pa.types.is_nested(kind) else pl.Series(values)
    return _from_polars(name, series, origin, kind)


def _from_categories(name: str, values: Any) -> Cells:
    unified = values.unify_dictionaries().combine_chunks()
    labels = [str(label) for label in unified.dictionary.to_pylist()]
    places = {label: place for place, label in enumerate(labels)}
    for chunk in values.chunks:
        own = [places[str(label)] for label in chunk.dictionary.to_pylist()]
        if own != sorted(own):
            raise InputError(
                f"the parts of {quote(name)} order its categories differently; give them one order"
            )
    return Cells.of(Origin.TYPED, pl.Series(labels, dtype=pl.Enum(labels)).gather(pl.Series(unified.indices)))


def _from_polars(
    name: str, values: pl.Series, origin: Origin = Origin.TYPED, kind: object = None
) -> Cells | None:
    values = values.alias("")  # Polars takes names such as * and ^a$ for patterns
    if values.dtype in (pl.Categorical, pl.Null):
        values = values.cast(pl.String)
    if not (
        values.dtype.is_numeric()
        or values.dtype.is_temporal()
        or values.dtype in (pl.Boolean, pl.String, pl.Enum)
    ):
        leave_out(name, kind or values.dtype)
        return None
    return Cells.of(origin, values)
