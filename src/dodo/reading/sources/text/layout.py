"""Finds the header among the first rows of text, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from dodo.errors import InputError
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.reading.appearance import (
    are_values,
    filled_cells,
    looks_like_marker,
    looks_like_value,
    looks_like_word,
    looks_like_year,
)
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import EmptySourceError, log

FIRST_ROWS = 200  # that are looked at
_LONGEST_TITLE = 50  # lines
_ROWS_COMPARED = 30  # with a row that may be their header
_NUMBER = re.compile(r"\s*[-+]?[0-9.,]+\s*")
_UNIT_SIGN = re.compile("[$€£¥%‰°]")
_COMMENT = re.compile(r"#(?:\s|#)")


@dataclass(frozen=True)
class Layout:
    """A layout says where the header and the data are among the first rows of a source."""

    header: list[str]  # or the first row
    first_data_row: int  # among the rows that were looked at
    empty_rows: int  # above the header
    has_title: bool = False
    spare_cells: int = 0  # the empty ones that end each row, beyond the header's
    doubts: tuple[str, ...] = ()
    column_doubts: dict[int, str] = field(default_factory=dict)  # by position


def find_layout(
    rows: Sequence[list[str]], settings: ReadSettings, source: str, lines: Sequence[int] = ()
) -> Layout:
    """Find the header among the first rows. `lines` has the number of each row's first line, if known."""
    comments = next((index for index, row in enumerate(rows) if filled_cells(row) and row[0][:1] != "#"), 0)
    filled = [*islice((index for index, row in enumerate(rows) if filled_cells(row)), comments + FIRST_ROWS)]
    if not filled:
        raise EmptySourceError(f"{source} is empty; a table needs at least one row")
    table = [rows[index] for index in filled]
    above = 0 if settings.skip_rows is not None else _plain_title(table, settings.no_header)
    if settings.skip_rows is None and not settings.no_header:
        above += _other_title(table[above:], settings, source, [lines[i] for i in filled[above:] if lines])
    start, header = filled[above], table[above]
    if above:
        title = json_text(filled_cells(table[0])[0][:60])
        if not settings.no_header and all(map(_NUMBER.fullmatch, header)):
            raise InputError(
                f"{source} starts with {title}, which may be a title or the header; say "
                f"how many lines are above the table with {option('skip_rows')}, or for a single column give "
                + option("separator", "tab")
            )
        skipped = f"{source}: skipped the title {title}" + (" and the rest of it" if above > 1 else "")
        if start == 1 and len(rows[0]) == 1:
            skipped += f"; if that is the header of a single column, give {option('separator', 'tab')}"
        elif any(filled_cells(row[1:]) for row in table[:above]):
            skipped += f"; if the table starts elsewhere, give {option('skip_rows')}"
        log.info(skipped)
    if len(header) == 1 and settings.separator is None and lines:
        _refuse_spaced_columns([row[0] for row in table[above:] if not _COMMENT.match(row[0])], source)
    if settings.no_header:
        if settings.skip_after_header:
            raise InputError(f"with {option('no_header', True)}, skip lines with {option('skip_rows')} alone")
        return Layout(header, 0, 0) if len(header) == 1 else Layout(header, start, start - above, bool(above))
    if settings.skip_rows is None and _COMMENT.match(header[0]):
        log.info(f"{source}: the header starts like a comment; if it is one, give {option('skip_rows')}")
    first = start + 1 + (settings.skip_after_header or 0)
    data = [rows[index] for index in filled if index >= first]
    names, spare_cells = _fitted_header(header, data, source)
    doubts = []
    if len(names) > len(header) and settings.skip_rows is None:
        doubts.append(
            f"each row of {source} has one cell more than the header, so its first is taken for the row's "
            f"name, as R writes it; {option('skip_rows', lines[start] - 1 if lines else start)} confirms that, "
            "and a greater number skips that header as a title"
        )
    units = _doubts_about_units(data, settings, source) if settings.skip_after_header is None else {}
    return Layout(names, first, start - above, bool(above), spare_cells, tuple(doubts), units)


def _refuse_spaced_columns(lines: list[str], source: str) -> None:
    """Refuse a single column if its lines look like several columns with spaces between them."""
    rows = [line.split() for line in lines]
    if len(rows) < 2 or min(map(len, rows)) < 2:
        return
    is_even = len({*map(len, rows)}) == 1
    has_numbers = is_even and any(all(map(_NUMBER.fullmatch, cells)) for cells in zip(*rows[1:], strict=True))
    if has_numbers or all("  " in line.strip() for line in lines):
        raise InputError(
            f"the cells of {source} may be separated by spaces; if they are, give "
            f"{option('separator', 'whitespace')}, and for a single column give {option('separator', 'tab')}"
        )


