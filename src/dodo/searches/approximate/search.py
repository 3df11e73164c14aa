"""The complete search, where a rule holds if removing at most so many rows makes it hold.

No single pair of rows refutes such a rule, so there is no pool. Error only falls as a context grows, so the
search walks the contexts depth first, each after all its subsets, and groups the rows once for every target
that is still open there.
"""

import numpy as np

from dodo.claims.claims import FIXED, Claims, parts_of
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate.context_walk import NOT_REPORTED, walk_contexts
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.exact.search import CompleteSearch
from dodo.searches.parts import SINGLE_SIZES, Part, bands, cut
from dodo.searches.tasks import Outcome, Task
from dodo.validation.counting import DIGIT_VALUES, count_violations
from dodo.validation.partitions import Partition, split_scratch

FIRST_ROOM = 1 << 18  # for contexts found
_TARGETS_PER_TASK = 32
_TASKS_PER_SIZE = 1024


class ApproximateSearch(CompleteSearch):
    def __init__(self, ranks: Array, max_context: int | None, allowed: int, memory: int) -> None:
        super().__init__(ranks, max_context, memory)
        self.allowed = allowed
        self.decoder = ClaimDecoder(self.columns, len(ranks))

    def roots(self) -> list[Task]:
        step = max(_TARGETS_PER_TASK, len(self.targets) // _TASKS_PER_SIZE)
        return [
            Part(smallest, targets, band).encode()
            for smallest, band in bands(self.largest)
            for targets in cut(range(len(self.targets)), step)
        ]

    def prepare(self) -> None:
        self._by_column = np.ascontiguousarray(self.ranks.T[self.columns.positions])

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        part, columns, rows = Part.decode(task), self.columns, len(self.ranks)
        targets = self.targets[part.targets.start : part.targets.stop]
        depth = part.region.largest
        tally, values = split_scratch(max(DIGIT_VALUES, int(columns.distinct.max())), rows)
        scratch = np.empty(rows, np.int64), np.empty(rows, np.int64), tally
        if depth >= SINGLE_SIZES:
            targets = targets[[self._can_hold(target, scratch, stop) for target in targets.tolist()]]
        # The groups of every level lie one after another. Only the pages that are touched take memory.
        grouped, bounds = (
            np.empty((depth + 1) * rows, np.int32),
            np.zeros((depth + 1) * rows // 2 + 2, np.int64),
        )
        grouped[:rows], bounds[1] = np.arange(rows), rows

        room, count = FIRST_ROOM // 8, -1
        while count < 0:
            room *= 8
            contexts, found = np.empty((room, self.words), np.uint64), np.empty((room, 3), np.int64)
            count = walk_contexts(
                self.ranks, columns.positions, self._by_column, columns.distinct, columns.stand_ins,
                np.flatnonzero(columns.in_contexts), targets, self.allowed, grouped, bounds,
                np.zeros((depth + 1, 5), np.int64), np.empty((depth + 1, len(targets)), np.int64),
                np.zeros(self.words, np.uint64), np.full((len(targets), columns.count), -1, np.int32),
                contexts, found, *scratch, values, stop.cell,
            )  # fmt: skip
            stop.check()

        places, violations = found[:count, 0], found[:count, 1]
        claims = Claims(targets[places], contexts[:count])
        counts = self.expansion.counts(claims)
        order = claims.order(places)
        order = order[((violations != NOT_REPORTED) & (claims.sizes() >= part.smallest) & (counts > 0))[order]]
        packed = violations[order].astype("<i8").tobytes() + claims[order].to_bytes()
        return Outcome(task, packed, int(counts[order].sum()))

    def _can_hold(self, target: int, scratch: tuple[Array, Array, Array], stop: StopFlag) -> bool:
        """In the largest context there is. If not, the walk would try every other in vain."""
        columns, partition = self.columns, Partition.whole(len(self.ranks))
        left, right, relation = parts_of(target)
        own = {columns.stand_ins[left], columns.stand_ins[right]}
        if relation == FIXED and len(columns.equal_groups[left]) > 1:
            own = set()  # another column of its class may be the context
        for column in np.flatnonzero(columns.in_contexts):
            stop.check()
            if column not in own and len(partition.rows) > self.allowed:
                partition = partition.refined(
                    self.ranks, int(columns.positions[column]), columns.distinct[column]
                )
        arguments = self._by_column, columns.distinct, target, *partition, 0, partition.groups, self.allowed
        return count_violations(*arguments, *scratch) <= self.allowed
