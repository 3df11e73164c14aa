"""Reads a table or a query's result from a database, on a connection that cannot write."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError, require_extra
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.passwords import without_passwords
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, chosen_columns, require_room, unique_names
from dodo.reading.sources.databases.duckdb_connection import connect_duckdb, interruptible
from dodo.reading.sources.databases.postgresql import fetch_postgresql, postgresql_cursor
from dodo.reading.sources.databases.sqlite import connect_sqlite, fetch_sqlite, sqlite_table
from dodo.reading.sources.typed.duckdb_relations import fetch_relation
from dodo.reading.sources.typed.frames import read_result
from dodo.reading.sources.typed.query_result import QueryResult, fetch_table
from dodo.sql.columns import ROW_NUMBER
from dodo.sql.conditions import bracketed
from dodo.sql.dialects import DIALECTS, Dialect
from dodo.sql.steps import Fetch
from dodo.tables.origin import RowOrigin

DATABASE_FORMS = "FILE.duckdb, sqlite:///FILE or postgresql://USER@HOST/NAME"  # for messages
_FILE_URLS = {"duckdb:///": "duckdb", "sqlite:///": "sqlite"}
_ENDINGS = {".duckdb": "duckdb", ".ddb": "duckdb", ".sqlite": "sqlite", ".sqlite3": "sqlite"}
# Quoted text and comments are matched only to pass over them, on the way to the semicolon that ends a query.
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_TOKENS = re.compile(
    rf"""\b[eE]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1|{_COMMENT}"""
    rf"|(?P<end>;(?:[\s;]|{_COMMENT})*+\Z)",
    re.DOTALL,
)
_ABOUT_TYPES = re.compile("Conversion Error|Cannot compare|explicit (type )?cast")  # in DuckDB and PostgreSQL
_ABOUT_LOCKS = re.compile(
    "not set lock|database is locked|handle conflict|different configuration|being used by"
)
_TABLES = (
    "SELECT CASE WHEN table_schema = current_schema() THEN '' ELSE table_schema || '.' END || table_name "
    "FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1"
)
_SQLITE_TABLES = (
    "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1"
)
_MOST_LISTED = 20


@dataclass(frozen=True)
class Database:
    """A database is a file, or a server at a URL."""

    given: str  # as the user wrote it, with any password
    dialect: Dialect
    file: Path | None = None

    @property
    def name(self) -> str:
        return without_passwords(self.given)


def database_of(source: object) -> Database | None:
    """Return the database that a source names, or None if it is no database."""
    if not isinstance(source, str | os.PathLike):
        return None
    given = os.fspath(source)
    if given.startswith(("postgresql://", "postgres://")):
        return Database(given, DIALECTS["postgres"])
    for start, name in _FILE_URLS.items():
        if given.startswith(start):
            return Database(given, DIALECTS[name], Path(given.removeprefix(start)))
    if re.match(r"[A-Za-z][\w+.-]+://", given):
        raise InputError(f"DODO cannot read {without_passwords(given)}; a database is {DATABASE_FORMS}")
    dialect = _ENDINGS.get(Path(given).suffix.lower())
    return Database(given, DIALECTS[dialect], Path(os.path.expanduser(given))) if dialect else None


def source_of(database: Database, settings: ReadSettings) -> str:
    """Return the table or the query of the settings, as it stands after FROM."""
    if settings.table is not None and settings.query is not None:
        raise InputError(f"give {option('table')} or {option('query')}, not both")
    if settings.table is not None:
        return database.dialect.table(settings.table)
    if not settings.query:
        with connected(database, replace(settings, where=None, new=None)) as fetch:
            tables = (
                fetch(_SQLITE_TABLES if database.dialect.name == "sqlite" else _TABLES).column(0).to_pylist()
            )
        listed = ", ".join(map(json_text, tables[:_MOST_LISTED])) or "no tables"
        if len(tables) > _MOST_LISTED:
            listed += f" and {len(tables) - _MOST_LISTED:,} more"
        raise InputError(
            f"a database needs a table or a query; give {option('table')} or {option('query')}. "
            f"{database.name} has {listed}"
        )
    return f"({_as_subquery(settings.query)})"


@contextmanager
def connected(database: Database, settings: ReadSettings, **duckdb_config: Any) -> Iterator[Fetch]:
    """Connect to a database, and yield a function that runs a query and returns a plain Arrow table."""
    with _refusing(database, settings):
        if database.dialect.name == "duckdb":
            with connect_duckdb(database.file, settings, **duckdb_config) as connection:
                yield lambda query: interruptible(connection, lambda: pa.table(connection.sql(query)))
        elif database.file:
            with connect_sqlite(database.file) as sqlite:
                yield lambda query: sqlite_table(sqlite, query, settings)
        else:
            with postgresql_cursor(database.given) as cursor:
                yield lambda query: fetch_table(cursor, query, settings)


def read_database(database: Database, settings: ReadSettings) -> RawTable:
    """Read the table or the query of the settings. The database itself evaluates their conditions."""
    dialect, source, columns = database.dialect, source_of(database, settings), "*"
    where, new = (
        None if text is None else bracketed(keyword, text, dialect)
        for keyword, text in settings.conditions.items()
    )
    # From here on there is no row that a condition might yet leave out.
    with_where, settings = settings, replace(settings, where=None)
    if settings.table is not None and (settings.columns or settings.exclude):
        with connected(database, settings) as fetch:
            names = unique_names(fetch(f"SELECT * FROM {source} AS t LIMIT 0").column_names)
        chosen = (names.as_given[position] for position in chosen_columns(names, settings).values())
        columns, settings = ", t.".join(map(dialect.identifier, chosen)), replace(settings, is_part=True)
    # SQLite would deliver the rows in the order of any index that covers the columns.
    rows = f"{source} AS t"
    if dialect.name == "sqlite" and settings.table is not None:
        rows += " NOT INDEXED"
    # A row for which the condition is null is not known to be old.
    marks = f", CASE WHEN NOT {new} THEN 0 ELSE 1 END AS dodo_new" if new else ""
    query = source[1:-1] if settings.query and not new else f"SELECT t.{columns}{marks} FROM {rows}"
    if where:
        numbered = f"SELECT t.*, ROW_NUMBER() OVER () AS {ROW_NUMBER} FROM {rows}"
        added = "" if columns == "*" else f", t.{ROW_NUMBER}"
        query = f"SELECT t.{columns}{added}{marks} FROM ({numbered}) AS t WHERE {where}"
    with _refusing(database, with_where):
        result = _fetch(database, query, settings, with_where)
        if not result.table.num_rows and settings.table is not None and not where:
            raise InputError(
                f"the table {settings.table} of {database.name} has no rows, so there is nothing to compare"
            )
        is_new = result.take_last_column() == 1 if new else None
        origin = RowOrigin(result.take_last_column() if where else None)
        return replace(read_result(result, settings), origin=origin, is_new=is_new)


def _fetch(database: Database, query: str, settings: ReadSettings, with_where: ReadSettings) -> QueryResult:
    if database.file is None:
        return fetch_postgresql(database.given, query, settings)
    if database.dialect.name == "sqlite":
        return fetch_sqlite(database.file, query, settings)
    with connect_duckdb(database.file, with_where) as connection:
        # As a subquery it can only be a query. Even a read-only DuckDB would let COPY write a file.
        relation = connection.sql(f"SELECT * FROM ({query})")
        [(rows,)] = interruptible(connection, lambda: relation.count("*").fetchall())
        require_room(rows, len(relation.columns), settings)
        return interruptible(connection, lambda: fetch_relation(relation))


@contextmanager
def _refusing(database: Database, settings: ReadSettings) -> Iterator[None]:
    """Turn the errors of a database's driver into one that shows no password."""
    if database.dialect.name == "duckdb":
        driver = import_module("duckdb")
    elif database.file:
        driver = sqlite3
    else:
        driver = require_extra("adbc_driver_manager", "database", "reading PostgreSQL")
    if database.file and not database.file.exists():
        raise InputError(f"cannot query {database.name}: there is no file {database.file}; check the path")
    try:
        yield
    except (driver.Error, pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(without_passwords(str(error), database.given).partition("\n\nLINE")[0].split())
        given = {"table": settings.table, "query": settings.query, "where": settings.where}
        suspects = [option(keyword) for keyword, value in (given | {"new": settings.new}).items() if value]
        places = " and ".join(["the path" if database.file else "the URL", *suspects])
        if _ABOUT_TYPES.search(cause):
            places = " and ".join(["that the types of these columns can be compared", *suspects])
        remedy = f"check {places}"
        if _ABOUT_LOCKS.search(cause):
            remedy = "close the connection that holds it, or read a copy"
        refusal = InputError(f"cannot query {database.name}: {cause.rstrip('.')}; {remedy}")
        try:
            raise refusal from None
        finally:
            refusal.__context__ = None  # the driver's error may quote the password


def _as_subquery(query: str) -> str:
    """Return a query so that it can stand in brackets: with no closing semicolon, and any comment ended."""
    end = next((token.start() for token in _TOKENS.finditer(query) if token["end"]), len(query))
    return query[:end] + "\n"
