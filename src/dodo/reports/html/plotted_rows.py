"""A plot has room for only some of a table's rows, which are chosen here."""

from dataclasses import dataclass

import numpy as np

from dodo.checks.rules import RuleCheck
from dodo.kinds.order.violations import Rows, find_violations, rows_without_nulls
from dodo.notation.items import Item
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import RowKeys

_BAD_ROWS, _ORDINARY_ROWS, _GROUPS = 200, 400, 4
_SAMPLE = 20_000  # rows, by which the groups are chosen


@dataclass(frozen=True)
class PlottedRows:
    bad: list[int]
    partners: list[int]  # a conflicting row for each bad one, or none if the rule compares within a row
    ordinary: list[Rows]  # for each group that is shown, or in one part if the plot has no groups


def has_groups(rule: Rule) -> bool:
    """Whether a rule's plot tells groups apart. Where it has no left side, the context is an axis instead."""
    return bool(rule.context and rule.left)


def plotted_rows(table: RankedTable, check: RuleCheck) -> PlottedRows:
    """Choose the first bad rows, the rows that they conflict with, and an even sample of the others."""
    rule = check._parsed
    filled = rows_without_nulls(table, rule) if check.compared < table.rows else None
    bad, partners = check._rows[:_BAD_ROWS].tolist(), check._partners[:_BAD_ROWS]
    if 0 < len(partners) < len(bad):
        found = find_violations(table, rule, filled, _BAD_ROWS)
        bad, partners = found.rows[:_BAD_ROWS].tolist(), found.partners

    is_ordinary = np.full(table.rows, filled is None)
    if filled is not None:
        is_ordinary[filled] = True
    is_ordinary[check._rows] = False
    rows = np.flatnonzero(is_ordinary)
    groups = _best_groups(table, rule, rows, bad) if has_groups(rule) else [rows]
    return PlottedRows(bad, partners, [_spread(one, _ORDINARY_ROWS // len(groups)) for one in groups])


def _best_groups(table: RankedTable, rule: Rule, rows: Rows, bad: list[int]) -> list[Rows]:
    """Return the rows of a few groups: those with a bad row, and then those with the most values to show."""
    group = RowKeys(table).of(map(Item, rule.context))[0]
    sample = _spread(rows, _SAMPLE)
    values = np.unique(np.stack([group[sample], RowKeys(table, sample).of(rule.right)[0]]), axis=1)
    keys, variety = np.unique(values[0], return_counts=True)
    richest = keys[np.argsort(-variety, kind="stable")[:_GROUPS]]
    chosen = list(dict.fromkeys([*group[bad].tolist(), *richest.tolist()]))[:_GROUPS]
    of_rows = group[rows]
    return [members for key in chosen if len(members := rows[of_rows == key])]


def _spread(rows: Rows, most: int) -> Rows:
    """Sample with a fixed seed, since equal steps could fall in with a cycle in the table."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
