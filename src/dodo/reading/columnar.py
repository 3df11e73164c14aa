"""Parquet and Arrow files."""

import json
from pathlib import Path

import pyarrow as pa

from dodo.notation import quote
from dodo.reading.cells import PIECE_ROWS, Cells, Origin
from dodo.reading.frames import UNNAMED_INDEX, from_arrow, read_arrow, sheet_of
from dodo.reading.options import Settings
from dodo.reading.sheet import Sheet, log


def read_arrow_file(path: Path, settings: Settings) -> Sheet:
    with pa.OSFile(str(path)) as file:
        opener = pa.ipc.open_file if file.read(6) == b"ARROW1" else pa.ipc.open_stream
        file.seek(0)
        return read_arrow(opener(file).read_all(), settings)


def read_parquet(path: Path, settings: Settings) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        schema = file.schema_arrow
        names = [name for name in schema.names if not name.startswith(UNNAMED_INDEX)]
        described = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("columns", [])
        ordered = {one.get("field_name") for one in described if (one.get("metadata") or {}).get("ordered")}

        def column(name: str, at: int) -> Cells | None:
            stored, namesakes = names[at], names[:at].count(names[at])
            has_categories = pa.types.is_dictionary(
                schema.field(schema.get_all_field_indices(stored)[namesakes]).type
            )
            if stored in ordered and not has_categories:
                log.warning(
                    f"Parquet does not keep the order of the categories of {quote(name)}; ordered by value"
                )
            in_one = has_categories or not file.metadata.num_rows
            cells = None
            for rows in [file.read([stored])] if in_one else file.iter_batches(PIECE_ROWS, columns=[stored]):
                if (part := from_arrow(name, rows.column(namesakes), Origin.TYPED)) is None:
                    return None
                cells = cells or Cells(part.origin, settings.shelf)
                for piece in part.pieces():
                    cells.append(piece)
            return cells

        return sheet_of(names, file.metadata.num_rows, settings, column)
