"""JSON Lines. Numbers stay as they are written until they are ranked, so none is rounded."""

import io
import json
from collections import defaultdict
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import Cells, Origin, Piece
from dodo.reading.options import Settings
from dodo.reading.raw_table import (
    LONGEST_ROW,
    MOST_COLUMNS,
    RawTable,
    chosen_columns,
    require_room,
    unique_names,
)
from dodo.reading.sources.header import encoded
from dodo.reading.sources.typed_columns import leave_out
from dodo.resources.machine import size_text

_BATCH_ROWS = 20_000
_MOST_KEYS = 4 * MOST_COLUMNS


class _Number(str):
    pass


def read_json_lines(stream: BinaryIO, settings: Settings, source: str) -> RawTable:
    text = io.TextIOWrapper(stream, settings.encoding or "utf-8-sig")
    lines = enumerate(iter(lambda: text.readline(LONGEST_ROW + 1), ""), 1)
    decoder = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    records = (_record(decoder, line, f"{source}, line {number}") for number, line in lines if line.strip())

    columns: dict[str, Cells] = {}
    kinds: dict[str, set[type]] = defaultdict(set)
    rows = 0
    while batch := list(islice(records, _BATCH_ROWS)):
        for key in dict.fromkeys(key for record in batch for key in record if key not in columns):
            columns[key] = Cells(Origin.PRINTED, settings.spill)
            if rows:
                columns[key].append(Piece(pl.Series([None], dtype=pl.String), np.zeros(rows, np.uint8)))
        if len(columns) > _MOST_KEYS:
            raise InputError(f"{source} is over the limit of {_MOST_KEYS:,} keys; is each line a row?")
        rows += len(batch)
        require_room(rows, len(settings.columns or columns), settings)
        for key, cells in columns.items():
            values = [record.get(key) for record in batch]
            kinds[key].update(map(type, values))
            # The option describes strings, so true numbers are printed to match them.
            if settings.decimals.get(key.strip()) == "comma":
                values = [value.replace(".", ",") if isinstance(value, _Number) else value for value in values]
            cells.append(encoded([None if value is None else str(value) for value in values]))

    sheet, keys = RawTable(unique_names(list(columns)), {}, rows), list(columns)
    for name, position in chosen_columns(sheet.names, settings).items():
        cells, found = columns[keys[position]], kinds[keys[position]]
        if found & {list, dict}:
            leave_out(name, "nested")
            continue
        if found <= {str, type(None)}:
            cells.origin = Origin.JSON_STRINGS
        elif settings.decimals.get(keys[position].strip()) == "comma":
            cells.origin = Origin.TEXT
        sheet.columns[name] = cells
    return sheet


def _record(decoder: json.JSONDecoder, line: str, place: str) -> dict[str, Any]:
    if len(line) > LONGEST_ROW:
        raise InputError(f"{place} is over the limit of {size_text(LONGEST_ROW)}; is each line a row?")
    try:
        record = decoder.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object; JSON Lines has one object on each line")
    return record
