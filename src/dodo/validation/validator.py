"""Deciding claims, with the caches that the tasks of a search share.

Tasks run side by side, so each cache is only appended to or replaced whole. A race can lose a shortcut and
nothing else.
"""

import numpy as np

from dodo.claims.claims import Claims, column_set, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.validation.partitions import Partition
from dodo.validation.pool import Pool
from dodo.validation.row_scan import validate
from dodo.validation.verdicts import HOLDS, UNKNOWN, Verdicts

SAMPLED_ROWS = 64


class Validator:
    """For any table: the pool is a sample that grows by each violation found, and the rows decide."""

    def __init__(self, ranks: Array, columns: ColumnClasses, memory: int) -> None:
        self._ranks, self._columns = ranks, columns
        self.verdicts = Verdicts(words_for(columns.count), memory // 4)
        self._partitions: dict[int, Partition] = {}
        self._partition_memory = memory // 2
        sample = np.unique(np.linspace(0, len(ranks) - 1, SAMPLED_ROWS).astype(np.int32))
        self._learned: list[Array] = []
        self._latest = Pool.of(ranks, columns.positions, sample), 0

    @property
    def pool(self) -> Pool:
        """It has every pair that was learned before this call."""
        pool, taken = self._latest
        if news := self._learned[taken:]:
            pool = pool.extended(np.concatenate(news))
            self._latest = pool, taken + len(news)
        return pool

    def partition(self, column: int | None) -> Partition:
        if column is None:
            return Partition.whole(len(self._ranks))
        partition = self._partitions.get(column)
        if partition is None:
            position, distinct = int(self._columns.positions[column]), self._columns.distinct[column]
            partition = Partition.whole(len(self._ranks)).refined(self._ranks, position, distinct)
            kept = [*self._partitions.items(), (column, partition)]
            while sum(other.nbytes for _, other in kept) > self._partition_memory:
                del kept[0]
            self._partitions = dict(kept)
        return partition

    def holds_within(self, claims: Claims, column: int | None, groups: Partition, stop: StopFlag) -> Array:
        """Test claims on some groups of a column that all their contexts have."""
        if not len(claims):
            return np.empty(0, bool)
        grouped = column_set([] if column is None else [column], self._columns.count)
        rest = Claims(claims.targets, claims.contexts & ~grouped)
        holds, pairs = validate(self._ranks, self._columns, rest, groups, stop)
        if len(pairs):
            self._learned.append(pairs)
        return holds

    def holds(self, claims: Claims, stop: StopFlag) -> Array:
        verdicts = self.verdicts.recall(claims)
        holds: Array = verdicts == HOLDS
        if len(unknown := np.flatnonzero(verdicts == UNKNOWN)):
            distinct, places = claims[unknown].distinct()
            holds[unknown] = self._decide(distinct, stop)[places]
        return holds

    def _decide(self, claims: Claims, stop: StopFlag) -> Array:
        holds = self.pool.allows(claims)
        allowed = np.flatnonzero(holds)
        leading = _leading_columns(claims.contexts[allowed])
        for first in np.unique(leading).tolist():
            which, column = allowed[leading == first], None if first < 0 else first
            holds[which] = self.holds_within(claims[which], column, self.partition(column), stop)
        self.verdicts.remember(claims, holds)
        return holds


def _leading_columns(contexts: Array) -> Array:
    """The first column of each context, or -1."""
    word = (contexts != 0).argmax(axis=1)
    bits = contexts[np.arange(len(contexts)), word]
    return np.where(bits == 0, -1, 64 * word + np.bitwise_count(~bits & (bits - np.uint64(1))))
