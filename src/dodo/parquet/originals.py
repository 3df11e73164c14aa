"""Fetches the source's own Arrow data for writing, since reading changes some types and drops others."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.parquet.footer import ARROW_SCHEMA, Declaration, Footer
from dodo.parquet.source_rows import PIECE_BYTES
from dodo.reading.cells import CHUNK_ROWS
from dodo.reading.raw_table import ColumnNames, unique_names
from dodo.reading.sources.dispatch import Files
from dodo.reading.sources.files.columnar import read_ipc
from dodo.reading.sources.formats import Format, file_format
from dodo.reading.sources.typed.frames import UNNAMED_INDEX, pandas_metadata


@dataclass(frozen=True)
class Part:
    """One file of a source, or a whole frame."""

    fields: dict[str, Any]  # by DODO's name for each
    rows: int
    batches: Callable[[], Iterator[Any]]  # with a column for each field
    metadata: dict[bytes, bytes]
    declarations: dict[str, Declaration] = field(default_factory=dict)  # if it is Parquet
    is_opaque: bool = False  # as `Footer` has it


def original_parts(source: Any, names: ColumnNames, problems: list[str]) -> list[Part]:
    """Return the parts of Parquet files, Arrow files or a frame, whose columns reading gave these `names`.

    A source of text has none. Where only some of its files are text, `problems` is told.
    """
    if isinstance(source, Files):
        formats = {file: file_format(file) for file in source.files}
        if not (others := [file for file in formats if formats[file] not in (Format.PARQUET, Format.ARROW)]):
            with suppress(pa.ArrowNotImplementedError):  # Polars' integers of 128 bits, in an Arrow file
                return _with_indexes(
                    [
                        _of_parquet(file) if formats[file] is Format.PARQUET else _of_arrow(read_ipc(file))
                        for file in formats
                    ]
                )
        elif len(others) < len(formats):
            problems.append(f"{others[0]} has no types, and other files have; save it as Parquet first")
    elif isinstance(source, pl.DataFrame):
        kept = [name for name, kind in source.schema.items() if "Int128" not in str(kind) and kind != pl.Object]
        table = pl.DataFrame([source[name] for name in kept]).to_arrow(compat_level=pl.CompatLevel.oldest())
        return [_of_arrow(table, [names[source.get_column_index(name)] for name in kept])]
    elif "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return [_of_pandas(source, names)]
    elif isinstance(source, pa.Table):
        return _with_indexes([_of_arrow(source)])
    return []


def _with_indexes(parts: list[Part]) -> list[Part]:
    """Make a column of each index that pandas stored as a range, since sorting would give it to other rows.

    An index with no name is left where it only counts the rows. pandas counts those of a folder anew.
    """
    described = [pandas_metadata(part.metadata) for part in parts]
    has_index_column = any(
        isinstance(level, str) for one in described for level in one.get("index_columns", ())
    )
    return [_with_index(part, has_index_column, len(parts) == 1) for part in parts]


def _with_index(part: Part, has_index_column: bool, is_alone: bool) -> Part:
    described, ranges = pandas_metadata(part.metadata), {}
    for place, level in enumerate(levels := described.get("index_columns", [])):
        if isinstance(level, dict) and level.get("kind") == "range":
            name, labels = level["name"], range(level["start"], level["stop"], level["step"])
            has_meaning = name is not None or has_index_column or (is_alone and labels != range(part.rows))
            if has_meaning and len(labels) == part.rows:  # pandas ignores a range of another length
                is_free = name is not None and str(name) not in part.fields
                levels[place] = column = str(name) if is_free else f"{UNNAMED_INDEX}{place}__"
                kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
                described["columns"].append({"name": name, "field_name": column, **kinds})
                ranges[column] = labels
    if not ranges:
        return part

    def batches() -> Iterator[Any]:
        start = 0
        for batch in part.batches():
            for name, labels in ranges.items():
                batch = batch.append_column(name, pa.array(labels[start : start + len(batch)], pa.int64()))
            start += len(batch)
            yield batch

    fields = part.fields | {name: pa.field(name, pa.int64()) for name in ranges}
    metadata = part.metadata | {b"pandas": json.dumps(described).encode(), ARROW_SCHEMA: b""}  # it is outdated
    return replace(part, fields=fields, batches=batches, metadata=metadata)


def _names_of(schema: Any) -> list[str]:
    """Return DODO's name for each field."""
    named = iter(unique_names([name for name in schema.names if not name.startswith(UNNAMED_INDEX)]))
    return [name if name.startswith(UNNAMED_INDEX) else next(named) for name in schema.names]


