"""Reads JSON objects as rows. Numbers stay text until they are ranked, so none is rounded."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, BinaryIO, TextIO

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import (
    LONGEST_ROW,
    MOST_COLUMNS,
    RawTable,
    chosen_columns,
    require_room,
    unique_names,
)
from dodo.reading.sources.text.rows import dictionary_encode
from dodo.reading.sources.typed.typed_columns import leave_out
from dodo.resources.machine import size_text

_BATCH_ROWS = 20_000
_MOST_KEYS = 4 * MOST_COLUMNS

BLOCK = 1 << 20  # characters
_FIRST, _NEXT = (re.compile(rf"\s*{mark}\s*") for mark in (r"\[", ","))
_EMPTY, _END = re.compile(r"\s*\[\s*\]\s*"), re.compile(r"\s*\]\s*")


class _Number(str):
    """The text of a JSON number, with a type of its own to tell it from a JSON string."""


def read_json_lines(stream: BinaryIO, settings: ReadSettings, source: str) -> RawTable:
    """Read each object, on a line of its own or in one array, as a row with null for the keys that it lacks."""
    records = _records(io.TextIOWrapper(stream, settings.encoding or "utf-8-sig"), source)
    columns: dict[str, Cells] = {}
    kinds: dict[str, set[type]] = defaultdict(set)
    rows = 0
    while batch := list(islice(records, _BATCH_ROWS)):
        for key in dict.fromkeys(key for record in batch for key in record if key not in columns):
            columns[key] = Cells(CellKind.STRINGIFIED, settings.spill)
            if rows:
                columns[key].append(Chunk(pl.Series([None], dtype=pl.String), np.zeros(rows, np.uint8)))
        if len(columns) > _MOST_KEYS:
            raise InputError(f"{source} is over the limit of {_MOST_KEYS:,} keys; is each line a row?")
        rows += len(batch)
        require_room(rows, len(settings.columns or columns), settings)
        for key, cells in columns.items():
            values = [record.get(key) for record in batch]
            kinds[key].update(map(type, values))
            # The decimal comma applies to the strings, so true numbers are written with one to match them.
            if settings.decimals.get(key.strip()) == "comma":
                values = [value.replace(".", ",") if isinstance(value, _Number) else value for value in values]
            cells.append(dictionary_encode([None if value is None else str(value) for value in values]))

    raw, keys = RawTable(unique_names(list(columns)), {}, rows), list(columns)
    for name, position in chosen_columns(raw.names, settings).items():
        cells, found = columns[keys[position]], kinds[keys[position]]
        if found & {list, dict}:
            leave_out(name, "nested")
            continue
        if found <= {str, type(None)}:
            cells.cell_kind = CellKind.JSON_STRINGS
        elif settings.decimals.get(keys[position].strip()) == "comma":
            cells.cell_kind = CellKind.UNTYPED
        raw.columns[name] = cells
    return raw


def _records(text: TextIO, source: str) -> Iterator[dict[str, Any]]:
    """Yield the objects of JSON Lines, or those of an array if the text starts with a bracket."""
    decoder = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    lines = enumerate(iter(lambda: text.readline(LONGEST_ROW + 1), ""), 1)
    for index, (number, line) in enumerate((number, line) for number, line in lines if line.strip()):
        if not index and line.lstrip().startswith("["):
            yield from _array_objects(line, text, decoder, source)
        else:
            yield _record(decoder, line, f"{source}, line {number}")


def _record(decoder: json.JSONDecoder, line: str, where: str) -> dict[str, Any]:
    """Decode one line as a JSON object. `where` names the line in errors."""
    if len(line) > LONGEST_ROW:
        raise InputError(f"{where} is over the limit of {size_text(LONGEST_ROW)}; is each line a row?")
    try:
        record = decoder.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{where} is not a JSON object; write one object on each line, or one array of objects"
        )
    return record


def _array_objects(text: str, rest: TextIO, decoder: json.JSONDecoder, source: str) -> Iterator[dict[str, Any]]:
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
