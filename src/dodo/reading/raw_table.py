"""Every source delivers a `RawTable`, and uses these functions to name, choose and limit its columns."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dodo.errors import InputError, NoRoomError
from dodo.notation.names import name_list, require_columns
from dodo.option_names import option
from dodo.reading.cells import Cells
from dodo.reading.options import ReadSettings
from dodo.resources.machine import size_text
from dodo.tables.origin import RowOrigin

MOST_COLUMNS = 4096
MOST_ROWS = 1_000_000_000
LONGEST_ROW = 8 << 20  # bytes of text

log = logging.getLogger("dodo")


class ColumnNames(list[str]):
    """The names of a source's columns, made unique and printable."""

    def __init__(self, names: Iterable[str], as_given: Iterable[str]) -> None:
        super().__init__(names)
        self.as_given = list(as_given)  # as the source has them, for SQL


@dataclass
class RawTable:
    """A raw table holds the cells of one file, frame or query result, before types are inferred."""

    names: ColumnNames  # of all its columns
    columns: dict[str, Cells]  # those that were asked for and can be ordered
    rows: int = 0
    header: list[str] | None = None  # the cells that were taken for names, if they might have been data
    has_title: bool = False  # a title above the header was skipped
    first_rows: Sequence[list[str]] = ()  # of delimited text, with the columns that were not chosen too
    origin: RowOrigin = field(default_factory=RowOrigin)
    is_new: NDArray[np.bool_] | None = None  # for each row, if the settings have a condition for that
    # Where the source may have been misread. Each is a message that names the option that settles it.
    doubts: list[str] = field(default_factory=list)
    column_doubts: dict[str, str] = field(default_factory=dict)


def unique_names(header: Sequence[object]) -> ColumnNames:
    """Return a distinct name for each cell of a header: `column_N` if empty, with a suffix if repeated."""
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
        log.info(
            f"repeated column names became {name_list(renamed[:5])}" + (", ..." if len(renamed) > 5 else "")
        )
    return ColumnNames(names, (str(cell) or name for cell, name in zip(header, names, strict=True)))


def chosen_columns(names: list[str], settings: ReadSettings) -> dict[str, int]:
    """Return the name and position of each column that the options choose, in table order."""
    if not settings.is_part:
        mentioned = [*settings.exclude, *settings.types, *settings.date_formats, *settings.decimals]
        require_columns([*(settings.columns or ()), *mentioned, *settings.orders], dict.fromkeys(names))
    wanted = set(names if settings.columns is None else settings.columns) - set(settings.exclude)
    wanted |= {name for name in names if name.casefold() in settings.condition_words}
    if settings.is_part and wanted.isdisjoint(names):
        wanted = set(names[:1])  # its rows count all the same
    if len(wanted) > MOST_COLUMNS:
        raise InputError(
            f"{len(wanted):,} columns are over the limit of {MOST_COLUMNS:,}; "
            f"choose some with {option('columns')}"
        )
    if not wanted and names:
        raise InputError(f"{option('columns')} and {option('exclude')} leave no column")
    return {name: position for position, name in enumerate(names) if name in wanted}


class EmptySourceError(InputError):
    """The source has neither a header nor a row."""


def require_room(rows: int, columns: int, settings: ReadSettings) -> None:
    """Refuse a table of this size if it has too many rows, or if its ranks would not fit into memory."""
    settings.budget.require_time()
    if rows > MOST_ROWS:
        raise InputError(f"the table is over the limit of {MOST_ROWS:,} rows; use a part of it")
    # The rows that a condition will leave out are never ranked.
    if settings.where is None and 4 * rows * columns > settings.budget.memory:
        raise NoRoomError(
            f"the table's ranks alone need {size_text(4 * rows * columns)} or more, and "
            f"{size_text(settings.budget.memory)} is allowed; choose fewer columns with {option('columns')}, "
            f"or raise {option('memory')}"
        )
