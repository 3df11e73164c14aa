"""Rewrites the functions, casts and sums of times that a database lacks, or means otherwise than DuckDB."""

import re
from typing import Any

from dodo.errors import InputError
from dodo.sql.columns import SqlTable
from dodo.sql.expression import syntax

TIMES = ("date", "timestamp")
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86_400, "WEEK": 604_800}
_PARTS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}  # with SQLite's formats


class FunctionRewrites:
    """Each method takes a node whose children have been rewritten. `Translation` walks the tree."""

    def __init__(self, table: SqlTable) -> None:
        self._table, self._name = table, table.dialect.name

    def _sql(self, node: Any) -> str:
        import sqlglot

        try:
            return str(node.sql(self._name, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE))
        except sqlglot.errors.SqlglotError as error:
            raise self._refusal(str(error).partition("\n")[0].rstrip(".")) from None

    def _refusal(self, cause: str, remedy: str = "simplify it") -> InputError:
        return InputError(f"a condition cannot be written in the SQL of {self._name} ({cause}); {remedy}")

    def _raw(self, sql: str, kind: str | None = None) -> Any:
        """Return a node that is written as this SQL, and whose values are of DODO's type `kind`."""
        node = syntax().Var(this=sql if re.fullmatch(r"[\w.]+", sql) else f"({sql})")
        node.meta["kind"] = kind
        return node

    def _is_about_times(self, node: Any) -> bool:
        return any(kind_of(one) in (*TIMES, "interval") for one in (node.this, node.expression))

    def _shifted(self, node: Any) -> Any:
        """Rewrite a time plus or minus days or an interval, or the difference of two dates."""
        exp, time, step = syntax(), node.this, node.expression.unnest()
        if isinstance(node, exp.Add) and kind_of(step) in TIMES:
            time, step = step, time.unnest()
            node = exp.Add(this=time, expression=exp.paren(step))
        if kind_of(time) == "time":
            raise InputError(
                "a time of day plus an interval would start anew at midnight; compare seconds instead, as in "
                "epoch(b) - epoch(a) <= 300"
            )
        if kind_of(time) == kind_of(step) == "date" and isinstance(node, exp.Sub):
            days = exp.DateDiff(this=time, expression=step, unit=exp.var("DAY"))
            return self._raw(self._sql(node if self._name in ("duckdb", "postgres") else days), "integer")
        is_days = kind_of(time) == "date" and kind_of(step) != "interval"
        if is_days and self._name in ("duckdb", "postgres", "spark") and kind_of(step) == "integer":
            node.set("expression", exp.cast(step, "int"))
        if self._name == "spark" and kind_of(time) == "date" and not is_days:  # or its hours would have a zone
            node.set("this", self._raw(f"CAST({self._sql(time)} AS TIMESTAMP_NTZ)"))
        if self._name not in ("sqlite", "mysql"):
            kind = "date" if is_days else "timestamp" if kind_of(step) == "interval" else None
            return self._raw(self._sql(node), kind)
        unit = "DAY" if is_days else step.text("unit").upper().removesuffix("S")
        if not unit or kind_of(time) == "interval" or kind_of(step) in TIMES:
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

    def _in_spark(self, node: Any) -> Any:
        """Rewrite a function that only Spark lacks or means otherwise. Return None for any other node."""
        exp, dialect = syntax(), self._table.dialect
        if self._name != "spark" or not isinstance(node, exp.Func | exp.DPipe):
            return None
        if isinstance(node, exp.Concat | exp.DPipe) or (
            isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES)
        ):
            for part in [node.this] if isinstance(node, exp.Cast) else [*node.iter_expressions()]:
                if self._table.digits is not None and kind_of(part) in ("number", "timestamp"):
                    raise self._refusal(f"it may spell a {kind_of(part)} otherwise")
                part.replace(self._raw(dialect.as_text(self._sql(part)), "text"))
        if not isinstance(node.args.get("this"), exp.Expression):
            return None
        value, is_float = f"({self._sql(node.this)})", node.meta.get("is_float")
        if isinstance(node, exp.TimeToUnix):  # its own drops fractions, and depends on the session's zone
            return self._raw(f"{dialect.ticks.format(value)} / 1e6")
        if isinstance(node, exp.IsInf):
            return self._raw(f"ABS({value}) = CAST('Infinity' AS DOUBLE)")
        if isinstance(node, exp.RegexpLike | exp.RegexpFullMatch):
            if len([*node.iter_expressions()]) > 2:
                raise self._refusal("it takes no options for a pattern", "write them into it, as in (?i)abc")
            if isinstance(node, exp.RegexpFullMatch):
                return self._raw(rf"{value} RLIKE ('\\A(?:' || {self._sql(node.expression)} || ')\\z')")
        if is_float and isinstance(node, exp.Ceil | exp.Floor):  # which give an integer of 64 bits
            return self._raw(f"CASE WHEN ABS({value}) < 1e18 THEN {self._sql(node)} ELSE {value} END")
        if (
            is_float
            and isinstance(node, exp.Round)
            and node.text("decimals") != "0"
            and node.args.get("decimals")
        ):
            # Spark rounds the shortest decimal, and DuckDB the float, which for 2.675 lies below it.
            raise self._refusal("it rounds a float's last place otherwise", "write within instead")
        return None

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
            is_whole = kind_of(node.this) in ("integer", "boolean") or isinstance(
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


def kind_of(node: Any) -> str | None:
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
        kinds = {*map(kind_of, node.iter_expressions())}
        if "integer" in kinds and len(kinds) > 1:
            return "number" if "number" in kinds else None
        return "timestamp" if "timestamp" in kinds else kind_of(node.this)
    return node.meta.get("kind")  # type: ignore[no-any-return]
