"""A claim that constrains few rows may well hold by chance, so those rows are counted here."""

from functools import lru_cache

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.compiling import kernel
from dodo.validation.partition_cache import PartitionCache


class Support:
    """This counts the rows that claims constrain. Columns are given by their positions in the table."""

    def __init__(self, ranks: Array) -> None:
        self._ranks, self._partitions, self._rows_compared = ranks, PartitionCache(ranks), 0
        self.partition = self._partitions.partition
        self.counts = lru_cache(maxsize=None)(self._counts)

    @property
    def work(self) -> int:
        """The rows visited so far."""
        return 3 * self._partitions.rows_split + self._rows_compared

    def _counts(self, position: int) -> tuple[int, int]:
        """Return a column's number of distinct values, and of rows that do not have the commonest."""
        counts = np.bincount(self._ranks[:, position])
        return len(counts), len(self._ranks) - int(counts.max())

    def rows_with_company(self, context: tuple[int, ...]) -> int:
        return len(self.partition(context).rows)

    def rows_where_both_vary(self, context: tuple[int, ...], left: int, right: int) -> int:
        partition = self.partition(context)
        self._rows_compared += len(partition.rows)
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
