"""In the approximate search, a claim holds if removing at most so many rows makes it hold.

No single pair of rows refutes such a claim, so there is no pool. Error only falls as a context grows, so the
search walks the contexts depth first, each after all its subsets, and groups the rows once for every target
that is still open there.

A task covers the contexts that have just certain ones of the first columns. Its walk gives *candidates*, which
need each of their other columns. A candidate is minimal if it also fails without each required column.
"""

from collections import deque
from dataclasses import replace
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, Claims, column_set, target_fields, words_for
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.claims.expansion import Expansion
from dodo.kernels.arrays import Array, BoolArray, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate.context_walk import (
    FAILURES,
    NO_ROOM,
    NOT_REPORTED,
    FoundClaims,
    WalkPath,
    WalkScratch,
    WalkTable,
    count_claims,
    may_hold,
    walk_contexts,
)
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.parts import SINGLE_SIZES, Part, Region, bands, cut, largest_context, list_targets
from dodo.searches.tasks import Outcome, Task
from dodo.validation.counting import CountTable
from dodo.validation.partitions import Partition

FIRST_ROOM = 1 << 18  # for contexts found
TASK_WORDS = 1 << 22  # a task whose claims take more words than this is cut into smaller ones
_TARGETS_PER_TASK = 64  # and twice as many for each of the first columns that cut the contexts
_MOST_TARGETS_PER_TASK = 512
_MOST_CUTTING_COLUMNS, _FEWEST_FREE_COLUMNS = 8, 10
_ROWS_PER_REGION = 1 << 24  # in all its contexts together
_GROWTH = 4
_FEWEST_TARGETS = 16
_TASKS_PER_SIZE = 1024
_MOST_UNSHARED = 16  # since a local run never asks for news


class Candidates(NamedTuple):
    """All that a walk found for some targets in a region, of any size that the region has."""

    targets: range
    region: Region
    claims: Claims


