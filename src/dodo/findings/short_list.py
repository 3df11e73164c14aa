"""Supported facts are folded, thinned and measured here, and become a table's laws."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dodo.checks.rules import RuleCheck, check_rules
from dodo.claims.column_classes import StandIns
from dodo.evidence.measure import Evidence
from dodo.findings.alike import with_alike_columns
from dodo.findings.facts import Fact
from dodo.findings.folding import Folding
from dodo.findings.laws import Law, Laws
from dodo.findings.single_keys import single_keys
from dodo.findings.thinning import thinned
from dodo.kinds.order.violations import Violations, rows_without_nulls
from dodo.rules.rule import Rule
from dodo.tables.doubts import doubted_columns
from dodo.tables.joint_order import value_range
from dodo.tables.ranked import RankedTable

_DAY = 86_400
# A month, a week or a day follows a date only within one period: its length, and the most parts that it has.
_PERIODS = (("month", 31 * _DAY, 31), ("year", 366 * _DAY, 366))
_MONTHS = 12


def short_list(
    table: RankedTable,
    evidence: Evidence,
    stand_ins: StandIns,
    facts: list[Fact],
    check: Callable[[Fact], RuleCheck],
) -> Laws:
    """Return the laws among some facts. `check` writes a fact as a rule, and finds its violations."""
    facts = [*with_alike_columns(table, evidence, stand_ins, facts), *single_keys(table, evidence)]
    doubted = {table.positions[name] for name in doubted_columns(table.doubts)}
    facts = [fact for fact in facts if fact.left is None or doubted.isdisjoint((fact.left, fact.right))]
    folding = Folding(facts, stand_ins.in_groups.tolist())
    unfolded = {folding.folded(fact): fact for fact in facts}
    checks: dict[Fact, RuleCheck] = {}

    def measured(folded: Fact) -> Fact | None:
        # Near misses do not compose, so a folded rule may have too many violations where its parts do not.
        for fact in dict.fromkeys([folded, unfolded[folded]]):
            verdict = check(fact)
            if verdict.holds and evidence.supports(len(fact.context), verdict.violations, fact.expected):
                checks[fact := replace(fact, violations=verdict.violations)] = verdict
                return fact
        return None

    laws = [
        Law(checks[fact], fact.expected, _period(table, fact))
        for fact in thinned(table, evidence, unfolded, measured)
    ]
    return Laws(table, laws, [column.name for column in table.columns if column.distinct <= 1])


def verdict(table: RankedTable, rule: Rule, is_exact: bool, error: float | None = None) -> RuleCheck:
    """Check a rule, unless it is known to hold without exception."""
    if not is_exact:
        return check_rules(table, [rule], error, skip_nulls=False)[0]
    filled = rows_without_nulls(table, rule) if rule.skip_nulls or not rule.relation.is_order else None
    compared = table.rows if filled is None else len(filled)
    return RuleCheck(str(rule), True, compared, 0, rule, Violations(np.empty(0, np.int32), []), table.origin)


def _period(table: RankedTable, fact: Fact) -> str | None:
    """Name the period that the table covers, if a date and what may be a part of it rise together in a fact."""
    if fact.left is None or fact.right is None or fact.opposite or not fact.relation.is_order:
        return None
    for date, part in ((fact.left, fact.right), (fact.right, fact.left)):
        column = table.columns[part]
        if table.columns[date].type in ("date", "timestamp") and (dates := value_range(table, date)):
            numbers = value_range(table, part) if column.type == "integer" else None
            for period, seconds, parts in _PERIODS:
                is_label = (
                    period == "year" and column.type in ("text", "category") and column.distinct <= _MONTHS
                )
                is_counter = numbers is not None and numbers[0] >= 0 and numbers[1] <= parts
                if dates[1] - dates[0] <= seconds and (is_label or is_counter):
                    return period
    return None
