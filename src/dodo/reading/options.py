"""The reading options arrive as keywords, and are validated once into a `ReadSettings`."""

import codecs
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self, TypedDict

from dodo.errors import InputError, require_whole_number
from dodo.notation.names import QUOTED_NAME, json_text, quote, split_names, unquote
from dodo.option_names import flag, for_caller, option
from dodo.passwords import without_passwords
from dodo.resources.budget import ReadingBudget
from dodo.resources.spill import SpillStore

TYPES = ("integer", "number", "boolean", "date", "time", "timestamp", "duration", "text")
DECIMAL_MARKS = ("point", "comma")
NULL_ORDERS = ("smallest", "largest")
# An option for columns is written as "NAME=VALUE" or "VALUE", a list of those, or a dict by column.
ByColumn = str | Sequence[str] | Mapping[str, str] | None
OrderByColumn = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
NATURAL = "natural"
WHITESPACE = "whitespace"  # as a separator, any run of spaces or tabs
LabelOrder = str | tuple[str, ...]  # `NATURAL`, or the labels from the least to the greatest
_LAST_FIRST_YEAR = 9900  # so that every year has four digits


class ReadOptions(TypedDict, total=False):
    """The library's reading keywords, as a caller writes them. `read_table` documents each."""

    sheet: str | int | None
    query: str | None
    table: Any
    where: str | None
    columns: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    no_header: bool | None
    separator: str | None
    encoding: str | None
    skip_rows: int | None
    skip_after_header: int | None
    skip_footer: int | None
    skip_files: str | Sequence[str] | None
    pad_rows: bool | None
    escape: Literal["backslash", "double"] | None
    trim: bool | None
    null: str | Sequence[str] | None
    type: ByColumn
    date_format: ByColumn
    decimal: ByColumn
    order: OrderByColumn
    label_order: OrderByColumn
    years_from: int | None
    null_order: Literal["smallest", "largest"] | None


