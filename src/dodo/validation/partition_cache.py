"""Contexts that begin with the same columns share the work of grouping the rows."""

from dodo.kernels.arrays import Array
from dodo.tables.position import Position
from dodo.validation.partitions import Partition


class PartitionCache:
    """This groups a table's rows by any columns, and remembers the latest groupings that fit into `memory`."""

    def __init__(self, ranks: Array, memory: int) -> None:
        self._ranks, self._memory = ranks, memory
        self._recent: dict[tuple[int, ...], Partition] = {}
        self._distinct: dict[int, int] = {}

    def partition(self, positions: tuple[int, ...]) -> Partition:
        """Return the groups of rows that agree on the columns at these positions."""
        if (found := self._recent.pop(positions, None)) is None:
            found = self._refined(positions) if positions else Partition.whole(len(self._ranks))
        kept = [*self._recent.items(), (positions, found)][-8:]
        while sum(other.nbytes for _, other in kept) > self._memory:
            del kept[0]
        self._recent = dict(kept)
        return found

    def _refined(self, positions: tuple[int, ...]) -> Partition:
        coarser, last = self.partition(positions[:-1]), Position(positions[-1])
        if last not in self._distinct:
            self._distinct[last] = int(self._ranks[:, last].max()) + 1
        return coarser.refined(self._ranks, last, self._distinct[last])
