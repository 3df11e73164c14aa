"""Reading changes some types and leaves others out. A file that is written gets them from here, unchanged."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from dodo.reading.sources.columnar import read_ipc
from dodo.reading.sources.dispatch import ARROW_ENDINGS, Files


@dataclass(frozen=True)
class Originals:
    """These are the columns of a source as Arrow has them, with all the source's rows."""

    schema: Any
    column: Callable[[str], Any]
    nan_is_null: bool = False

    def field(self, name: str) -> Any:
        """Return the one field of this name, or None."""
        index = self.schema.get_field_index(name)
        return None if index < 0 else self.schema.field(index)


def originals_of(source: Any) -> Originals:
    """Return the columns of Parquet files, an Arrow file or a frame. Any other source has none."""
    is_pandas = "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)
    with suppress(pa.ArrowException, ValueError, TypeError, OverflowError):  # what Arrow cannot hold as it is
        if isinstance(source, Files) and source.are_parquet:
            return _of_parquet([pq.read_metadata(file) for file in source.files], source)
        if isinstance(source, Files) and len(source.files) == 1 and source.files[0].suffix in ARROW_ENDINGS:
            source = read_ipc(source.files[0])
        elif isinstance(source, pl.DataFrame):
            source = source.to_arrow(compat_level=pl.CompatLevel.oldest())
        elif is_pandas:
            source = pa.Table.from_pandas(source).replace_schema_metadata()
        if isinstance(source, pa.Table):
            return Originals(source.schema, source.column, is_pandas)
    return Originals(pa.schema([]), pa.table({}).column, is_pandas)


def _of_parquet(footers: list[Any], source: Files) -> Originals:
    schemas = [footer.schema.to_arrow_schema() for footer in footers]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    if len(schemas) > 1:  # a file may lack a column that the others require
        schema = pa.schema(field.with_nullable(True) for field in schema)

    def column(name: str) -> Any:
        kind, chunks = schema.field(name).type, []
        for file, footer, own in zip(source.files, footers, schemas, strict=True):
            if name in own.names:
                with pq.ParquetFile(file) as opened:
                    chunks += opened.read([name]).column(name).cast(kind).chunks
            else:
                chunks.append(pa.nulls(footer.num_rows, kind))
        return pa.chunked_array(chunks, kind)

    return Originals(schema, column)