@dataclass(frozen=True)
class ReadSettings:
    """The validated reading options, and the memory that reading may use. Every step takes them."""

    sheet: str | None
    query: str | None
    table: str | None  # of a database
    where: str | None  # a condition in SQL
    columns: tuple[str, ...] | None  # None for all of them
    exclude: tuple[str, ...]
    no_header: bool
    separator: str | None  # None to detect it
    encoding: str | None  # None for UTF-8
    skip_rows: int | None  # None to detect a title
    skip_after_header: int | None  # None to doubt a first row that looks like units
    skip_footer: int | None  # None to doubt a last row that looks like a note or a total
    skip_files: tuple[str, ...]  # patterns
    pad_rows: bool
    escape: str | None  # None to detect it
    trim: bool
    nulls: tuple[str, ...]  # the user's null markers
    null_order: str
    years_from: int | None  # None if the user has not said what two digits mean

    # Keyed by the column's name. A common setting is one that was given without a name.
    types: Mapping[str, str]
    date_formats: Mapping[str, str]
    common_date_formats: tuple[str, ...]
    decimals: Mapping[str, str]
    common_decimal: str | None
    orders: Mapping[str, LabelOrder]

    # These two never change the ranks.
    budget: ReadingBudget
    spill: SpillStore  # holds the cells that wait to be ranked

    # Only a check sets this. It is a condition in SQL, which is true for the new rows.
    new: str | None = None

    # Reading sets these itself.
    is_part: bool = False  # the file is one of a folder, and may lack columns that the options name
    first_rows: Sequence[list[str]] = ()  # as in `RawTable`
    rule_sql: tuple[str, ...] = ()  # the text of the rules, in case they ask what day it is
    condition_words: frozenset[str] = frozenset()  # casefolded; columns of these names are read too

    @property
    def conditions(self) -> dict[str, str | None]:
        """The conditions in SQL, by their keywords."""
        return {"where": self.where, "new": self.new}

    def declares(self, name: str) -> bool:
        """Say whether the user has said how a column is ordered, which settles the doubts about that."""
        return name in self.types or name in self.orders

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
        require_whole_number("skip_after_header", options.get("skip_after_header"), least=0)
        require_whole_number("skip_footer", options.get("skip_footer"), least=0)
        require_choices("escape", filter(None, [options.get("escape")]), ("backslash", "double"))
        orders = label_orders(options.get("order")) | label_orders(options.get("label_order"))
        for name in orders:
            if types.pop(name, "text") != "text" or name in date_formats or name in decimals:
                raise InputError(f"{option('order')} makes labels of {quote(name)}; give it no type or format")
        for keyword in ("table", "where"):
            if not isinstance(text := options.get(keyword), str | None):
                raise InputError(f"{option(keyword)} takes text, not a {type(text).__name__}")
        sheet, columns = options.get("sheet"), options.get("columns")
        return cls(
            sheet=None if sheet is None else str(sheet),
            query=options.get("query"),
            table=options.get("table"),
            where=options.get("where"),
            columns=None if columns is None else _names(columns),
            exclude=_names(options.get("exclude") or []),
            no_header=bool(options.get("no_header")),
            separator=_separator(options.get("separator")),
            encoding=_encoding(options.get("encoding")),
            skip_rows=options.get("skip_rows"),
            skip_after_header=options.get("skip_after_header"),
            skip_footer=options.get("skip_footer"),
            skip_files=tuple(_listed(options.get("skip_files"))),
            pad_rows=bool(options.get("pad_rows")),
            escape=options.get("escape"),
            trim=bool(options.get("trim")),
            nulls=null_markers(options.get("null")),
            null_order=null_order,
            years_from=first_year(options.get("years_from")),
            orders=orders,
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


def label_orders(given: Any) -> dict[str, LabelOrder]:
    """Return the order for each column, from a dict by column or from texts such as `size=S,M,L`."""
    if not isinstance(given, Mapping):
        texts, given = _listed(given), {}
        for text in texts:
            # A label such as `<=5` may have an equals sign too, so the name ends at the first.
            if not (parts := re.fullmatch(rf"\s*({QUOTED_NAME}|[^=]+?)\s*=(.*)", text, re.DOTALL)):
                example = column_option("order", "NAME", text)
                raise InputError(f"{option('order', text)} names no column; write {example}")
            given[unquote(parts[1])] = parts[2]
    orders: dict[str, LabelOrder] = {}
    for name, order in given.items():
        labels = tuple(label.strip() for label in _names(order)) if isinstance(order, Iterable) else ()
        if not labels or len(set(labels)) < len(labels) or isinstance(order, Set):
            raise InputError(
                f"{option('order')} for {quote(name)} must be {NATURAL}, or list each label once, least first"
            )
        orders[name] = NATURAL if isinstance(order, str) and order.strip() == NATURAL else labels
    return orders


def written_order(order: str | Sequence[str]) -> str:
    """Write an order as the command takes it."""
    if isinstance(order, str):
        return order
    return ",".join(
        label if re.fullmatch('[^,"]+', label) and label != NATURAL else json_text(label)
        for label in _listed(order)
    )


def first_year(given: int | None) -> int | None:
    """Validate the first year that two digits can mean."""
    require_whole_number("years_from", given, least=1)
    if given is not None and not 1000 <= given <= _LAST_FIRST_YEAR:
        raise InputError(f"{option('years_from')} must be a year from 1000 to {_LAST_FIRST_YEAR}, such as 1930")
    return None if given is None else int(given)


def command_arguments(source: object, options: ReadOptions) -> tuple[str, ...]:
    """Return the arguments with which a command reads the same values, or none for a frame."""
    if not isinstance(source, str | os.PathLike):
        return ()
    arguments = [without_passwords(os.fspath(source))]
    for keyword, value in options.items():
        name = "order" if keyword == "label_order" else keyword
        if isinstance(value, Mapping):
            value = [f"{quote(column)}={written_order(setting)}" for column, setting in value.items()]
        if isinstance(value, bool):
            arguments += [flag(name)] if value else []
        elif name not in ("columns", "exclude"):
            arguments += [
                f"{flag(name)}={text}" for text in _listed(str(value) if isinstance(value, Integral) else value)
            ]
    return tuple(arguments)


def column_flags(settings: ReadSettings) -> tuple[str, ...]:
    """Return the arguments with which a command chooses the same columns."""
    chosen = {"columns": settings.columns, "exclude": settings.exclude}
    return tuple(f"{flag(name)}={','.join(map(quote, names))}" for name, names in chosen.items() if names)


def _listed(value: Any) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else [str(item) for item in value]


def _names(value: str | Iterable[str]) -> tuple[str, ...]:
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
    if (
        text is not None
        and text != WHITESPACE
        and (len(text.encode(errors="replace")) != 1 or text in '"\r\n\0')
    ):
        raise InputError(
            f"{option('separator')} must be one ASCII character other than a quote, tab or whitespace; "
            f"not {text!r}"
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


def column_option(keyword: str, column: str, value: str) -> str:
    """Name an option for one column: `type={'a': 'text'}` in the library, `--type a=text` in the command."""
    return for_caller(
        library=option(keyword, {column: value}),
        command=f"{flag(keyword)} {shlex.quote(f'{quote(column)}={value}')}",
    )
