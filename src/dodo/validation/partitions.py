"""A partition groups the rows that agree on some columns."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dodo.kernels.arrays import Int32Array, Int64Array, Ranks
from dodo.kernels.bits import int64, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.tables import Position

_ENTRY_BYTES = 500  # what Python spends on a cached partition, beside its data


class Partition(NamedTuple):
    """A stripped partition: rows that are alone violate nothing, and are left out.

    Group i is `rows[bounds[i]:bounds[i + 1]]`.
    """

    rows: Int32Array
    bounds: Int64Array

    @classmethod
    def whole(cls, rows: int) -> "Partition":
        """Return the partition of the empty context, which has all rows in one group."""
        return cls(np.arange(rows, dtype=np.int32), np.array([0, rows]))

    @classmethod
    def with_room(cls, rows: int) -> "Partition":
        """Allocate room for a kernel to write groups into. Only the pages that it touches take memory."""
        bounds = np.empty(rows // 2 + 2, np.int64)
        bounds[0] = 0
        return cls(np.empty(rows, np.int32), bounds)

    @property
    def groups(self) -> int:
        return len(self.bounds) - 1

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.bounds.nbytes

    def refined(self, ranks: Ranks, position: Position, distinct: int) -> "Partition":
        """Split every group by a column that has so many distinct values."""
        fine = Partition.with_room(len(self.rows))
        groups = _refine(ranks, position, self, fine, SplitScratch.with_room(distinct, len(self.rows)))
        return Partition(fine.rows[: fine.bounds[groups]], fine.bounds[: groups + 1].copy())


class SplitScratch(NamedTuple):
    """The working space for splitting one group of rows."""

    tally: Int32Array  # a count for each value of a column, all zero between uses
    values: Int32Array  # a value for each row of the group

    @classmethod
    def with_room(cls, distinct: int, rows: int) -> "SplitScratch":
        return cls(np.zeros(distinct, np.int32), np.empty(rows, np.int32))


@inner_kernel
def split_group(
    ranks: Ranks,
    position: int,
    coarse: Partition,
    group: int,
    fine: Partition,
    groups: int,
    scratch: SplitScratch,
) -> int:
    """Split a group of `coarse` by a column, and append the pieces after the first `groups` groups of `fine`.

    Return how many groups `fine` then has. The two partitions may be the same.
    """
    source, start, end = coarse.rows, coarse.bounds[group], coarse.bounds[group + 1]
    rows, bounds = fine
    tally, values = scratch
    differences = 0
    for index in range(end - start):
        value = ranks[uint32(source[np.uint64(start + index)]), np.uint64(position)]
        values[index] = value
        differences |= value ^ values[0]
    base, before = bounds[groups], groups
    if not differences and end - start > 1:
        for index in range(end - start):
            rows[np.uint64(base + index)] = source[np.uint64(start + index)]
        bounds[groups + 1] = base + end - start
        return groups + 1
    for index in range(end - start):
        tally[uint32(values[index])] += 1
    for index in range(end - start):
        # A count becomes the complement of the group's next free place once its first row is met.
        value = uint32(values[index])
        state = tally[value]
        if state == 1:
            tally[value] = 0
            continue
        if state > 1:
            bounds[groups + 1] = bounds[groups] + state
            state = ~(bounds[groups] - base)
            values[groups - before] = value  # its own value there is no longer needed
            groups += 1
        rows[np.uint64(base + ~state)] = source[np.uint64(start + index)]
        tally[value] = state - 1
    for index in range(groups - before):
        tally[uint32(values[index])] = 0
    return groups


@kernel
def _refine(ranks: Ranks, position: int, coarse: Partition, fine: Partition, scratch: SplitScratch) -> int:
    groups: int = int64(0)
    for group in range(len(coarse.bounds) - 1):
        groups = split_group(ranks, position, coarse, group, fine, groups, scratch)
    return groups


class PartitionCache:
    """Groups a table's rows by any columns, and keeps the most recently used partitions within `memory` bytes.

    Threads may share it without a lock: each call on the dictionary is atomic, so a race only repeats work.
    """

    def __init__(self, ranks: Ranks, memory: int, null_ranks: Sequence[int] | None = None) -> None:
        """With `null_ranks`, which has each column's rank for null or -1, rows with a null join no group."""
        self._ranks, self._room, self._null_ranks = ranks, memory, null_ranks
        self._kept: OrderedDict[tuple[int, ...], Partition] = OrderedDict()
        self._distinct: dict[int, int] = {}

    def partition(self, positions: tuple[int, ...]) -> Partition:
        """Return the groups of rows that agree on the columns at these positions."""
        if not positions:
            return Partition.whole(len(self._ranks))
        with suppress(KeyError):
            self._kept.move_to_end(positions)
            return self._kept[positions]
        rows, bounds = self.refined(self.partition(positions[:-1]), positions[-1])
        found = Partition(rows.copy(), bounds)  # the rows were a view of a larger array
        if self._kept.setdefault(positions, found) is found:
            self._add_room(-found.nbytes - _ENTRY_BYTES)
        with suppress(KeyError):  # it is empty
            while self._room < 0:
                self._add_room(self._kept.popitem(last=False)[1].nbytes + _ENTRY_BYTES)
        return found

    def _add_room(self, size: int) -> None:
        self._room += size  # Python switches threads at calls and loops, and this line has neither

    def refined(self, coarser: Partition, position: int) -> Partition:
        """Split a partition's groups by one more column, without keeping the result."""
        if position not in self._distinct:
            self._distinct[position] = int(self._ranks[:, position].max()) + 1
        rows, bounds = found = coarser.refined(self._ranks, Position(position), self._distinct[position])
        if self._null_ranks is None or self._null_ranks[position] < 0:
            return found
        sizes = np.diff(bounds)
        is_filled = self._ranks[rows[bounds[:-1]], position] != self._null_ranks[position]
        return Partition(rows[np.repeat(is_filled, sizes)], np.append(0, np.cumsum(sizes[is_filled])))
