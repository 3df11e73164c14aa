"""Some numbers measure nothing. Their values cannot show that, so their names are asked."""

import re

import numpy as np

from dodo.tables.ranked import Column, RankedTable

_CODES = {"id", "code", "cd", "key", "zip", "postcode", "fips", "phone", "type", "flag", "no", "nr", "number"}
_TIMES = {
    *("time", "timestamp", "ts", "epoch", "date", "period", "step", "tick", "frame", "round", "season"),
    *("year", "yr", "quarter", "month", "week", "day", "hour", "minute", "second"),
}
_ROW_INDEX = re.compile(r"(?i)index|unnamed: ?0|row ?_?(names?|nr|num|number)|__index_level_0__")


def label_rank(column: Column) -> int:
    """Return 0 for a column of labels, 2 for one of measurements, and 1 for one that may be either."""
    return 0 if column.type in ("text", "category", "boolean") else 2 if column.type == "number" else 1


def is_code(column: Column) -> bool:
    """Say whether a column's name ends as that of an id or a code does, such as VendorID or zip_code."""
    return column.type in ("integer", "number") and not _CODES.isdisjoint(_words(column.name)[-1:])


def is_time(column: Column) -> bool:
    """Say whether a column has dates, or numbers and a word such as week or time in its name."""
    if column.type in ("integer", "number"):
        return not _TIMES.isdisjoint(_words(column.name))
    return column.type in ("date", "timestamp", "time")


def row_indices(table: RankedTable) -> set[int]:
    """Return the columns in which a program such as pandas has numbered the rows as it wrote them."""
    unnamed = "column_1" if "column_2" not in table.positions else None  # reading gave it that name
    return {
        position
        for position, column in enumerate(table.columns)
        if column.type == "integer"
        and (column.name == unnamed or _ROW_INDEX.fullmatch(column.name))
        and 2 * np.count_nonzero(np.diff(table.ranks[:, position]) == 1) > table.rows
    }


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
