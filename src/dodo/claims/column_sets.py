"""A set of columns, such as a context, is a row of 64-bit words with one bit for each column."""

from collections.abc import Iterable

import numpy as np

from dodo.claims.column_classes import SearchColumn
from dodo.kernels.arrays import BoolArray, Words


def words_for(columns: int) -> int:
    """Return how many words a set takes when there are so many columns."""
    return max(1, -(-columns // 64))


def pack_sets(members: BoolArray) -> Words:
    """Pack rows of booleans, one for each column, into rows of words."""
    packed = np.zeros((len(members), 8 * words_for(members.shape[1])), np.uint8)
    packed[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view("<u8")


def column_set(members: Iterable[SearchColumn], columns: int) -> Words:
    """Pack one set, given its members and how many columns there are."""
    flags = np.zeros((1, columns), bool)
    flags[0, list(members)] = True
    words: Words = pack_sets(flags)[0]
    return words


def members_of(context: Words) -> list[SearchColumn]:
    """List the members of one set, in ascending order."""
    flags = np.unpackbits(context.view(np.uint8), bitorder="little")
    return [SearchColumn(column) for column in np.flatnonzero(flags).tolist()]
