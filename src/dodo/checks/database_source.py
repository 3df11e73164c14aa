"""Opens a source for queries, in its own database or, for Parquet files, in an embedded DuckDB."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from dodo.checks.spark_source import SparkSource
from dodo.errors import InputError
from dodo.notation.names import FILE
from dodo.option_names import option
from dodo.reading.conditions import with_condition_columns
from dodo.reading.options import (
    NULL_ORDERS,
    TYPES,
    ReadOptions,
    ReadSettings,
    label_orders,
    null_markers,
    require_choices,
)
from dodo.reading.sources.databases.database import Database, connected, source_of
from dodo.reading.sources.dispatch import Files, locate
from dodo.resources.budget import ReadingBudget
from dodo.rules.rule import Rule
from dodo.sql.columns import ROW_NUMBER, SqlTable, read_value
from dodo.sql.conditions import bracketed
from dodo.sql.dialects import DIALECTS
from dodo.sql.spark_frames import is_spark_frame
from dodo.sql.steps import Fetch
from dodo.tables.origin import RowOrigin
from dodo.tables.settings import TableSettings

_DUCKDB = DIALECTS["duckdb"]
FOR_QUERIES = ("table", "query", "where", "null_order", "order", "label_order", "type", "skip_files")


@dataclass(frozen=True)
class OpenSource:
    """A table that can be queried where it is."""

    name: str  # for messages
    table: SqlTable
    fetch: Fetch
    settings: ReadSettings
    files: tuple[Path, ...]  # that no output may replace
    durations: set[str] = field(default_factory=set)  # the columns that the database takes for integers
    doubts: Mapping[str, str] = field(default_factory=dict)  # about the order of a column
    given: Collection[str] = ()  # the columns whose type is the caller's, and not the rules file's
    origin: RowOrigin | None = None  # of Parquet files, whose rows have numbers from 0
    spark: SparkSource | None = None  # of a PySpark DataFrame

    @property
    def in_memory(self) -> str:
        """How to have the table checked in memory instead, for messages."""
        return (
            "check frame.toArrow() if that fits into memory"
            if self.spark
            else f"check without {option('in_database', True)}"
        )


def table_as_stored(table: SqlTable, stored: TableSettings, flags: ReadOptions) -> SqlTable:
    """Give a table the settings of a rules file. The caller's `flags` override them, a column at a time."""
    given = ReadSettings.from_keywords(flags)
    null_order = flags.get("null_order") or stored.null_order or "smallest"
    require_choices("null_order", [null_order], NULL_ORDERS)

    def inherited(by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: one for name, one in by_column.items() if not given.declares(name)}

    return replace(
        table,
        null_order=null_order,
        label_orders=label_orders(inherited(stored.orders)) | {**given.orders},
        types={name: kind for name, kind in inherited(stored.types).items() if kind != "empty"}
        | {**given.types},
        date_formats=inherited(stored.date_formats),
        nulls=null_markers(stored.nulls),
        trim=stored.trim,
    )


