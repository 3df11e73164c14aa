"""Collects the edges of one target from a pool.

A pair of rows that violates the target gives an edge: the free columns on which the rows differ. A context
works exactly if it hits every edge, which is to share a column with it. An edge that contains another says
nothing new, so most are left out.
"""

from typing import Any, NamedTuple

import numpy as np

from dodo.claims.claims import words_for
from dodo.kernels.arrays import Int32Array, Int64Array, Int64Matrix, Vectors, WordRows, Words
from dodo.kernels.bits import (
    ONE,
    VECTOR_BITS,
    any_in_vector,
    bit,
    empty_vector,
    first_in_vector,
    load_vector,
    lowest_bit,
    store_vector,
    zeroed_vectors,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.pool import PairBits, Pool, violating

_NEW_PAIRS = 1 << 20  # that one search can hand to the memo
_ENTRY_WORDS = 40  # what Python spends on an entry of the memo

# `Edges.progress` has how many edges there are, and the first block of the pool that they do not cover.
EDGE_COUNT, NEXT_BLOCK = range(2)
# A row of `SavedEdges.spans` has the range of a target's pairs, and how many blocks of the pool they cover.
SPAN_START, SPAN_END, SPAN_BLOCKS = range(3)


class Edges(NamedTuple):
    """The edges known so far for one target, held both by edge and by column."""

    free: Words  # the columns that may join a context. Edges have no others
    sets: WordRows  # (edge, word)
    pairs: Int64Array  # the pair of the pool that gave each edge
    missed_by: Vectors  # (vector, column): the edges that the column does not hit. Column -1 has them all
    progress: Int64Array
    words: tuple[int] | Int64Array  # see `word_range`

    @classmethod
    def with_room(cls, room: int, columns: int) -> "Edges":
        """Allocate room for so many edges, which is a multiple of VECTOR_BITS."""
        return cls(
            free=np.zeros(words_for(columns), np.uint64),
            sets=np.empty((room, words_for(columns)), np.uint64),
            pairs=np.empty(room, np.int64),
            missed_by=zeroed_vectors(room // VECTOR_BITS, columns + 1),
            progress=np.zeros(2, np.int64),
            words=word_range(columns),
        )


class SavedEdges(NamedTuple):
    """The pairs that gave some targets' edges before, with room for a kernel to save more."""

    pairs: Int64Array  # indices into the pool
    spans: Int64Matrix  # (target, field). A last row starts where the unused room does


class EdgeMemo:
    """Keeps the pairs that gave each target's edges, since the tasks of every context size need them.

    It suits only a pool that never changes.
    """

    def __init__(self, memory: int) -> None:
        self._room = max(0, memory) // 8
        self._known: dict[int, tuple[Int64Array, int]] = {}

    def recall(self, targets: Int32Array) -> SavedEdges:
        """Return what is known about these targets."""
        spans, parts, used = np.zeros((len(targets) + 1, 3), np.int64), [], 0
        for index, target in enumerate(targets.tolist() if self._known else ()):
            if (known := self._known.get(target)) is not None:
                pairs, blocks = known
                parts.append(pairs)
                spans[index] = used, used + len(pairs), blocks
                used += len(pairs)
        spans[-1, SPAN_START] = used
        pairs = np.empty(used + min(max(0, self._room), _NEW_PAIRS), np.int64)
        pairs[:used] = np.concatenate([np.empty(0, np.int64), *parts])
        return SavedEdges(pairs, spans)

    def remember(self, targets: Int32Array, saved: SavedEdges) -> None:
        """Keep each target's pairs if they cover more of the pool than before, while there is room."""
        if self._room <= 0:
            return
        for index in np.flatnonzero(saved.spans[: len(targets), SPAN_BLOCKS]).tolist():
            start, end, blocks = saved.spans[index].tolist()
            _, blocks_before = self._known.get(target := int(targets[index]), ((), 0))
            if blocks > blocks_before:
                self._known[target] = saved.pairs[start:end].copy(), blocks
                self._room -= end - start + _ENTRY_WORDS


def word_range(columns: int) -> Any:
    """Return something whose length is the number of words in a set of columns.

    A tuple's length is compiled in, so up to 64 columns get a build without loops over words.
    """
    return (0,) if columns <= 64 else np.arange(words_for(columns))


def deciding_pairs(pool: Pool, target: int, free: Words, room: int) -> Int64Array | None:
    """Return the few pairs that refute the same contexts as the whole pool, if they fit into `room`."""
    edges = Edges.with_room(room, len(pool.positions))
    edges.free[:] = free
    collect_edges(pool.bits, target, np.empty(0, np.int64), edges, room)
    count, block = edges.progress
    return edges.pairs[:count] if block == len(pool.bits.differ) else None


@inner_kernel
def add_edge(edges: Edges, differences: WordRows, pair: int) -> None:
    """Append the edge that a pair of the pool gives. The caller sees to it that there is room."""
    free, sets, pairs, missed_by, progress, words = edges
    edge = progress[EDGE_COUNT]
    progress[EDGE_COUNT] = edge + 1
    vector, place, everyone = edge // VECTOR_BITS, edge % VECTOR_BITS // 64, missed_by.shape[1] - 1
    if edge % VECTOR_BITS == 0:
        for column in range(everyone + 1):
            store_vector(missed_by, vector, column, empty_vector())
    pairs[edge] = pair
    missed_by[vector, everyone, place] |= bit(edge)
    for word in range(len(words)):
        sets[edge, word] = differences[pair, word] & free[word]
        agreeing = ~differences[pair, word] & free[word]
        while agreeing:
            missed_by[vector, 64 * word + lowest_bit(agreeing), place] |= bit(edge)
            agreeing &= agreeing - ONE


@kernel
def collect_edges(bits: PairBits, target: int, required: Int64Array, edges: Edges, limit: int) -> None:
    """Go on adding the edges of pairs that agree on the `required` columns, until there are `limit` edges."""
    differences, differ, less = bits
    free, sets, _, missed_by, progress, words = edges
    count, everyone = progress[EDGE_COUNT], missed_by.shape[1] - 1
    for block in range(progress[NEXT_BLOCK], len(differ)):
        waiting = violating(differ, less, block, target, required, len(required))
        while any_in_vector(waiting):
            # Look for a known edge within the pair's own: one that all its agreeing columns miss.
            edge = -1
            pair = block * VECTOR_BITS + first_in_vector(waiting)
            for vector in range((count + VECTOR_BITS - 1) // VECTOR_BITS):
                within = load_vector(missed_by, vector, everyone)
                for word in range(len(words)):
                    agreeing = ~differences[pair, word] & free[word]
                    while agreeing:
                        within = within & load_vector(missed_by, vector, 64 * word + lowest_bit(agreeing))
                        agreeing &= agreeing - ONE
                if any_in_vector(within):
                    edge = vector * VECTOR_BITS + first_in_vector(within)
                    break
            if edge < 0:
                if count >= limit:
                    progress[NEXT_BLOCK] = block
                    return
                add_edge(edges, differences, pair)
                edge = count
                count += 1
            # Pairs that differ on every column of that edge say nothing new.
            covered = waiting
            for word in range(len(words)):
                rest = sets[edge, word]
                while rest:
                    covered = covered & load_vector(differ, block, 64 * word + lowest_bit(rest))
                    rest &= rest - ONE
            waiting = waiting ^ covered
    progress[NEXT_BLOCK] = len(differ)
