"""The options with which every command reads its table."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from dodo.errors import InputError, require_whole_number
from dodo.passwords import without_passwords
from dodo.resources.budget import ReadingBudget
from dodo.resources.spill import SpillStore
from dodo.rules.names import quote, split_names, unquote

TYPES = ("integer", "number", "boolean", "date", "time", "timestamp", "text")
ByColumn = str | Sequence[str] | Mapping[str, str] | None


class ReadOptions(TypedDict, total=False):
    sheet: str | int | None
    query: str | None
    columns: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    no_header: bool
    separator: str | None
    encoding: str | None
    skip_rows: int | None
    trim: bool
    null: str | Sequence[str] | None
    type: ByColumn
    date_format: ByColumn
    decimal: ByColumn
    null_order: Literal["smallest", "largest"] | None


@dataclass
class Settings:
    """The options, checked and in one form each."""

    sheet: str | None
    query: str | None
    columns: list[str] | None
    exclude: list[str]
    no_header: bool
    separator: str | None
    encoding: str | None
    skip_rows: int | None
    trim: bool
    nulls: list[str]
    types: dict[str, str]
    date_formats: dict[str, str]
    common_date_formats: list[str]
    decimals: dict[str, str]
    common_decimal: str | None
    null_order: str
    budget: ReadingBudget
    spill: SpillStore  # for cells that wait to be ranked


def settle(options: ReadOptions, budget: ReadingBudget | None = None) -> Settings:
    budget = budget or ReadingBudget.share()
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    types, untargeted = _by_column(options.get("type"))
    if untargeted:
        raise InputError(f"--type {untargeted[0]} names no column; write --type NAME={untargeted[0]}")
    date_formats, common_date_formats = _by_column(options.get("date_format"))
    decimals, common_decimals = _by_column(options.get("decimal"))
    null_order = options.get("null_order") or "smallest"
    _require_choices("--type", types.values(), TYPES)
    _require_choices("--decimal", [*decimals.values(), *common_decimals], ("point", "comma"))
    _require_choices("--null-order", [null_order], ("smallest", "largest"))
    require_whole_number("skip_rows", options.get("skip_rows"), least=0)
    sheet, columns = options.get("sheet"), options.get("columns")
    return Settings(
        sheet=None if sheet is None else str(sheet),
        query=options.get("query"),
        columns=None if columns is None else _names(columns),
        exclude=_names(options.get("exclude") or []),
        no_header=options.get("no_header", False),
        separator=_separator(options.get("separator")),
        encoding=_encoding(options.get("encoding")),
        skip_rows=options.get("skip_rows"),
        trim=options.get("trim", False),
        nulls=[marker.strip() for marker in _listed(options.get("null"))],
        types=types,
        date_formats=date_formats,
        common_date_formats=common_date_formats,
        decimals=decimals,
        common_decimal=common_decimals[-1] if common_decimals else None,
        null_order=null_order,
        budget=budget,
        spill=SpillStore(budget.for_cells, "choose fewer columns with --columns"),
    )


def command_arguments(source: object, options: ReadOptions) -> tuple[str, ...]:
    """Those that make a command read the same values."""
    if not isinstance(source, str | os.PathLike):
        return ()
    arguments = [without_passwords(os.fspath(source))]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, Mapping):
            value = [f"{quote(column)}={setting}" for column, setting in value.items()]
        if isinstance(value, bool):
            arguments += [flag] * value
        elif name not in ("columns", "exclude"):
            arguments += [f"{flag}={text}" for text in _listed(str(value) if isinstance(value, int) else value)]
    return tuple(arguments)


def _listed(value: Any) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else [str(item) for item in value]


def _names(value: str | Sequence[str]) -> list[str]:
    return split_names(value) if isinstance(value, str) else _listed(value)


def _by_column(value: ByColumn) -> tuple[dict[str, str], list[str]]:
    """The values given as NAME=VALUE, and those given for every column."""
    if isinstance(value, Mapping):
        return dict(value), []
    named, common = {}, []
    for text in _listed(value):
        name, equals, setting = text.rpartition("=")
        if equals:
            named[unquote(name.strip())] = setting
        else:
            common.append(setting)
    return named, common


def _require_choices(option: str, values: Iterable[str], choices: Sequence[str]) -> None:
    for value in values:
        if value not in choices:
            raise InputError(f"{option} cannot be {value!r}; choose one of {', '.join(choices)}")


def _separator(text: str | None) -> str | None:
    text = "\t" if text in ("\\t", "tab") else text
    if text is not None and (len(text.encode(errors="replace")) != 1 or text in '"\r\n\0'):
        raise InputError(f"--separator must be one ASCII character other than a quote, or tab; not {text!r}")
    return text


def _encoding(name: str | None) -> str | None:
    """None for UTF-8."""
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise InputError(
            f"there is no encoding {name!r}; --encoding takes names such as cp1252 or utf-16"
        ) from None
    return None if name is None or codecs.lookup(name).name.startswith("utf-8") else name
