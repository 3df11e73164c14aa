"""In the approximate search, a claim holds if removing at most so many rows makes it hold.

No single pair of rows refutes such a claim, so there is no pool. Error only falls as a context grows, so the
search walks the contexts depth first, each after all its subsets, and groups the rows once for every target
that is still open there.
"""

import numpy as np

from dodo.claims.claims import Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.column_sets import words_for
from dodo.claims.expansion import Expansion
from dodo.claims.targets import FIXED, target_fields
from dodo.kernels.arrays import Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate.context_walk import (
    NO_ROOM,
    NOT_REPORTED,
    FoundClaims,
    WalkPath,
    WalkScratch,
    WalkTable,
    walk_contexts,
)
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.parts import SINGLE_SIZES, Part, bands, cut, largest_context, list_targets
from dodo.searches.tasks import Outcome, Task
from dodo.tables.position import Position
from dodo.validation.counting import CountScratch, RanksByColumn, count_violations
from dodo.validation.partitions import Partition, SplitScratch

FIRST_ROOM = 1 << 18  # for contexts found
TASK_WORDS = 1 << 22  # a task whose claims take more words than this is cut into smaller ones
_TARGETS_PER_TASK = 32
_TASKS_PER_SIZE = 1024


class ApproximateSearch:
    """This is a `Search` whose tasks are `Part`s, and whose claims may each be violated by `allowed` rows."""

    def __init__(self, ranks: Ranks, max_context: int | None, allowed: int, memory: int) -> None:
        self.ranks, self.allowed, self._memory = ranks, allowed, memory
        self.classes = ColumnClasses(ranks)
        self.targets = list_targets(self.classes)
        self.expansion = Expansion(self.classes)
        self.decoder = ClaimDecoder(self.classes, len(ranks))
        self.largest = largest_context(self.classes, max_context)

    def roots(self) -> list[Task]:
        step = max(_TARGETS_PER_TASK, len(self.targets) // _TASKS_PER_SIZE)
        return [
            Part(smallest, targets, band).encode()
            for smallest, band in bands(self.largest)
            for targets in cut(range(len(self.targets)), step)
        ]

    def prepare(self) -> None:
        classes = self.classes
        if 4 * classes.count * len(self.ranks) <= self._memory:  # a copy is quicker to read
            copy = np.empty((classes.count, len(self.ranks)), np.int32)
            for column, position in enumerate(classes.positions):
                copy[column] = self.ranks[:, position]
            by_column = RanksByColumn(copy, classes.distinct, np.arange(classes.count))
        else:
            by_column = RanksByColumn(self.ranks.T, classes.distinct[classes.of_position], classes.positions)
        free = np.flatnonzero(classes.in_contexts)
        self._table = WalkTable(self.ranks, by_column, classes.positions, classes.stand_ins, free)

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """Find a part's claims, and pack their counts of violations in front of them."""
        part, classes, rows = Part.decode(task), self.classes, len(self.ranks)
        targets = self.targets[part.targets.start : part.targets.stop]
        counting = CountScratch.with_room(int(classes.distinct.max()), rows)
        scratch = WalkScratch(SplitScratch(counting.tally, np.empty(rows, np.int32)), counting)
        if part.region.largest >= SINGLE_SIZES:
            targets = targets[[self._can_hold(target, counting, stop) for target in targets.tolist()]]

        room, count = FIRST_ROOM, NO_ROOM
        while count == NO_ROOM:
            if (
                room * (3 + words_for(classes.count)) > TASK_WORDS
                and room > FIRST_ROOM
                and len(part.targets) > 1
            ):
                return Outcome(task, children=tuple(child.encode() for child in part.smaller(classes)))
            path = WalkPath.at_root(rows, len(targets), part.region.largest, words_for(classes.count))
            found = FoundClaims.with_room(room, len(targets), classes.count)
            count = walk_contexts(self._table, targets, self.allowed, path, scratch, found, stop.cell)
            stop.check()
            room *= 4

        places, violations = found.places[:count], found.violations[:count]
        claims = Claims(targets[places], found.contexts[:count])
        counts = self.expansion.counts(claims)
        order = claims.order(places)
        order = order[((violations != NOT_REPORTED) & (claims.sizes() >= part.smallest) & (counts > 0))[order]]
        packed = violations[order].astype("<i8").tobytes() + claims[order].to_bytes()
        return Outcome(task, packed, int(counts[order].sum()))

    def _can_hold(self, target: int, scratch: CountScratch, stop: StopFlag) -> bool:
        """Say whether a target holds in the largest context. If not, the walk would try the others in vain."""
        classes, partition = self.classes, Partition.whole(len(self.ranks))
        left, right, relation = target_fields(target)
        own = {classes.stand_ins[left], classes.stand_ins[right]}
        if relation == FIXED and len(classes.equal_groups[left]) > 1:
            own = set()  # another column of its class may be the context
        for column in np.flatnonzero(classes.in_contexts):
            stop.check()
            if column not in own and len(partition.rows) > self.allowed:
                position = Position(int(classes.positions[column]))
                partition = partition.refined(self.ranks, position, classes.distinct[column])
        table, allowed = self._table.by_column, self.allowed
        return count_violations(table, target, partition, 0, partition.groups, allowed, scratch) <= allowed
