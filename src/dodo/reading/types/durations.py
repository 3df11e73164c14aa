"""This module parses durations that are written like a clock, but with any number of hours."""

import polars as pl

from dodo.reading.types.parser import ParsedColumn, Parser

_HOURS_AND_MINUTES = "(?P<sign>[-+]?)(?P<hours>[0-9]{1,15}):(?P<minutes>[0-5][0-9])"
_SECONDS = "(?::(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,18}))?)"


class DurationParser(Parser):
    """This parser reads `H:MM` or `H:MM:SS`. `seconds` is the pattern of what follows the minutes."""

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
