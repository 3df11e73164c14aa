"""A source is read here as a Parquet file would hold it: with every column, and ranked in Parquet's order."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.ranks.column import rank_column
from dodo.reading.raw_table import MOST_ROWS, chosen_columns, log
from dodo.reading.read import rank_source, read_rows
from dodo.reading.sources.dispatch import locate
from dodo.reading.sources.frames import UNNAMED_INDEX
from dodo.reading.sources.originals import originals_of
from dodo.resources.budget import release_freed_memory
from dodo.rules.names import name_list
from dodo.tables.parquet_table import ParquetTable, as_arrow
from dodo.tables.ranked import RankedTable
from dodo.tables.typed_values import typed_values, with_nulls_of
from dodo.tables.values import as_text

# A number would lose a part of such a text: a leading zero or plus, or a unit such as a currency.
_MORE_THAN_A_NUMBER = r"^\s*(-?0[0-9]|\+)|[^0-9eE\s.,'’+−-]"
_IS_PLAIN = (
    pa.types.is_integer, pa.types.is_float32, pa.types.is_float64, pa.types.is_boolean, pa.types.is_string,
    pa.types.is_large_string, pa.types.is_string_view, pa.types.is_date32, pa.types.is_timestamp,
    pa.types.is_decimal128,
)  # fmt: skip


def read_for_parquet(source: Any, settings: ReadSettings) -> tuple[ParquetTable, list[str], list[str]]:
    """Read a source. Return it with the columns that the settings choose, and those that cannot be written."""
    if settings.orders:
        raise InputError("Parquet sorts labels as text and knows no other order for them; give no order")
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    read = read_rows(source, replace(settings, columns=None, exclude=()))
    chosen, cells = chosen_columns(read.raw.names, settings), dict(read.raw.columns)
    table = _in_parquet_order(rank_source(read, settings, with_scales=True), cells, settings)

    originals, kept = originals_of(locate(source, settings)), table.origin.kept
    given = dict(zip(read.raw.names, read.raw.names.as_given, strict=True))
    given |= {name: name for name in originals.schema.names if name.startswith(UNNAMED_INDEX)}
    has_repeats = len({*given.values()}) < len(given)
    fields, whole, unsortable = {}, {}, set()
    for name in given:
        values = table.values[table.positions[name]] if name in cells else None
        field = None if name in settings.types else originals.field(given[name])
        if field is not None and (values is None or not any(test(field.type) for test in _IS_PLAIN)):
            column = originals.column(field.name)
            column = (column if kept is None else column.take(kept - 1)).combine_chunks()
            if values is None or not _is_changed(table, name, column.null_count, settings):
                whole[name] = column
        if name not in whole and values is not None and (field is None or not _fits(values, field)):
            field = pa.field(name, as_arrow(values.clear()).type)
        if field is None:
            continue
        if values is not None and values.dtype.is_float() and _has_odd_floats(cells[name]):
            floats = _floats_at_rows(table, name, cells[name], originals.nan_is_null)
            whole.setdefault(name, as_arrow(floats).cast(field.type))
            unsortable |= {name} if floats.is_nan().any() else set()
        fields[name] = field.with_name(name if has_repeats else given[name])
    del cells
    release_freed_memory()
    schema = pa.schema(fields.values(), originals.schema.metadata)
    parquet = ParquetTable(table, schema, [*fields], whole, frozenset(unsortable))
    return parquet, [name for name in chosen if name in table.positions], [*given.keys() - fields.keys()]


def _in_parquet_order(table: RankedTable, cells: dict[str, Cells], settings: ReadSettings) -> RankedTable:
    """Give each column the values to write. One that stays text is ranked again, if it was ranked otherwise."""
    columns, values, as_texts = [*table.columns], [*table.values], []
    for position, name in enumerate(table.names):
        values[position] = _values_to_write(table, position, cells[name], settings)
        if values[position] is None:
            texts = Cells(cells[name].cell_kind, settings.spill)
            for part, codes in cells[name].chunks():
                texts.append(Chunk(part.cast(pl.String), codes))
            plain = replace(settings, types={name: "text"}, date_formats={}, decimals={})
            ranked, ranks = rank_column(name, texts, plain, settings.budget.for_ranking, MOST_ROWS)
            columns[position], values[position] = ranked.column, ranked.values
            table.ranks.flags.writeable = True
            table.ranks[:, position] = ranks
            table.ranks.flags.writeable = False
            as_texts.append(name)
    if as_texts:
        log.info(
            f"in Parquet, these columns are sorted as text, which keeps them as written: {name_list(as_texts)}"
        )
    return replace(table, columns=tuple(columns), values=tuple(values), scales=(None,) * len(columns))


def _values_to_write(
    table: RankedTable, position: int, cells: Cells, settings: ReadSettings
) -> pl.Series | None:
    """Return the value of each rank, or None if the column is no text but must be written as text."""
    values, scale, column = table.values[position], table.scales[position], table.columns[position]
    assert values is not None
    if column.type == "category":
        return None
    if scale is None:
        texts = as_text(values) if column.type == "text" else values
        return texts.str.strip_chars() if settings.trim and texts.dtype == pl.String else texts
    if cells.cell_kind is CellKind.TYPED and column.name not in settings.types and values.dtype != pl.String:
        return None if values.dtype in (pl.Int128, pl.UInt128) else values
    if scale.doubt or column.type not in ("integer", "number", "boolean", "date", "timestamp"):
        return None
    if scale.family == "number" and column.name not in settings.types:
        is_null = table.null_ranks[position]
        ranks = np.full(cells.value_count, is_null, np.int32)
        ranks[cells.expand_to_rows(np.arange(cells.value_count, dtype=np.uint32))] = table.ranks[:, position]
        for start, texts in cells.value_chunks():
            if (
                texts.filter(ranks[start : start + len(texts)] != is_null)
                .str.contains(_MORE_THAN_A_NUMBER)
                .any()
            ):
                return None
    typed = typed_values(scale, column.type)
    return None if typed is None else with_nulls_of(values, typed)


def _fits(values: pl.Series, field: Any) -> bool:
    """Say whether values can go back into the type that the source gave them."""
    if values.null_count() and not field.nullable:
        return False
    ends = pl.concat([values.head(2), values.tail(2)])  # they ascend, with any null at one end
    try:
        as_arrow(ends).cast(field.type)
    except pa.ArrowException:
        return False
    return True


def _is_changed(table: RankedTable, name: str, source_nulls: int, settings: ReadSettings) -> bool:
    """Say whether the options of reading changed a column, so that its ranks do not fit the source."""
    column = table.columns[table.positions[name]]
    has_new_nulls = bool(settings.nulls) and column.nulls != source_nulls
    return has_new_nulls or (settings.trim and column.type == "text")


def _has_odd_floats(cells: Cells) -> bool:
    """Say whether a column has NaN or -0.0, which share their ranks with null and with 0.0."""
    parts = (part for _, part in cells.value_chunks() if part.dtype.is_float())
    return any((part.is_nan() | ((part == 0) & (1 / part < 0))).any() for part in parts)


def _floats_at_rows(table: RankedTable, name: str, cells: Cells, nan_is_null: bool) -> pl.Series:
    """Return the source's own floats, with null wherever reading saw one. NaN stays if the source means it."""
    floats, position = cells.at_rows(np.arange(table.rows)), table.positions[name]
    is_null = pl.Series(table.ranks[:, position] == table.null_ranks[position])
    return floats.set(is_null if nan_is_null else is_null & floats.is_not_nan().fill_null(True), None)
