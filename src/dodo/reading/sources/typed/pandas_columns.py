"""Turns one pandas column into cells, whatever objects it holds."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import ReadSettings
from dodo.reading.sources.text.rows import dictionary_encode
from dodo.reading.sources.typed.typed_columns import from_arrow, from_categories, leave_out, unreadable
from dodo.resources.spill import SpillStore

_NUMBERS = (Integral, float, np.floating, Decimal)
_DURATIONS = (timedelta, np.timedelta64)


def from_pandas(name: str, column: Any, settings: ReadSettings) -> Cells | None:
    """Return the cells of a pandas column, or warn and return None if its values have no order."""
    if getattr(column.dtype, "ordered", False):
        codes = pl.Series(column.array.codes)
        return from_categories(name, [*column.dtype.categories], codes.set(codes < 0, None))
    if hasattr(column.array, "to_timestamp"):
        return from_arrow(name, _periods(column.array), settings)
    if (
        column.dtype == "category"
        and column.dtype.categories.dtype == object
        and not _suits_arrow(column.dtype.categories)
    ):
        column = column.astype(object)
    suits_arrow = column.dtype != object or _suits_arrow(column.dropna())
    if not suits_arrow:
        column = _with_pandas_times(name, column)
    if suits_arrow or column.dtype != object:
        # Arrow refuses sparse columns, integers beyond 64 bits, infinite decimals and lone surrogates.
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            # NaN stays among floats, to be counted.
            return from_arrow(name, pa.array(column, from_pandas=column.dtype.kind != "f"), settings)
    return _from_objects(name, column, settings)


def _periods(periods: Any) -> Any:
    """Return the start of each period, or its count from 1970 if a timestamp cannot hold every start."""
    known = ~periods.isna()
    with suppress(ValueError, OverflowError):
        starts = periods.to_timestamp()
        if (starts.to_period(periods.freq).asi8 == periods.asi8)[known].all():
            return pa.array(starts)
    return pa.array(periods.asi8, mask=~known)


def _with_pandas_times(name: str, column: Any) -> Any:
    """Give objects that are all durations, or all timestamps, a pandas type. Arrow would drop nanoseconds."""
    import pandas

    present = column.dropna()
    kinds = set(map(type, present))
    if kinds and all(issubclass(kind, _DURATIONS) for kind in kinds):
        try:
            return pandas.to_timedelta(column)
        except (ValueError, OverflowError) as error:
            raise unreadable(name, "durations", error, "give them as numbers") from None
    if kinds & {pandas.Timestamp, np.datetime64} and kinds <= {pandas.Timestamp, np.datetime64, datetime}:
        are_zoned = {getattr(value, "tzinfo", None) is not None for value in present}
        with suppress(ValueError, OverflowError):
            if len(are_zoned) == 1:
                return pandas.to_datetime(column, utc=are_zoned.pop(), cache=False)
    return column


def _suits_arrow(objects: Any) -> bool:
    """Say whether Arrow keeps all of these objects.

    It would force mixed ones into the type of the first, and drop nanoseconds and the offset of a time.
    """
    kinds = set(map(type, objects))
    if len(kinds) != 1:
        return not kinds
    if (kind := kinds.pop()) in (datetime, time):
        are_zoned = {value.tzinfo is not None for value in objects}
        return are_zoned == {False} or (are_zoned == {True} and kind is datetime)
    return not issubclass(kind, (datetime, time, np.datetime64, *_DURATIONS))


def _from_objects(name: str, column: Any, settings: ReadSettings) -> Cells | None:
    """Return the cells of objects as exact text, whose type is inferred unless all of them are strings."""
    cells = [None if missing else value for value, missing in zip(column, column.isna(), strict=True)]
    for value in cells:
        is_known = value is None or isinstance(value, (str, date, time, np.datetime64, *_NUMBERS))
        if not is_known or isinstance(value, _DURATIONS):
            leave_out(name, type(value).__name__)
            return None
    is_text = all(isinstance(value, str | None) for value in cells)
    # The decimal comma applies to the strings, so true numbers are written with one to match them.
    has_comma = not is_text and settings.decimals.get(name) == "comma"
    cell_kind = CellKind.TYPED if is_text else CellKind.UNTYPED if has_comma else CellKind.STRINGIFIED
    column_cells = Cells(cell_kind, SpillStore())
    column_cells.append(dictionary_encode([_object_text(value, has_comma) for value in cells]))
    return column_cells


def _object_text(value: Any, has_comma: bool) -> str | None:
    if value is None:
        return None
    # The shortest form of a large float could fall on the wrong side of an integer.
    text = f"{value:.1f}" if isinstance(value, float) and abs(value) >= 2**53 else str(value)
    return text.replace(".", ",") if has_comma and isinstance(value, _NUMBERS) else text
