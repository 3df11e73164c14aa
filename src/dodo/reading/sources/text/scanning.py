"""A kernel splits large blocks of plain CSV, 64 bytes at a time, and dictionary-encodes the chosen columns.

It takes only what needs no judgement, and leaves any other block to the slower readers.
"""

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.kernels.arrays import Bytes, Int32Array, UInt8Array, UInt64Matrix
from dodo.kernels.bits import HASH_MULTIPLIER, ONE, ZERO, count_bits, equal_bytes, int64, load_word, lowest_bit
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.reading.cells import Chunk

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'
_LAST = np.uint64(63)


def scan(block: bytes, separator: str, width: int, positions: list[int]) -> tuple[list[Chunk], int, int] | None:
    """Return a chunk for each of these columns, and the numbers of rows and lines; or None if it is unusual."""
    data = np.frombuffer(memoryview(block).toreadonly(), np.uint8)
    tail = np.frombuffer(bytes(block[len(block) // 64 * 64 :]).ljust(64, b"\0"), np.uint8)
    ends, counts = np.empty(len(data) + 1, np.int32), np.zeros(2, np.int32)
    if (
        len(block) < 8
        or not block.endswith(b"\n")
        or not _find_cells(data, tail, ord(separator), width, ends, counts)
    ):
        return None
    rows, lines = counts.tolist()
    slots, entries = np.empty(2 << rows.bit_length(), np.int32), np.empty((rows, 2), np.uint64)
    codes, offsets, text = np.empty(rows, np.int32), np.empty(rows + 1, np.int32), np.empty(len(data), np.uint8)
    chunks = []
    for position in positions:
        slots.fill(-1)
        distinct = _encode(data, ends, width, position, slots, entries, codes, offsets, text)
        buffers = (pa.py_buffer(used.copy()) for used in (offsets[: distinct + 1], text[: offsets[distinct]]))
        values = pa.StringArray.from_buffers(distinct, *buffers)
        try:
            values.validate(full=True)
        except pa.ArrowInvalid:  # it is not UTF-8
            return None
        chunks.append(Chunk(pl.Series(values), codes.astype(np.min_scalar_type(distinct))))
    return chunks, rows, lines


@kernel
def _find_cells(
    data: Bytes, tail: Bytes, separator: int, width: int, ends: Int32Array, counts: Int32Array
) -> bool:
    """Write where each cell ends, after a first -1, and count the rows and lines.

    `tail` has the bytes after the last whole 64, padded with zeros.
    Return False for a quote within a cell, a lone carriage return, a row of another width, or an empty row.
    """
    cells, rows, lines = 0, 0, 0
    ends[0] = -1
    inside, after_edge, after_closing, after_return = ZERO, ONE, ZERO, ZERO  # of the byte before these 64
    for start in range(0, len(data), 64):
        source, at = (data, start) if start + 64 <= len(data) else (tail, 0)
        quotes, feeds = equal_bytes(source, at, _QUOTE), equal_bytes(source, at, _LINE_FEED)
        returns, separators = equal_bytes(source, at, _RETURN), equal_bytes(source, at, separator)
        quoted = quotes ^ inside
        for shift in (1, 2, 4, 8, 16, 32):  # a byte is quoted if an odd number of quotes leads up to it
            quoted ^= quoted << np.uint64(shift)
        edges, closing = quotes | feeds | returns | separators, quotes & ~quoted
        misplaced = quotes & quoted & ~(edges << ONE | after_edge) | (closing << ONE | after_closing) & ~edges
        if misplaced | (returns << ONE | after_return) & ~feeds:
            return False
        inside, after_edge = quoted >> _LAST, edges >> _LAST
        after_closing, after_return = closing >> _LAST, returns >> _LAST
        rows, lines = rows + count_bits(feeds & ~quoted), lines + count_bits(feeds)
        found = (feeds | separators) & ~quoted
        while found:
            cells += 1
            ends[np.uint64(cells)] = start + lowest_bit(found)
            found &= found - ONE
    if inside or cells != rows * width:
        return False
    for row in range(rows):
        at, end = ends[row * width] + 1, ends[(row + 1) * width]
        while at < end and (data[at] == separator or data[at] == _QUOTE or data[at] == _RETURN):
            at += 1
        if data[end] != _LINE_FEED or (at == end and width > 1):
            return False
    counts[0], counts[1] = rows, lines
    return True


@inner_kernel
def _word_before(data: Bytes, start: int, end: int) -> np.uint64:
    """Return up to 8 bytes from `start` on as a word, without those from `end` on."""
    at = min(start, len(data) - 8)
    word: np.uint64 = load_word(data, at) >> np.uint64(8 * (start - at))
    return word if end - start >= 8 else word & ((ONE << np.uint64(8 * (end - start))) - ONE)


@kernel
def _encode(
    data: Bytes, ends: Int32Array, width: int, position: int, slots: Int32Array, entries: UInt64Matrix,
    codes: Int32Array, offsets: Int32Array, text: UInt8Array,
) -> int:  # fmt: skip
    """Give each row the code of its cell, write each distinct text once, and return how many there are.

    `slots` is a hash table of codes. An entry has a text's first word, and its start and length in `data`.
    """
    distinct, written, shift = 0, 0, np.uint64(64 - lowest_bit(np.uint64(len(slots))))
    offsets[0] = 0
    for row in range(len(codes)):
        cell = np.uint64(row * width + position)
        start, end = int64(ends[cell]) + 1, int64(ends[cell + ONE])
        if end > start and data[np.uint64(end - 1)] == _RETURN:
            end -= 1
        if data[np.uint64(start)] == _QUOTE:
            start, end = start + 1, end - 1
        first = _word_before(data, start, end)
        mixed = first
        for at in range(start + 8, end, 8):
            mixed = (mixed ^ mixed >> np.uint64(29)) * HASH_MULTIPLIER + _word_before(data, at, end)
        slot = (mixed ^ mixed >> np.uint64(29)) * HASH_MULTIPLIER >> shift
        code = int64(slots[slot])
        while code >= 0:
            place = int64(entries[np.uint64(code), 1])
            is_same = entries[np.uint64(code), 0] == first and place & 0xFFFFFFFF == end - start
            at, gap = start + 8, (place >> 32) - start
            while is_same and at < end:
                is_same = _word_before(data, at, end) == _word_before(data, at + gap, end + gap)
                at += 8
            if is_same:
                break
            slot = (slot + ONE) & np.uint64(len(slots) - 1)
            code = int64(slots[slot])
        if code < 0:
            code, slots[slot] = distinct, distinct
            entries[distinct, 0], entries[distinct, 1] = first, start << 32 | end - start
            while start < end:
                text[np.uint64(written)] = data[np.uint64(start)]
                written, start = (
                    written + 1,
                    start + 1 + (data[np.uint64(start)] == _QUOTE),
                )  # a quote is written twice
            distinct += 1
            offsets[distinct] = written
        codes[row] = code
    return distinct
