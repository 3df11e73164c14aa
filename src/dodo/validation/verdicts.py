"""Verdicts on claims are remembered in a hash table that threads share."""

import numpy as np

from dodo.claims.claims import Claims
from dodo.kernels.arrays import Array, Int32Array, UInt8Array, UInt64Array, UInt64Matrix, WordRows
from dodo.kernels.bits import HASH_MULTIPLIER
from dodo.kernels.compiling import atomic_kernel

UNKNOWN, FAILS, HOLDS = range(3)
# A slot begins with a word that has the target and its verdict, or zero. The context's words follow.
_HEAD, _CONTEXT = range(2)


class Verdicts:
    """A cache of verdicts. It forgets everything rather than outgrow `memory` bytes.

    It has no lock of its own: it relies on `_exchange` being atomic, which it is by keeping the GIL. Any other
    race loses verdicts, and never changes one.
    """

    def __init__(self, words: int, memory: int) -> None:
        self._memory = memory
        self._slots = np.zeros((64, _CONTEXT + words), np.uint64)
        self._used = 0

    def recall(self, claims: Claims) -> UInt8Array:
        """Return UNKNOWN, FAILS or HOLDS for each claim."""
        verdicts = np.zeros(len(claims), np.uint8)
        _exchange(self._slots, claims.targets, claims.contexts, verdicts)
        return verdicts

    def remember(self, claims: Claims, holds: Array | bool) -> None:
        """Store whether each claim holds, given as an array or as one answer for all."""
        self._used += len(claims)
        slots = self._slots
        if 2 * self._used > len(slots):
            slots = self._slots = self._grown(slots, len(claims))
        verdicts = np.full(len(claims), FAILS, np.uint8) + holds
        _exchange(slots, claims.targets, claims.contexts, verdicts.astype(np.uint8))

    def _grown(self, slots: UInt64Matrix, newcomers: int) -> UInt64Array:
        """Return a larger table with the same verdicts, or an empty one if that would take too much memory."""
        kept = slots[slots[:, _HEAD] != 0]
        self._used = len(kept) + newcomers
        size = 1 << (3 * self._used).bit_length()
        if size * slots[0].nbytes > self._memory:
            self._used = newcomers
            return np.zeros_like(slots)
        grown = np.zeros((size, slots.shape[1]), np.uint64)
        targets, verdicts = (kept[:, _HEAD] >> 2).astype(np.int32), (kept[:, _HEAD] & 3).astype(np.uint8)
        _exchange(grown, targets, np.ascontiguousarray(kept[:, _CONTEXT:]), verdicts)
        return grown


@atomic_kernel
def _exchange(slots: UInt64Matrix, targets: Int32Array, contexts: WordRows, verdicts: UInt8Array) -> None:
    """Store the verdicts that are known, and fill in the others from the table."""
    words = contexts.shape[1]
    for claim in range(len(targets)):
        key = np.uint64(targets[claim])
        mixed = key * HASH_MULTIPLIER
        for word in range(words):
            mixed = (mixed ^ mixed >> np.uint64(29) ^ contexts[claim, word]) * HASH_MULTIPLIER
        home = np.int64(mixed >> np.uint64(32))
        for probe in range(32):  # bounded, so that a full table forgets instead of looping
            slot = (home + probe) & (len(slots) - 1)
            head = slots[slot, _HEAD]
            if head == 0:
                if verdicts[claim] != UNKNOWN:
                    for word in range(words):
                        slots[slot, _CONTEXT + word] = contexts[claim, word]
                    # The head comes last, since `_grown` copies any slot that has one.
                    slots[slot, _HEAD] = key << np.uint64(2) | np.uint64(verdicts[claim])
                break
            same = head >> np.uint64(2) == key
            for word in range(words):
                same &= slots[slot, _CONTEXT + word] == contexts[claim, word]
            if same:
                verdicts[claim] = head & np.uint64(3)
                break
