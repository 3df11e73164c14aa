"""Counts, within groups of rows, how often a target was put to the test and how often it failed.

Rows with a null in one of the target's columns are left out. Targets name columns by `Position` here.
"""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, OPPOSITE, split_target
from dodo.kernels.arrays import FloatMatrix, Int32Array, Int64Array, Ranks, UInt8Array
from dodo.kernels.bits import HASH_MULTIPLIER, int64, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.counting import CountScratch, sort_keys
from dodo.validation.partitions import Partition
from dodo.validation.subsequence import extend_subsequence

# The fields of a tally. docs/evidence.md defines them.
BAD_ROWS, TESTED_ROWS, BAD_PAIRS, TESTED_PAIRS = range(4)
# What to count: all but the bad pairs of `~`, which cost the most; everything; or the rows after a shuffle.
ROWS, ROWS_AND_PAIRS, SHUFFLED_ROWS = range(3)
NO_NULLS = -1
_FEW_ROWS = 32  # up to here, bad pairs are counted one by one


class NullableRanks(NamedTuple):
    """A table's ranks, with what is needed to leave out its nulls."""

    ranks: Ranks
    distinct: Int64Array  # how many ranks each column has
    null_ranks: Int64Array  # each column's rank for null, or NO_NULLS


class TallyRequest(NamedTuple):
    """The targets to tally, and how."""

    targets: Int32Array
    limits: Int64Array  # a target's count ends early once its bad rows exceed this
    mode: int
    also_filled: int  # the position of another column in which rows must have no null, or -1


@kernel
def tally_targets(
    table: NullableRanks,
    partition: Partition,
    request: TallyRequest,
    scratch: CountScratch,
    tallies: FloatMatrix,
    stop: UInt8Array,
) -> None:
    """Add up a tally for each target over the groups."""
    for index in range(len(request.targets)):
        target = int64(request.targets[index])
        _, right, relation = split_target(target)
        for group in range(len(partition.bounds) - 1):
            if stop[0] or tallies[index, BAD_ROWS] > request.limits[index]:
                break
            size = _gather(table, partition, int64(group), target, request, scratch)
            if size < 2:
                continue
            pairs = size * (size - 1) // 2
            tied, most = _count_values(scratch, size)
            if relation == FIXED:
                tallies[index, BAD_ROWS] += size - most
                tallies[index, TESTED_ROWS] += size - 1
                tallies[index, BAD_PAIRS] += pairs - tied
                tallies[index, TESTED_PAIRS] += pairs
            elif most < size:
                tied_left, most_left = _sort_by_left(table, target, scratch, size)
                tallies[index, TESTED_ROWS] += size - max(most, most_left)
                tallies[index, TESTED_PAIRS] += pairs - tied - tied_left
                kept = int64(0)
                for row in range(size):
                    kept = max(kept, extend_subsequence(scratch.spare, kept, scratch.keys[row]))
                tallies[index, BAD_ROWS] += size - kept
                if request.mode == ROWS_AND_PAIRS and kept < size:
                    tallies[index, BAD_PAIRS] += _inversions(scratch, size, table.distinct[right])


@inner_kernel
def _gather(
    table: NullableRanks,
    partition: Partition,
    group: int,
    target: int,
    request: TallyRequest,
    scratch: CountScratch,
) -> int:
    """Put a group's right values into `keys` and its left ones into `spare`, and return how many there are."""
    ranks, distinct, null_ranks = table
    keys, spare, _ = scratch
    left, right, relation = split_target(target)
    third = request.also_filled if request.also_filled >= 0 else right
    size: int = int64(0)
    for index in range(partition.bounds[group], partition.bounds[group + 1]):
        row = uint32(partition.rows[np.uint64(index)])
        one, other = ranks[row, uint32(left)], ranks[row, uint32(right)]
        if (
            one != null_ranks[left]
            and other != null_ranks[right]
            and ranks[row, uint32(third)] != null_ranks[third]
        ):
            spare[size], keys[size] = one, distinct[right] - 1 - other if relation == OPPOSITE else other
            if request.mode == SHUFFLED_ROWS:  # Fisher and Yates' shuffle, with the row's number as its seed
                mixed = np.uint64(row + 1) * HASH_MULTIPLIER
                mixed = (mixed ^ mixed >> np.uint64(32)) * HASH_MULTIPLIER
                partner = int64(mixed >> np.uint64(32)) % (size + 1)
                keys[size], keys[partner] = keys[partner], keys[size]
            size += 1
    return size


@inner_kernel
def _count_values(scratch: CountScratch, size: int) -> tuple[int, int]:
    """Return the pairs of equal values among `keys[:size]`, and the count of the commonest value."""
    keys, _, tally = scratch
    tied, most = int64(0), int64(0)
    for index in range(size):
        tied += tally[uint32(keys[index])]
        tally[uint32(keys[index])] += 1
        most = max(most, int64(tally[uint32(keys[index])]))
    for index in range(size):
        tally[uint32(keys[index])] = 0
    return tied, most


@inner_kernel
def _sort_by_left(table: NullableRanks, target: int, scratch: CountScratch, size: int) -> tuple[int, int]:
    """Sort the right values in `keys` by the left ones in `spare`, and then by themselves.

    Return the pairs that are equal on the left alone, and the count of the commonest left value.
    """
    keys, spare, tally = scratch
    left, right, _ = split_target(target)
    shift = 0
    while (table.distinct[right] - 1) >> shift:
        shift += 1
    for index in range(size):
        keys[index] |= spare[index] << shift
    sort_keys(keys, size, table.distinct[left] << shift, spare, tally)
    tied, most, left_start, both_start, previous = int64(0), int64(0), 0, 0, keys[0]
    for index in range(size):
        key = keys[index]
        left_start = left_start if key >> shift == previous >> shift else index
        both_start = both_start if key == previous else index
        tied, most = tied + both_start - left_start, max(most, index + 1 - left_start)
        keys[index], previous = key & ((1 << shift) - 1), key
    return tied, most


@inner_kernel
def _inversions(scratch: CountScratch, size: int, distinct: int) -> int:
    """Count the pairs in `keys[:size]` whose earlier value is the greater. `tally` serves as a Fenwick tree."""
    keys, _, tree = scratch
    total: int = int64(0)
    if size <= _FEW_ROWS:
        for index in range(size):
            for earlier in range(index):
                total += keys[earlier] > keys[index]
        return total
    for index in range(size):
        node = distinct - 1 - keys[index]  # the number of greater values, since the tree counts from the top
        while node:
            total += tree[uint32(node - 1)]
            node &= node - 1
        node = distinct - 1 - keys[index]
        while node < distinct:
            tree[uint32(node)] += 1
            node |= node + 1
    for index in range(size):
        node = distinct - 1 - keys[index]
        while node < distinct and tree[uint32(node)]:
            tree[uint32(node)] = 0
            node |= node + 1
    return total
