"""Parses numbers as people write them, and orders them exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import polars as pl

from dodo.reading.types.parser import ParsedColumn, Parser

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = "(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₴₦¢]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|kr|zł|Kč)"
_AFFIXES = re.compile(rf"[-+−–(]?[{_SPACES}]*({_CURRENCY})?.*?({_CURRENCY}|%)?[{_SPACES}]*[-)]?", re.DOTALL)
_EXACT_IN_A_FLOAT = 15  # digits

# This matches what a person would take for a number, even if no one format fits, but no version or label.
LOOKS_NUMERIC = re.compile(
    rf"(?:[-+−–] ?)?(?:{_CURRENCY} ?)?[0-9]+(?:[.,][0-9]{{3}})*(?:[.,][0-9]+)?(?: ?(?:{_CURRENCY}|%))?"
)

_DIGITS = 33  # which leave five digits of a 128-bit integer for the magnitude
_MAGNITUDES = 50_000  # on either side of 1

# A marker such as 000 is a code and not a number. Beside a decimal comma, 1.000 is not one.
_WITH_POINT = re.compile(r"-?(?:0|[1-9][0-9]*)(?:[.][0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")
_WITH_COMMA = re.compile(r"-?(?:0|[1-9][0-9]*)(?:,[0-9]+|[.](?![0-9]{3}$)[0-9]+)?")


class NumberParser(Parser):
    """Reads numbers with one decimal mark, and any one unit sign `before` or `after` them."""

    def __init__(self, decimal: str, before: str = "", after: str = "") -> None:
        self._decimal, self._affix = decimal, before or after
        self._mark, self._separator = (".", ",") if decimal == "point" else (",", ".")
        gaps, mark = f"[{self._separator}'’{_SPACES}]", f"[{self._mark}]"
        grouped = f"[1-9][0-9]{{0,2}}(?:{gaps}[0-9]{{3}})+"
        if decimal == "point":
            grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
        digits = f"(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]{{1,4}})?"
        before, after = (
            f"[{_SPACES}]*{re.escape(affix)}[{_SPACES}]*" if affix else "" for affix in (before, after)
        )
        amount = f"{before}{digits}{after}"
        gap = f"[{_SPACES}]*"
        sign = f"[-+−–]{gap}"
        self.pattern = (
            rf"(?:{sign})?{amount}|{before}{sign}{digits}{after}|{amount}{gap}-|\({gap}{amount}{gap}\)"
            rf"|{before}\({gap}{digits}{gap}\){after}|[-+−]?(?:(?i:inf|infinity)|∞)"
        )

    def parse(self, texts: pl.Series) -> ParsedColumn:
        plain = texts
        if (
            self._affix
            or self._decimal == "comma"
            or texts.cast(pl.Float64, strict=False).null_count() > texts.null_count()
        ):
            fits = texts.str.contains(f"^(?:{self.pattern})$")
            if (texts.str.contains(r"^\([0-9]+\)$") | ~fits).all():  # (1), (2) are labels and not debts
                fits &= texts.str.contains(r"\)$").not_()
            dropped = [self._separator, ")", "'", "’", *_SPACES, *([self._affix] if self._affix else [])]
            changes = dict.fromkeys(dropped, "") | {"(": "-", "−": "-", "–": "-", "∞": "inf", self._mark: "."}
            plain = texts.str.replace_many(changes).set(~fits.fill_null(False), None)
            if plain.str.ends_with("-").any():
                plain = plain.str.replace("^(.+)-$", "-$1")
        else:
            plain = texts.set(texts.str.contains("(?i)nan|e[-+]?[0-9]{5}").fill_null(False), None)
        whole = not plain.str.contains("[.eEnN]").any()
        details = ["digits" if whole else f"decimal {self._decimal}"]
        if texts.str.contains(f"[0-9][{self._separator}'’{_SPACES}][0-9]").any():
            details.append("thousands separators")
        if self._affix:
            details.append(f"sign {self._affix}")
        option = ("decimal", self._decimal) if texts.str.contains("[.,]").any() else None
        keys, are_values = _exact_keys(plain, whole)
        kind = "integer" if whole else "number"
        return ParsedColumn(kind, ", ".join(details), keys, option, decimals=None if are_values else plain)


def number_parsers(sample: Sequence[str], decimals: Sequence[str]) -> list[Parser]:
    """Return a parser for each decimal mark, with the currency or percent sign that most of the sample has."""
    affixes = Counter(
        match.groups("") for text in sample if len(text) < 80 and (match := _AFFIXES.fullmatch(text))
    )
    before, after = affixes.most_common(1)[0][0] if affixes else ("", "")
    return [NumberParser(decimal, before, "" if before else after) for decimal in decimals]


def _exact_keys(plain: pl.Series, whole: bool) -> tuple[pl.Series, bool]:
    """Return keys that sort as these plainly written numbers do, and whether they have every digit."""
    if whole and (integers := plain.cast(pl.Int128, strict=False)).null_count() == plain.null_count():
        return integers, True
    floats = plain.cast(pl.Float64, strict=False)
    if not plain.str.contains(
        f"[eE][-+]?[0-9]{{3}}|[0-9.]{{{_EXACT_IN_A_FLOAT + 2}}}|[0-9]{{{_EXACT_IN_A_FLOAT + 1}}}"
    ).any():
        return floats, True
    # Rounding never swaps two numbers, so only those that round alike need comparing as decimals.
    numbers = pl.DataFrame({"text": plain, "float": floats})
    tied = numbers.drop_nulls().unique().filter(pl.col("float").is_duplicated())["text"]
    if tied.is_empty():
        return floats, False
    exact = [Decimal(text) for text in tied]
    rank_of = {value: rank for rank, value in enumerate(sorted(set(exact)))}
    within = plain.replace_strict(tied, [rank_of[value] for value in exact], default=0, return_dtype=pl.Int64)
    return floats.rank("dense").cast(pl.Int64) * len(rank_of) + within, False


def decimal_keys(plain: pl.Series) -> pl.Series | None:
    """Return integers that sort as these plainly written numbers do, or None if one has too many digits.

    A key is the number's magnitude followed by its significant digits, with the number's sign.
    """
    unsigned, power = plain.str.strip_chars_start("+-"), pl.zeros(len(plain), pl.Int64, eager=True)
    is_infinite = pl.repeat(False, len(plain), eager=True)
    if unsigned.str.contains("[eEiI]").any():
        unsigned = unsigned.str.to_lowercase()
        is_infinite = unsigned.str.starts_with("i").fill_null(False)
        unsigned, powers = unsigned.set(is_infinite, "1").str.split_exact("e", 1).struct.unnest()
        power = powers.cast(pl.Int64).fill_null(0)
    length = unsigned.str.len_bytes().cast(pl.Int64)
    places = (length - unsigned.str.find(".", literal=True) - 1).fill_null(0)
    digits = unsigned.str.replace(".", "", literal=True).str.strip_chars_start("0")
    magnitude = digits.str.len_bytes().cast(pl.Int64) - places + power
    digits = digits.str.strip_chars_end("0")
    if (digits.str.len_bytes() > _DIGITS).any() or (magnitude.abs() >= _MAGNITUDES).any():
        return None
    unit = pl.Series([10**_DIGITS], dtype=pl.Int128)
    keys = (magnitude.set(is_infinite, _MAGNITUDES) + _MAGNITUDES).cast(pl.Int128) * unit
    keys += digits.str.pad_end(_DIGITS, "0").cast(pl.Int128)
    sign = (digits != "").cast(pl.Int64) * (1 - 2 * plain.str.starts_with("-").cast(pl.Int64))
    return keys * sign.cast(pl.Int128)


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
