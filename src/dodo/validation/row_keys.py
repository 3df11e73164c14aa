"""Lists of columns as single integers that sort alike."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.rules.rule import Item
from dodo.tables.ranked import RankedTable

Numbers = NDArray[np.signedinteger]
Digit = tuple[Numbers, int]  # values from 0, and a number above them all


class Keys:
    """For some rows of a table, by their numbers, or for all."""

    def __init__(self, table: RankedTable, rows: Numbers | None = None) -> None:
        self._table, self._rows = table, rows
        self.count = table.rows if rows is None else len(rows)

    def digit(self, item: Item) -> Digit:
        table = self._table
        if item.column is None:
            values, above = np.arange(table.rows) if self._rows is None else self._rows, table.rows
        else:
            position = table.positions[item.column]
            values = table.ranks[:, position] if self._rows is None else table.ranks[self._rows, position]
            above = table.columns[position].distinct + 1
        return reverse((values, above)) if item.descending else (values, above)

    def of(self, items: Iterable[Item]) -> Digit:
        return self.combined(map(self.digit, items))

    def combined(self, digits: Iterable[Digit]) -> Digit:
        """It may be one of the digits themselves, so it must not be changed."""
        (key, above), *rest = [digit for digit in digits if digit[1] > 1] or [
            (np.zeros(self.count, np.int8), 1)
        ]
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

    def order(self, digits: Iterable[Digit]) -> Numbers:
        """Sorting numbers that carry their places is several times as fast as sorting the places."""
        bits = self.count.bit_length()
        key, _ = self.combined(digits)
        if len(key) and int(key.max()) >> (63 - bits):
            return pl.Series(key).arg_sort().to_numpy().astype(np.int64)
        key = np.left_shift(key, bits, dtype=np.int64)
        key |= np.arange(self.count, dtype=np.int32)
        np.bitwise_and(pl.Series(key).sort().to_numpy(), (1 << bits) - 1, out=key)
        return key


def reverse(digit: Digit) -> Digit:
    return digit[1] - 1 - digit[0], digit[1]


def _dense(values: Numbers) -> Digit:
    distinct, places = np.unique(values, return_inverse=True)
    return places, len(distinct)
