"""Texts for which memory has no room are kept in a file, of which only the parts that are read take any."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dodo.reading.cells import Cells
from dodo.resources.spill import SpillStore

# Arrow's view of a text is four integers. A short text lies in the view itself, and a longer one in a buffer.
_LENGTH, _BUFFER, _LONGEST_INLINE = 0, 2, 12


def mapped_texts(cells: Cells, indices: NDArray[Any], null_at: int | None, spill: SpillStore) -> pl.Series:
    """Return the texts at these value indices, with a null in the place `null_at`.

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