class ApproximateSearch:
    """A `Search` whose tasks are `Part`s, and whose claims may each be violated by `allowed` rows.

    It keeps candidates for later tasks in `memory` bytes.
    """

    def __init__(
        self,
        ranks: Ranks,
        classes: ColumnClasses,
        max_context: int | None,
        allowed: int,
        memory: int,
    ) -> None:
        self.ranks, self.allowed, self._memory = ranks, allowed, memory
        self.classes = classes
        self.targets = list_targets(self.classes)
        self.expansion = Expansion(self.classes)
        self.decoder = ClaimDecoder(self.classes, len(ranks))
        self.largest = largest_context(self.classes, max_context)
        # For each target, a column from which on all together make it hold, and one from which on they do not.
        self._holds_from = np.full(len(self.targets), -1, np.int32)
        self._fails_from = np.full(len(self.targets), classes.count, np.int32)
        self._everywhere: dict[range, BoolArray] = {}
        self._known: dict[tuple[range, int, tuple[SearchColumn, ...]], Candidates] = {}
        self._unshared: deque[Candidates] = deque(maxlen=_MOST_UNSHARED)

    def roots(self) -> list[Task]:
        return [part.encode() for smallest, band in bands(self.largest) for part in self._band(smallest, band)]

    def _band(self, smallest: int, band: Region) -> list[Part]:
        """Cut a band of context sizes into parts, with a region for each subset of the first columns."""
        columns, count = self._free(band).tolist(), len(self.targets)
        contexts = sum(comb(len(columns), size) for size in range(min(band.largest, 32) + 1))
        cutting = min(
            (contexts * len(self.ranks) // _ROWS_PER_REGION).bit_length(),
            (_TASKS_PER_SIZE * _MOST_TARGETS_PER_TASK // count // 2).bit_length(),
            max(0, len(columns) - _FEWEST_FREE_COLUMNS),
            _MOST_CUTTING_COLUMNS if smallest >= SINGLE_SIZES else 0,  # most short contexts have none of them
        )
        # With `largest` as low as it can be, ids put regions with fewer required columns first.
        regions = [
            Region(
                min(band.largest, size + len(columns) - cutting), columns[cutting] if cutting else 0, required
            )
            for size in range(min(cutting, band.largest) + 1)
            for required in combinations(columns[:cutting], size)
        ]
        tasks = min(count // min(_TARGETS_PER_TASK << cutting, _MOST_TARGETS_PER_TASK) + 1, _TASKS_PER_SIZE)
        step = max(_FEWEST_TARGETS, -(-count // max(tasks, 1 if cutting else 2)))
        return [
            Part(max(smallest, len(region.required)), targets, region)
            for targets in cut(range(count), step)
            for region in regions
        ]

    def _free(self, region: Region) -> Array:
        return region.first_free + np.flatnonzero(self.classes.in_contexts[region.first_free :])

    def prepare(self) -> None:
        classes = self.classes
        counted = CountTable(self.ranks, classes.positions, classes.stand_ins, classes.distinct)
        has_twin = np.array([len(members) > 1 for members in classes.equal_groups])
        self._table = WalkTable(counted, has_twin, np.flatnonzero(classes.in_contexts))

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """Find a part's claims, and pack their counts of violations in front of them."""
        part, classes = Part.decode(task), self.classes
        region, size = part.region, part.smallest
        scratch = WalkScratch.with_room(self._table.counted, len(part.targets), stop.cell)
        table, targets = self._table._replace(free=self._free(region)), self._targets_in(part, scratch, stop)

        def walk(largest: int) -> tuple[FoundClaims, Array] | None:
            """Return the candidates up to a size and the failures at each size, unless they are too many."""
            room, words = FIRST_ROOM, words_for(classes.count)
            while room == FIRST_ROOM or room * (3 + words) <= TASK_WORDS or len(part.targets) == 1:
                path = self._path(region.required, len(targets), largest - len(region.required))
                found = FoundClaims.with_room(room, len(targets), classes.count)
                count = walk_contexts(table, targets, self.allowed, path, scratch, found, stop.cell)
                stop.check()
                if count != NO_ROOM:
                    return FoundClaims._make(field[:count] for field in found), path.levels[:, FAILURES]
                room *= 4
            return None

        # While each size costs several times the one before, it is done alone, so a stopped run has it whole.
        if size < region.largest and len(self._table.free) - size >= _GROWTH * size:
            is_new = size - 1 <= len(region.required)  # there are no two smaller sizes to compare
            if is_new or ((shorter := walk(size - 1)) and shorter[1][-1] >= _GROWTH * shorter[1][-2]):
                region = replace(region, largest=size)
        if (walked := walk(region.largest)) is None:
            return Outcome(task, children=tuple(child.encode() for child in part.smaller(classes)))
        found, failures = walked
        rest = [replace(part, smallest=size + 1)] if region != part.region and failures[-1] else []

        claims, violations = Claims(targets[found.places], found.contexts.copy()), found.violations
        if region.first_free and self._keep(candidates := Candidates(part.targets, region, claims)):
            self._unshared.append(candidates)
        counts = self.expansion.counts(claims)
        kept = np.flatnonzero((violations != NOT_REPORTED) & (claims.sizes() >= size) & (counts > 0))
        kept = kept[self._are_minimal(Candidates(part.targets, region, claims[kept]), scratch, stop)]
        order = kept[claims[kept].order(found.places[kept])]
        packed = violations[order].astype("<i8").tobytes() + claims[order].to_bytes()
        return Outcome(task, packed, int(counts[order].sum()), tuple(child.encode() for child in rest))

    def news(self) -> list[Candidates] | None:
        return [self._unshared.popleft() for _ in range(len(self._unshared))] or None

    def learn(self, news: list[Candidates]) -> None:
        for candidates in news:
            self._keep(candidates)

    def _keep(self, candidates: Candidates) -> bool:
        """Keep candidates for later tasks, and say whether there was room."""
        targets, region, claims = candidates
        size = claims.targets.nbytes + claims.contexts.nbytes
        if size > self._memory:
            return False
        self._memory -= size
        self._known[targets, region.first_free, region.required] = candidates
        return True

    def _are_minimal(self, candidates: Candidates, scratch: WalkScratch, stop: StopFlag) -> BoolArray:
        """Say for each candidate whether it fails without each of its required columns.

        The candidates of other regions answer first, since the rows take far longer.
        """
        targets, region, claims = candidates
        required, is_minimal = region.required, np.ones(len(claims), bool)

        def known(others: tuple[SearchColumn, ...]) -> Candidates | None:
            found = self._known.get((targets, region.first_free, others))
            is_whole = found and found.region.largest >= region.largest - len(required) + len(others)
            return found if is_whole else None

        parents = [*combinations(required, len(required) - 1)] if required else []
        unknown = [others for others in parents if not known(others)]
        earlier = [one for size in range(len(required) - 1) for one in combinations(required, size) if unknown]
        for other in filter(None, map(known, [*parents, *reversed(earlier)])):
            # With fewer required columns it still needs each free one, so if it holds it is a candidate.
            some, dropped = claims[is_minimal], {*required} - {*other.region.required}
            without = Claims(some.targets, some.contexts ^ column_set([*dropped], self.classes.count))
            places = Claims.join([without, other.claims]).distinct()[1]
            is_minimal[is_minimal] = ~np.isin(places[: len(some)], places[len(some) :])
        table = self._table._replace(free=self._free(region))
        for others in unknown:
            some, counts = claims[is_minimal], np.empty(np.count_nonzero(is_minimal), np.int64)
            path = self._path(others, 0, region.largest - len(required))
            count_claims(table, some.targets, some.contexts, self.allowed, path, scratch, counts, stop.cell)
            stop.check()
            is_minimal[is_minimal] = counts > self.allowed
        return is_minimal

    def _path(self, required: tuple[SearchColumn, ...], targets: int, deepest: int) -> WalkPath:
        classes, groups = self.classes, Partition.whole(len(self.ranks))
        for column in required:
            groups = groups.refined(self.ranks, classes.positions[column], classes.distinct[column])
        return WalkPath.at(column_set(required, classes.count), groups, targets, deepest)

    def _hold_everywhere(self, places: range, scratch: WalkScratch, stop: StopFlag) -> BoolArray:
        """Say for each target of a range whether it holds in the empty context."""
        if places not in self._everywhere:
            targets, counts = self.targets[places.start : places.stop], np.empty(len(places), np.int64)
            contexts = np.zeros((len(places), words_for(self.classes.count)), np.uint64)
            path = self._path((), 0, 0)
            count_claims(self._table, targets, contexts, self.allowed, path, scratch, counts, stop.cell)
            stop.check()
            self._everywhere[places] = counts <= self.allowed
        return self._everywhere[places]

    def _targets_in(self, part: Part, scratch: WalkScratch, stop: StopFlag) -> Array:
        """Return a part's targets, less some that are certain to have no minimal context in its region."""
        region, places = part.region, np.arange(part.targets.start, part.targets.stop)
        left, right, relation = target_fields(self.targets[places])
        is_required = np.isin(self.classes.stand_ins, region.required)
        places = places[(relation == FIXED) | ~(is_required[left] | is_required[right])]
        if region.required:
            places = places[~self._hold_everywhere(part.targets, scratch, stop)[places - part.targets.start]]
        targets: Array = self.targets[places]
        if region.largest < 2:
            return targets
        first, whole = min((region.first_free, *region.required)), Partition.whole(len(self.ranks))
        later, holds = self._free(Region(0, first)), self._holds_from[places] >= first
        for index in np.flatnonzero(~holds & (first < self._fails_from[places])):
            stop.check()
            target = int(targets[index])
            holds[index] = may_hold(self._table, target, whole, (0, 1), later, self.allowed, scratch)
            (self._holds_from if holds[index] else self._fails_from)[places[index]] = first
        kept: Array = targets[holds]
        return kept
