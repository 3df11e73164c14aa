"""A plot has room for only some of a table's rows, so these are chosen."""

from dataclasses import dataclass

import numpy as np

from dodo.checks.in_memory import chosen_rows, count_violations
from dodo.findings.short_list import Law
from dodo.kinds.kind import Plot
from dodo.notation.items import Item
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys

_BAD_ROWS, _ORDINARY_ROWS, _GROUPS = 200, 400, 4
_SAMPLE = 20_000  # rows, by which the groups are chosen


@dataclass(frozen=True)
class PlottedRows:
    bad: list[int]
    partners: list[int]  # a conflicting row for each bad one, or none if the rule compares within a row
    ordinary: list[Numbers]  # for each group that is shown, or in one part if the plot has no groups


def plotted_rows(table: RankedTable, law: Law) -> PlottedRows:
    """Choose the first bad rows, the rows that they conflict with, and an even sample of the others."""
    found, plot, filled = law.found, law.rule.body.plot(), chosen_rows(table, law.rule)
    if 0 < len(found.partners) < law.violations:
        found = count_violations(table, law.rule, _BAD_ROWS).found
    bad, partners = found.rows[:_BAD_ROWS].tolist(), found.partners[:_BAD_ROWS]

    is_ordinary = np.full(table.rows, filled is None)
    if filled is not None:
        is_ordinary[filled] = True
    is_ordinary[found.rows] = False
    rows = np.flatnonzero(is_ordinary)
    groups = _best_groups(table, plot, rows, bad) if plot.groups else [rows]
    return PlottedRows(bad, partners, [_spread(one, _ORDINARY_ROWS // len(groups)) for one in groups])


def _best_groups(table: RankedTable, plot: Plot, rows: Numbers, bad: list[int]) -> list[Numbers]:
    """Return the rows of a few groups: those with a bad row, and then those with the most values to show."""
    group = RowKeys(table).of(map(Item, plot.groups))[0]
    sample = _spread(rows, _SAMPLE)
    values = np.unique(np.stack([group[sample], RowKeys(table, sample).of(plot.up)[0]]), axis=1)
    keys, variety = np.unique(values[0], return_counts=True)
    richest = keys[np.argsort(-variety, kind="stable")[:_GROUPS]]
    chosen = list(dict.fromkeys([*group[bad].tolist(), *richest.tolist()]))[:_GROUPS]
    of_rows = group[rows]
    return [members for key in chosen if len(members := rows[of_rows == key])]


def _spread(rows: Numbers, most: int) -> Numbers:
    """Sample with a fixed seed, since equal steps could fall in with a cycle in the table."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
