"""Rules are checked here, one by one or in a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dodo.errors import InputError
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.rules.tolerance import allowed_violations
from dodo.tables.ranked import RankedTable
from dodo.validation.violations import Rows, Violations, find_violations, rows_without_nulls

MANY_RULES = 16
_EXPLAINED_ROWS = 5
_MOST_ROWS_KEPT = 1 << 22  # that violate any rule; beyond that they are found again when they are asked for
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class RuleCheck:
    """The verdict on one rule. It is true if the rule holds."""

    rule: str
    holds: bool
    compared: int  # rows
    violations: int  # the fewest rows whose removal makes it hold
    _parsed: Rule = field(repr=False, compare=False)
    _rows: Rows = field(repr=False, compare=False)
    # For each of the first few violating rows, a row that it conflicts with. A comparison has none.
    _partners: list[int] = field(repr=False, compare=False)

    @property
    def rows(self) -> list[int]:
        """The numbers, from 1, of a smallest set of rows whose removal makes the rule hold."""
        rows: list[int] = (self._rows + 1).tolist()
        return rows

    def __bool__(self) -> bool:
        return self.holds

    def _without(self, *fields: str, find: Callable[[], Violations]) -> "RuleCheck":
        """Drop fields that are large or slow to find. `find` brings them back if they are asked for."""
        vars(self)["_find"] = find
        for name in fields:
            del vars(self)[name]
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in ("violations", "_rows", "_partners"):
                raise AttributeError(f"'RuleCheck' object has no attribute {name!r}")
            found = self._find()
            vars(self).update(violations=len(found.rows), _partners=found.partners)
            return found.rows if name == "_rows" else vars(self)[name]


def check_rules(
    table: RankedTable, rules: Sequence[Rule], error: float | None, skip_nulls: bool
) -> list[RuleCheck]:
    """Check each rule. One without its own tolerance may fail in the share `error` of the rows compared."""
    checks: dict[int, RuleCheck] = {}
    room = _MOST_ROWS_KEPT
    for place, get_candidates, is_refuted in _candidate_rows(table, rules):
        rule = rules[place]
        skips = skip_nulls or rule.skip_nulls or rule.relation.is_comparison
        whole = rows_without_nulls(table, rule) if skips else None
        compared = table.rows if whole is None else len(whole)
        if not compared:
            raise InputError(f"{_why_no_rows(rule)}, so nothing would be compared")
        allowed, find = _allowed(rule, error, compared), partial(_find_again, table, rule, skips)
        if is_refuted and whole is None and not allowed:
            check = RuleCheck(str(rule), False, compared, 0, rule, _NO_ROWS, [])
            checks[place] = check._without("violations", "_rows", "_partners", find=find)
            continue
        candidates = get_candidates()
        if whole is not None:
            candidates = whole if candidates is None else np.intersect1d(whole, candidates, assume_unique=True)
        found = Violations(_NO_ROWS, [])
        if candidates is None or len(candidates):
            found = find_violations(table, rule, candidates, _EXPLAINED_ROWS)
        rows = found.rows.astype(np.int32)
        check = RuleCheck(str(rule), len(rows) <= allowed, compared, len(rows), rule, rows, found.partners)
        room -= len(rows)
        checks[place] = (
            check._without("_rows", "_partners", find=find) if room < 0 and len(rules) > 1 else check
        )
    return [checks[place] for place in range(len(rules))]


def _find_again(table: RankedTable, rule: Rule, skips_nulls: bool) -> Violations:
    return find_violations(
        table, rule, rows_without_nulls(table, rule) if skips_nulls else None, _EXPLAINED_ROWS
    )


def _allowed(rule: Rule, error: float | None, compared: int) -> int:
    return rule.tolerance.allowed(compared) if rule.tolerance else allowed_violations(error, compared)


def _why_no_rows(rule: Rule) -> str:
    if rule.relation.is_comparison:
        return f"no row has both columns of {rule}"
    if rule.skip_nulls:
        return f"every row has a null in a column of {rule}"
    return f"{option('skip_nulls', True)} leaves no row for {rule}"


def _candidate_rows(
    table: RankedTable, rules: Sequence[Rule]
) -> Iterator[tuple[int, Callable[[], Rows | None], bool]]:
    """Yield each rule's index, a function for the rows that might violate it, and whether some surely do.

    The function returns None if any row might.
    """
    if sum(rule.relation.is_order for rule in rules) < MANY_RULES:
        yield from ((place, lambda: None, False) for place in range(len(rules)))
        return
    from dodo.checks.batch import Batch

    batch = Batch(table)
    holds = batch.hold(rules)
    yield from ((place, lambda: _NO_ROWS, False) for place in np.flatnonzero(holds).tolist())
    for place in sorted(np.flatnonzero(~holds).tolist(), key=lambda place: batch.context_of(rules[place])):
        rule = rules[place]
        yield (
            place,
            partial(batch.rows_in_groups, rule) if rule.relation.is_order else lambda: None,
            batch.decides(rule),
        )
