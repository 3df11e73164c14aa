"""Which columns a search needs to tell apart.

Columns with equal ranks are interchangeable in a target, and columns that group the rows alike are
interchangeable in a context. So a search sees one column of each kind, and its results are expanded later.
"""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.bits import MIXER, ONE
from dodo.kernels.compiling import kernel


class ColumnClasses:
    """The search's columns: one for each class of equal ranks, the one with fewest tied pairs of rows first.

    Stored tasks and outcomes use this numbering, so it is part of the checkpoint format.
    """

    def __init__(self, ranks: Array) -> None:
        rows, width = ranks.shape
        distinct = ranks.max(axis=0).astype(np.int64) + 1
        ties, shapes = np.zeros(width, np.int64), np.zeros(width, np.int64)
        _profile(ranks, np.cumsum(distinct) - distinct, np.zeros(distinct.sum(), np.int32), ties, shapes)

        def group_alike(a: int, b: int) -> bool:
            image = np.empty(distinct[a], np.int32)
            image[ranks[:, a]] = ranks[:, b]
            return np.array_equal(image[ranks[:, a]], ranks[:, b])

        by_ties = np.argsort(ties, kind="stable").tolist()
        groupings = _classes(by_ties, lambda c: (ties[c], distinct[c], shapes[c]), group_alike)
        grouping_of = {column: members for members in groupings for column in members}
        self.equal_ranks = _classes(
            by_ties,
            lambda c: (grouping_of[c][0], ranks[:: rows // 256 + 1, c].tobytes()),
            lambda a, b: np.array_equal(ranks[:, a], ranks[:, b]),
        )
        self.count = len(self.equal_ranks)
        self.positions = np.array([members[0] for members in self.equal_ranks], np.int64)
        self.equal_groups = [grouping_of[position] for position in self.positions]
        self.of_position = np.empty(width, np.int64)
        for column, members in enumerate(self.equal_ranks):
            self.of_position[members] = column
        # The column that stands for this one in contexts.
        self.stand_ins = self.of_position[[members[0] for members in self.equal_groups]]
        self.distinct = distinct[self.positions]
        self.varying = self.distinct > 1
        self.keys = self.distinct == rows
        self.in_contexts = self.varying & (self.stand_ins == np.arange(self.count))


def _classes(
    columns: Iterable[int], digest: Callable[[int], Hashable], alike: Callable[[int, int], bool]
) -> list[list[int]]:
    classes: list[list[int]] = []
    by_digest: dict[Hashable, list[list[int]]] = {}
    for column in columns:
        similar = by_digest.setdefault(digest(column), [])
        members = next((members for members in similar if alike(members[0], column)), None)
        if members is None:
            similar.append(members := [])
            classes.append(members)
        members.append(column)
    return classes


@kernel
def _profile(ranks: Array, starts: Array, seen: Array, ties: Array, shapes: Array) -> None:
    """For each column: its pairs of equal rows, and a digest of how it groups the rows."""
    rows, width = ranks.shape
    for row in range(rows):
        weight = (np.uint64(row) + ONE) * MIXER
        for column in range(width):
            value = starts[column] + ranks[row, column]
            ties[column] += seen[value]
            shapes[column] += np.int64(weight ^ weight >> np.uint64(31)) * seen[value]
            seen[value] += 1
