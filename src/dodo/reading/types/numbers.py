"""This module parses numbers as people write them, and orders them exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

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


class NumberParser(Parser):
    """This parser reads numbers with one decimal mark, and any one unit sign `before` or `after` them."""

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
