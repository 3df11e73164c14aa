"""A plot has room for only some of a table's rows, so these are chosen."""

from dataclasses import dataclass, replace

import numpy as np

from dodo.checks.in_memory import count_violations
from dodo.kinds.kind import Plot, Shape
from dodo.notation.items import Item
from dodo.reports.html.checked_rule import CheckedRule
from dodo.tables.row_keys import Key, Numbers, RowKeys

_BAD_ROWS, _ORDINARY_ROWS, _GROUPS = 200, 400, 4
_STEPS = 100  # rows of each group of a series
_FEW_VALUES = 100  # of an axis, up to which each is shown
_SAMPLE = 20_000  # rows, by which the groups are chosen


@dataclass(frozen=True)
class PlottedRows:
    # For each group that is drawn, or in one part if the plot has none. In a series, they are consecutive.
    groups: list[Numbers]
    bad: list[int]  # all are in those groups
    partners: dict[int, int]
    all_groups: int
    bad_in_groups: int

    @property
    def rows(self) -> Numbers:
        marked = np.array([*self.bad, *self.partners.values()], np.int64)
        return np.unique(np.concatenate([*self.groups, marked]))


def plotted_rows(checked: CheckedRule, plot: Plot) -> PlottedRows:
    """Choose a few groups, some of their bad rows with the rows that those conflict with, and some others."""
    table, rows, bad = checked.table, checked.rows, checked.found.rows
    if table.is_new is not None and checked.found.set_aside:
        # The history's own bad rows get no cross, and must not pass for good ones.
        old = count_violations(replace(table, is_new=None), checked.rule, 0).found.rows
        rows = np.setdiff1d(rows, old[~table.is_new[old]], assume_unique=True)
    if plot.shape is not Shape.DOTS:  # a condition has no verdict on a null
        named = [table.positions[item.column] for item in (*plot.across, *plot.up) if item.column]
        for position in (one for one in named if table.columns[one].nulls):
            rows = rows[(table.ranks[rows, position] != table.null_ranks[position]) | np.isin(rows, bad)]
    members, all_groups = _best_groups(checked, plot, rows) if plot.groups else ([rows], 1)
    bad_in_groups = bad = bad[np.isin(bad, np.concatenate(members))]
    if plot.shape is Shape.STEPS:
        members = _consecutive(checked, plot, members)
        bad = bad[np.isin(bad, np.concatenate(members))]
    else:
        most = _ORDINARY_ROWS // len(members)
        members = [_varied(checked, plot, one, most) for one in members]
    shown = bad[np.linspace(0, len(bad) - 1, min(len(bad), _BAD_ROWS)).round().astype(int)].tolist()
    # A bad row that gets no cross must not pass for a good one.
    members = [one[~np.isin(one, bad) | np.isin(one, shown)] for one in members]
    members = [one for one in members if len(one)]
    return PlottedRows(members, shown, checked.partners(shown), all_groups, len(bad_in_groups))


def _best_groups(checked: CheckedRule, plot: Plot, rows: Numbers) -> tuple[list[Numbers], int]:
    """Return the rows of a few groups with a bad row or many values, and the number of all groups."""
    table = checked.table
    group = RowKeys(table).of(map(Item, plot.groups))[0]
    sample = _spread(rows, _SAMPLE)
    values = np.unique(np.stack([group[sample], RowKeys(table, sample).of(plot.up or plot.across)[0]]), axis=1)
    keys, variety = np.unique(values[0], return_counts=True)
    richest = keys[np.argsort(-variety, kind="stable")[:_GROUPS]]
    chosen = [*dict.fromkeys([*group[checked.found.rows[:_SAMPLE]].tolist(), *richest.tolist()])][:_GROUPS]
    of_rows = group[rows]
    return [rows[of_rows == key] for key in chosen], len(np.unique(of_rows))


def _consecutive(checked: CheckedRule, plot: Plot, groups: list[Numbers]) -> list[Numbers]:
    """Return each group's rows in one span of time: around the first bad row, or else at the end."""
    time = RowKeys(checked.table).of(plot.across)[0]
    first, *others = (one[np.argsort(time[one], kind="stable")] for one in groups)
    bad = np.flatnonzero(np.isin(first, checked.found.rows))
    first = first[max(0, bad[0] - _STEPS // 2 if len(bad) else len(first) - _STEPS) :][:_STEPS]
    others = [one[(time[one] >= time[first[0]]) & (time[one] <= time[first[-1]])][:_STEPS] for one in others]
    return [first, *(one for one in others if len(one))]


def _varied(checked: CheckedRule, plot: Plot, rows: Numbers, most: int) -> Numbers:
    """Sample rows, and add those with the extremes and the rare values of each axis."""
    if len(rows) <= most:
        return rows
    keys = RowKeys(checked.table, rows)
    kept = [rows[_telling(keys.of(axis))] for axis in (plot.across, plot.up) if axis]
    return np.unique(np.concatenate([_spread(rows, most), *kept]))


def _telling(key: Key) -> Numbers:
    """Return the places of the least and the greatest value, or one for each value if they are few."""
    values, above = key
    if above > _FEW_VALUES:
        return np.array([values.argmin(), values.argmax()])
    places = np.full(above, -1)
    places[values] = np.arange(len(values))
    return places[places >= 0]


def _spread(rows: Numbers, most: int) -> Numbers:
    """Sample with a fixed seed, since equal steps could fall in with a cycle in the table."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
