"""A validator decides claims, and has the caches that the tasks of a search share.

Tasks run side by side, so each cache is only appended to or replaced whole. A race can lose a shortcut and
nothing else.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from dodo.claims.claims import Claims, column_set, words_for
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.kernels.arrays import Array, BoolArray, Ranks, Words
from dodo.kernels.stop import StopFlag
from dodo.validation.partitions import Partition, PartitionCache
from dodo.validation.pool import Pool
from dodo.validation.row_scan import validate
from dodo.validation.verdicts import HOLDS, UNKNOWN, Verdicts

SAMPLED_ROWS = 64
_FIRST_SHARE = 64  # one row in so many is among the first rows
_LARGE_GROUP = 1024  # rows
_MOST_UNSHARED, _MOST_CLAIMS_SHARED = 64, 1 << 14  # since a local run never asks for news


class News(NamedTuple):
    """The violating pairs and proven claims that a validator passes to those on other nodes."""

    pairs: list[Array]
    proven: list[Claims]


class Validator:
    """Decides claims on a table of any length, with caches of about `memory` bytes.

    Its pool refutes what it can, and the rows decide the rest. The pool begins as a sample, and grows by each
    violation found.
    """

    def __init__(self, ranks: Ranks, classes: ColumnClasses, memory: int) -> None:
        self._ranks, self._classes = ranks, classes
        self.verdicts = Verdicts(words_for(classes.count), memory // 4)
        self._partitions = PartitionCache(ranks, memory // 2)
        sample = np.unique(np.linspace(0, len(ranks) - 1, SAMPLED_ROWS).astype(np.int32))
        self.learned: list[Array] = []  # pairs of rows, which are only ever appended to
        self._unshared_pairs: deque[Array] = deque(maxlen=_MOST_UNSHARED)
        self._unshared_claims: deque[Claims] = deque(maxlen=_MOST_UNSHARED)
        self._idle_tallies: list[Array] = []  # clearing a new one can take longer than a scan
        self._latest = Pool.of(ranks, classes.positions, sample), 0

    @property
    def pool(self) -> Pool:
        """Return a pool that has every pair that was learned before this call."""
        pool, taken = self._latest
        if news := self.learned[taken:]:
            pool = pool.extended(np.concatenate(news))
            self._latest = pool, taken + len(news)
        return pool

    def partition(self, column: SearchColumn | None) -> Partition:
        """Return the rows grouped by one column or by none."""
        return self._partitions.partition(() if column is None else (int(self._classes.positions[column]),))

    def first_rows(self, column: SearchColumn) -> Partition | None:
        """Return a small share of the rows grouped by a column, or None if its groups are small anyway."""
        rows = len(self._ranks)
        if 2 * self._classes.ties[column] <= _LARGE_GROUP * rows:
            return None
        position = int(self._classes.positions[column])
        return self._partitions.refined(Partition.whole(rows // _FIRST_SHARE), position)

    def holds_within(
        self, claims: Claims, column: SearchColumn | None, groups: Partition, stop: StopFlag
    ) -> BoolArray:
        """Test claims on some groups of a column that all their contexts have."""
        if not len(claims):
            return np.empty(0, bool)
        grouped = column_set([] if column is None else [column], self._classes.count)
        rest = Claims(claims.targets, claims.contexts & ~grouped)
        try:
            tally = self._idle_tallies.pop()
        except IndexError:
            tally = np.zeros(self._classes.distinct.max(), np.int32)
        holds, pairs = validate(self._ranks, self._classes, rest, groups, tally, stop)
        self._idle_tallies.append(tally)
        if len(pairs):
            self.learned.append(pairs)
            self._unshared_pairs.append(pairs)
        return holds

    def holds(self, claims: Claims, stop: StopFlag) -> BoolArray:
        """Say for each claim whether it holds on the whole table."""
        verdicts = self.verdicts.recall(claims)
        holds: Array = verdicts == HOLDS
        if len(unknown := np.flatnonzero(verdicts == UNKNOWN)):
            distinct, places = claims[unknown].distinct()
            holds[unknown] = self._decide(distinct, stop)[places]
        return holds

    def _decide(self, claims: Claims, stop: StopFlag) -> BoolArray:
        """Decide distinct claims that have no verdict yet, and remember the verdicts."""
        holds = self.pool.allows(claims)
        allowed = np.flatnonzero(holds)
        leading = _leading_columns(claims.contexts[allowed])
        for first in np.unique(leading).tolist():
            which, column = allowed[leading == first], None if first < 0 else first
            holds[which] = self.holds_within(claims[which], column, self.partition(column), stop)
        self.verdicts.remember(claims, holds)
        self._unshared_claims.append(claims[np.flatnonzero(holds)[:_MOST_CLAIMS_SHARED]])
        return holds

    def record_proven(self, claims: Claims) -> None:
        """Remember that claims hold on the whole table."""
        self.verdicts.remember(claims, True)
        self._unshared_claims.append(claims[np.arange(min(len(claims), _MOST_CLAIMS_SHARED))])  # a copy

    def news(self) -> News | None:
        """Return the latest pairs and proven claims that this validator has found since the last call."""
        news = News(_drained(self._unshared_pairs), _drained(self._unshared_claims))
        return news if any(news) else None

    def learn(self, news: News) -> None:
        """Take in the news of a validator of the same table."""
        self.learned += news.pairs
        for claims in news.proven:
            self.verdicts.remember(claims, True)


def _drained(unshared: deque[Any]) -> list[Any]:
    """Empty a queue to which other threads may append, and return what is not empty in it."""
    return [one for one in (unshared.popleft() for _ in range(len(unshared))) if len(one)]


def _leading_columns(contexts: Words) -> Array:
    """Return the first column of each context, or -1 for an empty one."""
    word = (contexts != 0).argmax(axis=1)
    bits = contexts[np.arange(len(contexts)), word]
    return np.where(bits == 0, -1, 64 * word + np.bitwise_count(~bits & (bits - np.uint64(1))))
