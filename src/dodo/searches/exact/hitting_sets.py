"""Finds the minimal contexts in which no pair of a pool violates a target.

They are the minimal hitting sets of the target's edges, enumerated depth first as in Murakami and Uno's MMCS.
Collecting all edges first is quickest where contexts are many, and wasted where they are few. So a search
begins with some edges and tests what it finds against the rest of the pool, learning an edge from each
failure as HPIValid does. If many tests pass, it collects more edges and begins again.

With edges learned on the way, a context may be pruned as not minimal only because the branches before it
are finished and their edges kept. So the walk over one target cannot be shared out or reordered.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, Claims, column_set, pack_sets, split_target
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.kernels.arrays import VECTOR_WORDS, Int32Array, Int64Array, UInt8Array, Vectors, WordRows, Words
from dodo.kernels.bits import (
    ONE,
    VECTOR_BITS,
    ZERO,
    any_in_vector,
    bit,
    count_bits,
    empty_vector,
    int64,
    load_vector,
    lowest_bit,
    store_vector,
    uint32,
    zeroed_vectors,
)
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.edges import (
    EDGE_COUNT,
    NEXT_BLOCK,
    SPAN_BLOCKS,
    SPAN_END,
    SPAN_START,
    EdgeMemo,
    Edges,
    SavedEdges,
    add_edge,
    collect_edges,
)
from dodo.searches.parts import Region
from dodo.validation.pool import PairBits, Pool, first_violation, violating

_DONE, _NEEDS_EDGES, _NO_ROOM_FOR_EDGES, _NO_ROOM_FOR_CONTEXTS, _STOPPED = range(5)
FIRST_ROOM = 8 * VECTOR_BITS  # for edges
_EDGES_COMPARED = 24  # in the choice of an edge to branch on; more cost more than they save
_EDGES_PER_PASSED_TEST = 32  # about what one pass over the pool costs


class _Problem(NamedTuple):
    """The targets, and the columns that their contexts may have."""

    targets: Int32Array
    stand_ins: Int64Array  # as in `ColumnClasses`
    required: Words  # the columns that every context has
    free_if_fixed: Words  # the columns that may join them for `[] -> a`
    free_if_paired: Words  # and for `~`
    first_edges: int  # how many edges to collect before the first walk


class _Path(NamedTuple):
    """The state of the depth-first walk. At depth d, the context has d columns besides the required."""

    base: int  # how many columns are required
    deepest: int  # how many may be added
    members: Int64Array  # the context's columns: the required ones, and then one for each depth
    context: Words  # the same columns as a set
    unhit: Vectors  # (depth, vector): the edges that no added column hits
    hit_once: Vectors  # (depth, vector): the edges that exactly one hits
    addable: WordRows  # (depth, word): the columns that may still be added below here
    branches: WordRows  # (depth, word): the columns that remain to be tried here

    @classmethod
    def with_room(cls, room: int, required: Sequence[SearchColumn], deepest: int, words: int) -> "_Path":
        return cls(
            base=len(required),
            deepest=deepest,
            members=np.array([*required, *[0] * (deepest + 1)], np.int64),
            context=np.empty(words, np.uint64),
            unhit=zeroed_vectors(deepest + 2, room // VECTOR_BITS),
            hit_once=zeroed_vectors(deepest + 2, room // VECTOR_BITS),
            addable=np.empty((deepest + 1, words), np.uint64),
            branches=np.empty((deepest + 1, words), np.uint64),
        )


class _Output(NamedTuple):
    """Room for the contexts that are found, and the flag that stops the search."""

    contexts: WordRows  # (context, word): one target's after another's
    counts: Int64Array  # how many each target has
    stop: UInt8Array


def minimal_contexts(
    pool: Pool,
    classes: ColumnClasses,
    targets: Int32Array,
    region: Region,
    limit: int,
    stop: StopFlag,
    memo: EdgeMemo | None = None,
) -> Claims:
    """Find the contexts of the region that the pool allows and that need each of their free columns.

    If there are more than `limit`, return `limit + 1` of them.
    """
    free = classes.in_contexts & (np.arange(classes.count) >= region.first_free)
    # A key determines every column, so it is in no context that is reported for `~`.
    free_if_fixed, free_if_paired = pack_sets(np.stack([free, free & ~classes.keys]))
    required = column_set(region.required, classes.count)
    depth = min(region.largest - len(region.required), int(free.sum()))
    first_edges = 2048 if depth > 3 else 64 if depth == 3 else 0
    problem = _Problem(targets, classes.stand_ins, required, free_if_fixed, free_if_paired, first_edges)
    if memo is None or region.first_free or depth <= 1:  # edges hold only for the same free columns
        memo = EdgeMemo(0)
    saved = memo.recall(targets)

    counts = np.zeros(len(targets), np.int64)
    contexts = np.empty((min(limit + 1, 1 << 18), len(required)), np.uint64)
    done, room = 0, FIRST_ROOM
    while True:
        edges = Edges.with_room(room, classes.count)
        path = _Path.with_room(room, region.required, depth, len(required))
        out = _Output(contexts, counts, stop.cell)
        status, done = _search_targets(pool.bits, problem, done, saved, edges, path, out)
        stop.check()
        if status == _NO_ROOM_FOR_EDGES:
            room *= 4
        elif status == _NO_ROOM_FOR_CONTEXTS and len(contexts) <= limit:
            contexts = np.resize(contexts, (min(limit + 1, 8 * len(contexts)), len(required)))
        else:
            memo.remember(targets[:done], saved)
            return Claims(np.repeat(targets, counts), contexts[: counts.sum()])


@kernel
def _search_targets(
    bits: PairBits, problem: _Problem, start: int, saved: SavedEdges, edges: Edges, path: _Path, out: _Output
) -> tuple[int, int]:
    """Find the contexts of each target from `start` on. Return why it ended, and at which target."""
    targets, stand_ins, required, free_if_fixed, free_if_paired, first_edges = problem
    free, _, pairs, _, progress, words = edges
    saved_pairs, spans = saved
    counts, context = out.counts, path.context
    used = int64(0)
    for index in range(start):
        used += counts[index]
    for index in range(start, len(targets)):
        target = int64(targets[index])
        left, right, relation = split_target(target)
        for word in range(len(words)):
            free[word] = free_if_fixed[word] if relation == FIXED else free_if_paired[word]
        if relation != FIXED:
            free[stand_ins[left] >> 6] &= ~bit(stand_ins[left])
            free[stand_ins[right] >> 6] &= ~bit(stand_ins[right])

        if spans[index, SPAN_END] - spans[index, SPAN_START] > len(pairs):
            return _NO_ROOM_FOR_EDGES, index
        progress[EDGE_COUNT], progress[NEXT_BLOCK] = 0, spans[index, SPAN_BLOCKS]
        for place in range(spans[index, SPAN_START], spans[index, SPAN_END]):
            add_edge(edges, bits.differences, saved_pairs[place])

        status, limit = _NEEDS_EDGES, first_edges
        if path.deepest <= 1:
            status, end = _single_columns(bits, target, required, edges, path, out.contexts, used)
            counts[index] = end - used
        while status == _NEEDS_EDGES:
            if limit > len(pairs):
                return _NO_ROOM_FOR_EDGES, index
            collect_edges(bits, target, path.members[: path.base], edges, limit)
            for word in range(len(words)):
                context[word] = required[word]
            status, end = _walk(bits, target, 2 + limit // _EDGES_PER_PASSED_TEST, edges, path, out, used)
            counts[index] = end - used
            limit = max(4 * limit, 2 * progress[EDGE_COUNT], 256)
        if status != _DONE or out.stop[0]:
            return status, index
        used += counts[index]
        _save_edges(saved, index, pairs, progress[EDGE_COUNT], progress[NEXT_BLOCK])
    return _DONE, len(targets)


@inner_kernel
def _save_edges(saved: SavedEdges, index: int, pairs: Int64Array, count: int, blocks: int) -> None:
    """Save the pairs behind a target's edges, if they cover more of the pool than before and there is room."""
    saved_pairs, spans = saved
    start = spans[-1, SPAN_START]
    if blocks > spans[index, SPAN_BLOCKS] and start + count <= len(saved_pairs):
        for edge in range(count):
            saved_pairs[start + edge] = pairs[edge]
        spans[index, SPAN_START], spans[index, SPAN_END] = start, start + count
        spans[index, SPAN_BLOCKS] = blocks
        spans[-1, SPAN_START] += count


