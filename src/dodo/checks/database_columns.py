"""Finds the types of a database's columns, and holds them against what the rules ask of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from dodo.checks.database_source import OpenSource
from dodo.errors import InputError
from dodo.notation.names import json_text, quote
from dodo.option_names import option
from dodo.reading.types.interpretation import text_type_doubts
from dodo.reading.types.labels import order_doubts
from dodo.rules.rule import Rule
from dodo.sql.columns import PLAIN_TYPES, fitting_types, read_value, stored_value, type_name
from dodo.sql.steps import RuleQuery
from dodo.tables import column_types
from dodo.tables.column_types import TypedColumn, family_of
from dodo.tables.doubts import doubted_columns

_MOST_TEXTS = 100_000  # distinct ones, which are looked at for another order than that of text


class DatabaseColumns:
    """The columns that some rules need. `table` has the type of each, and one that does not fit is refused."""

    def __init__(self, opened: OpenSource, names: Sequence[str]) -> None:
        self._opened, self.table = opened, opened.table
        self._remedy = opened.in_memory
        if opened.spark:
            self._remedy = f"cast it in the DataFrame, or {self._remedy}"
        elif opened.settings.table or opened.settings.query:
            self._remedy = f"cast it in {option('query')}, or {self._remedy}"
        self._declared = {**opened.table.types, **dict.fromkeys(opened.table.label_orders, "category")}
        self._stored = self._stored_types(names)  # each is a key of `Dialect.types`, or "empty"
        self._types = {name: self._fitting_type(name) for name in names}
        self.table = self.table.with_types(self._types)
        exact = {name for name in names if self._stored[name] not in ("float", "number")}
        if self.table.dialect.name in ("duckdb", "spark"):  # whose decimals have no NaN
            exact |= {name for name in names if self._stored[name] == "number"}
        self.table = replace(self.table, without_nan=exact)
        found = self._firsts([("1", read_value(self.table, name)) for name in names])
        self._types |= {name: "empty" for name, one in zip(names, found, strict=True) if one is None}
        self._doubts: dict[str, str | None] = {**opened.doubts}

    def untested_reason(self, rule: Rule) -> str | None:
        """Say why no verdict on a rule could be trusted, if that is so."""
        stored = {
            name: kind for name, kind in self._opened.table.types.items() if name not in self._opened.given
        }
        if cause := column_types.untested_reason(rule.body.typed_columns, stored, self._types):
            return cause
        doubt = next(filter(None, map(self._doubt, rule.ordered_columns)), None)
        return doubt and f"cannot test {rule}: {doubt}"

    def require_testable(self, rule: Rule, query: RuleQuery) -> None:
        """Refuse a rule that does not go with the types, or that the database cannot decide exactly."""
        for name in self._opened.durations.intersection(rule.measured_columns):
            raise InputError(f"DuckDB does not know the unit of {quote(name)}; {self._remedy}")
        rule.require_types({name: self._typed_column(name) for name in rule.columns}, self._remedy)
        self._require_utc(rule)
        if "float" in map(self._stored.get, rule.columns) and (undecided := query.undecided()):
            rows = query.step(["1 AS dodo_row"], query.all_rows(), undecided)
            if self._opened.fetch(query.statement(f"SELECT * FROM {rows} LIMIT 1")).num_rows:
                raise InputError(
                    f"{rule} has numbers that agree in more digits than the database can compare; "
                    f"{self._opened.in_memory}"
                )

    def _require_utc(self, rule: Rule) -> None:
        """Refuse to see instants in another zone than `check` does.

        All rules share one session. PostgreSQL's has the server's zone, and DuckDB's the local one if any SQL
        of the check asks what time it is.
        """
        if spark := self._opened.spark:
            for expression in rule.expressions:
                spark.require_no_zone(expression)
            return
        names = (name for one in rule.expressions if one.assumes_utc for name in one.valued_columns)
        if name := next((name for name in names if self._stored[name] == "instant"), None):
            zone = self._opened.fetch("SELECT CURRENT_SETTING('TimeZone')").column(0)[0].as_py()
            if zone.removeprefix("Etc/") not in ("UTC", "GMT"):
                remedy = "check it apart from SQL that asks what day or time it is"
                raise InputError(
                    f"{rule} sees {quote(name)} in UTC, but the database would see it in {zone}; "
                    + ("set PGTZ=UTC in the environment" if self.table.dialect.name == "postgres" else remedy)
                )

    def _aggregates(self, expressions: list[str]) -> list[Any]:
        found = self._opened.fetch(
            f"SELECT {', '.join(expressions or ['COUNT(*)'])} FROM {self.table.source} AS t"
        )
        return [column[0].as_py() for column in found.columns][: len(expressions)]

    def _firsts(self, wanted: list[tuple[str, str]]) -> list[Any]:
        """Return each expression for some row in which a value is not null, without reading all rows."""
        source = self.table.source
        if self._opened.spark:  # where each subquery would be a job of its own
            return self._aggregates(
                [f"MAX(CASE WHEN {value} IS NOT NULL THEN {one} END)" for one, value in wanted]
            )
        selected = [
            f"(SELECT {one} FROM {source} AS t WHERE {value} IS NOT NULL LIMIT 1)" for one, value in wanted
        ]
        return (
            [one[0].as_py() for one in self._opened.fetch(f"SELECT {', '.join(selected)}").columns]
            if wanted
            else []
        )

    def _stored_types(self, names: Sequence[str]) -> dict[str, str]:
        table, kinds = self.table, {}
        known = {one: kind for kind, listed in table.dialect.types.items() for one in listed.split(",")}
        known = {one: kind for one, kind in known.items() if kind != "duration"}  # months have no order
        typed = [
            f"CASE WHEN {stored_value(table, one)} IS NOT NULL THEN {type_name(table, one)} END"
            for one in names
        ]
        if spark := self._opened.spark:
            ends = [
                None if spark.type_names[one] == "void" else spark.type_names[one]
                for one in names
                for _ in range(2)
            ]
        elif table.dialect.name == "sqlite":
            ends = self._aggregates([f"{end}({one})" for one in typed for end in ("MIN", "MAX")])
        else:
            firsts = self._firsts([(type_name(table, name), stored_value(table, name)) for name in names])
            ends = [one for one in firsts for _ in range(2)]
        for name, first, last in zip(names, ends[::2], ends[1::2], strict=True):
            if first != last and (first, last) != ("integer", "real"):  # in SQLite, each value has its own type
                raise InputError(f"the column {quote(name)} mixes {first} and {last} values; {self._remedy}")
            if last and last not in known:
                raise InputError(f"DODO knows no order for {quote(name)}, of type {last}; {self._remedy}")
            kinds[name] = known[last] if last else "empty"
        return kinds

    def _fitting_type(self, name: str) -> str:
        """Return the type as which a column is read, and refuse one whose values do not fit it."""
        stored, declared = self._stored[name], self._declared.get(name)
        found = "duration" if name in self._opened.durations else PLAIN_TYPES.get(stored, stored)
        if not declared or stored == "empty":
            return found
        fitting = fitting_types(self.table, name)
        if stored not in fitting or "duration" in (found, declared):
            column_types.require_stored_type(name, found, declared, self._remedy)
        if condition := fitting.get(stored):
            misfit = f"{read_value(self.table, name)} IS NOT NULL AND NOT COALESCE({condition}, 1 = 0)"
            text = self.table.dialect.as_text(stored_value(self.table, name))
            if (cell := self._aggregates([f"MIN(CASE WHEN {misfit} THEN {text} END)"])[0]) is not None:
                wanted = "its order of labels" if name in self.table.label_orders else declared
                raise InputError(
                    f"the column {quote(name)} does not fit {wanted} in the database: it has "
                    f"{json_text(cell[:40])}; mend it, or {self._opened.in_memory}"
                )
        return declared

    def _typed_column(self, name: str) -> TypedColumn:
        kind = self._types[name]
        family = family_of(kind, kind == "timestamp" and self._stored[name] == "instant")
        if name in self.table.label_orders:
            family += f" of {[*self.table.label_orders[name]]}"
        elif kind == "category" and self.table.dialect.name == "duckdb":  # PostgreSQL refuses two enums itself
            family += self._aggregates([f"MIN(TYPEOF({stored_value(self.table, name)}))"])[0]
        return TypedColumn(name, kind, family)

    def _doubt(self, name: str) -> str | None:
        """Return the doubt about an undeclared column of text that seems to have another order."""
        if name not in self._doubts and name not in self._declared and self._types[name] == "text":
            value = read_value(self.table, name)
            found = self._opened.fetch(
                f"SELECT DISTINCT {value} FROM {self.table.source} AS t WHERE {value} IS NOT NULL "
                f"LIMIT {_MOST_TEXTS}"
            )
            texts = pl.Series(found.column(0)).alias("").sort()
            stripped = texts.str.strip_chars().replace("", None)
            doubts = text_type_doubts(name, stripped, self._opened.settings) or order_doubts(name, texts)
            self._doubts[name] = doubted_columns(doubts).get(name)
        return self._doubts.get(name)
