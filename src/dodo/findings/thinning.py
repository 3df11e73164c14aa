"""The supported facts repeat each other, so they are thinned to a short list.

Short and strict facts are considered first. One is kept if it does not follow from those before it, and it
either is strong or covers some column much better than they do. A fact's *coverage* of a column is its expected
violations, as a share of the rows that do not have the column's commonest value: about the chance that it would
notice a wrong value there. Each kept fact is counted against one of its columns, and no column gets over two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from dodo.evidence.measure import PER_VIOLATION, Evidence
from dodo.findings.facts import FEW_TYPOS, Fact
from dodo.findings.known_rules import KnownRules
from dodo.tables.ranked import Column, RankedTable

_PER_COLUMN = 2
_STRONG_COVERAGE = (
    0.25  # of each of its columns, with which a fact of up to three columns needs no other reason
)
_GAIN = 2  # any other must cover some column so many times as well as the facts before it
_LOOSE_COVERAGE, _LOOSE_GAIN = 0.5, 4
_FEW_NULLS = 0.05  # of the rows
_MOST_COMPOSITE_KEYS = 2
_PER_EXTRA_COLUMN = 0.7  # in the ranking


def thinned(
    table: RankedTable, evidence: Evidence, facts: Iterable[Fact], measured: Callable[[Fact], Fact | None]
) -> list[Fact]:
    """Return the short list, best first.

    `measured` gives a fact its exact violations just before it is kept, or returns None to drop it.
    """
    thinning, by_columns = _Thinning(table, evidence), defaultdict(list)
    for fact in sorted(facts, key=thinning.precedence):
        by_columns[fact.columns, fact.is_loose, bool(fact.key), bool(fact.below)].append(fact)
    for restatements in by_columns.values():
        thinning.consider(restatements, measured)
    return sorted(thinning.irredundant(), key=thinning.merit, reverse=True)


class _Thinning:
    def __init__(self, table: RankedTable, evidence: Evidence) -> None:
        self._table, self._varying_rows = table, evidence.varying_rows.tolist()
        self._names = table.names
        self._kept: list[Fact] = []
        self._known = KnownRules()
        self._coverages: dict[int, float] = defaultdict(float)
        self._counts: Counter[int] = Counter()

    def precedence(self, fact: Fact) -> tuple[Any, ...]:
        columns = self._table.columns
        return (
            fact.is_loose,
            not fact.key,
            len(fact.columns),
            fact.strength if len(fact.columns) < 3 else 0,
            -round(self._power(fact), 2),
            0 if fact.key else sum(label_rank(columns[column]) for column in fact.grouping),
            sorted(fact.columns),
            fact.grouping,
            -fact.strength,
            str(fact.body(self._names)),
        )

    def merit(self, fact: Fact) -> float:
        return self._power(fact) * _PER_EXTRA_COLUMN ** max(0, len(fact.columns) - 2)

    def _power(self, fact: Fact) -> float:
        """Return the share of the table's rows that a fact covers, less what its violations cost."""
        return (fact.expected - fact.violations * PER_VIOLATION * fact.is_loose) / self._table.rows

    def consider(self, restatements: list[Fact], measured: Callable[[Fact], Fact | None]) -> None:
        """Keep the best of some facts about the same columns. The others would catch the same bad rows."""
        for wanted in self._representatives(restatements):
            column = self._counted_column(wanted)
            if column is None or self._known.imply(wanted, self._usable_for(wanted)):
                continue
            if (fact := measured(wanted)) is None:
                continue
            self._kept.append(fact)
            self._known.add(fact)
            self._counts[column] += 1
            for column in () if fact.key else fact.columns:
                self._coverages[column] = max(self._coverages[column], self._coverage(fact, column))
        if self._kept and self._kept[-1].columns == restatements[0].columns:
            for fact in restatements:
                self._known.add(fact)

    def _representatives(self, restatements: list[Fact]) -> list[Fact]:
        if len(restatements[0].columns) < 3:
            return restatements
        orders = [fact for fact in restatements if fact.compatible]
        # A computed column usually stands after those that it is computed from.
        others = [fact for fact in restatements if not fact.compatible]
        return [
            *sorted(orders, key=lambda fact: fact.strength)[:1],
            *sorted(others, key=lambda one: (one.violations > 0, [-right for _, right in one.dependencies()]))[
                :1
            ],
        ]

    def _coverage(self, fact: Fact, column: int) -> float:
        return float(min(1.0, fact.expected / self._varying_rows[column]))

    def _counted_column(self, fact: Fact) -> int | None:
        """Return the column that a fact would be counted against, or None if no column needs it."""
        free = [column for column in sorted(fact.columns) if self._counts[column] < _PER_COLUMN]
        if fact.key:
            composite = sum(len(kept.key or ()) > 1 for kept in self._kept)
            if fact.is_loose or (len(fact.columns) > 1 and composite >= _MOST_COMPOSITE_KEYS):
                return None
        elif free:
            coverages = {column: self._coverage(fact, column) for column in fact.columns}
            if fact.is_loose:
                free = [
                    one
                    for one in free
                    if coverages[one] >= max(_LOOSE_COVERAGE, _LOOSE_GAIN * self._coverages[one])
                ]
            elif len(fact.columns) > 3 or min(coverages.values()) < _STRONG_COVERAGE:
                free = [
                    one
                    for one in free
                    if coverages[one] >= max(fact.least_coverage, _GAIN * self._coverages[one])
                ]
        return min(free, key=lambda column: (self._counts[column], self._coverages[column]), default=None)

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
