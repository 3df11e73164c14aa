"""Works out the scale of a column: what its sort keys stand for."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.reading.types.parser import ParsedColumn
from dodo.tables.column_types import family_of
from dodo.tables.scale import Scale, exact_value
from dodo.tables.values import CALENDAR_DAYS

_DAY = 86_400  # seconds
_STEPS = [*map(Fraction, (_DAY, 3600, 60, 1)), *(Fraction(1, 10**digits) for digits in (3, 6, 9))]
_ENDLESS = 10**19  # seconds, which no date or timestamp reaches
_SAMPLE, _SLICE = 1000, 1 << 18  # values
_MOST_STEPS = Fraction(10**300)  # which a float still holds


def scale_of(
    parsed: ParsedColumn,
    ends: NDArray[Any],
    examples: NDArray[Any] | None,
    decimals_at: Callable[[NDArray[Any]], pl.Series] | None = None,
) -> Scale:
    """Return the scale of a column that is neither text nor empty.

    `ends` has the value indices of its least and its greatest value. `examples` has one for each rank but
    null's, or is None if the keys are not to be kept. `decimals_at` stands in for `parsed.decimals`.
    """
    keys_at = decimals_at or (parsed.keys if parsed.decimals is None else parsed.decimals).gather
    family = family_of(parsed.type, parsed.is_zoned)
    if isinstance(parsed.source_type, pl.Enum):
        family += f" of {parsed.source_type.categories.to_list()}"
    least, greatest = (
        exact_value(key, parsed.exponent) for key in _exact_keys(parsed, keys_at(ends)).to_list()
    )
    is_endless = _is_calendar(parsed) and _ENDLESS in (least.copy_abs(), greatest.copy_abs())
    bounds = steps = None
    if parsed.type not in ("boolean", "category") and least.is_finite() and greatest.is_finite():
        bounds = None if is_endless else (Fraction(least), Fraction(greatest))
    if bounds and (step := _step(parsed)):
        steps = float(min((bounds[1] - bounds[0]) / step + 1, _MOST_STEPS))
    keys = None if examples is None else _exact_keys(parsed, keys_at(examples))
    return Scale(family, bounds, steps, keys, parsed.exponent, parsed.ambiguity)


def _exact_keys(parsed: ParsedColumn, keys: pl.Series) -> pl.Series:
    """Return some of the column's keys or decimals, which ascend, in a form that `exact_value` reads."""
    keys = keys.alias("")
    source = parsed.source_type
    if keys.dtype == pl.Boolean:
        return keys.cast(pl.Int8)
    if source is not None and source.is_float() and source != pl.Float64:
        return keys.cast(source).cast(pl.String).cast(pl.Float64)  # a narrow 0.1 means 0.1 too
    if source == pl.Date:
        keys = keys.cast(pl.Int64) * _DAY
    if _is_calendar(parsed):
        # Databases write an infinite date as the extreme of its type, which differs from type to type.
        second = 10**-parsed.exponent
        for place, sign in ((0, -1), (len(keys) - 1, 1)):
            if sign * keys[place] > CALENDAR_DAYS * _DAY * second:
                endless = pl.Series([sign * _ENDLESS * second], dtype=pl.Int128)
                keys = endless.new_from_index(0, len(keys)).zip_with(keys == keys[place], keys.cast(pl.Int128))
    return keys


def _is_calendar(parsed: ParsedColumn) -> bool:
    return parsed.source_type is not None and parsed.type in ("date", "timestamp")


def _step(parsed: ParsedColumn) -> Fraction | None:
    """Return the distance between neighbours among the values that the column could have."""
    if parsed.type != "timestamp":
        return {"integer": Fraction(1), "date": Fraction(_DAY)}.get(parsed.type)
    keys = parsed.keys
    sample = keys.gather(np.arange(0, len(keys), len(keys) // _SAMPLE + 1))
    slices = [keys.slice(start, _SLICE) for start in range(0, len(keys), _SLICE)]
    for step in _STEPS:
        units = pl.Series([int(step * 10**-parsed.exponent)], dtype=keys.dtype)
        if units[0] == 1 or all((some % units == 0).all() for some in (sample, *slices)):
            return step
    return None
