"""Reads Parquet and Arrow files."""

import base64
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.notation.names import quote
from dodo.reading.cells import CHUNK_ROWS, CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.raw_table import RawTable
from dodo.reading.sources.files.int96 import from_int96, metadata_with_raw_int96
from dodo.reading.sources.typed.frames import (
    UNNAMED_INDEX,
    pandas_metadata,
    range_index,
    read_arrow,
    read_frame,
    typed_table,
)
from dodo.reading.sources.typed.typed_columns import from_arrow, from_polars, type_name
from dodo.resources.spill import SpillStore

_BATCH_BYTES = 8 << 20
_WORTH_ENCODING, _REPEATS = 4096, 4  # rows, and rows for each value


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
    """Read a Parquet file a column at a time, in chunks that can be spilled."""
    try:
        file = _open_parquet(path)
    except pa.ArrowNotImplementedError:
        return _read_parquet_through_polars(path, settings)
    with file:
        fields = [field for field in file.schema_arrow if not field.name.startswith(UNNAMED_INDEX)]
        names, ordered = [field.name for field in fields], declared_ordered(file.metadata.metadata or {})
        rows = row_count(file.metadata)
        index = range_index(file.schema_arrow.metadata, rows)
        doubts: dict[str, str] = {}
        has_int96 = {column.path for column in file.schema if column.physical_type == "INT96"}

        def arrays(source: Any, position: int, in_one: bool = False) -> Iterator[Any]:
            field_name = names[position]
            for part in (
                [source.read([field_name])]
                if in_one
                else source.iter_batches(_batch_rows(file.metadata, field_name), columns=[field_name])
            ):
                # A name selects every column that has it, and `a.b` also selects the field of a struct.
                yield part.column(
                    part.schema.get_all_field_indices(field_name)[names[:position].count(field_name)]
                )

        def column(name: str, position: int) -> Cells | None:
            if index and position == len(names):
                return from_arrow(name, index[1], settings)
            field_name, kind = names[position], fields[position].type
            if field_name in has_int96 and pa.types.is_timestamp(kind) and rows:
                with _open_parquet(path, metadata_with_raw_int96(file.metadata)) as raw:
                    return from_int96(name, lambda: arrays(raw, position), kind.tz, settings)
            has_order = (
                pa.types.is_dictionary(kind) and kind.ordered and _has_dictionaries(file.metadata, field_name)
            )
            if field_name in ordered and not has_order and not settings.declares(name):
                doubts[name] = _lost_order(name, kind)
            parts = arrays(file, position, in_one=has_order or not rows)
            if pa.types.is_dictionary(kind) and not has_order:
                parts = (values.cast(kind.value_type) for values in parts)
            if rows <= CHUNK_ROWS or settings.budget.threads == 1:
                return _gathered(_encoded(name, parts, settings), settings)
            with ThreadPoolExecutor(1) as pool:
                return _gathered(_encoded(name, _read_ahead(parts, pool), settings), settings)

        header = [*names, index[0]] if index else names
        raw = typed_table(header, rows, settings, column, has_unnamed_index=len(names) < len(file.schema_arrow))
        return replace(raw, column_doubts=doubts)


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


def _read_ahead(parts: Iterator[Any], pool: ThreadPoolExecutor) -> Iterator[Any]:
    """Yield each part while the pool decodes the next."""
    coming = pool.submit(next, parts, None)
    while (part := coming.result()) is not None:
        coming = pool.submit(next, parts, None)
        yield part


def _open_parquet(path: Path, metadata: Any = None) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(path, metadata=metadata, buffer_size=1 << 20, pre_buffer=False)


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
            plain = values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values
            encoded = plain.dictionary_encode(null_encoding="encode")
            repeats = len(encoded.dictionary) * _REPEATS <= len(values)
            if repeats and (distinct := from_arrow(name, encoded.dictionary, settings)):
                ((chunk, _),) = distinct.chunks()
                cells = Cells(distinct.cell_kind, SpillStore())
                cells.append(Chunk(chunk, encoded.indices.to_numpy().astype(np.min_scalar_type(len(chunk)))))
                yield cells
                continue
        yield from_arrow(name, values, settings)


def _is_plain(kind: Any) -> bool:
    """Say whether Arrow can encode a type, and its values are read the same in any company."""
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    return bool(is_text or pa.types.is_integer(kind) or pa.types.is_decimal128(kind) or pa.types.is_date(kind))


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


def _batch_rows(metadata: Any, name: str) -> int:
    """Return how many rows of a column to read at once, which is fewer if its values are long."""
    size = sum(chunk.total_uncompressed_size for chunk in _column_chunks(metadata, name))
    return int(max(1, min(CHUNK_ROWS, _BATCH_BYTES * row_count(metadata) // (size + 1))))


def _column_chunks(metadata: Any, name: str) -> Iterator[Any]:
    positions = [position for position, column in enumerate(metadata.schema) if column.path == name]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return (group.column(position) for group in groups for position in positions)


def declared_ordered(metadata: dict[bytes, bytes]) -> set[str]:
    """Return the names of the columns that the writer had as ordered categories."""
    described = pandas_metadata(metadata).get("columns", [])
    ordered = {one.get("field_name") for one in described if (one.get("metadata") or {}).get("ordered")}
    if written := metadata.get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        ordered |= {field.name for field in schema if getattr(field.type, "ordered", False)}
    return ordered


def _has_dictionaries(metadata: Any, name: str) -> bool:
    """Say whether a column is dictionary-encoded in every row group.

    If it is not, Arrow orders the categories as it meets them.
    """
    return all("_DICTIONARY" in " ".join(chunk.encodings) for chunk in _column_chunks(metadata, name))
