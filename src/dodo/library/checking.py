"""`dodo.check`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

from dodo.checks.rules import RuleCheck, check_rules
from dodo.errors import CheckFailed, InputError
from dodo.reading.options import ReadOptions
from dodo.reading.stored import read_as_stored
from dodo.reports.text.checks import checks_text
from dodo.rules.names import require_columns
from dodo.rules.parser import parse_rule
from dodo.rules.rules_file import RulesFile, merge_settings, read_rules_file
from dodo.rules.tolerance import checked_error
from dodo.tables.ranked import RankedTable


class CheckResult(Sequence[RuleCheck]):
    """A `RuleCheck` for each rule, in order. It is true if they all hold, and `str()` gives the report."""

    def __init__(self, table: RankedTable, checks: list[RuleCheck]) -> None:
        self._table, self._checks = table, checks

    @property
    def holds(self) -> bool:
        return all(self._checks)

    def raise_if_failed(self) -> None:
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
    **reading: Unpack[ReadOptions],
) -> CheckResult:
    """Check rules: strings, `Dependency` objects, or lists or a `Result` of them. `rules` names a file."""
    if isinstance(rules, str | os.PathLike):
        wanted = read_rules_file(Path(rules))
    else:
        wanted, given = RulesFile(), (*given, rules or ())
    arguments: list[object] = []
    for one in given:
        merge_settings(wanted.settings, getattr(one, "metadata", {}))
        arguments += [one] if isinstance(one, str) or not isinstance(one, Iterable) else one
    wanted.rules[:0] = [parse_rule(str(rule)) for rule in arguments]
    if not wanted.rules:
        problem = f"{rules} has no rules" if isinstance(rules, str | os.PathLike) else "no rule was given"
        raise InputError(f"{problem}, so nothing would be checked; give one such as 'id -> day'")
    error = checked_error(wanted.settings.get("error") if error is None else error)

    names = list(dict.fromkeys(name for rule in wanted.rules for name in rule.columns))
    table = read_as_stored(table, names, wanted.settings, reading)
    require_columns(names, table.positions)
    return CheckResult(table, check_rules(table, wanted.rules, error, skip_nulls))
