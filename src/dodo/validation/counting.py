"""How many rows must go for a target to hold within some groups, as far as a limit."""

import numpy as np

from dodo.claims.claims import FIXED, SAME, split_target
from dodo.kernels.arrays import Array
from dodo.kernels.bits import signed, unsigned
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.subsequence import extend_rise

_FEW_ROWS = 48
DIGIT_VALUES = 256


@kernel
def count_violations(
    by_column: Array, distinct: Array, target: int, rows: Array, bounds: Array, first: int, last: int,
    limit: int, keys: Array, spare: Array, tally: Array,
) -> int:  # fmt: skip
    """In groups `first` to `last`; past `limit`, just some greater number. `tally` is left zero."""
    if (
        bounds[last] - bounds[first] > limit
        and _disjoint_conflicts(by_column, target, rows, bounds, first, last, limit) > limit
    ):
        return limit + 1
    left, right, relation = split_target(target)
    top = distinct[right] - 1
    shift = 0
    while top >> shift:
        shift += 1
    removed = 0
    for group in range(first, last):
        start, size = bounds[group], bounds[group + 1] - bounds[group]
        kept: int = signed(0)
        if relation == FIXED:
            for index in range(size):
                value = keys[index] = by_column[left, unsigned(rows[start + index])]
                tally[unsigned(value)] += 1
                kept = max(kept, tally[unsigned(value)])
            for index in range(size):
                tally[unsigned(keys[index])] = 0
        else:
            for index in range(size):
                row = unsigned(rows[start + index])
                height = by_column[right, row] if relation == SAME else top - by_column[right, row]
                keys[index] = signed(by_column[left, row]) << shift | height
            _sort(keys, size, distinct[left] << shift, spare, tally)
            for index in range(size):
                kept = max(kept, extend_rise(spare, kept, keys[index] & ((1 << shift) - 1)))
        removed += size - kept
        if removed > limit:
            break
    return removed


@inner_kernel
def _disjoint_conflicts(
    by_column: Array, target: int, rows: Array, bounds: Array, first: int, last: int, limit: int
) -> int:
    """Pairs that conflict and share no row each cost one. They show most failures without any sorting."""
    left, right, relation = split_target(target)
    sign = -1 if relation == SAME else 1
    conflicts: int = 0
    for group in range(first, last):
        start, half = bounds[group], (bounds[group + 1] - bounds[group]) >> 1
        for index in range(start, start + half):
            one, other = unsigned(rows[np.uint64(index)]), unsigned(rows[np.uint64(index + half)])
            run = signed(by_column[left, one] - by_column[left, other])
            conflicts += sign * run * (by_column[right, one] - by_column[right, other]) > 0
            if conflicts > limit:
                return limit + 1
    return conflicts


@inner_kernel
def _sort(keys: Array, size: int, above: int, spare: Array, tally: Array) -> None:
    if size <= _FEW_ROWS:
        for index in range(1, size):
            key, place = keys[index], index
            while place and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    shift = 0
    while (above - 1) >> shift:
        for index in range(size):
            tally[keys[index] >> shift & 255] += 1
        total = 0
        for digit in range(DIGIT_VALUES):
            tally[digit], total = total, total + tally[digit]
        for index in range(size):
            digit = keys[index] >> shift & 255
            spare[unsigned(tally[digit])] = keys[index]
            tally[digit] += 1
        for index in range(size):
            keys[index] = spare[index]
        for digit in range(DIGIT_VALUES):
            tally[digit] = 0
        shift += 8
