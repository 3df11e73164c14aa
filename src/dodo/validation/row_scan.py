"""Many claims are tested here on the rows themselves, in one pass.

One group of rows at a time goes down the tree of claims and is split on the way, so it stays in the
processor's cache and no partition is kept. Once a group is small, each of its pairs goes down alone.
"""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.targets import FIXED, SAME, is_fixed
from dodo.kernels.arrays import (
    CELLS_AT_ONCE,
    Array,
    BoolArray,
    Int32Array,
    Int32Cube,
    Int32Matrix,
    Int64Array,
    Int64Matrix,
    Ranks,
    UInt8Array,
    UInt64Matrix,
)
from dodo.kernels.bits import HASH_MULTIPLIER, equal_cells, int64, prefetch_row, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.kernels.stop import StopFlag
from dodo.validation.claim_tree import (
    AFTER,
    FIRST_CLAIM,
    LEFT,
    OPEN,
    PARENT,
    POSITION,
    RELATION,
    RIGHT,
    ClaimTree,
)
from dodo.validation.large_groups import EXTREME_FIELDS, violating_rows
from dodo.validation.partitions import Partition, SplitScratch, split_group
from dodo.validation.verdicts import HOLDS, Verdicts

_SMALL_GROUP, _ROWS_PER_CHILD = 6, 4
_AGREE_SET_BITS = 15
_PAIRS_PER_CLAIM = 3  # a claim that fails is tested until it has taught this many pairs
_PREFETCHED_ROWS = 24

# A level of the stack has a node, the group in hand, the end of the level's groups, and the next child to
# split that group for. At first that child is the node itself, which stands for testing its own claims.
_NODE, _GROUP, _GROUPS_END, _NEXT_CHILD = range(4)
# An entry of `irrelevant` has an agree set (the columns on which two rows agree), and its node plus one.
_AGREE_SET, _OWNER = range(2)


class _Counterexamples(NamedTuple):
    """These are the pairs of rows found so far that violate each claim."""

    pairs: Int32Cube  # (claim, _PAIRS_PER_CLAIM, 2): row numbers, or -1
    counts: Int64Array  # how many pairs each claim has


class _ScanScratch(NamedTuple):
    """This is the working space of one scan."""

    groups: Partition  # the groups of every level, one level after another
    stack: Int64Matrix  # (level, field)
    split: SplitScratch
    extremes: Int32Matrix  # for `violating_rows`
    irrelevant: UInt64Matrix  # (slot, field): a hash table of agree sets that can violate nothing below a node


def validate(
    ranks: Ranks, classes: ColumnClasses, claims: Claims, partition: Partition, stop: StopFlag
) -> tuple[BoolArray, Int32Array]:
    """Say whether each claim holds within a partition's groups, and return pairs that violate the others."""
    # `~` holds wherever one of its columns is constant, so it waits for that claim to fail.
    fixed = is_fixed(claims.targets)
    waiting = _has_constant_side(claims, claims[fixed], classes)
    holds = np.empty(len(claims), bool)
    holds[~waiting], pairs = _run(ranks, classes, claims[~waiting], partition, stop)
    if waiting.any():
        holds[waiting] = _has_constant_side(claims[waiting], claims[fixed & ~waiting & holds], classes)
        if (rest := waiting & ~holds).any():
            holds[rest], more = _run(ranks, classes, claims[rest], partition, stop)
            pairs = np.concatenate([pairs, more])
    return holds, pairs


def _has_constant_side(claims: Claims, constants: Claims, classes: ColumnClasses) -> Array:
    """Say for each claim whether it is a `~` with a column that is among `constants` in the same context."""
    known = Verdicts(claims.contexts.shape[1], memory=1 << 40)
    known.remember(constants, True)
    sides = (known.recall(claims.about_side(side, classes.stand_ins)) == HOLDS for side in range(2))
    found: Array = np.logical_or(*sides) & ~is_fixed(claims.targets)
    return found


