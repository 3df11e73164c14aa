"""This module interprets a long column a slice at a time, with the result that the whole would have given.

Every slice is interpreted together with the same *witnesses*, which are at first a sample of the column. If a
slice is read otherwise than the witnesses alone, the values that cause this join them, and the work starts
again. At the end one format is known to fit every value, and the witnesses rule out the others.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.types.decimal_keys import decimal_keys
from dodo.reading.types.interpretation import ColumnInterpreter
from dodo.reading.types.parser import ParsedColumn

_MOST_STARTS = 8


@dataclass(frozen=True)
class SlicedColumn:
    """This is a column on whose reading all the slices agree."""

    parsed: ParsedColumn | None  # None for text, whose keys are too large to hold
    decimals_at: Callable[[NDArray[Any]], pl.Series] | None = None  # stands in for `parsed.decimals`


def interpret_in_slices(
    cells: Cells, interpreter: ColumnInterpreter, witnesses: pl.Series, settings: ReadSettings
) -> SlicedColumn | None:
    """Return the column's type and keys, or None if only the whole column can settle them."""
    for _ in range(_MOST_STARTS):
        if witnesses.dtype == pl.String and interpreter.proves_text(witnesses):
            return SlicedColumn(None)
        trial = _Trial(interpreter, witnesses, settings)
        for _, values in cells.value_slices():
            settings.budget.require_time()
            if not trial.add(values):
                witnesses = pl.concat([witnesses, trial.cause_in(values)], rechunk=True)
                break
        else:
            return trial.result()
    return None


class _Trial:
    """A trial gathers the keys of slices for as long as they are read as the witnesses are."""

    def __init__(self, interpreter: ColumnInterpreter, witnesses: pl.Series, settings: ReadSettings) -> None:
        self._interpreter, self._witnesses = interpreter, witnesses
        self._expected = _reading(self._interpret(witnesses.clear()))
        self._keys: list[pl.Series | None] = []
        self._decimals = Cells(CellKind.STRINGIFIED, settings.spill)
        self._exponents: set[int] = set()

    def add(self, values: pl.Series) -> bool:
        """Keep the keys of the next slice, or return False if it is read in another way."""
        parsed = self._interpret(values)
        if _reading(parsed) != self._expected:
            return False
        if parsed and parsed.type != "text":
            keys, exponent = parsed.keys.head(len(values)), parsed.exponent
            if parsed.decimals is not None:
                self._decimals.append(Chunk(decimals := parsed.decimals.head(len(values))))
                self._keys.append(decimal_keys(decimals))
            elif parsed.type == "number" and parsed.source_type is None and exponent:
                # Each slice may count in another unit. These numbers are short enough for floats.
                self._keys.append(pl.Series(keys.to_numpy() / 10**-exponent, nan_to_null=True))
                exponent = 0
            else:
                self._keys.append(keys)
            self._exponents.add(exponent)
        return True

    def cause_in(self, values: pl.Series) -> pl.Series:
        """Return a short run of these values that is enough to change the reading."""
        while len(values) > 1:
            halves = values.head(len(values) // 2), values.slice(len(values) // 2)
            cause = next((half for half in halves if _reading(self._interpret(half)) != self._expected), None)
            if cause is None:
                break
            values = cause
        return values

    def result(self) -> SlicedColumn | None:
        """Return the column once every slice has been added. An error that all of them share is raised."""
        parsed = self._interpreter.interpret(self._witnesses)
        if parsed.type == "text":
            return SlicedColumn(None)
        keys = [part for part in self._keys if part is not None]
        # Two formats that order each slice alike may still order the whole differently.
        if parsed.doubt or len(keys) < len(self._keys) or len(self._exponents) > 1:
            return None
        joined = pl.concat([part.alias("").to_frame() for part in keys], how="vertical_relaxed").to_series()
        whole = replace(parsed, keys=joined, exponent=self._exponents.pop(), decimals=None)
        return SlicedColumn(whole, None if parsed.decimals is None else self._decimals.gather)

    def _interpret(self, values: pl.Series) -> ParsedColumn | None:
        """Interpret values followed by the witnesses, and leave no warning. Return None if they are refused."""
        try:
            return copy(self._interpreter).interpret(pl.concat([values, self._witnesses], rechunk=True))
        except InputError:
            return None


def _reading(parsed: ParsedColumn | None) -> object:
    """Return all that two slices must have in common."""
    if parsed is None:
        return None
    is_exact = parsed.decimals is None
    return parsed.type, parsed.description, parsed.option, parsed.is_zoned, bool(parsed.doubt), is_exact
