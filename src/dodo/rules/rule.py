"""A rule is a value here. `str()` writes it in the notation, and `parser.py` reads that back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dodo.rules.names import name_list, quote


class Relation(StrEnum):
    """How the two sides of a rule are related. Each value is the symbol that the notation uses."""

    ORDERS = "->"
    EQUIVALENT = "<->"
    COMPATIBLE = "~"


class Item(NamedTuple):
    """One column of a sort order, with its direction, as in `b desc`."""

    column: str | None  # None stands for `#row`, the row's number
    descending: bool = False

    def __str__(self) -> str:
        return ("#row" if self.column is None else quote(self.column)) + " desc" * self.descending


@dataclass(frozen=True)
class Rule:
    """A rule relates two sort orders within each group of rows that agree on the context."""

    context: tuple[str, ...]
    left: tuple[Item, ...]
    relation: Relation
    right: tuple[Item, ...]

    def __str__(self) -> str:
        context = f"{{{name_list(self.context)}}}: " if self.context else ""
        return f"{context}{side_text(self.left)} {self.relation} {side_text(self.right)}"

    @property
    def uses_row(self) -> bool:
        return any(item.column is None for item in self.left + self.right)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the rule uses, each once."""
        listed = [item.column for item in self.left + self.right if item.column is not None]
        return list(dict.fromkeys([*self.context, *listed]))


def side_text(items: Iterable[Item]) -> str:
    """Write one side of a rule in the notation."""
    return ", ".join(map(str, items)) or "[]"
