"""Turns the cells of one column into its ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.notation.names import quote
from dodo.reading.cells import Cells, compact, mapped_texts
from dodo.reading.options import ReadSettings
from dodo.reading.ranks import dense
from dodo.reading.ranks.scale import scale_of
from dodo.reading.ranks.slices import interpret_in_slices
from dodo.reading.types.interpretation import TEXT, ColumnInterpreter
from dodo.reading.types.parser import ParsedColumn
from dodo.resources.budget import NOT_WORTH_A_FILE
from dodo.tables.doubts import Doubt
from dodo.tables.ranked import Column
from dodo.tables.scale import Scale
from dodo.tables.values import value_text

_PREFIX, _PREFIXES = 1024, 4096  # characters and values, for the boundaries between very long texts

LEAST_ROOM = 32 << 20  # a column that needs no more is not worth slicing
ROOM_UNDER_A_DEADLINE = 256 << 20  # a column that needs more takes seconds, in which nothing can stop it
# Bytes for each value. A timestamp takes the most to parse, with a text for each of its parts.
_TO_PARSE, _TO_SORT, _FOR_KEYS_AND_RANKS = 280, 80, 32
_COPIES_OF_TEXT = 4
_FOR_ONE_SLICE = 80 << 20


@dataclass(frozen=True)
class RankedColumn:
    """What ranking learns about a column, apart from the ranks themselves."""

    column: Column
    values: pl.Series | None  # one of each rank, or None if there are too many to keep
    option: tuple[str, str] | None  # the keyword and the value that ask for the format that was found
    warnings: list[Doubt]
    scale: Scale | None


@dataclass(frozen=True)
class _DenseRanks:
    """The ranks of a column's values, before null is put first or last."""

    dense: NDArray[np.uint32]  # by value index: 0 for null, and the other values from 1 up
    values_at: Callable[[NDArray[Any]], pl.Series]
    type: str
    description: str
    option: tuple[str, str] | None = None
    parsed: ParsedColumn | None = None  # None for text
    decimals_at: Callable[[NDArray[Any]], pl.Series] | None = None


def rank_column(
    name: str, cells: Cells, settings: ReadSettings, room: int, most_values: int, with_scales: bool = False
) -> tuple[RankedColumn, NDArray[Any]]:
    """Return what is learned about a column, and each row's rank in the narrowest type that holds it.

    A column that would take more than `room` bytes at once is interpreted in slices.
    """
    interpreter = ColumnInterpreter(name, cells, settings)
    found = _sort(name, cells, interpreter, max(room, LEAST_ROOM), settings)
    settings.budget.require_time()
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
        kept = _kept_values(cells, found, examples, null_rank if has_nulls else None, settings)
    if found.parsed and distinct:
        scale = scale_of(
            found.parsed, ends, examples[first : first + distinct] if keeps_keys else None, found.decimals_at
        )
    return RankedColumn(column, kept, found.option, interpreter.warnings, scale), ranks


def _kept_values(
    cells: Cells, found: _DenseRanks, examples: NDArray[Any], null_rank: int | None, settings: ReadSettings
) -> pl.Series:
    """Return the value of each rank. Text for which there is no room is kept in a file."""
    size = cells.text_size * len(examples) // cells.value_count
    if size > NOT_WORTH_A_FILE and not settings.spill.reserve(size):
        return mapped_texts(cells, examples, null_rank, settings.spill)
    # `Cells.gather` copies text, which then does not keep the whole column in memory.
    kept = cells.gather(examples) if cells.text_size else found.values_at(examples)
    return kept if null_rank is None else kept.scatter(null_rank, None)


def _sort(
    name: str, cells: Cells, interpreter: ColumnInterpreter, room: int, settings: ReadSettings
) -> _DenseRanks:
    """Interpret and rank a column's values: long text in ranges, and the rest at once if there is room."""
    need = need_at_once(name, cells, settings)
    if need > room or cells.text_size >= 2 * dense.RANGE_SIZE:
        sample = cells.sample()
        if cells.text_size and interpreter.proves_text(sample):
            return _sort_text(cells, interpreter.text_keys, sample, settings)
        if need > room and (sliced := interpret_in_slices(cells, interpreter, sample, settings)):
            if sliced.parsed:
                return _sort_keys(sliced.parsed, cells.gather, room, settings, sliced.decimals_at)
            if cells.text_size:
                return _sort_text(cells, interpreter.text_keys, sample, settings)
            return _sort_text(cells, lambda values: interpreter.interpret(values).keys, sample, settings)
        settings.budget.require_memory(need, f"the column {quote(name)}, which must be parsed whole,")
    values = pl.concat([values for _, values in cells.value_chunks()], rechunk=True)
    return _sort_keys(interpreter.interpret(values), values.gather, max(room, need), settings)


def _sort_keys(
    parsed: ParsedColumn,
    values_at: Callable[[NDArray[Any]], pl.Series],
    room: int,
    settings: ReadSettings,
    decimals_at: Callable[[NDArray[Any]], pl.Series] | None = None,
) -> _DenseRanks:
    ranks, typed = dense.dense_ranks(parsed.keys, room, settings), None if parsed.type == "text" else parsed
    return _DenseRanks(ranks, values_at, parsed.type, parsed.description, parsed.option, typed, decimals_at)


def _sort_text(
    cells: Cells, keys_of: Callable[[pl.Series], pl.Series], sample: pl.Series, settings: ReadSettings
) -> _DenseRanks:
    chunks = cells.value_slices() if settings.budget.used else cells.value_chunks()
    slices = ((start, keys_of(values)) for start, values in chunks)
    boundaries = sample if cells.text_size else keys_of(sample)
    if cells.text_size > _PREFIX * cells.value_count:  # a sample of such texts is too small to divide them
        step = cells.value_count // _PREFIXES + 1
        parts = (values.gather_every(step).str.head(_PREFIX) for _, values in cells.value_chunks())
        boundaries = pl.concat([compact(part) for part in parts])
    ranks = dense.rank_by_ranges(slices, cells.value_count, cells.text_size, boundaries, settings)
    return _DenseRanks(ranks, cells.gather, *TEXT)


def is_long_text(name: str, cells: Cells, settings: ReadSettings) -> bool:
    """Say whether a column is sure to be sorted in ranges, which several threads can share."""
    is_long = cells.text_size >= 2 * dense.RANGE_SIZE
    return is_long and ColumnInterpreter(name, cells, settings).proves_text(cells.sample())


def need_at_once(name: str, cells: Cells, settings: ReadSettings) -> int:
    """Return the most bytes that it takes to interpret and sort all of a column's values together."""
    becomes_text = settings.nulls or any(
        name in named for named in (settings.types, settings.date_formats, settings.orders)
    )
    each = _TO_PARSE if cells.text_size or becomes_text else _TO_SORT
    return each * cells.value_count + _COPIES_OF_TEXT * cells.text_size


def least_need(name: str, cells: Cells, rows: int, settings: ReadSettings) -> int:
    """Return the bytes that it takes to rank a column at once or in slices, whichever is less."""
    in_slices = _FOR_KEYS_AND_RANKS * cells.value_count + _FOR_ONE_SLICE
    return min(need_at_once(name, cells, settings), in_slices) + 4 * rows
