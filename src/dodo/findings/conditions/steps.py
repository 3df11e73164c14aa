"""A *series* is a table's time and, where several things are measured at each time, the columns that name them.

A *step* leads from a row to the next of its group.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dodo.evidence.measure import Context
from dodo.findings.conditions.numbers import ColumnValues, Floats
from dodo.notation.items import Item
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys


@dataclass(frozen=True)
class Series:
    groups: Context
    time: Context  # one column, a year and its part, or none for the order of the rows
    is_clock: bool  # False if the time is only some number that may be one

    @property
    def order(self) -> tuple[int | None, ...]:
        return self.time or (None,)


def key_of(table: RankedTable, positions: Context, rows: Numbers | None = None) -> Numbers:
    """Return a number for each row that sorts as some columns do."""
    return RowKeys(table, rows).of(Item(table.columns[one].name) for one in positions)[0]


def in_time_order(table: RankedTable, time: Context) -> Numbers:
    return np.argsort(key_of(table, time), kind="stable") if time else np.arange(table.rows)


class Steps:
    """The steps of a series among some rows, which are given in the order of its time."""

    def __init__(self, values: ColumnValues, series: Series, by_time: Numbers) -> None:
        self.values, self.series, self.by_time = values, series, by_time
        groups = key_of(values.table, series.groups, by_time)
        order = np.argsort(groups, kind="stable")
        self.rows = by_time[order]
        self.is_step = np.diff(groups[order], prepend=-1) == 0  # False for the first row of a group
        self.count = int(self.is_step.sum())

    @cached_property
    def ties(self) -> int:
        """How many steps leave the time as it is."""
        if not self.series.time:
            return 0
        times = key_of(self.values.table, self.series.time, self.rows)
        return int(np.count_nonzero(self.is_step[1:] & (np.diff(times) == 0)))

    def of(self, position: int) -> Floats:
        """Return a column's value in each of `rows`."""
        return self.values.at(position, self.rows)

    def before(self, values: Floats) -> Floats:
        """Return for each of `rows` the value of the one before it in its group, or NaN."""
        return np.where(self.is_step, np.roll(values, 1), np.nan)

    def after(self, values: Floats) -> Floats:
        """Return for each of `rows` the value of the one after it in its group, or NaN."""
        return np.roll(np.where(self.is_step, values, np.nan), -1)


def commonest(numbers: Floats) -> tuple[float, int, int]:
    """Return the commonest number, how many differ from it, and how many there are besides NaN."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(counts):
        return 0, 0, 0
    return float(distinct[counts.argmax()]), int(counts.sum() - counts.max()), int(counts.sum())
