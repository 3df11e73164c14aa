"""Where nulls are left out, two columns are interchangeable only if their nulls are in the same rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Int64Array, Ranks
from dodo.tables.position import Position


class StandIns(NamedTuple):
    """For each position, these give the earliest column that is interchangeable with it."""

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
