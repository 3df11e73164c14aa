"""Reading a source and ranking its columns."""

import re
from typing import Any, Unpack

from dodo.errors import InputError
from dodo.reading.options import ReadOptions, Settings, command_arguments, settle
from dodo.reading.ranks.column import Ranked
from dodo.reading.ranks.matrix import rank_sheet
from dodo.reading.raw_table import MOST_ROWS, RawTable, log, require_room
from dodo.reading.sources.dispatch import read_source
from dodo.resources.budget import ReadingBudget
from dodo.rules.names import json_text
from dodo.tables.ranked import RankedTable
from dodo.tables.table import Table, public_table, ranked_table

_VALUE = re.compile(r"(?i)[^a-z]*[0-9][^a-z]*(t[0-9:.+-]+z?|e[-+]?[0-9]+| ?[ap]m)?|true|false|\?|na|")
_YEAR = re.compile(r"(19|20)[0-9]{2}")


def read_table(source: Any, **options: Unpack[ReadOptions]) -> Table:
    """Read and rank a path, a pattern of paths, a database URL, or a Polars, pandas or Arrow frame."""
    return public_table(as_table(source, options))


def as_table(
    source: Any,
    options: ReadOptions,
    most_values: int = MOST_ROWS,
    threads: int | None = None,
    memory: int | None = None,
) -> RankedTable:
    """Columns with more than `most_values` distinct values keep their ranks alone."""
    settings = settle(options, ReadingBudget.share(memory, threads))
    if not isinstance(source, Table):
        return _read(source, settings, most_values, command_arguments(source, options))
    if options:
        raise InputError(f"the table has been read already; give {next(iter(options))} to read_table")
    require_room(source.rows, len(source.columns), settings)
    return ranked_table(source)


def _read(source: Any, settings: Settings, most_values: int, arguments: tuple[str, ...]) -> RankedTable:
    source = read_source(source, settings)
    sheet: RawTable = source.sheet
    if not sheet.rows:
        remedy = (
            "; if its one line is data, add --no-header" if sheet.header else ", so there is nothing to compare"
        )
        raise InputError(f"{source.name} has no rows{remedy}")
    if not sheet.columns:
        raise InputError(f"{source.name} has no column that can be ordered")

    ranked, ranks = rank_sheet(sheet, settings, most_values)
    for warning in (warning for one in ranked for warning in one.warnings):
        log.warning(warning)
    if sheet.header and _looks_like_data(dict(zip(sheet.names, sheet.header, strict=True)), ranked):
        shown = ", ".join(json_text(cell[:20]) for cell in sheet.header[:3]) + ", ..." * (len(sheet.header) > 3)
        remedy = "add --no-header" + ", or --skip-rows 0 if the title is the header" * sheet.has_title
        log.warning(f"the header ({shown}) looks like data; if it is, {remedy}")

    columns, values = tuple(one.column for one in ranked), tuple(one.values for one in ranked)
    return RankedTable(
        source.name, columns, ranks, values, _stored_settings(settings, ranked), source.files, arguments
    )


def _looks_like_data(header: dict[str, str], ranked: list[Ranked]) -> bool:
    typed = [header[one.column.name].strip() for one in ranked if one.column.type not in ("text", "empty")]
    if typed:
        is_years = len(set(typed)) > 1 and all(map(_YEAR.fullmatch, typed))
        return any(typed) and all(map(_VALUE.fullmatch, typed)) and not is_years
    return any(one.values is not None and header[one.column.name] in one.values for one in ranked)


def _stored_settings(settings: Settings, ranked: list[Ranked]) -> dict[str, Any]:
    def spelled(flag: str) -> dict[str, str]:
        return {one.column.name: one.option[1] for one in ranked if one.option and one.option[0] == flag}

    def kind(name: str, found: str) -> str:
        # Markers alone are null only because a type was declared, so that must be kept.
        implied = "date" if name in settings.date_formats else "number" if name in settings.decimals else found
        return settings.types.get(name, implied) if found == "empty" else found

    return {
        "null_order": settings.null_order,
        "nulls": settings.nulls,
        "trim": settings.trim,
        "types": {one.column.name: kind(one.column.name, one.column.type) for one in ranked},
        "date_formats": spelled("--date-format"),
        "decimals": spelled("--decimal"),
    }
