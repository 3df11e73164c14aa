"""Checks rules by queries, so that the table never leaves its database or its files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from dodo.checks.database_columns import DatabaseColumns
from dodo.checks.database_source import OpenSource
from dodo.checks.verdicts import (
    EXPLAINED_ROWS,
    Details,
    Example,
    RuleCheck,
    Verdicts,
    beside,
    examples_of,
    free_name,
)
from dodo.errors import InputError
from dodo.kinds.condition.in_memory import judged_violations
from dodo.notation.names import FILE, printable, quote, require_columns
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.sql.columns import ROW_NUMBER, SqlTable, require_unreserved, stored_value
from dodo.sql.steps import Fetch, Key, RuleQuery
from dodo.tables.origin import RowOrigin
from dodo.tables.values import as_text, shown_value

_SAMPLE = 500_000  # rows
# The types that every format of rows can write other than as text.
_IS_WRITABLE = (
    pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp,
    pa.types.is_time, pa.types.is_boolean,
)  # fmt: skip


class _Checked(NamedTuple):
    verdict: RuleCheck
    details: Details
    rows: pl.DataFrame  # in conflict: the first few, or all


class DatabaseVerdicts(Verdicts):
    """Checks each rule. With `keeps_rows`, all rows in conflict are fetched, with all their columns.

    With `gives_numbers`, the verdicts have `rows`. That takes Parquet files, and rules that judge each row.
    """

    def __init__(
        self, opened: OpenSource, rules: Sequence[Rule], *, error: float | None, skip_nulls: bool,
        shown: Sequence[str], keeps_rows: bool, gives_numbers: bool = False,
    ) -> None:  # fmt: skip
        checker = _Checker(opened, rules, shown, keeps_rows)
        self._checked = [checker.check(rule, error, skip_nulls) for rule in rules]
        dropped: dict[str, Any] = {"conflicting" if gives_numbers else "numbers": None}
        self._checked = [one._replace(verdict=replace(one.verdict, **dropped)) for one in self._checked]
        self.holds = [one.verdict.holds for one in self._checked]
        self.untested = {
            at: one.verdict.untested for at, one in enumerate(self._checked) if one.verdict.untested
        }
        self.rules, self.has_new_rows, self.files = rules, bool(opened.table.new), opened.files
        if opened.spark:
            violated = [rule for rule, one in zip(rules, self._checked, strict=True) if one.details.at_least]
            self.spark_rows = partial(checker.spark_rows, violated, skip_nulls)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"spark_rows": None}  # which holds the session

    def verdict(self, place: int) -> RuleCheck:
        return self._checked[place].verdict

    def details(self, place: int) -> Details:
        return self._checked[place].details

    def violating_rows(self) -> pl.DataFrame:
        frames = []
        for verdict, _, rows in [one for one in self._checked if one.details.at_least] or self._checked[:1]:
            nulls = pl.Series(dtype=pl.Int64).clear(len(rows))
            places = {
                "rule": nulls.cast(pl.String).fill_null(verdict.rule),
                "row": nulls,
                "conflicts_with": nulls,
            }
            frames.append(beside(places, rows.to_dict()))
        return pl.concat(frames, how="vertical_relaxed")


class _Checker:
    """Runs the queries of one rule after another, on a table whose columns it looks at once."""

    def __init__(
        self, opened: OpenSource, rules: Sequence[Rule], shown: Sequence[str], keeps_rows: bool
    ) -> None:
        table, self._fetch, self._memory = opened.table, opened.fetch, opened.settings.budget.memory
        self._spark = opened.spark  # some of whose types Arrow lacks
        sample = self._fetch(f"SELECT {'1' if self._spark else '*'} FROM {table.source} AS t LIMIT 1")
        added = [*table.stored_names.values(), *([ROW_NUMBER] if table.has_row_numbers else [])]
        every = (
            [*self._spark.types] if self._spark else [name for name in sample.column_names if name not in added]
        )
        needed = [*dict.fromkeys(name for rule in rules for name in rule.columns)]
        require_columns([name for name in (*needed, *shown) if name != FILE], every)
        require_unreserved(every if keeps_rows or table.has_row_numbers or self._spark else [*needed, *shown])
        if not sample.num_rows:
            where = opened.settings.where
            which = "" if where is None else f" that meets {option('where', where)}"
            raise InputError(f"{opened.name} has no row{which}, so nothing would be compared")
        if (
            table.new
            and not self._fetch(
                f"SELECT 1 FROM {table.source} AS t WHERE {table.new} IS NOT FALSE LIMIT 1"
            ).num_rows
        ):
            raise InputError(f"no row meets {option('new', opened.settings.new)}, so nothing would be compared")
        self._origin, self._row = opened.origin, "new row" if table.new else "row"
        self._columns, self._shown = DatabaseColumns(opened, needed), shown
        self._table, self._kept = self._columns.table, every if keeps_rows else None
        self._counts: dict[str, int] = {}
        # SQLite has no one type for a column, and PostgreSQL has types that Arrow lacks.
        typed = sample.schema if keeps_rows and table.dialect.name == "duckdb" else ()
        self._typed = {one.name for one in typed if any(test(one.type) for test in _IS_WRITABLE)}

    def check(self, rule: Rule, error: float | None, skip_nulls: bool) -> _Checked:
        def query() -> RuleQuery:
            return rule.query(self._table, skip_nulls)

        def untested(cause: str) -> _Checked:
            verdict = RuleCheck(str(rule), False, 0, 0, None, 0, rule.warn, cause)
            return _Checked(verdict, Details(0, [], [], 0), pl.DataFrame())

        if cause := self._columns.untested_reason(rule):
            return untested(cause)
        self._columns.require_testable(rule, query())
        nothing = rule.why_nothing_compared(self._row, skip_nulls)
        if self._origin and rule.body.judges_rows and not self._kept:
            checked = self._by_numbers(rule, query(), self._origin, error)
            return checked if checked.verdict.compared else untested(nothing)
        if not (compared := self._compared(query())):
            return untested(nothing)
        rows, details = self._conflicts(rule, query())
        count, is_whole = query().count_violations(details.listed, self._fetch, self._memory)
        holds = count <= rule.allowed(compared, error)
        if holds and not is_whole:
            raise InputError(f"counting the violations of {rule} needs more memory; raise {option('memory')}")
        violations, conflicting = count if is_whole else None, 0 if holds else details.listed
        verdict = RuleCheck(str(rule), holds, compared, violations, None, conflicting, rule.warn)
        return _Checked(
            verdict,
            replace(details, at_least=count, are_blocks=count > 2 * details.listed),
            rows if count else rows.clear(),
        )

    def spark_rows(self, rules: Sequence[Rule], skip_nulls: bool) -> Any:
        """Return a Spark DataFrame, not yet computed, of the rows in conflict with each of these rules."""
        spark, table = self._spark, self._table
        assert spark
        columns = ", ".join(stored_value(table, name) for name in spark.types)
        frames = [spark.query(f"SELECT '', {columns} FROM {table.source} AS t LIMIT 0")]
        for rule in rules:
            query = rule.query(table, skip_nulls)
            step = query.conflicts(columns, [Key(value, False, True) for value in self._ties()])
            # In hexadecimal digits, since a rule may have what Spark's SQL cannot quote.
            text = f"CAST(UNHEX('{str(rule).encode().hex()}') AS STRING)"
            frames.append(spark.query(query.statement(f"SELECT {text}, {columns} FROM {step} AS t")))
        taken = [name.lower() for name in spark.types]
        return reduce(lambda one, other: one.union(other), frames).toDF(free_name("rule", taken), *spark.types)

    def _ties(self) -> list[str]:
        """Write the columns to show as text, since not every type has an order."""
        return [self._table.dialect.as_text(stored_value(self._table, name)) for name in self._shown]

    def _reported(self, rule: Rule) -> list[str]:
        return [name for name in dict.fromkeys([*self._shown, *rule.columns]) if name != FILE]

    def _by_numbers(self, rule: Rule, query: RuleQuery, origin: RowOrigin, error: float | None) -> _Checked:
        """Find the numbers of the violating rows in one pass, and then fetch the few that a report shows."""
        compared, found = judged_violations(query, self._fetch, EXPLAINED_ROWS)
        table, names, count = self._table, self._reported(rule), len(found.rows)
        holds, cells = compared > 0 and count <= rule.allowed(compared, error), dict[int, list[str]]()
        if count and not holds:
            numbers = ", ".join(map(str, [*found.rows[:EXPLAINED_ROWS].tolist(), *found.partners]))
            texts = [ROW_NUMBER, *(f"CAST({stored_value(table, name)} AS TEXT)" for name in names)]
            rows = self._fetch(
                f"SELECT {', '.join(texts)} FROM {table.source} AS t WHERE {ROW_NUMBER} IN ({numbers})"
            )
            for number, *values in zip(*(column.to_pylist() for column in rows.columns), strict=True):
                cells[number] = [
                    shown_value(one, table.types.get(name) == "text")
                    for one, name in zip(values, names, strict=True)
                ]
        examples = examples_of(found, EXPLAINED_ROWS if cells else 0, origin, cells.__getitem__)
        verdict = RuleCheck(str(rule), holds, compared, count, found.rows + 1, 0 if holds else count, rule.warn)
        return _Checked(
            verdict,
            Details(count, [*map(quote, names)], examples, count, set_aside=found.set_aside),
            pl.DataFrame(),
        )

    def _compared(self, query: RuleQuery) -> int:
        rows = query.compared_rows()
        if (counting := query.statement(f"SELECT COUNT(*) FROM {rows}")) not in self._counts:
            self._counts[counting] = self._fetch(counting).column(0)[0].as_py()
        return self._counts[counting]

    def _conflicts(self, rule: Rule, query: RuleQuery) -> tuple[pl.DataFrame, Details]:
        """Fetch the rows that a rule's query returns, or the first of them, with their number."""
        table, reported = self._table, self._reported(rule)
        names = self._kept or reported
        selected = [
            stored_value(table, name) for name in ([*names, ROW_NUMBER] if rule.body.uses_row else names)
        ]
        columns = ", ".join(selected) or "1 AS dodo_nothing"
        # Equal rows are neighbours and make no step, so where they are many, only one of each is sorted.
        # Spark could not spread them over its tasks.
        if not (query.is_exact or self._kept) and (
            self._spark or (table.keeps_order and _repeats(self._fetch, table, columns))
        ):
            columns = f"DISTINCT {columns}"
        ties = self._ties()
        step = query.conflicts(columns, [Key(value, False, True) for value in ties])
        earlier = query.other_values()
        texts = [
            self._spark.shown(name)
            if self._spark
            else one
            if name in self._typed
            else table.dialect.as_text(one)
            for name, one in zip(names, selected, strict=False)
        ]
        texts += map(table.dialect.as_text, earlier.values())
        counted = "COUNT(*) OVER ()"
        if self._spark:  # where that window would be one task
            counted = str(self._fetch(query.statement(f"SELECT COUNT(*) FROM {step}")).column(0)[0].as_py())
        ending = " LIMIT 0" if counted == "0" else ""
        rows = query.statement(f"SELECT t.*, {counted} AS dodo_conflicting FROM {step} AS t{ending}")
        statement = f"SELECT {', '.join(['dodo_conflicting', *texts])} FROM ({rows}) AS t"
        # Without a full order, a database that works in parallel gives other examples in each run.
        if order := [
            *(stored_value(table, name) for name in self._reported(rule) if name in rule.columns),
            *ties,
            *earlier.values(),
        ]:
            statement += f" ORDER BY {', '.join(order)}"
        found = self._fetch(statement if self._kept else f"{statement} LIMIT {EXPLAINED_ROWS}")

        count, values = (
            found.column(0)[0].as_py() if found.num_rows else 0,
            [*map(pl.Series, found.columns[1:])],
        )
        frame = pl.DataFrame(dict(zip(names, values, strict=False)))
        shown = (
            as_text(one.head(EXPLAINED_ROWS))
            for one in (*map(frame.get_column, reported), *values[len(names) :])
        )
        examples = [Example([*map(shown_value, row)]) for row in zip(*shown, strict=True)]
        header = [*map(quote, reported), *map(printable, earlier)]
        return frame, Details(count, header, examples, count, are_steps_back=not query.is_exact)


def _repeats(fetch: Fetch, table: SqlTable, columns: str) -> bool:
    """Say whether most of the first rows are repeats in these columns."""
    first = f"SELECT DISTINCT * FROM (SELECT {columns} FROM {table.source} AS t LIMIT {_SAMPLE})"
    return bool(4 * fetch(f"SELECT COUNT(*) FROM ({first})").column(0)[0].as_py() < _SAMPLE)
