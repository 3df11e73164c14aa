"""A source is opened here for queries, in its own database or, for Parquet files, in an embedded DuckDB."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import psutil

from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.conditions import partition_columns, skip_partitions, with_condition_columns
from dodo.reading.options import ReadOptions, ReadSettings
from dodo.reading.sources.database import Database, Fetch, connected, source_of
from dodo.reading.sources.dispatch import Files, locate
from dodo.resources.budget import ReadingBudget
from dodo.rules.names import quote
from dodo.sql.conditions import bracketed
from dodo.sql.dialects import DIALECTS
from dodo.sql.queries import ROW_NUMBER, SqlTable
from dodo.tables.values import as_text

_DUCKDB = DIALECTS["duckdb"]
_FOR_QUERIES = ("table", "query", "where", "null_order", "order", "label_order")
_PARTITION_TYPES: dict[type, str] = {
    pl.Int64: "BIGINT",
    pl.Float64: "DOUBLE",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Time: "TIME",
}
_DUCKDB_ITSELF, _LEAST_LIMIT = 64 << 20, 96 << 20
_COUNTED_SHARE = 0.7  # of what DuckDB takes, its own limit covers about this much
_PER_THREAD = 256 << 20


@dataclass(frozen=True)
class OpenSource:
    """A table that can be queried where it is."""

    table: SqlTable
    fetch: Fetch
    files: tuple[Path, ...]  # that no output may replace


@contextmanager
def open_in_place(
    source: Any, flags: ReadOptions, memory: int | None, numbers_rows: bool
) -> Iterator[OpenSource]:
    """Open a database or Parquet files, read-only. `numbers_rows` asks for a column with each row's number."""
    settings = ReadSettings.from_keywords(flags, ReadingBudget.share(memory))
    for keyword, value in flags.items():
        if value is not None and keyword not in _FOR_QUERIES:
            raise InputError(
                f"{option('in_database', True)} takes columns as they are stored; leave out {option(keyword)}"
            )
    source = locate(source, settings)
    if not isinstance(source, Database) and not (isinstance(source, Files) and source.are_parquet):
        raise InputError(
            f"{option('in_database', True)} needs PostgreSQL, SQLite, a DuckDB file or Parquet files; "
            "load the table into one of them, or check without it"
        )
    database = source if isinstance(source, Database) else Database(str(source.path), _DUCKDB)
    # Only DuckDB promises to deliver rows in their order.
    keeps_order = database.dialect is _DUCKDB
    numbers_rows &= keeps_order
    with (
        tempfile.TemporaryDirectory(prefix="dodo-") as folder,
        connected(database, settings, temp_directory=folder, **_limits(settings)) as fetch,
    ):
        rows = (
            source_of(source, settings) if isinstance(source, Database) else _parquet(source, settings, fetch)
        )
        if numbers_rows:
            rows = f"(SELECT *, ROW_NUMBER() OVER () AS {ROW_NUMBER} FROM {rows})"
        if settings.where is not None:
            rows = f"(SELECT * FROM {rows} AS t WHERE {bracketed('where', settings.where, database.dialect)})"
        files = source.files if isinstance(source, Files) else filter(None, [source.file])
        yield OpenSource(
            SqlTable(rows, database.dialect, has_row_numbers=numbers_rows, keeps_order=keeps_order),
            fetch,
            tuple(files),
        )


def _limits(settings: ReadSettings) -> dict[str, object]:
    """Return the limits under which DuckDB keeps the whole process within the budget."""
    used = psutil.Process().memory_info().rss if settings.budget.used else 0
    limit = max(_LEAST_LIMIT, int((settings.budget.memory - used - _DUCKDB_ITSELF) * _COUNTED_SHARE))
    return {"memory_limit": f"{limit}B", "threads": max(1, min(settings.budget.threads, limit // _PER_THREAD))}


def _parquet(files: Files, settings: ReadSettings, fetch: Fetch) -> str:
    """Return the files as one table. Its `name=value` columns are typed as they are when DODO reads them."""
    files, settings = skip_partitions(files, with_condition_columns(settings))
    is_read = [file not in files.skipped and file.stat().st_size > 0 for file in files.files]
    read = [file for file, one in zip(files.files, is_read, strict=True) if one]
    paths = ", ".join(_DUCKDB.string(glob.escape(str(file.absolute()))) for file in read)
    scan = f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"
    _require_one_order(paths, fetch)
    stored, added = fetch(f"SELECT * FROM {scan} LIMIT 0").column_names, []
    for name, (values, _) in partition_columns(files, settings, None).items():
        texts = ", ".join(
            "NULL" if text is None else _DUCKDB.string(text) for text in as_text(values.filter(is_read))
        )
        sql_type = _sql_type(values.dtype)
        if name not in stored:
            added.append(
                f", CAST([{texts}] AS {sql_type}[])[file_index::BIGINT + 1] AS {_DUCKDB.identifier(name)}"
            )
    if added and "file_index" in map(str.casefold, stored):
        raise InputError(
            "the files have a column called file_index, a name that DuckDB needs to tell their folders apart; "
            f"rename it, or check without {option('in_database', True)}"
        )
    return f"(SELECT *{''.join(added)} FROM {scan})"


def _sql_type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"DECIMAL({dtype.precision}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "TIMESTAMPTZ" if dtype.time_zone else f"TIMESTAMP_{dtype.time_unit.upper()}"
    return _PARTITION_TYPES.get(type(dtype), "TEXT")


def _require_one_order(paths: str, fetch: Fetch) -> None:
    """Refuse a column that is text in only some files, since DuckDB would compare all of it as text."""
    mixed = fetch(
        f"SELECT name FROM parquet_schema([{paths}]) WHERE duckdb_type <> '\"NULL\"' "
        "GROUP BY name HAVING bool_or(duckdb_type = 'VARCHAR') AND bool_or(duckdb_type <> 'VARCHAR') "
        "AND count(*) = count(DISTINCT file_name)"
    )
    if mixed.num_rows:
        raise InputError(
            f"{quote(mixed.column(0)[0].as_py())} is text in only some of the files; give it one type"
        )
