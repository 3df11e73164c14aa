"""The *violations* of a rule are the fewest rows whose removal makes it hold.

In the right order of the rows, the rows to keep are a longest non-decreasing subsequence of one key:

- `X ~ Y`: sorted by X and then Y, the key is Y.
- `X -> Y`: sorted by X and then Y descending, so that rows with equal X can stay only if their Y is equal.
- `X <-> Y`: as `X -> Y, X desc`, so that rows with equal Y can stay only if their X is equal too.

The context leads both the order and the key, so no group disturbs another.

Of the rows that agree on the columns of `unique`, the first stays. A comparison needs no second row.

Where some rows are *new*, the others are their history. Its own violations are set aside, and the rest of it
stays. The violations are then the fewest new rows whose removal makes the rule hold.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from dodo.kernels.arrays import BoolArray, Int64Array
from dodo.kinds.order.within_limits import Slack
from dodo.notation.items import Item
from dodo.rules.rule import Relation, Rule
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys, reverse
from dodo.validation.comparisons import failing_rows

Rows = Numbers


class StepBack(NamedTuple):
    row: int
    size: Decimal  # in seconds, for times


@dataclass(frozen=True)
class Violations:
    rows: Numbers  # counted from 0, ascending
    # For the first few of them, a row that stays and conflicts with it. A comparison has none.
    partners: list[int]
    largest_step: StepBack | None = None  # only under `within`
    set_aside: int = 0  # the violations of the history


def find_violations(table: RankedTable, rule: Rule, rows: Rows | None = None, explained: int = 0) -> Violations:
    """Find a rule's violations among `rows`, or all rows, and a conflicting row for the first `explained`."""
    if rule.relation.is_comparison:
        return _failed_comparisons(table, rule, rows)
    if rule.relation == Relation.UNIQUE:
        return _repeated_rows(table, rule, rows, explained)
    keys = RowKeys(table, rows)
    group, left, right = keys.of(map(Item, rule.context)), keys.of(rule.left), keys.of(rule.right)
    order = keys.order([group, left, right if rule.relation == Relation.COMPATIBLE else reverse(right)])
    tie_break = [reverse(left)] if rule.relation == Relation.EQUIVALENT else []
    values = keys.combined([group, right, *tie_break])[0][order]
    del group, left, tie_break
    slack = Slack(table, rule) if rule.within else None
    if not (values[1:] < values[:-1]).any():
        return Violations(np.empty(0, np.int64), [])

    numbers = order if rows is None else rows[order]
    values = ceilings = values.astype(np.int64, copy=False)
    if slack:
        ceilings = values + (slack.ceilings() - np.arange(right[1]))[right[0][order]]
    set_aside = 0
    if table.is_new is None:
        kept = _most_that_stay(values, ceilings)
    else:
        history = np.flatnonzero(~table.is_new[numbers])
        gone = history[~_most_that_stay(values[history], ceilings[history])]
        order, numbers, values, ceilings = (np.delete(one, gone) for one in (order, numbers, values, ceilings))
        kept, set_aside = _staying_beside(~table.is_new[numbers], values, ceilings), len(gone)

    violating = np.sort(numbers[~kept])
    partners = []
    if explained and len(violating):
        earliest = np.flatnonzero(~kept & (numbers <= violating[:explained][-1]))
        partners = numbers[_partners(earliest[np.argsort(numbers[earliest])], kept, values, ceilings)].tolist()
    step = _largest_step(table, slack, numbers, values, right[0][order]) if slack else None
    return Violations(violating, partners, step, set_aside)


def _most_that_stay(values: Int64Array, ceilings: Int64Array) -> BoolArray:
    """Mark the most values of which none is above the ceiling of a later one."""
    if ceilings is values or np.array_equal(ceilings, values):
        from dodo.validation.subsequence import longest_non_decreasing

        return longest_non_decreasing(values)
    if (np.maximum.accumulate(values) <= ceilings).all():
        return np.ones(len(values), bool)
    from dodo.kinds.order.almost_rising import longest_almost_rising

    return longest_almost_rising(values, ceilings)


