"""A source delivers each column as `Cells`, which have not been interpreted yet."""

import math
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dodo.resources.spill import SpillStore

CHUNK_ROWS = 1 << 16
SLICE_SIZE = 4 << 20  # bytes
_SAMPLE, _SAMPLE_SIZE = 4096, 4 << 20  # the most values, and about the most bytes

# Arrow's view of a text is four integers. A short text lies in the view itself, and a longer one in a buffer.
_LENGTH, _BUFFER, _LONGEST_INLINE = 0, 2, 12


class CellKind(Enum):
    """The kind of a column's cells says how much is left for type inference to decide."""

    UNTYPED = "text that a person may have written, whose type must be inferred"
    STRINGIFIED = "values that a program turned into text, so that any number has a decimal point"
    JSON_STRINGS = "text that is not a number, but may be a date, since JSON has no type for dates"
    TYPED = "values that keep the type that the source gave them"


class Chunk(NamedTuple):
    """A chunk holds consecutive rows of one column, and may be dictionary-encoded.

    With `codes`, row i has the value `values[codes[i]]`. Without them, it has `values[i]`.
    """

    values: pl.Series
    codes: NDArray[Any] | None = None


class Cells:
    """The cells of one column are kept as chunks in a spill store, which may move them to disk.

    A *value index* counts through the `values` of all the chunks. Types and ranks are worked out by value
    index, so that a value that is repeated within an encoded chunk is handled once.
    """

    def __init__(self, cell_kind: CellKind, spill: SpillStore) -> None:
        self.cell_kind, self._spill = cell_kind, spill
        self._values: list[Callable[[], pl.Series]] = []
        self._codes: list[Callable[[], NDArray[Any] | None]] = []
        self._starts = [0]  # the first value index of each chunk, and then the number of values
        self.text_size = 0  # bytes that its text takes in memory; 0 for other types

    @classmethod
    def of(cls, cell_kind: CellKind, values: pl.Series) -> Self:
        """Wrap values that are in memory anyway, and so are never spilled."""
        cells = cls(cell_kind, SpillStore())
        for start in range(0, len(values), CHUNK_ROWS):
            cells.append(Chunk(values.slice(start, CHUNK_ROWS)))
        return cells

    def append(self, chunk: Chunk) -> None:
        size = size_of(chunk.values)
        self._values.append(self._spill.keep(chunk.values, size))
        self._codes.append(self._spill.keep(chunk.codes, 0 if chunk.codes is None else chunk.codes.nbytes))
        self._starts.append(self.value_count + len(chunk.values))
        if chunk.values.dtype == pl.String:
            self.text_size += size

    def extend(self, other: Self) -> None:
        """Append the chunks of another column, without fetching or copying them."""
        self._values += other._values
        self._codes += other._codes
        self._starts += [self.value_count + start for start in other._starts[1:]]
        self.text_size += other.text_size

    @property
    def value_count(self) -> int:
        """The number of values in all the chunks, which is at most the number of rows."""
        return self._starts[-1]

    def chunks(self) -> Iterator[Chunk]:
        return (Chunk(values(), codes()) for values, codes in zip(self._values, self._codes, strict=True))

    def value_chunks(self) -> Iterator[tuple[int, pl.Series]]:
        """Yield the first value index and the values of each chunk."""
        return ((start, values()) for start, values in zip(self._starts, self._values, strict=False))

    def value_slices(self) -> Iterator[tuple[int, pl.Series]]:
        """Yield the same as `value_chunks`, but with small chunks joined and large ones cut."""
        start, size, waiting = 0, 0, []
        for first, values in self.value_chunks():
            waiting.append(values)
            size += size_of(values)
            end = first + len(values)
            if end > start and (2 * (end - start) > CHUNK_ROWS or size > SLICE_SIZE or end == self.value_count):
                joined = pl.concat(waiting)
                step = math.ceil(len(joined) / max(math.ceil(len(joined) / CHUNK_ROWS), size // SLICE_SIZE))
                yield from ((start + at, joined.slice(at, step)) for at in range(0, len(joined), step))
                start, size, waiting = end, 0, []

    def sample(self) -> pl.Series:
        """Return evenly spaced values, and fewer of them if they are long."""
        return self.gather(sample_indices(self.value_count, self.text_size))

    def gather(self, indices: NDArray[Any]) -> pl.Series:
        """Return the values at these value indices."""
        places, found = zip(*self.gather_by_chunk(indices), strict=True)
        sources = np.empty(len(indices), np.uint32)
        sources[np.concatenate(places)] = np.arange(len(indices), dtype=np.uint32)
        values: pl.Series = pl.concat(found, rechunk=True)
        return values.gather(sources)

    def gather_by_chunk(self, indices: NDArray[Any]) -> Iterator[tuple[NDArray[Any], pl.Series]]:
        """Yield the values at these value indices a chunk at a time, with their places among the indices."""
        order = np.argsort(indices)
        parts = np.split(order, np.searchsorted(indices[order], self._starts[1:-1]))
        for start, fetch, places in zip(self._starts, self._values, parts, strict=False):
            if len(places):
                yield places, compact(fetch().gather(indices[places] - start))

    def filter(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return the cells of the rows that are marked, without the values that only other rows have."""
        kept, start = type(self)(self.cell_kind, self._spill), 0
        for values, codes in self.chunks():
            marks = is_kept[start : start + len(values if codes is None else codes)]
            start += len(marks)
            if not marks.any():
                continue
            if codes is None:
                kept.append(Chunk(compact(values.filter(marks))))
            else:
                used, places = np.unique(codes[marks], return_inverse=True)
                kept.append(Chunk(compact(values.gather(used)), places.astype(codes.dtype)))
        return kept

    def at_rows(self, rows: NDArray[Any]) -> pl.Series:
        """Return the values that these rows have."""
        if not len(rows):
            return self.gather(np.zeros(1, int)).clear()
        return self.gather(self.expand_to_rows(np.arange(self.value_count, dtype=np.uint32))[rows])

    def expand_to_rows(self, by_value: NDArray[Any]) -> NDArray[Any]:
        """Turn an array with an entry for each value index into one with an entry for each row."""
        chunks = zip(np.split(by_value, self._starts[1:-1]), (codes() for codes in self._codes), strict=True)
        return np.concatenate([part if codes is None else part.take(codes) for part, codes in chunks])


def sample_indices(count: int, size: int) -> NDArray[Any]:
    """Return evenly spaced indices into `count` values that take `size` bytes together."""
    return np.arange(0, count, max(count // _SAMPLE, size // _SAMPLE_SIZE) + 1)


def size_of(values: pl.Series) -> int:
    """Estimate the bytes that the values take, with the 16 that Polars adds for each text."""
    return int(values.estimated_size()) + (16 * len(values) if values.dtype == pl.String else 0)


def compact(values: pl.Series) -> pl.Series:
    """Copy text into a buffer of its own, since a selection keeps its whole source in memory."""
    if values.dtype != pl.String:
        return values
    return pl.Series(values.to_arrow(compat_level=pl.CompatLevel.oldest()))


def mapped_texts(cells: Cells, indices: NDArray[Any], null_at: int | None, spill: SpillStore) -> pl.Series:
    """Return the texts at these value indices, backed by a mapped file, with a null in the place `null_at`.

    The views are put in order here, since Polars would copy the characters along with them.
    """
    views = np.empty((len(indices), 4), np.int32)

    def buffers() -> Iterator[Any]:
        count = 0
        for places, texts in cells.gather_by_chunk(indices):
            array = texts.to_arrow(compat_level=pl.CompatLevel.newest())
            _, packed, *characters = array.buffers()
            own = np.frombuffer(packed, np.int32).reshape(-1, 4)[array.offset :][: len(array)].copy()
            own[own[:, _LENGTH] > _LONGEST_INLINE, _BUFFER] += count
            views[places] = own
            count += len(characters)
            yield from characters

    mapped = [*map(pa.py_buffer, spill.mapped(buffers()))]
    valid = np.packbits(np.arange(len(indices)) != null_at, bitorder="little")
    whole = [pa.py_buffer(valid), pa.py_buffer(views), *mapped]
    return pl.Series(pa.Array.from_buffers(pa.string_view(), len(indices), whole))
