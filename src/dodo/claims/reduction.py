"""An order rule holds exactly if some set-based dependencies do, and each of those is a claim."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_of
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.notation.items import Item


class SetBased(NamedTuple):
    """`{context}: one ~ other`, or without `other`, `{context}: [] -> one`."""

    context: tuple[Item, ...]
    one: Item
    other: Item | None = None


def moves_nulls(dependencies: Iterable[SetBased], null_order: str) -> bool:
    """Say whether some item puts nulls elsewhere than the ranks do, which no claim can express."""
    return any(item and item.moves_nulls(null_order) for _, *items in dependencies for item in items)


def claims_of(
    dependencies: Iterable[SetBased], column_of: Mapping[str, SearchColumn], classes: ColumnClasses
) -> Iterator[tuple[int, set[SearchColumn]]]:
    """Yield targets and contexts as the exact search reports them, less those that hold in any table."""

    def column(item: Item) -> SearchColumn:
        assert item.column is not None
        return column_of[item.column]

    def stand_in(column: SearchColumn) -> SearchColumn:
        return SearchColumn(int(classes.stand_ins[column]))

    for items, one, other in dependencies:
        context = {member for member in map(stand_in, map(column, items)) if classes.varying[member]}
        left, right = sorted((column(one), column(other or one)), key=classes.positions.__getitem__)
        if stand_in(left) in context or stand_in(right) in context:
            continue
        if other is None:
            yield fixed_target(stand_in(left)), context
        elif one.descending != other.descending:
            yield target_of(left, right, OPPOSITE), context
        elif left != right:
            yield target_of(left, right, SAME), context
