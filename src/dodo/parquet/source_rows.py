"""A source's Arrow data is kept in pieces, in memory or on disk, so that any rows can be taken from it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dodo.resources.spill import SpillStore

PIECE_BYTES = 16 << 20


class SourceRows:
    """Rows with one schema. Of those that are on disk, a thread has one piece in memory at a time."""

    def __init__(self, tables: Iterator[Any], spill: SpillStore) -> None:
        self._pieces: list[Callable[[], Any]] = []
        self._starts, self.size = [0], 0
        waiting, size = [], 0
        for table in tables:
            waiting.append(table)
            if (size := size + table.nbytes) >= PIECE_BYTES:
                self._keep(waiting, spill)
                waiting, size = [], 0
        if waiting:
            self._keep(waiting, spill)

    def _keep(self, tables: list[Any], spill: SpillStore) -> None:
        piece = pa.concat_tables(tables).combine_chunks()
        self._starts.append(self._starts[-1] + len(piece))
        self.size += piece.nbytes
        if spill.reserve(piece.nbytes):
            self._pieces.append(lambda: piece)
            return
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), piece.schema) as writer:
            writer.write_table(piece)
        fetch = spill.keep_mapped(sink.getvalue().to_pybytes())
        self._pieces.append(lambda: pa.ipc.open_stream(pa.py_buffer(fetch())).read_all())

    def __len__(self) -> int:
        return self._starts[-1]

    def pieces(self) -> Iterator[Any]:
        return (fetch() for fetch in self._pieces)

    def take(self, rows: NDArray[Any]) -> Any:
        """Return these rows as a table."""
        if len(self._pieces) == 1:
            return self._pieces[0]().take(rows)
        order = np.argsort(rows)
        parts = np.split(rows[order], np.searchsorted(rows[order], self._starts[1:-1]))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        # A piece that gives no row still gives its categories.
        taken = [
            piece.take(part - start)
            for piece, part, start in zip(self.pieces(), parts, self._starts, strict=False)
        ]
        return pa.concat_tables(taken).unify_dictionaries().take(places)
