"""Thrift's compact protocol, in which Parquet writes its footer. PyArrow has no way to edit one."""

from io import BytesIO
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _, STRUCT = range(1, 13)

# By a field's number, its type and its value. The value of a list is its items' type and its items.
Struct = dict[int, tuple[int, Any]]


def decode(stream: BytesIO, kind: int = STRUCT) -> Any:
    """Read one value."""
    if kind in (TRUE, FALSE, BYTE, DOUBLE):
        return stream.read(8 if kind == DOUBLE else 1)
    if kind in (I16, I32, I64):
        number = _read_varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind == BINARY:
        return stream.read(_read_varint(stream))
    if kind in (LIST, SET):
        count, inner = divmod(stream.read(1)[0], 16)
        return inner, [decode(stream, inner) for _ in range(_read_varint(stream) if count == 15 else count)]
    if kind != STRUCT:
        raise OSError("its footer is damaged")
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, inner = divmod(header, 16)
        number = number + step if step else decode(stream, I16)
        fields[number] = inner, b"" if inner in (TRUE, FALSE) else decode(stream, inner)
    return fields


def encode(value: Any, kind: int = STRUCT) -> bytes:
    """Write a value that `decode` returned."""
    if kind in (TRUE, FALSE, BYTE, DOUBLE):
        return bytes(value)
    if kind in (I16, I32, I64):
        return _varint((value << 1) ^ (value >> 63))
    if kind == BINARY:
        return _varint(len(value)) + bytes(value)
    if kind in (LIST, SET):
        inner, items = value
        head = bytes([16 * min(len(items), 15) + inner]) + (_varint(len(items)) if len(items) >= 15 else b"")
        return head + b"".join(encode(item, inner) for item in items)
    parts, before = [], 0
    for number, (inner, item) in sorted(value.items()):
        step, before = number - before, number
        parts.append(bytes([16 * step + inner]) if 0 < step < 16 else bytes([inner]) + encode(number, I16))
        parts.append(encode(item, inner))
    return b"".join(parts) + b"\0"


def _read_varint(stream: BytesIO) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
