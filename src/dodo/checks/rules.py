"""Rules are checked here, one by one or in a batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dodo.errors import InputError
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.rules.tolerance import allowed_violations
from dodo.tables.ranked import RankedTable
from dodo.validation.violations import Rows, find_violations, rows_without_nulls

MANY_RULES = 16
_EXPLAINED_ROWS = 5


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


def check_rules(
    table: RankedTable, rules: Sequence[Rule], error: float | None, skip_nulls: bool
) -> list[RuleCheck]:
    """Check each rule. One without its own tolerance may fail in the share `error` of the rows compared."""
    checks: dict[int, RuleCheck] = {}
    for place, candidates in _candidate_rows(table, rules):
        rule, compared = rules[place], table.rows
        skips = skip_nulls or rule.skip_nulls or rule.relation.is_comparison
        if skips and (whole := rows_without_nulls(table, rule)) is not None:
            compared = len(whole)
            candidates = whole if candidates is None else np.intersect1d(whole, candidates, assume_unique=True)
        if not compared:
            raise InputError(f"{_why_no_rows(rule)}, so nothing would be compared")
        rows, partners = _NO_ROWS, []
        if candidates is None or len(candidates):
            found = find_violations(table, rule, candidates, _EXPLAINED_ROWS)
            rows, partners = found.rows, found.partners
        holds = not len(rows) or len(rows) <= _allowed(rule, error, compared)
        checks[place] = RuleCheck(str(rule), holds, compared, len(rows), rule, rows.astype(np.int32), partners)
    return [checks[place] for place in range(len(rules))]


_NO_ROWS = np.empty(0, np.int64)


def _allowed(rule: Rule, error: float | None, compared: int) -> int:
    return rule.tolerance.allowed(compared) if rule.tolerance else allowed_violations(error, compared)


def _why_no_rows(rule: Rule) -> str:
    if rule.relation.is_comparison:
        return f"no row has both columns of {rule}"
    if rule.skip_nulls:
        return f"every row has a null in a column of {rule}"
    return f"{option('skip_nulls', True)} leaves no row for {rule}"


def _candidate_rows(table: RankedTable, rules: Sequence[Rule]) -> Iterator[tuple[int, Rows | None]]:
    """Yield each rule's index with the rows that might violate it, or with None if any might."""
    if sum(rule.relation.is_order for rule in rules) < MANY_RULES:
        yield from ((place, None) for place in range(len(rules)))
        return
    from dodo.checks.batch import Batch

    batch = Batch(table)
    holds = batch.hold(rules)
    yield from ((place, _NO_ROWS) for place in np.flatnonzero(holds).tolist())
    for place in sorted(np.flatnonzero(~holds).tolist(), key=lambda place: batch.context_of(rules[place])):
        yield place, batch.rows_in_groups(rules[place]) if rules[place].relation.is_order else None
