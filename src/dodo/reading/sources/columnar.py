"""This module reads Parquet and Arrow files."""

import base64
import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.reading.cells import CHUNK_ROWS, CellKind, Cells
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, log
from dodo.reading.sources.frames import UNNAMED_INDEX, read_arrow, typed_table
from dodo.reading.sources.typed_columns import from_arrow
from dodo.rules.names import quote


def read_arrow_file(path: Path, settings: ReadSettings) -> RawTable:
    """Read a file in either of Arrow's IPC formats, the file format or the stream format."""
    with pa.OSFile(str(path)) as file:
        opener = pa.ipc.open_file if file.read(6) == b"ARROW1" else pa.ipc.open_stream
        file.seek(0)
        return read_arrow(opener(file).read_all(), settings)


def read_parquet(path: Path, settings: ReadSettings) -> RawTable:
    """Read a Parquet file a column at a time, in chunks that can be spilled."""
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        fields = [field for field in file.schema_arrow if not field.name.startswith(UNNAMED_INDEX)]
        names, ordered = [field.name for field in fields], _declared_ordered(file.metadata.metadata or {})

        def column(name: str, position: int) -> Cells | None:
            stored, kind = names[position], fields[position].type
            has_order = (
                pa.types.is_dictionary(kind) and kind.ordered and _has_dictionaries(file.metadata, stored)
            )
            if stored in ordered and not has_order:
                log.warning(
                    f"Parquet does not keep the order of the categories of {quote(name)}; ordered by value"
                )
            in_one = has_order or not file.metadata.num_rows
            cells = None
            for rows in [file.read([stored])] if in_one else file.iter_batches(CHUNK_ROWS, columns=[stored]):
                # A name selects every column that has it, and `a.b` also selects the field of a struct.
                values = rows.column(rows.schema.get_all_field_indices(stored)[names[:position].count(stored)])
                if pa.types.is_dictionary(kind) and not has_order:
                    values = values.cast(kind.value_type)
                if (part := from_arrow(name, values, CellKind.TYPED)) is None:
                    return None
                cells = cells or Cells(part.cell_kind, settings.spill)
                for chunk in part.chunks():
                    cells.append(chunk)
            return cells

        return typed_table(names, file.metadata.num_rows, settings, column)


def _declared_ordered(metadata: dict[bytes, bytes]) -> set[str]:
    """Return the names of the columns that the writer had as ordered categories."""
    described = json.loads(metadata.get(b"pandas", "{}")).get("columns", [])
    ordered = {one.get("field_name") for one in described if (one.get("metadata") or {}).get("ordered")}
    if written := metadata.get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        ordered |= {field.name for field in schema if getattr(field.type, "ordered", False)}
    return ordered


def _has_dictionaries(metadata: Any, name: str) -> bool:
    """Say whether a column is dictionary-encoded in every row group.

    If it is not, Arrow orders the categories as it meets them.
    """
    positions = [position for position, column in enumerate(metadata.schema) if column.path == name]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return all(
        "_DICTIONARY" in " ".join(group.column(position).encodings)
        for group in groups
        for position in positions
    )
