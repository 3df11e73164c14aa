"""Testing one claim on one large group of rows, without trying their pairs."""

from dodo.claims.claims import SAME
from dodo.kernels.arrays import Array
from dodo.kernels.bits import signed
from dodo.kernels.compiling import inner_kernel

_NEIGHBOURS_TRIED = 6  # most claims that fail do so on these


@inner_kernel
def violating_rows(
    ranks: Array, tests: Array, claim: int, rows: Array, low: int, high: int, tally: Array, values: Array,
    extremes: Array,
) -> tuple[int, int]:  # fmt: skip
    """Two rows of the group that violate the claim, or -1 twice."""
    left, right, relation = tests[claim, 0], tests[claim, 1], tests[claim, 2]
    sign = 1 if relation == SAME else -1
    both_vary = 0
    for index in range(low + 1, high):
        first, second = signed(rows[index - 1]), signed(rows[index])
        run = signed(ranks[first, left] - ranks[second, left])
        rise = sign * (ranks[first, right] - ranks[second, right])
        if run * rise < 0:
            return first, second
        both_vary |= (run != 0) | (rise != 0) << 1
        if both_vary == 3 and index > low + _NEIGHBOURS_TRIED:
            break
    if both_vary != 3:
        return -1, -1

    # For each left value: the least right value and its row, then the greatest and its row.
    count = signed(0)
    for index in range(low, high):
        row = rows[index]
        value, height = ranks[row, left], sign * ranks[row, right]
        new = tally[value] == 0
        if new:
            tally[value], values[count] = 1, value
            count += 1
        if new or height < extremes[value, 0]:
            extremes[value, 0], extremes[value, 1] = height, row
        if new or height > extremes[value, 2]:
            extremes[value, 2], extremes[value, 3] = height, row
    _sort_marked(values, count, tally)
    for index in range(1, count):
        if extremes[values[index - 1], 2] > extremes[values[index], 0]:
            return signed(extremes[values[index - 1], 3]), signed(extremes[values[index], 1])
    return -1, -1


@inner_kernel
def _sort_marked(values: Array, count: int, marks: Array) -> None:
    """Sort `values[:count]`, which are distinct and marked, and clear their marks."""
    least, greatest = values[0], values[0]
    for index in range(count):
        least, greatest = min(least, values[index]), max(greatest, values[index])
    if greatest - least < 32 * count:
        index = 0
        for value in range(least, greatest + 1):
            values[index] = value
            index += marks[value]
    else:
        gap = count
        while gap > 1:  # Shell's sort: NumPy's takes seconds to compile
            gap = max(1, gap * 5 // 12) | 1
            for index in range(gap, count):
                value, place = values[index], index
                while place >= gap and values[place - gap] > value:
                    values[place] = values[place - gap]
                    place -= gap
                values[place] = value
    for index in range(count):
        marks[values[index]] = 0
