"""The minimal contexts in which no pair of a pool violates a target.

They are the minimal hitting sets of the target's edges, enumerated depth first as in Murakami and Uno's MMCS.
Collecting all edges first is quickest where contexts are many, and wasted where they are few. So a search
begins with some edges and tests what it finds against the rest of the pool, learning an edge from each
failure as HPIValid does. If many tests pass, it collects more edges and begins again.

With edges learned on the way, a context may be pruned as not minimal only because the branches before it
are finished and their edges kept. So the walk over one target cannot be shared out or reordered.
"""

from typing import Any

import numpy as np

from dodo.claims.claims import FIXED, Claims, column_set, pack_sets, split_target
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.kernels.bits import (
    LANE_BITS,
    LANE_WORDS,
    ONE,
    ZERO,
    any_in_lane,
    bit,
    count_bits,
    empty_lane,
    load_lane,
    lowest_bit,
    signed,
    store_lane,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.edges import EdgeMemo, Edges, add_edge, collect_edges, word_range
from dodo.searches.parts import Region
from dodo.validation.pool import Pool, first_violation, lanes, violating

_DONE, _NEEDS_EDGES, _NO_ROOM_FOR_EDGES, _NO_ROOM_FOR_CONTEXTS, _STOPPED = range(5)
FIRST_ROOM = 8 * LANE_BITS  # for edges
_EDGES_COMPARED = 24  # in the choice of an edge to branch on; more cost more than they save
_EDGES_PER_PASSED_TEST = 32  # about what one pass over the pool costs


def minimal_contexts(
    pool: Pool,
    columns: ColumnClasses,
    targets: Array,
    region: Region,
    limit: int,
    stop: StopFlag,
    memo: EdgeMemo | None = None,
) -> Claims:
    """The contexts of the region that the pool allows and that need each of their free columns.

    If there are more than `limit`, it returns `limit + 1` of them.
    """
    free = columns.in_contexts & (np.arange(columns.count) >= region.first_free)
    # A key determines every column, so it is in no context that is reported for `~`.
    free_sets = pack_sets(np.stack([free, free & ~columns.keys]))
    required = column_set(region.required, columns.count)
    depth = min(region.largest - len(region.required), int(free.sum()))
    members = np.zeros(len(region.required) + depth + 1, np.int64)
    members[: len(region.required)] = region.required
    if memo is None or region.first_free or depth <= 1:  # edges hold only for the same free columns
        memo = EdgeMemo(0)
    seeds = memo.seeds(targets)

    counts = np.zeros(len(targets), np.int64)
    contexts = np.empty((min(limit + 1, 1 << 18), len(required)), np.uint64)
    done, room = 0, FIRST_ROOM
    while True:
        status, done = _search_targets(
            pool.differences, pool.differ, pool.less, targets, done, columns.stand_ins, free_sets, required,
            members, 2048 if depth > 3 else 64 * (depth == 3), *seeds, *Edges.with_room(room, columns.count),
            lanes(depth + 2, room // LANE_BITS), lanes(depth + 2, room // LANE_BITS),
            np.empty((2 * depth + 4, len(required)), np.uint64), contexts, counts, stop.cell,
            word_range(columns.count),
        )  # fmt: skip
        stop.check()
        if status == _NO_ROOM_FOR_EDGES:
            room *= 4
        elif status == _NO_ROOM_FOR_CONTEXTS and len(contexts) <= limit:
            contexts = np.resize(contexts, (min(limit + 1, 8 * len(contexts)), len(required)))
        else:
            memo.keep(targets[:done], seeds)
            return Claims(np.repeat(targets, counts), contexts[: counts.sum()])


@kernel
def _search_targets(
    differences: Array, differ: Array, less: Array, targets: Array, start: int, stand_ins: Array,
    free_sets: Array, required: Array, members: Array, first_edges: int, kept: Array, spans: Array,
    sets: Array, pairs: Array, missed_by: Array, unhit: Array, hit_once: Array, choices: Array,
    contexts: Array, counts: Array, stop: Array, words: Any,
) -> tuple[int, int]:  # fmt: skip
    """Fill `contexts` and `counts` from target `start` on. Returns why it ended, and at which target."""
    used = signed(0)
    for index in range(start):
        used += counts[index]
    free, context = choices[-1], choices[-2]
    base = len(members) + 1 - len(unhit)
    for index in range(start, len(targets)):
        target = signed(targets[index])
        left, right, relation = split_target(target)
        for word in range(len(words)):
            free[word] = free_sets[0 if relation == FIXED else 1, word]
        if relation != FIXED:
            free[stand_ins[left] >> 6] &= ~bit(stand_ins[left])
            free[stand_ins[right] >> 6] &= ~bit(stand_ins[right])
        status, block, limit = _NEEDS_EDGES, spans[index, 2], first_edges
        count = spans[index, 1] - spans[index, 0]
        if count > len(pairs):
            return _NO_ROOM_FOR_EDGES, index
        for edge in range(count):
            add_edge(differences, kept[spans[index, 0] + edge], free, sets, pairs, missed_by, edge, words)
        if len(unhit) <= 3:
            status, end = _single_columns(
                differ, less, target, members, base, free, required, contexts, used, words
            )
            counts[index] = end - used
        while status == _NEEDS_EDGES:
            if limit > len(pairs):
                return _NO_ROOM_FOR_EDGES, index
            count, block = collect_edges(
                differences, differ, less, target, members, base, free, sets, pairs, missed_by,
                count, block, limit, words,
            )  # fmt: skip
            for word in range(len(words)):
                context[word] = required[word]
            status, count, end = _walk(
                differences, differ, less, target, members, block, 2 + limit // _EDGES_PER_PASSED_TEST,
                free, context, sets, pairs, missed_by, count, unhit, hit_once, choices, contexts, used, stop,
                words,
            )  # fmt: skip
            counts[index] = end - used
            limit = max(4 * limit, 2 * count, 256)
        if status != _DONE or stop[0]:
            return status, index
        used += counts[index]
        start_of_room = spans[-1, 0]
        if block > spans[index, 2] and start_of_room + count <= len(kept):
            for edge in range(count):
                kept[start_of_room + edge] = pairs[edge]
            spans[index, 0], spans[index, 1], spans[index, 2] = start_of_room, start_of_room + count, block
            spans[-1, 0] += count
    return _DONE, len(targets)


@inner_kernel
def _single_columns(
    differ: Array, less: Array, target: int, members: Array, base: int, free: Array, required: Array,
    contexts: Array, used: int, words: Any,
) -> tuple[int, int]:  # fmt: skip
    """With at most one column to add, trying each is quicker than collecting edges."""
    start = first_violation(differ, less, signed(0), target, members, base) // LANE_BITS
    if start < 0:
        if used == len(contexts):
            return _NO_ROOM_FOR_CONTEXTS, used
        for word in range(len(words)):
            contexts[used, word] = required[word]
        return _DONE, used + 1
    violating_pairs = violating(differ, less, start, target, members, base)
    for word in range(len(words) if len(members) > base + 1 else 0):
        rest = free[word]
        while rest:
            members[base] = column = 64 * word + lowest_bit(rest)
            rest &= rest - ONE
            if any_in_lane(violating_pairs & ~load_lane(differ, start, column)):
                continue
            if first_violation(differ, less, start, target, members, base + 1) < 0:
                if used == len(contexts):
                    return _NO_ROOM_FOR_CONTEXTS, used
                for other in range(len(words)):
                    contexts[used, other] = required[other]
                contexts[used, word] |= bit(column)
                used += 1
    return _DONE, used


@inner_kernel
def _walk(
    differences: Array, differ: Array, less: Array, target: int, members: Array, block: int, passes: int,
    free: Array, context: Array, sets: Array, pairs: Array, missed_by: Array, count: int,
    unhit: Array, hit_once: Array, choices: Array, contexts: Array, used: int, stop: Array, words: Any,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns why it ended, the edges known by then, and the end of the contexts written.

    At each depth, `unhit` and `hit_once` are sets of edges. Row 2 * depth of `choices` has the columns that
    may still be added, and the next row those that remain to be branched on.
    """
    deepest, everyone = len(unhit) - 2, missed_by.shape[1] - 1
    base = len(members) - deepest - 1
    lane_count = (count + LANE_BITS - 1) // LANE_BITS
    for lane in range(lane_count):
        store_lane(unhit, 0, lane, load_lane(missed_by, lane, everyone))
        store_lane(hit_once, 0, lane, empty_lane())
    for word in range(len(words)):
        choices[0, word] = free[word]
    depth, hits_all = signed(0), count == 0

    while not stop[0]:
        if hits_all and block < len(differ):
            pair = first_violation(differ, less, block, target, members, base + depth)
            if pair >= 0:
                if count == len(pairs):
                    return _NO_ROOM_FOR_EDGES, count, used
                add_edge(differences, pair, free, sets, pairs, missed_by, count, words)
                for level in range(depth + 1):
                    if count % LANE_BITS == 0:
                        store_lane(unhit, level, lane_count, empty_lane())
                        store_lane(hit_once, level, lane_count, empty_lane())
                    unhit[level, count // LANE_BITS, count % LANE_BITS // 64] |= bit(count)
                count += 1
                lane_count, hits_all = (count + LANE_BITS - 1) // LANE_BITS, False
            elif passes == 0:
                return _NEEDS_EDGES, count, used
            else:
                passes -= 1

        for word in range(len(words)):
            choices[2 * depth + 1, word] = ZERO
        if hits_all:
            if used == len(contexts):
                return _NO_ROOM_FOR_CONTEXTS, count, used
            for word in range(len(words)):
                contexts[used, word] = context[word]
            used += 1
        elif depth < deepest:
            _choose_branches(sets, count, unhit, choices, depth, depth + 1 == deepest, words)

        # On to the next context in which every member alone hits some edge.
        minimal = False
        while not minimal:
            column = -1
            for word in range(len(words)):
                if choices[2 * depth + 1, word]:
                    column = 64 * word + lowest_bit(choices[2 * depth + 1, word])
                    choices[2 * depth + 1, word] ^= bit(column)
                    break
            if column < 0:
                if depth == 0:
                    return _DONE, count, used
                depth -= 1
                column = members[base + depth]
                context[column >> 6] ^= bit(column)
                choices[2 * depth, column >> 6] |= bit(column)
                continue
            remaining = empty_lane()
            for lane in range(lane_count):
                missed, waiting = load_lane(missed_by, lane, column), load_lane(unhit, depth, lane)
                remaining = remaining | waiting & missed
                store_lane(unhit, depth + 1, lane, waiting & missed)
                store_lane(
                    hit_once, depth + 1, lane, load_lane(hit_once, depth, lane) & missed | waiting & ~missed
                )
            minimal = True
            for member in range(base + depth - 1, base - 1, -1):
                own = empty_lane()
                for lane in range(lane_count):
                    own = own | load_lane(hit_once, depth + 1, lane) & ~load_lane(
                        missed_by, lane, members[member]
                    )
                if not any_in_lane(own):
                    minimal = False
                    break
            hits_all = not any_in_lane(remaining)
        members[base + depth] = column
        context[column >> 6] |= bit(column)
        depth += 1
        for word in range(len(words)):
            choices[2 * depth, word] = choices[2 * depth - 2, word]
    return _STOPPED, count, used


@inner_kernel
def _choose_branches(
    sets: Array, count: int, unhit: Array, choices: Array, depth: int, last: bool, words: Any
) -> None:
    """Branch on the unhit edge with the fewest open columns; the last column must also hit the others."""
    best, fewest, compared = 0, 1 << 30, 0
    for word in range(len(words)):
        choices[2 * depth + 1, word] = choices[2 * depth, word]
    for place in range((count + 63) // 64):
        waiting = unhit[depth, place // LANE_WORDS, place % LANE_WORDS]
        while waiting and compared < _EDGES_COMPARED:
            edge = 64 * place + lowest_bit(waiting)
            waiting &= waiting - ONE
            compared += 1
            size = 0
            for word in range(len(words)):
                size += count_bits(sets[edge, word] & choices[2 * depth, word])
                if last:
                    choices[2 * depth + 1, word] &= sets[edge, word]
            if size < fewest:
                best, fewest = edge, size
    for word in range(len(words)):
        choices[2 * depth + 1, word] &= sets[best, word]
        choices[2 * depth, word] &= ~choices[2 * depth + 1, word]
