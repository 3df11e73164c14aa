"""Fetches a query or a lazy frame once, as Arrow, so that the same rows are ranked and written."""

import re
import sys
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from dodo.parquet.arrow_values import as_arrow, decoded
from dodo.reading.options import ReadSettings
from dodo.reading.sources.databases.database import Database, connected, source_of
from dodo.reading.sources.databases.duckdb_connection import connect_duckdb, interruptible
from dodo.reading.sources.databases.postgresql import fetch_postgresql
from dodo.reading.sources.files.lake import LakeTable
from dodo.reading.sources.typed.duckdb_relations import fetch_relation, is_relation
from dodo.sql.conditions import bracketed
from dodo.sql.steps import Fetch

_MOST_DIGITS = 38  # of a decimal that every engine reads
# In the name of a DuckDB type. A field's name has a space after it, and an enum's label a quote.
_LOST_IN_ARROW = re.compile(
    r"\b(UUID|JSON|BIT|BIGNUM|UHUGEINT|TIME WITH TIME ZONE|GEOMETRY|VARIANT)($|[\[(),])"
)


def snapshot(source: Any, settings: ReadSettings) -> tuple[Any, ReadSettings, dict[str, str]]:
    """Return a source that can be read twice, the settings for it, and why any columns cannot be written."""
    if isinstance(source, Database) and source.dialect.name != "sqlite":  # whose columns have no types
        where = "" if settings.where is None else f" WHERE {bracketed('where', settings.where, source.dialect)}"
        rows = f"{source_of(source, settings)} AS t{where}"
        with connected(source, settings) as fetch:  # which also words the errors of the driver
            if source.file is None:
                table, problems = _of_postgresql(source, fetch, rows, settings)
            else:
                with connect_duckdb(source.file, settings) as connection:
                    relation = connection.sql(f"SELECT * FROM {rows}")
                    table, problems = interruptible(connection, lambda: _of_duckdb(relation))
        return table, replace(settings, table=None, query=None, where=None), problems
    if isinstance(source, LakeTable):
        source = source.to_arrow()
    elif isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif is_relation(source):
        table, problems = _of_duckdb(source)
        return table, settings, problems
    elif (datasets := sys.modules.get("pyarrow.dataset")) and isinstance(
        source, datasets.Dataset | datasets.Scanner
    ):
        source = source.to_table()
    elif (
        hasattr(source, "__arrow_c_stream__")
        and not hasattr(source, "iloc")
        and not isinstance(source, pl.DataFrame)
    ):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # reading says that it is no table
            source = pa.table(source)
    return source, settings, {}


def _of_duckdb(relation: Any) -> tuple[Any, dict[str, str]]:
    """Fetch a relation, and give their types back to the columns that DuckDB exports as text."""
    result, problems = fetch_relation(relation), {}
    for position, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True)):
        texts = result.table.column(position)
        if str(kind) == "UUID":
            raw = as_arrow(pl.Series(texts).str.replace_all("-", "").str.decode("hex"))
            result.replace_column(position, raw.cast(pa.binary(16)).cast(pa.uuid()))
        elif str(kind) == "JSON":
            result.replace_column(position, texts.cast(pa.json_()))
        elif position in result.stringified or _LOST_IN_ARROW.search(str(kind)):
            problems[name] = f"Arrow does not keep its type, {kind}"
    return result.table, problems


def _of_postgresql(
    database: Database, fetch: Fetch, rows: str, settings: ReadSettings
) -> tuple[Any, dict[str, str]]:
    schema, declared = fetch(f"SELECT * FROM {rows} LIMIT 0").schema, {}
    if settings.table is not None:  # the driver does not tell a numeric's precision
        relation = database.dialect.string(database.dialect.table(settings.table))
        found = fetch(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_catalog.pg_attribute "
            f"WHERE attrelid = {relation}::regclass"
        )
        declared = dict(zip(*found.to_pydict().values(), strict=True))
    kinds = [(field.metadata or {}).get(b"POSTGRESQL:type", b"").decode() for field in schema]
    result = fetch_postgresql(database.given, f"SELECT * FROM {rows}", settings)
    problems = {schema.names[position]: cause for position, (_, cause, _) in result.refusals.items()}
    for position, (name, kind) in enumerate(zip(schema.names, kinds, strict=True)):
        values = result.table.column(position)
        if kind == "numeric":
            if decimal := _decimal_type(decoded(values), declared.get(name, "")):
                result.replace_column(position, values.cast(decimal))
            else:
                problems[name] = f"a decimal has no NaN, no infinity and at most {_MOST_DIGITS} digits"
        elif kind in ("date", "timestamp", "timestamptz"):
            bits = values.type.bit_width
            extremes = pa.array([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1], f"int{bits}")
            if pc.any(pc.is_in(values.cast(extremes.type), extremes)).as_py():
                problems[name] = "Parquet has no infinite date"
    return result.table, problems


def _decimal_type(texts: Any, declared: str) -> Any:
    """Return the declared type of a numeric column, or else one that holds its values, or else None."""
    numbers = [*map(Decimal, texts.drop_null().unique().to_pylist())]
    if not all(number.is_finite() for number in numbers):
        return None
    match = re.fullmatch(r"numeric\((\d+),(\d+)\)", declared)
    if match and int(match[2]) <= int(match[1]) <= _MOST_DIGITS:
        return pa.decimal128(int(match[1]), int(match[2]))
    places = max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
    digits = max([0, *(number.adjusted() + 1 for number in numbers)]) + places
    return pa.decimal128(_MOST_DIGITS, places) if digits <= _MOST_DIGITS else None
