"""How text looks to a person: what a cell seems to hold, and natural order. None of it decides a type."""

import re
from typing import Any

_VALUE = re.compile(r"(?i)[^a-z]*[0-9][^a-z]*(t[0-9:.+-]+z?|e[-+]?[0-9]+| ?[ap]m)?|true|false")
_NAMED_DATE = re.compile(r"(?i)[0-9]{0,2}[-/ ]?[a-z]{3,9}[-/ ](?:[0-9]{1,2},? )?[0-9]{2,4}")
_MONTH = re.compile(r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_MARKER = re.compile(
    r"(?i)[\W_]*(?:n\W?[acdkrs]|nan|nat|null|nil|none|missing|unknown|unk|undefined|unavailable|empty|blank"
    r"|tb[acd]|x+|no (?:data|value)|not \w+)?[\W_]*|\\N|#[a-z/0]+[!?]"
    r"|[a-z]\. ?[a-z]\."  # other languages' n.a., such as k.A. and s.o.
    r"|0{2,4}([-/.])00\1[0: ]+|9{2,4}([-/.])99\2[9]+"
)
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:\w+ |sub-?)?(?:totals?|totale|totaal|totalt|sum|summe|somme|suma|summa|gesamt\w*)(?:\W.*)?"
    r"|(?:average|avg|mean|median|overall|insgesamt|razem|итого|всего|合計|合计|总计|합계)\W*)"
)
_LONGEST = 60  # characters

_DIGITS = re.compile("([0-9]+)")


def looks_like_value(cell: str) -> bool:
    """Say whether a cell looks like a number, a date, a time or a boolean."""
    if len(cell := cell.strip()) > _LONGEST:
        return False
    return bool(_VALUE.fullmatch(cell) or (_NAMED_DATE.fullmatch(cell) and _MONTH.search(cell)))


def looks_like_year(cell: str) -> bool:
    return _YEAR.fullmatch(cell.strip()) is not None


def looks_like_marker(cell: str) -> bool:
    """Say whether a cell is empty, or is one of the usual ways to write that a value is missing."""
    return len(cell := cell.strip()) <= _LONGEST and _MARKER.fullmatch(cell) is not None


def looks_like_total(cell: str) -> bool:
    """Say whether a cell is a label such as Total or Average."""
    return _TOTAL.fullmatch(cell) is not None


def looks_like_word(cell: str) -> bool:
    """Say whether a cell looks like neither a value nor a missing one."""
    return not looks_like_value(cell) and not looks_like_marker(cell)


def are_values(cells: list[str]) -> bool:
    """Say whether some of a column's cells look like values, and the rest like missing ones."""
    return not any(map(looks_like_word, cells)) and any(map(looks_like_value, cells))


def filled_cells(row: list[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def natural_key(text: str) -> tuple[list[Any], str]:
    """Return a sort key in which digits compare as numbers, so that `day=2` comes before `day=10`."""
    parts: list[Any] = _DIGITS.split(text)
    parts[1::2] = [(len(digits := run.lstrip("0")), digits) for run in parts[1::2]]
    return parts, text
