"""Interprets a long column a slice at a time, with the result that the whole would have given.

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
from dodo.reading.types.interpretation import ColumnInterpreter
from dodo.reading.types.numbers import decimal_keys
from dodo.reading.types.parser import ParsedColumn

_MOST_STARTS = 8


@dataclass(frozen=True)
class SlicedColumn:
    """A column whose slices were all read in the same way."""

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
    """Gathers the keys of each slice, until one is read in another way than the witnesses."""

    def __init__(self, interpreter: ColumnInterpreter, witnesses: pl.Series, settings: ReadSettings) -> None:
        self._interpreter, self._witnesses = interpreter, witnesses
        self._expected = self._interpret(witnesses.clear())[1]
        self._keys: list[pl.Series | None] = []
        self._decimals = Cells(CellKind.STRINGIFIED, settings.spill)

    def add(self, values: pl.Series) -> bool:
        """Keep the keys of the next slice, or return False if it is read in another way."""
        parsed, reading = self._interpret(values)
        if reading != self._expected:
            return False
        if parsed and parsed.type != "text":
            keys = parsed.keys.head(len(values))
            if parsed.decimals is None:
                self._keys.append(keys)
            else:  # the keys order only this slice
                decimals = parsed.decimals.head(len(values)).set(keys.is_null(), None)
                self._decimals.append(Chunk(decimals))
                self._keys.append(decimal_keys(decimals))
        return True

    def cause_in(self, values: pl.Series) -> pl.Series:
        """Return a short run of these values that is enough to change the reading."""
        while len(values) > 1:
            halves = values.head(len(values) // 2), values.slice(len(values) // 2)
            cause = next((half for half in halves if self._interpret(half)[1] != self._expected), None)
            if cause is None:
                break
            values = cause
        return values

    def result(self) -> SlicedColumn | None:
        """Join the slices into a column, or return None if its format is ambiguous or their keys do not join.

        If every slice failed with the same error, raise it.
        """
        parsed = _in_common_units(self._interpreter.interpret(self._witnesses))
        if parsed.type == "text":
            return SlicedColumn(None)
        keys = [part for part in self._keys if part is not None]
        # Two formats that order each slice alike may still order the whole differently.
        if parsed.ambiguity or len(keys) < len(self._keys):
            return None
        joined = pl.concat([part.alias("").to_frame() for part in keys], how="vertical_relaxed").to_series()
        whole = replace(parsed, keys=joined, decimals=None)
        return SlicedColumn(whole, None if parsed.decimals is None else self._decimals.gather)

    def _interpret(self, values: pl.Series) -> tuple[ParsedColumn | None, object]:
        """Interpret values followed by the witnesses, and leave no warning behind.

        Return the result, which is None if they are refused, and all that two slices must have in common.
        """
        interpreter = copy(self._interpreter)
        try:
            parsed = _in_common_units(interpreter.interpret(pl.concat([values, self._witnesses], rechunk=True)))
        except InputError:
            return None, None
        if parsed.type == "text":
            return parsed, parsed.type
        meaning = parsed.type, parsed.exponent, parsed.is_zoned, parsed.source_type, parsed.decimals is None
        warned = [warning.about for warning in interpreter.warnings]
        return parsed, (meaning, parsed.description, parsed.option, not parsed.ambiguity, warned)


def _in_common_units(parsed: ParsedColumn) -> ParsedColumn:
    """Turn short decimals, which each slice may count in another unit, into the floats that they equal."""
    if parsed.type != "number" or parsed.source_type is not None or not parsed.exponent:
        return parsed
    floats = pl.Series(parsed.keys.to_numpy() / 10**-parsed.exponent, nan_to_null=True)
    return replace(parsed, keys=floats, exponent=0)
