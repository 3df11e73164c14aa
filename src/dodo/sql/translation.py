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
_PARTS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}  # with SQLite's formats
_ISO_GLOB = "'[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*'"
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


def row_condition(table: SqlTable, expression: Expression) -> str:
    """Write an expression about one row of the table `t`."""
    return Translation(table, lambda name: read_value(table, name)).write(expression.tree())


def is_day_step(node: Any) -> bool:
    """Say whether one side of a comparison is like `day + 1` or `day - previous(day)`.

    SQLite's SQL for these takes dates as well as numbers, for columns whose type is not known.
    """
    exp = syntax()

    def is_column(term: Any) -> bool:
        while isinstance(term, exp.Paren | exp.Min | exp.Max) or is_previous(term):
            term = next(term.iter_expressions())
        return isinstance(term, exp.Column)

    return (
        isinstance(node, exp.Add | exp.Sub)
        and isinstance(node.parent, exp.Predicate)
        and is_column(node.this)
        and (node.expression.is_int or (isinstance(node, exp.Sub) and is_column(node.expression)))
    )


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
        for node in [*tree.find_all(exp.Between)]:
            if isinstance(node.args["high"], exp.Interval):
                low = exp.GTE(this=node.this.copy(), expression=node.args["low"])
                node.replace(exp.paren(exp.and_(low, exp.LTE(this=node.this, expression=node.args["high"]))))
        for node in [*tree.find_all(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)]:
            for one, other in (("this", "expression"), ("expression", "this")):
                step, amount = node.args[one].unnest(), node.args[other].unnest()
                if isinstance(step, exp.Sub) and isinstance(amount, exp.Interval):
                    node.set(other, exp.Add(this=step.expression, expression=amount))
                    node.set(one, step.this)
        for node in tree.find_all(exp.Add, exp.Sub):
            node.meta["is_day_step"] = self._name == "sqlite" and is_day_step(node)
        if self._name in ("postgres", "mysql", "spark", "bigquery"):  # where a backslash escapes a wildcard
            for node in [*tree.find_all(exp.Like, exp.ILike)]:
                if not node.expression.is_string:
                    raise self._refusal("LIKE needs its pattern in quotes")
                if not isinstance(node.parent, exp.Escape):
                    node.expression.set("this", node.expression.name.replace("\\", "\\\\"))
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
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Neg | exp.Abs | exp.Div | exp.IntDiv | exp.Mod):
            return self._arithmetic(node)
        if self._name == "duckdb":
            return node
        for rewrite in (self._of_texts, self._of_times, self._function):
            if (rewritten := rewrite(node)) is not None:
                return rewritten
        return (
            self._sqlite_comparison(node)
            if isinstance(node, exp.Predicate) and self._name == "sqlite"
            else node
        )

    def _text(self, node: Any) -> Any:
        self._table.dialect.string(node.name)  # which refuses what the dialect cannot hold
        # MySQL would ignore letter case beside a column whose type is not known to be text.
        if (
            self._name == "mysql"
            and isinstance(node.parent, (syntax().Predicate, syntax().Nullif, syntax().If))
            and not _ISO_TIME.fullmatch(node.name)
        ):
            return self._raw(self._table.dialect.text.format(self._sql(node)), "text")
        return node

    def _window(self, node: Any) -> Any:
        exp, window = syntax(), self._other_rows
        assert window
        value = node.expressions[0] if is_previous(node) else node.this
        if is_distinct := isinstance(value, exp.Distinct):
            value = value.expressions[0]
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
        exp, kinds = syntax(), {*map(_kind, node.iter_expressions())}
        if self._name in ("sqlite", "mysql") and (odd := kinds & {*_TIMES, "time", "text"}):
            raise self._refusal(f"it would calculate with a {min(odd, key=str)} as with a number")
        if node.meta.get("is_day_step") and _kind(node.this) is None:
            return self._day_step(node)
        for operand in [*node.iter_expressions()]:
            if isinstance(node, exp.Div):
                operand.replace(exp.cast(operand.copy(), "double"))
            elif _kind(operand) == "integer" and self._name != "sqlite" and not _is_wide(operand):
                # Times one, since a cast would round the floats that may stand for integers.
                operand.replace(self._raw(f"{self._sql(operand)} * {self._sql(exp.cast('1', 'bigint'))}"))
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            node.set("expression", exp.Nullif(this=node.expression, expression=exp.Literal.number(0)))
        if isinstance(node, exp.Div):
            node.set("typed", True)  # both sides are floats already
        elif self._name == "sqlite" and isinstance(node, exp.IntDiv):
            node = self._raw(f"{self._sql(node.this)} / {self._sql(node.expression)}")
        elif self._name == "sqlite" and isinstance(node, exp.Mod) and kinds != {"integer"}:  # % cuts fractions
            whole, part = f"({self._sql(node.this)})", self._sql(node.expression)
            node = self._raw(f"{whole} - {part} * CAST({whole} / {part} AS INTEGER)")
        elif self._name != "duckdb" and isinstance(node, exp.IntDiv) and kinds != {"integer"}:
            raise self._refusal("// needs columns that the rules file calls integers")
        is_whole = kinds == {"integer"} and not isinstance(node, exp.Div)
        node.meta.update(kind="integer" if is_whole else None if None in kinds else "number", is_wide=True)
        return node

    def _day_step(self, node: Any) -> Any:
        """Let SQLite see by each value whether it is a date or a number."""
        one, other = self._sql(node.this), self._sql(node.expression)
        sign = "-" if isinstance(node, syntax().Sub) else "+"
        dates = (
            ""
            if node.expression.is_int
            else f"WHEN TYPEOF({other}) = 'text' THEN JULIANDAY({one} || ' 00:00') - JULIANDAY({other}) "
        )
        return self._raw(
            f"CASE {dates}WHEN TYPEOF({one}) = 'text' THEN DATE({one}, (0 {sign} {other}) || ' days') "
            f"ELSE {self._sql(node)} END"
        )

    def _is_about_times(self, node: Any) -> bool:
        return any(_kind(one) in (*_TIMES, "interval") for one in (node.this, node.expression))

    def _shifted(self, node: Any) -> Any:
        """Rewrite a time plus or minus days or an interval, or the difference of two dates."""
        exp, time, step = syntax(), node.this, node.expression.unnest()
        if isinstance(node, exp.Add) and _kind(step) in _TIMES:
            time, step = step, time.unnest()
            node = exp.Add(this=time, expression=exp.paren(step))
        if _kind(time) == "time":
            raise InputError(
                "a time of day plus an interval would start anew at midnight; compare seconds instead, as in "
                "epoch(b) - epoch(a) <= 300"
            )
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
        kinds, in_full = {*map(_kind, operands)}, self._table.dialect.timestamp.format
        if "time" in kinds:  # which is read as a time on the first day of 1970
            for one in operands:
                if one.is_string:
                    one.set("this", f"1970-01-01 {one.name}")
        may_be_times = kinds == {None} and all(
            _is_local_time(one.name) if one.is_string else isinstance(one.unnest(), exp.Var | exp.Coalesce)
            for one in operands
        )
        for one in operands if not isinstance(node, exp.Is) else ():
            sql = self._sql(one)
            if kinds & {*_TIMES, "time"}:
                if one.is_string and not _is_local_time(one.name):
                    raise self._refusal("write a time as '2025-03-01 09:30:00', and a time of day as '09:30'")
                one.replace(self._raw(in_full(sql)))
            elif may_be_times:
                one.replace(self._raw(f"CASE WHEN {sql} GLOB {_ISO_GLOB} THEN {in_full(sql)} ELSE {sql} END"))
        return node

    def _of_texts(self, node: Any) -> Any:
        """Rewrite a function of texts. Return None for any other node, as the next two methods do."""
        exp, name = syntax(), self._name

        def text(sql: str) -> Any:
            return self._raw(self._table.dialect.text.format(sql), "text")

        if isinstance(node, exp.ILike):
            sides = {side: self._of_texts(exp.Lower(this=node.args[side])) for side in ("this", "expression")}
            return exp.Like(**sides, negate=node.args.get("negate"))
        if isinstance(node, exp.Lower | exp.Upper):
            if name == "sqlite":
                raise self._refusal("it knows the letter case of A to Z only")
            if name == "postgres":  # as does PostgreSQL, under the collation by code point
                node.set("this", self._raw(f'({self._sql(node.this)}) COLLATE "und-x-icu"'))
            return text(self._sql(node))
        if isinstance(node, exp.Left | exp.Right | exp.Substring | exp.SplitPart):
            numbers = [*node.iter_expressions()][2 if isinstance(node, exp.SplitPart) else 1 :]
            if not all(one.is_int and one.to_py() > 0 for one in numbers):
                raise self._refusal("a place in a text must be a plain number from 1")
            if name == "sqlite" and isinstance(node, exp.Left | exp.Right):
                places = f"1, {numbers[0].to_py()}" if isinstance(node, exp.Left) else f"-{numbers[0].to_py()}"
                return text(f"SUBSTR({self._sql(node.this)}, {places})")
            return text(self._sql(node))
        if isinstance(node, exp.EndsWith) and node.expression.is_string and node.expression.name:
            end = exp.Right(this=node.this, expression=exp.Literal.number(len(node.expression.name)))
            return exp.paren(exp.EQ(this=self._of_texts(end), expression=node.expression))
        if isinstance(node, exp.Contains | exp.StartsWith):
            place = self._sql(exp.StrPosition(this=text(self._sql(node.this)), substr=node.expression))
            return self._raw(f"{place} {'> 0' if isinstance(node, exp.Contains) else '= 1'}")
        if isinstance(node, exp.Concat) and name == "sqlite":
            return text(" || ".join(f"COALESCE({self._sql(one)}, '')" for one in node.expressions))
        return (
            text(self._sql(node)) if isinstance(node, exp.Trim | exp.Replace | exp.Concat | exp.DPipe) else None
        )

    def _of_times(self, node: Any) -> Any:
        exp, name, unit = syntax(), self._name, node.text("unit").upper()
        if isinstance(node, exp.Anonymous) and node.name.lower() == "now":
            return exp.CurrentTimestamp()
        if isinstance(node, exp.Cast) and node.to.is_type("timestamp", "timestampntz") and name == "sqlite":
            return self._raw(self._table.dialect.timestamp.format(self._sql(node.this)), "timestamp")
        if isinstance(node, exp.Cast) and node.to.is_type("time") and name in ("sqlite", "spark"):
            raise self._refusal("it has no cast to a time of day; write hour and minute")
        if isinstance(node, exp.DateDiff) and unit == "DAY":
            days = (self._raw(self._sql(exp.cast(one, "date")), "date") for one in (node.this, node.expression))
            return self._shifted(exp.Sub(this=next(days), expression=next(days)))
        if isinstance(node, exp.TimestampTrunc | exp.DateTrunc) and name == "sqlite" and unit in _PARTS:
            length = 4 + 3 * [*_PARTS].index(unit)
            start = f"SUBSTR(DATETIME({self._sql(node.this)}), 1, {length})"
            return self._raw(f"{start} || '{'0000-01-01 00:00:00'[length:]}'", "timestamp")
        if (isinstance(node, exp.DateDiff) and name != "postgres") or (
            isinstance(node, exp.TimestampTrunc | exp.DateTrunc)
            and unit not in _PARTS
            and name not in ("postgres", "spark")
        ):
            raise self._refusal(f"it may count each {unit.lower()} otherwise")
        if isinstance(node, exp.Anonymous) and node.name.lower() == "date_part" and len(node.expressions) == 2:
            part, value = node.expressions[0].name.upper(), node.expressions[1]
        elif isinstance(node, exp.Extract):
            part, value = node.name.upper(), node.expression
        elif node.key.upper() in (*_PARTS, "QUARTER", "WEEK", "SECOND"):
            part, value = node.key.upper(), node.this
        else:
            return None
        if name == "sqlite" and part in _PARTS:
            return self._raw(f"CAST(STRFTIME('{_PARTS[part]}', {self._sql(value)}) AS INTEGER)", "integer")
        if name != "sqlite" and (
            part in (*_PARTS, "QUARTER") or (part == "WEEK" and name in ("postgres", "spark"))
        ):
            return exp.Extract(this=exp.var(part), expression=value)
        raise self._refusal(f"it may count the {part.lower()} otherwise")

    def _function(self, node: Any) -> Any:
        exp, name = syntax(), self._name
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES):
            is_whole = _kind(node.this) in ("integer", "boolean") or isinstance(
                node.this.unnest(), exp.Predicate
            )
            rounds_otherwise = (
                name not in ("postgres", "mysql")
                if node.to.is_type(*exp.DataType.INTEGER_TYPES)
                else name == "sqlite" and node.to.is_type("decimal")
            )
            if rounds_otherwise and not is_whole:
                raise self._refusal("its cast rounds otherwise; write round")
            return node
        if isinstance(node, exp.Round) and name in ("postgres", "mysql"):  # which round floats to even
            node.set("this", self._raw(self._table.dialect.exact(self._sql(node.this))))
            return node
        if isinstance(node, exp.Greatest | exp.Least) and name in ("mysql", "bigquery"):  # they skip no null
            values = [node.this, *node.expressions]
            filled = [exp.func("COALESCE", one, *values) for one in values]
            return type(node)(this=filled[0], expressions=filled[1:], ignore_nulls=False)
        if isinstance(node, exp.Anonymous):
            raise self._refusal(f"sqlglot cannot translate {node.name}")
        return None


def _is_wide(node: Any) -> bool:
    """Say whether an integer needs no more bits: it is a literal, or has been calculated in 64 of them."""
    return bool(node.is_number or node.unnest().meta.get("is_wide"))


def _is_local_time(text: str) -> bool:
    try:
        return bool(_ISO_TIME.fullmatch(text)) and datetime.fromisoformat(text).tzinfo is None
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
    if isinstance(node, exp.Cast) and node.to.is_type("time"):
        return "time"
    if isinstance(node, exp.CurrentTimestamp | exp.TimestampTrunc) or (
        isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    ):
        return "timestamp"
    if node.is_number:
        return "integer" if node.is_int else "number"
    if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least):
        kinds = {*map(_kind, node.iter_expressions())}
        if "integer" in kinds and len(kinds) > 1:
            return "number" if "number" in kinds else None
        return "timestamp" if "timestamp" in kinds else _kind(node.this)
    return node.meta.get("kind")  # type: ignore[no-any-return]
