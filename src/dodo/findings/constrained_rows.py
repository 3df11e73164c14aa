"""How many rows a claim constrains. One that constrains few holds by chance."""

from functools import lru_cache

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.compiling import kernel
from dodo.validation.partitions import Partition


class Support:
    """Columns are given by their position in the table."""

    def __init__(self, ranks: Array) -> None:
        self._ranks = ranks
        self.work = 0  # rows visited so far
        self.counts = lru_cache(maxsize=None)(self._counts)
        self.partition = lru_cache(maxsize=8)(self._partition)

    def _counts(self, position: int) -> tuple[int, int]:
        """A column's distinct values, and its rows that do not have the commonest."""
        counts = np.bincount(self._ranks[:, position])
        return len(counts), len(self._ranks) - int(counts.max())

    def _partition(self, context: tuple[int, ...]) -> Partition:
        if not context:
            return Partition.whole(len(self._ranks))
        coarser = self.partition(context[:-1])
        self.work += 3 * len(coarser.rows)
        return coarser.refined(self._ranks, context[-1], self.counts(context[-1])[0])

    def rows_with_company(self, context: tuple[int, ...]) -> int:
        return len(self.partition(context).rows)

    def rows_where_both_vary(self, context: tuple[int, ...], left: int, right: int) -> int:
        partition = self.partition(context)
        self.work += len(partition.rows)
        return _rows_where_both_vary(self._ranks, *partition, left, right)


@kernel
def _rows_where_both_vary(ranks: Array, rows: Array, bounds: Array, left: int, right: int) -> int:
    total = 0
    for group in range(len(bounds) - 1):
        first, left_varies, right_varies = rows[bounds[group]], False, False
        for index in range(bounds[group] + 1, bounds[group + 1]):
            left_varies |= ranks[rows[index], left] != ranks[first, left]
            right_varies |= ranks[rows[index], right] != ranks[first, right]
            if left_varies and right_varies:
                total += bounds[group + 1] - bounds[group]
                break
    return total
