"""The evidence for a rule is how many violations it would have if one of its parts did not matter.

That number is called *expected*, and a rule is *supported* if it far exceeds the violations that the rule
has. docs/evidence.md explains the measure. Columns are named by `Position` here, in targets too.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dodo.claims.claims import is_fixed, target_fields
from dodo.evidence.tallies import (
    BAD_PAIRS,
    BAD_ROWS,
    NO_NULLS,
    ROWS,
    ROWS_AND_PAIRS,
    SHUFFLED_ROWS,
    TESTED_PAIRS,
    TESTED_ROWS,
    NullableRanks,
    TallyRequest,
    tally_targets,
)
from dodo.kernels.arrays import Array, BoolArray, Int32Array, Int64Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.validation.counting import CountScratch
from dodo.validation.partitions import Partition, PartitionCache

PER_VIOLATION = 10  # expected violations that each real one costs
# The search keeps rules of two columns at this cost. They may be too dirty to list, and still show wrong cells.
PER_VIOLATION_IF_DIRTY = 4
_PER_VIOLATION_IF_LONG = 50  # rules of four columns are so many that counting their near misses takes long
_ROWS_PER_EXPECTED = 50
_LARGE_GROUP = 4096  # rows
_NO_LIMIT = 1 << 62
_TALLY_BYTES = 400  # what Python spends on a cached tally

Context = tuple[int, ...]


class SamplePart(NamedTuple):
    """A range of a sample's rows, in which the groups of one column are whole. The first part has no column."""

    column: int
    start: int
    stop: int


def part_for(parts: Sequence[SamplePart], context: Context) -> SamplePart:
    """Return the part on which the rules with this context are measured."""
    return next((part for part in parts if part.column in context), parts[0])


