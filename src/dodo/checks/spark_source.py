"""Runs queries on a PySpark DataFrame, in its own session, whose settings it only reads."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import uuid4

from dodo.errors import InputError
from dodo.notation.names import printable, quote, require_columns
from dodo.sql.columns import PLAIN_TYPES, SqlTable
from dodo.sql.dialects import DIALECTS
from dodo.sql.expression import given_condition
from dodo.sql.translation import row_condition

_SPARK = DIALECTS["spark"]
_DIALECT = replace(_SPARK, types={**_SPARK.types, "timestamp": "timestamp_ntz", "instant": "timestamp"})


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
        known = {one: kind for kind, listed in _DIALECT.types.items() for one in listed.split(",")}
        # By column, a key of `Dialect.types`, or None for a type such as an array.
        self.types = {name: known.get(re.split("[ (<]", kind)[0]) for name, kind in frame.dtypes}
        self.table = SqlTable(f"dodo_{uuid4().hex}", _DIALECT, stored_names=renamed)

    def condition(self, table: SqlTable, keyword: str, text: str) -> str:
        """Write the condition of an option, with the meaning that it has for a frame in memory."""
        expression = given_condition(keyword, text).spelled(self.types)
        require_columns(expression.columns, self.types)
        found = {name: PLAIN_TYPES.get(kind, kind) for name, kind in self.types.items() if kind}
        return f"({row_condition(replace(table, types={**found, **table.types}), expression)})"

    def query(self, query: str) -> Any:
        """Return a query's result as a DataFrame, which is not computed yet. No view outlives the call."""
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
