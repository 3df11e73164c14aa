"""Queries on SQLite, which gives a type to each value and not to each column.

Only Python's own `sqlite3` may open the file. A second copy of SQLite in the process would drop the locks of
the caller's connections when it closes the file, and so could cost them committed rows.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import require_room
from dodo.reading.sources.typed.query_result import COLLATED, QueryResult
from dodo.resources.sqlite_uri import sqlite_uri

_STORAGE_CLASSES = {int: "integer", float: "real", str: "text", bytes: "blob"}
_ARROW_TYPES = {"integer": pa.int64(), "real": pa.float64(), "text": pa.string(), "blob": pa.binary()}
# UNION keeps fewer of these texts apart under NOCASE or RTRIM, since it takes the collation of the first part.
_IS_COLLATED = "select count(*) < 3 from (select {0} from {1} where 0 union values ('a'), ('A'), ('a '))"
_BATCH_CELLS = 1 << 17
_STEPS_BETWEEN_SIGNALS = 100_000


@contextmanager
def connect_sqlite(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a file read-only, in a transaction in which every query sees the same rows."""
    with closing(sqlite3.connect(sqlite_uri(path.absolute(), "mode=ro"), uri=True)) as connection:
        # Python sees Ctrl-C only while its own code runs. SQLite then reports that it was interrupted.
        connection.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)
        connection.create_function("dodo_hash", 1, _hash, deterministic=True)  # for drawing a sample
        connection.execute("begin")
        try:
            yield connection
        except sqlite3.OperationalError as error:
            if str(error) == "interrupted":
                raise KeyboardInterrupt from None
            raise


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


def sqlite_table(connection: sqlite3.Connection, query: str, settings: ReadSettings) -> Any:
    """Return a query's result as an Arrow table. Integers among reals become reals if none is rounded."""
    table, classes = _run(connection, query, settings)
    for position, found in enumerate(classes):
        if found == {"integer", "real"}:
            texts = table.column(position).to_pylist()
            if all(
                text is None or not text.lstrip("-").isdigit() or float(text) == int(text) for text in texts
            ):
                reals = table.column(position).cast(pa.float64())
                table = table.set_column(position, table.column_names[position], reals)
    return table


def fetch_sqlite(path: Path, query: str, settings: ReadSettings) -> QueryResult:
    """Run a query on a file, and find out where SQLite orders its columns otherwise than DODO."""
    with connect_sqlite(path) as connection:
        # As a subquery it can only be a query. Even a read-only SQLite would let VACUUM INTO write a file.
        table, classes = _run(connection, f"select * from ({query})", settings)
        result, own = QueryResult(table), "dodo"
        while own in query.lower():  # it would hide a table of the same name
            own += "_"
        start = f"with {own}({', '.join(f'c{position}' for position in range(len(classes)))}) as ({query})"
        for position, found in enumerate(classes):
            if len(found) > 1:
                result.stringified.add(position)
                if found != {"integer", "real"}:
                    result.differences[position] = _mixture(found)
            is_collated = f"{start} {_IS_COLLATED.format(f'c{position}', own)}"
            if found == {"text"} and connection.execute(is_collated).fetchone()[0]:
                result.differences[position] = COLLATED
        return result


def _run(connection: sqlite3.Connection, query: str, settings: ReadSettings) -> tuple[Any, list[set[str]]]:
    """Return a query's result, and the storage classes in each column. A column with several is exact text."""
    cursor = connection.execute(query)
    names, rows = [column[0] for column in cursor.description], 0
    chunks: list[list[Any]] = [[] for _ in names]
    classes: list[set[str]] = [set() for _ in names]
    while batch := cursor.fetchmany(_BATCH_CELLS // len(names)):
        rows += len(batch)
        require_room(rows, len(names), settings)
        for position, values in enumerate(zip(*batch, strict=True)):
            found = [_STORAGE_CLASSES[kind] for kind in set(map(type, values)) - {type(None)}]
            classes[position].update(found)
            if len(found) == 1:
                chunks[position].append(pa.array(values, _ARROW_TYPES[found[0]]))
            else:
                chunks[position].append(_exact_texts(values) if found else pa.nulls(len(values)))
    return pa.table([*map(_joined, chunks, classes)], names=names), classes


def _joined(chunks: list[Any], classes: set[str]) -> Any:
    if len(classes) > 1:
        texts = (chunk if chunk.type == pa.string() else _exact_texts(chunk.to_pylist()) for chunk in chunks)
        return pa.chunked_array([*texts], pa.string())
    kind = _ARROW_TYPES[next(iter(classes))] if classes else pa.null()
    return pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind)


def _exact_texts(values: Sequence[object]) -> Any:
    def text(value: object) -> str | None:
        if isinstance(value, bytes):
            return f"X'{value.hex().upper()}'"
        # The shortest form of a large real could fall on the wrong side of an integer.
        if isinstance(value, float) and 2**53 <= abs(value) <= 2**63:
            return str(int(value))
        return None if value is None else str(value)

    return pa.array(map(text, values), pa.string(), size=len(values))


def _mixture(classes: set[str]) -> str:
    """Say how the order of a column with these storage classes differs from SQLite's."""
    return (
        f"it mixes {' and '.join(sorted(classes))} values, which DODO reads as one type, while SQLite sorts "
        "numbers before text and text before blobs; cast it in the query"
    )
