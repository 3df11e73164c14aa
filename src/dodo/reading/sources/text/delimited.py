"""Delimited text, such as CSV, is read a block at a time.

Blocks whose quoting is plainly regular are split on several threads. Any other block goes through
Python's strict reader, which accepts the rarer forms and names the line of a fault. Polars' own reader will
not do: it fills up a short row without a word, and finds no rows where lines end in a carriage return.
"""

import codecs
import csv
import io
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from dodo.errors import InputError, NoRoomError
from dodo.option_names import option
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import LONGEST_ROW, RawTable, require_room
from dodo.reading.sources.text.dialect import Dialect, ends_inside_quotes, find_dialect
from dodo.reading.sources.text.footer import LAST_ROWS
from dodo.reading.sources.text.layout import FIRST_ROWS, find_layout
from dodo.reading.sources.text.rows import RawTableBuilder
from dodo.reading.sources.text.splitting import split_ahead
from dodo.resources.machine import size_text

# In bytes. Splitting takes four times a block, and glibc reuses no allocation of 32 MB or more.
BLOCK = 15 << 19
_FIRST_BLOCK = 1 << 16
_LAST_BYTES = 1 << 13  # in which a footer is looked for
_BLOCKS_COUNTED = 256
NUL_BYTE = "it has a NUL byte"
_LEAST_LINES = 8  # from which the layout is found

_FIELD_LIMIT = 4 * LONGEST_ROW  # high enough that a long row meets DODO's own limit, and its message, first

_limit_lock = threading.Lock()
_readers = 0  # how many reads are under way
_original = 0  # the limit before the first of them


@contextmanager
def _raised_field_limit() -> Iterator[None]:
    """Raise the `csv` module's limit on the length of a cell while this block runs.

    The whole process has one limit, so where reads overlap, the last one to end restores it.
    """
    global _readers, _original
    with _limit_lock:
        if not _readers:
            _original = csv.field_size_limit()
            csv.field_size_limit(max(_original, _FIELD_LIMIT))
        _readers += 1
    try:
        yield
    finally:
        with _limit_lock:
            _readers -= 1
            # A limit that another thread has set in the meantime is left alone.
            if not _readers and csv.field_size_limit() == max(_original, _FIELD_LIMIT):
                csv.field_size_limit(_original)


@_raised_field_limit()
def read_delimited(stream: BinaryIO, settings: ReadSettings, source: str) -> RawTable:
    """Read a stream of delimited text. `source` is its name in messages."""
    if settings.encoding:
        text = io.TextIOWrapper(stream, settings.encoding, newline="")
        blocks = _blocks(lambda rest, size: rest + text.read(size).encode(), source, settings.budget.block)
    else:
        blocks = _blocks(partial(_read_on, stream), source, settings.budget.block)
    if settings.skip_footer:
        blocks = _without_last_lines(blocks, settings.skip_footer)
    head = bytes(next(blocks, b"")).removeprefix(codecs.BOM_UTF8)
    skipped = settings.skip_rows or 0
    to_skip = skipped
    while to_skip and (lines := (head or next(blocks, b"")).splitlines(keepends=True)):
        head, to_skip = b"".join(lines[to_skip:]), max(0, to_skip - len(lines))
    least = _LEAST_LINES + (settings.skip_after_header or 0)
    while len(head) < LONGEST_ROW and _count_lines(head) < least and (more := next(blocks, b"")):
        head += more
    if b"\0" in head:
        raise UnicodeError(NUL_BYTE)
    dialect = find_dialect(head, settings.separator, source, settings.escape)
    reader = _StrictReader(dialect, source, skipped)

    rows = reader.rows(head)
    while len(rows) < 2 + (settings.skip_after_header or 0) and (more := next(blocks, b"")):
        rows += reader.rows(more)
    if not rows:
        reader.finish()
    layout = find_layout([row for _, row in rows], settings, source, [line for line, _ in rows])
    builder = RawTableBuilder(layout, settings, source)
    first_rows = (builder.fitted(row) for _, row in rows[layout.first_data_row :][:FIRST_ROWS])
    sample = [row for row in first_rows if row and len(row) == builder.width]
    ahead = split_ahead(blocks, dialect, builder, settings.budget.threads)

    def add(rows: list[tuple[int, list[str]]]) -> None:
        fitted = []
        for index, (line, row) in enumerate(rows):
            if (cells := builder.fitted(row)) is None:
                rest = rows[index:]
                while (more := next(ahead, None)) and len(rest) <= LAST_ROWS and len(more[0]) <= _LAST_BYTES:
                    rest += reader.rows(more[0])
                is_near_end = more is None and len(rest) <= LAST_ROWS
                footer = reader.line - line + 1 + (settings.skip_footer or 0) if is_near_end else None
                count = "1 cell" if len(row) == 1 else f"{len(row)} cells"
                raise InputError(
                    f"{source}, line {line}: {count}, not {builder.width} as in the first row; "
                    + _remedies(rest, builder.width, dialect, footer)
                )
            fitted.append(cells)
        builder.add_block(fitted)

    try:
        add(rows[layout.first_data_row :])
        for block, split in ahead:
            if split is None or reader.unfinished:
                add(reader.rows(block))
            else:
                reader.line += split.lines
                builder.empty_rows += split.empty_rows
                builder.add_chunks(iter(split.chunks), split.rows)
                builder.last_rows = [*builder.last_rows, *_last_rows(block, dialect)][-LAST_ROWS:]
    except NoRoomError:  # count the rest, to say how much is needed
        for _, split in islice(ahead, _BLOCKS_COUNTED):
            reader.line += split.lines if split else 0
        require_room(reader.line, len(builder.chosen), settings)
        raise
    reader.finish()
    return replace(builder.finish(), first_rows=sample)


