"""This module is `dodo.check`."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import polars as pl

from dodo.checks.rules import RuleCheck, check_rules, untested
from dodo.checks.violating_rows import other_rows, violating_rows
from dodo.errors import CheckFailed, InputError, NoRoomError, UntestedRulesError
from dodo.library.frames import is_frame, violating_rows_like, without_rows
from dodo.library.given_rules import gather_rules, rule_files
from dodo.notation.names import require_columns, split_names
from dodo.notation.tolerance import checked_error
from dodo.option_names import option
from dodo.reading.options import ReadOptions, ReadSettings, given_source
from dodo.reading.stored import read_as_stored
from dodo.reports.row_files import ROW_FORMATS, write_rows
from dodo.reports.text.checks import checks_text
from dodo.resources.budget import ReadingBudget, parse_size, release_freed_memory, used_memory
from dodo.resources.machine import default_memory
from dodo.results.destination import open_output
from dodo.rules.rule import Rule
from dodo.rules.rules_file import RulesFile
from dodo.tables.column_types import untested_reason
from dodo.tables.doubts import About, doubted_columns
from dodo.tables.ranked import RankedTable, require_no_doubts
from dodo.tables.table import Table

log = logging.getLogger("dodo")
_CAUSES = 5  # that a refusal names
_BYTES_FOR_A_ROW = 40  # that checking a rule takes beside the ranks


class CheckResult(Sequence[RuleCheck]):
    """A `RuleCheck` for each rule, in order. It is true if they all hold, and `str()` gives the report."""

    def __init__(self, checks: list[RuleCheck], report: Callable[[], str], rows: "_Rows | None") -> None:
        self._checks, self._report, self._rows = checks, report, rows

    @property
    def holds(self) -> bool:
        """Whether every rule holds."""
        return all(self._checks)

    def raise_if_failed(self) -> None:
        """Raise `CheckFailed`, with the report as its message, unless every rule holds."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.holds:
            raise CheckFailed(str(self))

    def violating_rows(self) -> Any:
        """Return a frame with a row for each violation: `rule`, `row`, `conflicts_with` and the table's values.

        It is a pandas frame with the table's index if the table was one, and otherwise a Polars frame. `row`
        counts from 1. Unless the check wrote its `violations`, this reads the source again.
        """
        rows = self._source_rows()
        return violating_rows_like(rows.source, rows.checked().rows())

    def good_rows(self) -> Any:
        """Return the table without the rows that violate a rule, tolerated or not.

        A pandas, Polars or Arrow frame gives one of its own kind, and any other source a Polars frame.
        """
        rows = self._source_rows()
        if any(check.rows is None for check in self._checks):
            raise InputError(f"good_rows() needs row numbers; check without {option('in_database', True)}")
        checked = rows.checked()
        numbers = checked.rows()["row"].to_numpy()
        return without_rows(rows.source, numbers) if is_frame(rows.source) else checked.other_rows(numbers)

    def _source_rows(self) -> "_Rows":
        if self._rows is None:
            raise InputError("a result that was pickled has no source; ask for its rows before that")
        return self._rows

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rows": None}  # a source may be large, or a connection

    def __bool__(self) -> bool:
        return self.holds

    def __len__(self) -> int:
        return len(self._checks)

    def __getitem__(self, index: Any) -> Any:
        return self._checks[index]

    def __repr__(self) -> str:
        return self._report()


