"""A ranked table is what reading produces, and what every search, check and report works on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.tables import Position
from dodo.tables.doubts import About, Doubt
from dodo.tables.origin import RowOrigin
from dodo.tables.scale import Scale
from dodo.tables.settings import TableSettings
from dodo.tables.values import shown_value, value_text


@dataclass(frozen=True)
class Column:
    """How one column was read. `dodo schema` prints these fields."""

    name: str
    type: str
    spelling: str  # how its values are written, or why it is text
    nulls: int
    distinct: int  # nulls aside
    least: str | None
    greatest: str | None


@dataclass(frozen=True, eq=False)
class RankedTable:
    """A matrix with the rank of each cell, and what is known about each column.

    A column's *ranks* number its distinct values from 0, in their order, and null counts as one value.
    Its *position* is its place among the table's columns, from 0.
    """

    name: str
    columns: tuple[Column, ...]
    ranks: NDArray[np.int32]  # (row, position), read-only
    # For each column, a value of each rank as the source has it; None where that was too much to keep.
    values: tuple[pl.Series | None, ...]
    settings: TableSettings  # what a rules file needs to read a table like this one
    files: tuple[Path, ...]  # that were read, and that no output may replace
    arguments: tuple[str, ...]  # with which a command reads this table; none for a frame
    scales: tuple[Scale | None, ...]  # None for text and for an empty column
    source_names: dict[str, str] = field(default_factory=dict)  # of the columns that reading renamed
    origin: RowOrigin = field(default_factory=RowOrigin)
    is_new: NDArray[np.bool_] | None = None  # for each row, if a check compares new rows with their history
    doubts: tuple[Doubt, ...] = ()
    all_names: tuple[str, ...] = ()  # of the source's columns, with those that were not chosen or have no order
    declared: frozenset[str] = frozenset()  # the columns whose type was given
    memory: int | None = None  # the budget of a check, if one was given
    has_given_settings: bool = False  # whether options chose rows, or changed values or their order
    column_flags: tuple[str, ...] = ()  # with which a command chooses the same columns

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling may make the ranks writable, and Numba would then compile every kernel again.
        self.__dict__.update(state)
        self.ranks.flags.writeable = False

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.ranks)

    @cached_property
    def positions(self) -> dict[str, Position]:
        return {column.name: Position(position) for position, column in enumerate(self.columns)}

    def null_rank(self, position: int) -> int:
        """Return the rank that stands for null in a column that has nulls."""
        return 0 if self.settings.null_order == "smallest" else self.columns[position].distinct

    @cached_property
    def null_ranks(self) -> tuple[int, ...]:
        """The rank of null in each column, or -1 if it has no nulls."""
        return tuple(
            self.null_rank(position) if column.nulls else -1 for position, column in enumerate(self.columns)
        )

    def value(self, position: int, rank: int) -> str | None:
        """Return the value that has this rank as text, or None for null. The column's values must be kept."""
        values = self.values[position]
        assert values is not None
        return value_text(values, rank)

    def shown_cell(self, row: int, position: int) -> str:
        """Write a cell for a terminal."""
        rank = int(self.ranks[row, position])
        if self.values[position] is not None:
            return shown_value(self.value(position, rank), self.columns[position].type == "text")
        return shown_value(None) if rank == self.null_ranks[position] else "(not kept)"


def stray_rows(table: RankedTable, name: str) -> NDArray[np.intp]:
    """Return the rows whose cells keep a column from having a type."""
    texts = [text for doubt in table.doubts if doubt.column == name for text in doubt.stray_cells]
    position = table.positions[name]
    if not texts or (values := table.values[position]) is None:
        return np.empty(0, np.intp)
    is_stray = values.cast(pl.String).str.strip_chars().is_in(texts).fill_null(False).to_numpy()
    return np.flatnonzero(is_stray[table.ranks[:, position]])


def require_no_doubts(
    table: RankedTable,
    names: Collection[str],
    about: Collection[About] = (About.ROWS, About.HEADER, About.TYPE),
) -> None:
    """Refuse a table if there is a doubt of these sorts about all of it, or about one of the named columns."""
    for doubt in table.doubts:
        if doubt.about in about and (doubt.column is None or doubt.column in names):
            raise InputError(f"the answer could be wrong: {doubt.message}")
