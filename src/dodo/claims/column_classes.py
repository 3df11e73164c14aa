"""A search need not tell all columns apart, so it works on classes of them.

Columns with equal ranks are interchangeable in a target, and columns that group the rows alike are
interchangeable in a context. So a search sees one column of each kind, and its results are expanded later.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, NewType

import numpy as np

from dodo.kernels.arrays import BoolArray, Int32Array, Int64Array, Ranks
from dodo.kernels.bits import HASH_MULTIPLIER, ONE
from dodo.kernels.compiling import kernel
from dodo.tables import Position

# This numbers the columns that a search sees. A `Position` numbers those of the table.
SearchColumn = NewType("SearchColumn", int)


class ColumnClasses:
    """The search's columns: one for each class of equal ranks, those with fewest tied rows first.

    Stored tasks and outcomes use this numbering, so it is part of the checkpoint format. The lists and
    arrays are indexed by `SearchColumn`, except for `of_position`.
    """

    count: int
    equal_ranks: list[list[Position]]  # the table's columns that have this column's ranks
    equal_groups: list[list[Position]]  # the table's columns that group the rows as this one does
    positions: Int64Array  # the first of `equal_ranks`, whose ranks the search reads
    of_position: Int64Array  # for each `Position`, its `SearchColumn`
    stand_ins: Int64Array  # the `SearchColumn` that stands for this one in contexts
    distinct: Int64Array  # how many values it has
    ties: Int64Array  # how many pairs of rows agree on it
    varying: BoolArray  # whether it has more than one value
    keys: BoolArray  # whether no two rows agree on it
    in_contexts: BoolArray  # whether contexts may have it: it varies, and is its own stand-in

    def __init__(self, ranks: Ranks) -> None:
        rows, width = ranks.shape
        distinct = ranks.max(axis=0).astype(np.int64) + 1
        ties, digests = np.zeros(width, np.int64), np.zeros(width, np.int64)
        _profile(ranks, np.cumsum(distinct) - distinct, np.zeros(distinct.sum(), np.int32), ties, digests)

        def group_alike(a: Position, b: Position) -> bool:
            image = np.empty(distinct[a], np.int32)
            image[ranks[:, a]] = ranks[:, b]
            return np.array_equal(image[ranks[:, a]], ranks[:, b])

        by_ties = np.argsort(ties, kind="stable").tolist()
        groupings = _classes(by_ties, lambda c: (ties[c], distinct[c], digests[c]), group_alike)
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
        self.stand_ins = self.of_position[[members[0] for members in self.equal_groups]]
        self.distinct, self.ties = distinct[self.positions], ties[self.positions]
        self.varying = self.distinct > 1
        self.keys = self.distinct == rows
        self.in_contexts = self.varying & (self.stand_ins == np.arange(self.count))

    @classmethod
    def all_different(cls, width: int) -> "ColumnClasses":
        """Return classes of one column each, numbered by position, for results whose table is not at hand."""
        ranks = np.eye(width + 2, width, dtype=np.int32)  # each column sets another row apart
        ranks.flags.writeable = False
        return cls(ranks)


def _classes(
    columns: Iterable[Position],
    digest: Callable[[Position], Hashable],
    are_equal: Callable[[Position, Position], bool],
) -> list[list[Position]]:
    """Sort columns into classes of equal ones, comparing only those that have the same digest."""
    classes: list[list[Position]] = []
    by_digest: dict[Hashable, list[list[Position]]] = {}
    for column in columns:
        similar = by_digest.setdefault(digest(column), [])
        members = next((members for members in similar if are_equal(members[0], column)), None)
        if members is None:
            similar.append(members := [])
            classes.append(members)
        members.append(column)
    return classes


@kernel
def _profile(ranks: Ranks, starts: Int64Array, seen: Int32Array, ties: Int64Array, digests: Int64Array) -> None:
    """Count each column's pairs of equal rows in `ties`, and hash how it groups the rows in `digests`.

    `seen` counts the rows so far with each value, and a column's values begin there at its entry in `starts`.
    """
    rows, width = ranks.shape
    for row in range(rows):
        weight = (np.uint64(row) + ONE) * HASH_MULTIPLIER
        for column in range(width):
            value = starts[column] + ranks[row, column]
            ties[column] += seen[value]
            digests[column] += np.int64(weight ^ weight >> np.uint64(31)) * seen[value]
            seen[value] += 1


class StandIns(NamedTuple):
    """For each position, the earliest column that is interchangeable with it where nulls are left out.

    Two such columns must also have their nulls in the same rows.
    """

    in_order: Int64Array  # it sorts the rows alike, so it can stand in anywhere
    in_groups: Int64Array  # it groups the rows alike, so it can stand in contexts and for `[] -> a`

    @classmethod
    def of(cls, classes: ColumnClasses, ranks: Ranks, null_ranks: Sequence[int]) -> "StandIns":
        # Columns that group the rows alike have the same nulls exactly if they have the same first null.
        first_nulls = [
            int((ranks[:, position] == rank).argmax()) if rank >= 0 else -1
            for position, rank in enumerate(null_ranks)
        ]

        def earliest(members: list[list[Position]]) -> Int64Array:
            firsts: dict[tuple[int, int], int] = {}
            kinds = zip((members[column][0] for column in classes.of_position), first_nulls, strict=True)
            return np.array(
                [firsts.setdefault(kind, position) for position, kind in enumerate(kinds)], np.int64
            )

        return cls(earliest(classes.equal_ranks), earliest(classes.equal_groups))
