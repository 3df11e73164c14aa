"""Opens DuckDB within the memory budget, so that it downloads nothing and changes no file."""

import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

from dodo.notation.tokens import without_strings
from dodo.reading.options import ReadSettings
from dodo.resources.budget import ReadingBudget
from dodo.sql.dialects import DIALECTS

T = TypeVar("T")

_POLL_SECONDS = 0.1
_DUCKDB = DIALECTS["duckdb"]
_RESERVED_NAMES = ("main", "memory", "system", "temp", "information_schema", "pg_catalog")
_CLOCKS = {
    "now", "today", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
    "current_localtime", "current_localtimestamp", "get_current_time", "get_current_timestamp",
    "transaction_timestamp",
}  # fmt: skip
_DUCKDB_ITSELF, _LEAST_LIMIT = 64 << 20, 96 << 20
_COUNTED_SHARE = 0.7  # of what DuckDB takes, its own limit covers about this much
_PER_THREAD = 256 << 20


@contextmanager
def connect_duckdb(
    path: Path | None = None,
    settings: ReadSettings | None = None,
    *,
    enable_external_access: bool = True,
    **config: Any,
) -> Iterator[Any]:
    """Open a DuckDB file read-only, or an empty database in memory. It spills into a temporary folder.

    Only the latter can be denied external access. The time zone is UTC, but the local one if a condition of
    the settings asks what day or time it is.
    """
    import duckdb

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dodo-"))
        limits = _limits(settings.budget if settings else ReadingBudget.share())
        defaults = {"temp_directory": folder, "autoinstall_known_extensions": False, **limits}
        connection = stack.enter_context(duckdb.connect(config=defaults | config))
        if path:
            name = _DUCKDB.identifier(f"{path.stem}_" if path.stem.lower() in _RESERVED_NAMES else path.stem)
            text = _DUCKDB.string(str(path.absolute()))
            try:
                connection.execute(f"ATTACH {text} AS {name} (TYPE duckdb, READ_ONLY); USE {name}")
            except duckdb.Error as error:
                if "file handle conflict" not in str(error):
                    raise
                # The caller has the file open, and a process can have only one instance of it.
                connection = stack.enter_context(duckdb.connect(path))
                connection.execute("BEGIN TRANSACTION READ ONLY")
        elif not enable_external_access:  # set with the others, it would forbid the temporary folder
            connection.execute("SET enable_external_access = false")
        # With replacements, a table that is not there would be looked for among DODO's variables.
        connection.execute("SET SESSION python_enable_replacements = false")
        with suppress(duckdb.InvalidInputException):  # in a notebook that cannot show the bar anyway
            connection.execute("SET enable_progress_bar = false")
        conditions = filter(None, [*settings.conditions.values(), *settings.rule_sql]) if settings else ()
        if all(
            _CLOCKS.isdisjoint(re.findall(r"\w+", without_strings(condition).lower()))
            for condition in conditions
        ):
            connection.execute("SET SESSION TimeZone = 'UTC'")
        yield connection


def _limits(budget: ReadingBudget) -> dict[str, Any]:
    """Return the limits under which DuckDB keeps the whole process within the budget."""
    used = psutil.Process().memory_info().rss if budget.used else 0
    limit = max(_LEAST_LIMIT, int((budget.memory - used - _DUCKDB_ITSELF) * _COUNTED_SHARE))
    return {"memory_limit": f"{limit}B", "threads": max(1, min(budget.threads, limit // _PER_THREAD))}


def interruptible(connection: Any, run: Callable[[], T]) -> T:
    """Run queries on another thread, and cancel them on Ctrl-C.

    DuckDB looks for signals only now and then, and leaves its own threads working when it sees one.
    """
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run)
        try:
            while not future.done():  # on Windows, a wait without a timeout ignores Ctrl-C
                wait([future], _POLL_SECONDS)
        finally:
            while not future.done():  # a query that has not yet begun misses an interrupt
                connection.interrupt()
                wait([future], _POLL_SECONDS)
    return future.result()
