"""These are the slow twins of keys, comparisons and a rule's own options. A null is None here."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

Row = Sequence[Any]


def is_unique(rows: Sequence[Row], columns: Sequence[int]) -> bool:
    return not any(all(one[c] == other[c] for c in columns) for one, other in combinations(rows, 2))


def is_below(rows: Sequence[Row], left: int, right: int, is_strict: bool) -> bool:
    return all(row[left] < row[right] or (row[left] == row[right] and not is_strict) for row in rows)


def fewest_removals(rows: Sequence[Row], holds: Callable[[Sequence[Row]], bool]) -> int:
    """Try every subset of the rows, the largest first."""
    sizes = range(len(rows), -1, -1)
    return len(rows) - next(size for size in sizes if any(map(holds, combinations(rows, size))))


def joint_ranks(columns: Sequence[Sequence[Any]]) -> list[list[int]]:
    """Return for each cell how many distinct values of all the columns are less, or -1 for null."""
    values = {value for column in columns for value in column} - {None}
    return [[-1 if cell is None else sum(value < cell for value in values) for cell in one] for one in columns]
