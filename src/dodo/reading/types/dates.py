"""Parsers for dates, times, timestamps and durations."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from dodo.errors import InputError
from dodo.option_names import flag, for_caller, option
from dodo.reading.types.parser import ParsedColumn, Parser

_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
_MONTH_NAME = f"(?P<month_name>{'|'.join(_MONTHS)}|sept|{'|'.join(month[:3] for month in _MONTHS)})[.]?"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}[.]?"
_GAP = "[ \u00a0\u202f]"
_ZONE = "(?P<zone>z|(?:utc|gmt)?[-+][0-9]{2}(?::?[0-9]{2})?|utc|gmt)"
_HALF = "(?P<half>[ap])[.]?m[.]?"
_CLOCK = (
    "(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,18}))?)?"
    f"(?:{_GAP}*{_HALF})?(?:{_GAP}*{_ZONE}(?: utc)?)?"
)
_DIRECTIVES = {
    "Y": "(?P<year>[0-9]{4})",
    "y": "(?P<short_year>[0-9]{2})",
    "m": "(?P<month>[0-9]{1,2})",
    "d": "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?",
    "M": "(?P<minute>[0-9]{1,2})",
    "S": "(?P<second>[0-9]{1,2})",
    "f": "(?P<fraction>[0-9]{1,18})",
    "p": _HALF,
    "%": "%",
    **dict.fromkeys("HI", "(?P<hour>[0-9]{1,2})"),
    **dict.fromkeys("bB", _MONTH_NAME),
    **dict.fromkeys("aA", _WEEKDAY),
    **dict.fromkeys("zZ", _ZONE),
}
_MANY_TEXTS = 5000  # from this many, it pays to parse each distinct text only once
_FIRST_SHORT_YEAR = 1969  # as in strptime

# This matches what a person would take for a date, even if no one format fits.
LOOKS_DATED = re.compile(
    rf"(?i)[0-9]{{1,4}}([-/])[0-9]{{1,2}}\1[0-9]{{2,4}}\b|[0-9]{{1,2}}[.] ?[0-9]{{1,2}}[.] ?[0-9]{{4}}\b"
    rf"|[0-9]+:[0-9]{{2}}\b|(?=.*[0-9])(?:{_WEEKDAY},? )?[0-9]*[-. ]*{_MONTH_NAME}[-, 0-9]"
)


# Text in any usual format matches this, which is tried first since their own patterns are slow to compile.
MAY_BE_USUAL = re.compile(r"(?i)(?:\D*\d){3}|\d\d?\s*[ap]")

_HOURS_AND_MINUTES = "(?P<sign>[-+]?)(?P<hours>[0-9]{1,15}):(?P<minutes>[0-5][0-9])"
_SECONDS = "(?::(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,18}))?)"


class DateParser(Parser):
    """Reads one format, written as for strptime. Any time of day may follow a date."""

    def __init__(self, format: str | None, years_from: int = _FIRST_SHORT_YEAR) -> None:
        """Make a parser for a format, or for a time of day alone if `format` is None.

        `years_from` is the first of the hundred years that two digits can mean.
        """
        self.format = format
        self.years_from = years_from
        pattern = _CLOCK if format is None else _pattern_of(format)
        if format is not None and "<hour>" not in pattern:
            pattern = f"(?:{_WEEKDAY},?{_GAP}+)?{pattern}(?:(?:t|,?{_GAP}+(?:at )?){_CLOCK})?"
        self.pattern = f"(?i:{pattern})"

    def matches(self, sample: Sequence[str]) -> int:
        """Count the texts that match, first by punctuation and letters since the pattern is slow to compile."""
        marks = set(re.sub("%[-:]?.", "", self.format or "")) & set("-/.,:")
        sample = [text for text in sample if marks.issubset(text)]
        if "%b" in (self.format or "").replace("%%", ""):
            sample = [text for text in sample if any(map(str.isalpha, text))]
        return super().matches(sample) if sample else 0

    def parse(self, texts: pl.Series) -> ParsedColumn:
        if len(texts) < _MANY_TEXTS or 2 * len(distinct := texts.unique()) > len(texts):
            return self._parse_each(texts)
        parsed = self._parse_each(distinct)
        return replace(parsed, keys=parsed.keys.gather(texts.replace_strict(distinct, [*range(len(distinct))])))

    def _parse_each(self, texts: pl.Series) -> ParsedColumn:
        """Parse every text into a key that counts units of 10**-18 seconds from 1970, or from midnight."""
        parts = texts.str.extract_groups(f"^{self.pattern}$").struct.unnest()
        dated = not {"year", "short_year", "month", "month_name", "day"}.isdisjoint(parts.columns)

        def text(name: str) -> pl.Expr:
            return pl.col(name).str.to_lowercase() if name in parts.columns else pl.lit(None, pl.String)

        def number(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Int64) if name in parts.columns else pl.lit(None, pl.Int64)

        year = pl.coalesce(
            number("year"), (number("short_year") - self.years_from) % 100 + self.years_from, 2000
        )
        numbered = {month[:3]: index for index, month in enumerate(_MONTHS, 1)}
        named = text("month_name").str.head(3).replace_strict(numbered, default=None, return_dtype=pl.Int64)
        month, day = pl.coalesce(number("month"), named, 1), number("day").fill_null(1)
        days = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)

        hour, minute, second = (number(name).fill_null(0) for name in ("hour", "minute", "second"))
        half, zone = text("half"), text("zone")
        valid = (minute < 60) & (second < 60) & (hour * 3600 + minute + second <= 24 * 3600)
        valid &= half.is_null() | (hour <= 12)
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        offset = zone.str.replace_all("[^0-9]", "").str.pad_end(4, "0").cast(pl.Int64)
        ahead = ((offset // 100 * 60 + offset % 100) * (1 - 2 * zone.str.contains("-"))).fill_null(0)
        seconds = (((days if dated else 0) * 24 + hour) * 60 + minute - ahead) * 60 + second
        fraction = text("fraction").str.pad_end(18, "0").cast(pl.Int128).fill_null(0)

        # An instant and a time without an offset have no order, so the rarer kind does not fit.
        matched = pl.any_horizontal(pl.all().is_not_null())
        zoned = "zone" in parts.columns and 2 * parts["zone"].count() > texts.count()
        valid &= matched & (zone.is_not_null() == zoned)
        keys = parts.select(pl.when(valid).then(seconds.cast(pl.Int128) * 10**18 + fraction)).to_series()

        timed = "hour" in parts.columns and parts["hour"].count() > 0
        description = self.format or "time of day"
        if dated and timed and "%M" not in description:
            description += " and a time"
        if zoned:
            description += ", compared as instants"
        caveat = f"two-digit years are taken as {self.years_from} to {self.years_from + 99}"
        return ParsedColumn(
            "time" if not dated else "timestamp" if timed else "date",
            description,
            keys,
            None if self.format is None else ("date_format", self.format),
            caveat if "short_year" in parts.columns else None,
            exponent=-18,
            is_zoned=zoned,
        )


def _pattern_of(format: str) -> str:
    """Translate a strptime format into a regular expression with a named group for each part."""
    tokens = re.findall(
        r"%-?.|\s+|.", format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S").replace("%:z", "%z")
    )
    named = for_caller(library=option("date_format", format), command=f"{flag('date_format')} {format}")
    pattern = ""
    for token in tokens:
        if token[0] == "%" and token[-1] in _DIRECTIVES and len(token) > 1:
            pattern += _DIRECTIVES[token[-1]]
        elif token[0] == "%":
            known = " ".join(f"%{letter}" for letter in sorted(_DIRECTIVES, key=str.lower) if letter != "%")
            raise InputError(f"{named} has {token}, which is not one of {known}")
        else:
            pattern += f"{_GAP}+" if token.isspace() else re.escape(token)
    groups = re.findall(r"\?P<(\w+)>", pattern)
    if (
        not groups
        or len(set(groups)) < len(groups)
        or ("hour" not in groups and {"minute", "second", "fraction", "half", "zone"} & {*groups})
    ):
        raise InputError(f"{named} must name each part once, as in %d/%m/%Y (%m is the month, %M the minute)")
    # Numbers with nothing between them have their full width.
    return pattern.replace("{1,2}", "{2}") if re.search("%[YymdHIMS]%[YymdHIMS]", format) else pattern


USUAL_FORMATS = [
    *(format.replace("/", mark) for mark in "-/." for format in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y")),
    *(
        "%d/%m/%y",
        "%m/%d/%y",
        "%d-%m-%y",
        "%m-%d-%y",
        "%y-%m-%d",
        "%d. %m. %Y",
        "%Y-%m",
        "%m/%Y",
        "%Y%m%dT%H%M%S",
    ),
    *("%d %b %Y", "%d %b, %Y", "%d. %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%d-%b-%y", "%d %b %y"),
    *("%b %d, %Y", "%b %d %Y", "%b-%d-%Y", "%Y-%b-%d", "%Y %b %d", "%b %Y", "%b-%Y", "%a %b %d %H:%M:%S %Y"),
    *("%I %p", "%I%p"),
]
ISO_DATE_PARSERS = [DateParser(None), DateParser("%Y-%m-%d")]
USUAL_DATE_PARSERS = [DateParser(None), *map(DateParser, USUAL_FORMATS)]


class DurationParser(Parser):
    """Reads `H:MM` or `H:MM:SS`. `seconds` is the pattern of what follows the minutes."""

    def __init__(self, seconds: str, description: str) -> None:
        self.pattern, self._description = _HOURS_AND_MINUTES + seconds, description

    def parse(self, texts: pl.Series) -> ParsedColumn:
        parts = texts.str.extract_groups(f"^{self.pattern}$").struct.unnest()
        seconds = (parts["hours"].cast(pl.Int64) * 60 + parts["minutes"].cast(pl.Int64)) * 60
        keys, places = seconds, 0
        if "seconds" in parts.columns:
            keys = seconds + parts["seconds"].cast(pl.Int64).fill_null(0)
            if parts["fraction"].count():
                places, fraction = 18, parts["fraction"].str.pad_end(18, "0").cast(pl.Int128).fill_null(0)
                keys = keys.cast(pl.Int128) * pl.Series([10**places], dtype=pl.Int128) + fraction
        keys = keys * (1 - 2 * (parts["sign"] == "-").cast(pl.Int64))
        return ParsedColumn("duration", self._description, keys, exponent=-places)


# Beside 1:02:03, the text 59:30 may well be minutes and seconds, so only a declared duration may mix the two.
DURATIONS = [DurationParser(_SECONDS, "H:MM:SS"), DurationParser("", "H:MM")]
DECLARED_DURATIONS = DurationParser(f"{_SECONDS}?", "H:MM or H:MM:SS")
