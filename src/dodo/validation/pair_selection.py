"""Picks and orders the pairs of rows that a pool needs.

Pairs that differ on few columns refute the most claims, so they come first. Among pairs that differ on the
same columns, one is needed only if two of those columns move in it as they did in none before.
"""

from typing import NamedTuple

import numpy as np

from dodo.kernels.arrays import CELLS_AT_ONCE, Int32Array, Int32Matrix, Ranks, UInt64Array
from dodo.kernels.bits import HASH_MULTIPLIER, ZERO, count_bits, equal_cells, int64, uint32
from dodo.kernels.compiling import inner_kernel, kernel

# A sort key has the count of differing columns, a digest of which they are, and the pair's two rows.
_ROW_BITS, _DIGEST_BITS = 12, 27
_ROW_MASK = (1 << _ROW_BITS) - 1


class _Directions(NamedTuple):
    """Tracks how columns have moved within a run of pairs that differ on the same columns.

    Columns share a *leader* while every pair of the run has flipped the first pair's direction in both or in
    neither. Until then they have moved against each other in one way only. Each array has an entry per column.
    """

    leaders: Int32Array  # the first column that has always moved as this one has
    first_less: Int32Array  # whether the first row is the lesser, in the run's first pair
    flipped: Int32Array  # whether the pair in hand has the other direction
    new_leaders: Int32Array  # for a leader, the first column that the pair in hand splits off from it


def representative_pairs(ranks: Ranks) -> Int32Array:
    """Return pairs that refute every claim that any pair of these rows does. `ranks` is contiguous."""
    rows, columns = ranks.shape
    assert rows <= 1 << _ROW_BITS
    keys = np.empty(rows * (rows - 1) // 2, np.uint64)
    _sort_keys(ranks, keys)
    keys.sort()
    pairs = np.empty((len(keys), 2), np.int32)
    directions = _Directions(*np.empty((4, columns), np.int32))
    return pairs[: _keep_representatives(ranks, keys, pairs, directions)]


@kernel
def _sort_keys(ranks: Ranks, keys: UInt64Array) -> None:
    """Write a key for every pair of rows, such that pairs that differ on the same columns sort together."""
    pair = 0
    for second in range(len(ranks)):
        for first in range(second):
            count, digest = 0, ZERO
            for start in range(0, ranks.shape[1], CELLS_AT_ONCE):
                equal = equal_cells(ranks, first, second, start)
                count += CELLS_AT_ONCE - count_bits(equal)
                digest = (digest + equal) * HASH_MULTIPLIER
            key = np.uint64(count << _DIGEST_BITS) | digest >> np.uint64(64 - _DIGEST_BITS)
            keys[pair] = key << np.uint64(2 * _ROW_BITS) | np.uint64(first << _ROW_BITS | second)
            pair += 1


@kernel
def _keep_representatives(ranks: Ranks, keys: UInt64Array, pairs: Int32Matrix, directions: _Directions) -> int:
    """Write the first pair of each run, and each that splits columns from their leader. Return how many.

    If a pair flips b and c but not their leader a, then b leads itself and c from then on.
    """
    leaders, first_less, flipped, new_leaders = directions
    kept, start, columns = 0, -1, ranks.shape[1]
    has_leaders = False
    for key in keys:
        first, second = int64(key) >> _ROW_BITS & _ROW_MASK, int64(key) & _ROW_MASK
        if start < 0 or not _differ_alike(ranks, first, second, pairs[start, 0], pairs[start, 1]):
            start, has_leaders = kept, False
        else:
            if not has_leaders:
                _start_run(ranks, pairs[start, 0], pairs[start, 1], leaders, first_less)
                has_leaders = True
            for column in range(columns):
                flipped[column] = (ranks[first, column] < ranks[second, column]) ^ first_less[column]
            splits = 0
            for column in range(columns):
                splits |= flipped[column] ^ flipped[uint32(leaders[column])]
            if not splits:
                continue
            for column in range(columns):
                new_leaders[column], leader = -1, leaders[column]
                if flipped[column] != flipped[leader]:
                    if new_leaders[leader] < 0:
                        new_leaders[leader] = column
                    leaders[column] = new_leaders[leader]
        pairs[kept, 0], pairs[kept, 1] = first, second
        kept += 1
    return kept


@inner_kernel
def _differ_alike(ranks: Ranks, first: int, second: int, third: int, fourth: int) -> bool:
    """Say whether two pairs of rows differ on the same columns."""
    for start in range(0, ranks.shape[1], CELLS_AT_ONCE):
        if equal_cells(ranks, first, second, start) != equal_cells(ranks, third, fourth, start):
            return False
    return True


@inner_kernel
def _start_run(ranks: Ranks, first: int, second: int, leaders: Int32Array, first_less: Int32Array) -> None:
    """Note the directions of a run's first pair, and give its differing columns one leader."""
    leader = -1
    for column in range(len(leaders)):
        differs = ranks[first, column] != ranks[second, column]
        leader = column if differs and leader < 0 else leader
        leaders[column] = leader if differs else column
        first_less[column] = ranks[first, column] < ranks[second, column]
