"""`a ~ b` and `{a}: [] -> b` fold into the one rule `a -> b`, and both directions into `a <-> b`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from dodo.findings.facts import KeyFact, OrderFact
from dodo.kinds.order.sides import Relation


class Folding:
    """Folds facts of the form `a ~ b` with the dependencies and the keys that were found."""

    def __init__(self, orders: Iterable[OrderFact], keys: Iterable[KeyFact], stand_ins: Sequence[int]) -> None:
        """`stand_ins` maps the columns that group the rows alike to one of them."""

        def determinant(fact: OrderFact | KeyFact) -> frozenset[int]:
            return frozenset(stand_ins[column] for column in fact.context)

        self._stand_ins = stand_ins
        self._keys = {determinant(key) for key in keys if not key.violations}
        self._dependencies = {
            (determinant(one), stand_ins[one.right]): one for one in orders if one.left is None
        }

    def folded(self, fact: OrderFact) -> OrderFact:
        """Return the strongest form of a claim. Its violations are only a lower bound, unless they are 0."""
        if fact.left is None:
            return fact
        forward, backward = self._part(fact, fact.left, fact.right), self._part(fact, fact.right, fact.left)
        parts = [part for part in (fact, forward, backward) if part is not None]
        # Whatever would violate `~` would violate the folded rule too, so its evidence carries over.
        both = replace(fact, violations=max(part.violations for part in parts))
        if forward and backward:
            return replace(both, relation=Relation.EQUIVALENT)
        if backward:
            return replace(both, left=fact.right, relation=Relation.ORDERS, right=fact.left)
        return replace(both, relation=Relation.ORDERS) if forward else fact

    def _part(self, fact: OrderFact, one: int, other: int) -> OrderFact | None:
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
        found = [
            part
            for part in found
            if not part.is_loose or (fact.is_loose and part.violations <= 2 * fact.violations)
        ]
        return min(found, key=lambda part: part.violations, default=None)
