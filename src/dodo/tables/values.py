"""Turns typed values into text, for the reports that show them."""

import numpy as np
import polars as pl

from dodo.notation.names import json_text, printable

_LONGEST_SHOWN = 32  # characters
CALENDAR_DAYS = 90_000_000
END_OF_DAY = 86_400 * 10**9 - 1  # the nanosecond that stands for 24:00:00, which Polars does not have
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def shown_value(value: str | None, is_text: bool = False) -> str:
    """Write a value for a terminal: shortened, and in quotes if it is text."""
    if value is None:
        return "null"
    short = value if len(value) <= _LONGEST_SHOWN else value[: _LONGEST_SHOWN - 3] + "..."
    return json_text(short) if is_text else printable(short.strip())


def value_text(values: pl.Series, index: int) -> str | None:
    text: str | None = as_text(values.slice(index, 1))[0]
    return text


def as_text(values: pl.Series) -> pl.Series:
    """Return the values as text, in which values that differ stay different."""
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype == pl.Time:
        is_end = (values.to_physical() == END_OF_DAY).fill_null(False)
        return values.dt.to_string("%H:%M:%S%.f").set(is_end, "24:00:00")
    if values.dtype not in (pl.Date, pl.Datetime):
        return values.cast(pl.String)
    unit = values.dtype.time_unit if isinstance(values.dtype, pl.Datetime) else "D"
    numbers, per_day = values.to_physical(), 1 if unit == "D" else 86_400 * _PER_SECOND[unit]
    is_far = (numbers.cast(pl.Float64).abs() > CALENDAR_DAYS * float(per_day)).fill_null(False)
    texts = values.zip_with(~is_far, values.clear(len(values))).cast(pl.String)
    if not is_far.any():
        return texts
    # Polars' calendar ends before its types do, and databases take their extremes for infinity.
    far = numbers.filter(is_far).to_numpy()
    greatest = np.iinfo(far.dtype).max
    written = np.datetime_as_string(far.astype(f"datetime64[{unit}]"))
    written = np.where(far == greatest, "infinity", np.where(far <= -greatest, "-infinity", written))
    return texts.scatter(is_far.arg_true(), pl.Series(written).str.replace("T", " "))
