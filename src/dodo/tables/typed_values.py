"""The values that were parsed from text are given a type here, but never one that would change any of them."""

from decimal import Decimal
from typing import Literal

import polars as pl

from dodo.tables.joint_order import is_short, nearest_floats
from dodo.tables.scale import Scale, exact_value

_DECIMAL_DIGITS = 38  # the most that Arrow's and DuckDB's decimals have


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
