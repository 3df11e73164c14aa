"""A rule between lists holds exactly if some claims do."""

from collections.abc import Iterator, Mapping

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_of
from dodo.claims.column_classes import ColumnClasses
from dodo.rules.rule import Item, Relation, Rule


def claims_of(
    rule: Rule, column_of: Mapping[str, int], columns: ColumnClasses
) -> Iterator[tuple[int, set[int]]]:
    """Targets and contexts as the complete search has them, less those that hold in any table."""

    def column(item: Item) -> int:
        assert item.column is not None
        return column_of[item.column]

    for items, one, other in _set_based(rule):
        members = {int(columns.stand_ins[column(item)]) for item in (*map(Item, rule.context), *items)}
        context = {member for member in members if columns.varying[member]}
        left, right = sorted((column(one), column(other or one)), key=columns.positions.__getitem__)
        if columns.stand_ins[left] in context or columns.stand_ins[right] in context:
            continue
        if other is None:
            yield fixed_target(int(columns.stand_ins[left])), context
        elif one.descending != other.descending:
            yield target_of(left, right, OPPOSITE), context
        elif left != right:
            yield target_of(left, right, SAME), context


def _set_based(rule: Rule) -> Iterator[tuple[tuple[Item, ...], Item, Item | None]]:
    """What adds to the context, with two items that must be compatible in it or one that must be constant."""
    for i, one in enumerate(rule.left):
        for j, other in enumerate(rule.right):
            yield rule.left[:i] + rule.right[:j], one, other
    if rule.relation != Relation.COMPATIBLE:
        yield from ((rule.left, item, None) for item in rule.right)
    if rule.relation == Relation.EQUIVALENT:
        yield from ((rule.right, item, None) for item in rule.left)