@inner_kernel
def _single_columns(
    bits: PairBits, target: int, required: Words, edges: Edges, path: _Path, contexts: WordRows, used: int
) -> tuple[int, int]:
    """Do what `_walk` does where at most one column may be added: trying each beats collecting edges."""
    _, differ, less = bits
    free, words, members, base = edges.free, edges.words, path.members, path.base
    start = first_violation(differ, less, int64(0), target, members, base) // VECTOR_BITS
    if start < 0:
        if used == len(contexts):
            return _NO_ROOM_FOR_CONTEXTS, used
        for word in range(len(words)):
            contexts[used, word] = required[word]
        return _DONE, used + 1
    violating_pairs = violating(differ, less, start, target, members, base)
    for word in range(len(words) if path.deepest else 0):
        rest = free[word]
        while rest:
            members[base] = column = 64 * word + lowest_bit(rest)
            rest &= rest - ONE
            if any_in_vector(violating_pairs & ~load_vector(differ, start, column)):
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
    bits: PairBits, target: int, passes: int, edges: Edges, path: _Path, out: _Output, used: int
) -> tuple[int, int]:
    """Write one target's minimal contexts from row `used` on. Return why it ended, and the row after the last.

    It gives up for want of edges once more than `passes` contexts have passed a test against the pool.
    """
    differences, differ, less = bits
    free, sets, pairs, missed_by, progress, words = edges
    base, deepest, members, context, unhit, hit_once, addable, branches = path
    contexts, _, stop = out
    count, block, everyone = progress[EDGE_COUNT], progress[NEXT_BLOCK], missed_by.shape[1] - 1
    vector_count = (count + VECTOR_BITS - 1) // VECTOR_BITS
    for vector in range(vector_count):
        store_vector(unhit, 0, vector, load_vector(missed_by, vector, everyone))
        store_vector(hit_once, 0, vector, empty_vector())
    for word in range(len(words)):
        addable[0, word] = free[word]
    depth, hits_all = int64(0), count == 0

    while not stop[0]:
        # A context that hits every known edge must still pass the rest of the pool, or it gives a new edge.
        if hits_all and block < len(differ):
            pair = first_violation(differ, less, block, target, members, base + depth)
            if pair >= 0:
                if count == len(pairs):
                    return _NO_ROOM_FOR_EDGES, used
                add_edge(edges, differences, pair)
                for level in range(depth + 1):
                    if count % VECTOR_BITS == 0:
                        store_vector(unhit, level, vector_count, empty_vector())
                        store_vector(hit_once, level, vector_count, empty_vector())
                    unhit[level, count // VECTOR_BITS, count % VECTOR_BITS // 64] |= bit(count)
                count += 1
                vector_count, hits_all = (count + VECTOR_BITS - 1) // VECTOR_BITS, False
            elif passes == 0:
                return _NEEDS_EDGES, used
            else:
                passes -= 1

        for word in range(len(words)):
            branches[depth, word] = ZERO
        if hits_all:
            if used == len(contexts):
                return _NO_ROOM_FOR_CONTEXTS, used
            for word in range(len(words)):
                contexts[used, word] = context[word]
            used += 1
        elif depth < deepest:
            _choose_branches(sets, count, path, depth, words)

        # On to the next context in which every member alone hits some edge.
        minimal = False
        while not minimal:
            column = -1
            for word in range(len(words)):
                if branches[depth, word]:
                    column = 64 * word + lowest_bit(branches[depth, word])
                    branches[depth, word] ^= bit(column)
                    break
            if column < 0:
                if depth == 0:
                    return _DONE, used
                depth -= 1
                column = members[base + depth]
                context[column >> 6] ^= bit(column)
                addable[depth, column >> 6] |= bit(column)
                continue
            remaining = empty_vector()
            for vector in range(vector_count):
                missed, waiting = load_vector(missed_by, vector, column), load_vector(unhit, depth, vector)
                remaining = remaining | waiting & missed
                store_vector(unhit, depth + 1, vector, waiting & missed)
                once = load_vector(hit_once, depth, vector) & missed | waiting & ~missed
                store_vector(hit_once, depth + 1, vector, once)
            minimal = True
            for member in range(base + depth - 1, base - 1, -1):
                own = empty_vector()
                for vector in range(vector_count):
                    missed = load_vector(missed_by, vector, members[member])
                    own = own | load_vector(hit_once, depth + 1, vector) & ~missed
                if not any_in_vector(own):
                    minimal = False
                    break
            hits_all = not any_in_vector(remaining)
        members[base + depth] = column
        context[column >> 6] |= bit(column)
        depth += 1
        for word in range(len(words)):
            addable[depth, word] = addable[depth - 1, word]
    return _STOPPED, used


@inner_kernel
def _choose_branches(sets: WordRows, count: int, path: _Path, depth: int, words: Any) -> None:
    """Branch on the unhit edge with the fewest addable columns. The last column must also hit the others."""
    unhit, addable, branches, last = path.unhit, path.addable, path.branches, depth + 1 == path.deepest
    best, fewest, compared = 0, 1 << 30, 0
    for word in range(len(words)):
        branches[depth, word] = addable[depth, word]
    place = 0
    while 64 * place < count and compared < _EDGES_COMPARED:
        waiting = unhit[depth, uint32(place // VECTOR_WORDS), uint32(place % VECTOR_WORDS)]
        while waiting and compared < _EDGES_COMPARED:
            edge = 64 * place + lowest_bit(waiting)
            waiting &= waiting - ONE
            compared += 1
            size = 0
            for word in range(len(words)):
                size += count_bits(sets[edge, word] & addable[depth, word])
                if last:
                    branches[depth, word] &= sets[edge, word]
            if size < fewest:
                best, fewest = edge, size
        place += 1
    for word in range(len(words)):
        branches[depth, word] &= sets[best, word]
        addable[depth, word] &= ~branches[depth, word]
