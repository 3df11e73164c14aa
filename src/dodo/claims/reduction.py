"""A rule between lists holds exactly if some claims do."""

from collections.abc import Iterator, Mapping

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_of
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.notation.items import Item
from dodo.rules.rule import Relation, Rule


def claims_of(
    rule: Rule, column_of: Mapping[str, SearchColumn], classes: ColumnClasses
) -> Iterator[tuple[int, set[SearchColumn]]]:
    """Yield a rule's claims as targets and contexts, less those that hold in any table.

    They are in the form in which the exact search reports them. The rule's options play no part.
    """
    assert rule.relation.is_order

    def column(item: Item) -> SearchColumn:
        assert item.column is not None
        return column_of[item.column]

    def stand_in(column: SearchColumn) -> SearchColumn:
        return SearchColumn(int(classes.stand_ins[column]))

    for items, one, other in _set_based(rule):
        members = {stand_in(column(item)) for item in (*map(Item, rule.context), *items)}
        context = {member for member in members if classes.varying[member]}
        left, right = sorted((column(one), column(other or one)), key=classes.positions.__getitem__)
        if stand_in(left) in context or stand_in(right) in context:
            continue
        if other is None:
            yield fixed_target(stand_in(left)), context
        elif one.descending != other.descending:
            yield target_of(left, right, OPPOSITE), context
        elif left != right:
            yield target_of(left, right, SAME), context


def _set_based(rule: Rule) -> Iterator[tuple[tuple[Item, ...], Item, Item | None]]:
    """Yield the set-based dependencies that a rule comes down to.

    Each is the items that join the context, with two items that must be compatible in it or one that must be
    constant.
    """
    for i, one in enumerate(rule.left):
        for j, other in enumerate(rule.right):
            yield rule.left[:i] + rule.right[:j], one, other
    if rule.relation != Relation.COMPATIBLE:
        yield from ((rule.left, item, None) for item in rule.right)
    if rule.relation == Relation.EQUIVALENT:
        yield from ((rule.right, item, None) for item in rule.left)
