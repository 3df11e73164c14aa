"""The *violations* of a rule are the fewest rows whose removal makes it hold.

In the right order of the rows, the rows to keep are a longest non-decreasing subsequence of one key:

- `X ~ Y`: sorted by X and then Y, the key is Y.
- `X -> Y`: sorted by X and then Y descending, so that rows with equal X can stay only if their Y is equal.
- `X <-> Y`: as `X -> Y, X desc`, so that rows with equal Y can stay only if their X is equal too.

The context leads both the order and the key, so no group disturbs another.

Of the rows that agree on the columns of `unique`, the first stays. A comparison needs no second row.
"""

from dataclasses import dataclass

import numpy as np

from dodo.rules.rule import Item, Relation, Rule
from dodo.tables.ranked import RankedTable
from dodo.validation.comparisons import failing_rows
from dodo.validation.row_keys import Numbers, RowKeys, reverse

Rows = Numbers


@dataclass(frozen=True)
class Violations:
    rows: Numbers  # counted from 0, ascending
    partners: list[
        int
    ]  # for the first few of them, a row that stays and conflicts with it; none for a comparison


def find_violations(table: RankedTable, rule: Rule, rows: Rows | None = None, explained: int = 0) -> Violations:
    """Find a rule's violations among `rows`, or all rows, and a conflicting row for the first `explained`."""
    if rule.relation.is_comparison:
        return Violations(failing_rows(table, rule, rows), [])
    if rule.relation == Relation.UNIQUE:
        return _repeated_rows(table, rule, rows, explained)
    keys = RowKeys(table, rows)
    group, left, right = keys.of(map(Item, rule.context)), keys.of(rule.left), keys.of(rule.right)
    order = keys.order([group, left, right if rule.relation == Relation.COMPATIBLE else reverse(right)])
    tie_break = [reverse(left)] if rule.relation == Relation.EQUIVALENT else []
    values = keys.combined([group, right, *tie_break])[0][order]
    if not (values[1:] < values[:-1]).any():
        return Violations(np.empty(0, np.int64), [])

    from dodo.validation.subsequence import longest_non_decreasing

    kept = longest_non_decreasing(values.astype(np.int64, copy=False))
    numbers = order if rows is None else rows[order].astype(np.int64)
    removed = np.flatnonzero(~kept)
    is_violating = np.zeros(table.rows, bool)
    is_violating[numbers[removed]] = True
    violating = np.flatnonzero(is_violating)
    partners = []
    if explained:
        staying = np.flatnonzero(kept)
        earliest = removed[numbers[removed] <= violating[:explained][-1]]
        for place in earliest[np.argsort(numbers[earliest])]:
            # It does not fit between the rows that stay on either side of it, or it would have stayed.
            after = int(np.searchsorted(staying, place))
            is_too_low = after > 0 and values[staying[after - 1]] > values[place]
            partners.append(int(numbers[staying[after - is_too_low]]))
    return Violations(violating, partners)


def _repeated_rows(table: RankedTable, rule: Rule, rows: Rows | None, explained: int) -> Violations:
    """Find the rows that repeat an earlier one on the rule's columns. Each conflicts with the first."""
    rows = None if rows is None else np.sort(rows)
    keys = RowKeys(table, rows)
    key = keys.of(rule.left)
    order = keys.order([key])
    values, numbers = key[0][order], order if rows is None else rows[order].astype(np.int64)
    repeats = np.flatnonzero(values[1:] == values[:-1]) + 1
    repeats = repeats[np.argsort(numbers[repeats])]
    firsts = np.searchsorted(values, values[repeats[:explained]])
    return Violations(numbers[repeats], numbers[firsts].tolist())


def rows_without_nulls(table: RankedTable, rule: Rule) -> Rows | None:
    """Return the rows that have no null in the rule's columns, or None if that is all of them."""
    positions = [table.positions[name] for name in rule.columns if table.columns[table.positions[name]].nulls]
    if not positions:
        return None
    null_ranks = [table.null_rank(position) for position in positions]
    return np.flatnonzero((table.ranks[:, positions] != null_ranks).all(axis=1))
