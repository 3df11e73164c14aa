"""A rules file remembers each rule that `suggest` has offered by a short mark, so that none is offered twice.

The mark leaves out all but the kind of rule and its columns. So a rule that a person has changed
or deleted does not return in another form either.
"""

import zlib
from typing import Any

from dodo.kinds.condition.condition import Condition
from dodo.kinds.order.order import Order
from dodo.notation.names import json_text
from dodo.rules.rule import Rule
from dodo.sql.expression import is_previous, syntax


def marks(rule: Rule) -> list[str]:
    """Return the marks of a rule: one for each part of a condition that `and` joins, and else just one."""
    body = rule.body
    texts = [json_text([type(body).__name__, sorted(body.columns)])]
    if isinstance(body, Order) and not body.left:
        texts = [json_text([sorted(body.context), item.column]) for item in body.right]
    elif isinstance(body, Condition):
        tree = body.expression.tree().unnest()
        parts = tree.flatten() if isinstance(tree, syntax().And) else [tree]
        texts = [json_text([sorted(body.context), *_outline(part)]) for part in parts]
    return [f"{zlib.crc32(text.encode()):08x}" for text in texts]


def _outline(part: Any) -> list[object]:
    """Return what the forms of one condition share: a formula may be solved for any of its columns."""
    names = sorted({column.name for column in part.find_all(syntax().Column)})
    return [part.key, names, any(map(is_previous, part.walk()))]