def _run(
    ranks: Ranks, classes: ColumnClasses, claims: Claims, partition: Partition, stop: StopFlag
) -> tuple[BoolArray, Int32Array]:
    """Do what `validate` does, in a single scan."""
    tree = ClaimTree.of(claims, classes.positions)
    found = _Counterexamples(
        np.full((len(claims), _PAIRS_PER_CLAIM, 2), -1, np.int32), np.zeros(len(claims), np.int64)
    )
    largest = int(np.diff(partition.bounds).max(initial=0))
    depth = int(claims.sizes().max(initial=0)) + 2
    distinct = int(classes.distinct.max())
    # Scratch is sized for the worst case. Only the pages that are touched take memory.
    scratch = _ScanScratch(
        groups=Partition.with_room(depth * largest),
        stack=np.empty((depth, 4), np.int64),
        split=SplitScratch.with_room(distinct, largest),
        extremes=np.empty((distinct, EXTREME_FIELDS), np.int32),
        irrelevant=np.zeros((1 << _AGREE_SET_BITS, 2), np.uint64),
    )
    _scan(ranks, tree, partition, _small_groups(tree, ranks.shape[1]), scratch, found, stop.cell)
    stop.check()
    holds = np.empty(len(claims), bool)
    holds[tree.order] = found.counts == 0
    pairs = found.pairs.reshape(-1, 2)
    return holds, np.unique(pairs[pairs[:, 0] >= 0].view(np.int64)).view(np.int32).reshape(-1, 2)


def _small_groups(tree: ClaimTree, width: int) -> Array:
    """Return for each node the most rows whose pairs are quicker to try than a split for each child."""
    nodes = tree.nodes
    children = np.bincount(nodes[1:-1, PARENT], minlength=len(nodes) - 1)
    paired_before = np.append(0, np.cumsum(tree.tests[:, RELATION] != FIXED))[nodes[:, FIRST_CLAIM]]
    has_shortcut = (np.diff(paired_before) == 0) & (width <= 64)
    rows: Array = _SMALL_GROUP + np.where(has_shortcut, _ROWS_PER_CHILD * children, 0)
    return rows


@kernel
def _scan(
    ranks: Ranks,
    tree: ClaimTree,
    partition: Partition,
    small: Int64Array,
    scratch: _ScanScratch,
    found: _Counterexamples,
    stop: UInt8Array,
) -> None:
    """Take each group of the partition down the tree, and record the pairs that violate claims.

    A group with at most `small[node]` rows is not split further, but tested pair by pair.
    """
    nodes = tree.nodes
    source, limits = partition
    work, stack, split, extremes, irrelevant = scratch
    rows, bounds = work
    for top in range(len(limits) - 1):
        start, end = limits[top], limits[top + 1]
        for index in range(end - start):
            rows[index] = source[start + index]
        for ahead in range(max(end, start + _PREFETCHED_ROWS), min(end + _PREFETCHED_ROWS, limits[-1])):
            prefetch_row(ranks, source[ahead])
        bounds[1] = end - start
        level, node, group, groups, child = 0, int64(0), int64(0), int64(1), 0
        while True:
            if stop[0] or nodes[0, OPEN] == 0:
                return
            if group == groups or nodes[node, OPEN] == 0:
                if level == 0:
                    break
                level -= 1
                node, group = stack[level, _NODE], stack[level, _GROUP]
                groups, child = stack[level, _GROUPS_END], stack[level, _NEXT_CHILD]
                continue
            if bounds[group + 1] - bounds[group] <= small[node]:
                _test_pairs(ranks, tree, node, work, group, found, irrelevant)
                group += 1
            elif child == node:
                for claim in range(nodes[node, FIRST_CLAIM], nodes[node + 1, FIRST_CLAIM]):
                    if found.counts[claim] < _PAIRS_PER_CLAIM:
                        first, second = violating_rows(ranks, tree.tests, claim, work, group, split, extremes)
                        if first >= 0:
                            _record_violation(nodes, node, int64(claim), first, second, found)
                child += 1
            elif child == nodes[node, AFTER]:
                group, child = group + 1, node
            elif nodes[child, OPEN] == 0:
                child = nodes[child, AFTER]
            else:
                stack[level, _NODE], stack[level, _GROUP], stack[level, _GROUPS_END] = node, group, groups
                stack[level, _NEXT_CHILD] = nodes[child, AFTER]
                end = split_group(ranks, int64(nodes[child, POSITION]), work, group, work, groups, split)
                level, node, group, groups = level + 1, child, groups, end


