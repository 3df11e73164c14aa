"""Draws a sample where the rows are, in a database, in Parquet files or in Spark.

Hashes of the values choose the rows, so the sample does not depend on the order in which they are stored. One
query fetches the hashes of the first part, which show the columns that need a part. The next fetches the rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dodo.checks.database_source import OpenSource
from dodo.errors import InputError
from dodo.findings.roles import is_time
from dodo.findings.sampling.sample import Sample, columns_with_parts, hashes, joined
from dodo.sql.columns import stored_value
from dodo.tables.ranked import Column, RankedTable
from dodo.tables.subset import with_rows, without_last_column

_MOST_HASHED = 200  # columns, in the hash of a row
_MOST_CLOCKS = 2
_EXPECTED_SHARE = 0.8  # of the first part's rows, which must differ from each other
_MARKED = 1 << 40  # in each row's marks, so that they equal no marker for null
# Each gives a whole number from 0 for some values, between commas.
_HASHES = {
    "duckdb": "CAST(HASH({}) >> 1 AS BIGINT)",
    "postgres": '(HASHTEXTEXTENDED(CAST(ROW({}) AS TEXT) COLLATE "C", 0) & 9223372036854775807)',
    "spark": "(XXHASH64({}) & 9223372036854775807)",
    "sqlite": "DODO_HASH({})",
}


def sample_by_queries(
    opened: OpenSource, schema: Any, rows: int, growth: int, read: Callable[[str], RankedTable]
) -> Sample:
    """Sample the columns of an Arrow schema in a table of so many rows. `read` ranks the result of a query."""
    values, size = [stored_value(opened.table, name) for name in schema.names], rows // growth
    columns = [*map(_rough_column, schema)]
    source, is_first, codes = _first_part(opened, values, size, growth)
    large = columns_with_parts(columns, codes, growth)
    clocks = [position for position, column in enumerate(columns) if is_time(column)][:_MOST_CLOCKS]
    conditions = [
        is_first,
        *(_is_small_group(opened, values[one], common, growth) for one, common in large.items()),
        *(_is_latest(opened, values[one], size) if growth > 1 else is_first for one in clocks),
    ]
    marks = " + ".join(f"CASE WHEN {one} THEN {1 << bit} ELSE 0 END" for bit, one in enumerate(conditions))
    marked = f"SELECT {', '.join(values)}, {marks} + {_MARKED} AS dodo_parts FROM {source} AS t"
    table = read(f"SELECT * FROM ({marked}) AS t WHERE dodo_parts > {_MARKED}")
    names = schema.names
    return _sample_in(table, [names[one] for one in large], [names[one] for one in clocks], growth)


def _first_part(
    opened: OpenSource, values: list[str], size: int, growth: int
) -> tuple[str, str, list[NDArray[Any]]]:
    """Return the rows to draw from, the condition for those of the first part, and each column's hashes there.

    Equal rows would be drawn all together or not at all. Where they are many, each gets a number, by a sort.
    """
    source, own = opened.table.source, _hash(opened, "0", *values[:_MOST_HASHED])
    copy = f"ROW_NUMBER() OVER (PARTITION BY {own} ORDER BY {own})"
    numbered = f"(SELECT t.*, {copy} AS dodo_copy FROM {source} AS t)"
    for rows, number in ((source, own), (numbered, _hash(opened, own, "t.dodo_copy"))):
        selected = [f"{_hash(opened, one)} AS dodo_{at}" for at, one in enumerate(values)]
        is_first = f"{number} % {growth} = 0" if growth > 1 else "1 = 1"
        found = opened.fetch(
            f"SELECT {number} AS dodo_number, {', '.join(selected)} FROM {rows} AS t "
            f"WHERE {is_first} LIMIT {2 * size + 100}"
        )
        numbers, *codes = (column.to_numpy() for column in found.columns)
        if growth == 1 or len(np.unique(numbers)) >= _EXPECTED_SHARE * max(size, len(numbers)):
            break
    if not len(numbers):
        raise InputError(f"the sample of {opened.name} has no row; ask for a larger one")
    return rows, is_first, codes


def _hash(opened: OpenSource, *values: str) -> str:
    name = opened.table.dialect.name
    if name == "sqlite":  # whose functions take few arguments
        return _HASHES[name].format(" || ',' || ".join(f"QUOTE({one})" for one in values))
    return _HASHES[name].format(", ".join(values))


def _is_small_group(opened: OpenSource, value: str, large: NDArray[Any], growth: int) -> str:
    others = "".join(f", {one}" for one in large[large % growth == 0].tolist())
    own = _hash(opened, value)
    return f"{own} % {growth} = 0" + (others and f" AND {own} NOT IN ({others[2:]})")


def _is_latest(opened: OpenSource, time: str, size: int) -> str:
    """Write the condition for all rows of the latest times, as long as those are fewer than `size`."""
    latest = f"SELECT {time} AS dodo_time FROM {opened.table.source} AS t WHERE {time} IS NOT NULL"
    return f"{time} > (SELECT MIN(dodo_time) FROM ({latest} ORDER BY 1 DESC LIMIT {size}) AS t)"


def _rough_column(field: Any) -> Column:
    """Describe a column by its Arrow type, as far as that tells labels from measurements and times."""
    tests = {
        "integer": pa.types.is_integer(field.type),
        "number": pa.types.is_floating(field.type) or pa.types.is_decimal(field.type),
        "timestamp": pa.types.is_date(field.type) or pa.types.is_timestamp(field.type),
    }
    return Column(
        field.name, next((kind for kind, fits in tests.items() if fits), "text"), "", 0, 0, None, None
    )


def _sample_in(marked: RankedTable, with_parts: list[str], clocks: list[str], growth: int) -> Sample:
    """Take apart the rows that were fetched. Their last column has a bit for each condition that they meet."""
    kept, table = marked.values[-1], without_last_column(marked)
    assert kept is not None
    # A database that works in parallel delivers the rows in any order.
    weights = hashes(len(marked.columns), seed=0).view(np.int64)
    order = np.argsort(sum(ranks * weight for ranks, weight in zip(marked.ranks.T, weights, strict=True)))
    marks, table = kept.cast(pl.Int64).to_numpy()[marked.ranks[order, -1]], with_rows(table, order)
    first, *others = (np.flatnonzero(marks >> bit & 1) for bit in range(1 + len(with_parts) + len(clocks)))
    # Reading leaves out a column that has no order.
    found = [
        (at < len(with_parts), table.positions[name], rows)
        for at, (name, rows) in enumerate(zip([*with_parts, *clocks], others, strict=True))
        if name in table.positions
    ]
    sample = joined(table, first, {position: rows for has_part, position, rows in found if has_part}, growth)
    consecutive = [(position, with_rows(table, rows)) for _, position, rows in found if len(rows) > 1]
    return replace(sample, consecutive=consecutive)
