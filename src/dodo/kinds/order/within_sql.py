"""The SQL of an order rule with `within`. A row is *late* if it falls too far behind an earlier value.

A step that the database cannot measure exactly, and that may be too far, counts as too far.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from dodo.kinds.order.sql import SidesQuery, row_count, row_order
from dodo.sql.steps import Key
from dodo.sql.windows import Call, Windows

_FLOAT_ERROR = "1e-15"  # times the size of some floats, which is more than the error of their difference


def late_rows(query: SidesQuery, columns: str, ties: Sequence[Key]) -> str:
    """Select the late rows, but only the first for each earlier value.

    Otherwise one value that is far too high would make every row after it late.
    """
    order = [*row_order(query), *ties]
    rows, is_late = _with_limit(query, query.keyed_rows(columns), order, measured_key(query), "dodo_limit")
    blocks = ["dodo_limit"]
    if not measured_key(query).nulls_first:
        blocks = ["dodo_limit_nulls", "CASE WHEN dodo_limit_nulls = 0 THEN dodo_limit END"]
    place = f"ROW_NUMBER() {query.over([*query.context, *blocks], order)} AS dodo_place"
    return query.extended(query.extended(rows, place, where=is_late), where="dodo_place = 1")


def conflicting_keys(query: SidesQuery) -> tuple[str, str, str]:
    """Select the distinct keys, with the conditions that one is late and that it makes another late."""
    order, key = row_order(query), measured_key(query)
    rows, is_late = _with_limit(query, query.distinct_keys(), order, key, "dodo_limit")
    rows, is_early = _with_limit(query, rows, [*map(Key.reversed, order)], key.reversed(), "dodo_later_limit")
    return rows, is_late, is_early


def within_bounds(query: SidesQuery) -> list[str]:
    """Write numbers of rows whose removal makes the rule hold.

    They are the late rows; the rows that make others late; and both rows of each step that is too far,
    together with those that are late even then.
    """
    order, key = row_order(query), measured_key(query)
    rows, is_late, is_early = conflicting_keys(query)
    bounds, every = [row_count(rows, is_late), row_count(rows, is_early)], rows
    rows, falls = _with_limit(query, rows, order, key, "dodo_before", True)
    rows, rises = _with_limit(query, rows, [*map(Key.reversed, order)], key.reversed(), "dodo_after", True)
    rows = query.extended(rows, where=f"CASE WHEN {falls}\n    OR {rises} THEN 0 ELSE 1 END = 1")
    rows, is_late = _with_limit(query, rows, order, key, "dodo_last_limit")
    return [*bounds, f"{row_count(every)} - {row_count(rows)} + {row_count(rows, is_late)}"]


def measured_key(query: SidesQuery) -> Key:
    """Return the key of the rule's right side."""
    return query.keys(query.rule.right)[-1]


def _with_limit(
    query: SidesQuery, rows: str, order: list[Key], key: Key, limit: str, of_neighbour: bool = False
) -> tuple[str, str]:
    """Add the furthest of the earlier values as the column `limit`, and write the condition for a late row."""
    value, descending, nulls_first = key
    high, low = (value, limit) if descending else (limit, value)
    calls = {limit: Call("LAG" if of_neighbour else "MIN" if descending else "MAX", value)}
    around_null = f"{value} IS NULL AND {limit} IS NOT NULL"
    if not nulls_first:
        calls[f"{limit}_nulls"] = Call(
            "LAG" if of_neighbour else "COUNT", f"CASE WHEN {value} IS NULL THEN 1 END"
        )
        around_null = f"{value} IS NOT NULL AND {limit}_nulls > 0"
    is_far = f"CASE WHEN {low} < {high} THEN NOT COALESCE({_is_near(query, high, low)}, 1 = 0) ELSE 1 = 0 END"
    return Windows(query, query.context, order).in_order(rows, calls), f"{is_far}\n    OR {around_null}"


def _is_near(query: SidesQuery, high: str, low: str) -> str:
    """Write the arguments of a COALESCE that tests whether a step is at most the amount."""
    dialect, within = query.dialect, query.rule.within
    assert within
    if within.unit:
        ticks = int(Fraction(within.size) * dialect.ticks_in_second)
        return f"{dialect.ticks.format(high)} - {dialect.ticks.format(low)} <= {ticks}"
    whole, _, fraction = f"{within.size:f}".partition(".")
    amount = Decimal(f"{whole}.{fraction[: dialect.decimal_digits]}")
    step = f"ROUND({dialect.exact(high)}\n      - {dialect.exact(low)}, {dialect.decimal_digits})"
    high, low = map(dialect.double.format, (high, low))
    error = f"{_FLOAT_ERROR} * (ABS({high}) + ABS({low}))"
    return f"{step} <= {amount:f},\n      {high} - {low} + {error} < {within.size:f}"
