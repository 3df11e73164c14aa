"""The search sees only ranks. Formulas and series need the values too, which they get here as floats."""

import math
import sys
from decimal import Decimal
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dodo.findings.roles import is_code, row_indices
from dodo.tables.column_types import NUMBERS
from dodo.tables.doubts import doubted_columns
from dodo.tables.ranked import Column, RankedTable
from dodo.tables.row_keys import Numbers
from dodo.tables.scale import Scale, nearest_floats

Floats = NDArray[np.float64]  # with NaN for null, and for an infinity

_MOST_QUANTITIES = 128  # the work on formulas grows with the cube of this
_MOST_PLACES, _FLOAT_DIGITS = 9, 6
_USUAL = 0.95  # of a column's values, so that a few with more decimals do not count
_SAMPLE = 4096  # values
_UNITS_IN_SPREAD = 10


class ColumnValues:
    """The values of a table's columns of numbers and times. Times count seconds."""

    def __init__(self, table: RankedTable) -> None:
        self.table = table
        self._by_rank: dict[int, Floats] = {}
        self._units: dict[int, Decimal] = {}
        unfit = {table.positions[name] for name in doubted_columns(table.doubts)} | row_indices(table)
        self.usable = [
            position
            for position, (column, scale) in enumerate(zip(table.columns, table.scales, strict=True))
            if position not in unfit and scale and _has_floats(column, scale)
        ]

    @cached_property
    def all_quantities(self) -> list[int]:
        """The columns with which it makes sense to calculate."""
        columns = self.table.columns
        return [one for one in self.usable if columns[one].type in NUMBERS and not is_code(columns[one])]

    @cached_property
    def quantities(self) -> list[int]:
        """Those of them that are searched: all, or in a very wide table the ones with the most values."""
        varied = sorted(self.all_quantities, key=lambda one: -self.table.columns[one].distinct)
        return sorted(varied[:_MOST_QUANTITIES])

    def by_rank(self, position: int) -> Floats:
        """Return the value of each rank of a column."""
        if position not in self._by_rank:
            table, scale = self.table, self.table.scales[position]
            assert scale and scale.keys is not None
            floats = nearest_floats(scale.keys, scale.exponent).to_numpy()
            floats = np.where(np.isinf(floats), np.nan, floats)
            has_nulls = table.columns[position].nulls
            self._by_rank[position] = (
                np.insert(floats, table.null_rank(position), np.nan) if has_nulls else floats
            )
        return self._by_rank[position]

    def at(self, position: int, rows: Numbers) -> Floats:
        """Return a column's values in some rows."""
        found: Floats = self.by_rank(position)[self.table.ranks[rows, position]]
        return found

    def unit(self, position: int) -> Decimal:
        """Return what a column's last printed digit is worth. Unrounded floats are trusted to six digits."""
        if position not in self._units:
            values = self._some(position)
            for places in range(_MOST_PLACES + 1):
                if np.isclose(values.round(places), values, rtol=1e-13, atol=0).mean() >= _USUAL:
                    break
            else:
                places = _FLOAT_DIGITS - math.ceil(math.log10(np.abs(values).max()))
            self._units[position] = Decimal(1).scaleb(-places)
        return self._units[position]

    def may_be_rounded(self, position: int) -> bool:
        """Say whether a column's values spread so far that missing by the last digit is still close."""
        return bool(self._some(position).std() >= _UNITS_IN_SPREAD * float(self.unit(position)))

    def _some(self, position: int) -> Floats:
        values = self.by_rank(position)
        some = values[:: 1 + len(values) // _SAMPLE]
        return some[~np.isnan(some)]


def _has_floats(column: Column, scale: Scale) -> bool:
    """Say whether a column has at least two known values that floats can hold, and a name that SQL can."""
    if scale.keys is None or scale.ambiguity or not column.name.isprintable():
        return False
    if scale.bounds is None:  # up to two of its values are infinities
        return column.distinct > 3
    return column.distinct > 1 and max(map(abs, scale.bounds)) < sys.float_info.max
