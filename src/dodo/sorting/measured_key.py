"""A finalist among sort keys is measured here on all the rows."""

from dataclasses import dataclass

import numpy as np

from dodo.kernels.arrays import Array
from dodo.notation.items import Item
from dodo.parquet.parquet_table import Encodings, ParquetTable
from dodo.rules.rule import Relation, Rule
from dodo.sorting.row_groups import share_read, spread_groups
from dodo.sorting.sorted_rows import SortedRows

WRITTEN_ROWS = 750_000  # of a longer table, the size comes from row groups with about so many
_ROWS_FOR_ENCODINGS = 250_000


@dataclass(frozen=True)
class MeasuredKey:
    """The key is empty for the order that the table has now."""

    key: tuple[Item, ...]
    size: int  # of the file, in bytes
    reads: Array  # by position
    free: list[Rule]  # each says that a beginning of the key sorts another column
    groups_written: int
    groups: int
    encodings: Encodings


def measure(table: ParquetTable, key: tuple[Item, ...], group_size: int, shorten: bool = True) -> MeasuredKey:
    """Measure the file that a key gives. With `shorten`, drop the columns that the key does not need."""
    ranked = table.ranked
    rows, free = np.arange(ranked.rows), []
    if key:
        in_order = SortedRows(ranked, key)
        rows, shortest = in_order.rows, tuple(in_order.shortest()) if shorten else key
        in_order = in_order if shortest == key else SortedRows(ranked, key := shortest)
        sorted_too = (item for item in in_order.also_sorted() if item.column not in table.unsortable)
        free = [Rule((), in_order.beginning_that_sorts(item), Relation.ORDERS, (item,)) for item in sorted_too]
    every = row_groups(rows, group_size)
    few, some = (
        [rows[start:end] for start, end in spread_groups(ranked.rows, group_size, most)]
        for most in (_ROWS_FOR_ENCODINGS, WRITTEN_ROWS)
    )
    encodings = table.smallest_encodings(few)
    size = round(table.sizes(some, key, encodings)[0] * ranked.rows / sum(map(len, some)))
    reads = share_read(ranked, every, table.without_statistics)
    return MeasuredKey(key, size, reads, free, len(some), len(every), encodings)


def row_groups(rows: Array, size: int) -> list[Array]:
    """Cut a list of rows into row groups."""
    return np.split(rows, range(size, len(rows), size))
