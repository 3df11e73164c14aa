"""A dependency says that each group has one value. Where it has several, the commonest is taken to be right."""

from dataclasses import dataclass

import numpy as np

from dodo.evidence.measure import Context
from dodo.findings.conditions.steps import key_of
from dodo.kernels.arrays import BoolArray
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_RARE_ROWS, _RARE_SHARE = 2, 0.05
_SAME_SLIP = 50  # rows: one deviation that is commoner than this, and than all others together, is meant


@dataclass(frozen=True)
class Majorities:
    """Each array but `agrees` has an entry for each row that is null, or has not the clear majority's value."""

    agrees: BoolArray  # for each row of the table, whether it is one of a majority of two or more
    rows: Numbers
    is_null: BoolArray
    own: Numbers  # how many rows of its group have its value
    most: Numbers  # how many have the commonest value
    filled: Numbers  # how many have any value
    example: Numbers  # a row that has the commonest value
    is_tie: BoolArray  # whether the group has two commonest values

    @property
    def is_rare(self) -> BoolArray:
        """Whether so few rows of the group have the value that it looks like a slip."""
        is_rare: BoolArray = (self.own <= np.maximum(_RARE_ROWS, _RARE_SHARE * self.filled)) & ~self.is_tie
        return is_rare

    @property
    def is_scattered(self) -> bool:
        """Whether most violations look like slips. Otherwise some groups really have two values."""
        is_filled = ~self.is_null
        violations = (is_filled & ~self.is_tie).sum() + (is_filled & self.is_tie).sum() / 2
        is_slip = is_filled & self.is_rare & (self.own <= max(_SAME_SLIP, violations / 2))
        return bool(2 * is_slip.sum() >= violations)


def majorities(
    table: RankedTable, context: Context, dependent: int, among: Numbers | None = None
) -> Majorities:
    """Count the values of a column within the groups of a context. Rows with a null there are in no group."""
    rows = np.arange(table.rows) if among is None else among
    for position in (one for one in context if table.columns[one].nulls):
        rows = rows[table.ranks[rows, position] != table.null_ranks[position]]
    groups, values = key_of(table, context, rows), table.ranks[rows, dependent]
    groups = np.unique(groups, return_inverse=True)[1] if len(context) > 1 else groups
    span = table.columns[dependent].distinct + 1
    cells, firsts, cell_of, sizes = _distinct(groups.astype(np.int64) * span + values)
    is_null = cells % span == table.null_ranks[dependent]
    is_first = np.diff(cells // span, prepend=-1) > 0
    starts, group_of, counts = np.flatnonzero(is_first), np.cumsum(is_first) - 1, np.where(is_null, 0, sizes)
    most, filled = np.maximum.reduceat(counts, starts)[group_of], np.add.reduceat(counts, starts)[group_of]
    is_most = counts == most
    is_tie = np.add.reduceat(is_most.astype(int), starts)[group_of] > 1
    example = np.maximum.reduceat(np.where(is_most, rows[firsts], -1), starts)[group_of]
    is_majority = is_most & ~is_tie & ~is_null
    agrees = np.zeros(table.rows, bool)
    agrees[rows] = (is_majority & (sizes > 1))[cell_of]
    others = np.flatnonzero((~is_majority & (most > 0))[cell_of])
    of = cell_of[others]
    return Majorities(
        agrees, rows[others], is_null[of], sizes[of], most[of], filled[of], example[of], is_tie[of]
    )


def _distinct(keys: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Do what `np.unique` does with all its options, but by counting where the keys are small."""
    if not len(keys) or keys.max() > 2 * len(keys):
        return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    sizes = np.bincount(keys)
    distinct, places = np.flatnonzero(sizes), (np.cumsum(sizes > 0, dtype=np.int32) - 1)[keys]
    firsts = np.full(len(distinct), len(keys))
    np.minimum.at(firsts, places, np.arange(len(keys)))
    return distinct, firsts, places, sizes[distinct]
