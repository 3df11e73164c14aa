"""Most pairs of rows can violate no claim, and the columns on which they agree are enough to show it.

A pair is *relevant* to a claim if it agrees on the context and differs on both columns of the target. That is
a condition on each column, so a table answers it for 8 columns and 512 claims in one step.
"""

import numpy as np

from dodo.claims.claims import Claims, target_fields
from dodo.kernels.arrays import CELLS_AT_ONCE, VECTOR_WORDS, Int64Array, Ranks, Vectors
from dodo.kernels.bits import (
    VECTOR_BITS,
    any_in_vector,
    bit,
    equal_cells,
    int64,
    load_vector,
    zeroed_vectors,
)
from dodo.kernels.compiling import inner_kernel

_WIDEST = 64  # columns, whose agreement then fits in a word
_MOST_BYTES = 16 << 20
_BYTE_VALUES = 256


def relevance_table(claims: Claims, positions: Int64Array, width: int) -> Vectors:
    """Build the table for rows of `width` columns. It is empty where it would be too large.

    Entry (i, 256 * j + k) has the claims of block i that suit the agreement k on the columns from 8 * j on.
    """
    blocks, bytes_ = -(-len(claims) // VECTOR_BITS), max(2, -(-width // 8))
    if width > _WIDEST or blocks * bytes_ * _BYTE_VALUES * VECTOR_BITS // 8 > _MOST_BYTES:
        return zeroed_vectors(0, 0)
    suits = np.zeros((2, 8 * bytes_, blocks * VECTOR_BITS), bool)  # (agrees, position, claim)
    suits[:, :, : len(claims)] = True
    members = np.unpackbits(claims.contexts.view(np.uint8), axis=1, count=len(positions), bitorder="little")
    suits[0, positions, : len(claims)] = members.T == 0
    for side in target_fields(claims.targets)[:2]:
        suits[1, positions[side], np.arange(len(claims))] = False
    words = np.packbits(suits, axis=2, bitorder="little").view(np.uint64)
    differing, agreeing = words.reshape(2, bytes_, 8, blocks, 1, VECTOR_WORDS).transpose(0, 2, 3, 1, 4, 5)
    table = zeroed_vectors(blocks, bytes_ * _BYTE_VALUES)
    entries = table.reshape(blocks, bytes_, _BYTE_VALUES, VECTOR_WORDS)
    entries[:, :, 0] = ~np.uint64(0)
    for column in range(8):
        done = entries[:, :, : 1 << column]
        np.bitwise_and(done, agreeing[column], out=entries[:, :, 1 << column : 2 << column])
        done &= differing[column]
    return table


@inner_kernel
def is_relevant(table: Vectors, ranks: Ranks, first: int, second: int, claims: tuple[int, int]) -> bool:
    """Say whether two rows may be relevant to a range of the claims. Without a table, all rows may."""
    if not len(table):
        return True
    agreeing = equal_cells(ranks, first, second, 0)
    for start in range(CELLS_AT_ONCE, _WIDEST, CELLS_AT_ONCE):  # constant bounds let LLVM unroll it
        if start >= ranks.shape[1]:
            break
        agreeing |= equal_cells(ranks, first, second, start) << np.uint64(start)
    byte = int64(agreeing)
    for block in range(claims[0] >> 9, (claims[1] + VECTOR_BITS - 1) >> 9):
        suited = load_vector(table, block, byte & 255) & load_vector(table, block, 256 + (byte >> 8 & 255))
        index = 2
        while 8 * index < ranks.shape[1]:
            suited = suited & load_vector(table, block, 256 * index + (byte >> 8 * index & 255))
            index += 1
        if any_in_vector(suited):
            return True
    return False


@inner_kernel
def close_claim(table: Vectors, claim: int) -> None:
    """Make every pair irrelevant to a claim."""
    for value in range(_BYTE_VALUES if len(table) else 0):
        table[claim // VECTOR_BITS, value, claim % VECTOR_BITS // 64] &= ~bit(claim)