@inner_kernel
def _test_pairs(
    ranks: Ranks,
    tree: ClaimTree,
    top: int,
    partition: Partition,
    group: int,
    found: _Counterexamples,
    irrelevant: UInt64Matrix,
) -> None:
    """Test every pair of a small group against the claims at and below the node `top`.

    Most pairs are irrelevant whatever their values, because of the columns on which they agree. Those agree
    sets recur, so they are remembered where they fit into a word.
    """
    rows, low, high = partition.rows, partition.bounds[group], partition.bounds[group + 1]
    width = ranks.shape[1]
    for one in range(low + 1, high):
        first = int64(uint32(rows[np.uint64(one)]))
        for other in range(low, one):
            second = int64(uint32(rows[np.uint64(other)]))
            if width > 64:
                _test_pair(ranks, tree, top, first, second, found)
                continue
            agreeing, start = equal_cells(ranks, first, second, 0), CELLS_AT_ONCE
            while start < width:
                agreeing |= equal_cells(ranks, first, second, start) << np.uint64(start)
                start += CELLS_AT_ONCE
            slot = (agreeing * HASH_MULTIPLIER + np.uint64(top)) * HASH_MULTIPLIER >> np.uint64(
                64 - _AGREE_SET_BITS
            )
            if irrelevant[slot, _AGREE_SET] == agreeing and irrelevant[slot, _OWNER] == np.uint64(top + 1):
                continue
            if not _test_pair(ranks, tree, top, first, second, found):
                irrelevant[slot, _AGREE_SET], irrelevant[slot, _OWNER] = agreeing, top + 1


@inner_kernel
def _test_pair(
    ranks: Ranks, tree: ClaimTree, top: int, first: int, second: int, found: _Counterexamples
) -> bool:
    """Test two rows against the claims at and below the node `top`, and say whether they were relevant.

    They are if they differ on both columns of some open claim in whose context they agree.
    """
    nodes, tests = tree.nodes, tree.tests
    node, end, relevant = uint32(top), nodes[top, AFTER], False
    while node < end:
        position = uint32(nodes[node, POSITION])
        if node != top and ranks[first, position] != ranks[second, position]:
            node = uint32(nodes[node, AFTER])
            continue
        for index in range(nodes[node, FIRST_CLAIM], nodes[node + 1, FIRST_CLAIM]):
            claim = uint32(index)
            left, right = uint32(tests[claim, LEFT]), uint32(tests[claim, RIGHT])
            relation = tests[claim, RELATION]
            # For a constant both columns are one, so any difference makes the product positive.
            left_step = int64(ranks[first, left] - ranks[second, left])
            slope = left_step * (ranks[first, right] - ranks[second, right])
            if slope and found.counts[claim] < _PAIRS_PER_CLAIM:
                relevant = True
                if (slope < 0) == (relation == SAME):
                    _record_violation(nodes, int64(node), int64(claim), first, second, found)
        node = uint32(node + 1)
    return relevant


@inner_kernel
def _record_violation(
    nodes: Int32Matrix, node: int, claim: int, first: int, second: int, found: _Counterexamples
) -> None:
    """Keep a pair that violates a claim, and close the claim once it has enough of them."""
    found.pairs[claim, found.counts[claim], 0], found.pairs[claim, found.counts[claim], 1] = first, second
    found.counts[claim] += 1
    if found.counts[claim] == _PAIRS_PER_CLAIM:
        while node >= 0:
            nodes[node, OPEN] -= 1
            node = nodes[node, PARENT]
