"""A list of columns is packed into one integer for each row, which sorts as the list does."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.notation.items import Item
from dodo.tables.ranked import RankedTable

Numbers = NDArray[np.signedinteger]
Key = tuple[Numbers, int]  # a number from 0 for each row, and a bound above them all


class RowKeys:
    """Makes sort keys for the given rows of a table, or for all its rows."""

    def __init__(self, table: RankedTable, rows: Numbers | None = None) -> None:
        self._table, self._rows = table, rows
        self.count = table.rows if rows is None else len(rows)

    def of_item(self, item: Item) -> Key:
        """Return the key of one column in one direction."""
        table = self._table
        if item.column is None:
            values, above = np.arange(table.rows) if self._rows is None else self._rows, table.rows
        else:
            position = table.positions[item.column]
            values = table.ranks[:, position] if self._rows is None else table.ranks[:, position][self._rows]
            above = table.columns[position].distinct + 1
            if table.columns[position].nulls and item.moves_nulls(table.settings.null_order):
                values = (values + (1 if table.null_rank(position) else -1)) % above
        return reverse((values, above)) if item.descending else (values, above)

    def of(self, items: Iterable[Item]) -> Key:
        """Return the key of a list of columns."""
        return self.combined(map(self.of_item, items))

    def combined(self, keys: Iterable[Key]) -> Key:
        """Pack keys into one that sorts by each in turn. It may be one of them, so do not change it."""
        (key, above), *rest = [one for one in keys if one[1] > 1] or [(np.zeros(self.count, np.int8), 1)]
        key = key.astype(np.int64) if rest else key
        for values, span in rest:
            if above * span >= 1 << 63:
                key, above = _dense(key)
            if above * span >= 1 << 63:
                values, span = _dense(values)
            key *= span
            key += values
            above *= span
        return key, above

    def order(self, keys: Iterable[Key]) -> Numbers:
        """Return the indices that sort the rows by these keys, with ties in the order that they have."""
        (key, above), bits = self.combined(keys), self.count.bit_length()
        room = 63 - bits
        if not (above - 1) >> room:
            return _stable_order(key.astype(np.int64), bits)
        # A key that leaves no room for the index is sorted in two passes, by its low bits first.
        order, high = _stable_order(key & ((1 << room) - 1), bits), (key >> room).astype(np.int32)
        del key
        return order[_stable_order(high[order].astype(np.int64), bits)]

    def sorted_with_indices(self, keys: Iterable[Key]) -> tuple[Numbers, int]:
        """Sort the rows as `order` does. Return a number for each, and how many low bits are its index.

        The other bits rise where the keys do. Sorting such numbers is several times as fast as sorting indices.
        """
        bits = self.count.bit_length()
        key, _ = self.combined(keys)
        if len(key) and int(key.max()) >> (63 - bits):
            key = pl.Series(key).rank("dense").to_numpy()
        tagged = np.left_shift(key, bits, dtype=np.int64)
        tagged |= np.arange(self.count, dtype=np.int32)
        tagged.sort()
        return tagged, bits


def _stable_order(keys: NDArray[np.int64], bits: int) -> NDArray[np.int32]:
    """Return the indices that sort keys whose top bits are free for an index. The keys are overwritten."""
    keys <<= bits
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    keys &= (1 << bits) - 1
    return keys.astype(np.int32)


def reverse(one: Key) -> Key:
    return one[1] - 1 - one[0], one[1]


def _dense(values: Numbers) -> Key:
    distinct, places = np.unique(values, return_inverse=True)
    return places, len(distinct)
