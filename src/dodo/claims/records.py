"""Dependencies as they leave a search: packed in arrays, with columns by their position in the table."""

from dataclasses import dataclass
from typing import NamedTuple

from dodo.kernels.arrays import Array

KINDS = ("constant", "compatible", "orders", "equivalent")
KIND_CONSTANT, KIND_COMPATIBLE, KIND_ORDERS, KIND_EQUIVALENT = range(4)
BATCH_RECORDS = 1 << 16


class Lists(NamedTuple):
    """List i is `columns[offsets[i]:offsets[i + 1]]`. Both arrays are int32, as Arrow wants them."""

    offsets: Array
    columns: Array

    def at(self, index: int) -> list[int]:
        columns: list[int] = self.columns[self.offsets[index] : self.offsets[index + 1]].tolist()
        return columns

    def trimmed(self) -> "Lists":
        return Lists(self.offsets, self.columns[: self.offsets[-1]])


@dataclass(frozen=True)
class Records:
    kinds: Array
    context: Lists
    left: Lists
    right: Lists
    opposite: Array
    errors: Array | None = None

    def __len__(self) -> int:
        return len(self.kinds)
