"""Testing many claims on the rows themselves, in one pass.

One group of rows at a time goes down the tree of claims and is split on the way, so it stays in the
processor's cache and no partition is kept. Once a group is small, each of its pairs goes down alone.
"""

import numpy as np

from dodo.claims.claims import FIXED, SAME, Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.kernels.bits import CELLS_AT_ONCE, MIXER, equal_cells, prefetch_row, signed, unsigned
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.kernels.stop import StopFlag
from dodo.validation.claim_tree import AFTER, FIRST_CLAIM, OPEN, PARENT, POSITION, ClaimTree
from dodo.validation.large_groups import violating_rows
from dodo.validation.partitions import Partition, split_group, split_scratch
from dodo.validation.verdicts import HOLDS, Verdicts

_SMALL_GROUP, _ROWS_PER_CHILD = 6, 4
_HARMLESS_BITS = 15
_PAIRS_PER_CLAIM = 3  # a claim that fails is tested until it has taught this many pairs
_PREFETCHED_ROWS = 24


def validate(
    ranks: Array, columns: ColumnClasses, claims: Claims, partition: Partition, stop: StopFlag
) -> tuple[Array, Array]:
    """Whether each claim holds within the groups of a partition, and some pairs that violate the others."""
    # `~` holds wherever one of its columns is constant, so it waits for that claim to fail.
    is_fixed = claims.targets & 3 == FIXED
    waiting = _has_constant_side(claims, claims[is_fixed], columns)
    holds = np.empty(len(claims), bool)
    holds[~waiting], pairs = _run(ranks, columns, claims[~waiting], partition, stop)
    if waiting.any():
        holds[waiting] = _has_constant_side(claims[waiting], claims[is_fixed & ~waiting & holds], columns)
        if (rest := waiting & ~holds).any():
            holds[rest], more = _run(ranks, columns, claims[rest], partition, stop)
            pairs = np.concatenate([pairs, more])
    return holds, pairs


def _has_constant_side(claims: Claims, constants: Claims, columns: ColumnClasses) -> Array:
    known = Verdicts(claims.contexts.shape[1], memory=1 << 40)
    known.remember(constants, True)
    sides = (known.recall(claims.about_side(side, columns.stand_ins)) == HOLDS for side in range(2))
    found: Array = np.logical_or(*sides) & (claims.targets & 3 != FIXED)
    return found


