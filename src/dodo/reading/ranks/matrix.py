"""This module ranks every column of a raw table into one matrix, within the memory that is allowed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dodo.reading.options import ReadSettings
from dodo.reading.ranks.column import RankedColumn, rank_column
from dodo.reading.raw_table import RawTable
from dodo.resources.budget import release_freed_memory

SLICE_ROWS = 1 << 19
_CACHED_ROWS = 1 << 12  # few enough to transpose within the processor's cache
_BYTES_TO_RANK = 100  # for each value, besides its text

# One column's ranks are kept in slices of SLICE_ROWS rows. Each function fetches one from the spill store.
RankSlices = list[Callable[[], NDArray[Any]]]


def rank_table(
    raw: RawTable, settings: ReadSettings, most_values: int, with_scales: bool = False
) -> tuple[list[RankedColumn], NDArray[np.int32]]:
    """Return what is learned about each column, and the read-only matrix of ranks by row and position.

    Each column is removed from `raw` as it is ranked, to free its memory.
    """
    starts = range(0, raw.rows, SLICE_ROWS)
    needs = {
        name: _BYTES_TO_RANK * cells.value_count + 2 * cells.text_size for name, cells in raw.columns.items()
    }
    is_tight = sum(sorted(needs.values())[-settings.budget.threads :]) > settings.budget.for_ranking

    def rank(name: str) -> tuple[RankedColumn, RankSlices]:
        ranked, ranks = rank_column(name, raw.columns.pop(name), settings, most_values, with_scales)
        slices = [ranks[start : start + SLICE_ROWS] for start in starts]
        if is_tight:
            release_freed_memory()
        return ranked, [settings.spill.keep(part, part.nbytes) for part in slices]

    # Threads end together if the large columns go first. Where memory is tight, the small ones make room.
    names = sorted(needs, key=needs.__getitem__, reverse=not is_tight)
    release_freed_memory()
    with ThreadPoolExecutor(1 if is_tight else settings.budget.threads) as pool:
        by_name = dict(zip(names, pool.map(rank, names), strict=True))
        ranked, columns = zip(*(by_name[name] for name in needs), strict=True)
        release_freed_memory()
        matrix = np.empty((raw.rows, len(ranked)), np.int32)
        list(pool.map(partial(_fill, matrix), starts, zip(*columns, strict=True)))
    matrix.flags.writeable = False
    return list(ranked), matrix


def _fill(matrix: NDArray[np.int32], start: int, slices: RankSlices) -> None:
    """Copy one slice of every column into the matrix, from the row `start` on."""
    rows, columns = matrix[start : start + SLICE_ROWS], [fetch() for fetch in slices]
    for first in range(0, len(rows), _CACHED_ROWS):
        rows[first : first + _CACHED_ROWS] = np.stack(
            [column[first : first + _CACHED_ROWS] for column in columns]
        ).T
