"""Compares the rules that a team keeps with today's table, and with the laws that were found in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dodo.errors import InputError
from dodo.findings.all_rows import AllRows
from dodo.findings.conditions.guards import GuardFact, guard
from dodo.findings.short_list import Law, Laws
from dodo.notation.names import FILE, name_list
from dodo.rules.offered import marks
from dodo.rules.rule import Rule


@dataclass(frozen=True)
class Update:
    new: list[Law]
    uncertain: list[Law]  # absent from an old file, which does not say whether a person deleted them
    failing: list[tuple[Rule, int, int]]  # with its violations, and the rows compared
    untested: list[tuple[Rule, str]]  # with the reason
    now_exact: list[Rule]  # that have an `except`, and no violation
    unguarded: list[str]


def update_of(
    laws: Laws,
    all_rows: AllRows,
    kept: Sequence[Rule],
    known_marks: Collection[str],
    error: float | None,
    has_unknown_deletions: bool,
) -> Update:
    """Decide what to add to the `kept` rules, and check those. No rule with one of `known_marks` is added."""
    table = laws.table
    kept = [rule.spelled(table.positions) for rule in kept]
    fresh = [law for law in laws.laws if not law.fact.is_guard and {*marks(law.rule)}.isdisjoint(known_marks)]
    # Files without a record come from a release that suggested no conditions.
    uncertain = [law for law in fresh if has_unknown_deletions and not law.fact.is_condition]
    new = [law for law in fresh if all(law is not other for other in uncertain)]
    named = {name for rule in (*kept, *(law.rule for law in new)) for name in rule.columns}
    for law in laws.laws:
        if isinstance(fact := law.fact, GuardFact):
            parts = zip(fact.terms, marks(law.rule), strict=True)
            if missing := [one for one, mark in parts if mark not in known_marks and table.names[one] in named]:
                new.append(guard(all_rows, fact.test, missing))
    unguarded = [name for name in table.names if name not in named]
    update = Update(new, uncertain, [], [], [], unguarded)
    for rule in kept:
        try:
            compared, violations = _counted(all_rows, rule)
        except InputError as problem:
            update.untested.append((rule, str(problem)))
            continue
        if violations > rule.allowed(compared, error):
            update.failing.append((rule, violations, compared))
        elif rule.tolerance and not violations:
            update.now_exact.append(rule)
    return update


def _counted(all_rows: AllRows, rule: Rule) -> tuple[int, int]:
    if FILE in rule.columns:
        raise InputError("only check can test a rule with #file")
    if missing := [name for name in rule.columns if name not in all_rows.table.positions]:
        raise InputError(f"the table has no column {name_list(missing)}")
    count = all_rows.count(rule)
    if not count.compared:
        raise InputError(rule.why_nothing_compared("row", skip_nulls=False))
    return count.compared, count.violations
