"""Rules are checked here by queries, so that the table never leaves its database or its files."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import polars as pl
import pyarrow as pa

from dodo.checks.rules import EXPLAINED_ROWS, RuleCheck, allowed_by, no_rows_error
from dodo.checks.violating_rows import beside
from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.options import NULL_ORDERS, ReadOptions, label_orders, require_choices
from dodo.reading.sources.database import Fetch
from dodo.rules.column_types import require_measurable
from dodo.rules.names import name_list, quote, require_columns
from dodo.rules.rule import Rule
from dodo.sql.queries import (
    ROW_NUMBER,
    SqlTable,
    compared_query,
    counting_query,
    counts_steps_back,
    earlier_values,
    require_unreserved,
)

log = logging.getLogger("dodo")
_SAMPLE = 500_000  # rows
_ISO_DATES = ("%Y-%m-%d", "%F")
_IS_NUMBER = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
_IS_TIME = (pa.types.is_date, pa.types.is_timestamp, pa.types.is_time)
_IS_WRITABLE = (*_IS_NUMBER, *_IS_TIME, pa.types.is_boolean)  # in every format of rows, other than as text


@dataclass(frozen=True)
class QueryCheck(RuleCheck):
    """The verdict of a database on one rule. It cannot find the fewest rows, so `violations` is None."""

    conflicting: int  # the rows that the rule's query returns, which is none if the rule tolerates them
    _in_conflict: int = field(repr=False, compare=False)  # tolerated or not
    _examples: pl.DataFrame = field(repr=False, compare=False)  # the first of those rows, or all
    _earlier: dict[str, pl.Series] = field(repr=False, compare=False)  # the values that each of them follows

    @property
    def rows(self) -> Any:
        """None, since the rows of a database have no numbers."""
        return None


def table_as_stored(
    table: SqlTable, rules: Iterable[Rule], stored: dict[str, Any], flags: ReadOptions
) -> SqlTable:
    """Give a table the orders of a rules file, and warn of its settings that SQL cannot follow."""
    null_order = flags.get("null_order") or stored.get("null_order") or "smallest"
    require_choices("null_order", [null_order], NULL_ORDERS)
    orders = label_orders(stored.get("orders", {})) | label_orders(flags.get("order"))
    formats, decimals = stored.get("date_formats", {}), stored.get("decimals", {})
    names = dict.fromkeys(name for rule in rules for name in rule.columns)
    spelled = [name for name in names if not formats.get(name, "%F").startswith(_ISO_DATES)]
    spelled += [name for name in names if decimals.get(name) == "comma"]
    differences = [f"{name_list(spelled)} parsed from text"] * bool(spelled)
    differences += [f"{name_list(stored['nulls'])} read as null"] if stored.get("nulls") else []
    differences += ["text trimmed"] * bool(stored.get("trim"))
    if differences:
        log.warning(
            f"the rules were found with {' and '.join(differences)}, while SQL compares the values as they are "
            "stored; make sure that the database has them in that form"
        )
    return replace(table, null_order=null_order, label_orders=orders | label_orders(flags.get("label_order")))


def check_by_queries(
    fetch: Fetch, table: SqlTable, rules: Sequence[Rule], error: float | None, types: dict[str, str],
    shown: Sequence[str], keeps_rows: bool,
) -> list[QueryCheck]:  # fmt: skip
    """Check each rule. `types` are those that the rules were found with, and `shown` names more columns.

    With `keeps_rows`, each verdict has all its rows in conflict, with all their columns.
    """
    sample = fetch(f"SELECT * FROM {table.source} AS t LIMIT 1")
    every = sample.column_names[: -1 if table.has_row_numbers else None]
    needed = [name for rule in rules for name in rule.columns]
    require_columns([*needed, *shown], every)
    require_unreserved(every if keeps_rows or table.has_row_numbers else shown)
    if not sample.num_rows:
        raise InputError(
            f"the table has no row, or none that meets {option('where')}, so nothing would be compared"
        )
    _require_types(sample.schema, {name: kind for name, kind in types.items() if name in needed})

    # SQLite's driver needs one type for each column, and PostgreSQL has types that Arrow lacks.
    is_typed = keeps_rows and table.dialect.name == "duckdb"
    typed = {one.name for one in sample.schema if is_typed and any(test(one.type) for test in _IS_WRITABLE)}

    checks = []
    counts: dict[str, int] = {}
    for rule in rules:
        names = every if keeps_rows else [*dict.fromkeys([*shown, *rule.columns])]
        selected = [f"t.{table.dialect.identifier(name)}" for name in names + [ROW_NUMBER] * rule.uses_row]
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
        ties = [f"CAST(t.{table.dialect.identifier(name)} AS TEXT)" for name in shown]
        query = counting_query(table, rule, columns, ties)
        if (counting := compared_query(table, rule)) not in counts:
            counts[counting] = fetch(counting).column(0)[0].as_py()
        if not (compared := counts[counting]):
            raise no_rows_error(rule)
        if rule.within:
            _require_unit(fetch, table, rule)
        texts = [
            one if name in typed else f"CAST({one} AS TEXT)" for name, one in zip(names, selected, strict=False)
        ]
        earlier = earlier_values(table, rule)
        texts += [f"CAST({one} AS TEXT)" for one in earlier.values()]
        # Without a full order, a database that works in parallel gives other examples in each run.
        order = [*(f"t.{table.dialect.identifier(name)}" for name in rule.columns), *ties, *earlier.values()]
        found = fetch(
            f"SELECT {', '.join(['dodo_conflicting', *texts])} FROM ({query}) AS t"
            + f" ORDER BY {', '.join(order)}" * bool(order)
            + f" LIMIT {EXPLAINED_ROWS}" * (not keeps_rows)
        )
        count = found.column(0)[0].as_py() if found.num_rows else 0
        examples = pl.DataFrame({name: pl.Series(found.column(at)) for at, name in enumerate(names, 1)})
        before = {name: pl.Series(found.column(at)) for at, name in enumerate(earlier, 1 + len(names))}
        holds, nothing = count <= allowed_by(rule, error, compared), cast(Any, None)
        verdict = str(rule), holds, compared, nothing, rule, nothing, nothing
        checks.append(QueryCheck(*verdict, 0 if holds else count, count, examples, before))
    return checks


def rows_in_conflict(checks: Sequence[QueryCheck]) -> pl.DataFrame:
    """Return the rows that the queries found, rule by rule. They have no numbers."""
    frames = []
    for check in [check for check in checks if check._in_conflict] or checks[:1]:
        nulls = pl.Series(dtype=pl.Int64).clear(len(check._examples))
        places = {"rule": nulls.cast(pl.String).fill_null(check.rule), "row": nulls, "conflicts_with": nulls}
        frames.append(beside(places, check._examples.to_dict()))
    return pl.concat(frames, how="vertical_relaxed")


def _mostly_repeats(fetch: Fetch, table: SqlTable, columns: str) -> bool:
    first = f"SELECT DISTINCT * FROM (SELECT {columns} FROM {table.source} AS t LIMIT {_SAMPLE})"
    return bool(4 * fetch(f"SELECT COUNT(*) FROM ({first})").column(0)[0].as_py() < _SAMPLE)


def _require_unit(fetch: Fetch, table: SqlTable, rule: Rule) -> None:
    """Hold the unit of `within` against the type of a value. SQLite's columns have no type but that."""
    name = str(rule.right[0].column)
    column = f"t.{table.dialect.identifier(name)}"
    found = fetch(f"SELECT {column} FROM {table.source} AS t WHERE {column} IS NOT NULL LIMIT 1")
    is_number, is_time = (any(test(found.field(0).type) for test in tests) for tests in (_IS_NUMBER, _IS_TIME))
    if found.num_rows and (is_number or is_time):
        require_measurable(rule, "time" if is_time else "number", "cast it")


def _require_types(schema: Any, types: dict[str, str]) -> None:
    """Refuse text where the rules were found on numbers, since it would sort 10 before 9."""
    for name, kind in types.items():
        if kind in ("integer", "number") and schema.field(name).type in (pa.string(), pa.large_string()):
            raise InputError(
                f"the column {quote(name)} was of type {kind} when the rules were found, and is text in the "
                f"database; cast it in {option('query')}, or check without {option('in_database', True)}"
            )
