"""Settles an ambiguous format of numbers or dates by the other columns of the same file."""

from collections.abc import Sequence

import polars as pl

from dodo.reading.appearance import looks_like_marker, looks_like_value
from dodo.reading.types.dates import DateParser
from dodo.reading.types.numbers import number_parsers


def settled_format(
    formats: Sequence[tuple[str, str]], first_rows: Sequence[list[str]]
) -> tuple[tuple[str, str], str] | None:
    """Choose among formats by the other columns whose first rows fit only one of them.

    Return that format and a cell that rules out another, or None if no column decides or two disagree. A
    format is a reading option, as its keyword and its value.
    """
    needed: dict[tuple[str, str], str] = {}
    for column in zip(*first_rows, strict=True):
        cells = [cell.strip() for cell in dict.fromkeys(column) if not looks_like_marker(cell)]
        if cells and all(map(looks_like_value, cells)):
            fits = {format: _fits(format, cells) for format in formats}
            if len(fitting := [format for format in formats if all(fits[format])]) == 1:
                telling = (cell for cell, *each in zip(cells, *fits.values(), strict=True) if not all(each))
                needed.setdefault(fitting[0], next(telling))
    return needed.popitem() if len(needed) == 1 else None


def _fits(format: tuple[str, str], cells: list[str]) -> list[bool]:
    keyword, value = format
    parser = number_parsers(cells, [value])[0] if keyword == "decimal" else DateParser(value)
    if not parser.matches(cells):
        return [False] * len(cells)
    return parser.parse(pl.Series(cells)).keys.is_not_null().to_list()
