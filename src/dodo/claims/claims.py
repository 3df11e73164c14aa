"""A claim says that a target holds in a context. Every search comes down to claims.

`targets.py` says how a target is coded, and `column_sets.py` how a context is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dodo.claims.targets import fixed_target, target_fields
from dodo.kernels.arrays import Array, Int32Array, WordRows


@dataclass(frozen=True)
class Claims:
    """This is a list of claims, held in two arrays. It is indexed as a NumPy array is."""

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
