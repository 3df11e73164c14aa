"""Claims are arranged by the shared prefixes of their contexts, so that rows are grouped once for many."""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import Claims, target_fields
from dodo.kernels.arrays import Int32Matrix, Int64Array, WordRows
from dodo.kernels.bits import ONE, lowest_bit
from dodo.kernels.compiling import kernel

# The fields of a node.
POSITION = 0  # of the column that it adds to its parent's context
AFTER = 1  # the first node after its descendants
FIRST_CLAIM = 2  # its claims run from here to the next node's first
PARENT = 3  # -1 for the root
OPEN = 4  # how many claims at or below it are still being tested
_NODE_FIELDS = 5

# The fields of a test: the positions of a target's two columns, and their relation.
LEFT, RIGHT, RELATION = range(3)

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


class ClaimTree(NamedTuple):
    """A prefix tree of contexts. Each node has the claims whose context is the path to it."""

    nodes: (
        Int32Matrix  # (node, field): depth first from the root, and one more that ends the last node's claims
    )
    tests: Int32Matrix  # (claim, field)
    order: Int64Array  # where each of these claims stood in the input

    @classmethod
    def of(cls, claims: Claims, positions: Int64Array) -> "ClaimTree":
        """Arrange claims in a tree. `positions` has the position of each of the search's columns."""
        # Contexts that begin alike are neighbours in this order, and the bare beginning is the first of them.
        digits = _REVERSED_BYTES[claims.contexts.view(np.uint8)].T
        order = np.lexsort([*(digit for digit in digits[::-1] if digit.any()), np.zeros(len(claims), np.uint8)])
        claims = claims[order]
        nodes = np.empty((int(claims.sizes().sum()) + 2, _NODE_FIELDS), np.int32)
        count = _build(claims.contexts, positions, nodes, np.zeros(len(positions) + 1, np.int64))
        left, right, relation = target_fields(claims.targets)
        tests = np.stack([positions[left], positions[right], relation], axis=1).astype(np.int32)
        return cls(nodes[: count + 1], tests, order)


@kernel
def _build(contexts: WordRows, positions: Int64Array, nodes: Int32Matrix, path: Int64Array) -> int:
    """Write the nodes for sorted contexts, and return their count. `path` has the latest node at each depth."""
    for field in range(_NODE_FIELDS):
        nodes[0, field] = 0
    nodes[0, PARENT] = -1
    count, previous_depth = 1, 0
    for claim in range(len(contexts)):
        depth, shared = 0, True
        for word in range(contexts.shape[1]):
            rest = contexts[claim, word]
            while rest:
                position = positions[64 * word + lowest_bit(rest)]
                rest &= rest - ONE
                depth += 1
                shared = shared and depth <= previous_depth and nodes[path[depth], POSITION] == position
                if not shared:
                    nodes[count, POSITION], nodes[count, FIRST_CLAIM] = position, claim
                    nodes[count, PARENT], nodes[count, OPEN] = path[depth - 1], 0
                    path[depth] = count
                    count += 1
        for level in range(depth + 1):
            nodes[path[level], AFTER] = count
            nodes[path[level], OPEN] += 1
        previous_depth = depth
    nodes[count, FIRST_CLAIM] = len(contexts)
    return count
