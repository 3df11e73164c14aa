"""A pool of row pairs, held so that 512 of them are tested against a claim at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dodo.claims.claims import FIXED, SAME, Claims, split_target, words_for
from dodo.kernels.arrays import Array
from dodo.kernels.bits import (
    LANE_BITS,
    LANE_WORDS,
    ONE,
    ZERO,
    any_in_lane,
    first_in_lane,
    load_lane,
    lowest_bit,
    signed,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.pair_selection import telling_pairs


@dataclass(frozen=True)
class Pool:
    ranks: Array
    positions: Array  # of the search's columns in `ranks`
    pairs: Array  # (pair, 2): row numbers
    differences: Array  # (pair, word): the columns on which the rows differ
    differ: Array  # (block, column, lane): the pairs of a block that differ on the column
    less: Array  # likewise, those whose first row is the lesser

    @classmethod
    def of(cls, ranks: Array, positions: Array, rows: Array) -> Self:
        """As good as every pair of these rows."""
        pairs = telling_pairs(np.ascontiguousarray(ranks[np.ix_(rows, positions)]))
        return cls._in_order(ranks, positions, rows.astype(np.int32)[pairs])

    @classmethod
    def _in_order(cls, ranks: Array, positions: Array, pairs: Array) -> Self:
        differences = np.zeros((len(pairs), words_for(len(positions))), np.uint64)
        differ, less = (lanes(-(-len(pairs) // LANE_BITS), len(positions)) for _ in range(2))
        _encode(
            *_compact(ranks, positions, pairs),
            differences,
            differ,
            less,
            *np.zeros((2, len(positions)), np.uint64),
        )
        return cls(ranks, positions, pairs, differences, differ, less)

    def subset(self, which: Array) -> Self:
        return self._in_order(self.ranks, self.positions, self.pairs[which])

    def extended(self, pairs: Array) -> Self:
        blocks = len(self.pairs) // LANE_BITS
        whole = blocks * LANE_BITS
        tail = self._in_order(self.ranks, self.positions, np.concatenate([self.pairs[whole:], pairs]))
        return type(self)(
            self.ranks,
            self.positions,
            np.concatenate([self.pairs[:whole], tail.pairs]),
            np.concatenate([self.differences[:whole], tail.differences]),
            np.concatenate([self.differ[:blocks], tail.differ]),
            np.concatenate([self.less[:blocks], tail.less]),
        )

    def allows(self, claims: Claims) -> Array:
        """For each claim, whether no pair of the pool violates it."""
        allowed = np.empty(len(claims), bool)
        members = np.empty(len(self.positions), np.int64)
        _allows(self.differ, self.less, claims.targets, claims.contexts, members, allowed)
        return allowed


def _compact(ranks: Array, positions: Array, pairs: Array) -> tuple[Array, Array]:
    """With the search's columns side by side, so that the kernels compare many at once."""
    if 2 * len(pairs) < len(ranks):
        ranks, pairs = ranks[pairs.ravel()], np.arange(pairs.size, dtype=np.int32).reshape(-1, 2)
    return np.ascontiguousarray(ranks[:, positions]), pairs


def bytes_per_pair(columns: int) -> int:
    """While a pool is being built."""
    return 26 + 8 * words_for(columns) + columns // 4


def lanes(first: int, second: int) -> Array:
    """Zeroed lanes, each within one cache line."""
    size = first * second * LANE_WORDS
    words = np.zeros(size + LANE_WORDS, np.uint64)
    skipped = -words.ctypes.data % 64 // 8
    return words[skipped : skipped + size].reshape(first, second, LANE_WORDS)


@inner_kernel
def violating(differ: Array, less: Array, block: int, target: int, members: Array, size: int) -> Any:
    """The pairs of a block that violate the target in the context `members[:size]`."""
    left, right, relation = split_target(target)
    pairs = load_lane(differ, block, left)
    if relation != FIXED:
        crossed = load_lane(less, block, left) ^ load_lane(less, block, right)
        pairs = pairs & load_lane(differ, block, right) & (crossed if relation == SAME else ~crossed)
    for member in range(size):
        pairs = pairs & ~load_lane(differ, block, members[member])
    return pairs


@inner_kernel
def first_violation(differ: Array, less: Array, start: int, target: int, members: Array, size: int) -> int:
    """The first violating pair from block `start` on, or -1."""
    for block in range(start, len(differ)):
        pairs = violating(differ, less, block, target, members, size)
        if any_in_lane(pairs):
            return block * LANE_BITS + first_in_lane(pairs)  # type: ignore[no-any-return]
    return -1


@kernel
def _allows(differ: Array, less: Array, targets: Array, contexts: Array, members: Array, out: Array) -> None:
    for claim in range(len(targets)):
        size = signed(0)
        for word in range(contexts.shape[1]):
            rest = contexts[claim, word]
            while rest:
                members[size] = 64 * word + lowest_bit(rest)
                size += 1
                rest &= rest - ONE
        out[claim] = first_violation(differ, less, signed(0), signed(targets[claim]), members, size) < 0


@kernel
def _encode(
    ranks: Array, pairs: Array, masks: Array, differ: Array, less: Array, differing: Array,
    lesser: Array,
) -> None:  # fmt: skip
    """`differing` and `lesser` gather one word for each column."""
    columns = ranks.shape[1]
    for pair in range(len(pairs)):
        first, second, place = pairs[pair, 0], pairs[pair, 1], np.uint64(pair & 63)
        for word in range(masks.shape[1]):
            mask = ZERO
            for within in range(min(64, columns - 64 * word)):
                column = np.uint64(64 * word + within)
                one, other = ranks[first, column], ranks[second, column]
                mask |= np.uint64(one != other) << np.uint64(within)
                differing[column] |= np.uint64(one != other) << place
                lesser[column] |= np.uint64(one < other) << place
            masks[pair, word] = mask
        if pair & 63 == 63 or pair == len(pairs) - 1:
            for done in range(columns):
                differ[pair // LANE_BITS, done, pair % LANE_BITS // 64] = differing[done]
                less[pair // LANE_BITS, done, pair % LANE_BITS // 64] = lesser[done]
                differing[done] = lesser[done] = ZERO
