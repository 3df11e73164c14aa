"""This module turns the cells of one column into its ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.reading.cells import Cells, compact, size_of
from dodo.reading.options import ReadSettings
from dodo.reading.ranks.scale import scale_of
from dodo.reading.types.interpretation import TEXT, ColumnInterpreter
from dodo.reading.types.parser import ParsedColumn
from dodo.tables.ranked import Column
from dodo.tables.scale import Scale
from dodo.tables.values import value_text

RANGE_SIZE = 4 << 20  # bytes of text that are sorted at once
_MOST_RANGES = 128
_SAMPLE = 4096  # values
_SPARSEST = 4  # how many integers the range may span for each value, if they are to be ranked without sorting


@dataclass(frozen=True)
class RankedColumn:
    """This is what ranking learns about a column, apart from the ranks themselves."""

    column: Column
    values: pl.Series | None  # one of each rank, or None if there are too many to keep
    option: tuple[str, str] | None  # the keyword and the value that ask for the format that was found
    warnings: list[str]
    scale: Scale | None


@dataclass(frozen=True)
class _DenseRanks:
    """These are the ranks of a column's values, before null is put first or last."""

    dense: NDArray[np.uint32]  # by value index: 0 for null, and the other values from 1 up
    values_at: Callable[[NDArray[Any]], pl.Series]
    type: str
    description: str
    option: tuple[str, str] | None = None
    parsed: ParsedColumn | None = None  # None for text


def rank_column(
    name: str, cells: Cells, settings: ReadSettings, most_values: int, with_scales: bool = False
) -> tuple[RankedColumn, NDArray[Any]]:
    """Return what is learned about a column, and each row's rank in the narrowest type that holds it."""
    interpreter = ColumnInterpreter(name, cells, settings)
    found = _sort(cells, interpreter, settings)
    distinct, has_nulls = int(found.dense.max()), not found.dense.all()
    first = int(has_nulls and settings.null_order == "smallest")
    null_rank = 0 if first else distinct
    by_value = np.where(found.dense == 0, null_rank, found.dense - np.uint32(1 - first))
    by_value = by_value.astype(np.min_scalar_type(distinct))
    ranks = cells.expand_to_rows(by_value)

    ends = np.array([np.argmax(by_value == rank) for rank in (first, first + distinct - 1)])
    if distinct:
        least, greatest = (value_text(found.values_at(end), 0) for end in np.split(ends, 2))
        nulls = int(np.count_nonzero(ranks == null_rank)) if has_nulls else 0
        column = Column(name, found.type, found.description, nulls, distinct, least, greatest)
    else:
        column = Column(name, "empty", "every cell is null", len(ranks), 0, None, None)
    kept = scale = None
    keeps_values, keeps_keys = distinct + has_nulls <= most_values, with_scales and found.parsed is not None
    if keeps_values or keeps_keys:
        examples = np.empty(distinct + has_nulls, np.uint32)
        examples[by_value[::-1]] = np.arange(len(by_value), dtype=np.uint32)[::-1]
    if keeps_values:
        kept = found.values_at(examples)
        kept = compact(kept.scatter(null_rank, None) if has_nulls else kept)
    if found.parsed and distinct:
        scale = scale_of(found.parsed, ends, examples[first : first + distinct] if keeps_keys else None)
    return RankedColumn(column, kept, found.option, interpreter.warnings, scale), ranks


def _sort(cells: Cells, interpreter: ColumnInterpreter, settings: ReadSettings) -> _DenseRanks:
    """Interpret and rank a column's values. Long text is ranked in ranges, to bound the memory."""
    if (count := min(_MOST_RANGES, cells.text_size // RANGE_SIZE)) > 1:
        sample = cells.gather(np.arange(0, cells.value_count, cells.value_count // _SAMPLE + 1))
        if interpreter.proves_text(sample):
            return _DenseRanks(
                _rank_by_ranges(cells, interpreter.text_keys, sample, count, settings), cells.gather, *TEXT
            )
    values = pl.concat([values for _, values in cells.value_chunks()], rechunk=True)
    parsed = interpreter.interpret(values)
    typed = None if parsed.type == "text" else parsed
    return _DenseRanks(
        _dense_ranks(parsed.keys), values.gather, parsed.type, parsed.description, parsed.option, typed
    )


def _dense_ranks(keys: pl.Series) -> NDArray[np.uint32]:
    """Rank the keys from 1, with 0 for null. Integers that lie close together need no sorting."""
    if keys.dtype == pl.Int64 and keys.count():
        least, greatest = cast(int, keys.min()), cast(int, keys.max())
        if greatest - least < _SPARSEST * len(keys):
            offsets = (keys - least + 1).fill_null(0).to_numpy()
            occurs = np.zeros(greatest - least + 2, bool)
            occurs[offsets] = True
            occurs[0] = False
            dense: NDArray[np.uint32] = np.cumsum(occurs, dtype=np.uint32)[offsets]
            return dense
    return keys.rank("dense").fill_null(0).to_numpy()


def _rank_by_ranges(
    cells: Cells,
    keys_of: Callable[[pl.Series], pl.Series],
    sample: pl.Series,
    count: int,
    settings: ReadSettings,
) -> NDArray[np.uint32]:
    """Rank long text by partitioning it into about `count` ranges, which are sorted one at a time.

    The boundaries come from `sample`, and the ranges wait in the spill store.
    """
    boundaries = sample.drop_nulls().sort()
    boundaries = boundaries.gather_every(len(boundaries) // count + 1)
    ranges: list[list[Callable[[], pl.DataFrame]]] = [[] for _ in range(len(boundaries) + 1)]
    for start, values in cells.value_chunks():
        keys = keys_of(values).alias("key").to_frame().with_row_index("index", start).drop_nulls()
        keys = keys.with_columns(range=boundaries.search_sorted(keys["key"]))
        for (number,), part in keys.partition_by("range", as_dict=True, include_key=False).items():
            ranges[number].append(settings.spill.keep(part, size_of(part["key"])))
    dense, passed = np.zeros(cells.value_count, np.uint32), 0
    for parts in filter(None, ranges):
        keys = pl.concat([fetch() for fetch in parts])
        parts.clear()
        within = compact(keys["key"]).rank("dense").to_numpy()  # contiguous text sorts 3 times as fast
        dense[keys["index"].to_numpy()] = within + passed
        passed += int(within.max())
    return dense