def _run(
    ranks: Array, columns: ColumnClasses, claims: Claims, partition: Partition, stop: StopFlag
) -> tuple[Array, Array]:
    tree = ClaimTree.of(claims, columns.positions)
    violations = np.full((len(claims), _PAIRS_PER_CLAIM, 2), -1, np.int32)
    largest = int(np.diff(partition.bounds).max(initial=0))
    depth = int(claims.sizes().max(initial=0)) + 2
    distinct = int(columns.distinct.max())
    # Scratch is sized for the worst case. Only the pages that are touched take memory.
    _validate(
        ranks, tree.nodes, tree.tests, *partition, violations, np.zeros(len(claims), np.int64),
        np.empty(depth * largest, np.int32), np.zeros(depth * largest // 2 + 2, np.int64),
        np.empty((depth, 4), np.int64), *split_scratch(distinct, largest), np.empty((distinct, 4), np.int32),
        _small_groups(tree, ranks.shape[1]), np.zeros((1 << _HARMLESS_BITS, 2), np.uint64), stop.cell,
    )  # fmt: skip
    stop.check()
    holds = np.empty(len(claims), bool)
    holds[tree.order] = violations[:, 0, 0] < 0
    pairs = violations.reshape(-1, 2)
    return holds, np.unique(pairs[pairs[:, 0] >= 0].view(np.int64)).view(np.int32).reshape(-1, 2)


def _small_groups(tree: ClaimTree, width: int) -> Array:
    """For each node, the most rows whose pairs are quicker to try than a split for each child."""
    nodes = tree.nodes
    children = np.bincount(nodes[1:-1, PARENT], minlength=len(nodes) - 1)
    paired_before = np.append(0, np.cumsum(tree.tests[:, 2] != FIXED))[nodes[:, FIRST_CLAIM]]
    has_shortcut = (np.diff(paired_before) == 0) & (width <= 64)
    rows: Array = _SMALL_GROUP + _ROWS_PER_CHILD * children * has_shortcut
    return rows


@kernel
def _validate(
    ranks: Array, nodes: Array, tests: Array, source: Array, limits: Array, violations: Array, strikes: Array,
    rows: Array, bounds: Array, stack: Array, tally: Array, values: Array, extremes: Array, small: Array,
    harmless: Array, stop: Array,
) -> None:  # fmt: skip
    """`rows` and `bounds` hold the groups of every level. A level of `stack` has a node, the group in hand,
    the end of the level's groups, and the next child to split the group for (the node itself at first)."""
    for top in range(len(limits) - 1):
        start, end = limits[top], limits[top + 1]
        for index in range(end - start):
            rows[index] = source[start + index]
        for ahead in range(max(end, start + _PREFETCHED_ROWS), min(end + _PREFETCHED_ROWS, limits[-1])):
            prefetch_row(ranks, source[ahead])
        bounds[1] = end - start
        level, node, group, groups, child = 0, signed(0), 0, signed(1), 0
        while True:
            if stop[0] or nodes[0, OPEN] == 0:
                return
            if group == groups or nodes[node, OPEN] == 0:
                if level == 0:
                    break
                level -= 1
                node, group, groups, child = stack[level, 0], stack[level, 1], stack[level, 2], stack[level, 3]
                continue
            low, high = signed(bounds[group]), signed(bounds[group + 1])
            if high - low <= small[node]:
                _test_pairs(ranks, nodes, tests, node, rows, low, high, violations, strikes, harmless)
                group += 1
            elif child == node:
                for claim in range(nodes[node, FIRST_CLAIM], nodes[node + 1, FIRST_CLAIM]):
                    if strikes[claim] < _PAIRS_PER_CLAIM:
                        first, second = violating_rows(
                            ranks, tests, claim, rows, low, high, tally, values, extremes
                        )
                        if first >= 0:
                            _strike(nodes, node, signed(claim), first, second, violations, strikes)
                child += 1
            elif child == nodes[node, AFTER]:
                group, child = group + 1, node
            elif nodes[child, OPEN] == 0:
                child = nodes[child, AFTER]
            else:
                stack[level, 0], stack[level, 1], stack[level, 2] = node, group, groups
                stack[level, 3] = nodes[child, AFTER]
                level, node, group = level + 1, child, groups
                position = signed(nodes[child, POSITION])
                groups = split_group(ranks, position, rows, low, high, rows, bounds, groups, tally, values)


@inner_kernel
def _test_pairs(
    ranks: Array, nodes: Array, tests: Array, top: int, rows: Array, low: int, high: int, violations: Array,
    strikes: Array, harmless: Array,
) -> None:  # fmt: skip
    """Most pairs agree on columns that make them harmless whatever their values, and those sets recur."""
    width = ranks.shape[1]
    for one in range(low + 1, high):
        first = signed(unsigned(rows[np.uint64(one)]))
        for other in range(low, one):
            second = signed(unsigned(rows[np.uint64(other)]))
            if width > 64:
                _test_pair(ranks, nodes, tests, top, first, second, violations, strikes)
                continue
            agreeing, start = equal_cells(ranks, first, second, 0), CELLS_AT_ONCE
            while start < width:
                agreeing |= equal_cells(ranks, first, second, start) << np.uint64(start)
                start += CELLS_AT_ONCE
            slot = (agreeing * MIXER + np.uint64(top)) * MIXER >> np.uint64(64 - _HARMLESS_BITS)
            if harmless[slot, 0] == agreeing and harmless[slot, 1] == np.uint64(top + 1):
                continue
            if not _test_pair(ranks, nodes, tests, top, first, second, violations, strikes):
                harmless[slot, 0], harmless[slot, 1] = agreeing, top + 1


@inner_kernel
def _test_pair(
    ranks: Array,
    nodes: Array,
    tests: Array,
    top: int,
    first: int,
    second: int,
    violations: Array,
    strikes: Array,
) -> bool:
    """Returns whether the rows differ on both columns of some open claim in whose context they agree."""
    node, end, mattered = unsigned(top), nodes[top, AFTER], False
    while node < end:
        position = unsigned(nodes[node, POSITION])
        if node != top and ranks[first, position] != ranks[second, position]:
            node = unsigned(nodes[node, AFTER])
            continue
        for index in range(nodes[node, FIRST_CLAIM], nodes[node + 1, FIRST_CLAIM]):
            claim = unsigned(index)
            left, right, relation = unsigned(tests[claim, 0]), unsigned(tests[claim, 1]), tests[claim, 2]
            # For a constant both columns are one, so any difference makes the product positive.
            slope = signed(ranks[first, left] - ranks[second, left]) * (
                ranks[first, right] - ranks[second, right]
            )
            if slope and strikes[claim] < _PAIRS_PER_CLAIM:
                mattered = True
                if (slope < 0) == (relation == SAME):
                    _strike(nodes, signed(node), signed(claim), first, second, violations, strikes)
        node = unsigned(node + 1)
    return mattered


@inner_kernel
def _strike(
    nodes: Array, node: int, claim: int, first: int, second: int, violations: Array, strikes: Array
) -> None:
    violations[claim, strikes[claim], 0], violations[claim, strikes[claim], 1] = first, second
    strikes[claim] += 1
    if strikes[claim] == _PAIRS_PER_CLAIM:
        while node >= 0:
            nodes[node, OPEN] -= 1
            node = nodes[node, PARENT]
