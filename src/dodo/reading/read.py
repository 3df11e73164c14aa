"""Runs the three steps of reading, from a source to a ranked table."""

from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from dodo.errors import InputError
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.reading.appearance import looks_like_value, looks_like_year
from dodo.reading.options import ReadOptions, ReadSettings, column_flags, command_arguments
from dodo.reading.ranks.column import RankedColumn
from dodo.reading.ranks.matrix import rank_table
from dodo.reading.raw_table import MOST_ROWS, RawTable, log, require_room
from dodo.reading.sources.databases.database import Database
from dodo.reading.sources.dispatch import Files, Source, locate, read_source
from dodo.reading.types.labels import order_doubts
from dodo.resources.budget import ReadingBudget, parse_size
from dodo.tables.doubts import About, Doubt
from dodo.tables.ranked import RankedTable
from dodo.tables.settings import TableSettings
from dodo.tables.table import Table, public_table, ranked_table


def read_table(source: Any, *, memory: int | str | None = None, **options: Unpack[ReadOptions]) -> Table:
    """Read a table and rank its values, so that it can be searched and checked many times.

    Every function that takes a table also takes a source with the keywords below, and reads it in this way.

    Args:
        source: The path of a CSV, JSON, Parquet, Arrow or Excel file, of which the first two may be
            compressed; a folder of such files; a pattern such as "orders/*.csv"; a Delta table's folder or an
            Iceberg table's metadata file; "-" for standard input; a database, as "FILE.duckdb",
            "sqlite:///FILE" or "postgresql://USER@HOST/NAME"; a Polars, pandas or Arrow frame, a lazy frame,
            an Arrow dataset or a DuckDB relation.
        sheet: The sheet of a workbook, by its name or its number from 1. The default is the first.
        table: The table or view of a database, such as "sales.orders". A database is never written to.
        query: An SQL query whose result is the table, in place of `table`.
        where: A condition in SQL, such as "day >= '2025-03-01'". Only the rows that meet it are read, and
            they keep their numbers.
        columns: The only columns to use, as a list or as "a,b". They stay in table order.
        exclude: The columns to leave out, in the same forms.
        skip_files: A pattern such as "*.bak", or a list of them, for files that are no part of the table.
        no_header: If true, the first row is data, and the columns are column_1, column_2 and so on.
        separator: The character between cells, "tab" or "whitespace". By default it is detected.
        encoding: The encoding of a text file, such as "cp1252". The default is UTF-8.
        skip_rows: The number of lines above the table. By default a title is detected and skipped.
        skip_after_header: The number of lines, such as one of units, between the names and the data.
        skip_footer: The number of lines below the table.
        pad_rows: If true, a row with too few cells ends in nulls. By default it is refused.
        escape: How a quote inside quotes is written, "backslash" or "double". By default it is detected.
        trim: If true, spaces around text are ignored.
        null: A text, or a list of them, to read as null in every column. An empty cell of a text file is
            null anyway, and so are NA, null and the like among numbers, dates or booleans.
        type: The types of some columns, as in {"zip": "text"}: "integer", "number", "boolean", "date",
            "time", "timestamp", "duration" or "text". By default it is the source's, or is inferred.
        date_format: A strptime format such as "%d/%m/%Y", or a list of them, to prefer wherever it fits;
            or a dict of formats by column.
        decimal: The decimal mark of numbers written as text, "point" or "comma"; or a dict by column.
        order: The order of some columns of labels, as in {"size": ["S", "M", "L"], "file": "natural"}.
            In natural order, digits compare as numbers. A label that a list lacks is refused.
        label_order: Another name for `order`, since `order_by` has an `order` of its own.
        years_from: The first year that two digits can mean. The default is 1969.
        memory: The budget of the whole process while it reads, in bytes or such as "4GB".
        null_order: Whether null is the "smallest" value, which is the default, or the "largest".

    `type`, `date_format`, `decimal` and `order` also take "NAME=VALUE", or a list of such strings. A keyword
    that is None counts as not given.

    Returns:
        A `Table`. Its `columns` say how each column was read. Anything doubtful, such as a column that is
        text but for a few cells, is logged as a warning to the logger "dodo".

    Raises:
        InputError: The source is missing, malformed, empty or too large; a keyword's value is invalid or
            does not fit the data; or a column can be read in two ways that order its rows differently.
        TypeError: A keyword is unknown.

    Example:
        >>> import dodo, polars
        >>> frame = polars.DataFrame({"id": [1, 2], "due": ["02/03/2025", "01/04/2025"]})
        >>> table = dodo.read_table(frame, date_format={"due": "%d/%m/%Y"})
        >>> [(column.name, column.type) for column in table.columns]
        [('id', 'integer'), ('due', 'date')]
    """
    return public_table(
        as_table(source, options, memory=None if memory is None else parse_size(memory), with_scales=True)
    )


