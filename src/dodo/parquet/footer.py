"""Parquet has types that Arrow lacks, such as INTERVAL, VARIANT, GEOMETRY and INT96.

Their values pass through Arrow as plain bytes and numbers, and the new file's footer then gets the source's
declarations back. The numbers here are those of `parquet.thrift`, in Apache's parquet-format.
"""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dodo.parquet.thrift import I32, TRUE, Struct, decode, encode

ARROW_SCHEMA = b"ARROW:schema"
_SCHEMA, _ROW_GROUPS, _KEY_VALUES = 2, 4, 5  # of FileMetaData
_CHUNKS, _CHUNK_METADATA = 1, 3  # of RowGroup, and of ColumnChunk
_TYPE, _LENGTH, _CHILDREN, _CONVERTED, _FIELD_ID, _LOGICAL = 1, 2, 5, 6, 9, 10  # of SchemaElement
_INT96, _FIXED_BYTES = (I32, 3), (I32, 7)
_ENUM, _DECIMAL, _BSON, _INTERVAL = 4, 5, 20, 21  # converted types
_TIME, _VARIANT = 7, 16  # logical types; Arrow has none from VARIANT on

Declaration = list[Struct]  # the elements of one column's schema, depth first


class Footer:
    """The footer of a Parquet file."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(-8, 2)
            self._start = file.seek(-8 - int.from_bytes(file.read(4), "little"), 2)
            self._path, self._fields = path, decode(BytesIO(file.read()))
        pairs = _items(self._fields, _KEY_VALUES)
        self.metadata: dict[bytes, bytes] = {pair[1][1]: _value(pair, 2) or b"" for pair in pairs}
        self.columns: list[Declaration] = []
        missing = 0
        for element in _items(self._fields, _SCHEMA)[1:]:
            if not missing:
                self.columns.append([])
                missing = 1
            self.columns[-1].append(element)
            missing += (_value(element, _CHILDREN) or 0) - 1
        self.is_opaque = False  # its Arrow schema has a type that PyArrow lacks, as Polars' Int128 is

    def open(self) -> Any:
        """Open the file so that no value is converted: INT96 comes as its twelve bytes."""
        fields = decode(BytesIO(encode(self._fields)))
        for element, chunks in _leaves_with_chunks(fields):
            if element[_TYPE] == _INT96:
                element[_LENGTH] = I32, 12
                for one in (element, *chunks):
                    one[_TYPE] = _FIXED_BYTES
        try:
            metadata = pq.read_metadata(pa.py_buffer(b"PAR1" + _packed(fields)))
        except pa.ArrowNotImplementedError:
            self.is_opaque = True
            del fields[_KEY_VALUES]
            metadata = pq.read_metadata(pa.py_buffer(b"PAR1" + _packed(fields)))
        return pq.ParquetFile(
            self._path, metadata=metadata, buffer_size=1 << 16, pre_buffer=False, arrow_extensions_enabled=True
        )

    def declare(self, sources: Sequence[Declaration]) -> None:
        """Rewrite the footer with the types that the columns had in the source. An empty one stays as it is."""
        for column, source in zip(self.columns, sources, strict=True):
            if len(column) != len(source):  # old writers nest lists less deeply
                column, source = leaves(column), leaves(source)
            for new, old in zip(column, source, strict=False):
                numbers = [_FIELD_ID]
                if old.get(_TYPE) == _INT96:
                    numbers += [_TYPE, _LENGTH]
                elif old.get(_TYPE) == new.get(_TYPE) and _value(old, _CONVERTED) != _DECIMAL:
                    numbers += [_CONVERTED, _LOGICAL]
                for number in numbers:
                    new.pop(number, None)
                new |= {number: old[number] for number in numbers if number in old}
        for element, chunks in _leaves_with_chunks(self._fields):
            for chunk in chunks:
                chunk[_TYPE] = element[_TYPE]
        with self._path.open("r+b") as file:
            file.seek(self._start)
            file.write(_packed(self._fields))
            file.truncate()


def leaves(elements: Declaration) -> Declaration:
    """Return the elements that hold values."""
    return [element for element in elements if _TYPE in element and not _value(element, _CHILDREN)]


def is_int96(leaf: Struct) -> bool:
    return leaf.get(_TYPE) == _INT96


def has_order(leaf: Struct) -> bool:
    """Say whether the least and the greatest value that Arrow finds are those of the declared type."""
    logical, converted = _value(leaf, _LOGICAL) or {}, _value(leaf, _CONVERTED)
    is_bytes = leaf[_TYPE] == _FIXED_BYTES and not logical and converted != _DECIMAL
    return not (is_int96(leaf) or is_bytes or converted == _INTERVAL or max(logical, default=0) >= _VARIANT)


def types_beyond_arrow(column: Declaration) -> list[object]:
    """Return what a column's declaration says and its Arrow type does not, for comparing."""
    found: list[object] = []
    for element in column:
        logical, converted = _value(element, _LOGICAL) or {}, _value(element, _CONVERTED)
        if is_int96(element):
            found.append("INT96")
        elif converted in (_ENUM, _BSON, _INTERVAL):
            found.append(converted)
        elif max(logical, default=0) >= _VARIANT or (_TIME in logical and logical[_TIME][1][1][0] == TRUE):
            found.append(logical)
    return found


def _value(struct: Struct, number: int) -> Any:
    return struct[number][1] if number in struct else None


def _items(struct: Struct, number: int) -> list[Struct]:
    return struct[number][1][1] if number in struct else []


def _leaves_with_chunks(fields: Struct) -> Iterator[tuple[Struct, list[Struct]]]:
    groups = [_items(group, _CHUNKS) for group in _items(fields, _ROW_GROUPS)]
    for place, element in enumerate(leaves(_items(fields, _SCHEMA)[1:])):
        yield element, [_value(chunks[place], _CHUNK_METADATA) for chunks in groups]


def _packed(fields: Struct) -> bytes:
    footer = encode(fields)
    return footer + len(footer).to_bytes(4, "little") + b"PAR1"
