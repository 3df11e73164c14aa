"""A *suspect* is a cell that is probably wrong.

A rule that doubts a row blames one of its columns: that which the greatest share of the rules about it doubt
in this row. So a wrong total breaks every sum that it is in, while each of its terms is confirmed elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dodo.findings.conditions.counters import CounterFact
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.facts import OrderFact
from dodo.findings.short_list import Laws
from dodo.findings.votes import Reason, Vote, votes
from dodo.kernels.arrays import Int32Array
from dodo.tables.doubts import doubted_columns
from dodo.tables.ranked import RankedTable, stray_rows

_STRAY_REPEATS = 3  # a text that comes more often stands for a missing value


@dataclass(frozen=True, slots=True)
class Blame:
    """One rule's reason to suspect a cell."""

    vote: Vote
    rivals: tuple[int, ...]  # the other columns of its row that are as likely to be wrong


@dataclass(frozen=True, slots=True)
class Suspect:
    row: int
    position: int
    blames: list[Blame]  # none for a cell that only keeps its column from having a type

    @property
    def rivals(self) -> tuple[int, ...]:
        return min((one.rivals for one in self.blames), key=len, default=())

    def majority(self) -> tuple[Vote, int] | None:
        """Return the dependency with the most rows for another value, and the cell's entry in `counts`."""
        found = [
            (vote, int(np.searchsorted(vote.counts.rows, self.row)))
            for vote in (one.vote for one in self.blames)
            if vote.counts and isinstance(vote.fact, OrderFact) and vote.fact.right == self.position
        ]

        def weight(one: tuple[Vote, int]) -> tuple[bool, bool, int]:
            vote, entry = one
            assert vote.counts
            return not vote.counts.is_tie[entry], bool(vote.fact.grouping), vote.counts.most[entry]

        return max(found, key=weight, default=None)

    def likely(self, values: ColumnValues) -> str | None:
        """Return the value that the cell should have, as text, if the rules give one."""
        table = values.table
        if self.rivals:
            return None
        if found := self.majority():
            counts, entry = found[0].counts, found[1]
            assert counts
            return None if counts.is_tie[entry] else cell_text(table, counts.example[entry], self.position)
        for vote in (one.vote for one in self.blames if self.position in one.vote.likely):
            if np.isfinite(value := vote.likely[self.position][np.searchsorted(vote.rows, self.row)]):
                places = max(0, -int(values.unit(self.position).as_tuple().exponent))
                return f"{value + 0:.{places}f}"
        return None

    @property
    def broken_counter(self) -> str | None:
        """The rule of a counter that points at the cell."""
        return next((one.vote.rule for one in self.blames if isinstance(one.vote.fact, CounterFact)), None)


def cell_text(table: RankedTable, row: int, position: int) -> str | None:
    """Return a cell as the source has it, or None for null and for a value that was not kept."""
    return None if table.values[position] is None else table.value(position, int(table.ranks[row, position]))


def suspects_in(laws: Laws) -> list[Suspect]:
    """Return the suspects, in the order of the table's cells."""
    table, cast = laws.table, votes(laws)
    rows = np.unique(np.concatenate([np.empty(0, np.int64), *(vote.rows for vote in cast)]))
    against: dict[int, Int32Array] = defaultdict(lambda: np.zeros(len(rows), np.int32))
    confirming: dict[int, Int32Array] = defaultdict(lambda: np.zeros(len(rows), np.int32))
    for vote in cast:
        for position in vote.reasons if len(vote.rows) else ():
            against[position][np.searchsorted(rows, vote.rows)] += 1
        if vote.confirmed is not None:
            for position in vote.fact.guarded:
                confirming[position] += vote.confirmed[rows]

    blames: dict[tuple[int, int], list[Blame]] = {cell: [] for cell in _stray_cells(table)}
    for vote in (vote for vote in cast if len(vote.rows)):
        # Of columns that tie, a formula's result is named, and otherwise the last.
        first = vote.fact.terms[0] if isinstance(vote.fact, FormulaFact) else None
        positions, at = (
            sorted(vote.reasons, key=lambda one: (one != first, -one)),
            np.searchsorted(rows, vote.rows),
        )
        is_best = np.ones((len(positions), len(at)), bool)
        reasons, doubts = (
            np.array(one) for one in zip(*((vote.reasons[p], against[p][at]) for p in positions), strict=True)
        )
        shares = doubts / (doubts + np.array([confirming[one][at] for one in positions]))
        for measure in (reasons == Reason.CERTAIN, shares, doubts, reasons):
            is_best &= measure == np.where(is_best, measure, 0).max(axis=0)
        for row, marks in zip(vote.rows.tolist(), is_best.T.tolist(), strict=True):
            blamed, *rivals = (one for one, mark in zip(positions, marks, strict=True) if mark)
            blames.setdefault((row, blamed), []).append(Blame(vote, (*rivals,)))
    return [Suspect(*cell, blames[cell]) for cell in sorted(blames)]


def _stray_cells(table: RankedTable) -> Iterator[tuple[int, int]]:
    for name in doubted_columns(table.doubts):
        position, rows = table.positions[name], stray_rows(table, name)
        ranks = table.ranks[rows, position]
        yield from ((row, position) for row in rows[np.bincount(ranks)[ranks] <= _STRAY_REPEATS].tolist())
