"""The approximate search walks depth first through the contexts, and meets each after all its subsets."""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, join_target, split_target, words_for
from dodo.kernels.arrays import (
    BoolArray,
    Int32Array,
    Int32Matrix,
    Int64Array,
    Int64Matrix,
    UInt8Array,
    WordRows,
    Words,
)
from dodo.kernels.bits import ZERO, bit, int64
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.counting import CountTable, removed_from
from dodo.validation.partitions import Partition, SplitScratch, split_group
from dodo.validation.violation_counts import TargetScratch, count_violations

NOT_REPORTED = -1  # in place of a count of violations
NO_ROOM = -1  # in place of a count of contexts

# A level's fields: its groups' range, how many targets are open, the column that it added (as a place
# among the free columns), the place after the next to add, and how many claims were found before it. Later
# columns go first, and so do subsets. The last adds up the open targets of every context of its size.
_FIRST, _LAST, _OPEN, _ADDED, _NEXT, _FOUND_BEFORE, FAILURES = range(7)
_CONTEXTS_PER_LOOK = 4  # looking ahead for one target costs about as much as so many contexts


class WalkTable(NamedTuple):
    """The ranks, and what the walk needs to know about the columns."""

    counted: CountTable
    has_twin: BoolArray  # for each column, whether another one groups the rows as it does
    free: Int64Array  # the columns that the walk may add to a context


class WalkPath(NamedTuple):
    """The state of the walk, with a level for the current context and for each of its prefixes."""

    context: Words
    levels: Int64Matrix  # (level, field)
    still_open: Int64Matrix  # (level, index): the places of the targets that fail there and in every subset
    groups: Partition  # the groups of every level, one level after another

    @classmethod
    def at(cls, context: Words, root: Partition, targets: int, deepest: int) -> "WalkPath":
        """Start at a context that has these groups, and add at most `deepest` columns to it."""
        rows = len(root.rows)
        levels, groups = np.zeros((deepest + 1, 7), np.int64), Partition.with_room((deepest + 1) * rows)
        groups.rows[:rows], groups.bounds[: root.groups + 1] = root
        levels[0, _LAST], levels[0, _ADDED] = root.groups, -1
        return cls(context.copy(), levels, np.empty((deepest + 1, targets), np.int64), groups)


class WalkScratch(NamedTuple):
    """The working space of a walk."""

    counting: TargetScratch
    split: SplitScratch
    pieces: Partition
    finer_pieces: Partition
    asked: Int32Array  # the targets to count in one context
    counts: Int64Array  # their violations
    of_column: Int64Array  # for each column, where `[] -> column` is among those, or -1

    @classmethod
    def with_room(cls, table: CountTable, targets: int, stop: UInt8Array) -> "WalkScratch":
        rows, width = table.ranks.shape
        counting = TargetScratch.with_room(table, stop)
        return cls(
            counting,
            SplitScratch(counting.one_group.tally, np.empty(rows, np.int32)),
            Partition.with_room(rows),
            Partition.with_room(rows),
            np.empty(2 * targets, np.int32),
            np.empty(2 * targets, np.int64),
            np.full(width, -1),
        )


class FoundClaims(NamedTuple):
    """The minimal claims found. Those with one target and one last column form a linked list."""

    contexts: WordRows  # (claim, word)
    places: Int64Array  # where each claim's target is among the targets
    violations: Int64Array  # the rows to remove for each claim, or NOT_REPORTED
    previous: Int64Array  # the claim before each in its list, or -1
    latest: Int32Matrix  # (place, column): the head of each list, or -1. A last column has the latest of all.

    @classmethod
    def with_room(cls, room: int, targets: int, columns: int) -> "FoundClaims":
        contexts = np.empty((room, words_for(columns)), np.uint64)
        places, violations, previous = np.empty((3, room), np.int64)
        return cls(contexts, places, violations, previous, np.full((targets, columns + 1), -1, np.int32))


