"""Reads Parquet and Arrow files."""

import base64
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.notation.names import quote
from dodo.reading.cells import CHUNK_ROWS, CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.raw_table import RawTable, require_room
from dodo.reading.sources.files.folder import Files
from dodo.reading.sources.files.int96 import from_int96, metadata_with_raw_int96
from dodo.reading.sources.typed.frames import (
    UNNAMED_INDEX,
    choose_from_header,
    pandas_metadata,
    range_index,
    read_arrow,
    read_frame,
    table_of_columns,
    typed_table,
)
from dodo.reading.sources.typed.typed_columns import from_arrow, from_polars, type_name
from dodo.resources.spill import SpillStore
from dodo.resources.threads import result_of

_BATCH_BYTES = 8 << 20
_WORTH_ENCODING, _REPEATS = 4096, 4  # rows, and rows for each value
_WORTH_THREADS = 1 << 14  # rows
_BYTES_OF_A_CODE = 2  # text that takes less for each row has few distinct values
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())


def read_arrow_file(path: Path, settings: ReadSettings) -> RawTable:
    """Read a file in either of Arrow's IPC formats, the file format or the stream format."""
    try:
        table = read_ipc(path)
    except pa.ArrowNotImplementedError:
        with _through_polars(path) as stream:
            return read_frame((pl.read_ipc_stream if _is_stream(path) else pl.read_ipc)(stream), settings)
    return read_arrow(table, settings)


def read_ipc(path: Path) -> Any:
    """Return the Arrow table in an IPC file."""
    with pa.OSFile(str(path)) as file:
        return (pa.ipc.open_stream if _is_stream(path) else pa.ipc.open_file)(file).read_all()


def _is_stream(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) != b"ARROW1"


def read_parquet(path: Path, settings: ReadSettings) -> RawTable:
    """Read a Parquet file with a thread for each column, in chunks that can be spilled."""
    with pa.OSFile(str(path)) as source:
        try:
            file = _ParquetColumns(source, settings)
        except pa.ArrowNotImplementedError:
            return _read_parquet_through_polars(path, settings)
        header = [field.name for field in file.fields]
        index = range_index(file.schema.metadata, file.rows)
        names, chosen = choose_from_header(
            [*header, index[0]] if index else header, file.rows, settings, len(header) < len(file.schema)
        )
        found = file.read({name: position for name, position in chosen.items() if position < len(header)})
    if index and names[-1] in chosen:
        found[names[-1]] = from_arrow(names[-1], index[1], settings)
    return replace(table_of_columns(names, found, file.rows), column_doubts=file.doubts)