@contextmanager
def open_in_place(
    source: Any,
    rules: Sequence[Rule],
    stored: TableSettings,
    flags: ReadOptions,
    memory: int | None,
    new: str | None,
    names: Collection[str] = (),
) -> Iterator[OpenSource]:
    """Open a database, Parquet files or a Spark frame, for rules with the `stored` settings of their file.

    `names` are further columns that will be read.
    """
    settings = ReadSettings.from_keywords(flags, ReadingBudget.share(memory))
    settings = replace(settings, new=new, rule_sql=tuple(map(str, rules)))
    for keyword, value in flags.items():
        if value is not None and keyword not in FOR_QUERIES:
            engine = "Spark" if is_spark_frame(source) else option("in_database", True)
            raise InputError(f"{engine} takes columns as they are stored; leave out {option(keyword)}")
    source = locate(source, settings)
    if is_spark_frame(source):
        for rule in (rule for rule in rules if rule.body.uses_row or FILE in rule.columns):
            raise InputError(
                f"the rows of a Spark DataFrame have no {'position' if rule.body.uses_row else 'file'}, so it "
                f"cannot test {rule}; name a column instead, such as an id or the time of loading"
            )
        yield _open_spark(SparkSource(source), stored, flags, settings)
        return
    if not isinstance(source, Database) and not (isinstance(source, Files) and source.are_parquet):
        raise InputError(
            f"{option('in_database', True)} needs PostgreSQL, SQLite, a DuckDB file or Parquet files; "
            "load the table into one of them, or check without it"
        )
    database = source if isinstance(source, Database) else Database(str(source.path), _DUCKDB)
    # Only DuckDB promises to deliver rows in their order.
    keeps_order = database.dialect is _DUCKDB
    table = table_as_stored(SqlTable("", database.dialect, keeps_order=keeps_order), stored, flags)
    given, settings = (
        settings.types,
        replace(settings, types=table.types, orders=label_orders(table.label_orders)),
    )
    with connected(database, settings) as run:
        fetch = partial(_interruptible, run)
        if isinstance(source, Database):
            table = replace(table, source=source_of(source, settings))
            name = f"the table {settings.table}" if settings.table else "the query's result"
            files = (source.file,) if source.file else ()
            opened = OpenSource(f"{name} of {source.name}", table, fetch, settings, files)
        else:
            opened = _open_parquet(source, table, fetch, settings, rules, names)
        table, rows = opened.table, opened.table.source
        if keeps_order and not table.has_row_numbers and any(rule.body.uses_row for rule in rules):
            table = replace(table, has_row_numbers=True)
            rows = f"(SELECT *, ROW_NUMBER() OVER () AS {ROW_NUMBER} FROM {rows})"
        if settings.where is not None:
            rows = f"(SELECT * FROM {rows} AS t WHERE {bracketed('where', settings.where, database.dialect)})"
        yield replace(
            opened,
            table=replace(table, source=rows, new=new and bracketed("new", new, database.dialect)),
            given=given,
        )


def _open_spark(
    spark: SparkSource, stored: TableSettings, flags: ReadOptions, settings: ReadSettings
) -> OpenSource:
    table, given = table_as_stored(spark.table, stored, flags), settings.types
    settings = replace(settings, types=table.types, orders=label_orders(table.label_orders))
    where, new = (
        text if text is None else spark.condition(table, keyword, text)
        for keyword, text in settings.conditions.items()
    )
    rows = f"(SELECT * FROM {table.source} AS t WHERE {where})" if where else table.source
    table = replace(table, source=rows, new=new)
    return OpenSource("the DataFrame", table, spark.fetch, settings, (), given=given, spark=spark)


def _open_parquet(
    files: Files,
    table: SqlTable,
    fetch: Fetch,
    settings: ReadSettings,
    rules: Sequence[Rule],
    needed: Collection[str],
) -> OpenSource:
    from dodo.checks.parquet_source import scan_parquet

    types = {name: kind for name, kind in settings.types.items() if kind in TYPES}
    numbers_rows = any(rule.body.uses_row or rule.body.judges_rows for rule in rules)
    needed = {*needed, *(name for rule in rules for name in rule.columns)}
    scan = scan_parquet(files, replace(settings, types=types), needed, numbers_rows)
    # A condition on files sees their columns as DODO reads them, such as with null for NaN.
    words, source = with_condition_columns(settings).condition_words, scan.source
    names = [name for name in fetch(f"FROM {source} LIMIT 0").column_names if name.casefold() in words]
    texts = replace(table, types={name: kind for name, kind in types.items() if kind == "text"})
    if values := ", ".join(f"{read_value(texts, name)} AS {_DUCKDB.identifier(name)}" for name in names):
        source = f"(SELECT * REPLACE ({values}) FROM {source} AS t)"
    table = replace(table, source=source, label_orders={**scan.label_orders, **table.label_orders})
    table = replace(table, has_row_numbers=numbers_rows, stored_names={FILE: "dodo_file"})
    return OpenSource(
        str(files.path), table, fetch, settings, files.inputs, scan.durations, scan.doubts, origin=scan.origin
    )


def _interruptible(fetch: Fetch, query: str) -> Any:
    try:
        return fetch(query)
    except RuntimeError as error:  # which DuckDB makes of Ctrl-C
        if "interrupted" in str(error).lower():
            raise KeyboardInterrupt from None
        raise
