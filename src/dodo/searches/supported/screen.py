"""A sample of row pairs rules out most targets of a context before any is counted on all rows.

A pair is a random row and another of its group. Every conflicting pair has one of the target's violations in
it, so with v violations among n rows a pair conflicts with a probability of at most 2v / n. For a supported
`a ~ b`, v is also 1 or under a fiftieth of the tested rows, which are at most n times the probability that
a pair differs on a, or on b. A target is ruled out if its conflicts exceed what either bound allows by so
much that Chernoff's inequality puts the chance under e ** -28. So the screen loses a given supported claim
with a probability below 3e-12.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from dodo.claims.targets import FIXED, SAME, split_target
from dodo.kernels.arrays import Array, BoolArray, Int32Array, Int64Array, Words
from dodo.kernels.bits import count_bits, int64
from dodo.kernels.compiling import kernel
from dodo.validation.evidence import PER_VIOLATION
from dodo.validation.partitions import Partition
from dodo.validation.tallies import NullableRanks

_FEWEST_PAIRS, _MOST_PAIRS, _ROWS_PER_PAIR = 512, 1 << 15, 64
_SURPRISE = 28.0


class PairSample(NamedTuple):
    """These are the sampled pairs of one partition, as a bit set for each column."""

    differ: Words  # (word, position): the pairs whose rows have two different values
    less: Words  # those whose first row has the lower rank
    may_differ: Int64Array  # for each position, how many first rows have a value that the second has not
    conflicts_per_violation: float  # the most to expect

    @classmethod
    def of(cls, table: NullableRanks, partition: Partition) -> "PairSample":
        """Draw the sample, which is the same on every call. The partition must have a group."""
        rows, bounds = partition
        count = min(_MOST_PAIRS, max(_FEWEST_PAIRS, 1 << (len(rows) // _ROWS_PER_PAIR).bit_length()))
        for_first, for_second = _choices(count)
        first = (for_first * len(rows)).astype(np.int64)
        group = np.searchsorted(bounds, first, "right") - 1
        second = bounds[group] + (for_second * (bounds[group + 1] - bounds[group] - 1)).astype(np.int64)
        width = len(table.distinct)
        differ, less = np.zeros((2, count // 64, width), np.uint64)
        sample = cls(differ, less, np.zeros(width, np.int64), 2 * count / len(rows))
        _encode(table, rows[first], rows[second + (second >= first)], sample)
        return sample

    def plausible(self, targets: Int32Array, limits: Int64Array) -> BoolArray:
        """Say for each target whether it may be supported with at most so many violations."""
        passed = np.empty(len(targets), bool)
        _screen(self, targets, limits, 2 / PER_VIOLATION, passed)
        return passed


@cache
def _choices(count: int) -> tuple[Array, Array]:
    """Return two seeded series of numbers from 0 to 1. The first is sorted, so rows are visited in order."""
    first, second = np.random.default_rng(0).random((2, count))
    return np.sort(first), second


@kernel
def _encode(table: NullableRanks, firsts: Int32Array, seconds: Int32Array, sample: PairSample) -> None:
    ranks, _, null_ranks = table
    differ, less, may_differ, _ = sample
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
    sample: PairSample, targets: Int32Array, limits: Int64Array, per_difference: float, passed: BoolArray
) -> None:
    """`per_difference` is the most conflicts to expect for each pair that may differ on a column of `a ~ b`."""
    differ, less, may_differ, per_violation = sample
    for index in range(len(targets)):
        left, right, relation = split_target(int64(targets[index]))
        conflicts, mean = 0, per_violation * limits[index]
        if relation != FIXED:
            mean = min(mean, max(per_violation, per_difference * min(may_differ[left], may_differ[right])))
        for word in range(len(differ)):
            crossed = less[word, left] ^ less[word, right]  # it is empty for `[] -> a`
            conflicts += count_bits(
                differ[word, left] & differ[word, right] & (crossed if relation == SAME else ~crossed)
            )
        passed[index] = conflicts <= mean or (
            mean > 0 and conflicts * math.log(conflicts / mean) - conflicts + mean < _SURPRISE
        )
