"""This tells what follows from some facts. It does not try to be complete."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from dodo.findings.facts import Fact

Usable = Callable[[Fact], bool]


class KnownRules:
    """A growing set of facts, indexed by their columns."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self._about: dict[int, list[Fact]] = defaultdict(list)
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        for column in fact.columns:
            self._about[column].append(fact)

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
            for fact in filter(usable, self._about[waiting.pop()]):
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

        def neighbours(column: int) -> Iterator[tuple[Fact, int]]:
            for known in self._about[column]:
                is_side = known.left is not None and column in (known.left, known.right)
                if is_side and known.relation.is_order and fixed.issuperset(known.context) and usable(known):
                    yield known, (known.left or 0) + (known.right or 0) - column

        def ordering(column: int, descending: bool) -> set[tuple[int, bool]]:
            found, waiting = set(), [(column, descending)]
            while waiting:
                if (step := waiting.pop()) not in found:
                    found.add(step)
                    waiting += [
                        (other, step[1] != known.opposite)
                        for known, other in neighbours(step[0])
                        if any(dependent == step[0] for _, dependent in known.dependencies())
                    ]
            return found

        rights = ordering(right, fact.opposite)
        return any(
            (column, descending) in rights
            or any((other, descending != known.opposite) in rights for known, other in neighbours(column))
            for column, descending in ordering(left, False)
        )

    def _is_below(self, fact: Fact, usable: Usable) -> bool:
        """Follow chains of `<` and `<=` upwards. A `<` beside a chain of `<=` adds too little to be listed."""
        found, waiting = set(), [fact.left]
        while waiting:
            if (column := waiting.pop()) not in found and column is not None:
                found.add(column)
                above = (
                    known
                    for known in self._about[column]
                    if known.left == column and not known.relation.is_order
                )
                waiting += [known.right for known in filter(usable, above)]
        return fact.right in found
