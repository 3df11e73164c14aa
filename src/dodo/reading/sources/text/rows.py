"""Gathers the rows of text below a header into a raw table."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.appearance import filled_cells
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, chosen_columns, log, require_room, unique_names
from dodo.reading.sources.text.footer import LAST_ROWS, footer_doubt
from dodo.reading.sources.text.layout import Layout


class RawTableBuilder:
    """Gathers rows of text into a raw table, and skips and counts the empty ones."""

    def __init__(self, layout: Layout, settings: ReadSettings, source: str) -> None:
        self.width, self.empty_rows = len(layout.header), layout.empty_rows
        self.spare_cells = layout.spare_cells
        self.last_rows: list[list[str]] = []
        self._settings, self._source = settings, source
        names = unique_names([""] * self.width if settings.no_header else layout.header)
        self.chosen = chosen_columns(names, settings)
        columns = {name: Cells(CellKind.UNTYPED, settings.spill) for name in self.chosen}
        self._raw = RawTable(
            names, columns, header=None if settings.no_header else layout.header, has_title=layout.has_title
        )
        self._raw.doubts += layout.doubts
        self._raw.column_doubts = {
            name: layout.column_doubts[position]
            for name, position in self.chosen.items()
            if position in layout.column_doubts and not settings.declares(name)
        }

    def fitted(self, row: list[str]) -> list[str] | None:
        """Return a row at the header's width, or as it is if it is blank, or None if it does not fit."""
        spare = len(row) - self.width
        if not spare or not any(cell.strip() for cell in row):
            return row
        if spare < 0:
            return row + [""] * -spare if self._settings.pad_rows else None
        return row[: self.width] if spare <= self.spare_cells and not filled_cells(row[self.width :]) else None

    def add_rows(self, rows: Sequence[list[str]]) -> None:
        """Add all the rows below the header of a sheet, but for its footer."""
        self.add_block(rows[: max(0, len(rows) - (self._settings.skip_footer or 0))])

    def add_block(self, rows: Sequence[list[str]]) -> None:
        """Add some rows that are as wide as the header, or blank."""
        self.last_rows = [*self.last_rows, *rows[-LAST_ROWS:]][-LAST_ROWS:]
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
            rows = "row" if self.empty_rows == 1 else "rows"
            log.info(f"{self._source}: skipped {self.empty_rows:,} empty {rows}")
        columns = {position: self._raw.columns[name] for name, position in self.chosen.items()}
        if self.width > 1 and (doubt := footer_doubt(self.last_rows, columns, self._settings, self._source)):
            if self._settings.skip_footer is None:
                self._raw.doubts.append(doubt)
            elif self._settings.skip_footer:  # the footer may have grown since it was counted
                log.warning(doubt)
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
