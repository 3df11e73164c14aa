"""Tests many claims on the rows themselves, in one pass.

One group of rows at a time goes down the tree of claims and is split on the way, so it stays in the
processor's cache and no partition is kept. Once a group is small, each of its pairs goes down alone.
"""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import SAME, Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import (
    Array,
    BoolArray,
    Int32Array,
    Int32Cube,
    Int32Matrix,
    Int64Array,
    Int64Matrix,
    Ranks,
    UInt8Array,
    Vectors,
)
from dodo.kernels.bits import int64, prefetch_row, uint32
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
from dodo.validation.relevance import close_claim, is_relevant, relevance_table
from dodo.validation.steps import entries_for

_SMALL_GROUP, _ROWS_PER_CHILD = 6, 2
_PAIRS_PER_CLAIM = 3  # a claim that fails is tested until it has taught this many pairs
_PREFETCHED_ROWS, _CACHED_ROWS = 32, 8192

# A level of the stack has a node, the group in hand, the end of the level's groups, and the next child to
# split that group for. At first that child is the node itself, which stands for testing its own claims.
_NODE, _GROUP, _GROUPS_END, _NEXT_CHILD = range(4)


class _Counterexamples(NamedTuple):
    """The pairs of rows found so far that violate each claim."""

    pairs: Int32Cube  # (claim, _PAIRS_PER_CLAIM, 2): row numbers, or -1
    counts: Int64Array  # how many pairs each claim has


class _ScanScratch(NamedTuple):
    """The working space of one scan."""

    groups: Partition  # the groups of every level, one level after another
    stack: Int64Matrix  # (level, field)
    split: SplitScratch
    extremes: Int32Matrix  # for `violating_rows`
    steps: Int64Array  # likewise
    relevant: Vectors  # from `relevance_table`


def validate(
    ranks: Ranks,
    classes: ColumnClasses,
    claims: Claims,
    partition: Partition,
    tally: Int32Array,
    stop: StopFlag,
) -> tuple[BoolArray, Int32Array]:
    """Say whether each claim holds within a partition's groups, and return pairs that violate the others.

    `tally` has a zero for each value of any column, before and after.
    """
    tree = ClaimTree.of(claims, classes.positions)
    found = _Counterexamples(
        np.full((len(claims), _PAIRS_PER_CLAIM, 2), -1, np.int32), np.zeros(len(claims), np.int64)
    )
    largest = int(np.diff(partition.bounds).max(initial=0))
    depth = int(claims.sizes().max(initial=0)) + 2
    # Scratch is sized for the worst case. Only the pages that are touched take memory.
    scratch = _ScanScratch(
        groups=Partition.with_room(depth * largest),
        stack=np.empty((depth, 4), np.int64),
        split=SplitScratch(tally, np.empty(largest, np.int32)),
        extremes=np.empty((len(tally), EXTREME_FIELDS), np.int32),
        steps=np.empty(entries_for(ranks.shape[1]), np.int64),
        relevant=relevance_table(claims[tree.order], classes.positions, ranks.shape[1]),
    )
    _scan(ranks, tree, partition, _small_groups(tree, len(scratch.relevant) > 0), scratch, found, stop.cell)
    stop.check()
    holds = np.empty(len(claims), bool)
    holds[tree.order] = found.counts == 0
    pairs = found.pairs.reshape(-1, 2)
    return holds, np.unique(pairs[pairs[:, 0] >= 0].view(np.int64)).view(np.int32).reshape(-1, 2)


def _small_groups(tree: ClaimTree, has_table: bool) -> Array:
    """Return for each node the most rows whose pairs are quicker to try than a split for each child."""
    children = np.bincount(tree.nodes[1:-1, PARENT], minlength=len(tree.nodes) - 1)
    return _SMALL_GROUP + (_ROWS_PER_CHILD if has_table else 0) * children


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
    work, stack, split, extremes, steps, relevant = scratch
    rows, bounds = work
    for top in range(len(limits) - 1):
        start, end = limits[top], limits[top + 1]
        for index in range(end - start):
            rows[index] = source[start + index]
        for ahead in range(
            start + _PREFETCHED_ROWS, min(min(end, start + _CACHED_ROWS) + _PREFETCHED_ROWS, limits[-1])
        ):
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
                _test_pairs(ranks, tree, node, work, group, found, relevant)
                group += 1
            elif child == node:
                for entry in range(len(steps)):
                    steps[entry] = -1
                for claim in range(nodes[node, FIRST_CLAIM], nodes[node + 1, FIRST_CLAIM]):
                    if found.counts[claim] < _PAIRS_PER_CLAIM:
                        first, second = violating_rows(
                            ranks, tree.tests, claim, work, group, split, extremes, steps
                        )
                        if first >= 0:
                            _record_violation(nodes, node, int64(claim), first, second, found, relevant)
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
    relevant: Vectors,
) -> None:
    """Test every pair of a small group against the claims at and below the node `top`."""
    rows, low, high = partition.rows, partition.bounds[group], partition.bounds[group + 1]
    claims = int64(tree.nodes[top, FIRST_CLAIM]), int64(tree.nodes[tree.nodes[top, AFTER], FIRST_CLAIM])
    one, other = low + 1, low
    while one < high:  # the ends of nested loops this short would be mispredicted
        first, second = int64(uint32(rows[np.uint64(one)])), int64(uint32(rows[np.uint64(other)]))
        if is_relevant(relevant, ranks, first, second, claims):
            _test_pair(ranks, tree, top, first, second, found, relevant)
        other += 1
        is_last = int64(other == one)
        one, other = one + is_last, other - is_last * (other - low)


@inner_kernel
def _test_pair(
    ranks: Ranks, tree: ClaimTree, top: int, first: int, second: int, found: _Counterexamples, relevant: Vectors
) -> None:
    """Test two rows against the claims at and below the node `top`."""
    nodes, tests = tree.nodes, tree.tests
    node, end = uint32(top), nodes[top, AFTER]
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
            if slope and (slope < 0) == (relation == SAME) and found.counts[claim] < _PAIRS_PER_CLAIM:
                _record_violation(nodes, int64(node), int64(claim), first, second, found, relevant)
        node = uint32(node + 1)


@inner_kernel
def _record_violation(
    nodes: Int32Matrix,
    node: int,
    claim: int,
    first: int,
    second: int,
    found: _Counterexamples,
    relevant: Vectors,
) -> None:
    """Keep a pair that violates a claim, and close the claim once it has enough of them."""
    found.pairs[claim, found.counts[claim], 0], found.pairs[claim, found.counts[claim], 1] = first, second
    found.counts[claim] += 1
    if found.counts[claim] == _PAIRS_PER_CLAIM:
        close_claim(relevant, claim)
        while node >= 0:
            nodes[node, OPEN] -= 1
            node = nodes[node, PARENT]
