"""The ranks give a quick estimate of the bytes that each column of a row group takes in Parquet.

A column is a dictionary and an index for each row. Long runs of one index cost next to nothing, and the
compressor saves on an index that repeats what came before. Whole numbers and times may be stored as their
differences instead. The estimate only chooses which keys to write.
"""

import numpy as np
import polars as pl

from dodo.kernels.arrays import Array, Int32Array, Int32Matrix, Ranks
from dodo.kernels.bits import uint32
from dodo.kernels.compiling import kernel
from dodo.sorting.row_groups import by_column
from dodo.tables.ranked import RankedTable

_RUN = 8  # equal indices, from which Parquet stores a run
_SLOTS = 1 << 20  # for each column; values that share one pass for equal
_DISTINCT, _RUNS, _REPEATED, _FORESEEN, _RECENT, _OTHER = range(6)
_RECENT_ROWS = 256
_BLOCK, _BLOCKS = 32, 64  # differences that Parquet packs with one width, and blocks to look at
_PARTS, _LARGE_GROUP = 3, 50_000
_SHARE_OF_WIDTH = np.array([0.6, 0.45, 0.9, 1])  # that the last four cost
_RUN_BYTES, _NUMBER_BYTES, _TEXT_SHARE = 2, 3, 0.3


def count_patterns(table: RankedTable, rows: Array) -> Array:
    """Count for each column of a row group how often each pattern occurs."""
    counts = np.zeros((len(table.columns), 6), np.int32)
    _count(by_column(table, rows), np.empty(_SLOTS, np.int32), np.empty(_SLOTS, np.int32), counts)
    return counts


def estimated_bytes(table: RankedTable, groups: list[Array]) -> Array:
    """Estimate each column's bytes in these row groups, from a part of each if they are large."""
    value_bytes = np.array([_value_bytes(values) for values in table.values])
    total = np.zeros(len(table.columns))
    parts = _PARTS if len(groups[0]) >= _LARGE_GROUP else 1
    for place, rows in enumerate(groups):
        counts = count_patterns(table, part := np.array_split(rows, parts)[place % parts])
        width = np.ceil(np.log2(np.maximum(1, counts[:, _DISTINCT]))) / 8
        size = counts[:, _DISTINCT] * value_bytes + counts[:, _RUNS] * _RUN_BYTES
        size = size + width * (counts[:, _REPEATED:] @ _SHARE_OF_WIDTH)
        total += np.minimum(size, len(part) * _delta_bytes(table, part))
    return parts * total


def _delta_bytes(table: RankedTable, rows: Array) -> Array:
    """Return each column's bytes for a row if it is stored as differences, from a few blocks of the rows."""
    sizes = np.full(len(table.columns), np.inf)
    if len(rows) > _BLOCK:
        starts = np.linspace(0, len(rows) - _BLOCK - 1, min(_BLOCKS, len(rows) // _BLOCK), dtype=int)
        ranks = by_column(table, rows[(starts[:, None] + np.arange(_BLOCK + 1)).ravel()])
        for position, values in enumerate(table.values):
            if values is not None and (
                values.dtype.is_integer() or values.dtype.is_temporal() or values.dtype.is_decimal()
            ):
                numbers = values.gather(ranks[position]).to_physical().cast(pl.Float64)
                blocks = numbers.fill_null(strategy="forward").fill_null(0).to_numpy().reshape(len(starts), -1)
                sizes[position] = np.ceil(np.log2(np.ptp(np.diff(blocks), axis=1) + 1)).mean() / 8
    return sizes


def _value_bytes(values: pl.Series | None) -> float:
    if values is None or values.dtype != pl.String:
        return _NUMBER_BYTES
    return _NUMBER_BYTES + _TEXT_SHARE * values.gather_every(len(values) // 64 + 1).estimated_size() / min(
        64, len(values)
    )


@kernel
def _count(columns: Ranks, seen_at: Int32Array, successors: Int32Array, counts: Int32Matrix) -> None:
    for column in range(len(columns)):
        for row in range(columns.shape[1]):
            seen_at[uint32(columns[column, row] & _SLOTS - 1)] = -1
        previous, run, runs, repeated, distinct, foreseen, recent, changes = uint32(0), 0, 0, 0, 0, 0, 0, 0
        for row in range(columns.shape[1]):
            value = uint32(columns[column, row] & _SLOTS - 1)
            if row and value == previous:
                run += 1
                repeated += (run < _RUN) - (run == _RUN) * (_RUN - 1)
                runs += run == _RUN
                continue
            is_new = seen_at[value] < 0
            is_foreseen = (not is_new) & (successors[previous] == value)
            distinct += is_new
            foreseen += is_foreseen
            recent += (not is_new) & (not is_foreseen) & (row - seen_at[value] < _RECENT_ROWS)
            changes += 1
            if is_new:
                successors[value] = -1
            successors[previous], seen_at[value], previous, run = value, row, value, 0
        counts[column, _DISTINCT], counts[column, _RUNS], counts[column, _REPEATED] = distinct, runs, repeated
        counts[column, _FORESEEN], counts[column, _RECENT] = foreseen, recent
        counts[column, _OTHER] = changes - foreseen - recent
