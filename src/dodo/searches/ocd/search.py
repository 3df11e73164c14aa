"""The search of Schmidl and Waack's DODO, after Consonni et al.'s OCDDISCOVER, for ascending lists.

Nothing is sorted. `X ~ Y` holds exactly if `{X[:i], Y[:j]}: X[i] ~ Y[j]` does for all i and j, so a candidate
adds a few claims to its parent's. Given that, `X -> Y` holds exactly if X determines each column of Y.

A task lists parents of one length, and covers their children.
"""

from collections.abc import Iterator

import numpy as np

from dodo.claims.claims import SAME, Claims, fixed_target, pack_sets, target_of
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import KIND_COMPATIBLE, KIND_CONSTANT, KIND_EQUIVALENT, KIND_ORDERS, Lists, Records
from dodo.kernels.arrays import Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.tasks import Outcome, Task, decode_task, encode_task, shortest_rule
from dodo.validation.validator import Validator

_REDUCTION = encode_task([1])  # reports the constant and the equivalent columns
CANDIDATES_PER_TASK = 1 << 15
_ROOT_TASKS = 8
_LEFT, _RIGHT, _NEITHER = range(3)  # a side of a candidate, or which side orders the other
# In a task, a parent is a row: its left length, whether each side grows, and then its columns.
_LEFT_LENGTH, _GROWS, _COLUMNS = 0, slice(1, 3), slice(3, None)


class _Candidates:
    """Pairs of lists, a row each: the left list's columns and then the right list's."""

    def __init__(self, columns: Array, left_lengths: Array, singletons: Array) -> None:
        self.columns, self.left_lengths = columns, left_lengths
        self.sides = (np.arange(columns.shape[1]) >= left_lengths[:, None]).astype(np.int64)
        running = np.bitwise_or.accumulate(singletons[columns], axis=1)
        left = running[np.arange(len(columns)), left_lengths - 1]
        self.sets = np.stack([left, running[:, -1] ^ left], axis=1)  # (candidate, side, word)
        # For each column, those before it in its own list.
        self.earlier = running ^ singletons[columns] ^ np.where(self.sides[..., None], left[:, None], 0)


