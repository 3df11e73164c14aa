"""A dialect holds what differs between databases. sqlglot quotes the names and the texts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import json_text
from dodo.option_names import option

_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'
_JSON_TYPE = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({0}), '$[0]'))"
_ISO_TIMESTAMP = "REPLACE({0}, 'T', ' ') || SUBSTR('0000-00-00 00:00:00.000000000', LENGTH({0}) + 1)"


@dataclass(frozen=True)
class Dialect:
    """The SQL of one database. In each template, {0} stands for a value."""

    name: str  # as sqlglot calls it
    type_name: str  # gives the name of a value's type, without any precision
    types: Mapping[str, str]  # those names, between commas, by DODO's type or by "float" or "instant"
    text: str  # turns a value into a text that sorts by code point
    ticks: str  # turns a date or a time into a whole number
    ticks_in_second: int = 10**6
    is_nan: str | None = None  # for a number
    double: str = "CAST(CAST({0} AS TEXT) AS DOUBLE)"  # by way of text, so that 0.1 stays 0.1 from any width
    decimal: str = ""  # turns a number into its exact decimal, or into null; the default is in `exact`
    decimal_digits: int = 17  # after the point
    wide_integer: str = "bigint"  # an integer is multiplied by a 1 of this type, against overflow
    timestamp: str = "{0}"  # turns a date or a timestamp into what can be compared with both
    trimmed: str = "TRIM({0}, {1})"  # of the characters {1}
    partition: str = "{0}"  # turns a value into a term of PARTITION BY
    null_order: str = "smallest"  # where the database puts nulls unless it is told
    has_nulls_first: bool = True  # whether it knows NULLS FIRST
    compares_as_it_sorts: bool = True

    def identifier(self, name: str) -> str:
        """Quote a column's name, since each database has its own reserved words.

        Snowflake keeps a plain word in upper case, as dbt and most loaders create it.
        """
        return self._quoted(self._folded(name) if self.name == "snowflake" else name)

    def string(self, text: str) -> str:
        """Quote a text."""
        return self._written(_expressions().Literal.string(text), text)

    def as_text(self, value: str) -> str:
        """Write a value as the text that a report shows."""
        return f"CAST({value} AS {'STRING' if self.name == 'spark' else 'TEXT'})"

    def table(self, name: str) -> str:
        """Quote a table's name such as `sales.orders`. A plain word means what it would mean in a query."""
        return ".".join(self._quoted(self._folded(part) if bare else part) for part, bare in table_parts(name))

    def has_type(self, type_name: str, *kinds: str) -> str:
        """Write the test whether an expression such as `type_name` names one of these keys of `types`."""
        names = [f"'{name}'" for kind in kinds if kind in self.types for name in self.types[kind].split(",")]
        return f"{type_name} IN ({', '.join(names)})" if names else "1 = 0"

    def exact(self, number: str) -> str:
        """Write the shortest decimal form of a number, which is null if the database's decimals lack room."""
        if self.decimal:
            return self.decimal.format(number)
        text, too_long = self.text.format(number), "_" * (self.decimal_digits + 1)
        kind = "BIGNUMERIC" if self.name == "bigquery" else f"DECIMAL(36, {self.decimal_digits})"
        return (
            f"CASE WHEN ABS({self.double.format(number)}) < 9.9e18 AND LOWER({text}) NOT LIKE '%e-%' "
            f"AND {text} NOT LIKE '%.{too_long}%' THEN CAST({text} AS {kind}) END"
        )

    def order_term(self, value: str, descending: bool, nulls_first: bool | None) -> str:
        """Write one term of ORDER BY. If `nulls_first` is None, it leaves their place to the database."""
        term = f"{value} DESC" if descending else value
        if nulls_first is None:
            return term
        if self.has_nulls_first:
            return f"{term} NULLS {'FIRST' if nulls_first else 'LAST'}"
        return f"{value} IS NULL{' DESC' if nulls_first else ''}, {term}"

    def _folded(self, word: str) -> str:
        fold = {"postgres": str.lower, "snowflake": str.upper}.get(self.name)
        return fold(word) if fold and word.isascii() and word.isidentifier() else word

    def _quoted(self, name: str) -> str:
        return self._written(_expressions().to_identifier(name, quoted=True), name)

    def _written(self, expression: Any, text: str) -> str:
        # A null character ends a query, and Spark fills in ${...} even between quotes.
        if "\0" in text or (self.name == "spark" and "${" in text):
            raise InputError(f"{json_text(text)} cannot be written in the SQL of {self.name}; rename it")
        return str(expression.sql(self.name))


