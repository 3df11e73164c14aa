"""A note or a total below a table would be read as a row, so it gets a warning."""

import re
from collections.abc import Sequence

from dodo.option_names import option
from dodo.reading.appearance import are_values, filled_cells, looks_like_word
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import log
from dodo.rules.names import json_text

LAST_ROWS = 30  # that are looked at
_TOTAL = re.compile(r"(?i)\s*(?:grand |sub)?totals?\b:?\s*")


def warn_of_footer(rows: Sequence[list[str]], settings: ReadSettings, source: str) -> None:
    """Warn if the last of these rows, which end a table of several columns, look like no part of it."""
    start = None
    for index in range(len(rows) - 1, 0, -1):
        if not (cells := filled_cells(rows[index])):
            continue
        is_apart = not filled_cells(rows[index - 1])
        is_sparse = len(cells) == 1 or (is_apart and 2 * len(cells) <= len(rows[index]))
        if _TOTAL.fullmatch(cells[0]):
            # A total for each group is part of the table.
            if not any(cells[0] in row for row in rows[:index]):
                start = index
        elif not (is_sparse or cells[0].endswith(":")) or cells[0].strip() in settings.nulls:
            break
        elif looks_like_word(cells[0]):
            position = rows[index].index(cells[0])
            if is_apart or are_values([row[position] for row in rows[:index] if len(row) > position]):
                start = index
    if start is not None:
        breaks = sum(cell.count("\n") for row in rows[start:] for cell in row)
        lines = len(rows) - start + breaks + settings.skip_footer
        log.warning(
            f"{source} ends with {json_text(filled_cells(rows[start])[0][:60])}, which is read as a row; "
            f"if it is a note or a total, {option('skip_footer', lines)} leaves it out"
        )
