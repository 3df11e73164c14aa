"""A column's *scale* says what its ranks stand for, so that it can be compared with another column."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import polars as pl


@dataclass(frozen=True, eq=False)
class Scale:
    """The exact values of a column that is not text. Dates, times and durations count seconds."""

    family: str  # two columns can be compared if this is equal
    bounds: tuple[Fraction, Fraction] | None  # the least and the greatest value
    steps: float | None  # how many values the bounds hold, for the types that have steps
    # The value of each rank, nulls aside, if reading was asked to keep them. See `exact_value`.
    keys: pl.Series | None
    exponent: int
    doubt: str | None  # if the column can be read as other values too, which those are and how to choose


def exact_value(key: int | float | str, exponent: int) -> Decimal:
    """Return the number that a key stands for.

    An integer counts units of `10**exponent`, a float means its shortest decimal form, and a text is a decimal.
    """
    return Decimal(f"{key}e{exponent}" if exponent else str(key))