def _count_lines(head: bytes) -> int:
    """Count the lines that are no comments."""
    return sum(not line.startswith(b"#") for line in head.splitlines())


def _remedies(rows: list[tuple[int, list[str]]], width: int, dialect: Dialect, footer: int | None) -> str:
    """Say what may mend the first of these rows. `footer` counts the lines from it on, if the end is near."""
    row, remedies = rows[0][1], []
    if not dialect.backslash and any(cell.endswith("\\") or '\\"' in cell for cell in row):
        remedies.append(f"if a backslash escapes the next character, give {option('escape', 'backslash')}")
    is_table = len(rows) > 2 and {len(later) for _, later in rows} == {len(row)} and len(row) > width
    if is_table:
        remedies.append(f"if the table starts here, give {option('skip_rows', rows[0][0] - 1)}")
    # Leaving out a footer must not cost a row of the table.
    elif footer and not any(len(later) == width and all(later) for _, later in rows):
        remedies.append(f"if the table ends above it, give {option('skip_footer', footer)}")
    if len(row) < width:
        remedies.append(f"if short rows end in nulls, give {option('pad_rows', True)}")
    mend = f"mend the line, or check {option('separator')} and {option('skip_rows')}"
    return "; ".join([*remedies, f"otherwise {mend}"]) if remedies else mend


def _last_rows(block: bytes, dialect: Dialect) -> list[list[str]]:
    """Return the last rows of a block whose quotes pair up."""
    lines = block[-_LAST_BYTES:].splitlines(keepends=True)[len(block) > _LAST_BYTES :][-LAST_ROWS:]
    while b"".join(lines).count(b'"') % 2:  # they start within a quoted cell
        del lines[0]
    return list(dialect.reader(line.decode(errors="replace") for line in lines))


def _without_last_lines(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """Yield the blocks but for their last `count` lines."""
    held: deque[tuple[bytes, int]] = deque()
    lines = 0  # in the blocks that are held
    for block in blocks:
        held.append((block, block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")))
        lines += held[-1][1]
        while lines - held[0][1] >= count:
            lines -= held[0][1]
            yield held.popleft()[0]
    if lines > count:
        yield b"".join(held[0][0].splitlines(keepends=True)[: lines - count])


def _read_on(stream: Any, rest: bytearray, size: int) -> bytearray:
    """Return `rest` and up to `size` more bytes, which are read straight into their place."""
    data = bytearray(len(rest) + size)
    data[: len(rest)] = rest
    del data[len(rest) + stream.readinto(memoryview(data)[len(rest) :]) :]
    return data


def _blocks(read_on: Callable[[bytearray, int], bytearray], source: str, most: int) -> Iterator[Any]:
    """Yield the stream in blocks that each end at the end of a line."""
    rest, size = bytearray(), min(_FIRST_BLOCK, BLOCK)
    while len(data := read_on(rest, size)) > len(rest):
        # A short read is the last, and a large buffer for nothing would cost more than a small file does.
        size = min(BLOCK, most) if len(data) - len(rest) >= size else size
        # A carriage return at the very end may have its line feed in the next block.
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        rest = data[end:]
        del data[end:]
        if data:
            yield data
        if len(rest) > LONGEST_ROW:
            raise InputError(f"{source} has a line over the limit of {size_text(LONGEST_ROW)}; is it a table?")
    if rest:
        yield rest if rest.endswith(b"\r") else rest + b"\n"


class _StrictReader:
    """Splits blocks with Python's `csv` module, and counts lines to name a faulty one."""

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
                    + self._remedy(lines[done : reader.line_num], 'write a quote inside a cell as ""')
                ) from None
        self.line, self.unfinished = self.line + done, "".join(lines[done:])
        if len(self.unfinished) > LONGEST_ROW:
            self.finish(f" within the limit of {size_text(LONGEST_ROW)}")
        return rows

    def finish(self, where: str = "") -> None:
        """Refuse the file if a quoted cell is still open."""
        if self.unfinished:
            raise InputError(
                f"{self._source}, line {self.line + 1}: a quote is not closed{where}; "
                + self._remedy([self.unfinished], "mend the line")
            )

    def _remedy(self, lines: list[str], otherwise: str) -> str:
        """Say what may mend the quotes of these lines."""
        if not any('\\"' in line for line in lines):
            return otherwise
        if self._dialect.backslash:
            return f"if a backslash is plain text, give {option('escape', 'double')}; otherwise {otherwise}"
        return f"if a backslash escapes a quote, give {option('escape', 'backslash')}; otherwise {otherwise}"
