"""The supported facts repeat each other, so they are thinned to a short list.

Conditions come first, then short and strict facts. One is kept if it follows from none before it, and it
either is strong or covers some column much better than they do. A fact's *coverage* of a column is its expected
violations, as a share of the rows that do not have the column's commonest value: about the chance that it would
notice a wrong value there. Each kept fact is counted against one of its columns, which may have two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Any

from dodo.evidence.measure import PER_VIOLATION, Evidence
from dodo.findings.all_rows import AllRows
from dodo.findings.facts import FEW_TYPOS, STRONG, Fact, Topic
from dodo.findings.known_rules import KnownRules
from dodo.findings.roles import is_time, label_rank

_PER_COLUMN = 2
_STRONG_COVERAGE = (
    0.25  # of each of its columns, with which a fact of up to three columns needs no other reason
)
_GAIN = 2  # any other must cover some column so many times as well as the facts before it
_LOOSE_COVERAGE, _LOOSE_GAIN = 0.5, 4
_PLAIN_COVERAGE, _PLAIN_EXPECTED = 0.05, 200
_FEW_NULLS = 0.05  # of the rows
_MOST_COMPOSITE_KEYS = 2
_PER_EXTRA_COLUMN = 0.7  # in the ranking


def thinned(
    all_rows: AllRows,
    evidence: Evidence,
    growth: int,
    facts: Collection[Fact],
    measured: Callable[[Fact], Fact | None],
) -> list[Fact]:
    """Return the short list, best first.

    The evidence is about one row in `growth`.
    `measured` gives a fact its exact violations just before it is kept, or returns None to drop it.
    """
    thinning, by_columns = _Thinning(all_rows, evidence, growth, facts), defaultdict(list)
    for fact in facts:
        if fact.is_condition:
            thinning.consider([fact], measured)
    for fact in sorted((fact for fact in facts if not fact.is_condition), key=thinning.precedence):
        by_columns[fact.columns, fact.is_loose, bool(fact.key), bool(fact.below)].append(fact)
    for restatements in by_columns.values():
        thinning.consider(restatements, measured)
    return sorted(thinning.irredundant(), key=thinning.merit, reverse=True)[: _PER_COLUMN * len(all_rows.nulls)]


class _Thinning:
    def __init__(self, all_rows: AllRows, evidence: Evidence, growth: int, facts: Collection[Fact]) -> None:
        self._table, self._rows, self._nulls = all_rows.table, all_rows.rows, all_rows.nulls
        self._names, self._varying_rows = self._table.names, (growth * evidence.varying_rows).tolist()
        self._is_sampled = growth > 1
        self._kept: list[Fact] = []
        self._conditions: list[Fact] = []
        self._dependencies = [fact for fact in facts if len(fact.columns) == 2 and fact.dependencies()]
        self._strictly_determined: set[int] = set()
        self._known = KnownRules()
        self._coverages: dict[int, float] = defaultdict(float)
        self._counts: Counter[int] = Counter()

    def precedence(self, fact: Fact) -> tuple[Any, ...]:
        columns = self._table.columns
        return (
            fact.is_loose + fact.is_dirty,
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
        return (fact.expected - fact.violations * PER_VIOLATION * fact.is_loose) / self._rows

    def consider(self, restatements: list[Fact], measured: Callable[[Fact], Fact | None]) -> None:
        """Keep the best of some facts about the same columns. The others would catch the same bad rows."""
        for wanted in self._representatives(restatements):
            column = self._counted_column(wanted)
            if column is None or any(condition.replaces(wanted) for condition in self._conditions):
                continue
            if self._known.imply(wanted, self._usable_for(wanted)):
                continue
            if (fact := measured(wanted)) is None:
                continue
            # A sample shows fewer violations than there are among rows that lie close together.
            if self._is_sampled and (column := self._counted_column(fact)) is None:
                continue
            self._kept.append(fact)
            if fact.is_condition:
                self._conditions.append(fact)
            if len(fact.columns) == 2 and not fact.is_loose:
                self._strictly_determined.update(dependent for _, dependent in fact.dependencies())
            self._known.add(fact)
            self._counts[column] += 1
            for column in () if fact.key else fact.guarded:
                self._coverages[column] = max(self._coverages[column], self._coverage(fact, column))
        if self._kept and self._kept[-1].columns == restatements[0].columns:
            for fact in restatements:
                self._known.add(fact)

    def _representatives(self, restatements: list[Fact]) -> list[Fact]:
        if len(restatements[0].columns) < 3:
            return restatements
        if restatements[0].is_loose:  # a form with far more violations is only roughly true
            least = min(fact.violations / fact.expected for fact in restatements)
            restatements = [fact for fact in restatements if fact.violations / fact.expected <= 2 * least]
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
        return float(min(1.0, fact.expected / max(1, self._varying_rows[column])))

    def _counted_column(self, fact: Fact) -> int | None:
        """Return the column that a fact would be counted against, or None if no column needs it."""
        free = [column for column in sorted(fact.columns) if self._counts[column] < _PER_COLUMN]
        if fact.key:
            needing = free if self._is_new_key(fact) else []
        elif fact.is_condition:
            needing = free
        elif fact.is_dirty and fact.expected < STRONG * self._rows:
            needing = []
        elif len(fact.columns) == 2 and fact.topic is Topic.DETERMINED:
            needing = self._needing_dependency(fact, free)
        else:
            needing = self._needing(fact, free)
        return min(needing, key=lambda column: (self._counts[column], self._coverages[column]), default=None)

    def _is_new_key(self, fact: Fact) -> bool:
        """A key of several columns is not new if it follows from another by dependencies, listed or not."""
        if fact.is_loose or len(fact.columns) == 1:
            return not fact.is_loose
        composite = [kept for kept in self._kept if len(kept.key or ()) > 1]
        if len(composite) >= _MOST_COMPOSITE_KEYS:
            return False
        return not composite or not KnownRules([*composite, *self._dependencies]).imply(fact, lambda _: True)

    def _needing(self, fact: Fact, free: list[int]) -> list[int]:
        """Return those of some columns that a fact covers well enough."""
        coverages = {column: self._coverage(fact, column) for column in fact.columns}
        if fact.is_dirty or (fact.is_loose and not fact.below):
            least, gain = _LOOSE_COVERAGE, _LOOSE_GAIN
        elif len(fact.columns) > 3 or min(coverages.values()) < _STRONG_COVERAGE:
            least, gain = fact.least_coverage, _GAIN
        else:
            return free
        return [one for one in free if coverages[one] >= max(least, gain * self._coverages[one])]

    def _needing_dependency(self, fact: Fact, free: list[int]) -> list[int]:
        """A plain `{a}: [] -> b` is kept however full its columns are, since it would leave a hole."""
        (((determinant,), dependent),) = fact.dependencies()
        columns, coverage = self._table.columns, self._coverage(fact, dependent)
        if label_rank(columns[determinant]) == 2:  # a measurement identifies a thing only by accident
            return self._needing(fact, free) if label_rank(columns[dependent]) and not fact.is_loose else []
        if fact.is_loose:
            is_plain = coverage >= _LOOSE_COVERAGE and dependent not in self._strictly_determined
        else:
            is_plain = coverage >= _PLAIN_COVERAGE and fact.expected >= _PLAIN_EXPECTED
        return [dependent] if is_plain else self._needing(fact, free)

    def _usable_for(self, fact: Fact) -> Callable[[Fact], bool]:
        """Return a test of whether another fact can help to replace this one.

        It must be about as strict, and must not leave out many rows, for their nulls, that this one compares.
        """
        most_nulls = max(self._nulls[column] for column in fact.columns) + _FEW_NULLS * self._rows

        def usable(other: Fact) -> bool:
            return (
                other is not fact
                and (fact.is_loose or not other.is_loose)
                and (fact.violations > 0 or other.violations <= FEW_TYPOS)
                and all(self._nulls[column] <= most_nulls for column in other.columns)
            )

        return usable

    def irredundant(self) -> list[Fact]:
        """Return the kept facts less those that follow from later ones, such as the shortcuts of a chain."""
        known, dropped = KnownRules(self._kept), set[Fact]()
        for fact in reversed(self._kept):
            # A thing and its time are the key that people mean, whatever else implies it.
            if len(fact.key or ()) > 1 and any(is_time(self._table.columns[one]) for one in fact.columns):
                continue
            usable = self._usable_for(fact)
            if known.imply(fact, lambda other: other not in dropped and usable(other)):  # noqa: B023
                dropped.add(fact)
        return [fact for fact in self._kept if fact not in dropped]