def as_table(
    source: Any,
    options: ReadOptions,
    most_values: int = MOST_ROWS,
    threads: int | None = None,
    memory: int | None = None,
    with_scales: bool = False,
    deadline: float | None = None,
) -> RankedTable:
    """Return the ranked table for a source, or for a `Table` that has been read already.

    A column with more than `most_values` distinct values keeps its ranks but not its values. `threads` and
    `memory`, in bytes, limit what reading may use. `with_scales` keeps what `joint_ranks` needs of every
    column that is not text, however many values it has.
    """
    settings = ReadSettings.from_keywords(options, ReadingBudget.share(memory, threads, deadline))
    if isinstance(source, Table):
        return reuse_table(source, options, settings)
    arguments = command_arguments(source, options)
    return rank_source(read_rows(source, settings), settings, most_values, arguments, with_scales)


def reuse_table(table: Table, options: ReadOptions, settings: ReadSettings) -> RankedTable:
    """Return the ranks of a table that has been read already. It is too late for any reading keyword."""
    if given := [keyword for keyword, value in options.items() if value is not None]:
        raise InputError(f"the table has been read already; give {given[0]} to read_table")
    require_room(table.rows, len(table.columns), settings)
    return ranked_table(table)


def read_rows(source: Any, settings: ReadSettings) -> Source:
    """Read the cells of the rows and the columns that the settings choose."""
    source = locate(source, settings)
    if isinstance(source, Database) or all(text is None for text in settings.conditions.values()):
        return read_source(source, settings)
    from dodo.reading.conditions import apply_conditions, skip_partitions, with_condition_columns

    settings = with_condition_columns(settings)
    if isinstance(source, Files):
        source, settings = skip_partitions(source, settings)
    read = read_source(source, settings)
    return replace(read, raw=apply_conditions(read.raw, settings))


def rank_source(
    source: Source,
    settings: ReadSettings,
    most_values: int = MOST_ROWS,
    arguments: tuple[str, ...] = (),
    with_scales: bool = False,
) -> RankedTable:
    """Type and rank the cells that were read, and log warnings. `arguments` becomes the table's field."""
    raw = source.raw
    source_names = {
        name: given for name, given in zip(raw.names, raw.names.as_given, strict=True) if name != given
    }
    if not raw.rows and settings.where is not None:
        raise InputError(
            f"no row of {source.name} meets {option('where', settings.where)}; check the condition"
        )
    if not raw.rows:
        remedy = (
            f"; if its one line is data, add {option('no_header', True)}"
            if raw.header
            else ", so there is nothing to compare"
        )
        raise InputError(f"{source.name} has no rows{remedy}")
    if not raw.columns:
        raise InputError(f"{source.name} has no column that can be ordered")

    ranked, ranks = rank_table(raw, replace(settings, first_rows=raw.first_rows), most_values, with_scales)
    doubts = _doubts(raw, ranked, settings)
    for doubt in doubts:
        log.warning(doubt.message)
    columns, values = tuple(one.column for one in ranked), tuple(one.values for one in ranked)
    stored, scales = _stored_settings(settings, ranked, doubts), tuple(one.scale for one in ranked)
    return RankedTable(
        source.name, columns, ranks, values, stored, source.files, arguments, scales, source_names,
        raw.origin, raw.is_new, tuple(doubts), tuple(raw.names), frozenset(settings.types),
        has_given_settings=_changes_values(settings), column_flags=column_flags(settings),
    )  # fmt: skip


