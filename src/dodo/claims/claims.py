"""Claims, and how their two parts are coded. Checkpoints store these codes.

A target is `[] -> a`, `a ~ b` or `a ~ b desc`, coded as one integer. Its columns are `SearchColumn`s, and the
functions on targets take single numbers and arrays alike. A set of columns, such as a context, is a row of
64-bit words with one bit for each column.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dodo.claims.column_classes import SearchColumn
from dodo.kernels.arrays import Array, BoolArray, Int32Array, WordRows, Words
from dodo.kernels.compiling import inner_kernel

# A target's relation is one of these: a is constant; a and b rise together; a rises as b falls.
FIXED, SAME, OPPOSITE = range(3)


def target_of(left: Any, right: Any, relation: Any) -> Any:
    """Code two columns and their relation as a target."""
    return left << 16 | right << 2 | relation


def fixed_target(column: Any) -> Any:
    """Encode `[] -> column` as a target. The column fills both the left and the right field."""
    return target_of(column, column, FIXED)


def target_fields(target: Any) -> tuple[Any, Any, Any]:
    """Return a target's left column, right column and relation."""
    return target >> 16, target >> 2 & 0x3FFF, target & 3


def is_fixed(target: Any) -> Any:
    """Say whether a target has the form `[] -> a`."""
    return target & 3 == FIXED


# Kernels call `target_of` and `target_fields` by these names.
join_target, split_target = inner_kernel(target_of), inner_kernel(target_fields)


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


@dataclass(frozen=True)
class Claims:
    """A list of claims, held in two arrays. It is indexed as a NumPy array is."""

    targets: Int32Array
    contexts: WordRows  # (claim, word)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, which: Array | slice) -> Self:
        if isinstance(which, slice):
            return type(self)(self.targets[which], self.contexts[which])
        if which.dtype == bool and which.all():
            return self
        places = np.flatnonzero(which) if which.dtype == bool else which
        return type(self)(self.targets.take(places), self.contexts.take(places, axis=0))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate lists of claims."""
        return cls(np.concatenate([p.targets for p in parts]), np.concatenate([p.contexts for p in parts]))

    def sizes(self) -> Array:
        """Count the columns in each context."""
        sizes: Array = np.bitwise_count(self.contexts).sum(axis=1, dtype=np.uint16)
        return sizes

    def about_side(self, side: int, stand_ins: Array) -> Self:
        """Return the claims that the left column (0) or the right one (1) is constant in the same contexts."""
        constant = fixed_target(stand_ins).astype(np.int32)
        return type(self)(constant.take(target_fields(self.targets)[side]), self.contexts)

    def runs(self) -> Array:
        """Return where each run of claims with one target starts, and where the last ends."""
        is_bound = np.full(len(self) + 1, True)
        is_bound[1:-1] = self.targets[1:] != self.targets[:-1]
        return np.flatnonzero(is_bound)

    def order(self, keys: Array) -> Array:
        """Return the indices that sort the claims by context size, then by key, then by context."""
        # NumPy sorts 16-bit digits in linear time.
        digits = [*self.contexts.view("<u2").T, *keys.astype("<i4").view("<u2").reshape(-1, 2).T]
        return np.lexsort([*(digit for digit in digits if digit.any()), self.sizes()])

    def distinct(self) -> tuple[Self, Array]:
        """Return each claim once, and where among those each of the original claims is."""
        order = self.order(self.targets)
        ordered = self[order]
        first = np.ones(len(self), bool)
        first[1:] = (np.diff(ordered.targets) != 0) | np.diff(ordered.contexts, axis=0).any(axis=1)
        places = np.empty(len(self), np.int64)
        places[order] = np.cumsum(first) - 1
        return ordered[first], places

    def to_bytes(self) -> bytes:
        """Pack the claims as outcomes and checkpoints store them."""
        return self.contexts.astype("<u8", copy=False).tobytes() + self.targets.astype("<i4").tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes, words: int) -> Self:
        """Unpack claims whose contexts have so many words each, without copying them."""
        count = len(packed) // (8 * words + 4)
        contexts = np.frombuffer(packed, "<u8", count * words).reshape(count, words)
        return cls(np.frombuffer(packed, "<i4", count, contexts.nbytes), contexts)