class Evidence:
    """Measures claims and keys on one table. Threads may share it, and its caches only save time."""

    def __init__(
        self, ranks: Ranks, null_ranks: Sequence[int], memory: int, parts: Sequence[SamplePart] = ()
    ) -> None:
        """`null_ranks` has each column's rank for null, or `NO_NULLS`.

        If the table is a sample with `parts`, this measures on the first, and `for_context` on the others.
        """
        memory, self._parts = memory // max(1, len(parts)), parts
        self._others = {one: Evidence(ranks[one.start : one.stop], null_ranks, memory) for one in parts[1:]}
        ranks = ranks[: parts[0].stop] if parts else ranks
        self.table = NullableRanks(
            ranks, ranks.max(axis=0).astype(np.int64) + 1, np.array(null_ranks, np.int64)
        )
        self.is_nullable: BoolArray = self.table.null_ranks != NO_NULLS
        # For each column, the rows that have neither null nor its commonest value.
        self.varying_rows = np.array(
            [_varying_rows(column, null) for column, null in zip(ranks.T, null_ranks, strict=True)]
        )
        self.varying: BoolArray = self.varying_rows > 0
        self._width = int(self.varying.sum())
        # Nearly all that is asked for again is of single columns, which take at most twice their ranks.
        for_partitions = min(3 * memory // 4, 2 * ranks.nbytes + (1 << 20))
        self._partitions = PartitionCache(ranks, for_partitions, null_ranks)
        self._room = memory - for_partitions
        self._tallies: dict[tuple[Context, int, int], Array] = {}

    def for_context(self, context: Context) -> "Evidence":
        """Return the evidence of the rows on which a context is measured. Its partitions are its own."""
        return self._others.get(part_for(self._parts, context), self) if self._others else self

    def chance_floor(self, size: int) -> float:
        """Return the least expected violations that support a flawless rule with a context of this size.

        It grows with the number of such rules that are tried, since some of them will hold by chance.
        """
        width = max(2, size, self._width)
        return 2 * math.log(width**2 * math.comb(width, size))

    def supports(self, size: int, violations: Any, expected: Any, cost: Any = PER_VIOLATION) -> Any:
        """Say whether these counts, or arrays of them, support a rule with a context of this size."""
        return expected >= self.chance_floor(size) + cost * violations

    def least_expected(self, targets: Int32Array) -> Int64Array:
        """Return a further floor for each target: `a ~ b` must say something about the bulk of a or of b."""
        left, right, _ = target_fields(targets)
        least: Int64Array = np.minimum(self.varying_rows[left], self.varying_rows[right]) // _ROWS_PER_EXPECTED
        return np.where(is_fixed(targets), 0, least)

    def most_violations(self, size: int, targets: Int32Array, expected: Int64Array) -> Int64Array:
        """Return the most violations that the search accepts, which is negative if it accepts none."""
        most: Int64Array = (expected - math.ceil(self.chance_floor(size))) // _costs(size, targets)
        return most

    def partition(self, context: Context, coarser: Partition | None = None) -> Partition:
        """Group the rows that have no null in a context. `coarser` has them grouped by all but its last."""
        if coarser is None:
            return self._partitions.partition(context)
        return self._partitions.refined(coarser, context[-1])

    def count(self, partition: Partition, targets: Int32Array, limits: Int64Array, stop: StopFlag) -> Array:
        """Return each target's tally of rows. One whose bad rows exceed its limit is left unfinished."""
        tallies = np.zeros((len(targets), 4))
        unrefuted = np.ones(len(targets), bool)
        if len(targets) and np.diff(partition.bounds).max(initial=0) > 4 * _LARGE_GROUP:
            # Pieces of a group have no more violations than the whole, and show most failures much sooner.
            pieces = np.union1d(partition.bounds, np.arange(0, len(partition.rows), _LARGE_GROUP))
            ordered = ~is_fixed(targets)
            request = TallyRequest(targets[ordered], limits[ordered], ROWS, -1)
            tallies[ordered] = self._tally(Partition(partition.rows, pieces), request, stop)
            unrefuted = tallies[:, BAD_ROWS] <= limits
        tallies[unrefuted] = self._tally(
            partition, TallyRequest(targets[unrefuted], limits[unrefuted], ROWS, -1), stop
        )
        return tallies

    def expected(
        self, context: Context, partition: Partition, targets: Int32Array, tallies: Array, stop: StopFlag
    ) -> Int64Array:
        """Return the expected violations of each target, given its tally, or 0 if it is unsupported."""
        # Without a context, `[] -> a` has no part that might not matter.
        expected = tallies[:, TESTED_ROWS] * (bool(context) | ~is_fixed(targets))

        least, costs = self.least_expected(targets), _costs(len(context), targets)

        def still_supported() -> BoolArray:
            supported: BoolArray = self.supports(len(context), tallies[:, BAD_ROWS], np.floor(expected), costs)
            supported &= expected >= least
            return supported

        for dropped in reversed(context):
            chosen = still_supported()
            own, without = tallies[chosen], self._without(context, dropped, targets[chosen], stop)
            for bad, tested in ((BAD_ROWS, TESTED_ROWS), (BAD_PAIRS, TESTED_PAIRS)):
                expected[chosen] = np.minimum(
                    expected[chosen], without[:, bad] * own[:, tested] / without[:, tested]
                )
        chosen = still_supported() & ~is_fixed(targets)
        request = TallyRequest(targets[chosen], np.full(chosen.sum(), _NO_LIMIT), SHUFFLED_ROWS, -1)
        expected[chosen] = np.minimum(expected[chosen], self._tally(partition, request, stop)[:, BAD_ROWS])
        return np.where(still_supported(), expected, 0).astype(np.int64)

    def measure(self, context: Context, targets: Int32Array, stop: StopFlag) -> tuple[Int64Array, Int64Array]:
        """Return the violations and the expected violations of targets. The latter are 0 if unsupported."""
        partition = self.partition(context)
        limit = self.most_violations(
            len(context), targets, np.full(len(targets), len(partition.rows) - partition.groups)
        )
        tallies = self.count(partition, targets, limit, stop)
        return tallies[:, BAD_ROWS].astype(np.int64), self.expected(context, partition, targets, tallies, stop)

    def measure_key(self, columns: Context, partition: Partition) -> tuple[int, int]:
        """Return the repeated rows of several columns, and those expected if one column were shuffled.

        The second number is 0 if the key is unsupported. A column with nulls is in no key.
        """
        rows, repeats = len(self.table.ranks), len(partition.rows) - partition.groups
        expected = 0 if self.is_nullable[list(columns)].any() else rows
        for dropped in columns:
            if self.supports(len(columns), repeats, expected):
                others = self.partition(tuple(column for column in columns if column != dropped))
                agreeing = _tied_pairs(others) * _tied_pairs(self.partition((dropped,))) / math.comb(rows, 2)
                expected = min(expected, int(agreeing), len(others.rows) - others.groups)
        return repeats, expected if self.supports(len(columns), repeats, expected) else 0

    def _without(self, context: Context, dropped: int, targets: Int32Array, stop: StopFlag) -> Array:
        """Tally targets in a context less one column, on the rows that the whole context compares."""
        shorter = tuple(column for column in context if column != dropped)
        also_filled = dropped if self.is_nullable[dropped] else -1
        tallies = {target: self._tallies.get((shorter, also_filled, target)) for target in targets.tolist()}
        if new := [target for target, tally in tallies.items() if tally is None]:
            request = TallyRequest(
                np.array(new, np.int32), np.full(len(new), _NO_LIMIT), ROWS_AND_PAIRS, also_filled
            )
            for target, tally in zip(new, self._tally(self.partition(shorter), request, stop), strict=True):
                tallies[target] = tally
                if self._room > 0:
                    self._room -= _TALLY_BYTES
                    self._tallies[shorter, also_filled, target] = tally
        return np.array([tallies[target] for target in targets.tolist()]).reshape(-1, 4)

    def _tally(self, partition: Partition, request: TallyRequest, stop: StopFlag) -> Array:
        tallies = np.zeros((len(request.targets), 4))
        if len(tallies):
            distinct = int(self.table.distinct[target_fields(request.targets)[1]].max())
            scratch = CountScratch.with_room(distinct, len(partition.rows))
            tally_targets(self.table, partition, request, scratch, tallies, stop.cell)
            stop.check()
        return tallies


def _costs(size: int, targets: Int32Array) -> Int64Array:
    return np.where(is_fixed(targets), search_cost(size + 1), search_cost(size + 2))


def search_cost(columns: int) -> int:
    """Return what a violation costs in the search, for a rule that names so many columns."""
    return PER_VIOLATION_IF_DIRTY if columns <= 2 else PER_VIOLATION if columns == 3 else _PER_VIOLATION_IF_LONG


def _varying_rows(ranks: Int32Array, null_rank: int) -> int:
    counts = np.bincount(ranks, minlength=null_rank + 1)
    counts = counts if null_rank == NO_NULLS else np.delete(counts, null_rank)
    return int(counts.sum() - counts.max(initial=0))


def _tied_pairs(partition: Partition) -> int:
    sizes = np.diff(partition.bounds)
    return int((sizes * (sizes - 1) // 2).sum())
