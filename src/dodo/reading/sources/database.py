"""This module reads the result of a query through ADBC, on a connection that cannot write."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError, require_extra
from dodo.option_names import flag, option
from dodo.passwords import without_passwords
from dodo.reading.messages import for_caller
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, require_room
from dodo.reading.sources.frames import read_arrow

URL_FORMS = "sqlite:///FILE or postgresql://USER@HOST/NAME"  # for messages
_SQLITE = "sqlite:///"
_EPOCH_DAYS = 10_957  # from 1970 to 2000


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][\w+.-]+://", source))


def database_files(url: str) -> tuple[Path, ...]:
    """Return the file that holds the database, or nothing if the URL names a server."""
    return (Path(url.removeprefix(_SQLITE)),) if url.startswith(_SQLITE) else ()


def read_database(url: str, settings: ReadSettings) -> RawTable:
    """Run the query of the settings on the database at this URL. No error shows a password."""
    read = next((reader for prefix, reader in _READERS.items() if url.startswith(prefix)), None)
    if read is None:
        raise InputError(f"DODO cannot read {without_passwords(url)}; a database is {URL_FORMS}")
    if not settings.query:
        query = "select * from orders"
        example = for_caller(library=option("query", query), command=f'{flag("query")} "{query}"')
        raise InputError(f"a database needs a query, such as {example}")
    manager = require_extra("adbc_driver_manager", "database", "reading a database")
    try:
        return read(url, settings.query, settings)
    except (manager.Error, pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(without_passwords(str(error), url).split())
    # Raised here, so that the driver's error is not kept as its context.
    raise InputError(f"cannot query {without_passwords(url)}: {cause}; check the URL and {option('query')}")


def _fetch(cursor: Any, query: str, settings: ReadSettings) -> Any:
    """Return a query's result as an Arrow table, and stop as soon as it is too large."""
    cursor.execute(query)
    reader, batches, rows = cursor.fetch_record_batch(), [], 0
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        require_room(rows, batch.num_columns, settings)
    return pa.Table.from_batches(batches, reader.schema)


def _read_postgresql(url: str, query: str, settings: ReadSettings) -> RawTable:
    """Run a query on PostgreSQL, and convert the types that would not sort as they do on the server."""
    import pyarrow.compute  # noqa: F401 (slow to import, and used as `pa.compute`)

    driver = require_extra("adbc_driver_postgresql.dbapi", "database", "reading PostgreSQL")
    with driver.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("set transaction read only")
        table = _fetch(cursor, query, settings)
        cursor.execute(
            "select typname::text, enumlabel::text from pg_enum join pg_type on pg_type.oid = enumtypid "
            "order by enumsortorder"
        )
        labels = cursor.fetchall()
    stringified = []
    for position, field in enumerate(table.schema):
        kind = (field.metadata or {}).get(b"POSTGRESQL:type", b"").decode()
        column = table.column(position)
        if isinstance(field.type, pa.BaseExtensionType):
            column = pa.chunked_array([chunk.storage for chunk in column.chunks], field.type.storage_type)
        if kind == "numeric":
            stringified.append(position)
        elif kind in ("date", "timestamp", "timestamptz"):
            column = _with_infinity_last(column)
        elif kind == "uuid":
            column = pa.array([value and value.hex() for value in column.to_pylist()], pa.string())
        elif own := [label for name, label in labels if name == kind]:
            codes = pa.compute.index_in(column.cast(pa.string()), pa.array(own)).combine_chunks()
            column = pa.DictionaryArray.from_arrays(codes, own, ordered=True)
        else:
            continue
        table = table.set_column(position, field.name, column)
    return read_arrow(table, settings, stringified)


def _with_infinity_last(column: Any) -> Any:
    """Make PostgreSQL's infinite date or timestamp the greatest value again.

    The driver moves the epoch from 2000 to 1970, which wraps infinity round to the far past.
    """
    bits, shift = (32, _EPOCH_DAYS) if pa.types.is_date(column.type) else (64, _EPOCH_DAYS * 86_400_000_000)
    numbers, greatest = column.cast(f"int{bits}"), 2 ** (bits - 1) - 1
    is_infinity = pa.compute.equal(numbers, greatest + shift - 2**bits)
    return pa.compute.if_else(is_infinity, pa.scalar(greatest, numbers.type), numbers).cast(column.type)


def _read_sqlite(url: str, query: str, settings: ReadSettings) -> RawTable:
    """Run a query on SQLite, which gives a type to each value and not to each column.

    The driver would round the numbers in a column of mixed types, so such a column is fetched as text.
    """
    driver = require_extra("adbc_driver_sqlite.dbapi", "database", "reading SQLite")
    query = query.rstrip("; \t\r\n") + "\n"
    with (
        driver.connect(f"{database_files(url)[0].absolute().as_uri()}?mode=ro") as connection,
        connection.cursor() as cursor,
    ):
        names = _fetch(cursor, f"select * from ({query}) limit 0", settings).column_names
        aliases = [f"c{position}" for position in range(len(names))]

        def selecting(expressions: list[str]) -> str:
            return f"with dodo({', '.join(aliases)}) as ({query}) select {', '.join(expressions)} from dodo"

        cursor.execute(selecting([f"group_concat(distinct typeof({alias}))" for alias in aliases]))
        kinds = [set((found or "null").split(",")) - {"null"} for found in cursor.fetchone()]
        mixed = [position for position, found in enumerate(kinds) if len(found) > 1]
        exact = "case when typeof({0}) in ('real', 'blob') then quote({0}) else cast({0} as text) end"
        # The driver takes the types from its first batch, so that must be the only one.
        cursor.execute(selecting(["count(*)"]))
        rows = cursor.fetchone()[0]
        require_room(rows, len(names), settings)
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(rows + 1)})
        expressions = [exact.format(alias) if at in mixed else alias for at, alias in enumerate(aliases)]
        return read_arrow(
            _fetch(cursor, selecting(expressions), settings).rename_columns(names), settings, mixed
        )


# Each reader takes the URL, the query and the settings. They are keyed by how the URL starts.
_READERS = {_SQLITE: _read_sqlite, "postgresql://": _read_postgresql, "postgres://": _read_postgresql}
