"""The columns of a table are written in SQL here so that they sort as they do once DODO has read them.

NaN and the null markers are null, text sorts by code point, and labels sort by their list. Where a column's
type is not known, as in an export without a rules file, the SQL asks the database for it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import FILE, quote
from dodo.sql.dialects import Dialect
from dodo.tables.column_types import NUMBERS

ROW_NUMBER, IS_NEW = "dodo_row", "dodo_new"
# DODO's types for those keys of `Dialect.types` that are none themselves.
PLAIN_TYPES = {"float": "number", "instant": "timestamp"}
_SPACES = "".join(filter(str.isspace, map(chr, [*range(0x1C), *range(0x20, 0x3001)])))
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_ISO_FORMATS = ("%Y-%m-%d", "%F", "%H:%M")


@dataclass(frozen=True)
class Spread:
    """How the windows on a table that is spread over machines are cut; see `windows.py`."""

    ranges: int
    fetch_once: Callable[[str], Any]  # runs a query, and keeps its Arrow table for the next time


@dataclass(frozen=True)
class SqlTable:
    """A table in a database, and how its values are to be read."""

    source: str  # as it stands after FROM
    dialect: Dialect
    where: str | None = None  # this and the next are conditions on the row `t`
    new: str | None = None
    null_order: str = "smallest"
    label_orders: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)  # DODO's, for the columns of which they are known
    date_formats: Mapping[str, str] = field(default_factory=dict)
    nulls: Sequence[str] = ()
    trim: bool = False
    stored_names: Mapping[str, str] = field(default_factory=dict)  # where they differ from the rules' names
    rank_names: Mapping[str, str] = field(default_factory=dict)  # of the columns that hold others' ranks
    without_nan: Collection[str] = ()
    has_row_numbers: bool = False  # in the column ROW_NUMBER
    # Whether rows leave a subquery in its order. A sort and a window without one are then twice as fast.
    keeps_order: bool = False
    spread: Spread | None = None
    # Of a Spark DataFrame's decimals and integers, before and after the point.
    digits: Mapping[str, tuple[int, int]] | None = None

    def with_types(self, types: Mapping[str, str]) -> "SqlTable":
        return replace(self, types={**self.types, **types})


def stored_value(table: SqlTable, name: str) -> str:
    if (name := table.stored_names.get(name, name)) == FILE:
        raise InputError(
            "a table in a database has no files, so SQL cannot express #file; name a column instead"
        )
    # Without the table's name, SQLite would take a column that does not exist for a text.
    return f"t.{table.dialect.identifier(name)}"


def type_name(table: SqlTable, name: str) -> str:
    """Write the database's name for the type of a column's value."""
    return table.dialect.type_name.format(stored_value(table, name))


def read_value(table: SqlTable, name: str) -> str:
    """Write a column's value as DODO reads it. A label is still a text."""
    dialect, kind = table.dialect, "text" if name in table.label_orders else table.types.get(name)
    value = stored = stored_value(table, name)
    nulls = []
    if dialect.is_nan and kind in (None, *NUMBERS) and name not in table.without_nan:
        is_number = [] if kind else [dialect.has_type(type_name(table, name), "number", "float")]
        nulls.append(" AND ".join([*is_number, dialect.is_nan.format(stored)]))
    numbers = [*filter(_NUMBER.fullmatch, table.nulls)]
    if kind in NUMBERS and numbers:
        nulls.append(f"{stored} IN ({', '.join(numbers)})")
    elif kind not in NUMBERS and table.nulls:
        markers = [*table.nulls, *(f"{number}.0" for number in numbers if not kind)]
        nulls.append(f"{_trimmed(table, stored)} IN ({', '.join(map(dialect.string, markers))})")
    if kind == "text":
        value = _trimmed(table, stored) if table.trim else dialect.text.format(stored)
    elif kind == "time" and dialect.name == "sqlite":
        value = dialect.timestamp.format(f"('1970-01-01 ' || {stored})")
    elif kind == "timestamp":
        value = dialect.timestamp.format(stored)
    return f"CASE WHEN {' OR '.join(nulls)} THEN NULL ELSE {value} END" if nulls else value


def sort_keys(table: SqlTable, name: str | None) -> list[str]:
    """Write the expressions by which a column sorts, or #row for None. The last is null where the column is.

    Only text can be given a collation. So a column of unknown type has one key for text, and then itself.
    """
    if name is None:
        if not table.has_row_numbers:
            raise InputError(
                f"rows have no position in the SQL of {table.dialect.name}, so it cannot express #row; name a "
                "column that counts the rows instead, such as an id or the time of loading"
            )
        return [f"t.{ROW_NUMBER}"]
    if name in table.rank_names:
        return [f"t.{table.rank_names[name]}"]
    value, labels = read_value(table, name), table.label_orders.get(name)
    if isinstance(labels, str):
        raise InputError(
            f"SQL cannot express the natural order of {quote(name)}; list its labels in the rules file"
        )
    if labels is not None:
        cases = " ".join(f"WHEN {table.dialect.string(label)} THEN {at}" for at, label in enumerate(labels))
        return [f"CASE {value} {cases} END"]
    if name in table.types:
        return [value]
    text = read_value(table.with_types({name: "text"}), name)
    return [f"CASE WHEN {table.dialect.has_type(type_name(table, name), 'text')} THEN {text} END", value]


def fitting_types(table: SqlTable, name: str) -> dict[str, str | None]:
    """Return the keys of `Dialect.types` that a column may have, given DODO's type or labels for it.

    Each comes with the condition, if there is one, that every value must then meet.
    """
    dialect, kind, value = table.dialect, table.types.get(name), read_value(table, name)
    if name in table.label_orders:
        return dict.fromkeys(("text", "category", "integer"), f"{sort_keys(table, name)[0]} IS NOT NULL")
    if kind == "integer":
        return {"integer": None, **dict.fromkeys(("number", "float"), f"{value} = ROUND({value})")}
    if kind == "boolean" and kind not in dialect.types:
        return {"integer": f"{value} IN (0, 1)"}
    if kind in ("date", "time", "timestamp") and dialect.name == "sqlite":  # which has them as text
        # A modifier makes SQLite turn 30 February into a day of March.
        second = f"SUBSTR({value}, 1, 19)"
        is_valid = f"DATETIME({second}, '+0 days') || '.' || PRINTF('%09d', SUBSTR({value}, 21)) = {value}"
        is_valid = f"DATE({value}, '+0 days') = {value}" if kind == "date" else is_valid
        return {"text": is_valid} if table.date_formats.get(name, "%F").startswith(_ISO_FORMATS) else {}
    wider = {
        None: [one for one in dialect.types if one != "duration"],
        "number": ["integer", "number", "float"],
        "timestamp": ["date", "timestamp", "instant"],
        "text": ["text", "category", "integer"],
    }
    return dict.fromkeys(wider.get(kind) or [str(kind)])


def require_unreserved(names: Iterable[str]) -> None:
    """Refuse the columns that a query could mistake for those that it adds."""
    for name in names:
        if name.casefold().startswith("dodo_"):
            raise InputError(f"DODO's queries add columns whose names start with dodo_; rename {quote(name)}")


def _trimmed(table: SqlTable, value: str) -> str:
    return table.dialect.trimmed.format(table.dialect.text.format(value), table.dialect.string(_SPACES))
