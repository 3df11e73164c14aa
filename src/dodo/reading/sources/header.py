"""This module finds the header among rows of text, and gathers the rows below it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, chosen_columns, log, require_room, unique_names
from dodo.rules.names import json_text

_LONGEST_TITLE = 50  # lines
_NUMBER = re.compile(r"\s*[-+]?[0-9.,]+\s*")


@dataclass(frozen=True)
class Layout:
    """A layout says where the header and the data are among the first rows of a source."""

    header: list[str]  # or the first row
    first_data_row: int  # among the rows that were looked at
    empty_rows: int  # above the header
    has_title: bool = False


def find_layout(rows: Sequence[list[str]], settings: ReadSettings, source: str) -> Layout:
    """Find the header among the first rows, below any title and empty rows."""
    filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not filled:
        raise InputError(f"{source} is empty; a table needs at least one row")

    def may_be_title(row: list[str]) -> bool:
        # With no header below it, a full row with one cell filled may well be data.
        return len(row) == 1 if settings.no_header else not any(cell.strip() for cell in row[1:])

    wider = (index for index in islice(filled, _LONGEST_TITLE) if not may_be_title(rows[index]))
    start = filled[0] if settings.skip_rows is not None else next(wider, filled[0])
    header, title = rows[start], [rows[index][0] for index in filled if index < start]
    if title and not settings.no_header and all(map(_NUMBER.fullmatch, header)):
        raise InputError(
            f"{source} starts with {json_text(title[0][:60])}, which may be a title or the header; say "
            f"how many lines are above the table with {option('skip_rows')}, or for a single column give "
            + option("separator", "tab")
        )
    if title:
        skipped = f"{source}: skipped the title {json_text(title[0][:60])}"
        if start == 1 and len(rows[0]) == 1:
            skipped += f"; if that is the header of a single column, give {option('separator', 'tab')}"
        log.info(skipped + " and the rest of it" * (len(title) > 1))
    if settings.no_header and len(header) == 1:
        return Layout(header, 0, 0)  # empty lines are nulls
    return Layout(header, start + (not settings.no_header), start - len(title), bool(title))


class RawTableBuilder:
    """This builder gathers rows of text into a raw table, and skips and counts the empty ones."""

    def __init__(self, layout: Layout, settings: ReadSettings, source: str) -> None:
        self.width, self.empty_rows = len(layout.header), layout.empty_rows
        self._settings, self._source = settings, source
        names = unique_names([""] * self.width if settings.no_header else layout.header)
        self.chosen = chosen_columns(names, settings)
        columns = {name: Cells(CellKind.UNTYPED, settings.spill) for name in self.chosen}
        self._raw = RawTable(
            names, columns, header=None if settings.no_header else layout.header, has_title=layout.has_title
        )

    def fits(self, row: list[str]) -> bool:
        """Say whether a row is as wide as the header, or is blank."""
        return len(row) == self.width or not any(cell.strip() for cell in row)

    def add_rows(self, rows: Sequence[list[str]]) -> None:
        """Add rows for which `fits` is true."""
        if self.width == 1:
            kept = [row or [""] for row in rows]
        else:
            kept = [row for row in rows if len(row) == self.width and any(row)]
        self.empty_rows += len(rows) - len(kept)
        if kept:
            columns = list(zip(*kept, strict=True))
            self.add_chunks(
                (dictionary_encode(columns[position]) for position in self.chosen.values()), len(kept)
            )

    def add_chunks(self, chunks: Iterator[Chunk], rows: int) -> None:
        """Add rows that are already split into one chunk for each chosen column."""
        for cells, chunk in zip(self._raw.columns.values(), chunks, strict=True):
            cells.append(chunk)
        self._raw.rows += rows
        require_room(self._raw.rows, len(self.chosen), self._settings)

    def finish(self) -> RawTable:
        if self.empty_rows:
            log.info(f"{self._source}: skipped {self.empty_rows:,} empty row" + "s" * (self.empty_rows > 1))
        return self._raw


def dictionary_encode(texts: Sequence[str | None]) -> Chunk:
    """Return a chunk with each distinct text once, and a code for each row."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    codes = np.fromiter(map(numbers.__getitem__, texts), np.min_scalar_type(len(numbers)), len(texts))
    try:
        return Chunk(pl.Series(list(numbers), dtype=pl.String), codes)
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 30) : error.end]
        raise InputError(
            f"the text {near!a} has half a surrogate pair, which is no character; mend it"
        ) from None