@kernel
def walk_contexts(
    table: WalkTable,
    targets: Int32Array,
    allowed: int,
    path: WalkPath,
    scratch: WalkScratch,
    found: FoundClaims,
    stop: UInt8Array,
) -> int:
    """Find each target's contexts that have at most `allowed` violations and need every added column.

    Return their count, or NO_ROOM.
    """
    counted, _, free = table
    context, levels, still_open, groups = path
    contexts, places, violations_of, previous, latest = found
    asked, counts = scratch.asked, scratch.counts
    count: int = int64(0)
    depth, column, waiting = int64(0), int64(0), len(targets)
    for place in range(waiting):
        still_open[0, place] = place
    while not stop[0]:
        # The first `waiting` targets of this level are those that no subset of the context has closed.
        here, later = (levels[depth, _FIRST], levels[depth, _LAST]), free[levels[depth, _ADDED] + 1 :]
        levels[depth, _OPEN], levels[depth, _NEXT], levels[depth, _FOUND_BEFORE] = 0, len(free), count
        for index in range(waiting):
            asked[index] = targets[still_open[depth, index]]
        count_violations(counted, asked[:waiting], groups, here, allowed, counts, scratch.counting)
        # A target that fails with all later columns added fails in every context below this one. Looking
        # ahead pays where those are many for each target. A first child would repeat its parent's answer.
        is_first_child = depth > 0 and levels[depth, _ADDED] == levels[depth - 1, _ADDED] + 1
        are_many = 1 << min(len(later), 32) >= _CONTEXTS_PER_LOOK * waiting
        looks_ahead = are_many and not is_first_child and len(later) < len(levels) - depth
        for index in range(waiting):
            place = still_open[depth, index]
            if counts[index] <= allowed:
                if count == len(contexts):
                    return NO_ROOM
                for word in range(len(context)):
                    contexts[count, word] = context[word]
                places[count], violations_of[count] = place, counts[index]
                previous[count] = latest[place, column]
                latest[place, column] = latest[place, -1] = count
                count += 1
            elif (
                not looks_ahead
                or stop[0]
                # It holds with some of these later columns if an earlier child of the parent found a claim.
                or (depth > 0 and latest[place, -1] >= levels[depth - 1, _FOUND_BEFORE])
                or may_hold(table, int64(asked[index]), groups, here, later, allowed, scratch)
            ):
                still_open[depth, levels[depth, _OPEN]] = place
                levels[depth, _OPEN] += 1
        levels[depth, FAILURES] += levels[depth, _OPEN]
        new = slice(levels[depth, _FOUND_BEFORE], count)
        _mark_trivial(counted, targets, places[new], violations_of[new], groups, here, allowed, scratch)

        # On to the next context in which some target is open, and that splits some group of its parent.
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
            column, waiting = free[added], 0
            context[column >> 6] |= bit(column)
            for place in still_open[depth, : levels[depth, _OPEN]]:
                left, right, relation = split_target(int64(targets[place]))
                is_own = column == counted.stand_ins[left] or column == counted.stand_ins[right]
                # A subset that holds has the new column, or the target would not be open.
                if not (is_own and relation != FIXED) and not _has_subset(
                    contexts, previous, int64(latest[place, column]), context
                ):
                    still_open[depth + 1, waiting] = place
                    waiting += 1
            if waiting and _add_level(counted, path, depth, column, scratch.split):
                depth += 1
                levels[depth, _ADDED] = added
                break
            context[column >> 6] ^= bit(column)
    return count


@kernel
def count_claims(
    table: WalkTable,
    targets: Int32Array,
    contexts: WordRows,
    allowed: int,
    path: WalkPath,
    scratch: WalkScratch,
    counts: Int64Array,
    stop: UInt8Array,
) -> None:
    """Count each claim's violations as far as `allowed`, in the path's groups split by its free columns.

    In the order of a walk, claims share the groups of the columns with which their contexts begin.
    """
    counted, _, free = table
    _, levels, _, groups = path
    start, grouped = 0, 0
    while start < len(targets) and not stop[0]:
        end = start + 1
        while end < len(targets) and _is_same(contexts[start], contexts[end]):
            end += 1
        depth = int64(0)
        for column in free:
            if contexts[start, column >> 6] & bit(column):
                if depth >= grouped or levels[depth + 1, _ADDED] != column:
                    _add_level(counted, path, depth, column, scratch.split)
                    levels[depth + 1, _ADDED], grouped = column, depth + 1
                depth += 1
        here = levels[depth, _FIRST], levels[depth, _LAST]
        count_violations(
            counted, targets[start:end], groups, here, allowed, counts[start:end], scratch.counting
        )
        start = end


