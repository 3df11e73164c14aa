"""Ranking every column of a sheet, within the memory that is allowed, into one matrix."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dodo.reading.options import Settings
from dodo.reading.ranks.column import Ranked, rank_column
from dodo.reading.raw_table import RawTable
from dodo.resources.budget import release_freed_memory

STRETCH_ROWS = 1 << 19
_CACHED_ROWS = 1 << 12
_BYTES_TO_RANK = 100  # for each value, besides its text

Stretches = list[Callable[[], NDArray[Any]]]  # of one column's ranks, on the shelf


def rank_sheet(sheet: RawTable, settings: Settings, most_values: int) -> tuple[list[Ranked], NDArray[np.int32]]:
    """It empties the sheet."""
    starts = range(0, sheet.rows, STRETCH_ROWS)
    needs = {name: _BYTES_TO_RANK * cells.places + 2 * cells.text_size for name, cells in sheet.columns.items()}
    is_tight = sum(sorted(needs.values())[-settings.budget.threads :]) > settings.budget.for_ranking

    def rank(name: str) -> tuple[Ranked, Stretches]:
        ranked, ranks = rank_column(name, sheet.columns.pop(name), settings, most_values)
        stretches = [ranks[start : start + STRETCH_ROWS] for start in starts]
        if is_tight:
            release_freed_memory()
        return ranked, [settings.spill.keep(stretch, stretch.nbytes) for stretch in stretches]

    # Threads end together if the large columns go first. Where memory is tight, the small ones make room.
    names = sorted(needs, key=needs.__getitem__, reverse=not is_tight)
    release_freed_memory()
    with ThreadPoolExecutor(1 if is_tight else settings.budget.threads) as pool:
        by_name = dict(zip(names, pool.map(rank, names), strict=True))
        ranked, columns = zip(*(by_name[name] for name in needs), strict=True)
        release_freed_memory()
        matrix = np.empty((sheet.rows, len(ranked)), np.int32)
        list(pool.map(partial(_fill, matrix), starts, zip(*columns, strict=True)))
    matrix.flags.writeable = False
    return list(ranked), matrix


def _fill(matrix: NDArray[np.int32], start: int, stretches: Stretches) -> None:
    rows, columns = matrix[start : start + STRETCH_ROWS], [fetch() for fetch in stretches]
    for first in range(0, len(rows), _CACHED_ROWS):
        rows[first : first + _CACHED_ROWS] = np.stack(
            [column[first : first + _CACHED_ROWS] for column in columns]
        ).T
