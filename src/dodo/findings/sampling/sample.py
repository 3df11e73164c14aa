"""A *sample* of a long table has several *parts*, each of which stands for all its rows.

The first part has one row in `growth`, drawn at random. It would leave nothing of a small group, so a column
that has many of those gets a part of its own: one in `growth` of its small groups, whole, and the first part's
rows of its large groups. A rule is measured on the part that keeps the groups of its context.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dodo.evidence.measure import Context, SamplePart, part_for
from dodo.findings.roles import label_rank
from dodo.kernels.arrays import BoolArray
from dodo.tables.ranked import Column, RankedTable
from dodo.tables.row_keys import Numbers
from dodo.tables.subset import with_rows

LONG_TABLE = 1_000_000  # rows, from which a table in memory is sampled unasked
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1 << 22, 20_000, 100_000  # of a part, by default
_MOST_PARTS = 12  # besides the first
_IN_SMALL_GROUPS = 0.1  # of the rows, from which a column gets a part
_FEWEST_GROUPS = 50  # in a part, if all were as large as a small group can be
_LARGE_GROUP = 4, 256  # the least and the most rows of the first part that make a group large


@dataclass(frozen=True)
class Sample:
    table: RankedTable  # the rows of one part after another
    parts: tuple[SamplePart, ...]
    growth: int
    # Where the table is not at hand: rows that have neighbours in a series, with a column that it must name.
    consecutive: Sequence[tuple[int, RankedTable]] = ()

    @property
    def rows(self) -> int:
        """The number of rows in the first part."""
        return self.parts[0].stop

    def rows_for(self, context: Context) -> Numbers:
        """Return the rows of the part that keeps the groups of a context."""
        _, start, stop = part_for(self.parts, context)
        return np.arange(start, stop)


def growth_of(rows: int, width: int, wanted: int | None) -> int:
    """Return for how many rows each of the sample stands. If that is 1, the table needs no sample."""
    return max(1, round(rows / (wanted or min(_MOST_ROWS, max(_FEWEST_ROWS, _CELLS // width)))))


def large_groups(codes: NDArray[Any], growth: int) -> NDArray[Any]:
    """Return the codes that are common in a column of the first part. Equal values have equal codes."""
    distinct, counts = np.unique(codes, return_counts=True)
    large: NDArray[Any] = distinct[counts >= np.clip(len(codes) // (_FEWEST_GROUPS * growth), *_LARGE_GROUP)]
    return large


def columns_with_parts(
    columns: Sequence[Column], codes: Sequence[NDArray[Any]], growth: int
) -> dict[int, NDArray[Any]]:
    """Return the `large_groups` of each column that gets a part, beginning with the most varied column."""
    large = [large_groups(one, growth) for one in codes]
    small = [1 - np.isin(one, common).mean() for one, common in zip(codes, large, strict=True)]
    needing = [position for position, share in enumerate(small) if share >= _IN_SMALL_GROUPS and growth > 1]
    chosen = sorted(needing, key=lambda one: label_rank(columns[one]) == 2)[:_MOST_PARTS]
    return {one: large[one] for one in sorted(chosen, key=lambda one: -len(np.unique(codes[one])))}


def joined(table: RankedTable, first: Numbers, small_groups: Mapping[int, Numbers], growth: int) -> Sample:
    """Make a sample from the rows of the first part, and for some columns those of whole small groups."""
    parts = {-1: first}
    for position, rows in small_groups.items():
        ranks = table.ranks[first, position]
        if len(own := np.union1d(rows, first[np.isin(ranks, large_groups(ranks, growth))])) > 1:
            parts[position] = own
    ends = pairwise(accumulate(map(len, parts.values()), initial=0))
    return Sample(
        with_rows(table, np.concatenate([*parts.values()])),
        tuple(SamplePart(position, *one) for position, one in zip(parts, ends, strict=True)),
        growth,
    )


def sample_of(table: RankedTable, growth: int) -> Sample:
    """Draw a sample of a table in memory. A checkpoint holds outcomes for it, so it must never change."""
    first = np.flatnonzero(_are_drawn(table.rows, growth, seed=0))
    small_groups = {}
    for position, large in columns_with_parts(table.columns, [*table.ranks[first].T], growth).items():
        is_drawn = _are_drawn(table.columns[position].distinct + 1, growth, seed=position + 1)
        is_drawn[large] = False
        small_groups[position] = np.flatnonzero(is_drawn[table.ranks[:, position]])
    return joined(table, first, small_groups, growth)


def hashes(count: int, seed: int) -> NDArray[np.uint64]:
    """Return well mixed numbers. NumPy does not promise that its random ones stay the same."""
    mixed = np.arange(count, dtype=np.uint64) + np.uint64((seed << 32) + 1)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed


def _are_drawn(count: int, growth: int, seed: int) -> BoolArray:
    return hashes(count, seed) < np.uint64((1 << 64) // growth)
