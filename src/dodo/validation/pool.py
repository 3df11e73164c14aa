"""A pool holds pairs of rows as bit sets, so that 512 of them are tested against a claim at once."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dodo.claims.claims import FIXED, SAME, Claims, split_target, words_for
from dodo.kernels.arrays import (
    Array,
    BoolArray,
    Int32Array,
    Int32Matrix,
    Int64Array,
    Ranks,
    Vectors,
    WordRows,
    Words,
)
from dodo.kernels.bits import (
    ONE,
    VECTOR_BITS,
    ZERO,
    Vector,
    any_in_vector,
    first_in_vector,
    int64,
    load_vector,
    lowest_bit,
    zeroed_vectors,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.pair_selection import representative_pairs


class PairBits(NamedTuple):
    """Says how the two rows of each pair compare. A *block* is the 512 pairs that fill one vector."""

    differences: WordRows  # (pair, word): the columns on which the rows differ
    differ: Vectors  # (block, column): the pairs that differ on the column
    less: Vectors  # (block, column): the pairs whose first row is the lesser there


@dataclass(frozen=True)
class Pool:
    """A pool is a list of row pairs. A claim that one of them violates is refuted without reading the table."""

    ranks: Ranks
    positions: Int64Array  # of the search's columns in `ranks`
    pairs: Int32Matrix  # (pair, 2): row numbers
    bits: PairBits

    @classmethod
    def of(cls, ranks: Ranks, positions: Int64Array, rows: Array) -> Self:
        """Build a pool that refutes whatever any pair of these rows does."""
        pairs = representative_pairs(np.ascontiguousarray(ranks[np.ix_(rows, positions)]))
        return cls._in_order(ranks, positions, rows.astype(np.int32)[pairs])

    @classmethod
    def _in_order(cls, ranks: Ranks, positions: Int64Array, pairs: Int32Matrix) -> Self:
        differences = np.zeros((len(pairs), words_for(len(positions))), np.uint64)
        differ, less = (zeroed_vectors(-(-len(pairs) // VECTOR_BITS), len(positions)) for _ in range(2))
        bits = PairBits(differences, differ, less)
        differing, lesser = np.zeros((2, len(positions)), np.uint64)
        _encode(*_compact(ranks, positions, pairs), bits, differing, lesser)
        return cls(ranks, positions, pairs, bits)

    def subset(self, which: Array) -> Self:
        """Return a pool of just the pairs with these indices."""
        return self._in_order(self.ranks, self.positions, self.pairs[which])

    def extended(self, pairs: Int32Matrix) -> Self:
        """Return a pool with more pairs at the end. Full blocks are not encoded again."""
        blocks = len(self.pairs) // VECTOR_BITS
        whole = blocks * VECTOR_BITS
        tail = self._in_order(self.ranks, self.positions, np.concatenate([self.pairs[whole:], pairs]))
        bits = PairBits(
            np.concatenate([self.bits.differences[:whole], tail.bits.differences]),
            np.concatenate([self.bits.differ[:blocks], tail.bits.differ]),
            np.concatenate([self.bits.less[:blocks], tail.bits.less]),
        )
        return type(self)(self.ranks, self.positions, np.concatenate([self.pairs[:whole], tail.pairs]), bits)

    def allows(self, claims: Claims) -> BoolArray:
        """Say for each claim whether no pair of the pool violates it."""
        allowed = np.empty(len(claims), bool)
        members = np.empty(len(self.positions), np.int64)
        _allows(self.bits.differ, self.bits.less, claims.targets, claims.contexts, members, allowed)
        return allowed


def _compact(ranks: Ranks, positions: Int64Array, pairs: Int32Matrix) -> tuple[Array, Array]:
    """Return ranks with the search's columns side by side, and the pairs as rows of those.

    A kernel can then compare many columns at once.
    """
    if 2 * len(pairs) < len(ranks):
        ranks, pairs = ranks[pairs.ravel()], np.arange(pairs.size, dtype=np.int32).reshape(-1, 2)
    return np.ascontiguousarray(ranks[:, positions]), pairs


def bytes_per_pair(columns: int) -> int:
    """Return the memory that each pair of rows takes while a pool is being built."""
    return 26 + 8 * words_for(columns) + columns // 4


@inner_kernel
def violating(
    differ: Vectors, less: Vectors, block: int, target: int, members: Int64Array, size: int
) -> Vector:
    """Return the pairs of a block that violate the target in the context `members[:size]`."""
    left, right, relation = split_target(target)
    pairs = load_vector(differ, block, left)
    if relation != FIXED:
        crossed = load_vector(less, block, left) ^ load_vector(less, block, right)
        pairs = pairs & load_vector(differ, block, right) & (crossed if relation == SAME else ~crossed)
    for member in range(size):
        pairs = pairs & ~load_vector(differ, block, members[member])
    return pairs


@inner_kernel
def first_violation(
    differ: Vectors, less: Vectors, start: int, target: int, members: Int64Array, size: int
) -> int:
    """Return the first violating pair from block `start` on, or -1."""
    for block in range(start, len(differ)):
        pairs = violating(differ, less, block, target, members, size)
        if any_in_vector(pairs):
            return block * VECTOR_BITS + first_in_vector(pairs)
    return -1


@kernel
def _allows(
    differ: Vectors, less: Vectors, targets: Int32Array, contexts: WordRows, members: Int64Array, out: BoolArray
) -> None:
    for claim in range(len(targets)):
        size = int64(0)
        for word in range(contexts.shape[1]):
            rest = contexts[claim, word]
            while rest:
                members[size] = 64 * word + lowest_bit(rest)
                size += 1
                rest &= rest - ONE
        out[claim] = first_violation(differ, less, int64(0), int64(targets[claim]), members, size) < 0


@kernel
def _encode(ranks: Ranks, pairs: Int32Matrix, bits: PairBits, differing: Words, lesser: Words) -> None:
    """Fill `bits` for the pairs. `differing` and `lesser` gather one word of pairs for each column."""
    differences, differ, less = bits
    columns = ranks.shape[1]
    for pair in range(len(pairs)):
        first, second, place = pairs[pair, 0], pairs[pair, 1], np.uint64(pair & 63)
        for word in range(differences.shape[1]):
            mask = ZERO
            for within in range(min(64, columns - 64 * word)):
                column = np.uint64(64 * word + within)
                one, other = ranks[first, column], ranks[second, column]
                mask |= np.uint64(one != other) << np.uint64(within)
                differing[column] |= np.uint64(one != other) << place
                lesser[column] |= np.uint64(one < other) << place
            differences[pair, word] = mask
        if pair & 63 == 63 or pair == len(pairs) - 1:
            for done in range(columns):
                differ[pair // VECTOR_BITS, done, pair % VECTOR_BITS // 64] = differing[done]
                less[pair // VECTOR_BITS, done, pair % VECTOR_BITS // 64] = lesser[done]
                differing[done] = lesser[done] = ZERO
