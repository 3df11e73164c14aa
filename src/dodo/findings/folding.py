"""`a ~ b` and `{a}: [] -> b` fold into the one rule `a -> b`, and both directions into `a <-> b`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from dodo.findings.facts import Fact
from dodo.rules.rule import Relation


class Folding:
    """This folds facts with the dependencies and keys among some facts."""

    def __init__(self, facts: Iterable[Fact], stand_ins: Sequence[int]) -> None:
        """`stand_ins` maps the columns that group the rows alike to one of them."""
        self._stand_ins = stand_ins
        self._keys: set[frozenset[int]] = set()
        self._dependencies: dict[tuple[frozenset[int], int], Fact] = {}
        for fact in facts:
            determinant = frozenset(stand_ins[column] for column in fact.context)
            if fact.right is None and not fact.violations:
                self._keys.add(determinant)
            elif fact.right is not None and fact.left is None:
                self._dependencies[determinant, stand_ins[fact.right]] = fact

    def folded(self, fact: Fact) -> Fact:
        """Return the strongest form of a fact. Its violations are only a lower bound, unless they are 0."""
        if fact.relation != Relation.COMPATIBLE:
            return fact
        assert fact.left is not None and fact.right is not None
        forward, backward = self._part(fact, fact.left, fact.right), self._part(fact, fact.right, fact.left)
        parts = [part for part in (fact, forward, backward) if part is not None]
        violations = max(part.violations for part in parts)
        # Whatever would violate `~` would violate the folded rule too, so its evidence carries over.
        both = replace(fact, violations=violations)
        if forward and backward:
            return replace(both, relation=Relation.EQUIVALENT)
        if backward:
            return replace(both, left=fact.right, relation=Relation.ORDERS, right=fact.left)
        return replace(both, relation=Relation.ORDERS) if forward else fact

    def _part(self, fact: Fact, one: int, other: int) -> Fact | None:
        """Return the best fact by which one side determines the other within the context, if there is one."""
        one, other = self._stand_ins[one], self._stand_ins[other]
        context = [self._stand_ins[column] for column in fact.context]
        found = []
        for rest in (rest for size in range(len(context) + 1) for rest in combinations(context, size)):
            determinant = frozenset((*rest, one))
            if determinant in self._keys:
                return replace(fact, violations=0)
            if part := self._dependencies.get((determinant, other)):
                found.append(part)
        # A strict rule is worth more than a shorter list.
        found = [part for part in found if fact.is_loose or not part.is_loose]
        return min(found, key=lambda part: part.violations, default=None)
