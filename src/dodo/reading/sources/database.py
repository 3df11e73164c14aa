"""This module reads a table or a query's result from a database, on a connection that cannot write."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError, require_extra
from dodo.option_names import flag, option
from dodo.passwords import without_passwords
from dodo.reading.messages import for_caller
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, chosen_columns, require_room, unique_names
from dodo.reading.sources.duckdb_connection import connect_duckdb
from dodo.reading.sources.duckdb_relations import fetch_relation
from dodo.reading.sources.frames import read_result
from dodo.reading.sources.postgresql import fetch_postgresql, postgresql_cursor
from dodo.reading.sources.query_result import QueryResult, fetch_table
from dodo.reading.sources.sqlite import fetch_sqlite, sqlite_cursor
from dodo.sql.conditions import bracketed
from dodo.sql.dialects import DIALECTS, Dialect
from dodo.sql.queries import ROW_NUMBER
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

Fetch = Callable[[str], Any]  # runs a query, and returns an Arrow table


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
        query = "select * from orders"
        example = for_caller(library=option("query", query), command=f'{flag("query")} "{query}"')
        raise InputError(
            f"a database needs a table or a query, such as {option('table', 'orders')} or {example}"
        )
    return f"({_as_subquery(settings.query)})"


@contextmanager
def connected(database: Database, settings: ReadSettings, **duckdb_config: object) -> Iterator[Fetch]:
    """Connect to a database to run queries whose results need no more than Arrow's types."""
    with _refusing(database, settings):
        if database.dialect.name == "duckdb":
            with connect_duckdb("a DuckDB database", database.file, **duckdb_config) as connection:
                yield lambda query: pa.table(connection.sql(query))
        else:
            with sqlite_cursor(database.file) if database.file else postgresql_cursor(database.given) as cursor:
                yield lambda query: fetch_table(cursor, query, settings)


def read_database(database: Database, settings: ReadSettings) -> RawTable:
    """Read the table or the query of the settings. The database itself evaluates their conditions."""
    dialect, source, columns = database.dialect, source_of(database, settings), "*"
    where, new = (
        None if text is None else bracketed(keyword, text, dialect)
        for keyword, text in settings.conditions.items()
    )
    # From here on there is no row that a condition might yet leave out.
    settings = replace(settings, where=None)
    if settings.table is not None and (settings.columns or settings.exclude):
        with connected(database, settings) as fetch:
            names = unique_names(fetch(f"SELECT * FROM {source} AS t LIMIT 0").column_names)
        chosen = (names.as_given[position] for position in chosen_columns(names, settings).values())
        columns, settings = ", t.".join(map(dialect.identifier, chosen)), replace(settings, is_part=True)
    # SQLite would deliver the rows in the order of any index that covers the columns.
    rows = f"{source} AS t" + " NOT INDEXED" * (dialect.name == "sqlite" and settings.table is not None)
    marks = f", CASE WHEN {new} THEN 1 ELSE 0 END AS dodo_new" * bool(new)
    query = source[1:-1] if settings.query and not new else f"SELECT t.{columns}{marks} FROM {rows}"
    if where:
        numbered = f"SELECT t.*, ROW_NUMBER() OVER () AS {ROW_NUMBER} FROM {rows}"
        added = "" if columns == "*" else f", t.{ROW_NUMBER}"
        query = f"SELECT t.{columns}{added}{marks} FROM ({numbered}) AS t WHERE {where}"
    with _refusing(database, settings, bool(where)):
        result = _fetch(database, query, settings)
        is_new = result.take_last_column() == 1 if new else None
        origin = RowOrigin(result.take_last_column() if where else None)
        return replace(read_result(result, settings), origin=origin, is_new=is_new)


def _fetch(database: Database, query: str, settings: ReadSettings) -> QueryResult:
    if database.file is None:
        return fetch_postgresql(database.given, query, settings)
    if database.dialect.name == "sqlite":
        return fetch_sqlite(database.file, query, settings)
    with connect_duckdb("reading a DuckDB file", database.file) as connection:
        # As a subquery it can only be a query. Even a read-only DuckDB would let COPY write a file.
        relation = connection.sql(f"SELECT * FROM ({query})")
        require_room(relation.count("*").fetchall()[0][0], len(relation.columns), settings)
        return fetch_relation(relation)


@contextmanager
def _refusing(database: Database, settings: ReadSettings, has_where: bool = False) -> Iterator[None]:
    """Turn the errors of a database's driver into one that shows no password."""
    if database.dialect.name == "duckdb":
        driver = require_extra("duckdb", "duckdb", "reading DuckDB")
    else:
        driver = require_extra("adbc_driver_manager", "database", "reading a database")
    if database.file and not database.file.exists():
        raise InputError(f"cannot query {database.name}: there is no file {database.file}; check the path")
    try:
        yield
    except (driver.Error, pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(without_passwords(str(error), database.given).partition("\n\nLINE")[0].split())
        given = {"table": settings.table, "query": settings.query, "where": settings.where or has_where}
        suspects = [option(keyword) for keyword, value in (given | {"new": settings.new}).items() if value]
        places = " and ".join(["the path" if database.file else "the URL", *suspects])
        if _ABOUT_TYPES.search(cause):
            places = " and ".join(["that the types of these columns can be compared", *suspects])
        refusal = InputError(f"cannot query {database.name}: {cause.rstrip('.')}; check {places}")
        try:
            raise refusal from None
        finally:
            refusal.__context__ = None  # the driver's error may quote the password


def _as_subquery(query: str) -> str:
    """Return a query so that it can stand in brackets: with no closing semicolon, and any comment ended."""
    end = next((token.start() for token in _TOKENS.finditer(query) if token["end"]), len(query))
    return query[:end] + "\n"
