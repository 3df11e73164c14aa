"""Records are dependencies as they leave a search: packed in arrays, with columns by their `Position`."""

from dataclasses import dataclass
from typing import NamedTuple

from dodo.kernels.arrays import Array, BoolArray, Int8Array, Int32Array
from dodo.tables import Position

KINDS = ("constant", "compatible", "orders", "equivalent")
KIND_CONSTANT, KIND_COMPATIBLE, KIND_ORDERS, KIND_EQUIVALENT = range(4)
BATCH_RECORDS = 1 << 16


class Lists(NamedTuple):
    """Holds many lists of columns as Arrow does. List i is `columns[offsets[i]:offsets[i + 1]]`."""

    offsets: Int32Array
    columns: Int32Array

    def at(self, index: int) -> list[Position]:
        """Return one of the lists."""
        columns: list[Position] = self.columns[self.offsets[index] : self.offsets[index + 1]].tolist()
        return columns

    def trimmed(self) -> "Lists":
        """Drop the unused room after the last list."""
        return Lists(self.offsets, self.columns[: self.offsets[-1]])


@dataclass(frozen=True)
class Records:
    """A batch of dependencies. Each field has one entry for each of them."""

    kinds: Int8Array  # indices into KINDS
    context: Lists
    left: Lists
    right: Lists
    opposite: BoolArray  # whether the right side descends
    errors: Array | None = None  # the share of rows that violate it, from the approximate search

    def __len__(self) -> int:
        return len(self.kinds)
