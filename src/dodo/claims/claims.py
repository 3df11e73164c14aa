"""A claim says that a target holds in a context. Every search comes down to claims.

A target is `[] -> a`, `a ~ b` or `a ~ b desc`, coded as one integer. A context is a set of columns, as a
row of 64-bit words.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.compiling import inner_kernel

FIXED, SAME, OPPOSITE = range(3)  # a is constant; a and b rise together; a rises as b falls


def target_of(left: Any, right: Any, relation: Any) -> Any:
    return left << 16 | right << 2 | relation


def fixed_target(column: Any) -> Any:
    return target_of(column, column, FIXED)


def parts_of(target: Any) -> tuple[Any, Any, Any]:
    return target >> 16, target >> 2 & 0x3FFF, target & 3


join_target, split_target = inner_kernel(target_of), inner_kernel(parts_of)


def words_for(columns: int) -> int:
    return max(1, -(-columns // 64))


def pack_sets(members: Array) -> Array:
    """Rows of booleans, one for each column, as rows of words."""
    packed = np.zeros((len(members), 8 * words_for(members.shape[1])), np.uint8)
    packed[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view("<u8")


def column_set(members: Iterable[int], columns: int) -> Array:
    flags = np.zeros((1, columns), bool)
    flags[0, list(members)] = True
    words: Array = pack_sets(flags)[0]
    return words


def members_of(context: Array) -> list[int]:
    members: list[int] = np.flatnonzero(np.unpackbits(context.view(np.uint8), bitorder="little")).tolist()
    return members


@dataclass(frozen=True)
class Claims:
    targets: Array  # int32
    contexts: Array  # uint64, a row for each target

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
        return cls(np.concatenate([p.targets for p in parts]), np.concatenate([p.contexts for p in parts]))

    def sizes(self) -> Array:
        sizes: Array = np.bitwise_count(self.contexts).sum(axis=1, dtype=np.uint16)
        return sizes

    def about_side(self, side: int, stand_ins: Array) -> Self:
        """That the left column (0) or the right one (1) is constant, in the same contexts."""
        constant = fixed_target(stand_ins).astype(np.int32)
        return type(self)(constant.take(parts_of(self.targets)[side]), self.contexts)

    def runs(self) -> Array:
        """Where each run of claims with one target starts, and where the last ends."""
        is_bound = np.full(len(self) + 1, True)
        is_bound[1:-1] = self.targets[1:] != self.targets[:-1]
        return np.flatnonzero(is_bound)

    def order(self, keys: Array) -> Array:
        """By size, key and context. NumPy sorts 16-bit digits in linear time."""
        digits = [*self.contexts.view("<u2").T, *keys.astype("<i4").view("<u2").reshape(-1, 2).T]
        return np.lexsort([*(digit for digit in digits if digit.any()), self.sizes()])

    def distinct(self) -> tuple[Self, Array]:
        """Each claim once, and where among those each of the original claims is."""
        order = self.order(self.targets)
        ordered = self[order]
        first = np.ones(len(self), bool)
        first[1:] = (np.diff(ordered.targets) != 0) | np.diff(ordered.contexts, axis=0).any(axis=1)
        places = np.empty(len(self), np.int64)
        places[order] = np.cumsum(first) - 1
        return ordered[first], places

    def to_bytes(self) -> bytes:
        return self.contexts.astype("<u8", copy=False).tobytes() + self.targets.astype("<i4").tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes, words: int) -> Self:
        count = len(packed) // (8 * words + 4)
        contexts = np.frombuffer(packed, "<u8", count * words).reshape(count, words)
        return cls(np.frombuffer(packed, "<i4", count, contexts.nbytes), contexts)
