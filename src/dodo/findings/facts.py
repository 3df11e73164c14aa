"""The shortest results become small objects here, called facts, and two facts can fold into one rule.

Facts are about the search's columns, so each stands for all the columns that sort or group alike.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from dodo.claims.column_classes import ColumnClasses
from dodo.claims.column_sets import members_of, pack_sets
from dodo.claims.targets import FIXED, OPPOSITE, target_fields
from dodo.results.from_ledger import OutcomeChunk
from dodo.results.result_set import ResultSet
from dodo.rules.rule import Relation

_FACTS = 6000
_SHORTEST_FACTS = 200_000  # those with up to one column of context make up the orders, and get more room


@dataclass(frozen=True)
class Fact:
    """A rule with at most one column on the left and one on the right."""

    context: tuple[int, ...]
    left: int | None
    relation: Relation
    right: int
    opposite: bool = False
    violations: int = 0

    def arrows(self) -> list[tuple[int | None, int]]:
        """Return each pair of sides in which the first determines the second."""
        if self.relation == Relation.COMPATIBLE:
            return []
        if self.relation == Relation.EQUIVALENT and self.left is not None:
            return [(self.left, self.right), (self.right, self.left)]
        return [(self.left, self.right)]


def shortest_facts(results: ResultSet, classes: ColumnClasses) -> tuple[list[Fact], bool]:
    """Return the shortest results, and whether those are all."""
    facts: list[Fact] = []
    longer = 0
    for fact in _facts(results, classes):
        longer += len(fact.context) > 1
        if longer > _FACTS or len(facts) > _SHORTEST_FACTS:
            return facts, False
        facts.append(fact)
    return facts, True


def _facts(results: ResultSet, classes: ColumnClasses) -> Iterator[Fact]:
    keys = pack_sets(classes.keys[None])
    for chunk in results.chunks:
        assert isinstance(chunk, OutcomeChunk)
        claims, violations = chunk.claims(classes), chunk.violations()
        if chunk.smallest_context == 1:  # a key determines everything, in however many words
            telling = np.all(claims.contexts & keys == 0, axis=1)
            claims, violations = claims[telling], violations[telling]
        for target, context, count in zip(claims.targets, claims.contexts, map(int, violations), strict=True):
            left, right, relation = target_fields(int(target))
            members = tuple(members_of(context))
            if relation != FIXED:
                yield Fact(members, left, Relation.COMPATIBLE, right, relation == OPPOSITE, count)
            elif members == (right,):
                for other in sorted(
                    {int(classes.of_position[p]) for p in classes.equal_groups[right]} - {right}
                ):
                    yield Fact(members, None, Relation.ORDERS, other)
                    yield Fact((other,), None, Relation.ORDERS, right)
            else:
                yield Fact(members, None, Relation.ORDERS, right, violations=count)


class Folding:
    def __init__(self, facts: Iterable[Fact], classes: ColumnClasses) -> None:
        self._classes = classes
        self._determined = {(fact.context, fact.right) for fact in facts if fact.left is None}

    def folds(self, fact: Fact) -> list[Fact]:
        """Return `a ~ b` as each of `a <-> b` and `a -> b` that is known to hold, the strongest first."""
        if fact.left is None:
            return [fact]
        forward, backward = (
            self._determines(fact, fact.left, fact.right),
            self._determines(fact, fact.right, fact.left),
        )
        return [
            *[replace(fact, relation=Relation.EQUIVALENT)] * (forward and backward),
            *[replace(fact, relation=Relation.ORDERS)] * forward,
            *[replace(fact, left=fact.right, relation=Relation.ORDERS, right=fact.left)] * backward,
            fact,
        ]

    def _determines(self, fact: Fact, one: int, other: int) -> bool:
        one, other = int(self._classes.stand_ins[one]), int(self._classes.stand_ins[other])
        parts = (
            part for size in range(min(len(fact.context), 4) + 1) for part in combinations(fact.context, size)
        )
        return (
            one == other
            or bool(self._classes.keys[one])
            or any((tuple(sorted((*part, one))), other) in self._determined for part in parts)
        )
