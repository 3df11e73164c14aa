"""Whether a rule follows from the results of the complete search."""

import numpy as np

from dodo.claims.claims import column_set, fixed_target, parts_of
from dodo.claims.reduction import claims_of
from dodo.errors import InputError, UndecidedError
from dodo.results.result_set import Findings
from dodo.rules.names import require_columns
from dodo.rules.rule import Rule
from dodo.rules.tolerance import allowed_violations
from dodo.searches.exact.search import CompleteSearch
from dodo.searches.tasks import shortest_rule


def implies(findings: Findings, rule: Rule) -> bool:
    search = findings.search
    if not isinstance(search, CompleteSearch) or allowed_violations(findings.plan.error, findings.table.rows):
        raise UndecidedError("only an exact, complete search decides other rules; use dodo.check for this one")
    if rule.uses_row:
        raise InputError("a search does not cover #row; use dodo.check for this rule")
    names, columns = findings.table.names, search.columns
    require_columns(rule.columns, names)

    undecided = False
    for target, context in claims_of(
        rule, dict(zip(names, columns.of_position.tolist(), strict=True)), columns
    ):
        # A claim about `~` also holds where either column is constant.
        targets = [target, *(fixed_target(int(columns.stand_ins[side])) for side in parts_of(target)[:2])]
        if not _found(findings, search, targets, context):
            if findings.complete_up_to is None or len(context) <= findings.complete_up_to:
                return False
            undecided = True
    if undecided:
        raise UndecidedError(
            f"{rule} needs larger contexts than this search covered; search further, or use dodo.check"
        )
    return True


def _found(findings: Findings, search: CompleteSearch, targets: list[int], context: set[int]) -> bool:
    outside = ~column_set(context, search.columns.count)
    for outcome in findings.ledger.outcomes():
        if shortest_rule(outcome.task) > len(context):
            break
        claims = search.decoder.claims(outcome)
        if not (claims[np.isin(claims.targets, targets, kind="sort")].contexts & outside).any(axis=1).all():
            return True
    return False
