"""A rules file remembers each rule that `suggest` has offered by a short mark, so that none is offered twice.

The mark leaves out the options, and for an order rule all but its columns. So a rule that a person has changed
or deleted does not return in another form either.
"""

import zlib
from typing import Any

from dodo.kinds.condition.condition import Condition
from dodo.kinds.order.order import Order
from dodo.notation.names import json_text
from dodo.rules.rule import Rule
from dodo.sql.expression import syntax


def marks(rule: Rule) -> list[str]:
    """Return the marks of a rule: one for each part of a condition that `and` joins, and else just one."""
    body = rule.body
    texts = [json_text([type(body).__name__, sorted(body.columns)])]
    if isinstance(body, Order) and not body.left:
        texts = [json_text([sorted(body.context), item.column]) for item in body.right]
    elif isinstance(body, Condition):
        tree = body.expression.tree().unnest()
        parts = tree.flatten() if isinstance(tree, syntax().And) else [tree]
        texts = [json_text([sorted(body.context), _without_numbers(part)]) for part in parts]
    return [f"{zlib.crc32(text.encode()):08x}" for text in texts]


def _without_numbers(part: Any) -> str:
    """Write SQL without its numbers, since `count(*) = 22` would only contradict `count(*) = 21`."""
    exp = syntax()
    bare = part.transform(lambda node: exp.Literal.number(0) if isinstance(node, exp.Literal) else node)
    return str(bare.sql("duckdb", identify=True))
