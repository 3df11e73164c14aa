"""The reading options arrive as keywords, and are validated once into a `ReadSettings`."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict

from dodo.errors import InputError, require_whole_number
from dodo.option_names import flag, option
from dodo.passwords import without_passwords
from dodo.reading.messages import for_caller
from dodo.resources.budget import ReadingBudget
from dodo.resources.spill import SpillStore
from dodo.rules.names import quote, split_names, unquote

TYPES = ("integer", "number", "boolean", "date", "time", "timestamp", "text")
DECIMAL_MARKS = ("point", "comma")
NULL_ORDERS = ("smallest", "largest")
# An option for columns is written as "NAME=VALUE" or "VALUE", a list of those, or a dict by column.
ByColumn = str | Sequence[str] | Mapping[str, str] | None


class ReadOptions(TypedDict, total=False):
    """These are the library's reading keywords, as a caller writes them. `read_table` documents each."""

    sheet: str | int | None
    query: str | None
    columns: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    no_header: bool
    separator: str | None
    encoding: str | None
    skip_rows: int | None
    skip_footer: int | None
    pad_rows: bool
    escape: Literal["backslash", "double"] | None
    trim: bool
    null: str | Sequence[str] | None
    type: ByColumn
    date_format: ByColumn
    decimal: ByColumn
    null_order: Literal["smallest", "largest"] | None


@dataclass(frozen=True)
class ReadSettings:
    """Every step of reading takes this value: the validated options, and the memory that it may use."""

    sheet: str | None
    query: str | None
    columns: tuple[str, ...] | None  # None for all of them
    exclude: tuple[str, ...]
    no_header: bool
    separator: str | None  # None to detect it
    encoding: str | None  # None for UTF-8
    skip_rows: int | None  # None to detect a title
    skip_footer: int
    pad_rows: bool
    escape: str | None  # None to detect it
    trim: bool
    nulls: tuple[str, ...]  # the user's null markers
    null_order: str

    # These are keyed by the column's name. A common setting is one that was given without a name.
    types: Mapping[str, str]
    date_formats: Mapping[str, str]
    common_date_formats: tuple[str, ...]
    decimals: Mapping[str, str]
    common_decimal: str | None

    # These two never change the ranks.
    budget: ReadingBudget
    spill: SpillStore  # holds the cells that wait to be ranked

    @classmethod
    def from_keywords(cls, options: ReadOptions, budget: ReadingBudget | None = None) -> Self:
        """Validate the library's keywords, and bring each into one form."""
        budget = budget or ReadingBudget.share()
        if unknown := options.keys() - ReadOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        types, unnamed = _by_column(options.get("type"))
        if unnamed:
            kind = unnamed[0]
            raise InputError(
                for_caller(
                    library=f"{option('type', kind)} names no column; write {option('type', {'NAME': kind})}",
                    command=f"{flag('type')} {kind} names no column; write {flag('type')} NAME={kind}",
                )
            )
        date_formats, common_date_formats = _by_column(options.get("date_format"))
        decimals, common_decimals = _by_column(options.get("decimal"))
        null_order = options.get("null_order") or "smallest"
        require_choices("type", types.values(), TYPES)
        require_choices("decimal", [*decimals.values(), *common_decimals], DECIMAL_MARKS)
        require_choices("null_order", [null_order], NULL_ORDERS)
        require_whole_number("skip_rows", options.get("skip_rows"), least=0)
        require_whole_number("skip_footer", options.get("skip_footer"), least=0)
        require_choices("escape", filter(None, [options.get("escape")]), ("backslash", "double"))
        sheet, columns = options.get("sheet"), options.get("columns")
        return cls(
            sheet=None if sheet is None else str(sheet),
            query=options.get("query"),
            columns=None if columns is None else _names(columns),
            exclude=_names(options.get("exclude") or []),
            no_header=options.get("no_header", False),
            separator=_separator(options.get("separator")),
            encoding=_encoding(options.get("encoding")),
            skip_rows=options.get("skip_rows"),
            skip_footer=options.get("skip_footer") or 0,
            pad_rows=options.get("pad_rows", False),
            escape=options.get("escape"),
            trim=options.get("trim", False),
            nulls=null_markers(options.get("null")),
            null_order=null_order,
            types=types,
            date_formats=date_formats,
            common_date_formats=tuple(common_date_formats),
            decimals=decimals,
            common_decimal=common_decimals[-1] if common_decimals else None,
            budget=budget,
            spill=SpillStore(budget.for_cells, f"choose fewer columns with {option('columns')}"),
        )


def null_markers(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return null markers without the spaces around them, which is how cells are compared with them."""
    return tuple(marker.strip() for marker in _listed(given))


def command_arguments(source: object, options: ReadOptions) -> tuple[str, ...]:
    """Return the arguments with which a command reads the same values, or none for a frame."""
    if not isinstance(source, str | os.PathLike):
        return ()
    arguments = [without_passwords(os.fspath(source))]
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{quote(column)}={setting}" for column, setting in value.items()]
        if isinstance(value, bool):
            arguments += [flag(name)] * value
        elif name not in ("columns", "exclude"):
            arguments += [
                f"{flag(name)}={text}" for text in _listed(str(value) if isinstance(value, int) else value)
            ]
    return tuple(arguments)


def _listed(value: Any) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else [str(item) for item in value]


def _names(value: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(split_names(value) if isinstance(value, str) else _listed(value))


def _by_column(value: ByColumn) -> tuple[dict[str, str], list[str]]:
    """Return the values that were given for a named column, and those given for every column."""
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


def require_choices(keyword: str, values: Iterable[str], choices: Sequence[str]) -> None:
    """Refuse any value of an option that is not among its choices."""
    for value in values:
        if value not in choices:
            raise InputError(f"{option(keyword)} cannot be {value!r}; choose one of {', '.join(choices)}")


def _separator(text: str | None) -> str | None:
    text = "\t" if text in ("\\t", "tab") else text
    if text is not None and (len(text.encode(errors="replace")) != 1 or text in '"\r\n\0'):
        raise InputError(
            f"{option('separator')} must be one ASCII character other than a quote, or tab; not {text!r}"
        )
    return text


def _encoding(name: str | None) -> str | None:
    """Return the name of an encoding that Python knows, or None for UTF-8."""
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise InputError(
            f"there is no encoding {name!r}; {option('encoding')} takes names such as cp1252 or utf-16"
        ) from None
    return None if name is None or codecs.lookup(name).name.startswith("utf-8") else name
