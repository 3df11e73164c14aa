"""Ranks every column of a raw table into one matrix, within the memory that is allowed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dodo.kernels.arrays import aligned_zeros
from dodo.reading.options import ReadSettings
from dodo.reading.ranks.column import (
    ROOM_UNDER_A_DEADLINE,
    RankedColumn,
    is_long_text,
    least_need,
    need_at_once,
    rank_column,
)
from dodo.reading.raw_table import RawTable
from dodo.resources.budget import ReadingBudget, release_freed_memory

SLICE_ROWS = 1 << 19
_CACHED_ROWS = 1 << 12  # few enough to transpose within the processor's cache
_COLUMNS_AT_ONCE = 16  # which are fetched from the spill store together

# One column's ranks are kept in slices of SLICE_ROWS rows. Each function fetches one from the spill store.
RankSlices = list[Callable[[], NDArray[Any]]]


def rank_table(
    raw: RawTable, settings: ReadSettings, most_values: int, with_scales: bool = False
) -> tuple[list[RankedColumn], NDArray[np.int32]]:
    """Return what is learned about each column, and the read-only matrix of ranks by row and position.

    Each column is removed from `raw` as it is ranked, to free its memory.
    """
    starts, budget = range(0, raw.rows, SLICE_ROWS), settings.budget
    needs = {name: need_at_once(name, cells, settings) for name, cells in raw.columns.items()}
    least = sorted(least_need(name, cells, raw.rows, settings) for name, cells in raw.columns.items())
    budget.require_memory(max(least[-1], 4 * raw.rows * len(needs)), f"ranking {raw.rows:,} rows")
    is_tight = sum(least[-budget.threads :]) > budget.for_ranking
    threads = 1 if is_tight else budget.threads
    room = budget.for_ranking // min(threads, len(needs))
    if budget.deadline is not None:
        room = min(room, ROOM_UNDER_A_DEADLINE)

    def rank(name: str, own_threads: int = 1) -> tuple[RankedColumn, RankSlices]:
        budget.require_time()
        own = replace(settings, budget=replace(budget, threads=own_threads))
        ranked, ranks = rank_column(name, raw.columns.pop(name), own, room, most_values, with_scales)
        slices = [ranks[start : start + SLICE_ROWS] for start in starts]
        if is_tight:
            release_freed_memory()
        return ranked, [settings.spill.keep(part, part.nbytes) for part in slices]

    # Threads end together if the large columns go first. Where memory is tight, the small ones make room.
    names = sorted(needs, key=needs.__getitem__, reverse=not is_tight)
    release_freed_memory()
    # Long text that is more than one thread's share of the work gets all the threads.
    share = sum(needs.values()) / threads
    alone = [name for name in names if needs[name] > share and is_long_text(name, raw.columns[name], settings)]
    by_name = {name: rank(name, threads) for name in alone}
    names = [name for name in names if name not in by_name]
    with ThreadPoolExecutor(threads) as pool:
        by_name |= zip(names, pool.map(rank, names), strict=True)
        ranked, columns = zip(*(by_name[name] for name in needs), strict=True)
        release_freed_memory()
        matrix = aligned_zeros((raw.rows, len(ranked)), np.int32)
        list(pool.map(partial(_fill, matrix, budget), starts, zip(*columns, strict=True)))
    matrix.flags.writeable = False
    return list(ranked), matrix


def _fill(matrix: NDArray[np.int32], budget: ReadingBudget, start: int, slices: RankSlices) -> None:
    """Copy one slice of every column into the matrix, from the row `start` on."""
    budget.require_time()
    for left in range(0, len(slices), _COLUMNS_AT_ONCE):
        cells = matrix[start : start + SLICE_ROWS, left : left + _COLUMNS_AT_ONCE]
        columns = [fetch() for fetch in slices[left : left + _COLUMNS_AT_ONCE]]
        for first in range(0, len(cells), _CACHED_ROWS):
            cells[first : first + _CACHED_ROWS] = np.stack(
                [column[first : first + _CACHED_ROWS] for column in columns]
            ).T
