"""Whether a rule follows from the results of the complete search."""

from collections.abc import Iterator

import numpy as np

from dodo import notation
from dodo.errors import InputError, UndecidedError
from dodo.notation import Item, Rule, require_columns
from dodo.results.findings import Findings
from dodo.searches.claims import OPPOSITE, SAME, column_set, fixed_target, target_of
from dodo.searches.complete import CompleteSearch
from dodo.searches.tasks import shortest_rule


def implies(findings: Findings, rule: Rule) -> bool:
    search = findings.search
    if type(search) is not CompleteSearch:
        raise UndecidedError("only an exact, complete search decides other rules; use dodo.check for this one")
    if any(item.column is None for item in rule.left + rule.right):
        raise InputError("a search does not cover #row; use dodo.check for this rule")
    names = findings.table.names
    require_columns(rule.columns, names)
    columns = search.columns
    column_of: dict[str | None, int] = dict(zip(names, columns.of_position.tolist(), strict=True))

    undecided = False
    for context_names, one, other in _set_based(rule):
        left, right = sorted(
            (column_of[one.column], column_of[(other or one).column]), key=lambda c: columns.positions[c]
        )
        opposite = other is not None and one.descending != other.descending
        context = {int(columns.stand_ins[column_of[name]]) for name in context_names}
        context = {column for column in context if columns.varying[column]}
        sides = {int(columns.stand_ins[left]), int(columns.stand_ins[right])}
        if sides & context or (other is not None and left == right and not opposite):
            continue
        # A claim about `~` also holds where either column is constant.
        targets = [fixed_target(column) for column in sides]
        if other is not None:
            targets.append(target_of(left, right, OPPOSITE if opposite else SAME))
        if not _found(findings, search, targets, context):
            if findings.complete_up_to is None or len(context) <= findings.complete_up_to:
                return False
            undecided = True
    if undecided:
        raise UndecidedError(
            f"{rule} needs larger contexts than this search covered; search further, or use dodo.check"
        )
    return True


def _set_based(rule: Rule) -> Iterator[tuple[list[str | None], Item, Item | None]]:
    """A context with two items that must be compatible in it, or with one that must be constant."""

    def context(*items: Item) -> list[str | None]:
        return [*rule.context, *(item.column for item in items)]

    for i, one in enumerate(rule.left):
        for j, other in enumerate(rule.right):
            yield context(*rule.left[:i], *rule.right[:j]), one, other
    if rule.relation != notation.COMPATIBLE:
        yield from ((context(*rule.left), item, None) for item in rule.right)
    if rule.relation == notation.EQUIVALENT:
        yield from ((context(*rule.right), item, None) for item in rule.left)


def _found(findings: Findings, search: CompleteSearch, targets: list[int], context: set[int]) -> bool:
    outside = ~column_set(context, search.columns.count)
    for outcome in findings.ledger.outcomes():
        if shortest_rule(outcome.task) > len(context):
            break
        claims = search.claims(outcome)
        if not (claims[np.isin(claims.targets, targets, kind="sort")].contexts & outside).any(axis=1).all():
            return True
    return False
