"""The parts of an order rule, on which its checks in memory and in SQL both work."""

from dataclasses import dataclass
from enum import StrEnum

from dodo.notation.items import Item, side_text
from dodo.notation.names import name_list
from dodo.notation.tolerance import Within


class Relation(StrEnum):
    """How two sort orders are related. Each value is the symbol that the notation uses."""

    ORDERS = "->"
    EQUIVALENT = "<->"
    COMPATIBLE = "~"


@dataclass(frozen=True)
class Sides:
    """Two sort orders, which are related within each group of rows that agree on the context."""

    context: tuple[str, ...]
    left: tuple[Item, ...]
    relation: Relation
    right: tuple[Item, ...]
    within: Within | None = None  # how far the right side, which is then one column, may step back

    def __str__(self) -> str:
        text = f"{side_text(self.left)} {self.relation} {side_text(self.right)}"
        text = f"{{{name_list(self.context)}}}: {text}" if self.context else text
        return f"{text} within {self.within}" if self.within else text

    @property
    def columns(self) -> list[str]:
        listed = [item.column for item in self.left + self.right if item.column is not None]
        return [*dict.fromkeys([*self.context, *listed])]

    @property
    def uses_row(self) -> bool:
        return any(item.column is None for item in self.left + self.right)

    @property
    def compares_neighbours(self) -> bool:
        """Whether it is about an order. Otherwise it says at most that some columns are constant."""
        return bool(self.within or (self.left and self.right))

    @property
    def constant_side(self) -> tuple[Item, ...]:
        """The items that it calls constant, if one side is empty."""
        says_nothing = self.relation == Relation.COMPATIBLE or (self.relation == Relation.ORDERS and self.left)
        return () if says_nothing else self.left + self.right
