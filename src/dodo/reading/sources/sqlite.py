"""This module queries SQLite, which gives a type to each value and not to each column."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dodo.errors import require_extra
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import require_room
from dodo.reading.sources.query_result import COLLATED, QueryResult, fetch_table

# A real is written in full where its shortest form could fall on the wrong side of an integer.
_EXACT_TEXT = f"""case
    when typeof({{0}}) not in ('real', 'blob') then cast({{0}} as text)
    when {{0}} = {2**63}.0 then '{2**63}'
    when typeof({{0}}) = 'real' and abs({{0}}) between {2**53} and {2**63}.0
        then cast(cast({{0}} as integer) as text)
    else quote({{0}}) end"""
# UNION keeps fewer of these texts apart under NOCASE or RTRIM, since it takes the collation of the first part.
_IS_COLLATED = "(select count(*) < 3 from (select {0} from {1} where 0 union values ('a'), ('A'), ('a ')))"


@contextmanager
def sqlite_cursor(path: Path) -> Iterator[Any]:
    """Open a file read-only."""
    driver = require_extra("adbc_driver_sqlite.dbapi", "database", "reading SQLite")
    with driver.connect(f"{path.absolute().as_uri()}?mode=ro") as connection, connection.cursor() as cursor:
        yield cursor


def fetch_sqlite(path: Path, query: str, settings: ReadSettings) -> QueryResult:
    """Run a query on a file.

    The driver would round the numbers in a column of mixed types, so such a column is fetched as text.
    """
    with sqlite_cursor(path) as cursor:
        names = fetch_table(cursor, f"select * from ({query}) limit 0", settings).column_names
        aliases = [f"c{position}" for position in range(len(names))]
        own = "dodo"
        while own in query.lower():  # it would hide a table of the same name
            own += "_"
        start = f"with {own}({', '.join(aliases)}) as ({query}) select"

        cursor.execute(
            f"{start} {', '.join(f'group_concat(distinct typeof({one}))' for one in aliases)} from {own}"
        )
        kinds = [set((found or "null").split(",")) - {"null"} for found in cursor.fetchone()]
        differences = {
            at: _mixture(found)
            for at, found in enumerate(kinds)
            if len(found) > 1 and found - {"integer", "real"}
        }
        for position in (at for at, found in enumerate(kinds) if found == {"text"}):
            cursor.execute(f"{start} {_IS_COLLATED.format(aliases[position], own)}")
            if cursor.fetchone()[0]:
                differences[position] = COLLATED
        # The driver takes the types from its first batch, so that must be the only one.
        cursor.execute(f"{start} count(*) from {own}")
        rows = cursor.fetchone()[0]
        require_room(rows, len(names), settings)
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(rows + 1)})
        mixed = {position for position, found in enumerate(kinds) if len(found) > 1}
        expressions = [_EXACT_TEXT.format(alias) if at in mixed else alias for at, alias in enumerate(aliases)]
        table = fetch_table(cursor, f"{start} {', '.join(expressions)} from {own}", settings)
        return QueryResult(table.rename_columns(names), mixed, differences)


def _mixture(kinds: set[str]) -> str:
    """Say how the order of a column with these storage classes differs from SQLite's."""
    return (
        f"it mixes {' and '.join(sorted(kinds))} values, which DODO reads as one type, while SQLite sorts "
        "numbers before text and text before blobs; cast it in the query"
    )
