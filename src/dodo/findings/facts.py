"""A fact is a candidate for the short list: a supported rule that names its columns by position.

Each sort of fact says what it states. `known_rules.py` reasons from that, and `thinning.py` weighs it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import ClassVar, Self

from dodo.claims.claims import FIXED, OPPOSITE, SAME, fixed_target, target_fields, target_of
from dodo.evidence.measure import Context
from dodo.kinds.comparison import Comparison
from dodo.kinds.kind import Kind
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.kinds.unique import Unique
from dodo.notation.items import Item

_TYPOS = 500  # expected violations for each real one, from which a rule is as good as exact
_DIRT = 100  # and below which it is dirty
FEW_TYPOS = 3
STRONG = 0.25  # of the rows: a dirty rule must expect so many violations


class Topic(Enum):
    """The headings under which reports list rules."""

    KEYS = "Keys: no two rows share a value"
    ALIKE = "Columns that sort alike"
    ORDERS = "Which column orders which: sorted by the left is sorted by the right"
    COMPATIBLE = "Columns that never disagree: one order suits both"
    DETERMINED = "Rows that agree on the {context} agree on the last column too"
    IN_GROUPS = "Orders among the rows that agree on the {context}"
    WITHIN_ROWS = "What holds within each row"
    CONDITIONS = "Conditions"


@dataclass(frozen=True, kw_only=True)
class Fact(ABC):
    violations: int = 0
    expected: int = 0  # violations, if one of its parts did not matter

    least_coverage: ClassVar[float] = 0.15  # of some column, below which it is too weak to list
    is_condition: ClassVar[bool] = False
    is_guard: ClassVar[bool] = False  # a rule about nulls or signs, which has no evidence of its own

    @property
    @abstractmethod
    def columns(self) -> frozenset[int]: ...

    @property
    @abstractmethod
    def topic(self) -> Topic: ...

    @property
    @abstractmethod
    def strength(self) -> int:
        """Its place among facts about the same columns, where 0 says the most."""

    @abstractmethod
    def body(self, names: Sequence[str]) -> Kind:
        """Write it as the body of a rule, given the table's names."""

    @property
    def guarded(self) -> frozenset[int]:
        """The columns in which it would notice a wrong value."""
        return self.columns

    @property
    def grouping(self) -> Context:
        """The columns by which it groups the rows."""
        return ()

    @property
    def key(self) -> frozenset[int] | None:
        """The columns on which it says that no two rows agree."""
        return None

    def dependencies(self) -> list[tuple[frozenset[int], int]]:
        """Return the functional dependencies that it states, each as its determinant and its dependent."""
        return []

    @property
    def compatible(self) -> tuple[int, int, bool] | None:
        """Two columns that it says keep one order within its groups, and whether they run opposite ways."""
        return None

    @property
    def below(self) -> tuple[int, int] | None:
        """Two columns of which it says that the first never exceeds the second."""
        return None

    @property
    def implied(self) -> tuple["Fact", ...]:
        """Simpler facts that follow from it."""
        return ()

    def replaces(self, other: "Fact") -> bool:
        """Say whether another fact is only a fragment of this one, or another form of it."""
        return False

    def grown(self, growth: float) -> Self:
        """Estimate its counts in a table that has so many times the rows on which it was measured."""
        return replace(self, violations=round(self.violations * growth), expected=int(self.expected * growth))

    @property
    def is_loose(self) -> bool:
        """Whether it has more violations than a few typos would explain."""
        return self.is_dirty or self.violations > max(FEW_TYPOS, self.expected // _TYPOS)

    @property
    def is_dirty(self) -> bool:
        """Whether it has so many violations that it may be a mere tendency."""
        return self.violations > max(1, self.expected // _DIRT)


@dataclass(frozen=True)
class KeyFact(Fact):
    """`unique(context)`."""

    context: Context
    topic, strength = Topic.KEYS, 0

    @cached_property
    def columns(self) -> frozenset[int]:
        return frozenset(self.context)

    @property
    def grouping(self) -> Context:
        return self.context

    @property
    def key(self) -> frozenset[int]:
        return self.columns

    def body(self, names: Sequence[str]) -> Kind:
        return Unique(tuple(names[column] for column in sorted(self.context)))


@dataclass(frozen=True)
class OrderFact(Fact):
    """An order rule with at most one column on each side. `[] -> right` has no left column."""

    context: Context
    left: int | None
    relation: Relation
    right: int
    opposite: bool = False

    @classmethod
    def of_claim(cls, context: Context, target: int, violations: int, expected: int) -> "OrderFact":
        left, right, relation = target_fields(target)
        if relation == FIXED:
            return cls(context, None, Relation.ORDERS, right, violations=violations, expected=expected)
        opposite = relation == OPPOSITE
        return cls(
            context, left, Relation.COMPATIBLE, right, opposite, violations=violations, expected=expected
        )

    @property
    def target(self) -> int:
        """Its target, if it is a claim."""
        if self.left is None:
            return int(fixed_target(self.right))
        return int(target_of(self.left, self.right, OPPOSITE if self.opposite else SAME))

    @cached_property
    def columns(self) -> frozenset[int]:
        return frozenset(column for column in (*self.context, self.left, self.right) if column is not None)

    @property
    def topic(self) -> Topic:
        if self.context:
            return Topic.DETERMINED if self.left is None else Topic.IN_GROUPS
        return {Relation.EQUIVALENT: Topic.ALIKE, Relation.ORDERS: Topic.ORDERS}.get(
            self.relation, Topic.COMPATIBLE
        )

    @property
    def strength(self) -> int:
        return 3 if self.left is None else {Relation.EQUIVALENT: 1, Relation.ORDERS: 2}.get(self.relation, 4)

    @property
    def grouping(self) -> Context:
        return self.context

    def dependencies(self) -> list[tuple[frozenset[int], int]]:
        dependents: dict[Relation, list[int | None]] = {
            Relation.ORDERS: [self.right],
            Relation.EQUIVALENT: [self.right, self.left],
        }
        return [(self.columns - {one}, one) for one in dependents.get(self.relation, ()) if one is not None]

    @property
    def compatible(self) -> tuple[int, int, bool] | None:
        return None if self.left is None else (self.left, self.right, self.opposite)

    def body(self, names: Sequence[str]) -> Kind:
        context = tuple(names[column] for column in sorted(self.context))
        left = () if self.left is None else (Item(names[self.left]),)
        return Order(context, left, self.relation, (Item(names[self.right], self.opposite),))


@dataclass(frozen=True)
class ComparisonFact(Fact):
    """`left <= right`, or `left < right`."""

    left: int
    right: int
    is_strict: bool
    topic, least_coverage = Topic.WITHIN_ROWS, 0.05

    @cached_property
    def columns(self) -> frozenset[int]:
        return frozenset((self.left, self.right))

    @property
    def strength(self) -> int:
        return 5 if self.is_strict else 6

    @property
    def below(self) -> tuple[int, int]:
        return self.left, self.right

    def body(self, names: Sequence[str]) -> Kind:
        return Comparison(names[self.left], names[self.right], self.is_strict)
