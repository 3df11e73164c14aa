"""Arrow splits blocks of delimited text on several threads, where their quoting is regular."""

import codecs
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from dodo.reading.cells import Chunk
from dodo.reading.sources.text.dialect import Dialect
from dodo.reading.sources.text.rows import RawTableBuilder

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


@dataclass(frozen=True)
class Split:
    """A block after splitting: a chunk for each chosen column, and counts of its rows and lines."""

    chunks: list[Chunk]
    rows: int
    empty_rows: int
    lines: int


def split_ahead(
    blocks: Iterator[bytes], dialect: Dialect, builder: RawTableBuilder, threads: int
) -> Iterator[tuple[bytes, Split | None]]:
    """Yield each block in order with its split, or with None if it needs the strict reader."""
    under_way: deque[tuple[bytes, Future[Split | None]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            under_way.append((block, pool.submit(_split, block, dialect, builder)))
            if len(under_way) > threads:
                block, split = under_way.popleft()
                yield block, split.result()
        yield from ((block, split.result()) for block, split in under_way)


def _split(block: bytes, dialect: Dialect, builder: RawTableBuilder) -> Split | None:
    """Split a block that is assumed to start outside quotes, or return None if it needs the strict reader."""
    if not dialect.is_plain(block) or block.startswith(codecs.BOM_UTF8):
        return None
    width, positions = builder.width + builder.spare_cells, [*builder.chosen.values()]
    if not _quotes_are_regular(block, dialect):
        return None
    data = np.frombuffer(block, np.uint8)
    try:
        columns = _parse(block, dialect, width, [*positions, *range(builder.width, width)])
        columns, spare = columns[: len(positions)], columns[len(positions) :]
        if any(len(column.dictionary) > 1 or column.dictionary[0].as_py() for column in spare):
            return None
        empty = _empty_rows(columns) if width > 1 else None
        if empty is not None and len(positions) < width:
            empty = _empty_rows(_parse(block, dialect, width, list(range(width))))
    except pa.ArrowInvalid:
        return None
    if empty is not None:
        columns = [
            column.dictionary_decode().filter(pa.array(~empty)).dictionary_encode() for column in columns
        ]
    chunks = [
        Chunk(pl.Series(column.dictionary), _codes(column).astype(np.min_scalar_type(len(column.dictionary))))
        for column in columns
    ]
    lines = np.count_nonzero(data == _LINE_FEED)
    if b"\r" in block:
        lines += np.count_nonzero((data[:-1] == _RETURN) & (data[1:] != _LINE_FEED)) + (block[-1] == _RETURN)
    return Split(chunks, len(columns[0]), 0 if empty is None else int(empty.sum()), int(lines))


def _quotes_are_regular(block: bytes, dialect: Dialect) -> bool:
    """Say whether quotes pair up, each at a cell's edge or next to another. The block must end a line."""
    if b'"' not in block:
        return True
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    edges = np.zeros(256, bool)
    edges[[ord(dialect.separator), _QUOTE, _LINE_FEED, _RETURN]] = True
    return bool(
        len(quotes) % 2 == 0 and edges[data[quotes[::2] - 1]].all() and edges[data[quotes[1::2] + 1]].all()
    )


def _parse(block: bytes, dialect: Dialect, width: int, positions: list[int]) -> list[Any]:
    """Return the columns at these positions as Arrow dictionary arrays of text."""
    wanted = dict.fromkeys(map(str, positions), pa.dictionary(pa.int32(), pa.string()))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(block) + 1, column_names=[*map(str, range(width))]
        ),
        pyarrow.csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _codes(column: Any) -> np.ndarray:
    return np.frombuffer(column.indices.buffers()[1], np.int32, len(column))


def _empty_rows(columns: list[Any]) -> np.ndarray | None:
    """Return a mask of the rows that are empty in all these columns, or None if there are none."""
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        bounds = np.frombuffer(column.dictionary.buffers()[1], np.int32, len(column.dictionary) + 1)
        empty &= (np.diff(bounds) == 0)[_codes(column)]
        if not empty.any():
            return None
    return empty
