"""In the approximate search, a claim holds if removing at most so many rows makes it hold.

No single pair of rows refutes such a claim, so there is no pool. Error only falls as a context grows, so the
search walks the contexts depth first, each after all its subsets, and groups the rows once for every target
that is still open there.
"""

from dataclasses import replace

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.expansion import Expansion
from dodo.kernels.arrays import Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate.context_walk import (
    FAILURES,
    NO_ROOM,
    NOT_REPORTED,
    FoundClaims,
    WalkPath,
    WalkTable,
    walk_contexts,
)
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.parts import Part, bands, cut, largest_context, list_targets
from dodo.searches.tasks import Outcome, Task
from dodo.validation.counting import CountScratch, CountTable, SharedScratch

FIRST_ROOM = 1 << 18  # for contexts found
TASK_WORDS = 1 << 22  # a task whose claims take more words than this is cut into smaller ones
_TARGETS_PER_TASK = 64  # they share the grouping of the rows
_GROWTH = 4
_FEWEST_TARGETS = 16
_TASKS_PER_SIZE = 1024


class ApproximateSearch:
    """A `Search` whose tasks are `Part`s, and whose claims may each be violated by `allowed` rows."""

    def __init__(self, ranks: Ranks, classes: ColumnClasses, max_context: int | None, allowed: int) -> None:
        self.ranks, self.allowed = ranks, allowed
        self.classes = classes
        self.targets = list_targets(self.classes)
        self.expansion = Expansion(self.classes)
        self.decoder = ClaimDecoder(self.classes, len(ranks))
        self.largest = largest_context(self.classes, max_context)

    def roots(self) -> list[Task]:
        tasks = min(len(self.targets) // _TARGETS_PER_TASK + 1, _TASKS_PER_SIZE)
        step = max(_FEWEST_TARGETS, -(-len(self.targets) // max(2, tasks)))
        return [
            Part(smallest, targets, band).encode()
            for smallest, band in bands(self.largest)
            for targets in cut(range(len(self.targets)), step)
        ]

    def prepare(self) -> None:
        classes = self.classes
        counted = CountTable(self.ranks, classes.positions, classes.stand_ins, classes.distinct)
        has_twin = np.array([len(members) > 1 for members in classes.equal_groups])
        self._table = WalkTable(counted, has_twin, np.flatnonzero(classes.in_contexts))

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """Find a part's claims, and pack their counts of violations in front of them."""
        part, classes, rows = Part.decode(task), self.classes, len(self.ranks)
        targets = self.targets[part.targets.start : part.targets.stop]
        scratch = CountScratch.with_room(int(classes.distinct.max()), rows)
        shared = SharedScratch.with_room(rows, self.ranks.shape[1], scratch.tally)

        def walk(depth: int) -> tuple[FoundClaims, Array] | None:
            """Return the claims up to a size and the failures at each size, unless the claims are too many."""
            room, words = FIRST_ROOM, words_for(classes.count)
            while room == FIRST_ROOM or room * (3 + words) <= TASK_WORDS or len(part.targets) == 1:
                path = WalkPath.at_root(rows, len(targets), depth, words)
                found = FoundClaims.with_room(room, len(targets), classes.count)
                count = walk_contexts(
                    self._table, targets, self.allowed, path, scratch, shared, found, stop.cell
                )
                stop.check()
                if count != NO_ROOM:
                    return FoundClaims._make(field[:count] for field in found), path.levels[:, FAILURES]
                room *= 4
            return None

        # While each size costs several times the one before, it is done alone, so a stopped run has it whole.
        depth, size = part.region.largest, part.smallest
        if size < depth and len(self._table.free) - size >= _GROWTH * size:
            shorter = walk(size - 1)
            if shorter and shorter[1][-1] >= _GROWTH * shorter[1][-2]:
                depth = size
        if (walked := walk(depth)) is None:
            return Outcome(task, children=tuple(child.encode() for child in part.smaller(classes)))
        found, failures = walked
        rest = [replace(part, smallest=size + 1)] if depth < part.region.largest and failures[-1] else []

        claims, violations = Claims(targets[found.places], found.contexts), found.violations
        counts = self.expansion.counts(claims)
        order = claims.order(found.places)
        order = order[((violations != NOT_REPORTED) & (claims.sizes() >= size) & (counts > 0))[order]]
        packed = violations[order].astype("<i8").tobytes() + claims[order].to_bytes()
        return Outcome(task, packed, int(counts[order].sum()), tuple(child.encode() for child in rest))