class _ParquetColumns:
    """Reads the columns of an open Parquet file. A position counts through `fields`."""

    def __init__(self, source: Any, settings: ReadSettings) -> None:
        file = _open_parquet(source)
        self._source, self._settings, self._metadata, self.schema = (
            source,
            settings,
            file.metadata,
            file.schema_arrow,
        )
        self.fields = [field for field in self.schema if not field.name.startswith(UNNAMED_INDEX)]
        self.rows = row_count(self._metadata)
        self.doubts: dict[str, str] = {}
        self._ordered = declared_ordered(self._metadata.metadata or {})
        self._int96 = {column.path for column in file.schema if column.physical_type == "INT96"}
        self._leaves: defaultdict[str, list[int]] = defaultdict(list)
        for leaf, column in enumerate(file.schema):
            self._leaves[column.path].append(leaf)
        self._stopped = threading.Event()

    def read(self, chosen: dict[str, int]) -> dict[str, Cells | None]:
        """Return the cells of the columns at these positions, or None for one that is left out."""
        fields = {name: self.fields[position] for name, position in chosen.items()}
        labels = [field.name for field in fields.values() if self._has_few_texts(field)]

        @cache
        def reader(thread: int) -> Any:  # a reader has one batch size, so threads cannot share it
            return _open_parquet(self._source, self._metadata, labels)

        def column(name: str) -> Cells | None:
            return self._column(reader(threading.get_ident()), name, chosen[name])

        if self.rows < _WORTH_THREADS or self._settings.budget.threads == 1:
            return {name: column(name) for name in chosen}
        # A column that may cause a message is left to this thread, so that messages keep their order.
        silent = [
            name for name, field in fields.items() if _has_order(field.type) and field.name not in self._int96
        ]
        silent.sort(key=lambda name: self._size(fields[name]), reverse=True)
        with ThreadPoolExecutor(self._settings.budget.threads) as pool:
            try:
                coming = {name: pool.submit(column, name) for name in silent}
                return {name: result_of(coming[name]) if name in coming else column(name) for name in chosen}
            finally:  # an error or Ctrl-C must not wait for whole columns
                self._stopped.set()
                pool.shutdown(cancel_futures=True)

    def _column(self, reader: Any, name: str, position: int) -> Cells | None:
        field, settings = self.fields[position], self._settings
        kind = field.type
        if field.name in self._int96 and pa.types.is_timestamp(kind) and self.rows:
            raw = _open_parquet(self._source, metadata_with_raw_int96(self._metadata))
            return from_int96(name, lambda: self._arrays(raw, position), kind.tz, settings)
        keeps_order = pa.types.is_dictionary(kind) and kind.ordered and self._has_dictionaries(field)
        if field.name in self._ordered and not keeps_order and not settings.declares(name):
            self.doubts[name] = _lost_order(name, kind)
        parts = self._arrays(reader, position, in_one=keeps_order or not self.rows)
        if pa.types.is_dictionary(kind) and not keeps_order:
            parts = (values.cast(kind.value_type) for values in parts)
        return _gathered(_encoded(name, parts, settings), settings)

    def _arrays(self, reader: Any, position: int, in_one: bool = False) -> Iterator[Any]:
        """Yield a column in batches, which have fewer rows if its values are long."""
        field = self.fields[position]
        # A name selects every column that has it, and `a.b` also selects the field of a struct.
        namesakes = sum(other.name == field.name for other in self.fields[:position])
        rows = max(1, min(CHUNK_ROWS, _BATCH_BYTES * self.rows // (self._size(field) + 1)))
        options = {"columns": [field.name], "use_threads": False}
        for part in [reader.read(**options)] if in_one else reader.iter_batches(rows, **options):
            if self._stopped.is_set():
                raise CancelledError
            self._settings.budget.require_time()
            yield part.column(part.schema.get_all_field_indices(field.name)[namesakes])

    def _chunks(self, field: Any) -> Iterator[Any]:
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        return (group.column(leaf) for group in groups for leaf in self._leaves.get(field.name, ()))

    def _size(self, field: Any) -> int:
        return sum(chunk.total_uncompressed_size for chunk in self._chunks(field))

    def _has_dictionaries(self, field: Any) -> bool:
        """Say whether a column is dictionary-encoded in every row group.

        If it is not, Arrow orders the categories as it meets them.
        """
        return all("_DICTIONARY" in " ".join(chunk.encodings) for chunk in self._chunks(field))

    def _has_few_texts(self, field: Any) -> bool:
        """Say whether a column is best read as the file's own dictionaries, each of which ends a batch."""
        return (
            field.type in _TEXTS
            and self.rows >= _WORTH_THREADS * self._metadata.num_row_groups
            and self._size(field) < _BYTES_OF_A_CODE * self.rows
            and self._has_dictionaries(field)
            and not any("DELTA" in " ".join(chunk.encodings) for chunk in self._chunks(field))
        )


def _has_order(kind: Any) -> bool:
    """Say whether a column of this type is sure to be read, and not left out."""
    if pa.types.is_dictionary(kind):
        return _has_order(kind.value_type)
    is_scalar = pa.types.is_primitive(kind) and not pa.types.is_interval(kind)
    return bool(is_scalar or pa.types.is_decimal(kind) or kind in _TEXTS)


def require_room_by_footers(source: Any, settings: ReadSettings, per_row: int = 0) -> None:
    """Refuse Parquet files, before any row is read, if their footers show that they would not fit.

    `source` is what `locate` returned. The caller will need `per_row` bytes for each row beside the ranks.
    """
    if settings.where is not None or not (isinstance(source, Files) and source.are_parquet):
        return
    rows, names = 0, set()
    for path in source.files:
        # Reading the file says what is wrong with it.
        with suppress(OSError, UnicodeError, pa.ArrowException), _open_parquet(path) as file:
            rows += row_count(file.metadata)
            names |= {field.name.strip() for field in file.schema_arrow if _has_order(field.type)}
    names = {name for name in names if name and not name.startswith(UNNAMED_INDEX)} - {*settings.exclude}
    count = len(names if settings.columns is None else names.intersection(settings.columns))
    require_room(rows, count, settings)
    settings.budget.require_memory((4 * count + per_row) * rows, f"holding {rows:,} rows")


def _lost_order(name: str, kind: Any) -> str:
    """Say that a column of ordered categories is ordered by value, and how to settle that."""
    dtype = pl.Series(pa.array([], kind)).dtype
    return (
        f"Parquet does not keep the order of the categories of {quote(name)}, so they are ordered by value; "
        f"{column_option('order', name, 'A,B,C')} gives their order, and "
        f"{column_option('type', name, type_name(dtype))} confirms this one"
    )


def row_count(metadata: Any) -> int:
    """Return the rows of a Parquet file, from its row groups, since some writers leave the total at 0."""
    return sum(metadata.row_group(number).num_rows for number in range(metadata.num_row_groups))


def _open_parquet(source: Any, metadata: Any = None, as_dictionaries: list[str] | None = None) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(
        source, metadata=metadata, read_dictionary=as_dictionaries, buffer_size=1 << 20, pre_buffer=False
    )


@contextmanager
def _through_polars(path: Path) -> Iterator[BinaryIO]:
    """Open a file for Polars, which alone reads the 128-bit integers that it writes."""
    try:
        with path.open("rb") as stream:
            yield stream
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from None


def _read_parquet_through_polars(path: Path, settings: ReadSettings) -> RawTable:
    with _through_polars(path) as stream:
        frame = pl.scan_parquet(stream)
        rows = frame.select(pl.len()).collect().item()

        def column(name: str, position: int) -> Cells | None:
            one = frame.select(pl.nth(position))
            parts = (one.slice(start, CHUNK_ROWS).collect() for start in range(0, rows or 1, CHUNK_ROWS))
            return _gathered((from_polars(name, part.to_series(), settings) for part in parts), settings)

        return typed_table(frame.collect_schema().names(), rows, settings, column)


def _encoded(name: str, parts: Iterable[Any], settings: ReadSettings) -> Iterator[Cells | None]:
    """Yield the cells of each part of a column, dictionary-encoded for as long as its values repeat."""
    repeats = True
    for values in parts:
        if (
            repeats
            and isinstance(values, pa.Array)
            and len(values) >= _WORTH_ENCODING
            and _is_plain(values.type)
        ):
            dictionary, codes = _dictionary_and_codes(values)
            repeats = len(dictionary) * _REPEATS <= len(values)
            if repeats and (distinct := from_arrow(name, dictionary, settings)):
                ((chunk, _),) = distinct.chunks()
                cells = Cells(distinct.cell_kind, SpillStore())
                # Arrow's own `to_numpy` would import pandas.
                cells.append(Chunk(chunk, np.from_dlpack(codes).astype(np.min_scalar_type(len(chunk)))))
                yield cells
                continue
        yield from_arrow(name, values, settings)


def _dictionary_and_codes(values: Any) -> tuple[Any, Any]:
    """Return the distinct values of an array, null among them, and each row's index into those."""
    if pa.types.is_dictionary(values.type):  # it may have values that no row has
        used, codes = _dictionary_and_codes(values.indices)
        return values.dictionary.take(used), codes
    plain = values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values
    encoded = plain.dictionary_encode(null_encoding="encode")
    return encoded.dictionary, encoded.indices


def _is_plain(kind: Any) -> bool:
    """Say whether Arrow can encode a type, and its values are read the same in any company."""
    if pa.types.is_dictionary(kind):
        return not kind.ordered and kind.value_type in (pa.string(), pa.large_string())
    return bool(
        kind in _TEXTS or pa.types.is_integer(kind) or pa.types.is_decimal128(kind) or pa.types.is_date(kind)
    )


def _gathered(parts: Iterable[Cells | None], settings: ReadSettings) -> Cells | None:
    """Move the parts of a column into the spill store, or return None if it is left out."""
    cells, dtypes = None, set()
    for part in parts:
        if part is None:
            return None
        cells = cells or Cells(part.cell_kind, settings.spill)
        for chunk in part.chunks():
            cells.append(chunk)
            dtypes.add(chunk.values.dtype.base_type())
    if cells and dtypes == {pl.Time, pl.Duration}:  # only some parts had times that a day does not hold
        durations = (values.cast(pl.Duration("ns")) for _, values in cells.value_chunks())
        return _gathered((Cells.of(CellKind.TYPED, values) for values in durations), settings)
    return cells


def declared_ordered(metadata: dict[bytes, bytes]) -> set[str]:
    """Return the names of the columns that the writer had as ordered categories."""
    described = pandas_metadata(metadata).get("columns", [])
    ordered = {one.get("field_name") for one in described if (one.get("metadata") or {}).get("ordered")}
    if written := metadata.get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        ordered |= {field.name for field in schema if getattr(field.type, "ordered", False)}
    return ordered
