"""One column as a source delivers it, not yet interpreted."""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.resources.spill import SpillStore

PIECE_ROWS = 1 << 16


class Origin(Enum):
    TEXT = "text whose type must be worked out"
    PRINTED = "the same, where a program printed the numbers, with a decimal point"
    JSON_STRINGS = "text that is no number, but may be a date, since JSON has none"
    TYPED = "values that keep their type"


class Piece(NamedTuple):
    """Some rows. The codes say which of the values each row has; without codes, each its own."""

    values: pl.Series
    codes: NDArray[Any] | None = None


class Cells:
    """A column in pieces, which wait on a shelf. A *place* counts through the values of all the pieces."""

    def __init__(self, origin: Origin, spill: SpillStore) -> None:
        self.origin, self._spill = origin, spill
        self._values: list[Callable[[], pl.Series]] = []
        self._codes: list[Callable[[], NDArray[Any] | None]] = []
        self._starts = [0]
        self.text_size = 0  # in memory; nothing for other types

    @classmethod
    def of(cls, origin: Origin, values: pl.Series) -> Self:
        """For values that are in memory anyway."""
        cells = cls(origin, SpillStore())
        for start in range(0, len(values), PIECE_ROWS):
            cells.append(Piece(values.slice(start, PIECE_ROWS)))
        return cells

    def append(self, piece: Piece) -> None:
        size = size_of(piece.values)
        self._values.append(self._spill.keep(piece.values, size))
        self._codes.append(self._spill.keep(piece.codes, 0 if piece.codes is None else piece.codes.nbytes))
        self._starts.append(self.places + len(piece.values))
        self.text_size += size * (piece.values.dtype == pl.String)

    def extend(self, other: Self) -> None:
        """Its pieces stay where they are."""
        self._values += other._values
        self._codes += other._codes
        self._starts += [self.places + start for start in other._starts[1:]]
        self.text_size += other.text_size

    @property
    def places(self) -> int:
        return self._starts[-1]

    def pieces(self) -> Iterator[Piece]:
        return (Piece(values(), codes()) for values, codes in zip(self._values, self._codes, strict=True))

    def placed_values(self) -> Iterator[tuple[int, pl.Series]]:
        """Of each piece, after its first place."""
        return ((start, values()) for start, values in zip(self._starts, self._values, strict=False))

    def at(self, places: NDArray[Any]) -> pl.Series:
        order = np.argsort(places)
        parts = np.split(places[order], np.searchsorted(places[order], self._starts[1:-1]))
        found = [
            compact(fetch().gather(part - start))
            for start, fetch, part in zip(self._starts, self._values, parts, strict=False)
            if len(part)
        ]
        return pl.concat(found).gather(np.argsort(order))

    def for_rows(self, of_place: NDArray[Any]) -> NDArray[Any]:
        """From an entry for each place to an entry for each row."""
        pieces = zip(np.split(of_place, self._starts[1:-1]), (codes() for codes in self._codes), strict=True)
        return np.concatenate([part if codes is None else part.take(codes) for part, codes in pieces])


def size_of(values: pl.Series) -> int:
    return int(values.estimated_size()) + 16 * len(values) * (values.dtype == pl.String)


def compact(values: pl.Series) -> pl.Series:
    """A few texts keep in memory all those that they were taken from, unless they are copied."""
    if values.dtype != pl.String:
        return values
    return pl.Series(values.to_arrow(compat_level=pl.CompatLevel.oldest()))
