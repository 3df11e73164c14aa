"""`dodo.check`, which tests rules on a table."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from dodo.checks.engines import check_anywhere, check_in_database, with_spelling
from dodo.checks.verdicts import RuleCheck, Verdicts
from dodo.errors import CheckFailed, InputError, UntestedRulesError
from dodo.library.check_run import check_run
from dodo.library.formats import output_format, require_different
from dodo.library.frames import is_frame, violating_rows_like, without_rows
from dodo.library.given_rules import gather_rules, rule_files
from dodo.notation.names import json_text, split_names
from dodo.notation.tolerance import checked_error
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.reading.sources.databases.database import database_of
from dodo.reports.html.source import CheckRun
from dodo.reports.row_files import row_format, write_rows
from dodo.reports.text.checks import checks_text
from dodo.resources.budget import parse_size
from dodo.results.destination import Output, open_output
from dodo.sql.expression import given_condition
from dodo.sql.spark_frames import is_spark_frame
from dodo.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("dodo")
_FORMATS = ("text", "jsonl", "html")
_FIELDS: dict[str, pl.DataType] = {
    "rule": pl.String(),
    **dict.fromkeys(("holds", "warn"), pl.Boolean()),
    **dict.fromkeys(("compared", "violations"), pl.Int64()),
    "rows": pl.List(pl.Int64),
    "conflicting": pl.Int64(),
    "untested": pl.String(),
}
_RARE = ("conflicting", "untested")  # a record has these only if they apply
_CAUSES = 5  # that a refusal names


class CheckResult(Sequence[RuleCheck]):
    """A `RuleCheck` for each rule, in order. It is true if they all hold, and `str()` gives the report."""

    def __init__(
        self,
        verdicts: Verdicts,
        source: Any,
        check_again: Callable[[], Verdicts] | None,
        run: CheckRun,
        inputs: Sequence[Path],
    ) -> None:
        """`check_again` keeps all the columns. It is None if these verdicts have them already."""
        self._verdicts, self._source, self._check_again = verdicts, source, check_again
        self._run, self._inputs = run, inputs

    @property
    def holds(self) -> bool:
        """Whether every rule holds, apart from those that only warn."""
        return all(
            holds or rule.warn for holds, rule in zip(self._verdicts.holds, self._verdicts.rules, strict=True)
        )

    def raise_if_failed(self) -> None:
        """Raise `CheckFailed`, with the report as its message, unless every rule holds."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.holds:
            raise CheckFailed(str(self))

    def violating_rows(self) -> Any:
        """Return a frame with a row for each violation: `rule`, `row`, `conflicts_with` and the table's values.

        It is a pandas frame with the table's index if the table was one, and otherwise a Polars frame. `row`
        counts from 1. Unless the check wrote its `violations`, this reads the source again.

        A Spark DataFrame gives another, not yet computed, with `rule` and the table's columns. For an order
        rule it has the steps back.
        """
        if self._verdicts.spark_rows:
            return self._verdicts.spark_rows()
        return violating_rows_like(self._source, self._with_all_columns().violating_rows())

    def good_rows(self) -> Any:
        """Return the table without the rows that violate a rule, tolerated or not.

        A pandas, Polars or Arrow frame gives one of its own kind. Any other source gives a Polars frame of
        the rows that were read, so without those that `where` left out.
        """
        if is_spark_frame(self._source):
            raise InputError(
                "good_rows() needs row numbers, which a Spark DataFrame lacks; if it has a key such as id, "
                'write frame.join(result.violating_rows(), "id", "left_anti")'
            )
        verdicts = self._with_all_columns()
        numbers = verdicts.violating_rows()["row"].to_numpy()
        return without_rows(self._source, numbers) if is_frame(self._source) else verdicts.other_rows(numbers)

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each rule, with the fields of a `RuleCheck`."""
        return pl.DataFrame([{name: getattr(one, name) for name in _FIELDS} for one in self], _FIELDS)

    def to_pandas(self) -> "pd.DataFrame":
        """Return that frame for pandas."""
        return self.to_polars().to_pandas()

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write the report to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format, _FORMATS)
        with open_output(output, self._inputs) as sink:
            sink.writelines(text.encode() for text in self._texts(format))

    def _texts(self, format: str) -> Iterable[str]:
        if format == "jsonl":
            records = ({name: getattr(one, name) for name in _FIELDS} for one in self)
            return (
                json_text({name: one for name, one in record.items() if one is not None or name not in _RARE})
                + "\n"
                for record in records
            )
        if format == "text":
            return [f"{self}\n"]
        from dodo.reports.html.check_page import check_page  # most checks need not wait for this import

        return [check_page(self._verdicts, self._run)]

    def _repr_html_(self) -> str:
        from dodo.reports.html.check_page import check_in_notebook

        return check_in_notebook(self._verdicts, self._run)

    def _with_all_columns(self) -> Verdicts:
        if self._source is None:
            raise InputError("a result that was pickled has no source; ask for its rows before that")
        if self._check_again is None:
            return self._verdicts
        again = self._check_again()
        for place, before in enumerate(self):
            if (before, before.rows) != (now := again.verdict(place), now.rows):
                raise InputError(
                    f"the table has changed since it was checked; check it with {option('violations')}"
                )
        return again

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None, "_check_again": None}  # a source may be large, or a connection

    def __bool__(self) -> bool:
        return self.holds

    def __len__(self) -> int:
        return len(self._verdicts.holds)

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        return self._verdicts.verdict(places) if isinstance(places, int) else [*map(self.__getitem__, places)]

    def __repr__(self) -> str:
        return checks_text(self._verdicts)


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
    format = output_format(output, format, _FORMATS)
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
