"""These functions estimate, from above, the bytes that it takes to rank a column."""

from dodo.reading.cells import Cells
from dodo.reading.options import ReadSettings

LEAST_ROOM = 32 << 20  # a column that needs no more is not worth slicing
ROOM_UNDER_A_DEADLINE = 256 << 20  # a column that needs more takes seconds, in which nothing can stop it
# These are for each value. A timestamp takes the most to parse, with a text for each of its parts.
_TO_PARSE, _TO_SORT, _FOR_KEYS_AND_RANKS = 280, 80, 32
_COPIES_OF_TEXT = 4
_FOR_ONE_SLICE = 80 << 20


def need_at_once(name: str, cells: Cells, settings: ReadSettings) -> int:
    """Return what it takes to interpret and sort all of a column's values together."""
    becomes_text = settings.nulls or any(
        name in named for named in (settings.types, settings.date_formats, settings.orders)
    )
    each = _TO_PARSE if cells.text_size or becomes_text else _TO_SORT
    return each * cells.value_count + _COPIES_OF_TEXT * cells.text_size


def least_need(name: str, cells: Cells, rows: int, settings: ReadSettings) -> int:
    """Return what it takes to rank a column in the more frugal way, at once or in slices."""
    in_slices = _FOR_KEYS_AND_RANKS * cells.value_count + _FOR_ONE_SLICE
    return min(need_at_once(name, cells, settings), in_slices) + 4 * rows