def check(
    source: Any = None,
    /,
    *given: object,
    rules: str | os.PathLike[str] | Iterable[object] | None = None,
    error: float | None = None,
    skip_nulls: bool = False,
    new: str | None = None,
    show: str | Sequence[str] | None = None,
    violations: str | os.PathLike[str] | None = None,
    in_database: bool = False,
    memory: int | str | None = None,
    **reading: Unpack[ReadOptions],
) -> CheckResult:
    """Check rules on a table, and find the fewest rows whose removal would make each hold.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds.
        *given: The rules, each as text such as "{van}: day -> km", "unique(id)" or "start <= end", a
            `Dependency`, a list or a `Result`.
        rules: The path of a file of rules or results, which may say how to read the table, or more rules.
        error: The share of the rows that may violate a rule, such as 0.01. A rule's own `except` beats it.
        skip_nulls: Whether to leave out, for each rule, the rows with a null in its columns.
        new: A condition in SQL that is true for the new rows. They are checked against the others, whose
            own violations are set aside, and only they are blamed and counted.
        show: More columns to show in the report, such as an id, as a list or as "a,b".
        violations: The path of a .csv, .jsonl or .parquet file, which gets a row for each violation.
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
    source, wanted = given_source(source, reading), gather_rules(given, rules)
    if (
        (where := wanted.settings.get("where"))
        and reading.get("where") is None
        and not isinstance(source, Table)
    ):
        log.info(f"the rules are about the rows where {where}; {option('where', 'true')} checks all rows")
        reading["where"] = where
    if in_database and new is not None:
        raise InputError(
            f"SQL cannot set a history's violations aside, so {option('new')} does not go with "
            f"{option('in_database', True)}; without it, {option('where')} can keep the history short"
        )
    format = None if violations is None else Path(violations).suffix.lower().removeprefix(".")
    if format not in (None, *ROW_FORMATS):
        raise InputError(f"{option('violations')} takes a file that ends in .csv, .jsonl or .parquet")
    request = _Request(
        source, wanted, reading, checked_error(wanted.settings.get("error") if error is None else error),
        skip_nulls, new, split_names(show) if isinstance(show, str) else [*(show or ())],
        None if memory is None else parse_size(memory),
    )  # fmt: skip
    run = partial(_check_in_database if in_database else _check_in_memory, request)
    checked = run(keeps_rows=violations is not None)
    if violations is not None and format:
        with open_output(violations, [*checked.files, *rule_files(rules)], "violations") as sink:
            write_rows(checked.rows(), format, sink)
    again = (lambda: checked) if violations is not None else partial(_another_run, run, checked.checks)
    result = CheckResult(checked.checks, checked.report, _Rows(source, again))
    if causes := [*dict.fromkeys(one.untested for one in result if one.untested)]:
        more = f"\nand {len(causes) - _CAUSES:,} more" if len(causes) > _CAUSES else ""
        refusal = UntestedRulesError("\n".join(causes[:_CAUSES]) + more)
        refusal.result = result
        raise refusal
    return result


@dataclass(frozen=True)
class _Request:
    source: Any
    wanted: RulesFile
    reading: ReadOptions
    error: float | None
    skip_nulls: bool
    new: str | None
    shown: list[str]
    memory: int | None


class _Checked(NamedTuple):
    checks: list[RuleCheck]
    report: Callable[[], str]
    rows: Callable[[], pl.DataFrame]  # the violating ones; they have all columns only if those were kept
    files: tuple[Path, ...]
    other_rows: Any = None  # gives a frame of the rows that do not have some numbers


class _Rows(NamedTuple):
    source: Any
    checked: Callable[[], _Checked]  # with all columns


def _check_in_memory(request: _Request, keeps_rows: bool) -> _Checked:
    rules = request.wanted.rules
    names = list(dict.fromkeys([*(name for rule in rules for name in rule.columns), *request.shown]))
    try:
        table, cells = read_as_stored(
            request.source, names, request.wanted.settings, request.reading, memory=request.memory,
            with_scales=any(rule.relation.is_comparison or rule.within for rule in rules),
            new=request.new, keeps_cells=keeps_rows,
        )  # fmt: skip
        require_columns(names, table.positions)
        release_freed_memory()
        budget = ReadingBudget.share(request.memory or 2 * default_memory())  # by default, all there is
        needed = _BYTES_FOR_A_ROW * table.rows
        budget.require_memory(needed, f"checking {table.rows:,} rows")
        if table.is_new is not None and not table.is_new.any():
            raise InputError(f"no row meets {option('new', request.new)}, so nothing would be compared")
        require_no_doubts(table, [], [About.ROWS])
        causes = _why_untested(table, request)
        testable = [rule for rule in rules if not causes[rule]]
        caches = (budget.memory - used_memory(request.memory, table.ranks.nbytes) - needed) // 2
        tested = iter(check_rules(table, testable, request.error, request.skip_nulls, max(0, caches)))
        checks = [untested(table, rule, cause) if (cause := causes[rule]) else next(tested) for rule in rules]
    except (NoRoomError, MemoryError) as error:
        raise NoRoomError(
            f"{str(error) or 'the table does not fit into memory'}; in a database or in Parquet files, "
            f"{option('in_database', True)} checks a table of any size"
        ) from None
    rows = partial(violating_rows, table, checks, request.skip_nulls, cells)
    report = partial(checks_text, table, checks, request.shown)
    return _Checked(checks, report, rows, table.files, partial(other_rows, table, cells))


def _why_untested(table: RankedTable, request: _Request) -> dict[Rule, str | None]:
    """Say of each rule why no verdict on it could be trusted, if that is so."""
    doubted, found = doubted_columns(table.doubts), {column.name: column.type for column in table.columns}
    declared = ReadSettings.from_keywords(request.reading).types
    stored = {
        name: kind for name, kind in request.wanted.settings.get("types", {}).items() if name not in declared
    }
    causes = {}
    for rule in request.wanted.rules:
        doubt = next((doubted[name] for name in rule.ordered_columns if name in doubted), None)
        causes[rule] = f"cannot test {rule}: {doubt}" if doubt else untested_reason(rule, stored, found)
    return causes


def _check_in_database(request: _Request, keeps_rows: bool) -> _Checked:
    from dodo.library.database_checking import check_in_database

    return _Checked(
        *check_in_database(
            request.source, request.wanted, request.reading, error=request.error, skip_nulls=request.skip_nulls,
            shown=request.shown, memory=request.memory, keeps_rows=keeps_rows,
        )
    )  # fmt: skip


def _another_run(run: Callable[..., _Checked], checks: list[RuleCheck]) -> _Checked:
    """Check again with all the columns, which few callers need and which may take long to read."""
    again = run(keeps_rows=True)
    if any((one, one.rows) != (other, other.rows) for one, other in zip(checks, again.checks, strict=True)):
        raise InputError(f"the table has changed since it was checked; check it with {option('violations')}")
    return again
