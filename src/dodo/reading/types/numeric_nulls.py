"""In a column of numbers, a null marker that is a number matches however the cells spell it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import polars as pl

from dodo.reading.types.parser import ParsedColumn

# A marker such as 000 is a code and not a number. Beside a decimal comma, 1.000 is not one.
_WITH_POINT = re.compile(r"-?(?:0|[1-9][0-9]*)(?:[.][0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")
_WITH_COMMA = re.compile(r"-?(?:0|[1-9][0-9]*)(?:,[0-9]+|[.](?![0-9]{3}$)[0-9]+)?")


def without_marked_numbers(parsed: ParsedColumn, markers: Sequence[str]) -> ParsedColumn:
    """Return the column with null for each number that equals a marker, as -999.0 does -999."""
    spelling = _WITH_COMMA if parsed.option == ("decimal", "comma") else _WITH_POINT
    numbers = [Decimal(marker.replace(",", ".")) for marker in markers if spelling.fullmatch(marker)]
    if not numbers or parsed.type not in ("integer", "number"):
        return parsed
    keys = parsed.keys
    if (texts := parsed.decimals) is not None:
        near = texts.filter(texts.cast(pl.Float64).is_in([*map(float, numbers)])).unique()
        marked = texts.is_in([text for text in near if Decimal(text) in numbers])
    elif keys.dtype.is_float():
        marked = keys.is_in([float(number) for number in numbers if Decimal(repr(float(number))) == number])
    else:
        units = (Fraction(number) / Fraction(10) ** parsed.exponent for number in numbers)
        whole = pl.Series([str(unit) for unit in units if unit.denominator == 1], dtype=pl.String)
        marked = keys.is_in(whole.cast(keys.dtype, strict=False).implode())
    marked = marked.fill_null(False)
    keys = keys.zip_with(~marked, keys.clear(len(keys)))
    return replace(parsed, keys=keys, decimals=None if texts is None else texts.set(marked, None))
