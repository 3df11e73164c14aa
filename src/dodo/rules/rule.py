"""A rule is a value here. `str()` writes it in the notation, and `parser.py` reads that back."""

from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from enum import StrEnum
from fractions import Fraction

from dodo.notation.items import Item, side_text
from dodo.notation.names import name_list

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}


class Relation(StrEnum):
    """How the two sides of a rule are related. Each value is the symbol that the notation uses."""

    ORDERS = "->"
    EQUIVALENT = "<->"
    COMPATIBLE = "~"
    LESS = "<"  # this and the next compare two columns within each row
    AT_MOST = "<="
    UNIQUE = "unique"  # the left side has the columns, and the right side is empty

    @property
    def is_order(self) -> bool:
        """Whether this relates two sort orders, so that its rules come down to claims."""
        return self in (Relation.ORDERS, Relation.EQUIVALENT, Relation.COMPATIBLE)

    @property
    def is_comparison(self) -> bool:
        """Whether this compares two columns within each row."""
        return self in (Relation.LESS, Relation.AT_MOST)


@dataclass(frozen=True)
class Tolerance:
    """The violations that one rule may have, as a number of rows or as a percentage of those compared."""

    amount: Decimal
    is_percentage: bool

    def __str__(self) -> str:
        return f"{self.amount:f}" + ("%" if self.is_percentage else " row" if self.amount == 1 else " rows")

    def allowed(self, compared: int) -> int:
        """Return how many of so many rows may violate the rule."""
        return int(Fraction(self.amount) * compared / 100 if self.is_percentage else self.amount)


@dataclass(frozen=True)
class Within:
    """How far the right side of an order rule may step back: a number, or a length of time."""

    amount: Decimal
    unit: str | None = None  # a key of `SECONDS`, or None for a column of numbers

    def __str__(self) -> str:
        return f"{self.amount:f}" + (f" {self.unit}" + "s" * (self.amount != 1) if self.unit else "")

    @property
    def size(self) -> Decimal:
        """The amount, in seconds if it has a unit."""
        return Context(prec=MAX_PREC).multiply(self.amount, SECONDS[self.unit] if self.unit else 1)


@dataclass(frozen=True)
class Rule:
    """A rule relates two sort orders within each group of a context, compares two columns, or names a key."""

    context: tuple[str, ...]
    left: tuple[Item, ...]
    relation: Relation
    right: tuple[Item, ...]
    skip_nulls: bool = False
    tolerance: Tolerance | None = None
    within: Within | None = None  # only with `->` or `~`, and one column on the right

    def __str__(self) -> str:
        options = (f" within {self.within}" if self.within else "") + " skip nulls" * self.skip_nulls
        options += f" except {self.tolerance}" if self.tolerance else ""
        if self.relation == Relation.UNIQUE:
            return f"unique({side_text(self.left)}){options}"
        context = f"{{{name_list(self.context)}}}: " if self.context else ""
        return f"{context}{side_text(self.left)} {self.relation} {side_text(self.right)}{options}"

    @property
    def uses_row(self) -> bool:
        return any(item.column is None for item in self.left + self.right)

    def moves_nulls(self, null_order: str) -> bool:
        """Say whether some item has its own null order, which no claim can express."""
        return any(item.moves_nulls(null_order) for item in self.left + self.right)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the rule uses, each once."""
        listed = [item.column for item in self.left + self.right if item.column is not None]
        return list(dict.fromkeys([*self.context, *listed]))

    @property
    def ordered_columns(self) -> list[str]:
        """The columns whose order the rule depends on. Of the others it only asks which values are equal."""
        if not (self.left and self.right) and not self.within:
            return []
        return [item.column for item in self.left + self.right if item.column is not None]
