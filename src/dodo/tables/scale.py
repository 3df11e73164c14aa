"""A column's *scale* holds the exact values that its ranks stand for.

The values can be given a type of Polars, but never one that would change any of them.
"""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Literal, cast

import numpy as np
import polars as pl
import pyarrow as pa

_SHORT = 10**15  # any decimal with fewer units than this is the shortest form of its float
_EXACT_POWERS = 22  # a float holds the powers of ten up to this one
_FEW_PLACES = 12  # after the point; numbers with more are the prints of floats
_DECIMAL_DIGITS = 38  # the most that Arrow's and DuckDB's decimals have


@dataclass(frozen=True, eq=False)
class Scale:
    """The exact values of a column that is not text. Dates, times and durations count seconds."""

    family: str  # two columns can be compared if this is equal
    bounds: tuple[Fraction, Fraction] | None  # the least and the greatest value
    steps: float | None  # how many values the bounds hold, for the types that have steps
    # The value of each rank, nulls aside, if reading was asked to keep them. See `exact_value`.
    keys: pl.Series | None
    exponent: int
    ambiguity: str | None  # if the column can be read as other values too, which those are and how to choose


def exact_value(key: int | float | str, exponent: int) -> Decimal:
    """Return the number that a key stands for.

    An integer counts units of `10**exponent`, a float means its shortest decimal form, and a text is a decimal.
    """
    return Decimal(f"{key}e{exponent}" if exponent else str(key))


def typed_values(scale: Scale, kind: str) -> pl.Series | None:
    """Return the values of a column, nulls aside, in a type of at most 64 bits, or None if they do not fit."""
    keys, exponent = scale.keys, scale.exponent
    assert keys is not None
    if kind == "boolean":
        return keys.cast(pl.Boolean)
    if kind == "integer" or (kind == "number" and keys.dtype.is_integer() and not exponent):
        return _as_int64(keys)
    if kind == "number":
        floats = nearest_floats(keys, exponent)
        return floats if is_short(keys) or _are_prints_of(scale, floats) else None
    micros = _in_units(scale, -6)
    unit: Literal["us", "ns"] = "ns" if micros is None else "us"
    counts = _in_units(scale, -9) if micros is None else micros
    if counts is None:
        return None
    if kind == "time":
        return (counts * (1000 if unit == "us" else 1) % (86_400 * 10**9)).cast(pl.Time)
    if kind == "duration":
        return counts.cast(pl.Duration(unit))
    times = counts.cast(pl.Datetime(unit, "UTC" if scale.family == "instant" else None))
    return times.dt.date() if kind == "date" else times


def short_decimals(scale: Scale) -> pl.Series | None:
    """Return numbers as decimals, nulls aside, if they have so few places that products of them stay exact."""
    assert scale.keys is not None
    if scale.bounds is None:  # an infinity
        return None
    floats = nearest_floats(scale.keys, scale.exponent).to_numpy()
    for places in range(_FEW_PLACES + 1):
        units = np.round(floats * 10.0**places)
        if not (units / 10.0**places == floats).all():
            continue
        if is_short(scale.keys) and (np.abs(units) < _SHORT).all():
            whole = pl.Series(units.astype(np.int64)).to_arrow().cast(pa.decimal128(_DECIMAL_DIGITS, 0))
            return pl.Series(whole.view(pa.decimal128(_DECIMAL_DIGITS, places)))
        exact = decimal_values(scale)
        return exact if exact is not None and cast(pl.Decimal, exact.dtype).scale <= _FEW_PLACES else None
    return None


def decimal_values(scale: Scale) -> pl.Series | None:
    """Return the numbers of a column, nulls aside, as decimals, or None if they have too many digits."""
    assert scale.keys is not None
    if scale.bounds is None:  # an infinity
        return None
    numbers = [exact_value(key, scale.exponent) for key in scale.keys]
    places = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    if max(numbers[0].adjusted(), numbers[-1].adjusted(), -1) + 1 + places > _DECIMAL_DIGITS:
        return None
    return pl.Series([f"{number:f}" for number in numbers]).cast(pl.Decimal(_DECIMAL_DIGITS, places))


def with_nulls_of(values: pl.Series, typed: pl.Series) -> pl.Series:
    """Return the typed values with a null wherever `values` has one."""
    return typed.gather((values.is_not_null().cum_sum() - 1).set(values.is_null(), None))


def _as_int64(keys: pl.Series) -> pl.Series | None:
    narrow = keys.cast(pl.Int64, strict=False)
    return None if narrow.null_count() else narrow


def _in_units(scale: Scale, exponent: int) -> pl.Series | None:
    """Return times as whole numbers of `10**exponent` seconds, if that is what they are."""
    assert scale.keys is not None
    keys = scale.keys.cast(pl.Int128)
    factor = pl.Series([10 ** abs(scale.exponent - exponent)], dtype=pl.Int128)
    if scale.exponent >= exponent:
        return _as_int64(keys * factor)
    return _as_int64(keys // factor) if (keys % factor == 0).all() else None


def _are_prints_of(scale: Scale, floats: pl.Series) -> bool:
    """Say whether the numbers are what a program prints for distinct floats, with however many digits."""
    assert scale.keys is not None
    if floats.n_unique() < len(floats):
        return False
    differs = floats.cast(pl.String) != scale.keys.cast(pl.String)
    for key, number in zip(scale.keys.filter(differs), floats.filter(differs), strict=True):
        exact = exact_value(key, scale.exponent)
        digits = len("".join(map(str, exact.as_tuple().digits)).rstrip("0"))
        if exact not in (Decimal(repr(number)), Decimal(f"{number:.{max(digits - 1, 0)}e}")):
            return False
    return True


def nearest_floats(keys: pl.Series, exponent: int) -> pl.Series:
    """Return the float that is nearest to the number that each key stands for."""
    if not keys.dtype.is_integer():
        return keys.cast(pl.Float64)
    if is_short(keys) and -exponent <= _EXACT_POWERS:
        # NumPy divides, and so rounds once. Polars may multiply by the inverse.
        return pl.Series(keys.cast(pl.Float64).to_numpy() / float(10**-exponent))
    return (keys.cast(pl.String) + f"e{exponent}").cast(pl.Float64)


def is_short(keys: pl.Series) -> bool:
    """Say whether each key is known to equal the shortest decimal form of its nearest float."""
    return keys.dtype.is_float() or (keys.dtype.is_integer() and magnitude(keys) < _SHORT)


def magnitude(keys: pl.Series) -> int:
    """Return the greatest absolute value among ascending integers."""
    return max(abs(cast(int, keys[0])), abs(cast(int, keys[-1]))) if len(keys) else 0
