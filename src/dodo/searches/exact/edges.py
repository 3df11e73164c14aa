"""The edges of one target.

A pair of rows that violates the target gives an edge: the free columns on which the rows differ. A context
works exactly if it hits every edge. An edge that contains another says nothing new, so most are left out.
"""

from typing import Any, NamedTuple

import numpy as np

from dodo.claims.claims import words_for
from dodo.kernels.arrays import Array
from dodo.kernels.bits import (
    LANE_BITS,
    ONE,
    any_in_lane,
    bit,
    empty_lane,
    first_in_lane,
    load_lane,
    lowest_bit,
    store_lane,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.pool import Pool, lanes, violating

_NEW_PAIRS = 1 << 20  # that one search can hand to the memo
_ENTRY_WORDS = 40


class Edges(NamedTuple):
    sets: Array  # (edge, word)
    pairs: Array  # the pair of the pool that gave each edge
    missed_by: Array  # (lane, column, word): the edges that the column does not hit. Column -1 has them all

    @classmethod
    def with_room(cls, room: int, columns: int) -> "Edges":
        sets = np.empty((room, words_for(columns)), np.uint64)
        return cls(sets, np.empty(room, np.int64), lanes(room // LANE_BITS, columns + 1))


class Seeds(NamedTuple):
    pairs: Array  # with room after them, into which the search writes those that it collects
    spans: Array  # for each target: its pairs' range, and the blocks that they cover. Then the room's start


class EdgeMemo:
    """The pairs that gave each target's edges, in a pool that never changes. Each context size needs them."""

    def __init__(self, memory: int) -> None:
        self._room = max(0, memory) // 8
        self._known: dict[int, tuple[Array, int]] = {}

    def seeds(self, targets: Array) -> Seeds:
        spans, parts, used = np.zeros((len(targets) + 1, 3), np.int64), [], 0
        for index, target in enumerate(targets.tolist() if self._known else ()):
            if (known := self._known.get(target)) is not None:
                parts.append(known[0])
                spans[index] = used, used + len(known[0]), known[1]
                used += len(known[0])
        spans[-1, 0] = used
        pairs = np.empty(used + min(max(0, self._room), _NEW_PAIRS), np.int64)
        pairs[:used] = np.concatenate([np.empty(0, np.int64), *parts])
        return Seeds(pairs, spans)

    def keep(self, targets: Array, seeds: Seeds) -> None:
        for index in np.flatnonzero(seeds.spans[: len(targets), 2] if self._room > 0 else []).tolist():
            start, end, blocks = seeds.spans[index].tolist()
            if blocks > self._known.get(target := int(targets[index]), ((), 0))[1]:
                self._known[target] = seeds.pairs[start:end].copy(), blocks
                self._room -= end - start + _ENTRY_WORDS


def word_range(columns: int) -> Any:
    """Something as long as a set has words. A tuple's length is compiled in, which removes the loops."""
    return (0,) if columns <= 64 else np.arange(words_for(columns))


def deciding_pairs(pool: Pool, target: int, free: Array, room: int) -> Array | None:
    """The few pairs that refute the same contexts as the whole pool, if they fit into `room`."""
    columns = len(pool.positions)
    edges = Edges.with_room(room, columns)
    no_members = np.empty(0, np.int64)
    count, block = collect_edges(
        pool.differences, pool.differ, pool.less, target, no_members, 0, free, *edges,
        0, 0, room, word_range(columns),
    )  # fmt: skip
    return edges.pairs[:count] if block == len(pool.differ) else None


@inner_kernel
def add_edge(
    differences: Array,
    pair: int,
    free: Array,
    sets: Array,
    pairs: Array,
    missed_by: Array,
    edge: int,
    words: Any,
) -> None:
    lane, place, everyone = edge // LANE_BITS, edge % LANE_BITS // 64, missed_by.shape[1] - 1
    if edge % LANE_BITS == 0:
        for column in range(everyone + 1):
            store_lane(missed_by, lane, column, empty_lane())
    pairs[edge] = pair
    missed_by[lane, everyone, place] |= bit(edge)
    for word in range(len(words)):
        sets[edge, word] = differences[pair, word] & free[word]
        agreeing = ~differences[pair, word] & free[word]
        while agreeing:
            missed_by[lane, 64 * word + lowest_bit(agreeing), place] |= bit(edge)
            agreeing &= agreeing - ONE


@kernel
def collect_edges(
    differences: Array, differ: Array, less: Array, target: int, members: Array, required: int, free: Array,
    sets: Array, pairs: Array, missed_by: Array, count: int, start: int, limit: int, words: Any,
) -> tuple[int, int]:  # fmt: skip
    """Add edges from block `start` on, up to `limit`. Returns their count and the first unfinished block."""
    everyone = missed_by.shape[1] - 1
    for block in range(start, len(differ)):
        waiting = violating(differ, less, block, target, members, required)
        while any_in_lane(waiting):
            edge = -1
            pair = block * LANE_BITS + first_in_lane(waiting)
            for lane in range((count + LANE_BITS - 1) // LANE_BITS):
                within = load_lane(missed_by, lane, everyone)
                for word in range(len(words)):
                    agreeing = ~differences[pair, word] & free[word]
                    while agreeing:
                        within = within & load_lane(missed_by, lane, 64 * word + lowest_bit(agreeing))
                        agreeing &= agreeing - ONE
                if any_in_lane(within):
                    edge = lane * LANE_BITS + first_in_lane(within)
                    break
            if edge < 0:
                if count >= limit:
                    return count, block
                add_edge(differences, pair, free, sets, pairs, missed_by, count, words)
                edge = count
                count += 1
            covered = waiting
            for word in range(len(words)):
                rest = sets[edge, word]
                while rest:
                    covered = covered & load_lane(differ, block, 64 * word + lowest_bit(rest))
                    rest &= rest - ONE
            waiting = waiting ^ covered
    return count, len(differ)
