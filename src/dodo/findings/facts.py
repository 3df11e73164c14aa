"""A fact is a supported rule with at most one column on each side, which names its columns by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dodo.claims.claims import FIXED, OPPOSITE, SAME, fixed_target, target_fields, target_of
from dodo.evidence.measure import Context
from dodo.notation.items import Item
from dodo.rules.rule import Relation, Rule

_TYPOS = 500  # expected violations for each real one, from which a rule is as good as exact
FEW_TYPOS = 3


@dataclass(frozen=True)
class Fact:
    """A key has its columns as its context, and `[] -> b` has no left column."""

    context: Context
    left: int | None
    relation: Relation
    right: int | None
    opposite: bool = False
    violations: int = 0
    expected: int = 0

    @classmethod
    def of_claim(cls, context: Context, target: int, violations: int, expected: int) -> "Fact":
        left, right, relation = target_fields(target)
        if relation == FIXED:
            return cls(context, None, Relation.ORDERS, right, False, violations, expected)
        return cls(context, left, Relation.COMPATIBLE, right, relation == OPPOSITE, violations, expected)

    @classmethod
    def of_key(cls, columns: Context, violations: int, expected: int) -> "Fact":
        return cls(columns, None, Relation.UNIQUE, None, False, violations, expected)

    @cached_property
    def columns(self) -> frozenset[int]:
        return frozenset(column for column in (*self.context, self.left, self.right) if column is not None)

    @property
    def target(self) -> int:
        """The target of a fact that is a claim."""
        if self.left is None:
            return int(fixed_target(self.right))
        return int(target_of(self.left, self.right, OPPOSITE if self.opposite else SAME))

    def dependencies(self) -> list[tuple[frozenset[int], int]]:
        """Return the functional dependencies that this states, each as its determinant and its dependent."""
        if self.relation not in (Relation.ORDERS, Relation.EQUIVALENT):
            return []
        dependents = [self.right, self.left] if self.relation == Relation.EQUIVALENT else [self.right]
        return [(self.columns - {column}, column) for column in dependents if column is not None]

    @property
    def is_loose(self) -> bool:
        """Whether it has more violations than a few typos would explain."""
        return self.violations > max(FEW_TYPOS, self.expected // _TYPOS)

    def rule(self, names: Sequence[str]) -> Rule:
        context = tuple(names[column] for column in sorted(self.context))
        if self.right is None:
            return Rule((), tuple(map(Item, context)), self.relation, ())
        left = () if self.left is None else (Item(names[self.left]),)
        return Rule(context, left, self.relation, (Item(names[self.right], self.opposite),))
