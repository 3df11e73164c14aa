"""A hash table that remembers whether claims hold."""

import numpy as np

from dodo.claims.claims import Claims
from dodo.kernels.arrays import Array
from dodo.kernels.bits import MIXER
from dodo.kernels.compiling import atomic_kernel

UNKNOWN, FAILS, HOLDS = range(3)


class Verdicts:
    """It forgets everything rather than outgrow `memory` bytes, so it is only ever a shortcut."""

    def __init__(self, words: int, memory: int) -> None:
        self._memory = memory
        # A slot is a target and its verdict in one word, and then the context.
        self._slots = np.zeros((64, 1 + words), np.uint64)
        self._used = 0

    def recall(self, claims: Claims) -> Array:
        verdicts = np.zeros(len(claims), np.uint8)
        _exchange(self._slots, claims.targets, claims.contexts, verdicts)
        return verdicts

    def remember(self, claims: Claims, holds: Array | bool) -> None:
        self._used += len(claims)
        slots = self._slots
        if 2 * self._used > len(slots):
            slots = self._slots = self._grown(slots, len(claims))
        verdicts = np.full(len(claims), FAILS, np.uint8) + holds
        _exchange(slots, claims.targets, claims.contexts, verdicts.astype(np.uint8))

    def _grown(self, slots: Array, newcomers: int) -> Array:
        kept = slots[slots[:, 0] != 0]
        self._used = len(kept) + newcomers
        size = 1 << (3 * self._used).bit_length()
        if size * slots[0].nbytes > self._memory:
            self._used = newcomers
            return np.zeros_like(slots)
        grown = np.zeros((size, slots.shape[1]), np.uint64)
        targets, verdicts = (kept[:, 0] >> 2).astype(np.int32), (kept[:, 0] & 3).astype(np.uint8)
        _exchange(grown, targets, np.ascontiguousarray(kept[:, 1:]), verdicts)
        return grown


@atomic_kernel
def _exchange(slots: Array, targets: Array, contexts: Array, verdicts: Array) -> None:
    """Store the verdicts that are known, and fill in the others from the table."""
    words = contexts.shape[1]
    for claim in range(len(targets)):
        key = np.uint64(targets[claim])
        mixed = key * MIXER
        for word in range(words):
            mixed = (mixed ^ mixed >> np.uint64(29) ^ contexts[claim, word]) * MIXER
        home = np.int64(mixed >> np.uint64(32))
        for probe in range(32):  # bounded, so that a full table forgets instead of looping
            slot = (home + probe) & (len(slots) - 1)
            head = slots[slot, 0]
            if head == 0:
                if verdicts[claim] != UNKNOWN:
                    slots[slot, 0] = key << np.uint64(2) | np.uint64(verdicts[claim])
                    for word in range(words):
                        slots[slot, 1 + word] = contexts[claim, word]
                break
            same = head >> np.uint64(2) == key
            for word in range(words):
                same &= slots[slot, 1 + word] == contexts[claim, word]
            if same:
                verdicts[claim] = head & np.uint64(3)
                break
