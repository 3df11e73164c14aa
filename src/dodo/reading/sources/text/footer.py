"""Spots a note or a total below a table, which would otherwise be read as a row without a warning."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.reading.appearance import (
    are_values,
    filled_cells,
    looks_like_total,
    looks_like_value,
    looks_like_word,
)
from dodo.reading.cells import Cells
from dodo.reading.options import ReadSettings

LAST_ROWS = 30  # that are looked at
_LEAST_SUMMANDS = 3


def footer_doubt(
    rows: Sequence[list[str]], columns: Mapping[int, Cells], settings: ReadSettings, source: str
) -> str | None:
    """Return a message if the last of these rows, which end a table of several columns, seem no part of it.

    `columns` has the cells of all the rows, for the positions that are read.
    """
    start = None
    filled = [index for index in range(1, len(rows)) if filled_cells(rows[index])]
    for index in reversed(filled):
        cells = filled_cells(rows[index])
        is_apart = not filled_cells(rows[index - 1])
        is_sparse = len(cells) == 1 or (is_apart and 2 * len(cells) <= len(rows[index]))
        if _is_labelled_total(rows[index], rows[:index]) or (
            index == filled[-1] and _is_sum(rows, index, columns)
        ):
            start = index
        elif not (is_sparse or cells[0].endswith(":")) or cells[0].strip() in settings.nulls:
            break
        elif looks_like_word(cells[0]):
            position = rows[index].index(cells[0])
            if is_apart or are_values([row[position] for row in rows[:index] if len(row) > position]):
                start = index
    if start is None:
        return None
    breaks = sum(cell.count("\n") for row in rows[start:] for cell in row)
    given = settings.skip_footer or 0
    return (
        f"{source} ends with {json_text(filled_cells(rows[start])[0][:60])}, which is read as a row; if it is "
        f"a note or a total, {option('skip_footer', len(rows) - start + breaks + given)} leaves it out, and "
        f"{option('skip_footer', given)} keeps it"
    )


def _is_labelled_total(row: list[str], above: Sequence[list[str]]) -> bool:
    """Say whether a row starts with a word such as Total. A total for each group is part of the table."""
    label = filled_cells(row)[0]
    return looks_like_total(label) and not any(label in other for other in above)


def _is_sum(rows: Sequence[list[str]], index: int, columns: Mapping[int, Cells]) -> bool:
    """Say whether the last row has a label of its own or none, and half its numbers are column sums."""
    last, above = rows[index], [row for row in rows[:index] if len(row) == len(rows[index])]
    if looks_like_value(last[0]) or any(row[0] == last[0] for row in above):
        return False
    numeric = [position for position in columns if position < len(last) and looks_like_value(last[position])]
    for mark in ".,":
        totals = _numbers(pl.Series(last), mark)
        possible = []
        for position in numeric:
            near = _numbers(pl.Series([row[position] for row in above], dtype=pl.String), mark)
            # The rows at hand rule out nearly every column, so that it need not be added up.
            is_possible = near.min(initial=0) < 0 or near.sum() <= totals[position] * (1 + 1e-9)
            if totals[position] and np.count_nonzero(near) >= _LEAST_SUMMANDS and is_possible:
                possible.append(position)
        if 2 * len(possible) >= len(numeric) > 0:
            sums = [at for at in possible if math.isclose(_sum(columns[at], mark), 2 * totals[at])]
            if 2 * len(sums) >= len(numeric):
                return True
    return False


def _sum(cells: Cells, mark: str) -> float:
    return sum(float(_numbers(values, mark)[codes].sum()) for values, codes in cells.chunks())


def _numbers(texts: pl.Series, mark: str) -> np.ndarray:
    """Return roughly what number each text is, with this decimal mark, or 0."""
    plain = texts.str.replace_all(f"[^-0-9{mark}]", "").str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