class OcdSearch:
    """The ocd search, as a `Search`. Its caches may take `memory` bytes."""

    def __init__(self, ranks: Ranks, classes: ColumnClasses, max_length: int | None, memory: int) -> None:
        self.ranks, self._memory = ranks, memory
        self.classes = classes
        self.decoder = OcdDecoder()
        in_order = np.argsort(self.classes.positions)
        self._kept = in_order[self.classes.varying[in_order]]
        self._longest = len(self._kept) if max_length is None else min(max_length, len(self._kept))
        self._singletons = pack_sets(np.eye(self.classes.count, dtype=bool))
        self._parents_per_task = max(1, CANDIDATES_PER_TASK // self.classes.count)

    def roots(self) -> list[Task]:
        # The parent of ([a], [b]) is ([a], []), which grows on the right alone.
        parents = np.column_stack([np.tile([1, 0, 1], (len(self._kept), 1)), self._kept])[:-1]
        step = min(self._parents_per_task, len(parents) // _ROOT_TASKS + 1)
        return [_REDUCTION, *self._tasks(parents, step)]

    def _tasks(self, parents: Array, step: int) -> list[Task]:
        """Put parents into tasks, `step` to each, unless their children would be too long."""
        length = parents.shape[1] - 2
        starts = range(0, len(parents) if length <= self._longest else 0, step)
        return [encode_task([length]) + encode_task(parents[start : start + step]) for start in starts]

    def prepare(self) -> None:
        self._validator = Validator(self.ranks, self.classes, self._memory)

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        if task == _REDUCTION:
            return _outcome(task, self._reduction(), [])
        rows = decode_task(task)[1:].reshape(-1, shortest_rule(task) + 2)
        parents = _Candidates(rows[:, _COLUMNS], rows[:, _LEFT_LENGTH], self._singletons)
        children = self._compatible_children(parents, rows[:, _GROWS] == 1, stop)
        orders = np.column_stack(
            [
                self._determine(children.sets[:, side], children, children.sides != side, stop)
                for side in range(2)
            ]
        )
        growing = np.column_stack([children.left_lengths, ~orders, children.columns])[~orders.all(axis=1)]
        return _outcome(task, self._report(children, orders), self._tasks(growing, self._parents_per_task))

    def _compatible_children(self, parents: _Candidates, grows: Array, stop: StopFlag) -> _Candidates:
        """Return the children for which `X ~ Y` holds, each from just one of its parents."""
        count, length = parents.columns.shape
        unused = np.repeat(self.classes.varying[None], count, axis=0)
        unused[np.arange(count)[:, None], parents.columns] = False
        if length == 1:
            unused &= self.classes.positions > self.classes.positions[parents.columns]
        parent, side, place = np.nonzero(grows[:, :, None] & unused[:, None, self._kept])
        added = self._kept[place]

        def compatible(child: Array, place: Array) -> Array:
            of, new = parent[child], added[child]
            other = parents.columns[of, place]
            targets = target_of(np.minimum(new, other), np.maximum(new, other), SAME).astype(np.int32)
            return self._validator.holds(
                Claims(targets, parents.sets[of, side[child]] | parents.earlier[of, place]), stop
            )

        # The claim about the other list's first column has the smallest context, and rules out the most.
        alive = compatible(np.arange(len(parent)), np.where(side == _LEFT, parents.left_lengths[parent], 0))
        child, place = np.nonzero((parents.sides[parent] != side[:, None]) & alive[:, None])
        alive[child[~compatible(child, place)]] = False
        parent, side, added = parent[alive], side[alive], added[alive]

        slot = np.where(side == _LEFT, parents.left_lengths[parent], length)
        columns = np.empty((len(parent), length + 1), np.int64)
        is_new = np.arange(length + 1) == slot[:, None]
        columns[is_new], columns[~is_new] = added, parents.columns[parent].ravel()
        children = _Candidates(columns, parents.left_lengths[parent] + (side == _LEFT), self._singletons)

        # (X + c, Y) is also a child of (X + c, Y'), where Y' is Y less its last column, unless that
        # candidate is never reached (X -> Y') or does not grow on the right (Y' -> X + c).
        two_parents = ((side == _LEFT) & (children.left_lengths < length))[:, None]
        shortened = two_parents & (children.sides == _RIGHT) & (np.arange(length + 1) < length)
        own = self._determine(parents.sets[parent, _LEFT], children, shortened, stop)
        own |= self._determine(children.earlier[:, -1], children, two_parents & (children.sides == _LEFT), stop)
        return _Candidates(columns[own], children.left_lengths[own], self._singletons)

    def _determine(self, contexts: Array, candidates: _Candidates, places: Array, stop: StopFlag) -> Array:
        """Say whether each context determines its candidate's columns at the marked places."""
        which, place = np.nonzero(places)
        claims = Claims(fixed_target(candidates.columns[which, place]).astype(np.int32), contexts[which])
        determine = np.ones(len(contexts), bool)
        determine[which[~self._validator.holds(claims, stop)]] = False
        return determine

    def _report(self, candidates: _Candidates, orders: Array) -> Array:
        """Return a row for each `X -> Y` and `Y -> X` that holds, and for `X ~ Y` where neither does."""
        which, direction = np.nonzero(np.column_stack([orders, ~orders.any(axis=1)]))
        length, left_lengths = candidates.columns.shape[1], candidates.left_lengths[which]
        rotation = np.where(direction == _RIGHT, left_lengths, 0)
        columns = candidates.columns[which[:, None], (np.arange(length) + rotation[:, None]) % length]
        left_lengths = np.where(direction == _RIGHT, length - left_lengths, left_lengths)
        kinds = np.where(direction == _NEITHER, KIND_COMPATIBLE, KIND_ORDERS)
        return np.column_stack([kinds, left_lengths, self.classes.positions[columns]])

    def _reduction(self) -> Array:
        """Return a row for each constant column, and for each column with the same ranks as an earlier one."""
        constant = np.flatnonzero(~self.classes.varying[self.classes.of_position])
        rows = [[KIND_CONSTANT, 0, position, -1] for position in constant]
        for first, *others in (self.classes.equal_ranks[column] for column in self._kept):
            rows += [[KIND_EQUIVALENT, 1, first, other] for other in others]
        return np.array(rows).reshape(-1, 4)


class OcdDecoder:
    """Unpacks the outcomes of the ocd search, which name columns by their positions."""

    def records(self, outcome: Outcome, start: int, end: int) -> Iterator[Records]:
        rows = np.frombuffer(outcome.found, "<i2").reshape(outcome.count, -1)[start:end].astype(np.int32)
        kinds, left_lengths, columns = rows[:, 0].astype(np.int8), rows[:, 1:2], rows[:, 2:]
        on_left = np.arange(columns.shape[1]) < left_lengths

        def lists(marked: Array) -> Lists:
            return Lists(np.append(0, np.cumsum(marked.sum(axis=1))).astype(np.int32), columns[marked])

        no_context, ascending = lists(np.zeros_like(on_left)), np.zeros(len(rows), bool)
        yield Records(kinds, no_context, lists(on_left), lists(~on_left & (columns >= 0)), ascending)


def _outcome(task: Task, reported: Array, children: list[Task]) -> Outcome:
    """Pack reported rows. Each is its kind, its left length and its columns' positions, filled up with -1."""
    return Outcome(task, reported.astype("<i2").tobytes(), len(reported), tuple(children))
