"""A spelling is one way to read text as values. Its patterns must suit both Python's and Polars' syntax."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Reading:
    type: str
    description: str
    keys: pl.Series  # sort as the values do; null where a text does not fit
    option: tuple[str, str] | None = None  # the flag and the value that ask for this reading
    caution: str | None = None


class Spelling(ABC):
    pattern: str

    def matches(self, sample: Sequence[str]) -> int:
        """A quick upper bound on how many of these it reads."""
        match = re.compile(self.pattern).fullmatch
        return sum(match(text) is not None for text in sample)

    @abstractmethod
    def read(self, texts: pl.Series) -> Reading: ...


class Booleans(Spelling):
    def __init__(self, *pairs: tuple[str, str]) -> None:
        self._values = {word: bool(truth) for pair in pairs for truth, word in enumerate(pair)}
        self.pattern = f"(?i:{'|'.join(self._values)})"

    def read(self, texts: pl.Series) -> Reading:
        keys = texts.str.to_lowercase().replace_strict(self._values, default=None, return_dtype=pl.Boolean)
        return Reading("boolean", "in any letter case", keys)


BOOLEANS = Booleans(("false", "true"), ("no", "yes"))
DECLARED_BOOLEANS = Booleans(
    ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("0", "1"), ("off", "on")
)
