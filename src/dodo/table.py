"""A table as the searches see it: one matrix of dense ranks, and what is known about each column."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_CALENDAR_DAYS = 90_000_000
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Column:
    """How a column was read."""

    name: str
    type: str
    spelling: str  # how its values are written, or why it is text
    nulls: int
    distinct: int  # nulls aside
    least: str | None
    greatest: str | None


@dataclass(frozen=True, eq=False)
class Table:
    """A table that has been read and ranked, to be used any number of times. Get one from `read_table`."""

    name: str
    columns: tuple[Column, ...]
    # A row for each row, and read-only. Each column counts its values from 0, in their order.
    _ranks: NDArray[np.int32] = field(repr=False)
    # For each column, a value of each rank as the source has it; None where that was too much to keep.
    _values: tuple[pl.Series | None, ...] = field(repr=False)
    _settings: dict[str, Any] = field(repr=False)  # what a rules file needs to read a table like it
    _files: tuple[Path, ...] = field(repr=False)
    _arguments: tuple[str, ...] = field(repr=False)  # with which a command reads it; none for a frame

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self._ranks)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def _null_rank(self, position: int) -> int:
        """Of a column that has nulls."""
        return 0 if self._settings["null_order"] == "smallest" else self.columns[position].distinct

    def _value(self, position: int, rank: int) -> str | None:
        values = self._values[position]
        assert values is not None
        return value_text(values, rank)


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
    endless = (numbers.abs() > _CALENDAR_DAYS * float(per_day)).fill_null(False)
    texts = values.zip_with(~endless, values.clear(len(values))).cast(pl.String)
    return texts.set(endless & (numbers > 0), "infinity").set(endless & (numbers < 0), "-infinity")