def _of_arrow(table: Any, names: list[str] | None = None) -> Part:
    fields = dict(zip(names or _names_of(table.schema), table.schema, strict=True))
    size = _batch_rows(len(table), table.get_total_buffer_size())
    return Part(fields, len(table), lambda: iter(table.to_batches(size)), table.schema.metadata or {})


def _of_parquet(path: Path) -> Part:
    with (footer := Footer(path)).open() as file:
        schema, metadata = file.schema_arrow, file.metadata
    groups = [
        (one.num_rows, one.total_byte_size) for one in map(metadata.row_group, range(metadata.num_row_groups))
    ]

    def batches() -> Iterator[Any]:
        with Footer(path).open() as file:
            for place, (rows, size) in enumerate(groups):
                try:
                    yield from file.iter_batches(_batch_rows(rows, size), [place], use_threads=False)
                except (OSError, pa.ArrowException) as error:  # reading passed over the nested columns
                    cause = str(error).partition("\n")[0].rstrip(".")
                    raise InputError(f"cannot read {path}: {cause}; check that it is whole") from None

    names, rows = _names_of(schema), sum(rows for rows, _ in groups)
    fields, declarations = (dict(zip(names, one, strict=True)) for one in (schema, footer.columns))
    return Part(fields, rows, batches, footer.metadata, declarations, footer.is_opaque)


def _batch_rows(rows: int, size: int) -> int:
    return max(1, min(CHUNK_ROWS, PIECE_BYTES * rows // (size + 1)))


def _of_pandas(frame: Any, names: ColumnNames) -> Part:
    """Convert the columns that Arrow can hold as they are. Reading has made text of the others."""
    if not frame.columns.is_unique:
        frame = frame.set_axis(names[: frame.shape[1]], axis=1)
    kept = [place for place in range(frame.shape[1]) if _suits_arrow(frame.iloc[:, place])]
    is_counting = frame.index.names == [None] and frame.index.equals(
        sys.modules["pandas"].RangeIndex(len(frame))
    )
    levels, named = range(0 if is_counting else frame.index.nlevels), iter(names[frame.shape[1] :])
    if not all(_suits_arrow(frame.index.get_level_values(level)) for level in levels):
        raise InputError("Parquet cannot hold the frame's index as it is; give it one type, or reset it")
    frame = frame.reset_index(drop=True) if is_counting else frame
    table = pa.Table.from_pandas(frame.iloc[:, kept], preserve_index=None if is_counting else True, nthreads=1)
    index = [f"{UNNAMED_INDEX}{at}__" if frame.index.names[at] is None else next(named) for at in levels]
    return _of_arrow(table, [*(names[place] for place in kept), *index])


def _suits_arrow(column: Any) -> bool:
    """Say whether Arrow keeps every value. It forces mixed objects into the type of the first."""
    try:
        values = pa.array(column, from_pandas=True)
        if column.dtype != object or pa.types.is_string(values.type):
            return True
        return all(map(_is_kept, column.dropna(), values.drop_null().to_pylist()))
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        return False


def _is_kept(given: Any, kept: Any) -> bool:
    if isinstance(given, list | tuple | np.ndarray):
        return isinstance(kept, list) and all(map(_is_kept, given, kept))
    if isinstance(given, dict):
        return all(_is_kept(value, kept.get(key)) for key, value in given.items())
    return bool(given != given or given == kept)  # NaN is null to pandas
