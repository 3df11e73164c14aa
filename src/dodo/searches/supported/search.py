"""The search goes through the contexts of 0, 1, 2, ... columns, and tries all targets in each.

A claim's expected violations never exceed its violations in any smaller context. For `a ~ b` they also never
exceed those of `[] -> a` or `[] -> b`. So each count that is finished bounds all larger contexts, and most
targets are closed without a look at the rows. Bounds only save time: they never change an outcome.
In a sample they may come from another part, and are then estimates.

A task is a context size and the first columns of its contexts. For size 0 it is a range of targets instead.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_fields, target_of
from dodo.claims.column_classes import ColumnClasses, StandIns
from dodo.evidence.measure import Context, Evidence, SamplePart, search_cost
from dodo.evidence.tallies import BAD_ROWS
from dodo.kernels.arrays import Array, Int32Array, Int64Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.parts import cut
from dodo.searches.supported.screen import Screen
from dodo.searches.tasks import Outcome, Task, decode_task, encode_task, shortest_rule
from dodo.validation.partitions import Partition

KEY = -1  # in place of a target, this says that no two rows agree on the context
_ROWS_PER_TASK = 1 << 23  # times targets, for the empty context
_MOST_TASKS = 256  # for the empty context
_MOST_CACHED = 128 << 20


def supported_in(outcome: Outcome) -> Int64Array:
    """Unpack an outcome into rows of a target or `KEY`, its violations, those expected, and its context."""
    return np.frombuffer(outcome.found, "<i8").reshape(outcome.count, 3 + shortest_rule(outcome.task))


class _Counted(NamedTuple):
    """The targets of one context whose counts were finished."""

    indices: Int64Array  # into the search's list of targets
    tallies: Array


class SupportedSearch:
    """Finds every supported claim and key of up to `max_context` context columns.

    Of columns that are interchangeable it uses only the earliest. Stored tasks count in its lists of targets
    and of context columns, so their order is part of the checkpoint format.
    """

    def __init__(
        self, ranks: Ranks, classes: ColumnClasses, null_ranks: Sequence[int], max_context: int, memory: int,
        parts: Sequence[SamplePart] = (),
    ) -> None:  # fmt: skip
        # Estimated bounds must all be used, or an outcome would depend on the memory.
        self._room = math.inf if parts else memory // 4
        self.evidence = Evidence(ranks, null_ranks, min(memory // 4, _MOST_CACHED), parts)
        self.stand_ins = StandIns.of(classes, ranks, null_ranks)
        ordered, grouping = (
            np.flatnonzero(self.evidence.varying & (stand_ins == np.arange(len(null_ranks))))
            for stand_ins in self.stand_ins
        )
        # Columns with few ties go first, since they leave the fewest rows to split.
        self._columns: list[int] = grouping[np.argsort(classes.of_position[grouping], kind="stable")].tolist()
        self._largest = min(max_context, len(self._columns))

        left, right = (ordered[side, None] for side in np.triu_indices(len(ordered), 1))
        pairs = target_of(left, right, np.array([SAME, OPPOSITE])).ravel()
        self._targets: Int32Array = np.concatenate([fixed_target(grouping), pairs]).astype(np.int32)
        # For each target, the indices of the two that say that its left or its right column is constant.
        constant = np.searchsorted(grouping, self.stand_ins.in_groups).astype(np.int32)
        self._sides = [constant[side] for side in target_fields(self._targets)[:2]]
        self._constants = slice(len(grouping))
        step = max(1, _ROWS_PER_TASK // len(self.evidence.table.ranks), len(self._targets) // _MOST_TASKS)
        self._ranges = cut(range(len(grouping), len(self._targets)), step)
        self._counted: dict[Context | range, _Counted] = {}

    def roots(self) -> list[Task]:
        tasks = [encode_task([0, part.start, part.stop]) for part in self._ranges]
        for size in range(1, self._largest + 1):
            length = 1 if size < 3 else 2
            firsts = combinations(range(len(self._columns) - size + length), length)
            tasks += [encode_task([size, *first]) for first in firsts]
        return tasks

    def prepare(self) -> None:
        self._least = self.evidence.least_expected(self._targets)
        # The violations of each `[] -> a` in the empty context.
        self._varying_rows = self.evidence.varying_rows[target_fields(self._targets[self._constants])[0]]

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        size, *numbers = decode_task(task).tolist()
        found = []
        if size == 0:
            whole = self.evidence.partition(())
            found.append(self._measure((), whole, self._count_alone(range(*numbers), stop), stop))
        else:
            first = tuple(self._columns[index] for index in numbers)
            shared: dict[Evidence, Partition] = {}
            for rest in combinations(self._columns[numbers[-1] + 1 :], size - len(first)):
                stop.check()
                if (evidence := self.evidence.for_context((*first, *rest))) not in shared:
                    shared[evidence] = evidence.partition(first)
                context, partition = first, shared[evidence]
                for column in rest:
                    partition = evidence.partition(context := (*context, column), partition)
                found.append(self._measure(context, partition, self._count(context, partition, stop), stop))
        rows = np.concatenate(found).astype("<i8")
        return Outcome(task, rows.tobytes(), len(rows))

    def _measure(self, context: Context, partition: Partition, counted: _Counted, stop: StopFlag) -> Array:
        """Return a row for each claim that is supported in a context, and one if the context is a key."""
        targets, evidence = self._targets[counted.indices], self.evidence.for_context(context)
        expected = evidence.expected(context, partition, targets, counted.tallies, stop)
        rows = np.column_stack([targets, counted.tallies[:, BAD_ROWS].astype(np.int64), expected])
        if len(context) > 1:
            rows = np.vstack([rows, [KEY, *evidence.measure_key(context, partition)]])
        rows = rows[rows[:, 2] > 0]
        return np.hstack([rows, np.tile(np.array(sorted(context), np.int64), (len(rows), 1))])

    def _count_alone(self, part: range, stop: StopFlag) -> _Counted:
        """Count a range of the targets in the empty context."""
        if part not in self._counted:
            indices = np.arange(part.start, part.stop)
            bounds = np.minimum(*(self._varying_rows[side[indices]] for side in self._sides))
            whole = self.evidence.partition(())
            screen = Screen(self.evidence.table, whole, search_cost(2))
            self._counted[part] = self._count_open((), whole, screen, indices, bounds, stop)
        return self._counted[part]

    def _count(self, context: Context, partition: Partition, stop: StopFlag) -> _Counted:
        """Count the targets that the counts in smaller contexts leave open."""
        most = len(partition.rows) - partition.groups
        if not self.evidence.supports(len(context), 0, most):
            return _Counted(np.empty(0, np.int64), np.empty((0, 4)))
        bounds = np.full(len(self._targets), most)
        bounds[self._constants] = np.minimum(most, self._varying_rows)
        bounds[np.searchsorted(self._targets[self._constants], fixed_target(np.array(context)))] = 0
        for indices, tallies in self._in_smaller_contexts(context, stop):
            bounds[indices] = np.minimum(bounds[indices], tallies[:, BAD_ROWS])

        every = np.arange(len(bounds))
        screen = Screen(self.evidence.for_context(context).table, partition, search_cost(len(context) + 2))
        fixed = self._count_open(
            context, partition, screen, every[self._constants], bounds[self._constants], stop
        )
        bounds[fixed.indices] = fixed.tallies[:, BAD_ROWS]
        for side in self._sides:
            bounds = np.minimum(bounds, bounds[side])
        rest = slice(self._constants.stop, None)
        ordered = self._count_open(context, partition, screen, every[rest], bounds[rest], stop)
        counted = _Counted(*map(np.concatenate, zip(fixed, ordered, strict=True)))
        if len(context) < self._largest and self._room > 0:
            self._room -= 400 + 40 * len(counted.indices)
            self._counted[context] = counted
        return counted

    def _in_smaller_contexts(self, context: Context, stop: StopFlag) -> Iterator[_Counted]:
        """Yield the counts in the subsets of a context, making those that this process has not seen."""
        yield from (self._count_alone(part, stop) for part in self._ranges)
        for smaller in (one for size in range(1, len(context)) for one in combinations(context, size)):
            if smaller in self._counted:
                yield self._counted[smaller]
            elif self._room > 0:
                partition = self.evidence.for_context(smaller).partition(smaller)
                self._counted[smaller] = self._count(smaller, partition, stop)
                yield self._counted[smaller]

    def _count_open(
        self,
        context: Context,
        partition: Partition,
        screen: Screen,
        indices: Int64Array,
        bounds: Int64Array,
        stop: StopFlag,
    ) -> _Counted:
        """Count those of some targets that may be supported, given a bound on their expected violations."""
        limits = self.evidence.most_violations(len(context), self._targets[indices], bounds)
        chosen = np.flatnonzero((limits >= 0) & (bounds >= self._least[indices]))
        chosen = chosen[screen.plausible(self._targets[indices[chosen]], limits[chosen])]
        evidence = self.evidence.for_context(context)
        tallies = evidence.count(partition, self._targets[indices[chosen]], limits[chosen], stop)
        finished = tallies[:, BAD_ROWS] <= limits[chosen]
        return _Counted(indices[chosen][finished], tallies[finished])
