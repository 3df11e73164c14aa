"""This tells what follows from some facts. It does not try to be complete."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product

from dodo.findings.facts import Fact

Usable = Callable[[Fact], bool]


class KnownRules:
    """A growing set of facts, indexed by their columns."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self._determining: dict[int, list[Fact]] = defaultdict(list)  # the keys and dependencies on a column
        self._compatible: dict[int, dict[int, list[Fact]]] = defaultdict(dict)  # by the two sides, either way
        self._above: dict[int, list[Fact]] = defaultdict(list)  # comparisons, by their left side
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        for column in fact.columns if fact.right is None or fact.dependencies() else ():
            self._determining[column].append(fact)
        if fact.left is None or fact.right is None:
            return
        if fact.relation.is_comparison:
            self._above[fact.left].append(fact)
        else:
            self._compatible[fact.left].setdefault(fact.right, []).append(fact)
            self._compatible[fact.right].setdefault(fact.left, []).append(fact)

    def imply(self, fact: Fact, usable: Usable) -> bool:
        """Say whether a fact follows from those that are usable, taking them all as exact."""
        if fact.right is None:
            return self._determined(fact.columns, usable) is None
        if not fact.relation.is_order:
            return self._is_below(fact, usable)
        for determinant, dependent in fact.dependencies():
            if (
                determined := self._determined(determinant, usable)
            ) is not None and dependent not in determined:
                return False
        return fact.left is None or self._is_compatible(fact, fact.left, fact.right, usable)

    def _determined(self, columns: Iterable[int], usable: Usable) -> set[int] | None:
        """Return the columns that some columns determine, or None if those are a key and so determine all."""
        known, waiting = set(columns), list(columns)
        while waiting:
            for fact in filter(usable, self._determining[waiting.pop()]):
                if fact.right is None and fact.columns <= known:
                    return None
                for determinant, dependent in fact.dependencies():
                    if dependent not in known and determinant <= known:
                        known.add(dependent)
                        waiting.append(dependent)
        return known

    def _is_compatible(self, fact: Fact, left: int, right: int, usable: Usable) -> bool:
        """`a ~ b` holds if something that orders a is, or is compatible with, something that orders b."""
        fixed = self._determined(fact.context, usable)
        if fixed is None or left in fixed or right in fixed:
            return True

        def applies(known: Fact) -> bool:
            return fixed.issuperset(known.context) and usable(known)

        def ordering(column: int, descending: bool) -> set[tuple[int, bool]]:
            found, waiting = set(), [(column, descending)]
            while waiting:
                if (step := waiting.pop()) not in found:
                    found.add(step)
                    waiting += [
                        (known.left + known.right - step[0], step[1] != known.opposite)
                        for known in self._determining[step[0]]
                        if known.left is not None and known.right is not None
                        if any(dependent == step[0] for _, dependent in known.dependencies()) and applies(known)
                    ]
            return found

        return any(
            (one == other and one_turned == other_turned)
            or any(
                known.opposite == (one_turned != other_turned) and applies(known)
                for known in self._compatible[one].get(other, ())
            )
            for (one, one_turned), (other, other_turned) in product(
                ordering(left, False), ordering(right, fact.opposite)
            )
        )

    def _is_below(self, fact: Fact, usable: Usable) -> bool:
        """Follow chains of `<` and `<=` upwards. A `<` beside a chain of `<=` adds too little to be listed."""
        found, waiting = set(), [fact.left]
        while waiting and fact.right not in found:
            if (column := waiting.pop()) not in found and column is not None:
                found.add(column)
                waiting += [
                    known.right for known in self._above[column] if known.right not in found and usable(known)
                ]
        return fact.right in found
