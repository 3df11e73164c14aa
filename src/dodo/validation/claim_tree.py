"""Claims arranged by the shared beginnings of their contexts, so that rows are grouped once for many."""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import Claims, parts_of
from dodo.kernels.arrays import Array
from dodo.kernels.bits import ONE, lowest_bit
from dodo.kernels.compiling import kernel

# A node's fields: the column that it adds to its parent's context, the first node after its descendants,
# its first claim, its parent, and how many claims at or below it are still being tested.
POSITION, AFTER, FIRST_CLAIM, PARENT, OPEN = range(5)

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


class ClaimTree(NamedTuple):
    nodes: Array  # in depth-first order from the root, and one more that ends the last node's claims
    tests: Array  # (claim, 3): the positions of the two columns, and their relation
    order: Array  # where each of these claims stood in the input

    @classmethod
    def of(cls, claims: Claims, positions: Array) -> "ClaimTree":
        # Contexts that begin alike are neighbours in this order, and the bare beginning is the first of them.
        digits = _REVERSED_BYTES[claims.contexts.view(np.uint8)].T
        order = np.lexsort([*(digit for digit in digits[::-1] if digit.any()), np.zeros(len(claims), np.uint8)])
        claims = claims[order]
        nodes = np.empty((int(claims.sizes().sum()) + 2, 5), np.int32)
        count = _build(claims.contexts, positions, nodes, np.zeros(len(positions) + 1, np.int64))
        left, right, relation = parts_of(claims.targets)
        tests = np.stack([positions[left], positions[right], relation], axis=1).astype(np.int32)
        return cls(nodes[: count + 1], tests, order)


@kernel
def _build(contexts: Array, positions: Array, nodes: Array, path: Array) -> int:
    for field in range(5):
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
