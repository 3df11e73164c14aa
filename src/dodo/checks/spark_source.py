"""Runs queries on a PySpark DataFrame, in its own session, whose settings it only reads."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from uuid import uuid4

from dodo.errors import InputError
from dodo.notation.names import printable, quote, require_columns
from dodo.sql.columns import PLAIN_TYPES, Spread, SqlTable, stored_value
from dodo.sql.dialects import DIALECTS
from dodo.sql.expression import Expression, given_condition
from dodo.sql.spark_decimals import INTEGER_DIGITS
from dodo.sql.translation import row_condition

_SPARK = DIALECTS["spark"]
# Without ANSI mode, Spark's integers overflow without a word.
_DIALECT = replace(
    _SPARK,
    types={**_SPARK.types, "timestamp": "timestamp_ntz", "instant": "timestamp"},
    wide_integer="decimal(1, 0)",
)
_UTC = re.compile(r"(Etc/)?(UTC|GMT|Z)|[+-]00:?00")
# Turns a time into one without a zone, and an instant into its time in UTC. The session's zone plays no part.
_IN_UTC = (
    "CASE WHEN TYPEOF({0}) = 'timestamp' THEN TIMESTAMP_NTZ '1970-01-01' + MAKE_DT_INTERVAL(0, 0, 0, "
    "UNIX_MICROS(CAST({0} AS TIMESTAMP_LTZ)) * 0.000001) ELSE CAST({0} AS TIMESTAMP_NTZ) END"
)
# The SQL, as sqlglot writes DuckDB's, that brings the zone back in.
_USES_ZONE = re.compile(
    r"(?i)\b(now|today|current_\w+|localtime\w*|date_trunc|strftime|strptime|timestamptz|time zone)\b"
    r"|'[\d-]+[ T][\d:.]+ ?[+\-a-z]"
)
_RANGES_IN_PARTITION, _MOST_RANGES = 4, 256  # more would make the search for a row's range too long to compile


class SparkSource:
    """A DataFrame as a table for queries."""

    def __init__(self, frame: Any) -> None:
        if frame.isStreaming:
            raise InputError("a streaming DataFrame has no last row; check each batch, in foreachBatch")
        names: list[str] = frame.columns
        for name in (name for name, count in Counter(names).items() if count > 1):
            raise InputError(f"the DataFrame has two columns called {quote(name)}; rename or drop one")
        # Spark's SQL ignores letter case, and fills in ${...} even between quotes.
        alike = Counter(name.lower() for name in names)
        renamed = {
            name: f"dodo_column_{at}"
            for at, name in enumerate(names)
            if alike[name.lower()] > 1 or "${" in name or "\0" in name
        }
        # Dropping a view of the caller's own frame would drop its cache too. This one has another plan.
        self._frame = frame.toDF(*(renamed.get(name, name) for name in names)).where("true")
        self.type_names = {name: re.split("[ (<]", kind)[0] for name, kind in frame.dtypes}
        known = {one: kind for kind, listed in _DIALECT.types.items() for one in listed.split(",")}
        # By column, a key of `Dialect.types`, or None for a type such as an array.
        self.types = {name: known.get(kind) for name, kind in self.type_names.items()}
        digits = {name: INTEGER_DIGITS for name in names if self.types[name] == "integer"}
        for field in frame.schema:
            if self.types[field.name] == "number":
                digits[field.name] = field.dataType.precision - field.dataType.scale, field.dataType.scale

        setting = frame.sparkSession.conf.get
        self._zone, partitions = setting("spark.sql.session.timeZone"), setting("spark.sql.shuffle.partitions")
        self._takes_escapes = setting("spark.sql.parser.escapedStringLiterals", "false").lower() != "true"
        ranges = _RANGES_IN_PARTITION * int(partitions) if partitions.isdigit() else _MOST_RANGES
        self.table = SqlTable(
            f"dodo_{uuid4().hex}",
            _DIALECT if _UTC.fullmatch(self._zone) else replace(_DIALECT, timestamp=_IN_UTC),
            stored_names=renamed,
            spread=Spread(min(ranges, _MOST_RANGES), cache(self.fetch)),
            digits=digits,
        )

    def condition(self, table: SqlTable, keyword: str, text: str) -> str:
        """Write the condition of an option, with the meaning that it has for a frame in memory."""
        expression = given_condition(keyword, text).spelled(self.types)
        require_columns(expression.columns, self.types)
        self.require_no_zone(expression)
        found = {name: PLAIN_TYPES.get(kind, kind) for name, kind in self.types.items() if kind}
        return f"({row_condition(replace(table, types={**found, **table.types}), expression)})"

    def require_no_zone(self, expression: Expression) -> None:
        """Refuse SQL about timestamps whose result would depend on a session's zone that is not UTC."""
        has_times = {"timestamp", "instant"} & {*map(self.types.get, expression.valued_columns)}
        found = _USES_ZONE.search(expression.tree().sql("duckdb"))
        if has_times and found and not _UTC.fullmatch(self._zone):
            raise InputError(
                f"Spark would evaluate {expression} in the time zone {self._zone}; "
                'first call spark.conf.set("spark.sql.session.timeZone", "UTC")'
            )

    def shown(self, name: str) -> str:
        """Write a column's value as the text for a report, where an instant is in UTC."""
        value, dialect = stored_value(self.table, name), self.table.dialect
        if self.types[name] == "instant":
            return f"{dialect.as_text(dialect.timestamp.format(value))} || '+00'"
        return dialect.as_text(value)

    def query(self, query: str) -> Any:
        """Return a query's result as a DataFrame, which is not computed yet. No view outlives the call."""
        if "\\" in query and not self._takes_escapes:
            raise InputError(
                "Spark would misread a text of this check; unset spark.sql.parser.escapedStringLiterals"
            )
        template = re.sub("[{}]", r"\g<0>\g<0>", query).replace(self.table.source, "{frame}")
        with _refusing():
            return self._frame.sparkSession.sql(template, frame=self._frame)

    def fetch(self, query: str) -> Any:
        """Return a query's result as an Arrow table."""
        with _refusing():
            return self.query(query).toArrow()


@contextmanager
def _refusing() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        # A task's failure is wrapped in those of its stage and its job. Spark's own errors have a [CLASS].
        found = re.search(r"\[[A-Z_.]{5,}\] .*", str(error))
        cause = (found[0] if found else str(error)).partition("\n")[0].partition(" SQLSTATE")[0]
        raise InputError(
            f"Spark cannot run a query: {printable(cause.rstrip('.;'))}; "
            "check that the DataFrame can be computed, and that the rule goes with its types"
        ) from error
