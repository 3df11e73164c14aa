"""A frame of a table's rows is written here as CSV, JSON Lines or Parquet."""

from io import BytesIO
from typing import BinaryIO

import polars as pl

from dodo.tables.values import as_text

ROW_FORMATS = ("csv", "jsonl", "parquet")
# A spreadsheet would run such a cell as a formula. A signed number, time or amount is harmless.
_FORMULA, _HARMLESS = r"^\s*[=+@-]|^[\t\r]", r"^\s*[+-][\d\s.,:%$€£]*(?:[eE][+-]?\d+)?$"


def write_rows(rows: pl.DataFrame, format: str, sink: BinaryIO) -> None:
    """Write rows. In CSV, text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if format == "parquet":
        rows.write_parquet(whole := BytesIO())  # Polars would hide a full disk behind an error of its own
        sink.write(whole.getbuffer())
        return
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
