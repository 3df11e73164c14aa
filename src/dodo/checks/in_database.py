"""Rules are checked here by queries, so that the table never leaves its database or its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import polars as pl
import pyarrow as pa

from dodo.checks.database_columns import DatabaseColumns
from dodo.checks.database_source import OpenSource
from dodo.checks.rules import EXPLAINED_ROWS, RuleCheck, allowed_by, no_rows_error
from dodo.checks.violating_rows import beside
from dodo.errors import InputError
from dodo.kinds.order.database_counts import count_violations
from dodo.kinds.order.sql import counts_steps_back
from dodo.notation.names import require_columns
from dodo.option_names import option
from dodo.reading.sources.databases.database import Fetch
from dodo.rules.rule import Rule
from dodo.sql.columns import ROW_NUMBER, SqlTable, require_unreserved, stored_value
from dodo.sql.queries import compared_query, counting_query, earlier_values, without_empty_within

_SAMPLE = 500_000  # rows
# The types that every format of rows can write other than as text.
_IS_WRITABLE = (
    pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp,
    pa.types.is_time, pa.types.is_boolean,
)  # fmt: skip


@dataclass(frozen=True)
class QueryCheck(RuleCheck):
    """The verdict of a database on one rule.

    `violations` is None if the rule fails with more of them than could be counted within the memory.
    """

    conflicting: int  # the rows that the rule's query returns, which is none if the rule tolerates them
    _at_least: int = field(repr=False, compare=False)  # violations
    _examples: pl.DataFrame = field(repr=False, compare=False)  # the first of those rows, or all
    _earlier: dict[str, pl.Series] = field(repr=False, compare=False)  # the values that each of them follows

    @property
    def rows(self) -> Any:
        """None, since the rows of a database have no numbers."""
        return None


def check_by_queries(
    opened: OpenSource, rules: Sequence[Rule], error: float | None, shown: Sequence[str], keeps_rows: bool
) -> list[QueryCheck]:
    """Check each rule. `shown` names more columns to fetch.

    With `keeps_rows`, each verdict has all its rows in conflict, with all their columns.
    """
    table, fetch = opened.table, opened.fetch
    sample = fetch(f"SELECT * FROM {table.source} AS t LIMIT 1")
    every = sample.column_names[: -1 if table.has_row_numbers else None]
    needed = [*dict.fromkeys(name for rule in rules for name in rule.columns)]
    require_columns([*needed, *shown], every)
    require_unreserved(every if keeps_rows or table.has_row_numbers else [*needed, *shown])
    if not sample.num_rows:
        which = "" if opened.settings.where is None else f" that meets {option('where', opened.settings.where)}"
        raise InputError(f"{opened.name} has no row{which}, so nothing would be compared")
    columns = DatabaseColumns(opened, needed)
    opened = replace(opened, table=columns.table)

    # SQLite has no one type for a column, and PostgreSQL has types that Arrow lacks.
    is_typed = keeps_rows and table.dialect.name == "duckdb"
    typed = {one.name for one in sample.schema if is_typed and any(test(one.type) for test in _IS_WRITABLE)}

    checks = []
    counts: dict[str, int] = {}
    for rule in rules:
        if not (cause := columns.untested_reason(rule)):
            if (counting := compared_query(opened.table, rule)) not in counts:
                counts[counting] = fetch(counting).column(0)[0].as_py()
            cause = None if counts[counting] else str(no_rows_error(rule))
        if cause:
            checks.append(_verdict(rule, False, 0, 0, 0, 0, pl.DataFrame(), {}, untested=cause))
            continue
        tested, compared = without_empty_within(columns.testable(rule)), counts[counting]
        names = every if keeps_rows else [*dict.fromkeys([*shown, *rule.columns])]
        returned, examples, earlier = _conflicts(opened, tested, names, shown, typed, keeps_rows)
        count, is_exact, allowed = returned, True, allowed_by(rule, error, compared)
        if returned and counts_steps_back(tested):
            count, is_exact = count_violations(opened, tested)
            count = count if tested.within else max(count, returned)
        if not is_exact and count <= allowed:
            raise InputError(f"counting the violations of {rule} needs more memory; raise {option('memory')}")
        holds, violations = count <= allowed, count if is_exact else None
        rows = 0 if holds else returned, count, examples if count else examples.clear(), earlier
        checks.append(_verdict(rule, holds, compared, violations, *rows))
    return checks


def _verdict(rule: Rule, holds: bool, compared: int, violations: Any, *rows: Any, **more: Any) -> QueryCheck:
    nothing = cast(Any, None)
    return QueryCheck(str(rule), holds, compared, violations, rule, nothing, nothing, *rows, **more)


def _conflicts(
    opened: OpenSource, rule: Rule, names: list[str], shown: Sequence[str], typed: set[str], keeps_rows: bool
) -> tuple[int, pl.DataFrame, dict[str, pl.Series]]:
    """Run a rule's query. Return the number of its rows, the first of them or all, and the values before them.

    They have the columns `names`, which are text unless they are `typed`.
    """
    table, fetch = opened.table, opened.fetch
    selected = [stored_value(table, name) for name in ([*names, ROW_NUMBER] if rule.uses_row else names)]
    columns = ", ".join(selected) or "1 AS dodo_nothing"
    # Equal rows are neighbours and make no step, so where they are many, only one of each is sorted.
    if (
        table.keeps_order
        and counts_steps_back(rule)
        and not keeps_rows
        and _mostly_repeats(fetch, table, columns)
    ):
        columns = f"DISTINCT {columns}"
    # As text, since not every type has an order.
    ties = [f"CAST({stored_value(table, name)} AS TEXT)" for name in shown]
    earlier = earlier_values(table, rule)
    texts = [
        one if name in typed else f"CAST({one} AS TEXT)" for name, one in zip(names, selected, strict=False)
    ]
    texts += [f"CAST({one} AS TEXT)" for one in earlier.values()]
    # Without a full order, a database that works in parallel gives other examples in each run.
    order = [*(stored_value(table, name) for name in rule.columns), *ties, *earlier.values()]
    rows = counting_query(table, rule, columns, ties)
    query = f"SELECT {', '.join(['dodo_conflicting', *texts])} FROM ({rows}) AS t"
    if order:
        query += f" ORDER BY {', '.join(order)}"
    found = fetch(query if keeps_rows else f"{query} LIMIT {EXPLAINED_ROWS}")
    return (
        found.column(0)[0].as_py() if found.num_rows else 0,
        pl.DataFrame({name: pl.Series(found.column(at)) for at, name in enumerate(names, 1)}),
        {name: pl.Series(found.column(at)) for at, name in enumerate(earlier, 1 + len(names))},
    )


def rows_in_conflict(checks: Sequence[QueryCheck]) -> pl.DataFrame:
    """Return the rows that the queries found, rule by rule. They have no numbers."""
    frames = []
    for check in [check for check in checks if check._at_least] or checks[:1]:
        nulls = pl.Series(dtype=pl.Int64).clear(len(check._examples))
        places = {"rule": nulls.cast(pl.String).fill_null(check.rule), "row": nulls, "conflicts_with": nulls}
        frames.append(beside(places, check._examples.to_dict()))
    return pl.concat(frames, how="vertical_relaxed")


def _mostly_repeats(fetch: Fetch, table: SqlTable, columns: str) -> bool:
    first = f"SELECT DISTINCT * FROM (SELECT {columns} FROM {table.source} AS t LIMIT {_SAMPLE})"
    return bool(4 * fetch(f"SELECT COUNT(*) FROM ({first})").column(0)[0].as_py() < _SAMPLE)
