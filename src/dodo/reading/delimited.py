"""CSV and its kin, a block at a time.

Arrow splits the blocks whose quoting is plainly regular, on several threads. Any other block goes through
Python's strict reader, which accepts the rarer forms and names the line of a fault. Polars' own reader will
not do: it fills up a short row without a word, and finds no rows where lines end in a carriage return.
"""

import codecs
import csv
import io
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from dodo.errors import InputError
from dodo.machine import size_text
from dodo.reading.cells import Piece
from dodo.reading.dialect import Dialect, ends_inside_quotes, find_dialect
from dodo.reading.layout import SheetBuilder, find_layout
from dodo.reading.options import Settings
from dodo.reading.sheet import LONGEST_ROW, NoRoomError, Sheet, require_room

BLOCK = 8 << 20
_FIRST_BLOCK = 1 << 16
_ROWS_FOR_LAYOUT = 200
_BLOCKS_COUNTED = 256
_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


def read_delimited(stream: BinaryIO, settings: Settings, source: str, separator: str | None) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_ROW))
    if settings.encoding:
        text = io.TextIOWrapper(stream, settings.encoding, newline="")
        blocks = _blocks(lambda size: text.read(size).encode(), source)
    else:
        blocks = _blocks(stream.read, source)
    head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    skipped = settings.skip_rows or 0
    to_skip = skipped
    while to_skip and (lines := (head or next(blocks, b"")).splitlines(keepends=True)):
        head, to_skip = b"".join(lines[to_skip:]), max(0, to_skip - len(lines))
    while len(head) < LONGEST_ROW and len(head.splitlines()) < 8 and (more := next(blocks, b"")):
        head += more
    if b"\0" in head:
        raise UnicodeError
    dialect = find_dialect(head, separator, source)
    reader = _StrictReader(dialect, source, skipped)

    rows = reader.rows(head)
    while len(rows) < 2 and (more := next(blocks, b"")):
        rows += reader.rows(more)
    if not rows:
        reader.finish()
    layout = find_layout([row for _, row in islice(rows, _ROWS_FOR_LAYOUT)], settings, source)
    builder = SheetBuilder(layout, settings, source)

    def add(rows: list[tuple[int, list[str]]]) -> None:
        for line, row in rows:
            if not builder.fits(row):
                raise InputError(
                    f"{source}, line {line}: {len(row)} cell{'s' * (len(row) != 1)}, not {builder.width} as in "
                    "the first row; mend the line, or check --separator and --skip-rows"
                )
        builder.add_rows([row for _, row in rows])

    ahead = _split_ahead(blocks, dialect, builder, settings.budget.threads)
    try:
        add(rows[layout.first_data_row :])
        for block, split in ahead:
            if split is None or reader.unfinished:
                add(reader.rows(block))
            else:
                reader.line += split.lines
                builder.empty_rows += split.empty_rows
                builder.add_pieces(iter(split.pieces), split.rows)
    except NoRoomError:  # count the rest, to say how much is needed
        for _, split in islice(ahead, _BLOCKS_COUNTED):
            reader.line += split.lines if split else 0
        require_room(reader.line, len(builder.chosen), settings)
        raise
    reader.finish()
    return builder.finish()


def _blocks(read: Callable[[int], bytes], source: str) -> Iterator[bytes]:
    """Whole lines."""
    rest = b""
    for size in chain([min(_FIRST_BLOCK, BLOCK)], repeat(BLOCK)):
        if not (data := read(size)):
            break
        # A carriage return at the very end may have its line feed in the next block.
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([rest, memoryview(data)[:end]])
        rest = data[end:] if end else rest + data
        if len(rest) > LONGEST_ROW:
            raise InputError(f"{source} has a line over the limit of {size_text(LONGEST_ROW)}; is it a table?")
    if rest:
        yield rest if rest.endswith(b"\r") else rest + b"\n"


class _StrictReader:
    def __init__(self, dialect: Dialect, source: str, line: int) -> None:
        self._dialect, self._source = dialect, source
        self.line = line  # the last one that has been dealt with
        self.unfinished = ""  # a row whose quoted cell goes on in the next block

    def rows(self, block: bytes) -> list[tuple[int, list[str]]]:
        """Each with the number of its first line."""
        lines = io.StringIO(self.unfinished + block.decode(), newline="").readlines()
        reader = self._dialect.reader(lines)
        rows, done = [], 0
        try:
            for row in reader:
                rows.append((self.line + done + 1, row))
                done = reader.line_num
        except csv.Error as error:
            if not ends_inside_quotes(error):
                raise InputError(
                    f"{self._source}, line {self.line + done + 1}: a cell goes on after its closing quote; "
                    'write a quote inside a cell as ""'
                ) from None
        self.line, self.unfinished = self.line + done, "".join(lines[done:])
        if len(self.unfinished) > LONGEST_ROW:
            self.finish(f" within the limit of {size_text(LONGEST_ROW)}")
        return rows

    def finish(self, where: str = "") -> None:
        if self.unfinished:
            raise InputError(
                f"{self._source}, line {self.line + 1}: a quote is not closed{where}; mend the line"
            )


@dataclass(frozen=True)
class _Split:
    pieces: list[Piece]
    rows: int
    empty_rows: int
    lines: int


def _split_ahead(
    blocks: Iterator[bytes], dialect: Dialect, builder: SheetBuilder, threads: int
) -> Iterator[tuple[bytes, _Split | None]]:
    under_way: deque[tuple[bytes, Future[_Split | None]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            under_way.append(
                (block, pool.submit(_split, block, dialect, builder.width, [*builder.chosen.values()]))
            )
            if len(under_way) > threads:
                block, split = under_way.popleft()
                yield block, split.result()
        yield from ((block, split.result()) for block, split in under_way)


def _split(block: bytes, dialect: Dialect, width: int, positions: list[int]) -> _Split | None:
    """On the assumption that the block starts outside quotes. None if the strict reader must look."""
    data = np.frombuffer(block, np.uint8)
    if not dialect.is_plain or block.startswith(codecs.BOM_UTF8) or not _quotes_are_regular(block, dialect):
        return None
    try:
        columns = _parse(block, dialect, width, positions)
        empty = _empty_rows(columns) if width > 1 else None
        if empty is not None and len(positions) < width:
            empty = _empty_rows(_parse(block, dialect, width, list(range(width))))
    except pa.ArrowInvalid:
        return None
    if empty is not None:
        columns = [
            column.dictionary_decode().filter(pa.array(~empty)).dictionary_encode() for column in columns
        ]
    pieces = [
        Piece(pl.Series(column.dictionary), _codes(column).astype(np.min_scalar_type(len(column.dictionary))))
        for column in columns
    ]
    lines = np.count_nonzero(data == _LINE_FEED)
    if b"\r" in block:
        lines += np.count_nonzero((data[:-1] == _RETURN) & (data[1:] != _LINE_FEED)) + (block[-1] == _RETURN)
    return _Split(pieces, len(columns[0]), 0 if empty is None else int(empty.sum()), int(lines))


def _quotes_are_regular(block: bytes, dialect: Dialect) -> bool:
    """Whether quotes pair up, each at the edge of a cell or next to another. The block ends a line."""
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
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        bounds = np.frombuffer(column.dictionary.buffers()[1], np.int32, len(column.dictionary) + 1)
        empty &= (np.diff(bounds) == 0)[_codes(column)]
        if not empty.any():
            return None
    return empty
