"""Reading and ranking a table."""

import os
from pathlib import Path
from typing import Any, Unpack

import clevercsv
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from dodo.errors import InputError
from dodo.notation import require_columns, split_names
from dodo.reading.options import ReadOptions
from dodo.table import Column, Table

_NULL_MARKERS = ["NA", "N/A", "null", "?", "-", "#N/A"]


def read_table(source: Any, **options: Unpack[ReadOptions]) -> Table:
    """Read a CSV or Parquet file, or a Polars, pandas or Arrow frame."""
    if isinstance(source, Table):
        return source
    files = (Path(source),) if isinstance(source, str | os.PathLike) else ()
    try:
        frame = _read_file(files[0], options) if files else pl.DataFrame(source)
    except (OSError, UnicodeError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {source}: {str(error).splitlines()[0]}") from None
    if not frame.height:
        raise InputError("the table has no rows")
    chosen, excluded = (_names(options.get("columns")), _names(options.get("exclude")))
    require_columns(chosen + excluded, frame.columns)
    frame = frame.select(pl.Series(frame[name]) for name in chosen or frame.columns if name not in excluded)
    null_order = options.get("null_order") or "smallest"
    ranks, columns = np.empty(frame.shape, np.int32), []
    for position, values in enumerate(frame):
        values = _typed(values, _names(options.get("null"))) if values.dtype == pl.String else values
        dense = values.rank("dense").fill_null(0 if null_order == "smallest" else values.n_unique())
        ranks[:, position] = (dense - dense.min()).to_numpy()
        kind = "integer" if values.dtype.is_integer() else "number" if values.dtype.is_numeric() else "text"
        columns.append(Column(values.name, kind, values.null_count(), values.drop_nulls().n_unique()))
    ranks.flags.writeable = False
    return Table(files[0].name if files else "table", tuple(columns), ranks, {"null_order": null_order}, files)


def _names(value: Any) -> list[str]:
    return split_names(value) if isinstance(value, str) else list(value or ())


def _read_file(path: Path, options: ReadOptions) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    with path.open(encoding="utf-8") as file:
        dialect = clevercsv.Detector().detect("".join(file.readlines(16000)), delimiters=list(",;\t|"))
    separator = options.get("separator") or (dialect and dialect.delimiter) or ","
    cells = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(autogenerate_column_names=True),
        pyarrow.csv.ParseOptions(delimiter=separator, escape_char=(dialect and dialect.escapechar) or False),
        pyarrow.csv.ConvertOptions(column_types={f"f{index}": pa.string() for index in range(4096)}),
    )
    frame = pl.DataFrame(cells)
    if options.get("no_header"):
        return frame.rename(lambda name: f"column_{int(name[1:]) + 1}")
    return frame[1:].rename(dict(zip(frame.columns, frame.row(0), strict=True)))


def _typed(texts: pl.Series, nulls: list[str]) -> pl.Series:
    texts = texts.replace(["", *nulls], None)
    unmarked = texts.replace(_NULL_MARKERS, None)
    for dtype in (pl.Int64, pl.Float64):
        if (values := unmarked.cast(dtype, strict=False)).null_count() == unmarked.null_count():
            return values
    return texts
