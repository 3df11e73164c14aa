"""The fewest rows whose removal makes a rule hold.

In the right order of the rows, the rows to keep are a longest non-decreasing subsequence of one key:

- `X ~ Y`: sorted by X and then Y, the key is Y.
- `X -> Y`: sorted by X and then Y descending, so that rows with equal X can stay only if their Y is equal.
- `X <-> Y`: as `X -> Y, X desc`, so that rows with equal Y can stay only if their X is equal too.

The context leads both the order and the key, so no group disturbs another.
"""

from dataclasses import dataclass

import numpy as np

from dodo import notation
from dodo.checks.keys import Keys, Numbers, reverse
from dodo.notation import Item, Rule
from dodo.table import Table

Rows = Numbers


@dataclass(frozen=True)
class Violations:
    rows: Numbers  # counted from 0, ascending
    partners: list[int]  # for the first few of them, a row that stays and conflicts with it


def find_violations(table: Table, rule: Rule, rows: Rows | None = None, explained: int = 0) -> Violations:
    """Among `rows`, or all."""
    keys = Keys(table, rows)
    group, left, right = keys.of(map(Item, rule.context)), keys.of(rule.left), keys.of(rule.right)
    order = keys.order([group, left, right if rule.relation == notation.COMPATIBLE else reverse(right)])
    tie_break = [reverse(left)] if rule.relation == notation.EQUIVALENT else []
    heights = keys.combined([group, right, *tie_break])[0][order]
    if not (heights[1:] < heights[:-1]).any():
        return Violations(np.empty(0, np.int64), [])

    from dodo.searches.removal import longest_rise  # a rule that holds does not wait for Numba

    kept = longest_rise(heights.astype(np.int64, copy=False))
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
            is_too_low = after > 0 and heights[staying[after - 1]] > heights[place]
            partners.append(int(numbers[staying[after - is_too_low]]))
    return Violations(violating, partners)


def rows_without_nulls(table: Table, rule: Rule) -> Rows | None:
    """None if that is all of them."""
    positions = [table._positions[name] for name in rule.columns if table.columns[table._positions[name]].nulls]
    if not positions:
        return None
    null_ranks = [table._null_rank(position) for position in positions]
    return np.flatnonzero((table._ranks[:, positions] != null_ranks).all(axis=1))