def _changes_values(settings: ReadSettings) -> bool:
    formats = settings.date_formats, settings.common_date_formats, settings.decimals, settings.common_decimal
    others = settings.where, settings.nulls, settings.trim, settings.types, settings.orders, settings.years_from
    return any(formats) or any(others) or settings.null_order != "smallest"


def _doubts(raw: RawTable, ranked: list[RankedColumn], settings: ReadSettings) -> list[Doubt]:
    """Gather the warnings of all the steps of reading."""
    doubts = [Doubt(About.ROWS, message) for message in raw.doubts]
    for one in ranked:
        name = one.column.name
        if name in raw.column_doubts:
            doubts.append(Doubt(About.ORDER, raw.column_doubts[name], name))
        doubts += one.warnings
        is_plain_text = one.column.type == "text" and not one.warnings and name not in settings.types
        if is_plain_text and one.values is not None:
            doubts += order_doubts(name, one.values)
    if raw.header and _looks_like_data(dict(zip(raw.names, raw.header, strict=False)), ranked):
        shown = ", ".join(json_text(cell[:20]) for cell in raw.header[:3]) + (
            ", ..." if len(raw.header) > 3 else ""
        )
        message = f"the header ({shown}) looks like data; if it is, add {option('no_header', True)}"
        if raw.has_title:
            message += f", or {option('skip_rows', 0)} if the title is the header"
        if settings.skip_rows is None:
            message += f"; {option('skip_rows')} with the number of lines above it confirms it as the header"
        doubts.append(Doubt(About.HEADER if settings.skip_rows is None else About.NOTHING, message))
    return doubts


def _looks_like_data(header: dict[str, str], ranked: list[RankedColumn]) -> bool:
    """Say whether the header's cells resemble the values below them. A row of years does not count."""
    ranked = [one for one in ranked if one.column.name in header]  # a folder may add columns
    typed = [header[one.column.name].strip() for one in ranked if one.column.type not in ("text", "empty")]
    if typed:
        is_years = len(set(typed)) > 1 and all(map(looks_like_year, typed))
        are_values = all(looks_like_value(cell) or cell.lower() in ("", "?", "na") for cell in typed)
        return any(typed) and are_values and not is_years
    return any(one.values is not None and header[one.column.name] in one.values for one in ranked)


def _stored_settings(settings: ReadSettings, ranked: list[RankedColumn], doubts: list[Doubt]) -> TableSettings:
    """Return what a rules file must store so that another table can be read as this one was."""

    def by_column(keyword: str) -> dict[str, str]:
        return {one.column.name: one.option[1] for one in ranked if one.option and one.option[0] == keyword}

    def kind(name: str, found: str) -> str:
        # A column of nothing but NA and the like is empty only because of its declared type, so keep that.
        implied = "date" if name in settings.date_formats else "number" if name in settings.decimals else found
        return settings.types.get(name, implied) if found == "empty" else found

    orders = {
        one.column.name: order if isinstance(order, str) else list(order)
        for one in ranked
        if (order := settings.orders.get(one.column.name))
    }
    categories = {
        one.column.name: one.values.dtype.categories.to_list()
        for one in ranked
        if one.values is not None and isinstance(one.values.dtype, pl.Enum) and one.column.name not in orders
    }
    return TableSettings(
        null_order=settings.null_order,
        nulls=[*settings.nulls],
        trim=settings.trim,
        types={one.column.name: kind(one.column.name, one.column.type) for one in ranked},
        date_formats=by_column("date_format"),
        decimals=by_column("decimal"),
        orders={**orders},
        years_from=settings.years_from or 0,
        where=settings.where or "",
        categories=categories,
        doubted=[doubt.column for doubt in doubts if doubt.column and doubt.about is About.TYPE],
    )
