"""Writes an expression in a database's SQL, with the meaning that it has in DuckDB.

sqlglot knows how each dialect spells things. This module rewrites what they spell alike and mean differently.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from dodo.errors import InputError
from dodo.sql.columns import SqlTable, read_value
from dodo.sql.expression import Expression, is_previous, syntax

_TIMES = ("date", "timestamp")
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86_400, "WEEK": 604_800}
_SQLITE_PARTS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M", "DAYOFYEAR": "%j"}
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


def row_condition(table: SqlTable, expression: Expression) -> str:
    """Write an expression about one row of the table `t`."""
    return Translation(table, lambda name: read_value(table, name)).write(expression.tree())


class Translation:
    """Translates trees. `column` writes a column's value, and `other_rows` a call that looks at other rows.

    `other_rows` gets the call's name, the SQL of its argument or None for `*`, and whether that is DISTINCT.
    """

    def __init__(
        self,
        table: SqlTable,
        column: Callable[[str], str],
        other_rows: Callable[[str, str | None, bool], str] | None = None,
    ) -> None:
        self._table, self._name, self._column, self._other_rows = table, table.dialect.name, column, other_rows

    def write(self, tree: Any) -> str:
        return self._sql(self._rewritten(self._prepared(tree)))

    def _sql(self, node: Any) -> str:
        import sqlglot

        try:
            return str(node.sql(self._name, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE))
        except sqlglot.errors.SqlglotError as error:
            raise self._refusal(str(error).partition("\n")[0].rstrip(".")) from None

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"a condition cannot be written in the SQL of {self._name} ({cause}); simplify it")

    def _raw(self, sql: str, kind: str | None = None) -> Any:
        """Return a node that is written as this SQL, and whose values are of DODO's type `kind`."""
        node = syntax().Var(this=sql if re.fullmatch(r"[\w.]+", sql) else f"({sql})")
        node.meta["kind"] = kind
        return node

    def _prepared(self, tree: Any) -> Any:
        """Move filters into their aggregates, and turn `a - b < INTERVAL` into `a < b + INTERVAL`."""
        exp = syntax()
        for node in [*tree.find_all(exp.Filter)]:
            call, distinct = node.this, node.this.find(exp.Distinct)
            value = distinct.expressions[0] if distinct else call.this
            chosen = exp.Literal.number(1) if isinstance(value, exp.Star) else value.copy()
            value.replace(exp.Case().when(node.expression.this, chosen))
            node.replace(call)
        for node in [*tree.find_all(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)]:
            step = node.this.unnest()
            if isinstance(step, exp.Sub) and isinstance(node.expression, exp.Interval):
                node.set("expression", exp.Add(this=step.expression, expression=node.expression))
                node.set("this", step.this)
        return tree

    def _rewritten(self, node: Any) -> Any:
        """Rewrite a tree from its leaves up."""
        exp = syntax()
        if isinstance(node, exp.Column):
            kind = "text" if node.name in self._table.label_orders else self._table.types.get(node.name)
            return self._raw(self._column(node.name), kind)
        if isinstance(node, exp.Literal) and node.is_string:
            return self._text(node)
        if isinstance(node, exp.Interval) and node.this.is_string:
            return node
        for child in [*node.iter_expressions()]:
            child.replace(self._rewritten(child))
        if is_previous(node) or isinstance(node, exp.AggFunc):
            return self._window(node)
        if isinstance(node, exp.Add | exp.Sub) and self._is_about_times(node):
            return self._shifted(node)
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Neg | exp.Div | exp.IntDiv | exp.Mod):
            return self._arithmetic(node)
        if isinstance(node, exp.Predicate) and self._name == "sqlite":
            return self._sqlite_comparison(node)
        return node if self._name == "duckdb" else self._function(node)

    def _text(self, node: Any) -> Any:
        self._table.dialect.string(node.name)  # which refuses what the dialect cannot hold
        # MySQL would ignore letter case beside a column whose type is not known to be text.
        if (
            self._name == "mysql"
            and isinstance(node.parent, syntax().Predicate)
            and not _ISO_TIME.fullmatch(node.name)
        ):
            return self._raw(self._table.dialect.text.format(self._sql(node)), "text")
        return node

    def _window(self, node: Any) -> Any:
        exp, window = syntax(), self._other_rows
        assert window
        value = node.expressions[0] if is_previous(node) else node.this
        if (is_distinct := isinstance(value, exp.Distinct)) and len(value.expressions) == 1:
            value = value.expressions[0]
        if not is_previous(node) and node.expressions:
            raise self._refusal("an aggregate takes one argument; greatest and least take several")
        sql = None if value is None or isinstance(value, exp.Star) else self._sql(value)
        truth = f"CASE WHEN {sql} THEN 1 WHEN NOT ({sql}) THEN 0 END"
        if isinstance(node, exp.LogicalAnd | exp.LogicalOr):
            return self._raw(
                f"{window('MIN' if isinstance(node, exp.LogicalAnd) else 'MAX', truth, False)} = 1"
            )
        if isinstance(node, exp.CountIf):
            return self._raw(window("SUM", truth, False), "integer")
        if isinstance(node, exp.Avg):
            total, count = (self._raw(window(call, sql, is_distinct)) for call in ("SUM", "COUNT"))
            return self._arithmetic(exp.Div(this=total, expression=count))
        call = "LAG" if is_previous(node) else node.key.upper()
        return self._raw(window(call, sql, is_distinct), "integer" if call == "COUNT" else _kind(value))

    def _arithmetic(self, node: Any) -> Any:
        """Divide as floats and by zero into null, and calculate with integers of 64 bits."""
        exp = syntax()
        for operand in [*node.iter_expressions()]:
            if _kind(operand) in (*_TIMES, "text") and self._name in ("sqlite", "mysql"):
                raise self._refusal(f"it would calculate with a {_kind(operand)} as with a number")
            if isinstance(node, exp.Div):
                operand.replace(exp.cast(operand.copy(), "double"))
            elif isinstance(operand, exp.Var) and _kind(operand) == "integer" and self._name != "sqlite":
                # Times one, since a cast would round the floats that may stand for integers.
                operand.replace(self._raw(f"{operand.name} * {self._sql(exp.cast('1', 'bigint'))}", "integer"))
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            node.set("expression", exp.Nullif(this=node.expression, expression=exp.Literal.number(0)))
        if isinstance(node, exp.Div):
            node.set("typed", True)  # both sides are floats already
        if isinstance(node, exp.IntDiv | exp.Mod) and self._name == "sqlite":
            if _kind(node.this) == "number":
                raise self._refusal("it would cut fractions off before % or //")
            if isinstance(node, exp.IntDiv):
                return self._raw(f"{self._sql(node.this)} / {self._sql(node.expression)}")
        return node

    def _is_about_times(self, node: Any) -> bool:
        return any(_kind(one) in (*_TIMES, "interval") for one in (node.this, node.expression))

    def _shifted(self, node: Any) -> Any:
        """Rewrite a time plus or minus days or an interval, or the difference of two dates."""
        exp, time, step = syntax(), node.this, node.expression.unnest()
        if _kind(time) == _kind(step) == "date" and isinstance(node, exp.Sub):
            days = exp.DateDiff(this=time, expression=step, unit=exp.var("DAY"))
            return self._raw(self._sql(node if self._name in ("duckdb", "postgres") else days), "integer")
        is_days = _kind(time) == "date" and _kind(step) != "interval"
        if is_days and self._name in ("duckdb", "postgres", "spark") and _kind(step) == "integer":
            node.set("expression", exp.cast(step, "int"))
        if self._name not in ("sqlite", "mysql"):
            kind = "date" if is_days else "timestamp" if _kind(step) == "interval" else None
            return self._raw(self._sql(node), kind)
        unit = "DAY" if is_days else step.text("unit").upper().removesuffix("S")
        if not unit or _kind(time) == "interval" or _kind(step) in _TIMES:
            raise self._refusal("write a time first, and then + or - one amount such as interval 90 minute")
        amount = self._sql(step) if is_days else step.this.name if step.this.is_string else self._sql(step.this)
        if not is_days and step.this.is_string and not re.fullmatch(r"-?\d+", amount):
            raise self._refusal("write a whole amount, as in interval 90 minute")
        amount, sql = f"{'-' if isinstance(node, exp.Sub) else ''}({amount})", self._sql(time)
        if self._name == "mysql":
            return self._raw(f"{sql} + INTERVAL {amount} {unit}", "date" if is_days else "timestamp")
        if is_days:
            return self._raw(f"DATE({sql}, {amount} || ' days')", "date")
        full = self._table.dialect.timestamp.format(sql)
        if unit in _SECONDS:
            moved = f"DATETIME(SUBSTR({full}, 1, 19), ({amount} * {_SECONDS[unit]}) || ' seconds')"
        elif unit in ("MONTH", "YEAR"):  # SQLite would run over from 31 January into March
            months, second = f"{amount} * {12 if unit == 'YEAR' else 1}", f"SUBSTR({full}, 1, 19)"
            last = f"DATE({second}, 'start of month', ({months} + 1) || ' months', '-1 days')"
            moved = f"MIN(DATE({second}, ({months}) || ' months'), {last}) || SUBSTR({full}, 11, 9)"
        else:
            raise self._refusal(f"it has no interval of a {unit.lower()}")
        return self._raw(f"{moved} || SUBSTR({full}, 20)", "timestamp")

    def _sqlite_comparison(self, node: Any) -> Any:
        """Compare times in one spelling, since SQLite has them as text, and let LIKE see letter case."""
        exp, operands = syntax(), [*node.iter_expressions()]
        if isinstance(node, exp.Like):
            if not node.expression.is_string or isinstance(node.parent, exp.Escape):
                raise self._refusal("its LIKE ignores letter case")
            wildcards = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
            pattern = exp.Literal.string("".join(wildcards.get(one, one) for one in node.expression.name))
            glob = exp.Glob(this=node.this, expression=pattern)
            return exp.not_(glob) if node.args.get("negate") else glob
        if any(_kind(one) in _TIMES for one in operands) and not isinstance(node, exp.Is):
            for one in operands:
                if one.is_string and not (_ISO_TIME.fullmatch(one.name) and _is_local_time(one.name)):
                    raise self._refusal("write a time as '2025-03-01 09:30:00'")
                one.replace(self._raw(self._table.dialect.timestamp.format(self._sql(one))))
        return node

    def _function(self, node: Any) -> Any:
        exp, name = syntax(), self._name
        if (
            isinstance(node, exp.Cast)
            and node.to.is_type(*exp.DataType.INTEGER_TYPES)
            and _kind(node.this) != "text"
        ):
            node.set("this", self._function(exp.Round(this=node.this)))  # some databases cut the fraction off
        elif isinstance(node, exp.Cast) and node.to.is_type("timestamp", "timestampntz") and name == "sqlite":
            return self._raw(self._table.dialect.timestamp.format(self._sql(node.this)), "timestamp")
        elif isinstance(node, exp.Round) and name in ("postgres", "mysql"):  # which round floats to even
            node.set("this", self._raw(self._table.dialect.exact(self._sql(node.this))))
        elif isinstance(node, exp.Greatest | exp.Least) and name in ("mysql", "bigquery"):  # they skip no null
            values = [node.this, *node.expressions]
            filled = [exp.func("COALESCE", one, *values) for one in values]
            return type(node)(this=filled[0], expressions=filled[1:], ignore_nulls=False)
        elif isinstance(node, exp.Year | exp.Month | exp.Day | exp.Hour | exp.Minute | exp.Extract):
            part, value = (
                (node.name, node.expression) if isinstance(node, exp.Extract) else (node.key, node.this)
            )
            if name == "sqlite" and part.upper() in _SQLITE_PARTS:
                return self._raw(
                    f"CAST(STRFTIME('{_SQLITE_PARTS[part.upper()]}', {self._sql(value)}) AS INTEGER)"
                )
            if part.upper() not in (*_SQLITE_PARTS, "QUARTER"):
                raise self._refusal(f"it may count the {part.lower()} otherwise")
            return exp.Extract(this=exp.var(part.upper()), expression=value)
        elif isinstance(node, exp.Anonymous) and node.name.lower() != "now":
            raise self._refusal(f"sqlglot cannot translate {node.name}")
        return node


def _is_local_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is None
    except ValueError:
        return False


def _kind(node: Any) -> str | None:
    """Return DODO's type for the values of a rewritten node, or "interval", as far as that is plain."""
    exp = syntax()
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if node is None or isinstance(node, exp.Interval):
        return node and "interval"
    if isinstance(node, exp.Date | exp.CurrentDate | exp.LastDay) or (
        isinstance(node, exp.Cast) and node.to.is_type("date")
    ):
        return "date"
    if isinstance(node, exp.CurrentTimestamp | exp.TimestampTrunc) or (
        isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    ):
        return "timestamp"
    if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least):
        return _kind(node.this)
    return node.meta.get("kind")  # type: ignore[no-any-return]
