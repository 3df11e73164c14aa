"""A frame of a table's rows is written here as CSV, JSON Lines or Parquet."""

import os
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import polars as pl

from dodo.errors import InputError
from dodo.option_names import option
from dodo.tables.values import as_text

ROW_FORMATS = ("csv", "jsonl", "parquet")
# A spreadsheet would run such a cell as a formula. A signed number, time or amount is harmless.
_FORMULA, _HARMLESS = r"^\s*[=+@-]|^[\t\r]", r"^\s*[+-][\d\s.,:%$€£]*(?:[eE][+-]?\d+)?$"


def row_format(path: str | os.PathLike[str], keyword: str) -> str:
    """Return the format that the ending of a path names."""
    if (format := Path(path).suffix.lower().removeprefix(".")) not in ROW_FORMATS:
        raise InputError(f"{option(keyword)} takes a file that ends in .csv, .jsonl or .parquet")
    return format


def write_rows(rows: pl.DataFrame, format: str, sink: BinaryIO) -> None:
    """Write rows. In CSV, text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if format == "parquet":
        rows.write_parquet(whole := BytesIO())  # Polars would hide a full disk behind an error of its own
        sink.write(whole.getbuffer())
        return
    if format == "csv":
        rows = pl.DataFrame([one.list.join("; ") if one.dtype == pl.List(pl.String) else one for one in rows])
    # Polars takes a name such as ^a$ for a pattern, so the columns are numbered while it works on them.
    columns = [column.alias(str(place)) for place, column in enumerate(rows)]
    texts = [as_text(one) if one.dtype.is_temporal() or one.dtype == pl.Enum else one for one in columns]
    if format == "jsonl":
        pl.DataFrame(dict(zip(rows.columns, texts, strict=True))).write_ndjson(sink)
        return
    header = _inert(pl.Series(rows.columns)).to_frame().transpose()
    header.write_csv(sink, include_header=False)
    inert = (
        _inert(text) if one.dtype in (pl.String, pl.Enum) else text
        for text, one in zip(texts, columns, strict=True)
    )
    pl.DataFrame([*inert]).write_csv(sink, include_header=False)


def _inert(texts: pl.Series) -> pl.Series:
    is_formula = (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return texts.zip_with(~is_formula, "'" + texts).alias(texts.name)
