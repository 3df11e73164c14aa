"""Rows go back to a caller in the kind of frame that the caller gave."""

import sys
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dodo.checks.verdicts import free_name


def is_frame(source: Any) -> bool:
    """Say whether `without_rows` takes a source."""
    return _is_pandas(source) or isinstance(source, pl.DataFrame | pl.LazyFrame | pa.Table | pa.RecordBatch)


def without_rows(frame: Any, numbers: NDArray[Any]) -> Any:
    """Return a frame less the rows with these numbers, which count from 1."""
    if isinstance(frame, pl.LazyFrame):
        return without_rows(frame.collect(), numbers).lazy()
    is_kept = np.ones(len(frame), bool)
    is_kept[numbers - 1] = False
    return frame.iloc[is_kept] if _is_pandas(frame) else frame.filter(is_kept)


def violating_rows_like(source: Any, found: pl.DataFrame) -> Any:
    """Return the violating rows, and if the source is a pandas frame take them from that, with its index."""
    if not _is_pandas(source):
        return found
    pandas, own = sys.modules["pandas"], source.iloc[found["row"].to_numpy() - 1].copy()
    own = own.rename(columns={name: free_name(name, [*own.columns]) for name in found.columns[:3]})
    for place, kind in enumerate(("str", "int64", "Int64")):
        own.insert(place, found.columns[place], pandas.array(found.to_series(place).to_list(), kind))
    if not source.index.is_unique:  # dropping by these labels would drop good rows too, so it must fail
        own.index = [f"{label} (labels repeat, so use good_rows())" for label in own.index]
    return own


def _is_pandas(source: Any) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)
