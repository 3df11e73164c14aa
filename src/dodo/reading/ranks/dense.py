"""Ranks sort keys from 1, with 0 for null: all at once, or in ranges to bound the memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.reading.cells import CHUNK_ROWS, compact, sample_indices, size_of
from dodo.reading.options import ReadSettings
from dodo.resources.threads import map_ahead

RANGE_SIZE = 4 << 20  # bytes of keys that are sorted at once
_MOST_RANGES = 128
_UNEVENNESS = 4  # how many times its size a range may have before it is divided again
_RANGES_IN_ROOM = 32  # nor is a range divided if this many would fit
_SPARSEST = 4  # how many integers the range may span for each value, if they are to be ranked without sorting
_BYTES_TO_SORT = 64  # for each key that is not text


def dense_ranks(keys: pl.Series, room: int, settings: ReadSettings) -> NDArray[np.uint32]:
    """Rank keys that are in memory, with about `room` more bytes. Integers that lie close need no sorting."""
    if keys.dtype.is_integer() and keys.count():
        least, greatest = cast(int, keys.min()), cast(int, keys.max())
        if greatest - least < _SPARSEST * len(keys) and least >= -(1 << 63) and greatest < 1 << 63:
            return _rank_by_counting(keys, least, greatest)
    if _BYTES_TO_SORT * len(keys) <= room:
        return keys.rank("dense").fill_null(0).to_numpy()
    size = size_of(keys)
    return rank_by_ranges(
        _slices(keys), len(keys), size, keys.gather(sample_indices(len(keys), size)), settings
    )


def _slices(keys: pl.Series) -> Iterator[tuple[int, pl.Series]]:
    return ((start, keys.slice(start, CHUNK_ROWS)) for start in range(0, len(keys), CHUNK_ROWS))


def _rank_by_counting(keys: pl.Series, least: int, greatest: int) -> NDArray[np.uint32]:
    dense, ranks = np.empty(len(keys), np.uint32), np.zeros(greatest - least + 2, np.uint32)
    parts = [(dense[start : start + len(some)], some) for start, some in _slices(keys)]
    for offsets, some in parts:
        offsets[:] = (some.cast(pl.Int64) - least + 1).fill_null(0).to_numpy()
        ranks.put(offsets, 1)
    ranks[0] = 0
    np.cumsum(ranks, out=ranks)
    for offsets, _ in parts:
        offsets[:] = ranks.take(offsets)
    return dense


@dataclass
class _Range:
    """The keys between two boundaries wait in the spill store, each with its value index."""

    parts: list[Callable[[], pl.DataFrame]] = field(default_factory=list)
    size: int = 0  # bytes
    count: int = 0

    def drain(self) -> Iterator[pl.DataFrame]:
        while self.parts:
            yield self.parts.pop()()

    def rank(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Drain the range, and return its value indices with their ranks within it."""
        import pyarrow.compute

        frame = pl.concat(self.drain())
        indices = frame["index"].to_numpy()
        if not self.size:  # its keys are all equal
            return indices, np.ones(1, np.uint32)
        if frame["key"].dtype != pl.String:
            return indices, frame["key"].rank("dense").to_numpy()
        texts = frame["key"].to_arrow(compat_level=pl.CompatLevel.oldest())  # contiguous text sorts faster
        return indices, np.from_dlpack(pyarrow.compute.rank(texts, tiebreaker="dense")).astype(np.uint32)

    def sample(self) -> pl.Series:
        wanted, found = sample_indices(self.count, self.size), []
        for fetch in self.parts:
            keys = fetch()["key"]
            found.append(compact(keys.gather(wanted[wanted < len(keys)])))
            wanted = wanted[wanted >= len(keys)] - len(keys)
        return pl.concat(found)


def rank_by_ranges(
    slices: Iterable[tuple[int, pl.Series]], count: int, size: int, sample: pl.Series, settings: ReadSettings
) -> NDArray[np.uint32]:
    """Rank `count` keys of `size` bytes by partitioning them into ranges, which threads sort one by one.

    Each slice comes with its first value index. The boundaries come from `sample`.
    """
    frames = (
        keys.alias("key").to_frame().with_row_index("index", start).drop_nulls() for start, keys in slices
    )
    dense, passed = np.zeros(count, np.uint32), 0
    ranges = _small_ranges(_partition(frames, size, sample, settings), settings)
    for indices, within in map_ahead(_Range.rank, ranges, settings.budget.threads):
        settings.budget.require_time()
        dense[indices] = within + passed
        passed += int(within.max())
    return dense


def _small_ranges(ranges: list[_Range], settings: ReadSettings) -> Iterator[_Range]:
    """Yield the ranges in order, and divide those that are too large to sort at once."""
    budget, waiting = settings.budget, ranges[::-1]
    while waiting:
        one = waiting.pop()
        if one.size > max(_UNEVENNESS * RANGE_SIZE, budget.for_ranking // _RANGES_IN_ROOM // budget.threads):
            waiting += _partition(one.drain(), one.size, one.sample(), settings, isolates=True)[::-1]
        else:
            yield one


def _partition(
    frames: Iterable[pl.DataFrame], size: int, sample: pl.Series, settings: ReadSettings, isolates: bool = False
) -> list[_Range]:
    """Divide keys into ascending ranges, none of them empty.

    With `isolates`, the keys that equal a boundary get a range of their own, which holds only their indices.
    Every other range is then smaller than the whole, however often one key is repeated.
    """
    boundaries = sample.drop_nulls().sort()
    boundaries = boundaries.gather_every(len(boundaries) // min(_MOST_RANGES, size // RANGE_SIZE + 1) + 1)
    isolates |= boundaries.n_unique() < len(boundaries)
    boundaries = boundaries.unique(maintain_order=True).rechunk()
    ranges = [_Range() for _ in range(2 * len(boundaries) + 1)]

    def divide(frame: pl.DataFrame) -> dict[tuple[Any, ...], pl.DataFrame]:
        below = boundaries.search_sorted(frame["key"])
        numbers = 2 * below
        if isolates:
            numbers += boundaries.gather(below.clip(upper_bound=len(boundaries) - 1)) == frame["key"]
        return frame.with_columns(range=numbers).partition_by("range", as_dict=True, include_key=False)

    for parts in map_ahead(divide, frames, settings.budget.threads):
        settings.budget.require_time()
        for (number,), part in parts.items():
            one, held = ranges[number], 0 if number % 2 else size_of(part["key"]) + 4 * len(part)
            one.parts.append(settings.spill.keep(part if held else part.drop("key"), held or 4 * len(part)))
            one.size += held
            one.count += len(part)
    return [one for one in ranges if one.count]
