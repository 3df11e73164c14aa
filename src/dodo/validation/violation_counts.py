"""Counts how many rows must go for each of many targets to hold within some groups, as far as a limit.

Targets are taken 64 at a time, with a bit for each in a word. A lookup turns the steps between two rows into
the word of the targets that they violate. Those words decide a small group for all targets at once. In a large
group they give a lower bound, and only the targets that stay within the limit are then counted one by one.
"""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import SAME, split_target
from dodo.kernels.arrays import CELLS_AT_ONCE, Int32Array, Int64Array, Ranks, UInt8Array, WordRows, Words
from dodo.kernels.bits import ONE, ZERO, Word, bit, count_bits, int64, lowest_bit, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.counting import CountScratch, CountTable, removed_from
from dodo.validation.partitions import Partition
from dodo.validation.steps import entries_for, pair_steps

_SMALL_GROUP = 6  # rows
_FEW_TARGETS = 4  # for which counting a large group costs no more than bounding it
_BYTE_VALUES = 256
_LEFT, _RIGHT = range(2)


class TargetScratch(NamedTuple):
    """The working space for counting the violations of many targets."""

    entries: Int64Array  # those that have a column of the 64 targets
    by_cell: WordRows  # (column of those entries, side): the targets that have it on that side
    by_columns: WordRows  # (side, a byte of an entry's steps): the same for any of the byte's columns
    opposite: Words  # just one word: the targets whose columns must move apart
    of_subsets: Words  # for each subset of a small group, the targets that its rows violate
    of_sizes: Words  # for each size, the targets that every subset of that size violates
    # At a bounded group's first row, the targets that it may violate. At another, those that it counts for.
    of_rows: Words
    bounded_groups: Int64Array
    one_group: CountScratch
    stop: UInt8Array  # once this is set, counts mean nothing

    @classmethod
    def with_room(cls, table: CountTable, stop: UInt8Array) -> "TargetScratch":
        rows, width = table.ranks.shape
        entries = min(entries_for(width), 2 * 64)
        return cls(
            entries=np.empty(entries, np.int64),
            by_cell=np.empty((entries * CELLS_AT_ONCE, 2), np.uint64),
            by_columns=np.empty((2, entries * 2 * _BYTE_VALUES), np.uint64),
            opposite=np.empty(1, np.uint64),
            of_subsets=np.zeros(1 << _SMALL_GROUP, np.uint64),
            of_sizes=np.empty(_SMALL_GROUP + 1, np.uint64),
            of_rows=np.empty(rows, np.uint64),
            bounded_groups=np.empty(rows // _SMALL_GROUP, np.int64),
            one_group=CountScratch.with_room(int(table.distinct.max()), rows),
            stop=stop,
        )


@kernel
def count_violations(
    table: CountTable,
    targets: Int32Array,
    partition: Partition,
    groups: tuple[int, int],
    limit: int,
    counts: Int64Array,
    scratch: TargetScratch,
) -> None:
    """Count the fewest rows to remove from a range of groups, for each target.

    Where that is more than `limit`, the count is just some greater number.
    """
    for start in range(0, len(targets), 64):
        if not scratch.stop[0]:
            some = slice(start, min(start + 64, len(targets)))
            _count_word(table, targets[some], partition, groups, limit, counts[some], scratch)


@inner_kernel
def _count_word(
    table: CountTable,
    targets: Int32Array,
    partition: Partition,
    groups: tuple[int, int],
    limit: int,
    counts: Int64Array,
    scratch: TargetScratch,
) -> None:
    """Do what `count_violations` does, for at most 64 targets."""
    ranks, bounds, of_rows = table.ranks, partition.bounds, scratch.of_rows
    entries = _fill_lookup(table.positions, targets, scratch)
    within = ZERO  # the targets whose counts are within the limit so far
    for place in range(len(targets)):
        counts[place] = 0
        within |= bit(place)

    bounded, base = 0, bounds[groups[0]]
    for group in range(groups[0], groups[1]):
        if not within:
            return
        start, end = bounds[np.uint64(group)], bounds[np.uint64(group + 1)]
        suspects = _violated(ranks, partition, start, start + 1, end, entries, scratch) & within
        if not suspects:
            continue
        if end - start == 2:
            within = _add_one(counts, suspects, within, limit)
        elif end - start <= _SMALL_GROUP:
            _try_subsets(ranks, partition, start, end - start, entries, scratch)
            for size in range(2, end - start + 1):
                within = _add_one(counts, scratch.of_sizes[size], within, limit)
        elif count_bits(suspects) <= _FEW_TARGETS:
            within = _add_group(table, targets, suspects, within, partition, group, limit, counts, scratch)
        else:
            # Pairs of rows that violate a target and share no row each cost one removal.
            scratch.bounded_groups[bounded], of_rows[start - base], paired = group, suspects, ZERO
            bounded += 1
            for row in range(start + 1, end):
                paired = _violated(ranks, partition, row - 1, row, row + 1, entries, scratch) & ~paired
                of_rows[np.uint64(row - base)] = paired
                within = _add_one(counts, paired, within, limit)
                if not within & suspects:
                    break

    for group in scratch.bounded_groups[:bounded]:
        start, end = bounds[group] - base, bounds[group + 1] - base
        suspects = of_rows[start] & within
        if suspects:
            for row in range(start + 1, end):  # the count replaces the bound
                rest = of_rows[np.uint64(row)] & within
                while rest:
                    counts[uint32(lowest_bit(rest))] -= 1
                    rest &= rest - ONE
            within = _add_group(table, targets, suspects, within, partition, group, limit, counts, scratch)


@inner_kernel
def _add_one(counts: Int64Array, chosen: Word, within: Word, limit: int) -> Word:
    """Add a violation to each chosen target that is within the limit, and return those that still are."""
    rest = chosen & within
    while rest:
        place = lowest_bit(rest)
        rest &= rest - ONE
        counts[uint32(place)] += 1
        if counts[uint32(place)] > limit:
            within ^= bit(place)
    return within


@inner_kernel
def _add_group(
    table: CountTable,
    targets: Int32Array,
    chosen: Word,
    within: Word,
    partition: Partition,
    group: int,
    limit: int,
    counts: Int64Array,
    scratch: TargetScratch,
) -> Word:
    """Add a group's violations to each chosen target, and return those that are within the limit then."""
    while chosen and not scratch.stop[0]:
        place = lowest_bit(chosen)
        chosen &= chosen - ONE
        counts[place] += removed_from(table, int64(targets[place]), partition, group, scratch.one_group)
        if counts[place] > limit:
            within ^= bit(place)
    return within


@inner_kernel
def _try_subsets(
    ranks: Ranks, partition: Partition, start: int, size: int, entries: int, scratch: TargetScratch
) -> None:
    """Fill `of_sizes` for a small group. Each size of which no subset can stay costs a target one row."""
    of_subsets, of_sizes = scratch.of_subsets, scratch.of_sizes
    for rows in range(2, size + 1):
        of_sizes[rows] = ~ZERO
    for last in range(1, size):
        for first in range(last):
            pair = _violated(ranks, partition, start + first, start + last, start, entries, scratch)
            # These subsets end with the two rows. Without either one, they have been met before.
            for others in range(1 << first):
                one, other = uint32(others | 1 << first), uint32(others | 1 << last)
                violated = of_subsets[one | other] = pair | of_subsets[one] | of_subsets[other]
                of_sizes[uint32(count_bits(np.uint64(one | other)))] &= violated


@inner_kernel
def _fill_lookup(positions: Int64Array, targets: Int32Array, scratch: TargetScratch) -> int:
    """Prepare `_violated` for some targets, and return how many entries they use."""
    entries, by_cell, by_columns, opposite = scratch[:4]
    used, opposite[0] = int64(0), ZERO
    for place in range(len(targets)):
        left, right, relation = split_target(int64(targets[place]))
        if relation != SAME:  # `[] -> a` says the same as `a ~ a desc`
            opposite[0] |= bit(place)
        for side in range(2):
            entry, cell = divmod(positions[left if side == _LEFT else right], CELLS_AT_ONCE)
            slot = 0
            while slot < used and entries[slot] != entry:
                slot += 1
            if slot == used:
                entries[slot] = entry
                used += 1
                for index in range(CELLS_AT_ONCE):
                    by_cell[slot * CELLS_AT_ONCE + index, _LEFT] = ZERO
                    by_cell[slot * CELLS_AT_ONCE + index, _RIGHT] = ZERO
            by_cell[slot * CELLS_AT_ONCE + cell, side] |= bit(place)
    for half in range(2 * used):
        for side in range(2):
            row = by_columns[side, half * _BYTE_VALUES :]
            row[0] = ZERO
            for cell in range(8):
                chosen, lower, upper = by_cell[8 * half + cell, side], row[: 1 << cell], row[1 << cell :]
                for byte in range(len(lower)):
                    upper[byte] = lower[byte] | chosen
    return int(used)


@inner_kernel
def _violated(
    ranks: Ranks, partition: Partition, first: int, second: int, end: int, entries: int, scratch: TargetScratch
) -> Word:
    """Return the targets that the rows at two places of a partition violate.

    With the rows from there up to `end`, return the targets that their steps do not prove.
    """
    by_columns, opposite = scratch.by_columns, scratch.opposite[0]
    left_up = left_down = right_up = right_down = ZERO
    for slot in range(entries):
        entry = scratch.entries[slot]
        steps = pair_steps(ranks, entry, partition, first, second)
        for index in range(second + 1, end):
            steps |= pair_steps(ranks, entry, partition, index - 1, index)
        for half in range(2):
            start = (2 * slot + half) * _BYTE_VALUES
            rises = uint32(start + (steps >> 8 * half & 255))
            falls = uint32(start + (steps >> CELLS_AT_ONCE + 8 * half & 255))
            left_up, right_up = left_up | by_columns[_LEFT, rises], right_up | by_columns[_RIGHT, rises]
            left_down, right_down = left_down | by_columns[_LEFT, falls], right_down | by_columns[_RIGHT, falls]
    apart, together = left_up & right_down | left_down & right_up, left_up & right_up | left_down & right_down
    return apart & ~opposite | together & opposite
