"""The supported facts repeat each other, so they are thinned to a short list.

Short and strict facts are considered first. One is kept if it does not follow from those before it, and it
either is strong or guards some column much better than they do. A fact's *guard* of a column is its expected
violations, as a share of the rows that do not have the column's commonest value.
Each kept fact is charged to one of its columns, and no column takes
more than two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from dodo.evidence.measure import PER_VIOLATION, Evidence
from dodo.findings.facts import FEW_TYPOS, Fact
from dodo.findings.known_rules import KnownRules
from dodo.rules.rule import Relation
from dodo.tables.ranked import Column, RankedTable

_PER_COLUMN = 2
_STRONG_GUARD = 0.25  # of each of its columns, with which a fact of up to three columns needs no other reason
# Any other must guard some column at least so well, and so many times as well as the facts before it.
_LEAST_GUARD, _LEAST_COMPARISON_GUARD, _GAIN = 0.15, 0.05, 2
_LOOSE_GUARD, _LOOSE_GAIN = 0.5, 4
_FEW_NULLS = 0.05  # of the rows
_MOST_COMPOSITE_KEYS = 2
_PER_EXTRA_COLUMN = 0.7  # in the ranking
# Where facts are alike otherwise, the ones that say more go first.
_FIRST_SAID = (
    Relation.UNIQUE,
    Relation.EQUIVALENT,
    Relation.ORDERS,
    Relation.COMPATIBLE,
    Relation.LESS,
    Relation.AT_MOST,
)


def thinned(
    table: RankedTable, evidence: Evidence, facts: Iterable[Fact], measured: Callable[[Fact], Fact | None]
) -> list[Fact]:
    """Return the short list, best first.

    `measured` gives a fact its exact violations just before it is kept, or returns None to drop it.
    """
    thinning, by_columns = _Thinning(table, evidence), defaultdict(list)
    for fact in sorted(facts, key=thinning.precedence):
        by_columns[fact.columns, fact.is_loose, fact.relation.is_order, fact.right is None].append(fact)
    for restatements in by_columns.values():
        thinning.consider(restatements, measured)
    return sorted(thinning.irredundant(), key=thinning.merit, reverse=True)


class _Thinning:
    def __init__(self, table: RankedTable, evidence: Evidence) -> None:
        self._table, self._varying_rows = table, evidence.varying_rows.tolist()
        self._kept: list[Fact] = []
        self._known = KnownRules()
        self._guards: dict[int, float] = defaultdict(float)
        self._charges: Counter[int] = Counter()

    def precedence(self, fact: Fact) -> tuple[Any, ...]:
        columns = self._table.columns
        return (
            fact.is_loose,
            fact.right is not None,
            len(fact.columns),
            (_FIRST_SAID.index(fact.relation), fact.left is None) if len(fact.columns) < 3 else (),
            -round(self._power(fact), 2),
            sum(label_rank(columns[column]) for column in fact.context if fact.right is not None),
            sorted(fact.columns),
            (fact.context, str(fact.relation), fact.right, fact.opposite),
        )

    def merit(self, fact: Fact) -> float:
        return self._power(fact) * _PER_EXTRA_COLUMN ** max(0, len(fact.columns) - 2)

    def _power(self, fact: Fact) -> float:
        """Return the share of the table's rows that a fact guards, less what its violations cost."""
        return (fact.expected - fact.violations * PER_VIOLATION * fact.is_loose) / self._table.rows

    def consider(self, restatements: list[Fact], measured: Callable[[Fact], Fact | None]) -> None:
        """Keep the best of some facts about the same columns. The others would catch the same bad rows."""
        for wanted in self._representatives(restatements):
            column = self._charged_column(wanted)
            if column is None or self._known.imply(wanted, self._usable_for(wanted)):
                continue
            if (fact := measured(wanted)) is None:
                continue
            self._kept.append(fact)
            self._known.add(fact)
            self._charges[column] += 1
            for column in fact.columns if fact.right is not None else ():
                self._guards[column] = max(self._guards[column], self._guard(fact, column))
        if self._kept and self._kept[-1].columns == restatements[0].columns:
            for fact in restatements:
                self._known.add(fact)

    def _representatives(self, restatements: list[Fact]) -> list[Fact]:
        if len(restatements[0].columns) < 3:
            return restatements
        orders = [fact for fact in restatements if fact.left is not None]
        # A computed column usually stands after those that it is computed from.
        others = [fact for fact in restatements if fact.left is None]
        return [
            *sorted(orders, key=lambda fact: _FIRST_SAID.index(fact.relation))[:1],
            *sorted(others, key=lambda fact: (fact.violations > 0, -(fact.right or 0)))[:1],
        ]

    def _guard(self, fact: Fact, column: int) -> float:
        return float(min(1.0, fact.expected / self._varying_rows[column]))

    def _charged_column(self, fact: Fact) -> int | None:
        """Return the column for whose sake a fact would be kept, if there is one."""
        free = [column for column in sorted(fact.columns) if self._charges[column] < _PER_COLUMN]
        if fact.right is None:
            composite = sum(kept.right is None and len(kept.columns) > 1 for kept in self._kept)
            if fact.is_loose or (len(fact.columns) > 1 and composite >= _MOST_COMPOSITE_KEYS):
                return None
        elif free:
            guards = {column: self._guard(fact, column) for column in fact.columns}
            if fact.is_loose:
                free = [
                    one for one in free if guards[one] >= max(_LOOSE_GUARD, _LOOSE_GAIN * self._guards[one])
                ]
            elif len(fact.columns) > 3 or min(guards.values()) < _STRONG_GUARD:
                least = _LEAST_GUARD if fact.relation.is_order else _LEAST_COMPARISON_GUARD
                free = [one for one in free if guards[one] >= max(least, _GAIN * self._guards[one])]
        return min(free, key=lambda column: (self._charges[column], self._guards[column]), default=None)

    def _usable_for(self, fact: Fact) -> Callable[[Fact], bool]:
        """Return a test of whether another fact can help to replace this one.

        It must be about as strict, and must not leave out many rows, for their nulls, that this one compares.
        """
        rows, columns = self._table.rows, self._table.columns
        most_nulls = max(columns[column].nulls for column in fact.columns) + _FEW_NULLS * rows

        def usable(other: Fact) -> bool:
            return (
                other is not fact
                and (fact.is_loose or not other.is_loose)
                and (fact.violations > 0 or other.violations <= FEW_TYPOS)
                and all(columns[column].nulls <= most_nulls for column in other.columns)
            )

        return usable

    def irredundant(self) -> list[Fact]:
        """Return the kept facts less those that follow from later ones, such as the shortcuts of a chain."""
        known, dropped = KnownRules(self._kept), set[Fact]()
        for fact in reversed(self._kept):
            usable = self._usable_for(fact)
            if known.imply(fact, lambda other: other not in dropped and usable(other)):  # noqa: B023
                dropped.add(fact)
        return [fact for fact in self._kept if fact not in dropped]


def label_rank(column: Column) -> int:
    """Return 0 for a column of labels, 2 for one of measurements, and 1 for one that may be either."""
    return 0 if column.type in ("text", "category", "boolean") else 2 if column.type == "number" else 1
