"""A frame of a table's rows is written here as CSV, JSON Lines or Parquet."""

from typing import BinaryIO

import polars as pl

from dodo.tables.values import as_text

ROW_FORMATS = ("csv", "jsonl", "parquet")
# A spreadsheet would run such a cell as a formula. A signed number, time or amount is harmless.
_FORMULA, _HARMLESS = r"^\s*[=+@-]|^[\t\r]", r"^\s*[+-][\d\s.,:%$€£]*(?:[eE][+-]?\d+)?$"


def write_rows(rows: pl.DataFrame, format: str, sink: BinaryIO) -> None:
    """Write rows. In CSV, text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if format == "parquet":
        rows.write_parquet(sink)
        return
    columns = [as_text(one) if one.dtype.is_temporal() or one.dtype == pl.Enum else one for one in rows]
    if format == "jsonl":
        pl.DataFrame(columns).write_ndjson(sink)
        return
    header = _inert(pl.Series(rows.columns)).to_frame().transpose()
    header.write_csv(sink, include_header=False)
    inert = (
        _inert(text) if one.dtype in (pl.String, pl.Enum) else text
        for text, one in zip(columns, rows, strict=True)
    )
    pl.DataFrame([*inert]).write_csv(sink, include_header=False)


def _inert(texts: pl.Series) -> pl.Series:
    is_formula = (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return texts.zip_with(~is_formula, "'" + texts).alias(texts.name)
