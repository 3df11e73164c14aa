"""Delimited text, such as CSV, is read a block at a time.

Arrow splits the blocks whose quoting is plainly regular, on several threads. Any other block goes through
Python's strict reader, which accepts the rarer forms and names the line of a fault. Polars' own reader will
not do: it fills up a short row without a word, and finds no rows where lines end in a carriage return.
"""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from typing import BinaryIO

from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import LONGEST_ROW, NoRoomError, RawTable, require_room
from dodo.reading.sources.delimited.dialect import Dialect, ends_inside_quotes, find_dialect
from dodo.reading.sources.delimited.field_limit import raised_field_limit
from dodo.reading.sources.delimited.splitting import split_ahead
from dodo.reading.sources.header import RawTableBuilder, find_layout
from dodo.resources.machine import size_text

BLOCK = 8 << 20  # bytes
_FIRST_BLOCK = 1 << 16
_ROWS_FOR_LAYOUT = 200
_BLOCKS_COUNTED = 256


@raised_field_limit()
def read_delimited(stream: BinaryIO, settings: ReadSettings, source: str) -> RawTable:
    """Read a stream of delimited text. `source` is its name in messages."""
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
    dialect = find_dialect(head, settings.separator, source)
    reader = _StrictReader(dialect, source, skipped)

    rows = reader.rows(head)
    while len(rows) < 2 and (more := next(blocks, b"")):
        rows += reader.rows(more)
    if not rows:
        reader.finish()
    layout = find_layout([row for _, row in islice(rows, _ROWS_FOR_LAYOUT)], settings, source)
    builder = RawTableBuilder(layout, settings, source)

    def add(rows: list[tuple[int, list[str]]]) -> None:
        for line, row in rows:
            if not builder.fits(row):
                raise InputError(
                    f"{source}, line {line}: {len(row)} cell{'s' * (len(row) != 1)}, not {builder.width} as in "
                    f"the first row; mend the line, or check {option('separator')} and {option('skip_rows')}"
                )
        builder.add_rows([row for _, row in rows])

    ahead = split_ahead(blocks, dialect, builder, settings.budget.threads)
    try:
        add(rows[layout.first_data_row :])
        for block, split in ahead:
            if split is None or reader.unfinished:
                add(reader.rows(block))
            else:
                reader.line += split.lines
                builder.empty_rows += split.empty_rows
                builder.add_chunks(iter(split.chunks), split.rows)
    except NoRoomError:  # count the rest, to say how much is needed
        for _, split in islice(ahead, _BLOCKS_COUNTED):
            reader.line += split.lines if split else 0
        require_room(reader.line, len(builder.chosen), settings)
        raise
    reader.finish()
    return builder.finish()


def _blocks(read: Callable[[int], bytes], source: str) -> Iterator[bytes]:
    """Yield the stream in blocks that each end at the end of a line."""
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
    """This reader splits blocks with Python's `csv` module, and counts lines to name a faulty one."""

    def __init__(self, dialect: Dialect, source: str, line: int) -> None:
        self._dialect, self._source = dialect, source
        self.line = line  # the last one that has been dealt with
        self.unfinished = ""  # a row whose quoted cell goes on in the next block

    def rows(self, block: bytes) -> list[tuple[int, list[str]]]:
        """Return the rows that end in this block, each with the number of its first line."""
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
        """Refuse the file if a quoted cell is still open."""
        if self.unfinished:
            raise InputError(
                f"{self._source}, line {self.line + 1}: a quote is not closed{where}; mend the line"
            )
