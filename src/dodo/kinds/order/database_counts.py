"""Counts the violations of an order rule from the few values that a database finds in conflict."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from decimal import MAX_PREC, Context, Decimal
from itertools import groupby
from operator import itemgetter
from typing import Any

from dodo.kinds.order.sql import SidesQuery, row_order, runs
from dodo.kinds.order.within_sql import conflicting_keys, measured_key
from dodo.sql.steps import Fetch, Key

_EXACT = Context(prec=MAX_PREC)
_BYTES_FOR_A_VALUE = 2000  # of the budget, of which the database may have most
_BATCH = 10_000  # values

Weighted = tuple[Any, Any, int]  # a value, the greatest value that may come before it, and its number of rows


def count_violations(query: SidesQuery, fetch: Fetch, memory: int) -> tuple[int, bool]:
    """Return a rule's violations and True, or if memory lacks, those among the first values and False."""
    rule, most = query.rule, memory // _BYTES_FOR_A_VALUE
    if rule.within:
        rows, is_late, is_early = conflicting_keys(query)
        rows, order = query.extended(rows, where=f"{is_late} OR {is_early}"), row_order(query)
        value = _exact_text(query)
    else:
        rows, order, value = runs(query), [Key("dodo_place")], "CAST(dodo_rank AS BIGINT)"
    groups, limit = [*map(Key, query.context)], f"LIMIT {most + 1}"
    if query.table.spread:  # one task sorts them, and any of the values give a bound
        rows, limit = query.step(["t.*"], rows, ending=limit), ""
    group = f"DENSE_RANK() {query.over([], groups)}" if groups else "1"
    found = fetch(
        query.statement(
            f"SELECT {group} AS dodo_group, {value} AS dodo_value, "
            f"CAST(dodo_rows AS BIGINT) AS dodo_count FROM {rows} AS t {query.order_by(groups + order)} {limit}"
        )
    )
    count = 0
    for _, values in groupby(_rows_of(found), itemgetter(0)):
        if rule.within:
            count += fewest_removed(_with_ceilings(query, values))
        else:
            count += fewest_removed((rank, rank, weight) for _, rank, weight in values)
    return count, found.num_rows <= most


def fewest_removed(values: Iterable[Weighted]) -> int:
    """Count the fewest rows without which no value is above the ceiling of a later one.

    This is `kinds/order/almost_rising.py` for many equal rows at once. Each row joins a multiset, and displaces
    the least value above its ceiling, if there is one.
    """
    kept: list[Any] = []
    weights: list[int] = []
    removed = 0
    for value, ceiling, weight in values:
        start = end = bisect_right(kept, ceiling)
        left = weight
        while left and end < len(kept):
            taken = min(left, weights[end])
            weights[end], left, removed = weights[end] - taken, left - taken, removed + taken
            end += not weights[end]
        place = bisect_right(kept, value, 0, start)
        kept[place:end], weights[place:end] = [value, *kept[place:start]], [weight, *weights[place:start]]
    return removed


def _rows_of(table: Any) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(_BATCH):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _exact_text(query: SidesQuery) -> str:
    """Write the right side of a rule with `within` as a decimal, which for a time counts ticks."""
    value, dialect = measured_key(query).value, query.dialect
    if query.rule.within and query.rule.within.unit:  # an infinite time has no ticks, but its name
        return f"COALESCE({dialect.as_text(dialect.ticks.format(value))}, {dialect.as_text(value)})"
    return f"NULLIF(QUOTE({value}), 'NULL')" if dialect.name == "sqlite" else dialect.as_text(value)


def _with_ceilings(query: SidesQuery, rows: Iterable[tuple[Any, ...]]) -> Iterator[Weighted]:
    within, key = query.rule.within, measured_key(query)
    assert within
    amount = _EXACT.multiply(within.size, query.dialect.ticks_in_second if within.unit else 1)
    null = (-1 if key.nulls_first else 1, 0)
    for _, text, weight in rows:
        if text is None:
            yield null, null, weight
            continue
        if query.dialect.name == "sqlite" and not text.lstrip("-").isdigit():
            text = repr(float(text))  # it writes more digits than a float's shortest form has
        value = Decimal(text).copy_negate() if key.descending else Decimal(text)
        yield (0, value), (0, _EXACT.add(value, amount)), weight
