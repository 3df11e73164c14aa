"""Kernels keep sets as bits, and these are their operations on words of 64 bits and vectors of 512.

A vector is a value like any number: `&`, `|`, `^` and `~` work on it, and it lives in vector registers. LLVM
splits it to fit whatever the processor has.

Each operation is written here in plain Python, which runs under `NUMBA_DISABLE_JIT=1`. Compiled kernels get
the machine instructions from `llvm.py` instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dodo.kernels.arrays import CELLS_AT_ONCE, VECTOR_WORDS, Ranks, Vectors, aligned_zeros
from dodo.kernels.compiling import intrinsic

Word = Any  # a uint64
Vector = Any  # 512 bits, which are a Python int when kernels run uncompiled

VECTOR_BITS = 64 * VECTOR_WORDS
ZERO = np.uint64(0)
ONE = np.uint64(1)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads the low bits over the high ones

# A literal or a narrower integer would compile an inner kernel once more, so arguments are cast to this.
int64: Callable[[Any], Any] = np.int64
# Indexing with this saves the test for a negative index, which counts in the tightest loops.
uint32: Callable[[Any], Any] = np.uint32


@intrinsic
def count_bits(word: Word) -> int:
    """Count the bits that are set in a word."""
    return int(word).bit_count()


@intrinsic
def lowest_bit(word: Word) -> int:
    """Return the index of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@intrinsic
def bit_length(number: int) -> int:
    """Count the bits that a number needs, which is not negative."""
    return int(number).bit_length()


@intrinsic
def bit(member: int) -> Word:
    """Return the bit that stands for a member of a set, within that member's word."""
    return np.uint64(1 << int(member) % 64)


def zeroed_vectors(first: int, second: int) -> Vectors:
    """Allocate a matrix of empty vectors, each within one cache line. Kernels cannot call this."""
    return aligned_zeros((first, second, VECTOR_WORDS), np.uint64)


@intrinsic
def load_vector(array: Vectors, i: int, j: int) -> Vector:
    """Return the vector at `array[i, j]`."""
    return int.from_bytes(array[i, j].tobytes(), "little")


@intrinsic
def store_vector(array: Vectors, i: int, j: int, vector: Vector) -> None:
    """Write a vector to `array[i, j]`."""
    array[i, j] = np.frombuffer((vector % (1 << VECTOR_BITS)).to_bytes(VECTOR_BITS // 8, "little"), "<u8")


@intrinsic
def empty_vector() -> Vector:
    """Return a vector with no bit set."""
    return 0


@intrinsic
def any_in_vector(vector: Vector) -> bool:
    """Say whether any bit of a vector is set."""
    return bool(vector % (1 << VECTOR_BITS))


@intrinsic
def first_in_vector(vector: Vector) -> int:
    """Return the index of the lowest set bit of a vector that is not empty."""
    return lowest_bit(vector)


@intrinsic
def prefetch_row(ranks: Ranks, row: int) -> None:
    """Ask the processor to begin loading both ends of a row into its cache."""


@intrinsic
def equal_cells(ranks: Ranks, first: int, second: int, start: int) -> Word:
    """Return a bit for each of CELLS_AT_ONCE columns from `start` on, set where two rows are equal.

    Columns past the end count as equal.
    """
    cells = slice(start, start + CELLS_AT_ONCE)
    differing = np.flatnonzero(ranks[first, cells] != ranks[second, cells]).tolist()
    return np.uint64((1 << CELLS_AT_ONCE) - 1 - sum(1 << cell for cell in differing))


@intrinsic
def lesser_cells(ranks: Ranks, first: int, second: int, start: int) -> Word:
    """Return bits as `equal_cells` does, set where the first row has the lesser rank."""
    cells = slice(start, start + CELLS_AT_ONCE)
    return np.uint64(
        sum(1 << cell for cell in np.flatnonzero(ranks[first, cells] < ranks[second, cells]).tolist())
    )
