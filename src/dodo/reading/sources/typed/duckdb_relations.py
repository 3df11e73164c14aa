"""Fetches a DuckDB relation, and keeps the order that DuckDB's export to Arrow would lose.

It uses only DuckDB's built-in functions, so that no extension is loaded, and it changes no setting.
"""

import sys
from contextlib import suppress
from typing import Any

import pyarrow as pa

from dodo.errors import InputError
from dodo.reading.sources.typed.query_result import COLLATED, QueryResult
from dodo.reading.sources.typed.typed_columns import as_categories

_BEYOND_ARROW = ("uhugeint", "bignum", "varint")  # integers, which are fetched as text
_FETCHED_AS = {
    **dict.fromkeys(_BEYOND_ARROW, "{0}::varchar"),
    "timestamp_s": "{0}::timestamp",  # its infinity would overflow in a finer unit
    # Arrow has no time with an offset, so each comes with the key by which DuckDB sorts it.
    "time with time zone": "struct_pack(label := {0}::varchar, key := timetz_byte_comparable({0}))",
}


def is_relation(source: object) -> bool:
    duckdb = sys.modules.get("duckdb")
    return duckdb is not None and isinstance(source, duckdb.DuckDBPyRelation)


def fetch_relation(relation: Any) -> QueryResult:
    """Run a relation once, and return its columns in types that sort as they do in DuckDB."""
    duckdb, kinds = sys.modules["duckdb"], [kind.id for kind in relation.types]
    try:
        fetched = relation
        if _FETCHED_AS.keys() & kinds:
            expressions = (_FETCHED_AS.get(kind, "{0}").format(f"#{at}") for at, kind in enumerate(kinds, 1))
            fetched = relation.project(", ".join(expressions))
        result = QueryResult(pa.table(fetched).rename_columns(relation.columns))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"cannot run the DuckDB relation: {cause}; check its query") from None
    for position, kind in enumerate(kinds):
        column = result.table.column(position)
        if kind in _BEYOND_ARROW:
            result.stringified.add(position)
        elif kind == "hugeint" and _exceeds_precision(column):
            result.replace_column(position, column.cast(pa.string()))
            result.stringified.add(position)
        elif kind == "enum":
            result.replace_column(
                position, as_categories(column, dict(relation.types[position].children)["values"])
            )
        elif kind == "time with time zone":
            times = pa.table(column.flatten(), ["label", "key"])
            labels = times.drop_null().sort_by("key")["label"].unique().to_pylist()
            result.replace_column(position, as_categories(times["label"], labels))
    if texts := [position for position, kind in enumerate(kinds) if kind == "varchar"]:
        # A collation shows only in how it compares, which a null of the column's type is enough to try.
        trials = (
            f"coalesce(first(#{at + 1}), 'a') < 'B' or coalesce(first(#{at + 1}), 'e') = 'é'" for at in texts
        )
        with suppress(duckdb.Error):
            answers = relation.limit(0).aggregate(", ".join(trials)).fetchall()[0]
            result.differences = {at: COLLATED for at, answer in zip(texts, answers, strict=True) if answer}
    return result


def _exceeds_precision(column: Any) -> bool:
    """Say whether a HUGEINT has 39 digits. It arrives as a decimal of 38, in which Polars would refuse it."""
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return True
    return False
