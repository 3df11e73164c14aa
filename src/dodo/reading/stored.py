"""To check rules, a table is read with the settings of the table in which they were found."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.notation.names import FILE, quote, require_columns
from dodo.option_names import option
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import (
    DECIMAL_MARKS,
    NULL_ORDERS,
    TYPES,
    ReadOptions,
    ReadSettings,
    column_option,
    first_year,
    label_orders,
    null_markers,
    require_choices,
    written_order,
)
from dodo.reading.read import rank_source, read_rows, reuse_table
from dodo.reading.sources.dispatch import Source
from dodo.resources.budget import ReadingBudget
from dodo.resources.spill import SpillStore
from dodo.sql.conditions import words_of
from dodo.sql.dialects import DIALECTS
from dodo.tables.column_types import require_stored_type
from dodo.tables.ranked import RankedTable
from dodo.tables.settings import TableSettings
from dodo.tables.table import Table


def read_as_stored(
    source: Any,
    names: list[str],
    stored: TableSettings,
    flags: ReadOptions,
    *,
    with_scales: bool = False,
    memory: int | None = None,
    new: str | None = None,
    keeps_cells: bool = False,
) -> tuple[RankedTable, dict[str, Cells]]:
    """Rank the named columns with the `stored` settings of a rules file, and refuse one whose type changed.

    `flags` are the caller's own reading keywords. They override what is stored, a column at a time.
    `with_scales` and `memory` are as for `as_table`. With `keeps_cells`, the cells of all the source's columns
    are returned too.
    """
    given = replace(ReadSettings.from_keywords(flags, ReadingBudget.share(memory)), new=new)
    by_file, names = FILE in names, [name for name in names if name != FILE]
    inheriting = set(names) - {*given.types, *given.date_formats, *given.decimals, *given.orders}
    cells: dict[str, Cells] = {}
    if isinstance(source, Table):
        table = reuse_table(source, flags, given)
        if new is not None or by_file:
            needs = "#file" if by_file else option("new")
            raise InputError(f"{needs} needs the source itself, not a table that has been read already")
        if stored.null_order not in ("", table.settings.null_order):
            raise InputError(
                f"the rules were found with {option('null_order', stored.null_order)}; read the table so too"
            )
        _require_same_reading(table.settings, stored, set(names))
    else:
        _require_chosen(names, given)
        null_order = flags.get("null_order") or stored.null_order or given.null_order
        columns = given.columns if keeps_cells else tuple(names) or given.columns
        settings = _merged(replace(given, columns=columns, null_order=null_order), stored, inheriting)
        read = read_rows(source, _for_conditions(settings, stored))
        if keeps_cells:
            require_columns(names, read.raw.names)
            cells = read.raw.columns
            read.raw.columns = {name: one for name, one in cells.items() if name in names} or {**cells}
        if by_file:
            _add_file_column(read)
            settings = replace(settings, types={**settings.types, FILE: "text"})
        table = rank_source(read, settings, with_scales=with_scales)
    _require_same_types(table, stored.for_columns(inheriting).types)
    return table, cells


def read_whole_as_stored(
    source: Any, stored: TableSettings, flags: ReadOptions, memory: int | None
) -> RankedTable:
    """Rank all columns, with their scales. `stored` may name some that the source no longer has."""
    if isinstance(source, Table):
        names = [name for name in source.names if name in stored.types]
        return read_as_stored(source, names, stored, flags, memory=memory)[0]
    given = ReadSettings.from_keywords(flags, ReadingBudget.share(memory))
    given = replace(given, null_order=flags.get("null_order") or stored.null_order or given.null_order)
    read = read_rows(source, _for_conditions(_merged(given, stored, set()), stored))
    inheriting = {*read.raw.names} - {*given.types, *given.date_formats, *given.decimals, *given.orders}
    table = rank_source(read, _merged(given, stored, inheriting), with_scales=True)
    _require_same_types(table, stored.for_columns(inheriting).types)
    return table


def _add_file_column(read: Source) -> None:
    """Add the column that `#file` stands for."""
    raw = read.raw
    if not read.files:
        raise InputError("#file needs a table that is read from files; name a column instead")
    cells = Cells(CellKind.TYPED, SpillStore())
    files = raw.origin.in_files(np.arange(raw.rows))[0] if raw.origin.files else np.zeros(raw.rows, int)
    used, codes = np.unique(files, return_inverse=True)
    cells.append(Chunk(pl.Series(raw.origin.files or [read.name]).gather(used), codes.astype(np.uint32)))
    raw.columns = {**raw.columns, FILE: cells}


def _merged(given: ReadSettings, stored: TableSettings, inheriting: set[str]) -> ReadSettings:
    """Add the stored settings to the given ones. Only the `inheriting` columns take settings of their own."""
    types = {name: kind for name, kind in stored.for_columns(inheriting).types.items() if kind in TYPES}
    date_formats = {} if given.common_date_formats else stored.for_columns(inheriting).date_formats
    decimals = {} if given.common_decimal else stored.for_columns(inheriting).decimals
    orders = {name: order for name, order in stored.orders.items() if name in inheriting}
    # A rules file can be edited by hand, so what comes from it has not been validated yet.
    require_choices("decimal", decimals.values(), DECIMAL_MARKS)
    require_choices("null_order", [given.null_order], NULL_ORDERS)
    return replace(
        given,
        nulls=(*null_markers(stored.nulls), *given.nulls),
        trim=given.trim or stored.trim,
        types={**given.types, **types},
        date_formats={**given.date_formats, **date_formats},
        decimals={**given.decimals, **decimals},
        orders={**given.orders, **label_orders(orders)},
        years_from=given.years_from or first_year(stored.years_from or None),
    )


def _for_conditions(settings: ReadSettings, stored: TableSettings) -> ReadSettings:
    """Add the stored settings of the columns that a condition names, so that it sees them as a rule would."""
    texts = [text for text in settings.conditions.values() if text]
    words = {word for text in texts for word in words_of(text, DIALECTS["duckdb"])}
    named = {name for name in stored.types if name.casefold() in words}
    return _merged(settings, stored, named - {*settings.types, *settings.date_formats, *settings.decimals})


def _require_same_reading(settings: TableSettings, stored: TableSettings, names: set[str]) -> None:
    """Refuse a table that was read with another order of labels or years than is stored."""
    for name, order in stored.orders.items():
        if name in names and settings.orders.get(name) != order:
            wanted = column_option("order", name, written_order(order))
            raise InputError(f"the rules were found with {wanted}; read the table so too")
    has_short_years = any("%y" in format for format in stored.for_columns(names).date_formats.values())
    if has_short_years and stored.years_from not in (0, settings.years_from):
        wanted = option("years_from", stored.years_from)
        raise InputError(f"the rules were found with {wanted}; read the table so too")


def _require_chosen(names: list[str], given: ReadSettings) -> None:
    for name in names:
        if name in given.exclude or name not in (given.columns or names):
            raise InputError(
                f"a rule needs the column {quote(name)}, which {option('columns')} or {option('exclude')} "
                "leaves out"
            )


def _require_same_types(table: RankedTable, types: dict[str, str]) -> None:
    for column in table.columns:
        stored = types.get(column.name, "empty")
        require_stored_type(column.name, column.type, stored, f"set its type with {option('type')}")
