"""A few row groups of a sorted table stand for it, and are found without sorting all its rows again."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dodo.kernels.arrays import Array
from dodo.notation.items import Item
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import RowKeys

_CACHED_ROWS = 2048  # few enough to transpose within the processor's cache


def spread_groups(rows: int, size: int, most_rows: int) -> Array:
    """Return the first row and the end of all row groups, or of evenly spread ones with about `most_rows`."""
    starts = np.arange(0, rows, size)
    if rows > most_rows and (count := max(1, most_rows // size)) < len(starts):
        starts = starts[(2 * np.arange(count) + 1) * (rows // size) // (2 * count)]
    return np.stack([starts, np.minimum(starts + size, rows)], axis=1)


@dataclass(frozen=True)
class SortedSample:
    """Some row groups of the table sorted by `key`, with the rows that a longer key may move in."""

    key: tuple[Item, ...]
    rows: Array  # in the key's order, with ties in the table's
    ties: Array  # for each of the rows, a number that rises where the key does
    bounds: Array  # (group, 2): the start and the end of each among `rows`

    @classmethod
    def unsorted(cls, table: RankedTable, bounds: Array) -> "SortedSample":
        return cls((), np.arange(table.rows, dtype=np.int32), np.zeros(table.rows, np.int32), bounds)

    @property
    def groups(self) -> list[Array]:
        return [self.rows[start:end] for start, end in self.bounds]

    def extended(self, table: RankedTable, item: Item) -> "SortedSample | None":
        """Sort by one more column. Return None if the key so far determines it, so that no row would move."""
        keys = RowKeys(table, self.rows if self.key else None)
        tagged, bits = keys.sorted_with_indices([(self.ties, int(self.ties[-1]) + 1), keys.of_item(item)])
        indices = (1 << bits) - 1
        if np.count_nonzero(_rises(tagged, bits)) == np.count_nonzero(_rises(self.ties, 0)):
            return None
        starts = np.searchsorted(tagged, tagged[self.bounds[:, 0]] & ~indices)
        ends = np.searchsorted(tagged, tagged[self.bounds[:, 1] - 1] | indices, side="right")
        starts[1:] = np.maximum(starts[1:], ends[:-1])  # neighbours may share a tie
        dropped = np.cumsum(starts - np.append(0, ends[:-1]))
        tagged = np.concatenate([tagged[start:end] for start, end in zip(starts, ends, strict=True)])
        ties = np.zeros(len(tagged), np.int32)
        np.cumsum(_rises(tagged, bits), out=ties[1:])
        return SortedSample(
            (*self.key, item), self.rows[tagged & indices], ties, self.bounds - dropped[:, None]
        )


def _rises(ascending: Array, bits: int) -> Array:
    """Say for each step to the next number whether it rises, apart from so many low bits."""
    rises: Array = (ascending[1:] ^ ascending[:-1]) >= 1 << bits
    return rises


def by_column(table: RankedTable, rows: Array) -> Array:
    """Return the ranks of some rows, as (position, row)."""
    ranks = np.empty((len(table.columns), len(rows)), np.int32)
    for start in range(0, len(rows), _CACHED_ROWS):
        ranks[:, start : start + _CACHED_ROWS] = table.ranks.take(rows[start : start + _CACHED_ROWS], axis=0).T
    return ranks


def share_read(table: RankedTable, groups: list[Array], without_statistics: Collection[str]) -> Array:
    """Return for each column the share of groups whose range has a value, on average over its values."""
    nulls, spans = np.array(table.null_ranks, np.int32), np.zeros(len(table.columns))
    for rows in groups:
        ranks = by_column(table, rows)
        least, greatest = ranks.min(axis=1), ranks.max(axis=1)
        for position in np.flatnonzero((least == nulls) | (greatest == nulls)):
            known = ranks[position][ranks[position] != nulls[position]]
            least[position], greatest[position] = known.min(initial=table.rows), known.max(initial=-1)
        spans += np.maximum(0, greatest - least + 1)
    distinct = np.array([max(1, column.distinct) for column in table.columns])
    shares: Array = spans / distinct / len(groups)
    shares[[name in without_statistics for name in table.names]] = 1
    return shares
