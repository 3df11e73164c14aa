"""From the cells of one column to its ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.reading.cells import Cells, compact, size_of
from dodo.reading.options import Settings
from dodo.reading.types.interpretation import TEXT, Interpretation
from dodo.tables.ranked import Column
from dodo.tables.values import value_text

RANGE_SIZE = 4 << 20  # of the text that is sorted at once
_MOST_RANGES = 128
_SAMPLE = 4096  # values
_SPARSEST = 4  # numbers in the range, for each value


@dataclass(frozen=True)
class Ranked:
    column: Column
    values: pl.Series | None  # one of each rank
    option: tuple[str, str] | None
    warnings: list[str]


@dataclass(frozen=True)
class _Sorted:
    dense: NDArray[np.uint32]  # for each place: 0 for null, and the values from 1 up
    values_at: Callable[[NDArray[Any]], pl.Series]
    type: str
    description: str
    option: tuple[str, str] | None = None


def rank_column(name: str, cells: Cells, settings: Settings, most_values: int) -> tuple[Ranked, NDArray[Any]]:
    """With the rank of each row, in the narrowest type that holds them."""
    interpretation = Interpretation(name, cells, settings)
    found = _sort(cells, interpretation, settings)
    distinct, has_nulls = int(found.dense.max()), not found.dense.all()
    first = int(has_nulls and settings.null_order == "smallest")
    null_rank = 0 if first else distinct
    of_place = np.where(found.dense == 0, null_rank, found.dense - np.uint32(1 - first))
    of_place = of_place.astype(np.min_scalar_type(distinct))
    ranks = cells.for_rows(of_place)

    def value(rank: int) -> str | None:
        return value_text(found.values_at(np.argmax(of_place == rank, keepdims=True)), 0)

    if distinct:
        nulls = int(np.count_nonzero(ranks == null_rank)) if has_nulls else 0
        column = Column(
            name, found.type, found.description, nulls, distinct, value(first), value(first + distinct - 1)
        )
    else:
        column = Column(name, "empty", "every cell is null", len(ranks), 0, None, None)
    kept = None
    if distinct + has_nulls <= most_values:
        examples = np.empty(distinct + has_nulls, np.uint32)
        examples[of_place[::-1]] = np.arange(len(of_place), dtype=np.uint32)[::-1]
        kept = found.values_at(examples)
        kept = compact(kept.scatter(null_rank, None) if has_nulls else kept)
    return Ranked(column, kept, found.option, interpretation.warnings), ranks


def _sort(cells: Cells, interpretation: Interpretation, settings: Settings) -> _Sorted:
    if (count := min(_MOST_RANGES, cells.text_size // RANGE_SIZE)) > 1:
        sample = cells.at(np.arange(0, cells.places, cells.places // _SAMPLE + 1))
        if interpretation.read_as_text(sample):
            return _Sorted(
                _rank_by_ranges(cells, interpretation.text_keys, sample, count, settings), cells.at, *TEXT
            )
    values = pl.concat([values for _, values in cells.placed_values()], rechunk=True)
    reading = interpretation.read(values)
    return _Sorted(_dense_ranks(reading.keys), values.gather, reading.type, reading.description, reading.option)


def _dense_ranks(keys: pl.Series) -> NDArray[np.uint32]:
    """Whole numbers that lie close together are ticked off in their range, and need no sorting."""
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
    cells: Cells, keys_of: Callable[[pl.Series], pl.Series], sample: pl.Series, count: int, settings: Settings
) -> NDArray[np.uint32]:
    """Long text is dealt into ranges of its order, which wait on the shelf and are sorted one at a time."""
    fences = sample.drop_nulls().sort()
    fences = fences.gather_every(len(fences) // count + 1)
    ranges: list[list[Callable[[], pl.DataFrame]]] = [[] for _ in range(len(fences) + 1)]
    for start, values in cells.placed_values():
        keys = keys_of(values).alias("key").to_frame().with_row_index("place", start).drop_nulls()
        keys = keys.with_columns(range=fences.search_sorted(keys["key"]))
        for (number,), part in keys.partition_by("range", as_dict=True, include_key=False).items():
            ranges[number].append(settings.spill.keep(part, size_of(part["key"])))
    dense, passed = np.zeros(cells.places, np.uint32), 0
    for parts in filter(None, ranges):
        keys = pl.concat([fetch() for fetch in parts])
        parts.clear()
        within = compact(keys["key"]).rank("dense").to_numpy()  # side by side, they sort thrice as fast
        dense[keys["place"].to_numpy()] = within + passed
        passed += int(within.max())
    return dense
