"""A few targets on a few rows show whether most of a search lies beyond some size of context.

The rows and targets are fixed, so the answer is a fact about the table, as the cutting of tasks must be.
"""

import numpy as np

from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Int32Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import Region
from dodo.validation.pool import Pool

_ROWS, _TARGETS = 256, 4
_QUICK_SEARCH = 20_000  # contexts for each target, below which nobody waits long
_FAR_MORE = 8  # times as many
_MOST_CONTEXTS = 1 << 22


def mostly_larger(
    ranks: Ranks, classes: ColumnClasses, targets: Int32Array, size: int, largest: int, stop: StopFlag
) -> bool:
    """Say whether the minimal contexts are very many, and few of them have at most `size` columns."""
    rows = np.unique(np.linspace(0, len(ranks) - 1, _ROWS).astype(np.int32))
    pool = Pool.of(ranks, classes.positions, rows)
    some = np.unique(targets[np.linspace(0, len(targets) - 1, _TARGETS + 2).astype(int)[1:-1]])

    def count(largest: int, limit: int) -> int:
        return len(minimal_contexts(pool, classes, some, Region(largest), limit, stop))

    needed = max(_QUICK_SEARCH * len(some), _FAR_MORE * count(size, _MOST_CONTEXTS // _FAR_MORE))
    return needed <= _MOST_CONTEXTS and count(largest, needed) > needed
