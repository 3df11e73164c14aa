"""Rules are checked here, one by one or in a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dodo.errors import InputError
from dodo.kinds.order.violations import Rows, Violations, find_violations, rows_without_nulls
from dodo.notation.tolerance import allowed_violations
from dodo.option_names import option
from dodo.resources.budget import release_freed_memory
from dodo.rules.rule import Rule
from dodo.tables.origin import RowOrigin
from dodo.tables.ranked import RankedTable

MANY_RULES = 16
EXPLAINED_ROWS = 5
_MOST_ROWS_KEPT = 1 << 22  # that violate any rule; beyond that they are found again when they are asked for
_LONG_TABLE = 1 << 20  # rows
_BATCH_BYTES = 32  # for each row, below which a batch would keep nothing
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class RuleCheck:
    """The verdict on one rule. It is true if the rule holds."""

    rule: str
    holds: bool
    compared: int  # rows; only the new ones, if the check tells them from their history
    violations: int  # the fewest rows whose removal makes it hold
    _parsed: Rule = field(repr=False, compare=False)
    _found: Violations = field(repr=False, compare=False)
    _origin: RowOrigin = field(repr=False, compare=False)
    untested: str | None = field(default=None, kw_only=True)  # why the rule could not be tested, and the remedy

    @property
    def rows(self) -> list[int]:
        """The numbers of a smallest set of rows whose removal makes the rule hold. They count from 1."""
        rows: list[int] = self._origin.numbers(self._rows).tolist()
        return rows

    @property
    def _rows(self) -> Rows:
        return self._found.rows

    @property
    def _partners(self) -> list[int]:
        return self._found.partners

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
            if name not in ("violations", "_found"):
                raise AttributeError(f"'RuleCheck' object has no attribute {name!r}")
            found = self._find()
            vars(self)["violations"] = len(found.rows)
            return found if name == "_found" else len(found.rows)


def check_rules(
    table: RankedTable, rules: Sequence[Rule], error: float | None, skip_nulls: bool, memory: int = 0
) -> list[RuleCheck]:
    """Check each rule. One without its own tolerance may fail in the share `error` of the rows compared.

    Caches may take `memory` bytes.
    """
    checks: dict[int, RuleCheck] = {}
    room = min(_MOST_ROWS_KEPT, memory // 16)
    for place, get_candidates, is_refuted in _candidate_rows(table, rules, memory):
        rule = rules[place]
        if table.rows > _LONG_TABLE:
            release_freed_memory()
        whole = _rows_compared(table, rule, skip_nulls)
        compared = table.rows if whole is None else len(whole)
        if table.is_new is not None:
            compared = int(np.count_nonzero(table.is_new if whole is None else table.is_new[whole]))
        if not compared:
            cause = no_rows_error(rule, "row" if table.is_new is None else "new row")
            checks[place] = untested(table, rule, str(cause))
            continue
        allowed = allowed_by(rule, error, compared)
        find = partial(violations_of, table, rule, skip_nulls, EXPLAINED_ROWS)
        found = Violations(_NO_ROWS, [])
        if is_refuted and whole is None and table.is_new is None and not allowed:
            check = RuleCheck(str(rule), False, compared, 0, rule, found, table.origin)
            checks[place] = check._without("violations", "_found", find=find)
            continue
        candidates = get_candidates()
        if whole is not None:
            candidates = whole if candidates is None else np.intersect1d(whole, candidates, assume_unique=True)
        if candidates is None or len(candidates):
            found = find_violations(table, rule, candidates, EXPLAINED_ROWS)
        count, found = len(found.rows), replace(found, rows=found.rows.astype(np.int32))
        check = RuleCheck(str(rule), count <= allowed, compared, count, rule, found, table.origin)
        room -= count
        checks[place] = check._without("_found", find=find) if room < 0 and len(rules) > 1 else check
    return [checks[place] for place in range(len(rules))]


def untested(table: RankedTable, rule: Rule, cause: str) -> RuleCheck:
    """Return the verdict on a rule that could not be tested."""
    return RuleCheck(str(rule), False, 0, 0, rule, Violations(_NO_ROWS, []), table.origin, untested=cause)


def violations_of(table: RankedTable, rule: Rule, skip_nulls: bool, explained: int) -> Violations:
    """Find the violations of one rule, and a conflicting row for the first `explained` of them."""
    return find_violations(table, rule, _rows_compared(table, rule, skip_nulls), explained)


def _rows_compared(table: RankedTable, rule: Rule, skip_nulls: bool) -> Rows | None:
    skips = skip_nulls or rule.skip_nulls or rule.relation.is_comparison
    return rows_without_nulls(table, rule) if skips else None


def allowed_by(rule: Rule, error: float | None, compared: int) -> int:
    """Return how many violations a rule may have, by its own tolerance or else by the check's."""
    return rule.tolerance.allowed(compared) if rule.tolerance else allowed_violations(error, compared)


def no_rows_error(rule: Rule, row: str = "row") -> InputError:
    """Return the refusal of a rule whose columns leave it no row to compare."""
    cause = f"{option('skip_nulls', True)} leaves no {row} for {rule}"
    if rule.relation.is_comparison:
        cause = f"no {row} has both columns of {rule}"
    elif rule.skip_nulls:
        cause = f"every {row} has a null in a column of {rule}"
    return InputError(f"{cause}, so nothing would be compared")


def _candidate_rows(
    table: RankedTable, rules: Sequence[Rule], memory: int
) -> Iterator[tuple[int, Callable[[], Rows | None], bool]]:
    """Yield each rule's index, a function for the rows that might violate it, and whether some surely do.

    The function returns None if any row might.
    """
    if sum(rule.relation.is_order for rule in rules) < MANY_RULES or memory < _BATCH_BYTES * table.rows:
        yield from ((place, lambda: None, False) for place in range(len(rules)))
        return
    from dodo.checks.batch import Batch

    batch = Batch(table, memory)
    holds = batch.hold(rules)
    yield from ((place, lambda: _NO_ROWS, False) for place in np.flatnonzero(holds).tolist())
    for place in sorted(np.flatnonzero(~holds).tolist(), key=lambda place: batch.context_of(rules[place])):
        rule = rules[place]
        yield (
            place,
            partial(batch.rows_in_groups, rule) if rule.relation.is_order and not rule.within else lambda: None,
            batch.decides(rule),
        )
