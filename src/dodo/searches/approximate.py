"""The complete search, where a rule holds if removing at most so many rows makes it hold.

No single pair of rows refutes such a rule, so there is no pool. Error only falls as a context grows, so the
search walks the contexts depth first, each after all its subsets, and groups the rows once for every target
that is still open there.
"""

from collections.abc import Iterator

import numpy as np

from dodo.kernels.bits import ZERO, bit, signed
from dodo.kernels.compiling import Array, kernel
from dodo.searches.claims import FIXED, Claims, fixed_target, parts_of, split_target
from dodo.searches.complete import SINGLE_SIZES, CompleteSearch, Part, cut
from dodo.searches.counting import DIGIT_VALUES, count_violations
from dodo.searches.hitting_sets import Region
from dodo.searches.partitions import Partition, split_group, split_scratch
from dodo.searches.records import Records
from dodo.searches.tasks import Outcome, StopFlag, Task

FIRST_ROOM = 1 << 18  # for contexts found
_TARGETS_PER_TASK = 32
_TASKS_PER_SIZE = 1024
_NOT_REPORTED = -1
_BOTH_SIDES = fixed_target(1)  # times a column, its constant target


class ApproximateSearch(CompleteSearch):
    def __init__(self, ranks: Array, max_context: int | None, allowed: int, memory: int) -> None:
        super().__init__(ranks, max_context, memory)
        self.allowed = allowed

    def roots(self) -> list[Task]:
        step = max(_TARGETS_PER_TASK, len(self.targets) // _TASKS_PER_SIZE)
        return [
            Part(smallest, targets, Region(smallest if smallest < SINGLE_SIZES else self.largest)).encode()
            for smallest in range(min(self.largest, SINGLE_SIZES) + 1)
            for targets in cut(range(len(self.targets)), step)
        ]

    def prepare(self) -> None:
        self._by_column = np.ascontiguousarray(self.ranks.T[self.columns.positions])

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        part, columns, rows = Part.decode(task), self.columns, len(self.ranks)
        listed = self.targets[part.targets.start : part.targets.stop]
        depth = part.region.largest
        tally, values = split_scratch(max(DIGIT_VALUES, int(columns.distinct.max())), rows)
        scratch = np.empty(rows, np.int64), np.empty(rows, np.int64), tally
        targets = (
            listed
            if depth < SINGLE_SIZES
            else listed[[self._can_hold(t, scratch, stop) for t in listed.tolist()]]
        )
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
            count = _walk_contexts(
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
        order = order[((violations != _NOT_REPORTED) & (claims.sizes() >= part.smallest) & (counts > 0))[order]]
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

    def violations(self, outcome: Outcome) -> Array:
        return np.frombuffer(outcome.found, "<i8", len(outcome.found) // (8 * self.words + 12))

    def claims(self, outcome: Outcome) -> Claims:
        return Claims.from_bytes(outcome.found[self.violations(outcome).nbytes :], self.words)

    def unpack(self, outcome: Outcome, start: int, end: int) -> Iterator[Records]:
        return self.expansion.records(
            self.claims(outcome), start, end, self.violations(outcome) / len(self.ranks)
        )


# A level's fields: its groups' range, how many targets are open, the column that it added (as a place
# among the free columns), and the place after the next to add. Later columns go first, and so do subsets.
_FIRST, _LAST, _OPEN, _ADDED, _NEXT = range(5)


@kernel
def _walk_contexts(
    ranks: Array, positions: Array, by_column: Array, distinct: Array, stand_ins: Array, free: Array,
    targets: Array, allowed: int, rows: Array, bounds: Array, levels: Array, still_open: Array, context: Array,
    latest: Array, contexts: Array, found: Array, keys: Array, spare: Array, tally: Array, values: Array,
    stop: Array,
) -> int:  # fmt: skip
    """Returns how many minimal contexts it found, or -1 if there is no room for them.

    A row of `found` has the target's place, the violations, and the previous context of that target with the
    same last column. `latest` has the heads of those lists.
    """
    count, depth = 0, 0
    levels[0, _LAST], levels[0, _ADDED] = 1, -1
    while not stop[0]:
        first, last = levels[depth, _FIRST], levels[depth, _LAST]
        column = free[levels[depth, _ADDED]] if depth else 0
        levels[depth, _OPEN], levels[depth, _NEXT] = 0, len(free)
        for index in range(levels[depth - 1, _OPEN] if depth else len(targets)):
            place = still_open[depth - 1, index] if depth else index
            # A subset that holds has the new column, or the target would not be open.
            earlier, outside = latest[place, column] if depth else -1, ~ZERO
            while earlier >= 0 and outside:
                outside = ZERO
                for word in range(len(context)):
                    outside |= contexts[earlier, word] & ~context[word]
                earlier = found[earlier, 2]
            target = signed(targets[place])
            left, right, relation = split_target(target)
            if (
                stop[0]
                or not outside
                or (depth and relation != FIXED and (column == stand_ins[left] or column == stand_ins[right]))
            ):
                continue
            violations = count_violations(
                by_column, distinct, target, rows, bounds, first, last, allowed, keys, spare, tally
            )
            if violations > allowed:
                still_open[depth, levels[depth, _OPEN]] = place
                levels[depth, _OPEN] += 1
                continue
            for side in range(2 if relation != FIXED else 0):
                fixed = (left, right)[side] * _BOTH_SIDES
                if (
                    violations != _NOT_REPORTED
                    and count_violations(
                        by_column, distinct, fixed, rows, bounds, first, last, allowed, keys, spare, tally
                    )
                    <= allowed
                ):
                    violations = _NOT_REPORTED
            if count == len(found):
                return -1
            for word in range(len(context)):
                contexts[count, word] = context[word]
            found[count, 0], found[count, 1], found[count, 2] = place, violations, latest[place, column]
            latest[place, column] = count
            count += 1

        # On to the next context that splits some group of its parent.
        while True:
            levels[depth, _NEXT] -= 1
            added = levels[depth, _NEXT]
            if depth + 1 == len(levels) or added <= levels[depth, _ADDED] or not levels[depth, _OPEN]:
                if depth == 0:
                    return count
                column = free[levels[depth, _ADDED]]
                context[column >> 6] ^= bit(column)
                depth -= 1
                continue
            first, last = levels[depth, _FIRST], levels[depth, _LAST]
            end, column = last, free[added]
            for group in range(first, last):
                end = split_group(
                    ranks,
                    positions[column],
                    rows,
                    bounds[group],
                    bounds[group + 1],
                    rows,
                    bounds,
                    end,
                    tally,
                    values,
                )
            if end - last != last - first or bounds[end] - bounds[last] != bounds[last] - bounds[first]:
                depth += 1
                levels[depth, _FIRST], levels[depth, _LAST], levels[depth, _ADDED] = last, end, added
                context[column >> 6] |= bit(column)
                break
    return count
