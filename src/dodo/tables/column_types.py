"""What a rule asks of the types of its columns, whether it is checked in memory or in a database."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dodo.errors import InputError
from dodo.notation.names import quote
from dodo.notation.tolerance import Within

NUMBERS, TIMES = ("integer", "number"), ("date", "time", "timestamp", "duration")
_NARROWER = {"number": "integer", "timestamp": "date"}
_FAMILIES = {"integer": "number", "date": "local time", "timestamp": "local time", "time": "time of day"}
_ZONED_FAMILIES = {"timestamp": "instant", "time": "zoned time of day"}


class TypedColumn(NamedTuple):
    name: str
    type: str
    family: str  # two columns can be compared if this is equal


def family_of(kind: str, is_zoned: bool = False) -> str:
    """Return the name that a type shares with those that it can be compared with."""
    return _ZONED_FAMILIES[kind] if is_zoned else _FAMILIES.get(kind, kind)


def fits_type(found: str, declared: str) -> bool:
    """Say whether values of the type that was found can stand in a column of the declared type."""
    return found in (declared, _NARROWER.get(declared), "empty")


def require_stored_type(name: str, found: str, stored: str, remedy: str) -> None:
    """Refuse a column whose values are of another type than the rules file gives it."""
    if stored != "empty" and not fits_type(found, stored):
        raise InputError(
            f"the column {quote(name)} was of type {stored} when the rules were found, and is now {found}; "
            f"find the rules again, or {remedy}"
        )


def untested_reason(names: Iterable[str], stored: Mapping[str, str], found: Mapping[str, str]) -> str | None:
    """Return why a rule cannot be tested, if one of its columns has a type in the rules file and is all null.

    `stored` and `found` have the types by name, in the rules file and in the table.
    """
    for name in names:
        if found[name] == "empty" and stored.get(name, "empty") != "empty":
            return (
                f"the column {quote(name)} was of type {stored[name]} when the rules were found, and is now "
                'empty; if it may be, take it out of "types" in the rules file'
            )
    return None


def require_comparable(rule: str, one: TypedColumn, other: TypedColumn, remedy: str) -> None:
    """Refuse a comparison of columns of different families. `remedy` says how to change a type."""
    if one.family == other.family or "empty" in (one.type, other.type):
        return
    kinds, remedy = [one.type, other.type], f"if a type is wrong, {remedy}"
    if kinds == ["category", "category"]:
        remedy = "give both the same categories in the same order"
    elif {one.family, other.family} in ({"instant", "local time"}, {"zoned time of day", "time of day"}):
        kinds = [
            f"{column.type} {'with' if column.family in _ZONED_FAMILIES.values() else 'without'} a time zone"
            for column in (one, other)
        ]
        remedy = "give a zone to both or to neither"
    raise InputError(
        f"{rule} cannot compare {quote(one.name)} ({kinds[0]}) with {quote(other.name)} ({kinds[1]}); {remedy}"
    )


def require_measurable(rule: str, column: TypedColumn, within: Within, remedy: str) -> None:
    """Refuse `within` unless the column has numbers and it has no unit, or has times and it has one."""
    name, kind = quote(column.name), column.type
    if kind not in (*NUMBERS, *TIMES, "empty"):
        raise InputError(f"{rule} needs numbers or times, and {name} is {kind}; or else {remedy}")
    if kind in TIMES and not within.unit and within.amount:
        raise InputError(f"{rule} needs a unit, since {name} has times; write seconds, minutes, hours or days")
    if kind in NUMBERS and within.unit:
        raise InputError(f"{rule} takes no unit, since {name} has numbers; write the amount in their own unit")
