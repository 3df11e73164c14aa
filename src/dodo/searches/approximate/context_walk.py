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
from dodo.validation.counting import CountScratch, CountTable, SharedScratch, count_violations
from dodo.validation.partitions import Partition, split_group

NOT_REPORTED = -1  # in place of a count of violations
NO_ROOM = -1  # in place of a count of contexts

# A level's fields: its groups' range, how many targets are open, the column that it added (as a place
# among the free columns), and the place after the next to add. Later columns go first, and so do subsets.
# The last adds up the open targets of every context of its size.
_FIRST, _LAST, _OPEN, _ADDED, _NEXT, FAILURES = range(6)
_FEWEST_LATER = 3


class WalkTable(NamedTuple):
    """The ranks, and what the walk needs to know about the columns."""

    counted: CountTable
    has_twin: BoolArray  # for each column, whether another one groups the rows as it does
    free: Int64Array  # the columns that contexts may have


class WalkPath(NamedTuple):
    """The state of the walk, with a level for the current context and for each of its prefixes."""

    context: Words
    levels: Int64Matrix  # (level, field)
    still_open: Int64Matrix  # (level, index): the places of the targets that fail there and in every subset
    groups: Partition  # the groups of every level, one level after another

    @classmethod
    def at_root(cls, rows: int, targets: int, deepest: int, words: int) -> "WalkPath":
        """Start at the empty context, which has all rows in one group."""
        levels, groups = np.zeros((deepest + 1, 6), np.int64), Partition.with_room((deepest + 1) * rows)
        groups.rows[:rows], groups.bounds[1] = np.arange(rows), rows
        levels[0, _LAST], levels[0, _ADDED] = 1, -1
        return cls(np.zeros(words, np.uint64), levels, np.empty((deepest + 1, targets), np.int64), groups)


class FoundClaims(NamedTuple):
    """The minimal claims found. Those with one target and one last column form a linked list."""

    contexts: WordRows  # (claim, word)
    places: Int64Array  # where each claim's target is among the targets
    violations: Int64Array  # the rows to remove for each claim, or NOT_REPORTED
    previous: Int64Array  # the claim before each in its list, or -1
    latest: Int32Matrix  # (place, column): the head of each list, or -1

    @classmethod
    def with_room(cls, room: int, targets: int, columns: int) -> "FoundClaims":
        contexts = np.empty((room, words_for(columns)), np.uint64)
        places, violations, previous = np.empty((3, room), np.int64)
        return cls(contexts, places, violations, previous, np.full((targets, columns), -1, np.int32))


@kernel
def walk_contexts(
    table: WalkTable,
    targets: Int32Array,
    allowed: int,
    path: WalkPath,
    scratch: CountScratch,
    shared: SharedScratch,
    found: FoundClaims,
    stop: UInt8Array,
) -> int:
    """Find each target's minimal contexts with at most `allowed` violations. Return their count, or NO_ROOM."""
    counted, has_twin, free = table
    ranks, positions, stand_ins, _ = counted
    context, levels, still_open, groups = path
    contexts, places, violations_of, previous, latest = found
    bounds, count, depth = groups.bounds, 0, 0
    while not stop[0]:
        first, last = levels[depth, _FIRST], levels[depth, _LAST]
        column = free[levels[depth, _ADDED]] if depth else 0
        levels[depth, _OPEN], levels[depth, _NEXT] = 0, len(free)
        for entry in range(shared.filled.shape[1]):
            shared.filled[0, entry] = shared.filled[1, entry] = -1
        # A target that fails with all later columns added fails in every context below this one. Looking
        # ahead pays where those are many, and would only repeat the parent's answer in a first child.
        here, later, none = (first, last), free[levels[depth, _ADDED] + 1 :], free[:0]
        if depth:
            is_first_child = levels[depth, _ADDED] == levels[depth - 1, _ADDED] + 1
            looks_ahead = not is_first_child and _FEWEST_LATER <= len(later) < len(levels) - depth
        else:
            looks_ahead = len(levels) > 2
        for index in range(levels[depth - 1, _OPEN] if depth else len(targets)):
            place = still_open[depth - 1, index] if depth else index
            # A subset that holds has the new column, or the target would not be open.
            if stop[0] or (depth and _has_subset(contexts, previous, int64(latest[place, column]), context)):
                continue
            target = int64(targets[place])
            left, right, relation = split_target(target)
            if depth and relation != FIXED and (column == stand_ins[left] or column == stand_ins[right]):
                continue
            violations = count_violations(counted, target, groups, here, none, allowed, scratch, shared)
            if violations > allowed:
                # Looking ahead leaves a target's own columns out, and with them the twin that determines it.
                if (
                    not looks_ahead
                    or (depth == 0 and relation == FIXED and has_twin[left])
                    or count_violations(counted, target, groups, here, later, allowed, scratch, shared)
                    <= allowed
                ):
                    still_open[depth, levels[depth, _OPEN]] = place
                    levels[depth, _OPEN] += 1
                continue
            for side in (left, right):  # `~` is not reported where one of its columns is nearly constant
                if relation != FIXED and violations != NOT_REPORTED:
                    fixed = join_target(side, side, int64(FIXED))
                    if (
                        count_violations(counted, fixed, groups, here, none, allowed, scratch, shared)
                        <= allowed
                    ):
                        violations = NOT_REPORTED
            if count == len(contexts):
                return NO_ROOM
            for word in range(len(context)):
                contexts[count, word] = context[word]
            places[count], violations_of[count], previous[count] = place, violations, latest[place, column]
            latest[place, column] = count
            count += 1

        levels[depth, FAILURES] += levels[depth, _OPEN]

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
                end = split_group(ranks, positions[column], groups, group, groups, end, shared.split)
            if end - last != last - first or bounds[end] - bounds[last] != bounds[last] - bounds[first]:
                depth += 1
                levels[depth, _FIRST], levels[depth, _LAST], levels[depth, _ADDED] = last, end, added
                context[column >> 6] |= bit(column)
                break
    return count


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