_DUCKDB = Dialect(
    "duckdb",
    type_name="SPLIT_PART(TYPEOF({0}), '(', 1)",
    types={
        "integer": "TINYINT,SMALLINT,INTEGER,BIGINT,HUGEINT,UTINYINT,USMALLINT,UINTEGER,UBIGINT,UHUGEINT",
        "number": "DECIMAL", "float": "FLOAT,DOUBLE", "text": "VARCHAR,UUID", "boolean": "BOOLEAN",
        "category": "ENUM", "date": "DATE", "time": "TIME,TIME_NS", "duration": "INTERVAL",
        "timestamp": "TIMESTAMP,TIMESTAMP_S,TIMESTAMP_MS,TIMESTAMP_NS",
        "instant": "TIMESTAMP WITH TIME ZONE,TIMESTAMPTZ_NS",
    },
    text='CAST({0} AS TEXT) COLLATE "binary"',
    ticks="COALESCE(TRY(EPOCH_NS({0})), CAST(EPOCH_US({0}) AS HUGEINT) * 1000)",
    ticks_in_second=10**9,
    # Without TRY, DuckDB concludes from a Parquet file's least and greatest value that it has no NaN.
    is_nan="ISNAN(TRY(CAST({0} AS DOUBLE)))",
)  # fmt: skip
_POSTGRES = Dialect(
    "postgres",
    # COALESCE reduces a domain to its base.
    type_name="CASE WHEN PG_TYPEOF(COALESCE({0}, NULL)) IN (SELECT enumtypid FROM pg_catalog.pg_enum) "
    "THEN 'enum' ELSE CAST(PG_TYPEOF(COALESCE({0}, NULL)) AS TEXT) END",
    types={
        "integer": "smallint,integer,bigint", "number": "numeric", "float": "real,double precision",
        "text": "text,character varying,character,citext,name,uuid", "boolean": "boolean", "category": "enum",
        "date": "date", "time": "time without time zone", "duration": "interval",
        "timestamp": "timestamp without time zone", "instant": "timestamp with time zone",
    },
    text='CAST({0} AS TEXT) COLLATE "C"',
    ticks="EXTRACT(EPOCH FROM {0}) * 1000000",
    is_nan="CAST({0} AS TEXT) = 'NaN'",
    double="CAST(CAST({0} AS TEXT) AS NUMERIC)",
    decimal="CAST(CAST({0} AS TEXT) AS NUMERIC)",
    decimal_digits=100,
    null_order="largest",
)  # fmt: skip
_SQLITE = Dialect(
    "sqlite",
    type_name="TYPEOF({0})",
    types={"integer": "integer", "float": "real", "text": "text"},
    text="CAST({0} AS TEXT) COLLATE BINARY",
    ticks="(STRFTIME('%s', SUBSTR({0}, 1, 19)) * 1000000000 + CAST(SUBSTR({0}, 21) AS INTEGER))",
    ticks_in_second=10**9,
    double="CAST({0} AS REAL)",
    # It has no decimals, but the difference of these comes out right once it is rounded.
    decimal="CASE WHEN TYPEOF({0}) = 'integer' OR ABS({0}) < 1e15 AND {0} = ROUND({0}) "
    "OR ABS({0}) < 1e8 AND {0} = ROUND({0}, 6) THEN {0} END",
    decimal_digits=6,
    timestamp=f"({_ISO_TIMESTAMP})",
)
# MySQL sorts an ENUM by its list of labels, compares it as text, and adds to it as to its place in the list.
_MYSQL = Dialect(
    "mysql",
    type_name=f"IF({_JSON_TYPE} = 'STRING' AND {{0}} + 0 <> CONCAT({{0}}) + 0, 'ENUM', {_JSON_TYPE})",
    types={
        "integer": "INTEGER,UNSIGNED INTEGER", "number": "DECIMAL", "float": "DOUBLE", "text": "STRING",
        "category": "ENUM", "date": "DATE", "time": "TIME", "timestamp": "DATETIME",
    },
    text="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",
    ticks="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', CAST({0} AS DATETIME(6)))",
    double="CAST(CAST({0} AS CHAR) AS DOUBLE)",
    trimmed="REGEXP_REPLACE({0}, CONCAT('^[', {1}, ']+|[', {1}, ']+$'), '')",
    has_nulls_first=False,
    compares_as_it_sorts=False,
)  # fmt: skip
_SPARK = Dialect(
    "spark",
    type_name="REGEXP_EXTRACT(TYPEOF({0}), '^([a-z_]+)')",
    types={
        "integer": "tinyint,smallint,int,bigint", "number": "decimal", "float": "float,double",
        "text": "string,char,varchar", "boolean": "boolean", "date": "date", "time": "time",
        "timestamp": "timestamp,timestamp_ntz", "duration": "interval",
    },
    text="CAST(CAST(CAST({0} AS STRING) AS BINARY) AS STRING)",
    # TIMESTAMPDIFF would move a time that the session's zone skips in spring.
    ticks="CASE WHEN TYPEOF({0}) = 'timestamp' THEN UNIX_MICROS(CAST({0} AS TIMESTAMP_LTZ)) ELSE CAST("
    "CAST(CAST({0} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(19, 6)) * 1000000 AS BIGINT) END",
    is_nan="CAST({0} AS STRING) = 'NaN'",
    double="CAST(CAST({0} AS STRING) AS DOUBLE)",
    trimmed="BTRIM({0}, {1})",
)  # fmt: skip
_SNOWFLAKE = Dialect(
    "snowflake",
    type_name="TYPEOF(TO_VARIANT({0}))",
    types={
        "integer": "INTEGER", "number": "DECIMAL", "float": "DOUBLE", "text": "VARCHAR", "boolean": "BOOLEAN",
        "date": "DATE", "time": "TIME", "timestamp": "TIMESTAMP_NTZ", "instant": "TIMESTAMP_LTZ,TIMESTAMP_TZ",
    },
    text="COLLATE(CAST({0} AS TEXT), 'utf8')",
    ticks="DATE_PART(EPOCH_NANOSECOND, {0})",
    ticks_in_second=10**9,
    is_nan="CAST({0} AS TEXT) = 'NaN'",
    null_order="largest",
)  # fmt: skip
_BIGQUERY = Dialect(
    "bigquery",
    type_name="TYPEOF({0})",
    types={
        "integer": "INT64", "number": "NUMERIC,BIGNUMERIC", "float": "FLOAT64,DOUBLE", "text": "STRING",
        "boolean": "BOOL", "date": "DATE", "time": "TIME", "timestamp": "DATETIME,TIMESTAMP",
    },
    text="CAST(CAST(CAST({0} AS STRING) AS BYTES) AS STRING)",
    ticks="UNIX_MICROS(CAST(IF(TYPEOF({0}) = 'TIME', '1970-01-01 ', '') || CAST({0} AS STRING) AS TIMESTAMP))",
    is_nan="{0} <> {0}",
    double="CAST(CAST({0} AS STRING) AS FLOAT64)",
    timestamp="CAST({0} AS TIMESTAMP)",
    partition="CAST({0} AS STRING)",  # it cannot partition by FLOAT64
)  # fmt: skip
DIALECTS = {one.name: one for one in (_DUCKDB, _POSTGRES, _SQLITE, _MYSQL, _SPARK, _SNOWFLAKE, _BIGQUERY)}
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
