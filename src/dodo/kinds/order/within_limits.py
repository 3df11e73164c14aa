"""Under `within`, a value may fall a little below an earlier one. These are the limits, in ranks."""

from bisect import bisect_right
from decimal import MAX_PREC, Context, Decimal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.kinds.order.sides import Sides
from dodo.tables.ranked import RankedTable
from dodo.tables.scale import exact_value, nearest_floats

_EXACT = Context(prec=MAX_PREC)
_ROUNDING = 1e-15  # times a float, which is more than its error after two steps
_SHORT, _MOST_PLACES = 10**15, 9  # a decimal with fewer units than this is the shortest form of its float


class WithinLimits:
    """The values of the right side of a rule with `within`, by their keys from `RowKeys.of_item`."""

    def __init__(self, table: RankedTable, rule: Sides) -> None:
        (item,) = rule.right
        position = table.positions[str(item.column)]
        column, scale = table.columns[position], table.scales[position]
        assert rule.within
        keys = pl.Series(dtype=pl.Int64) if scale is None or scale.keys is None else scale.keys
        self._keys, self._sign = (keys.reverse(), -1) if item.descending else (keys, 1)
        self._exponent, self._amount = scale.exponent if scale else 0, rule.within.size
        self._floats = self._sign * nearest_floats(self._keys, self._exponent).to_numpy()
        has_nulls_first = item.has_nulls_first(table.settings.null_order)
        self._first = int(has_nulls_first if column.nulls else item.descending)  # the key of the first value

    def ceilings(self) -> NDArray[np.int64]:
        """Return, for each key, the greatest key that an earlier row may have without breaking `within`."""
        ceilings = np.arange(len(self._keys) + 1)
        if len(self._keys):
            ceilings[self._first :][: len(self._keys)] = self._first + self._reach() - 1
        return ceilings

    def largest_step(self, highs: NDArray[np.int64], lows: NDArray[np.int64]) -> tuple[int, Decimal] | None:
        """Return the index of the pair of keys whose values are furthest apart, and that distance."""
        highs, lows = highs - self._first, lows - self._first
        pairs = np.flatnonzero((lows >= 0) & (highs > lows) & (highs < len(self._keys)))  # without nulls
        if not len(pairs):
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            index = int(pairs[np.argmax(self._floats[highs[pairs]] - self._floats[lows[pairs]])])
        return index, _EXACT.subtract(self._value(highs[index]), self._value(lows[index]))

    def _reach(self) -> NDArray[np.int64]:
        """Count, for each value, the values that are at most the amount above it."""
        if (whole := self._as_integers()) is not None:
            units, exponent = whole
            amount = min(int(_EXACT.scaleb(self._amount, -exponent)), int(units[-1] - units[0]))
            return np.searchsorted(units, units + amount, "right")
        # Floats decide, except where a value lies so near the limit that their rounding could matter.
        with np.errstate(over="ignore", invalid="ignore"):
            limits = self._floats + float(self._amount)
            margins = _ROUNDING * (np.abs(self._floats) + float(self._amount)) + 1e-300
            is_finite = np.isfinite(limits + margins)
            reach = np.where(is_finite, np.searchsorted(self._floats, limits - margins), 0)
            most = np.where(is_finite, np.searchsorted(self._floats, limits + margins, "right"), len(limits))
        for index in np.flatnonzero(reach < most).tolist():
            limit = _EXACT.add(self._value(index), self._amount)
            reach[index] = bisect_right(range(len(limits)), limit, reach[index], most[index], key=self._value)
        return reach

    def _as_integers(self) -> tuple[NDArray[np.int64], int] | None:
        """Return the values as 64-bit counts of a power of ten, with its exponent, where that is exact."""
        for places in range(_MOST_PLACES + 1):
            if not (np.abs(self._floats) < (1 << 61) / 10**places).all():
                return None
            if self._keys.dtype.is_float():
                units = np.round(self._floats * 10**places)
                if (units / 10**places == self._floats).all() and (np.abs(units) < _SHORT).all():
                    return units.astype(np.int64), -places
            elif self._keys.dtype.is_integer() and places <= -self._exponent:
                keys = self._keys.cast(pl.Int128)
                unit = pl.Series([10 ** (-self._exponent - places)], dtype=pl.Int128)
                if (keys % unit == 0).all():
                    return self._sign * (keys // unit).cast(pl.Int64).to_numpy(), -places
        return None

    def _value(self, index: int) -> Decimal:
        return _EXACT.multiply(self._sign, exact_value(self._keys[int(index)], self._exponent))
