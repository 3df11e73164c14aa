"""A sort order is a list of items, such as `day, km desc`."""

from collections.abc import Iterable
from typing import NamedTuple

from dodo.notation.names import quote


class Item(NamedTuple):
    """One column of a sort order, with its direction, as in `b desc`."""

    column: str | None  # None stands for `#row`, the row's number
    descending: bool = False
    nulls_first: bool | None = None  # None leaves that to the table's null order

    def __str__(self) -> str:
        nulls = "" if self.nulls_first is None else " nulls first" if self.nulls_first else " nulls last"
        name = "#row" if self.column is None else quote(self.column)
        return f"{name} desc{nulls}" if self.descending else name + nulls

    def has_nulls_first(self, null_order: str) -> bool:
        """Say whether nulls come first in this order, given a table's `null_order`."""
        return (null_order == "smallest") != self.descending if self.nulls_first is None else self.nulls_first

    def moves_nulls(self, null_order: str) -> bool:
        """Say whether this puts nulls at the other end from where the table's ranks have them."""
        return self.has_nulls_first(null_order) != Item(self.column, self.descending).has_nulls_first(
            null_order
        )


def side_text(items: Iterable[Item]) -> str:
    """Write one side of a rule in the notation."""
    return ", ".join(map(str, items)) or "[]"
