"""Queries PostgreSQL, and converts the types that would not sort as they do on the server."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from dodo.errors import require_extra
from dodo.reading.options import ReadSettings
from dodo.reading.sources.typed.query_result import COLLATED, QueryResult, fetch_table
from dodo.reading.sources.typed.typed_columns import as_categories, storage_of

_EPOCH_DAYS = 10_957  # from 1970 to 2000


@contextmanager
def postgresql_cursor(url: str) -> Iterator[Any]:
    """Begin a transaction that cannot write, and in which every query sees the same rows."""
    driver = require_extra("adbc_driver_postgresql.dbapi", "database", "reading PostgreSQL")
    with driver.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("set transaction isolation level repeatable read, read only")
        yield cursor


def fetch_postgresql(url: str, query: str, settings: ReadSettings) -> QueryResult:
    """Run a query, and find out how the server orders its columns."""
    import pyarrow.compute  # noqa: F401 (slow to import, and used as `pa.compute`)

    driver = require_extra("adbc_driver_postgresql.dbapi", "database", "reading PostgreSQL")
    with postgresql_cursor(url) as cursor:
        if settings.table is not None:  # each of these would deliver the rows in another order than they have
            for name in ("enable_indexonlyscan", "synchronize_seqscans", "max_parallel_workers_per_gather"):
                cursor.execute(f"set local {name} = 0")
        result = QueryResult(fetch_table(cursor, query, settings))

        def ask(expression: str, positions: list[int]) -> dict[int, Any]:
            """Evaluate an expression on a null of each column's type, without running the query again."""
            if not positions:
                return {}
            aliases = ", ".join(f"c{position}" for position in range(result.table.num_columns))
            asked = ", ".join(expression.format(f"c{position}") for position in positions)
            empty = f"(select * from ({query}) as whole limit 0) as empty({aliases})"
            cursor.execute(f"select {asked} from (select) as one left join {empty} on true")
            return dict(zip(positions, cursor.fetchone(), strict=True))

        cursor.execute("select scale(0::money::numeric)")
        money = pa.decimal128(19, cursor.fetchone()[0])
        texts = [position for position, field in enumerate(result.table.schema) if field.type == pa.string()]
        # The driver gives only a type's name, which schemas may share. CASE reduces a domain to its base.
        labels = ask(
            "array(select enumlabel::text from pg_catalog.pg_enum "
            "where enumtypid = pg_typeof(case when true then {} end) order by enumsortorder)",
            texts,
        )
        plain = [at for at in texts if not labels[at] and _type_name(result, at) != "char"]
        with suppress(driver.Error):  # the server cannot compare text that mixes collations
            is_collated = ask("coalesce({}, 'a') < 'B'", plain)
            result.differences = {position: COLLATED for position in plain if is_collated[position]}
    for position in range(result.table.num_columns):
        if own := labels.get(position):
            result.replace_column(position, as_categories(result.table.column(position), own))
        else:
            result.replace_column(position, _converted(result, position, money))
    return result


def _type_name(result: QueryResult, position: int) -> str:
    return str((result.table.field(position).metadata or {}).get(b"POSTGRESQL:type", b"").decode())


def _converted(result: QueryResult, position: int, money: Any) -> Any:
    """Return a column in a type that sorts as the server does, and record any remark on it."""
    column = result.table.column(position)
    match _type_name(result, position):
        case "numeric":
            result.stringified.add(position)
            return storage_of(column)
        case "date" | "timestamp" | "timestamptz" as kind:
            column, is_whole = _with_infinities(column)
            if not is_whole:
                cause = "it has a time after 294247-01-10, which Arrow cannot hold"
                result.refusals[position] = kind, cause, "select extract(epoch from ...) of it"
        case "oid" | "regproc":  # the driver takes them for signed
            return column.cast(pa.uint32(), safe=False)
        case "uuid":
            column = storage_of(column) if isinstance(column.type, pa.BaseExtensionType) else column
            return column.cast(pa.binary(16)).cast(pa.uuid())
        case "money":  # a count of the currency's smallest unit
            units = column.cast(pa.decimal128(19, 0))
            return pa.chunked_array([part.view(money) for part in units.chunks], money)
        case "bpchar":  # the server ignores the padding
            return pa.compute.ascii_rtrim(column, " ")
        case "json" | "jsonb" as kind:
            if kind == "jsonb":
                result.differences[position] = "DODO sorts jsonb as text; cast it in the query"
            return storage_of(column) if isinstance(column.type, pa.BaseExtensionType) else column
    return column


def _with_infinities(column: Any) -> tuple[Any, bool]:
    """Make infinite dates or timestamps the extremes again, and say whether every finite one has survived.

    The driver moves the epoch from 2000 to 1970, which wraps the latest values round to the far past.
    """
    bits, shift = (32, _EPOCH_DAYS) if pa.types.is_date(column.type) else (64, _EPOCH_DAYS * 86_400_000_000)
    numbers, greatest = column.cast(f"int{bits}"), 2 ** (bits - 1) - 1
    original = pa.compute.subtract(numbers, pa.scalar(shift, numbers.type))  # which wraps back
    is_late = pa.compute.and_(
        pa.compute.greater_equal(original, greatest - shift), pa.compute.less(original, greatest)
    )
    is_infinite = pa.compute.is_in(original, pa.array([greatest, -greatest - 1], numbers.type))
    restored = pa.compute.if_else(is_infinite, original, numbers).cast(column.type)
    return restored, not pa.compute.any(is_late).as_py()