@kernel
def may_hold(
    table: WalkTable,
    target: int,
    partition: Partition,
    groups: tuple[int, int],
    later: Int64Array,
    allowed: int,
    scratch: WalkScratch,
) -> bool:
    """Say whether a target holds once some groups are split by all the later columns, less its own."""
    counted, has_twin, _ = table
    ranks, positions, stand_ins, _ = counted
    left, right, relation = split_target(target)
    if relation == FIXED and has_twin[left] and groups[0] == 0:
        return True  # its own column stands in for the twin, which determines it
    removed = 0
    for group in range(groups[0], groups[1]):
        pieces, finer, spare, start, end = partition, scratch.pieces, scratch.finer_pieces, group, group + 1
        for column in later:
            if start < end and column != stand_ins[left] and column != stand_ins[right]:
                count = int64(0)
                for piece in range(start, end):
                    count = split_group(ranks, positions[column], pieces, piece, finer, count, scratch.split)
                pieces, finer, spare, start, end = finer, spare, finer, int64(0), count
        for piece in range(start, end):
            removed += removed_from(counted, target, pieces, piece, scratch.counting.one_group)
        if removed > allowed:
            return False
    return True


@kernel
def _add_level(table: CountTable, path: WalkPath, depth: int, column: int, scratch: SplitScratch) -> bool:
    """Split a level's groups by a column to make those of the next level. Say whether they differ."""
    levels, groups, bounds = path.levels, path.groups, path.groups.bounds
    first, last = levels[depth, _FIRST], levels[depth, _LAST]
    end = last
    for group in range(first, last):
        end = split_group(table.ranks, table.positions[column], groups, group, groups, end, scratch)
    levels[depth + 1, _FIRST], levels[depth + 1, _LAST] = last, end
    return bool(end - last != last - first or bounds[end] - bounds[last] != bounds[last] - bounds[first])


@inner_kernel
def _mark_trivial(
    table: CountTable,
    targets: Int32Array,
    places: Int64Array,
    violations: Int64Array,
    partition: Partition,
    groups: tuple[int, int],
    allowed: int,
    scratch: WalkScratch,
) -> None:
    """Mark each `~` among one context's claims as NOT_REPORTED if one of its columns is nearly constant."""
    asked, counts, of_column = scratch.asked, scratch.counts, scratch.of_column
    sides = 0
    for place in places:
        left, right, relation = split_target(int64(targets[place]))
        for side in (left, right):
            if relation != FIXED and of_column[side] < 0:
                asked[sides], of_column[side] = join_target(side, side, int64(FIXED)), sides
                sides += 1
    count_violations(table, asked[:sides], partition, groups, allowed, counts, scratch.counting)
    for index in range(len(places)):
        left, right, relation = split_target(int64(targets[places[index]]))
        if relation != FIXED and min(counts[of_column[left]], counts[of_column[right]]) <= allowed:
            violations[index] = NOT_REPORTED
    for target in asked[:sides]:
        of_column[split_target(int64(target))[0]] = -1


@inner_kernel
def _is_same(one: Words, other: Words) -> bool:
    differences = ZERO
    for word in range(len(one)):
        differences |= one[word] ^ other[word]
    return not differences


@inner_kernel
def _has_subset(contexts: WordRows, previous: Int64Array, claim: int, context: Words) -> bool:
    """Say whether the list that begins at `claim` has a subset of `context`."""
    while claim >= 0:
        outside = ZERO
        for word in range(len(context)):
            outside |= contexts[claim, word] & ~context[word]
        if not outside:
            return True
        claim = previous[claim]
    return False
