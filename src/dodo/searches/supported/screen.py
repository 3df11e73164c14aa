"""A sample of row pairs rules out most targets of a context before any is counted on all rows.

A pair is a random row and another of its group. Every conflicting pair has one of the target's violations in
it, so with v violations among n rows a pair conflicts with a probability of at most 2v / n. For a supported
`a ~ b`, v is also 1 or under a fiftieth of the tested rows, which are at most n times the probability that
a pair differs on a, or on b. A target is ruled out if its conflicts exceed what either bound allows by so
much that Chernoff's inequality puts the chance under e ** -28. So the screen loses a given supported claim
with a probability below 3e-12.
"""

import math
from typing import NamedTuple

import numpy as np

from dodo.claims.targets import FIXED, SAME, split_target
from dodo.kernels.arrays import BoolArray, Int32Array, Int64Array, Words
from dodo.kernels.bits import ZERO, bit, count_bits, int64
from dodo.kernels.compiling import kernel
from dodo.validation.evidence import PER_VIOLATION
from dodo.validation.partitions import Partition
from dodo.validation.tallies import NullableRanks

_FEWEST_PAIRS, _MOST_PAIRS, _ROWS_PER_PAIR = 512, 1 << 15, 16
_SURPRISE = 28.0
_CHOICES = np.random.default_rng(0).random((2, _MOST_PAIRS))


class _Sample(NamedTuple):
    """These are the sampled pairs, as a bit set for each column."""

    firsts: Int32Array  # the first row of each pair
    seconds: Int32Array
    differ: Words  # (position, word): the pairs whose rows have two different values
    less: Words  # those whose first row has the lower rank
    may_differ: Int64Array  # for each position, how many first rows have a value that the second has not


def plausible(table: NullableRanks, partition: Partition, targets: Int32Array, limits: Int64Array) -> BoolArray:
    """Say for each target whether it may be supported with at most so many violations."""
    rows, bounds = partition
    words = min(_MOST_PAIRS, max(_FEWEST_PAIRS, len(rows) // _ROWS_PER_PAIR)) // 64
    first = (_CHOICES[0, : 64 * words] * len(rows)).astype(np.int64)
    group = np.searchsorted(bounds, first, "right") - 1
    second = bounds[group] + (_CHOICES[1, : 64 * words] * (bounds[group + 1] - bounds[group] - 1)).astype(
        np.int64
    )
    width = len(table.distinct)
    sample = _Sample(
        rows[first],
        rows[second + (second >= first)],
        *np.zeros((2, width, words), np.uint64),
        np.zeros(width, np.int64),
    )
    passed = np.empty(len(targets), bool)
    _screen(table, sample, targets, limits, 2 * len(first) / len(rows), 2 / PER_VIOLATION, passed)
    return passed


@kernel
def _screen(
    table: NullableRanks, sample: _Sample, targets: Int32Array, limits: Int64Array, per_violation: float,
    per_difference: float, passed: BoolArray,
) -> None:  # fmt: skip
    """The two rates are the most conflicts to expect for each violation, and for each pair that differs."""
    ranks, _, null_ranks = table
    firsts, seconds, differ, less, may_differ = sample
    for pair in range(len(firsts)):
        for position in range(len(null_ranks)):
            one, other, null = (
                ranks[firsts[pair], position],
                ranks[seconds[pair], position],
                null_ranks[position],
            )
            differs = (one != other) & (one != null)
            may_differ[position] += differs
            differ[position, pair >> 6] |= bit(pair) if differs & (other != null) else ZERO
            less[position, pair >> 6] |= bit(pair) if one < other else ZERO
    for index in range(len(targets)):
        left, right, relation = split_target(int64(targets[index]))
        conflicts, mean = 0, per_violation * limits[index]
        if relation != FIXED:
            mean = min(mean, max(per_violation, per_difference * min(may_differ[left], may_differ[right])))
        for word in range(differ.shape[1]):
            crossed = less[left, word] ^ less[right, word]  # it is empty for `[] -> a`
            conflicts += count_bits(
                differ[left, word] & differ[right, word] & (crossed if relation == SAME else ~crossed)
            )
        passed[index] = conflicts <= mean or (
            mean > 0 and conflicts * math.log(conflicts / mean) - conflicts + mean < _SURPRISE
        )
