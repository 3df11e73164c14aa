"""A parser reads text in one format, such as numbers with a decimal comma, as values of one type."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class ParsedColumn:
    """A parsed column has a type, and a sort key for each of its values."""

    type: str
    description: str  # of the format; it becomes `Column.spelling`
    keys: pl.Series  # sort as the values do; null where a text does not fit
    option: tuple[str, str] | None = None  # the keyword and the value that ask for this format
    caveat: str | None = None  # an assumption that the user should be warned of
    # The rest says which values the keys stand for. Dates, times and durations count seconds.
    exponent: int = 0  # integer keys count units of 10**exponent
    decimals: pl.Series | None = None  # the numbers as plain text, where the keys give only their order
    is_zoned: bool = False
    source_type: pl.DataType | None = None  # if the keys are the source's own; those of a `Date` count days
    ambiguity: str | None = None  # a message, if another format gives other values in the same order


class Parser(ABC):
    """Each parser knows one format. Its `pattern` must suit the syntax of both Python and Polars."""

    pattern: str

    def matches(self, sample: Sequence[str]) -> int:
        """Return a quick upper bound on how many of these texts it can parse."""
        match = re.compile(self.pattern).fullmatch
        return sum(match(text) is not None for text in sample)

    @abstractmethod
    def parse(self, texts: pl.Series) -> ParsedColumn:
        """Return a sort key for each text, which is null where the text does not fit the format."""


class BooleanParser(Parser):
    """Reads pairs of words for false and true, in any letter case."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        self._values = {word: bool(truth) for pair in pairs for truth, word in enumerate(pair)}
        self.pattern = f"(?i:{'|'.join(self._values)})"

    def parse(self, texts: pl.Series) -> ParsedColumn:
        keys = texts.str.to_lowercase().replace_strict(self._values, default=None, return_dtype=pl.Boolean)
        return ParsedColumn("boolean", "in any letter case", keys)


BOOLEANS = BooleanParser(("false", "true"), ("no", "yes"))
DECLARED_BOOLEANS = BooleanParser(
    ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("0", "1"), ("off", "on")
)
