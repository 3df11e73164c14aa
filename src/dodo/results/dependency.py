"""A dependency is one record of a result, as a Python object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dodo.claims.records import KINDS, Records
from dodo.errors import InputError
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.notation.items import Item
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule

RELATIONS = dict(
    zip(KINDS, (Relation.ORDERS, Relation.COMPATIBLE, Relation.ORDERS, Relation.EQUIVALENT), strict=True)
)


@dataclass(frozen=True)
class Dependency:
    """One rule that a search found, with the fields of its record. `str()` gives it in the notation."""

    kind: str  # constant, compatible, orders or equivalent
    context: tuple[str, ...]
    left: tuple[str, ...]
    right: tuple[str, ...]
    opposite: bool  # whether the right side is descending
    error: float | None = None  # the share of rows that break it, if the search allowed any

    def __str__(self) -> str:
        return str(as_rule(self))


def as_rule(given: object) -> Rule:
    """Return the rule that a user means by a `Dependency` or by text."""
    if isinstance(given, Rule):
        return given
    if not isinstance(given, Dependency):
        return parse_rule(str(given))
    right = tuple(Item(name, given.opposite) for name in given.right)
    return Rule(Order(given.context, tuple(map(Item, given.left)), RELATIONS[given.kind], right))


def dependencies_of(records: Records, names: Sequence[str], settings: dict[str, Any]) -> Iterator[Dependency]:
    """Yield an object for each record, given the table's columns and the settings it was read with."""
    for index in range(len(records)):
        context, left, right = (
            tuple(names[position] for position in lists.at(index))
            for lists in (records.context, records.left, records.right)
        )
        error = None if records.errors is None else float(records.errors[index])
        dependency = Dependency(
            KINDS[records.kinds[index]], context, left, right, bool(records.opposite[index]), error
        )
        vars(dependency)["_settings"] = settings  # for `check`; a field would show in `asdict`
        yield dependency


def is_among(given: object, rules: Iterable[Rule]) -> bool:
    """Say whether a rule is one of some rules, whatever its options and the order of its parts."""
    try:
        wanted = as_rule(given).body.normal_form()
    except InputError:
        return False
    return any(rule.body.normal_form() == wanted for rule in rules)
