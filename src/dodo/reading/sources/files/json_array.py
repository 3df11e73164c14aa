"""The objects of a JSON array are decoded one at a time, so that its text is never in memory at once."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, TextIO

from dodo.errors import InputError
from dodo.reading.raw_table import LONGEST_ROW
from dodo.resources.machine import size_text

BLOCK = 1 << 20  # characters
_FIRST, _NEXT = (re.compile(rf"\s*{mark}\s*") for mark in (r"\[", ","))
_EMPTY, _END = re.compile(r"\s*\[\s*\]\s*"), re.compile(r"\s*\]\s*")


def array_objects(text: str, rest: TextIO, decoder: json.JSONDecoder, source: str) -> Iterator[dict[str, Any]]:
    """Yield the objects of the array that starts in `text` and goes on in `rest`."""
    position = 0
    for number in count(1):
        before, end = (_FIRST, _EMPTY) if number == 1 else (_NEXT, _END)
        while (found := _item(text, before.match(text, position), decoder)) is None:
            if len(text) - position > LONGEST_ROW or not (more := rest.read(BLOCK)):
                break
            text, position = text[position:] + more, 0
        if found is None and end.fullmatch(text, position) and not rest.read(1):
            return
        if found is None or not isinstance(found[0], dict):
            raise InputError(
                f"{source}, item {number} is not a whole JSON object of at most {size_text(LONGEST_ROW)}; "
                "write one array of objects, or one object on each line"
            )
        record, position = found
        yield record


def _item(text: str, before: re.Match[str] | None, decoder: json.JSONDecoder) -> tuple[Any, int] | None:
    """Return the value after a bracket or a comma and where it ends, or None if there is no whole one."""
    try:
        return None if before is None else decoder.raw_decode(text, before.end())
    except (ValueError, RecursionError):
        return None
