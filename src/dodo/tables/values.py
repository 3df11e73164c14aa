"""Values are turned into text here, for the reports that show them."""

import polars as pl

CALENDAR_DAYS = 90_000_000
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def value_text(values: pl.Series, index: int) -> str | None:
    text: str | None = as_text(values.slice(index, 1))[0]
    return text


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype not in (pl.Date, pl.Datetime):
        return values.cast(pl.String)
    # Databases have an infinite date, which no calendar prints.
    numbers = values.to_physical().cast(pl.Float64)
    per_day = 1 if values.dtype == pl.Date else 86_400 * _PER_SECOND[values.dtype.time_unit]  # type: ignore[attr-defined]
    endless = (numbers.abs() > CALENDAR_DAYS * float(per_day)).fill_null(False)
    texts = values.zip_with(~endless, values.clear(len(values))).cast(pl.String)
    return texts.set(endless & (numbers > 0), "infinity").set(endless & (numbers < 0), "-infinity")