def _doubts_about_units(data: list[list[str]], settings: ReadSettings, source: str) -> dict[int, str]:
    """Return a doubt for each column of values that starts with a word, if none of them starts with a value."""
    rows = [row for row in data[:_ROWS_COMPARED] if len(row) == len(data[0])]
    firsts = {at: first for at, (first, *cells) in enumerate(zip(*rows, strict=True)) if are_values(cells)}
    if any(map(looks_like_value, firsts.values())):
        return {}
    return {
        position: f"{source} has {json_text(first[:40])} above a column of values; if that row holds units, "
        f"{option('skip_after_header', 1)} leaves it out, and {option('skip_after_header', 0)} keeps it"
        for position, first in firsts.items()
        if (looks_like_word(first) or _UNIT_SIGN.search(first)) and first.strip() not in settings.nulls
    }


def _plain_title(rows: list[list[str]], no_header: bool) -> int:
    """Count the leading rows that are comments, or that have only their first cell filled."""
    width = _usual_width(rows)

    def is_title(index: int) -> bool:
        row = rows[index]
        if _COMMENT.match(row[0]) and not rows[-1][0].startswith("#"):
            # The last comment may hold the names, as NumPy writes them.
            return no_header or len(row) != width or rows[index + 1][0].startswith("#") or not any(row[1:])
        # With no header below it, a full row with one cell filled may well be data.
        return len(row) == 1 if no_header else not filled_cells(row[1:])

    return next((index for index in range(len(rows)) if not is_title(index)), 0)


def _other_title(rows: list[list[str]], settings: ReadSettings, source: str, lines: Sequence[int]) -> int:
    """Count the rows above a later row of names, and refuse the file if either may be the header."""
    width, units = _usual_width(rows), settings.skip_after_header or 0
    for index, row in enumerate(rows[1 : min(len(rows) - 1, _LONGEST_TITLE)], 1):
        if len(row) != width or width == 1 or not _may_be_names(row, settings):
            continue
        below = [other for other in rows[index + 1 + units : index + _ROWS_COMPARED] if len(other) == width]
        headed = sum(
            bool(name.strip()) and not looks_like_year(name) and are_values(cells)
            for name, *cells in zip(row, *below, strict=True)
        )
        is_lone = all(len(filled_cells(one)) == 1 and not one[-1].strip() for one in rows[:index])
        if (headed or is_lone) and all(_may_be_title(one, row) for one in rows[:index]):
            return index
        is_settled = settings.skip_after_header is not None and index <= max(units, 1)
        if headed > 1 and len(below) > 1 and not is_settled and not looks_like_value(rows[index - 1][0]):
            header = (
                option("skip_rows", lines[index] - 1)
                if lines
                else f"{option('skip_rows')} with the number of rows above them"
            )
            raise InputError(
                f"{source} has names such as {json_text(row[-1][:40])} below its first row; if they are "
                f"units, give {option('skip_after_header', index)}; if they are the header, {header}; and if "
                f"they are data, {option('skip_rows', lines[0] - 1 if lines else 0)}"
            )
        if not _may_be_title(row, row):
            break
    return 0


def _may_be_names(row: list[str], settings: ReadSettings) -> bool:
    """Say whether a row has a distinct name for every column, but perhaps the first."""
    names = row if row[0].strip() else row[1:]
    return len(set(names)) == len(names) and not any(
        (looks_like_value(name) and not looks_like_year(name))
        or (looks_like_marker(name) and name.strip().lower() not in ("x", "#", "%"))
        or name.strip() in settings.nulls
        for name in names
    )


def _may_be_title(row: list[str], header: list[str]) -> bool:
    """Say whether a row is a comment or a label with its value, or names fewer columns than the header."""
    if _COMMENT.match(row[0]) or row[0].rstrip().endswith(":"):
        return True
    # The header of a frame leaves the index without a name.
    return len(row) < len(header) or len(filled_cells(row[1:])) < len(header) - 1


def _fitted_header(header: list[str], rows: list[list[str]], source: str) -> tuple[list[str], int]:
    """Fit the header to rows that end in a separator or start with a row name, or drop its own last separator.

    Return it, and how many empty cells a row may have beyond it.
    """
    width = _usual_width(rows) if rows else len(header)
    if width == len(header) or min(width, len(header)) == 1:
        return header, 0
    if width < len(header):
        if any(filled_cells(row[width:]) for row in [header, *rows]):
            return header, 0
        log.info(f"{source}: ignored the separator at the end of the header")
        return header[:width], max(map(len, rows)) - width
    if not any(filled_cells(row[len(header) :]) for row in rows if len(row) == width):
        log.info(f"{source}: ignored the separator at the end of each row")
        return header, width - len(header)
    if width == len(header) + 1 and _has_row_names(header, [row for row in rows if len(row) >= len(header)]):
        return ["", *header], 0
    return header, 0


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Say whether each row starts with a name of its own, and the first row is data and not a header."""
    if any(len(row) != len(header) + 1 for row in rows) or len({row[0] for row in rows}) < len(rows):
        return False
    return not header[0].rstrip().endswith(":") and any(
        (re.search("[0-9]", first) and not looks_like_year(first)) or first in others
        for first, *others in zip(*rows, strict=True)
    )


def _usual_width(rows: list[list[str]]) -> int:
    """Return the commonest number of cells, or the greatest of several, among rows that are no comments."""
    counts = Counter(len(row) for row in rows if not _COMMENT.match(row[0])) or Counter(map(len, rows))
    return max(counts, key=lambda width: (width > 1, counts[width], width))
