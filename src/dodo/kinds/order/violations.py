"""The *violations* of a rule are the fewest rows whose removal makes it hold.

In the right order of the rows, the rows to keep are a longest non-decreasing subsequence of one key:

- `X ~ Y`: sorted by X and then Y, the key is Y.
- `X -> Y`: sorted by X and then Y descending, so that rows with equal X can stay only if their Y is equal.
- `X <-> Y`: as `X -> Y, X desc`, so that rows with equal Y can stay only if their X is equal too.

The context leads both the order and the key, so no group disturbs another.

Where some rows are *new*, the others are their history. Its own violations are set aside, and the rest of it
stays. The violations are then the fewest new rows whose removal makes the rule hold.
"""

import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from dodo.kernels.arrays import BoolArray, Int64Array
from dodo.kinds.kind import Violations
from dodo.kinds.order.almost_rising import longest_almost_rising
from dodo.kinds.order.sides import Relation, Sides
from dodo.kinds.order.within_limits import WithinLimits
from dodo.notation.items import Item
from dodo.notation.tolerance import SECONDS, Within
from dodo.resources.budget import FOR_KERNELS, used_memory
from dodo.tables.column_types import NUMBERS
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys, reverse
from dodo.validation.subsequence import longest_non_decreasing

_SHORT_TABLE = 200_000  # rows
_NO_STEP = "no value steps back"


def find_violations(table: RankedTable, rule: Sides, rows: Numbers | None, explained: int) -> Violations:
    """Find a rule's violations among `rows`, or all rows, and a conflicting row for the first `explained`."""
    keys = RowKeys(table, rows)
    group, left, right = keys.of(map(Item, rule.context)), keys.of(rule.left), keys.of(rule.right)
    order = keys.order([group, left, right if rule.relation == Relation.COMPATIBLE else reverse(right)])
    tie_break = [reverse(left)] if rule.relation == Relation.EQUIVALENT else []
    values = keys.combined([group, right, *tie_break])[0][order]
    del group, left, tie_break
    limits = WithinLimits(table, rule) if rule.within else None
    if not (values[1:] < values[:-1]).any():
        return Violations(remark=_NO_STEP if limits else None)

    numbers = order if rows is None else rows[order]
    values = ceilings = values.astype(np.int64, copy=False)
    if limits:
        ceilings = values + (limits.ceilings() - np.arange(right[1]))[right[0][order]]
    set_aside, is_at_a_step = 0, np.zeros(table.rows, bool)
    is_step = values[1:] < values[:-1]
    is_at_a_step[numbers[1:][is_step]] = is_at_a_step[numbers[:-1][is_step]] = True
    stay = partial(_most_that_stay, uses_kernel=_is_kernel_worth_it(table))
    if table.is_new is None:
        kept = stay(values, ceilings)
    else:
        history = np.flatnonzero(~table.is_new[numbers])
        gone = history[~stay(values[history], ceilings[history])]
        order, numbers, values, ceilings = (np.delete(one, gone) for one in (order, numbers, values, ceilings))
        kept, set_aside = _staying_beside(~table.is_new[numbers], values, ceilings, stay), len(gone)

    violating = np.sort(numbers[~kept])
    partners = []
    if explained and len(violating):
        earliest = np.flatnonzero(~kept & (numbers <= violating[:explained][-1]))
        partners = numbers[_partners(earliest[np.argsort(numbers[earliest])], kept, values, ceilings)].tolist()
    step = _largest_step(table, rule, limits, numbers, values, right[0][order]) if limits else None
    is_ordinal = not any(table.columns[table.positions[name]].type == "category" for name in rule.columns)
    are_blocks = is_ordinal and 2 * np.count_nonzero(is_at_a_step[violating]) < len(violating)
    return Violations(violating, partners, set_aside, step, are_blocks=bool(are_blocks))


def conflict_counts(table: RankedTable, rule: Sides, rows: Numbers, wanted: list[int]) -> list[int]:
    """Count for each `wanted` row the `rows` with which it violates a rule that has no `within`."""
    keys, counts = RowKeys(table, rows), []
    group, left, right = (keys.of(side)[0] for side in (map(Item, rule.context), rule.left, rule.right))
    for place in np.searchsorted(rows, wanted):
        members = np.flatnonzero(group == group[place])
        across, up = (np.sign(side[members].astype(np.int64) - side[place]) for side in (left, right))
        is_conflict = across != up if rule.relation == Relation.EQUIVALENT else across * up < 0
        if rule.relation == Relation.ORDERS:
            is_conflict |= (across == 0) & (up != 0)
        counts.append(int(np.count_nonzero(is_conflict)))
    return counts


def _is_kernel_worth_it(table: RankedTable) -> bool:
    """Loading Numba takes as long as counting a million rows without it, and may not fit into the budget."""
    if "numba" in sys.modules:
        return True
    has_room = not table.memory or used_memory(table.memory, 0) + FOR_KERNELS + 40 * table.rows < table.memory
    return has_room and table.rows > _SHORT_TABLE


def _most_that_stay(values: Int64Array, ceilings: Int64Array, uses_kernel: bool) -> BoolArray:
    """Mark the most values of which none is above the ceiling of a later one."""
    if ceilings is values or np.array_equal(ceilings, values):
        return longest_non_decreasing(values, uses_kernel)
    if (np.maximum.accumulate(values) <= ceilings).all():
        return np.ones(len(values), bool)
    return longest_almost_rising(values, ceilings)


def _staying_beside(
    is_history: BoolArray, values: Int64Array, ceilings: Int64Array, stay: Callable[..., BoolArray]
) -> BoolArray:
    """Mark the history, which has no conflict in itself, and the most other values that can join it."""
    highest_before = np.maximum.accumulate(np.where(is_history, values, -1))
    lowest_after = np.minimum.accumulate(np.where(is_history, ceilings, values.max())[::-1])[::-1]
    fitting = np.flatnonzero(~is_history & (highest_before <= ceilings) & (values <= lowest_after))
    kept = is_history.copy()
    kept[fitting] = stay(values[fitting], ceilings[fitting])
    return kept


def _partners(removed: Numbers, kept: BoolArray, values: Int64Array, ceilings: Int64Array) -> Numbers:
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


def _highest_so_far(values: Int64Array) -> Numbers:
    """Return for each place the last place up to it that has the greatest value so far."""
    return np.maximum.accumulate(np.where(values == np.maximum.accumulate(values), np.arange(len(values)), 0))


def _largest_step(
    table: RankedTable, rule: Sides, limits: WithinLimits, rows: Numbers, values: Int64Array, keys: Any
) -> str:
    """Say how far a row falls behind an earlier one at most. Steps within the history do not count."""
    highest = _highest_so_far(values)
    counts = (
        np.ones(len(rows), bool) if table.is_new is None else table.is_new[rows] | table.is_new[rows[highest]]
    )
    if not (
        found := limits.largest_step(keys[highest][counts].astype(np.int64), keys[counts].astype(np.int64))
    ):
        return _NO_STEP
    row, size, unit = table.origin.numbers(rows[counts][found[0]]), found[1], None
    if table.columns[table.positions[str(rule.right[0].column)]].type not in NUMBERS:
        unit = next((name for name, seconds in reversed(SECONDS.items()) if size >= seconds), "second")
        size /= SECONDS[unit]
        size = size if size == size.to_integral_value() else Decimal(f"{size:.4g}")
    return f"the largest step back is {Within(size.normalize(), unit)}, at row {row}"
