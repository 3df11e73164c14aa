"""A rules file remembers each rule that `suggest` has offered by a short mark, so that none is offered twice.

The mark leaves out all but the kind of rule and its columns. So a rule that a person has changed
or deleted does not return in another form either.
"""

import zlib
from collections.abc import Iterable
from typing import Any

from dodo.kinds.condition.condition import Condition
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.notation.names import json_text
from dodo.rules.rule import Rule
from dodo.sql.expression import is_previous, syntax


def marks(rule: Rule) -> list[str]:
    """Return a mark for each thing that a rule says: each part that `and` joins, and each dependency."""
    body = rule.body
    outlines: list[list[object]] = [[type(body).__name__, _names(body.columns)]]
    if isinstance(body, Order):
        outlines = outlines if body.left else []
        sides = {Relation.ORDERS: body.right, Relation.EQUIVALENT: body.left + body.right}.get(
            body.relation, ()
        )
        outlines += [[_names(body.columns), _names([item.column or ""])] for item in sides]
    elif isinstance(body, Condition):
        tree = body.expression.tree().unnest()
        parts = tree.flatten() if isinstance(tree, syntax().And) else [tree]
        outlines = [[_names(body.context), *_outline(part)] for part in parts]
        if body.order and tree.key in ("gte", "lte") and len(body.expression.columns) == 1:
            outlines = [[Order.__name__, _names(body.columns)]]  # a counter may be written as either
    return [f"{zlib.crc32(json_text(one).encode()):08x}" for one in outlines]


def _names(names: Iterable[str]) -> list[str]:
    """SQL may write a name in any letter case."""
    return sorted({name.casefold() for name in names})


def _outline(part: Any) -> list[object]:
    """Return what the forms of one condition share: a formula may be solved for any of its columns."""
    names = _names(column.name for column in part.find_all(syntax().Column))
    return [part.key, names, any(map(is_previous, part.walk()))]
