"""What every source delivers: named columns of cells, not yet interpreted."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.machine import size_text
from dodo.notation import name_list, require_columns
from dodo.reading.options import Settings

MOST_COLUMNS = 4096
MOST_ROWS = 1_000_000_000
LONGEST_ROW = 8 << 20  # bytes of text

log = logging.getLogger("dodo")


class Origin(Enum):
    TEXT = "text whose type must be worked out"
    PRINTED = "the same, where a program printed the numbers, with a decimal point"
    JSON_STRINGS = "text that is no number, but may be a date, since JSON has none"
    TYPED = "values that keep their type"


@dataclass
class Cells:
    """A column in pieces. A piece's codes say which of its values each row has; without codes, each its own."""

    origin: Origin
    values: list[pl.Series] = field(default_factory=list)
    codes: list[NDArray[Any] | None] = field(default_factory=list)

    def append(self, values: pl.Series, codes: NDArray[Any] | None = None) -> None:
        self.values.append(values)
        self.codes.append(codes)

    def for_rows(self, of_value: NDArray[Any]) -> NDArray[Any]:
        """From an entry for each value of all the pieces to an entry for each row."""
        parts = np.split(of_value, np.cumsum([len(values) for values in self.values[:-1]], dtype=int))
        pieces = zip(parts, self.codes, strict=True)
        return np.concatenate([part if codes is None else part.take(codes) for part, codes in pieces])

    def spread(self, most: int) -> NDArray[Any]:
        """The positions, among the values of all the pieces, of evenly spaced rows."""
        rows = [
            np.arange(len(values)) if codes is None else codes
            for values, codes in zip(self.values, self.codes, strict=True)
        ]
        step = sum(map(len, rows)) // most + 1
        starts = np.cumsum([0, *map(len, self.values[:-1])])
        return np.concatenate(
            [codes[::step].astype(np.int64) + start for codes, start in zip(rows, starts, strict=True)]
        )


@dataclass
class Sheet:
    """One file, frame or query result."""

    names: list[str]  # of all its columns
    columns: dict[str, Cells]  # those that were asked for and can be ordered
    rows: int = 0
    header: list[str] | None = None  # the cells that were taken for names, if they might have been data
    has_title: bool = False


def unique_names(header: Sequence[object]) -> list[str]:
    # No output could hold a lone surrogate.
    given = [str(cell).strip().encode(errors="backslashreplace").decode() for cell in header]
    names: dict[str, None] = {}
    taken = set(given)
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(given, 1):
        name = stem = cell or f"column_{position}"
        while name in names or (name != cell and name in taken):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    if renamed := [name for name, cell in zip(names, given, strict=True) if cell and name != cell]:
        log.info(f"repeated column names became {name_list(renamed[:5])}" + ", ..." * (len(renamed) > 5))
    return list(names)


def chosen_columns(names: list[str], settings: Settings) -> dict[str, int]:
    """Each with its position, in table order."""
    mentioned = [*settings.exclude, *settings.types, *settings.date_formats, *settings.decimals]
    require_columns([*(settings.columns or ()), *mentioned], dict.fromkeys(names))
    wanted = set(names if settings.columns is None else settings.columns) - set(settings.exclude)
    if len(wanted) > MOST_COLUMNS:
        raise InputError(
            f"{len(wanted):,} columns are over the limit of {MOST_COLUMNS:,}; choose some with --columns"
        )
    if not wanted and names:
        raise InputError("--columns and --exclude leave no column")
    return {name: position for position, name in enumerate(names) if name in wanted}


class NoRoomError(InputError):
    pass


def require_room(rows: int, columns: int, settings: Settings) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"the table is over the limit of {MOST_ROWS:,} rows; use a part of it")
    if 4 * rows * columns > settings.memory:
        raise NoRoomError(
            f"the table's ranks alone need {size_text(4 * rows * columns)} or more, and "
            f"{size_text(settings.memory)} is allowed; choose fewer columns with --columns, or give discover "
            "more with --memory"
        )
