"""`dodo.check`, which tests rules on a table."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from dodo.checks.engines import check_anywhere, check_in_database, with_spelling
from dodo.errors import InputError, UntestedRulesError
from dodo.library.check_result import FORMATS, CheckResult
from dodo.library.check_run import check_run
from dodo.library.formats import output_format, require_different
from dodo.library.given_rules import gather_rules, rule_files
from dodo.notation.names import split_names
from dodo.notation.tolerance import checked_error
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.reading.sources.databases.database import database_of
from dodo.reports.row_files import row_format, write_rows
from dodo.resources.budget import parse_size
from dodo.results.destination import Output, open_output
from dodo.sql.expression import given_condition
from dodo.sql.spark_frames import is_spark_frame
from dodo.tables.table import Table

log = logging.getLogger("dodo")
_CAUSES = 5  # that a refusal names


def check(
    source: Any,
    /,
    *given: object,
    rules: str | os.PathLike[str] | Iterable[object] | None = None,
    error: float | None = None,
    skip_nulls: bool = False,
    new: str | None = None,
    show: str | Sequence[str] | None = None,
    violations: str | os.PathLike[str] | None = None,
    output: Output | None = None,
    format: str | None = None,
    in_database: bool = False,
    memory: int | str | None = None,
    **reading: Unpack[ReadOptions],
) -> CheckResult:
    """Check rules on a table, and find the fewest rows whose removal would make each hold.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds. A PySpark
            DataFrame is checked in Spark, as with `in_database`.
        *given: The rules, each as text such as "{van}: day -> km", "unique(id)" or "total = net + tax",
            a `Dependency`, a list or a `Result`.
        rules: The path of a file of rules or results, which may say how to read the table, or more rules.
        error: The share of the rows that may violate a rule, such as 0.01. A rule's own `except` beats it.
        skip_nulls: Whether to leave out, for each rule, the rows with a null in its columns.
        new: A condition in SQL that is true for the new rows. They are checked against the others, whose
            own violations are set aside, and only they are blamed and counted.
        show: More columns to show in the report, such as an id, as a list or as "a,b".
        violations: The path of a .csv, .jsonl or .parquet file, which gets a row for each violation.
        output: A path or a binary file to write the report to, such as a page to pass on.
        format: "text", "jsonl" or "html". The default goes by the path's ending.
        in_database: Whether to check by queries, in PostgreSQL, SQLite or DuckDB, which also reads Parquet.
            The table may then be larger than memory. Each verdict has `conflicting`, the number of rows that
            its query returned, and None for `rows`.
        memory: The budget of the whole process, in bytes or such as "4GB". The default is half of all.
        **reading: The options of `read_table`.

    Returns:
        A `CheckResult`, with a `RuleCheck` for each rule. It is true if all hold, and prints as a report.
        Rows are numbered from 1, so row 3 is `frame.iloc[2]`.

    Raises:
        InputError: The table, a rule or an option is bad. If only some rules cannot be tested, as when their
            columns are empty, its `result` has the verdicts on the others.

    Example:
        >>> import dodo, polars
        >>> tank = polars.DataFrame({"hour": [1, 2, 3, 4, 5], "litres": [40, 42, 4300, 45, 47]})
        >>> (verdict,) = result = dodo.check(tank, "hour -> litres")
        >>> verdict.holds, verdict.rows
        (False, [3])
        >>> result.violating_rows().rows()
        [('hour -> litres', 3, 4, 3, 4300)]
    """
    wanted = gather_rules(given, rules)
    if (where := wanted.settings.where) and reading.get("where") is None and not isinstance(source, Table):
        log.info(f"the rules are about the rows where {where}; {option('where', 'true')} checks all rows")
        reading["where"] = stored_where(source, where)
    if violations is not None and is_spark_frame(source):
        raise InputError(
            f"{option('violations')} would collect the rows from Spark; write the DataFrame that the result's "
            "violating_rows() gives"
        )
    rows_format = None if violations is None else row_format(violations, "violations")
    format = output_format(output, format, FORMATS)
    require_different(output=output, violations=violations)
    shown = split_names(show) if isinstance(show, str) else [*(show or ())]
    engine = check_in_database if in_database else partial(check_anywhere, plots=format == "html")
    run = partial(
        with_spelling, engine, source, wanted, reading,
        error=checked_error(wanted.error if error is None else error), skip_nulls=skip_nulls, new=new,
        shown=shown, memory=None if memory is None else parse_size(memory),
    )  # fmt: skip
    verdicts = run(keeps_rows=violations is not None)
    inputs = [*verdicts.files, *rule_files(rules)]
    if violations is not None and rows_format:
        with open_output(violations, inputs, "violations") as sink:
            write_rows(verdicts.violating_rows(), rows_format, sink)
    options = {"new": new, "error": error, "skip_nulls": skip_nulls, "in_database": in_database}
    again = partial(run, keeps_rows=True) if violations is None else None
    result = CheckResult(
        verdicts, source, again, check_run(source, reading, given, rules, shown, options), inputs
    )
    if output is not None:
        result.write(output, format=format)
    if causes := [
        *dict.fromkeys(cause for at, cause in verdicts.untested.items() if not verdicts.rules[at].warn)
    ]:
        more = f"\nand {len(causes) - _CAUSES:,} more" if len(causes) > _CAUSES else ""
        refusal = UntestedRulesError("\n".join(causes[:_CAUSES]) + more)
        refusal.result = result
        raise refusal
    return result


def stored_where(source: Any, where: str) -> str:
    """Return the condition of a rules file for a source. A database gets only SQL that was checked."""
    database, tree = database_of(source), given_condition("where", where).tree().unnest()
    return str(tree.sql(database.dialect.name if database else "duckdb", comments=False))
