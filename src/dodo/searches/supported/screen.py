"""Pairs of rows rule out most targets of a context before any is counted on all rows.

Conflicting pairs that share no row each cost one violation, and a short partition is paired off for that
test. Then comes a sample.

A sampled pair is a random row and another of its group. Every conflicting pair has one of the target's
violations in it. So with v violations among n rows a pair conflicts with a probability of at most 2v / n. For
a supported `a ~ b`, v times its cost is also under the tested rows, which are at most n times the
probability that a pair differs on a, or on b. A target is ruled out if its conflicts exceed what either bound
allows by so much that Chernoff's inequality puts the chance under e ** -28. So the screen loses a given
supported claim with a probability below 3e-12.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, SAME, split_target
from dodo.evidence.tallies import NullableRanks
from dodo.kernels.arrays import Array, BoolArray, Int32Array, Int64Array, WordRows
from dodo.kernels.bits import count_bits, int64
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.partitions import Partition

_FEWEST_PAIRS, _MOST_PAIRS, _ROWS_PER_PAIR = 512, 1 << 15, 64
_MOST_PAIRED_ROWS = 1 << 16
_SURPRISE = 28.0


class _Pairs(NamedTuple):
    """Pairs of rows, as a bit set for each column."""

    differ: WordRows  # (word, position): the pairs whose rows have two different values
    less: WordRows  # those whose first row has the lower rank
    may_differ: Int64Array  # for each position, how many first rows have a value that the second has not

    @classmethod
    def of(cls, table: NullableRanks, firsts: Int32Array, seconds: Int32Array) -> "_Pairs":
        differ, less = np.zeros((2, -(-len(firsts) // 64), len(table.distinct)), np.uint64)
        pairs = cls(differ, less, np.zeros(len(table.distinct), np.int64))
        _encode(table, firsts, seconds, pairs)
        return pairs


class Screen:
    """The screen of one partition, which must have a group. It draws the same pairs every time."""

    def __init__(self, table: NullableRanks, partition: Partition, cost: int) -> None:
        """`cost` is that of a violation of `a ~ b` in this context."""
        rows, bounds = partition
        count = min(_MOST_PAIRS, max(_FEWEST_PAIRS, 1 << (len(rows) // _ROWS_PER_PAIR).bit_length()))
        for_first, for_second = _choices(count)
        first = (for_first * len(rows)).astype(np.int64)
        group = np.searchsorted(bounds, first, "right") - 1
        second = bounds[group] + (for_second * (bounds[group + 1] - bounds[group] - 1)).astype(np.int64)
        self._sample = _Pairs.of(table, rows[first], rows[second + (second >= first)])
        self._per_violation, self._per_difference = 2 * count / len(rows), 2 / cost

        # Each row of a group's first half is paired with one of its second half.
        halves = np.diff(bounds) // 2 if len(rows) <= _MOST_PAIRED_ROWS else np.empty(0, np.int64)
        first = np.arange(halves.sum()) + np.repeat(bounds[: len(halves)] - np.cumsum(halves) + halves, halves)
        self._disjoint = _Pairs.of(table, rows[first], rows[first + np.repeat(halves, halves)])

    def plausible(self, targets: Int32Array, limits: Int64Array) -> BoolArray:
        """Say for each target whether it may be supported with at most so many violations."""
        passed = np.empty(len(targets), bool)
        _screen(
            self._disjoint, self._sample, targets, limits, self._per_violation, self._per_difference, passed
        )
        return passed


@cache
def _choices(count: int) -> tuple[Array, Array]:
    """Return two seeded series of numbers from 0 to 1. The first is sorted, so rows are visited in order."""
    first, second = np.random.default_rng(0).random((2, count))
    return np.sort(first), second


@kernel
def _encode(table: NullableRanks, firsts: Int32Array, seconds: Int32Array, pairs: _Pairs) -> None:
    ranks, _, null_ranks = table
    differ, less, may_differ = pairs
    for pair in range(len(firsts)):
        first, second, word, place = firsts[pair], seconds[pair], pair >> 6, np.uint64(pair & 63)
        for position in range(len(null_ranks)):
            one, other, null = ranks[first, position], ranks[second, position], null_ranks[position]
            differs = (one != other) & (one != null)
            may_differ[position] += differs
            differ[word, position] |= np.uint64(differs & (other != null)) << place
            less[word, position] |= np.uint64(one < other) << place


@kernel
def _screen(
    disjoint: _Pairs,
    sample: _Pairs,
    targets: Int32Array,
    limits: Int64Array,
    per_violation: float,
    per_difference: float,
    passed: BoolArray,
) -> None:
    """Mark the targets that pass. The `per_` rates bound the conflicts to expect in the sample."""
    for index in range(len(targets)):
        target, limit = int64(targets[index]), int64(limits[index])
        passed[index] = _conflicts(disjoint, target, limit) <= limit
        if passed[index]:
            left, right, relation = split_target(target)
            conflicts, mean = _conflicts(sample, target, int64(_MOST_PAIRS)), per_violation * limit
            if relation != FIXED:
                differing = min(sample.may_differ[left], sample.may_differ[right])
                mean = min(mean, per_difference * differing)
            passed[index] = conflicts <= mean or (
                mean > 0 and conflicts * math.log(conflicts / mean) - conflicts + mean < _SURPRISE
            )


@inner_kernel
def _conflicts(pairs: _Pairs, target: int, limit: int) -> int:
    """Count the pairs that violate a target, or return some number above `limit`."""
    differ, less, _ = pairs
    left, right, relation = split_target(target)
    conflicts = 0
    for word in range(len(differ)):
        crossed = less[word, left] ^ less[word, right]  # it is empty for `[] -> a`
        conflicts += count_bits(
            differ[word, left] & differ[word, right] & (crossed if relation == SAME else ~crossed)
        )
        if conflicts > limit:
            break
    return conflicts
