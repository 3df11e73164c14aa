"""Groups of rows that agree on a column."""

from typing import NamedTuple

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.bits import signed, unsigned
from dodo.kernels.compiling import inner_kernel, kernel


class Partition(NamedTuple):
    """Group i is `rows[bounds[i]:bounds[i + 1]]`. Rows that are alone violate nothing, and are left out."""

    rows: Array
    bounds: Array

    @classmethod
    def whole(cls, rows: int) -> "Partition":
        return cls(np.arange(rows, dtype=np.int32), np.array([0, rows]))

    @property
    def groups(self) -> int:
        return len(self.bounds) - 1

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.bounds.nbytes

    def refined(self, ranks: Array, position: int, distinct: int) -> "Partition":
        rows, bounds = np.empty_like(self.rows), np.zeros(len(self.rows) // 2 + 1, np.int64)
        groups = _refine(ranks, position, *self, rows, bounds, *split_scratch(distinct, len(rows)))
        return Partition(rows[: bounds[groups]], bounds[: groups + 1].copy())


def split_scratch(distinct: int, rows: int) -> tuple[Array, Array]:
    return np.zeros(distinct, np.int32), np.empty(rows, np.int32)


@inner_kernel
def split_group(
    ranks: Array, position: int, source: Array, start: int, end: int, rows: Array, bounds: Array, groups: int,
    tally: Array, values: Array,
) -> int:  # fmt: skip
    """Append the groups into which a column splits `source[start:end]`. `tally` is zero before and after."""
    differences = 0
    for index in range(end - start):
        value = ranks[unsigned(source[np.uint64(start + index)]), np.uint64(position)]
        values[index] = value
        differences |= value ^ values[0]
    base, before = bounds[groups], groups
    if not differences and end - start > 1:
        for index in range(end - start):
            rows[np.uint64(base + index)] = source[np.uint64(start + index)]
        bounds[groups + 1] = base + end - start
        return groups + 1
    for index in range(end - start):
        tally[unsigned(values[index])] += 1
    for index in range(end - start):
        # A count becomes the complement of the group's next free place once its first row is met.
        value = unsigned(values[index])
        state = tally[value]
        if state == 1:
            tally[value] = 0
            continue
        if state > 1:
            bounds[groups + 1] = bounds[groups] + state
            state = ~(bounds[groups] - base)
            values[groups - before] = value  # its own value there is no longer needed
            groups += 1
        rows[np.uint64(base + ~state)] = source[np.uint64(start + index)]
        tally[value] = state - 1
    for index in range(groups - before):
        tally[unsigned(values[index])] = 0
    return groups


@kernel
def _refine(
    ranks: Array, position: int, source: Array, limits: Array, rows: Array, bounds: Array, tally: Array,
    values: Array,
) -> int:  # fmt: skip
    groups: int = signed(0)
    for group in range(len(limits) - 1):
        start, end = signed(limits[group]), signed(limits[group + 1])
        groups = split_group(ranks, position, source, start, end, rows, bounds, groups, tally, values)
    return groups
