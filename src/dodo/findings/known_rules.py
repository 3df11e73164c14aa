"""Works out what follows from some facts. It does not try to be complete."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product

from dodo.findings.facts import Fact

Usable = Callable[[Fact], bool]


class KnownRules:
    """A growing set of facts, indexed by their columns."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self._determining: dict[int, list[Fact]] = defaultdict(list)  # the keys and dependencies on a column
        self._compatible: dict[int, dict[int, list[tuple[bool, Fact]]]] = defaultdict(dict)  # by both sides
        self._above: dict[int, list[tuple[int, Fact]]] = defaultdict(list)  # by the lower column
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        for implied in fact.implied:
            self.add(implied)
        for column in fact.columns if fact.key or fact.dependencies() else ():
            self._determining[column].append(fact)
        if fact.below:
            self._above[fact.below[0]].append((fact.below[1], fact))
        if fact.compatible:
            left, right, opposite = fact.compatible
            self._compatible[left].setdefault(right, []).append((opposite, fact))
            self._compatible[right].setdefault(left, []).append((opposite, fact))

    def imply(self, fact: Fact, usable: Usable) -> bool:
        """Say whether all that a fact states follows from those that are usable, taking them as exact."""
        if not (fact.key or fact.below or fact.compatible or fact.dependencies()):
            return False
        for determinant, dependent in fact.dependencies():
            determined = self._determined(determinant, usable)
            if determined is not None and dependent not in determined:
                return False
        return (
            (not fact.key or self._determined(fact.key, usable) is None)
            and (not fact.below or self._is_below(*fact.below, usable))
            and (not fact.compatible or self._is_compatible(fact.grouping, *fact.compatible, usable))
        )

    def _determined(self, columns: Iterable[int], usable: Usable) -> set[int] | None:
        """Return the columns that some columns determine, or None if those are a key and so determine all."""
        known, waiting = set(columns), list(columns)
        while waiting:
            for fact in filter(usable, self._determining[waiting.pop()]):
                if fact.key and fact.key <= known:
                    return None
                for determinant, dependent in fact.dependencies():
                    if dependent not in known and determinant <= known:
                        known.add(dependent)
                        waiting.append(dependent)
        return known

    def _is_compatible(
        self, context: Iterable[int], left: int, right: int, opposite: bool, usable: Usable
    ) -> bool:
        """`a ~ b` holds if something that orders a is, or is compatible with, something that orders b."""
        fixed = self._determined(context, usable)
        if fixed is None or left in fixed or right in fixed:
            return True

        def applies(known: Fact) -> bool:
            return fixed.issuperset(known.grouping) and usable(known)

        def ordering(column: int, descending: bool) -> set[tuple[int, bool]]:
            found, waiting = set(), [(column, descending)]
            while waiting:
                if (step := waiting.pop()) not in found:
                    found.add(step)
                    waiting += [
                        (pair[0] + pair[1] - step[0], step[1] != pair[2])
                        for known in self._determining[step[0]]
                        if (pair := known.compatible)
                        if any(dependent == step[0] for _, dependent in known.dependencies()) and applies(known)
                    ]
            return found

        return any(
            (one == other and one_turned == other_turned)
            or any(
                turned == (one_turned != other_turned) and applies(known)
                for turned, known in self._compatible[one].get(other, ())
            )
            for (one, one_turned), (other, other_turned) in product(
                ordering(left, False), ordering(right, opposite)
            )
        )

    def _is_below(self, lower: int, upper: int, usable: Usable) -> bool:
        """Follow chains of `<` and `<=` upwards. A `<` beside a chain of `<=` adds too little to be listed."""
        found, waiting = set(), [lower]
        while waiting and upper not in found:
            if (column := waiting.pop()) not in found:
                found.add(column)
                waiting += [
                    above for above, known in self._above[column] if above not in found and usable(known)
                ]
        return upper in found