def _staying_beside(is_history: BoolArray, values: Int64Array, ceilings: Int64Array) -> BoolArray:
    """Mark the history, which has no conflict in itself, and the most other values that can join it."""
    highest_before = np.maximum.accumulate(np.where(is_history, values, -1))
    lowest_after = np.minimum.accumulate(np.where(is_history, ceilings, values.max())[::-1])[::-1]
    fitting = np.flatnonzero(~is_history & (highest_before <= ceilings) & (values <= lowest_after))
    kept = is_history.copy()
    kept[fitting] = _most_that_stay(values[fitting], ceilings[fitting])
    return kept


def _partners(removed: Rows, kept: BoolArray, values: Int64Array, ceilings: Int64Array) -> Rows:
    """Return the place of a value that stays and conflicts with each removed one, or it would have stayed.

    That is the highest before it, or else the lowest after it.
    """
    staying = np.flatnonzero(kept)
    after = np.searchsorted(staying, removed)
    highest, lowest = staying[np.maximum(after - 1, 0)], staying[np.minimum(after, len(staying) - 1)]
    if ceilings is not values:  # what stays need not be in order
        highest = staying[_highest_so_far(values[staying])[np.maximum(after - 1, 0)]]
        from_end = _highest_so_far(-values[staying][::-1])[np.maximum(len(staying) - 1 - after, 0)]
        lowest = staying[::-1][from_end]
    return np.where((after > 0) & (values[highest] > ceilings[removed]), highest, lowest)


def _highest_so_far(values: Int64Array) -> Rows:
    """Return for each place the last place up to it that has the greatest value so far."""
    return np.maximum.accumulate(np.where(values == np.maximum.accumulate(values), np.arange(len(values)), 0))


def _largest_step(
    table: RankedTable, slack: Slack, rows: Rows, values: Int64Array, keys: Any
) -> StepBack | None:
    """Return the furthest that a row falls behind an earlier one. Steps within the history do not count."""
    highest = _highest_so_far(values)
    counts = (
        np.ones(len(rows), bool) if table.is_new is None else table.is_new[rows] | table.is_new[rows[highest]]
    )
    found = slack.largest_step(keys[highest][counts].astype(np.int64), keys[counts].astype(np.int64))
    return found and StepBack(int(rows[counts][found[0]]), found[1])


def _repeated_rows(table: RankedTable, rule: Rule, rows: Rows | None, explained: int) -> Violations:
    """Find the rows that repeat an earlier one on the rule's columns. Each conflicts with the first."""
    rows = None if rows is None else np.sort(rows)
    if table.is_new is not None:  # the history comes first, wherever its rows are
        rows = np.arange(table.rows) if rows is None else rows
        rows = rows[np.argsort(table.is_new[rows], kind="stable")]
    keys = RowKeys(table, rows)
    key = keys.of(rule.left)
    order = keys.order([key])
    values, numbers = key[0][order], order if rows is None else rows[order].astype(np.int64)
    repeats = np.flatnonzero(values[1:] == values[:-1]) + 1
    repeats = repeats[np.argsort(numbers[repeats])]
    blamed = repeats if table.is_new is None else repeats[table.is_new[numbers[repeats]]]
    firsts = np.searchsorted(values, values[blamed[:explained]])
    return Violations(numbers[blamed], numbers[firsts].tolist(), set_aside=len(repeats) - len(blamed))


def _failed_comparisons(table: RankedTable, rule: Rule, rows: Rows | None) -> Violations:
    failing = failing_rows(table, rule, rows)
    blamed = failing if table.is_new is None else failing[table.is_new[failing]]
    return Violations(blamed, [], set_aside=len(failing) - len(blamed))


def rows_without_nulls(table: RankedTable, rule: Rule) -> Rows | None:
    """Return the rows that have no null in the rule's columns, or None if that is all of them."""
    positions = [table.positions[name] for name in rule.columns if table.columns[table.positions[name]].nulls]
    if not positions:
        return None
    null_ranks = [table.null_rank(position) for position in positions]
    return np.flatnonzero((table.ranks[:, positions] != null_ranks).all(axis=1))
