"""This module has what differs between databases. sqlglot quotes the names and the texts."""

import re
from dataclasses import dataclass
from typing import Any

from dodo.errors import InputError
from dodo.option_names import option
from dodo.rules.names import json_text

_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'
_EPOCH = "EXTRACT(EPOCH FROM {0})"
_UNIX_MICROS = "UNIX_MICROS(CAST({0} AS TIMESTAMP)) * 0.000001"


@dataclass(frozen=True)
class Dialect:
    """The SQL of one database."""

    name: str  # as sqlglot calls it
    seconds: str  # turns a date or a time into a number of seconds
    second_digits: int = 6  # after the point, to which that number is right
    number: str = "{0}"  # turns a value into a number, or into null if it is none
    rounded: str = "ROUND({0}, {1})"
    null_order: str = "smallest"  # where the database puts nulls unless it is told
    has_nulls_first: bool = True  # whether it knows NULLS FIRST
    compares_as_it_sorts: bool = True

    def identifier(self, name: str) -> str:
        """Quote a name. Each database has its own reserved words and letter case, so none stays bare."""
        return self._written(_expressions().to_identifier(name, quoted=True), name)

    def string(self, text: str) -> str:
        """Quote a text."""
        return self._written(_expressions().Literal.string(text), text)

    def table(self, name: str) -> str:
        """Quote a table's name such as `sales.orders`. A plain word means what it would mean in a query."""
        fold = {"postgres": str.lower, "snowflake": str.upper}.get(self.name, str)
        parts = (
            fold(part) if is_bare and part.isascii() and part.isidentifier() else part
            for part, is_bare in table_parts(name)
        )
        return ".".join(map(self.identifier, parts))

    def order_term(self, value: str, descending: bool, nulls_first: bool | None) -> str:
        """Write one term of ORDER BY. If `nulls_first` is None, it leaves their place to the database."""
        term = value + " DESC" * descending
        if nulls_first is None:
            return term
        if self.has_nulls_first:
            return f"{term} NULLS {'FIRST' if nulls_first else 'LAST'}"
        return f"{value} IS NULL{' DESC' * nulls_first}, {term}"

    def _written(self, expression: Any, text: str) -> str:
        # A null character ends a query, and Spark fills in ${...} even between quotes.
        if "\0" in text or (self.name == "spark" and "${" in text):
            raise InputError(f"{json_text(text)} cannot be written in the SQL of {self.name}; rename it")
        return str(expression.sql(self.name))


DIALECTS = {
    dialect.name: dialect
    for dialect in [
        Dialect("duckdb", _EPOCH),
        Dialect("postgres", _EPOCH, rounded="ROUND(CAST({0} AS NUMERIC), {1})", null_order="largest"),
        Dialect(
            "sqlite",
            "JULIANDAY({0}) * 86400",
            second_digits=3,
            number="CASE WHEN TYPEOF({0}) IN ('integer', 'real') THEN {0} END",
        ),
        # MySQL sorts an ENUM by its list of labels, and compares it as text.
        Dialect(
            "mysql",
            "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) * 0.000001",
            has_nulls_first=False,
            compares_as_it_sorts=False,
        ),
        Dialect("spark", _UNIX_MICROS),
        Dialect("snowflake", "DATE_PART(EPOCH_MICROSECOND, {0}::TIMESTAMP) * 0.000001", null_order="largest"),
        Dialect("bigquery", _UNIX_MICROS),
    ]
}
UNTESTED = ("snowflake", "bigquery")
_OTHER_NAMES = {"postgresql": "postgres", "databricks": "spark"}


def dialect_named(name: str | None) -> Dialect:
    """Return the dialect that a user names. The default is DuckDB's, which is close to the standard."""
    known = str("duckdb" if name is None else name).lower()
    if (known := _OTHER_NAMES.get(known, known)) not in DIALECTS:
        raise InputError(f"there is no dialect {name!r}; {option('dialect')} takes {', '.join(DIALECTS)}")
    return DIALECTS[known]


def table_parts(name: str) -> list[tuple[str, bool]]:
    """Split a table's name at its dots, and say of each part whether it stood outside double quotes."""
    if not re.fullmatch(rf"(?:{_TABLE_PART})(?:\.(?:{_TABLE_PART}))*", name):
        raise InputError(
            f"{option('table', name)} is no name of a table; write NAME or SCHEMA.NAME, and put a part that "
            'has a dot or a quote in "double quotes", with its own quotes doubled'
        )
    return [
        (part[1:-1].replace('""', '"'), False) if part[0] == '"' else (part, True)
        for part in re.findall(_TABLE_PART, name)
    ]


def _expressions() -> Any:
    from sqlglot import expressions  # slow to import, and most runs write no SQL

    return expressions
