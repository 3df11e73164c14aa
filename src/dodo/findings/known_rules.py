"""This tells what follows from the rules already shown. It is sound, and does not try to be complete."""

from collections import defaultdict

from dodo.findings.facts import Fact


class KnownRules:
    def __init__(self) -> None:
        self._in_context: list[Fact] = []
        self._ordered_by: dict[int, list[tuple[int, Fact]]] = defaultdict(list)
        self._orders: dict[int, list[int]] = defaultdict(list)
        self._compatible: dict[tuple[int, int, bool], list[set[int]]] = defaultdict(list)

    def add(self, fact: Fact) -> None:
        if fact.context:
            self._in_context.append(fact)
        if fact.left is not None:
            self._compatible[fact.left, fact.right, fact.opposite].append(set(fact.context))
            self._compatible[fact.right, fact.left, fact.opposite].append(set(fact.context))
        for source, goal in fact.arrows():
            if source is not None:
                self._ordered_by[goal].append((source, fact))
                self._orders[source] += [] if fact.context else [goal]

    def imply(self, fact: Fact) -> bool:
        if not all(goal in self._determined({*fact.context, source}) for source, goal in fact.arrows()):
            return False
        if fact.left is None:
            return True
        fixed = self._determined({*fact.context})
        rights = self._finer(fact.right, fact.opposite, fixed)
        return any(
            (left == right and left_turned == right_turned)
            or any(
                context <= fixed
                for context in self._compatible.get((left, right, left_turned != right_turned), ())
            )
            for left, left_turned in self._finer(fact.left, False, fixed)
            for right, right_turned in rights
        )

    def _determined(self, columns: set[int | None]) -> set[int | None]:
        known: set[int | None] = {None}
        new = columns | known
        while new:
            known |= new
            new = {goal for column in new if column is not None for goal in self._orders[column]}
            for fact in self._in_context:
                if known.issuperset(fact.context):
                    new.update(goal for source, goal in fact.arrows() if source in known)
            new -= known
        return known

    def _finer(self, column: int, turned: bool, fixed: set[int | None]) -> set[tuple[int, bool]]:
        """Return the column and those that order it where `fixed` are equal, each with its direction."""
        found, waiting = set(), [(column, turned)]
        while waiting:
            if (step := waiting.pop()) not in found:
                found.add(step)
                waiting += [
                    (source, step[1] != fact.opposite)
                    for source, fact in self._ordered_by[step[0]]
                    if fixed.issuperset(fact.context)
                ]
        return found
