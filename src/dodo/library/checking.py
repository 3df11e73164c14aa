"""This module is `dodo.check`."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from dodo.checks.rules import RuleCheck, check_rules
from dodo.errors import CheckFailed
from dodo.library.given_rules import gather_rules
from dodo.reading.options import ReadOptions
from dodo.reading.stored import read_as_stored
from dodo.reports.text.checks import checks_text
from dodo.resources.budget import parse_size
from dodo.rules.names import require_columns
from dodo.rules.tolerance import checked_error
from dodo.tables.ranked import RankedTable


class CheckResult(Sequence[RuleCheck]):
    """A `RuleCheck` for each rule, in order. It is true if they all hold, and `str()` gives the report."""

    def __init__(self, table: RankedTable, checks: list[RuleCheck]) -> None:
        self._table, self._checks = table, checks

    @property
    def holds(self) -> bool:
        """Whether every rule holds."""
        return all(self._checks)

    def raise_if_failed(self) -> None:
        """Raise `CheckFailed`, with the report as its message, unless every rule holds."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.holds:
            raise CheckFailed(str(self))

    def __bool__(self) -> bool:
        return self.holds

    def __len__(self) -> int:
        return len(self._checks)

    def __getitem__(self, index: Any) -> Any:
        return self._checks[index]

    def __repr__(self) -> str:
        return checks_text(self._table, self._checks)


def check(
    table: Any,
    *given: object,
    rules: str | os.PathLike[str] | Iterable[object] | None = None,
    error: float | None = None,
    skip_nulls: bool = False,
    memory: int | str | None = None,
    **reading: Unpack[ReadOptions],
) -> CheckResult:
    """Check rules on a table, and find the fewest rows whose removal would make each hold.

    Args:
        table: A path, a pattern of paths, a database URL, a Polars, pandas or Arrow frame, or a `Table`.
        *given: The rules, each as text such as "{van}: day -> km", "unique(id)" or "start <= end", a
            `Dependency`, a list or a `Result`.
        rules: The path of a file of rules or results, which may say how to read the table, or more rules.
        error: The share of the rows that may violate a rule, such as 0.01. A rule's own `except` beats it.
        skip_nulls: Whether to leave out, for each rule, the rows with a null in its columns.
        memory: The budget for reading the table, in bytes or such as "4GB". The default is half of all.
        **reading: The options of `read_table`.

    Returns:
        A `CheckResult`, with a `RuleCheck` for each rule. It is true if all hold, and prints as a report.

    Raises:
        InputError: The table, a rule or an option is bad, or nothing would be compared.

    Example:
        >>> import dodo, polars
        >>> tank = polars.DataFrame({"hour": [1, 2, 3, 4, 5], "litres": [40, 42, 4300, 45, 47]})
        >>> (verdict,) = dodo.check(tank, "hour -> litres")
        >>> verdict.holds, verdict.rows
        (False, [3])
    """
    wanted = gather_rules(given, rules)
    error = checked_error(wanted.settings.get("error") if error is None else error)

    names = list(dict.fromkeys(name for rule in wanted.rules for name in rule.columns))
    with_scales = any(rule.relation.is_comparison for rule in wanted.rules)
    table = read_as_stored(
        table, names, wanted.settings, reading, with_scales, None if memory is None else parse_size(memory)
    )
    require_columns(names, table.positions)
    return CheckResult(table, check_rules(table, wanted.rules, error, skip_nulls))
