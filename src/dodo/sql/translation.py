"""Writes an expression in a database's SQL, with the meaning that it has in DuckDB.

sqlglot knows how each dialect spells things. This module rewrites what they spell alike and mean differently.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from dodo.sql.columns import SqlTable, read_value
from dodo.sql.expression import Expression, is_previous, syntax
from dodo.sql.functions import TIMES, FunctionRewrites, kind_of
from dodo.sql.spark_decimals import require_no_rounding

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


class Translation(FunctionRewrites):
    """Translates trees. `column` writes a column's value, and `other_rows` a call that looks at other rows.

    `other_rows` gets the call's name, the SQL of its argument or None for `*`, and whether that is DISTINCT.
    """

    def __init__(
        self,
        table: SqlTable,
        column: Callable[[str], str],
        other_rows: Callable[[str, str | None, bool], str] | None = None,
    ) -> None:
        super().__init__(table)
        self._column, self._other_rows = column, other_rows

    def write(self, tree: Any) -> str:
        tree = self._prepared(tree)
        if self._table.digits is not None:
            require_no_rounding(tree, self._table.digits)
        return self._sql(self._rewritten(tree))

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
        if isinstance(node, exp.Sqrt | exp.Ln | exp.Log):  # null where it is undefined, as a division is
            value = node.expression or node.this
            is_defined = (exp.GTE if isinstance(node, exp.Sqrt) else exp.GT)(
                this=exp.paren(value), expression=exp.Literal.number(0)
            )
            value.replace(exp.Case().when(is_defined, value))
        if self._name == "duckdb":
            return node
        for rewrite in (self._in_spark, self._of_texts, self._of_times, self._function):
            if (rewritten := rewrite(node)) is not None:
                return rewritten
        if not isinstance(node, exp.Predicate) or isinstance(node, exp.Is):
            return node
        if self._name == "sqlite":
            return self._sqlite_comparison(node)
        return self._comparison(node) if self._name in ("postgres", "mysql", "spark") else node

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
        if self._name == "spark" and isinstance(node, exp.Sum | exp.Avg) and kind_of(value) == "integer":
            sql = self._widened(exp.paren(value))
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
        return self._raw(window(call, sql, is_distinct), "integer" if call == "COUNT" else kind_of(value))

    def _arithmetic(self, node: Any) -> Any:
        """Divide as floats and by zero into null, and calculate with integers of 64 bits."""
        exp, kinds = syntax(), {*map(kind_of, node.iter_expressions())}
        if self._name in ("sqlite", "mysql") and (odd := kinds & {*TIMES, "time", "text"}):
            remedy = "give a column of times that type" if "text" in odd else "add or subtract an interval"
            raise self._refusal(f"it would calculate with a {min(odd, key=str)} as with a number", remedy)
        if node.meta.get("is_day_step") and kind_of(node.this) is None:
            return self._day_step(node)
        for operand in [*node.iter_expressions()]:
            if isinstance(node, exp.Div):
                operand.replace(exp.cast(operand.copy(), "double"))
            elif kind_of(operand) == "integer" and self._name != "sqlite" and not _is_wide(operand):
                operand.replace(self._raw(self._widened(operand)))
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

    def _widened(self, integer: Any) -> str:
        """Multiply by one, since a cast would round the floats that may stand for integers."""
        return f"{self._sql(integer)} * {self._sql(syntax().cast('1', self._table.dialect.wide_integer))}"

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

    def _comparison(self, node: Any) -> Any:
        """Compare a float of 32 bits as its shortest decimal. Widened by its bits, 0.1 would be above 0.1."""
        operands = [*node.iter_expressions()]
        if any(kind_of(one) == "number" and (one.is_number or self._name == "postgres") for one in operands):
            for one in operands:
                if isinstance(one, syntax().Var) and kind_of(one) in (None, "number"):
                    one.replace(self._raw(self._table.dialect.double.format(one.name)))
        return node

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
        kinds, in_full = {*map(kind_of, operands)}, self._table.dialect.timestamp.format
        if "time" in kinds:  # which is read as a time on the first day of 1970
            for one in operands:
                if one.is_string:
                    one.set("this", f"1970-01-01 {one.name}")
        may_be_times = kinds == {None} and all(
            _is_local_time(one.name) if one.is_string else isinstance(one.unnest(), exp.Var | exp.Coalesce)
            for one in operands
        )
        for one in operands:
            sql = self._sql(one)
            if kinds & {*TIMES, "time"}:
                if one.is_string and not _is_local_time(one.name):
                    raise self._refusal("write a time as '2025-03-01 09:30:00', and a time of day as '09:30'")
                one.replace(self._raw(in_full(sql)))
            elif may_be_times:
                one.replace(self._raw(f"CASE WHEN {sql} GLOB {_ISO_GLOB} THEN {in_full(sql)} ELSE {sql} END"))
        return node


def _is_wide(node: Any) -> bool:
    """Say whether an integer needs no more bits: it is a literal, or has been calculated in 64 of them."""
    return bool(node.is_number or node.unnest().meta.get("is_wide"))


def _is_local_time(text: str) -> bool:
    try:
        return bool(_ISO_TIME.fullmatch(text)) and datetime.fromisoformat(text).tzinfo is None
    except ValueError:
        return False
