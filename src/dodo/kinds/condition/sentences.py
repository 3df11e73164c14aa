"""Plain words for the common shapes of a condition."""

from typing import Any

from dodo.kinds.condition.query import Parts
from dodo.kinds.kind import Namer
from dodo.notation.names import listed
from dodo.sql.expression import is_previous, syntax

_RELATIONS = {
    "eq": "is",
    "neq": "is never",
    "gte": "is at least",
    "gt": "is above",
    "lte": "is at most",
    "lt": "is below",
}
_TRENDS = {
    "gte": "never falls",
    "gt": "always rises",
    "lte": "never rises",
    "lt": "always falls",
    "eq": "stays the same",
}
_AGGREGATES = {"sum": "the sum", "min": "the least", "max": "the greatest", "avg": "the average"}
_OPERATORS = {"add": "plus", "sub": "minus", "mul": "times", "div": "divided by"}


def sentence(rule: Parts, name: Namer) -> str:
    """Say what a condition means, or for an uncommon shape which columns it is about."""
    try:
        clause = _clause(rule.expression.tree().unnest(), name)
    except LookupError:
        columns = listed([*map(name, rule.expression.columns)])
        clause = f"every row meets this condition{columns and f' on {columns}'}"
    if rule.within:
        clause += f", give or take {rule.within}"
    if rule.order:
        items = ("the rows" if one.column is None else name(one.column) for one in rule.order)
        direction = " (descending)" if rule.order[0].descending else ""
        clause = f"in the order of {' and then '.join(items)}{direction}, {clause}"
    groups = f"among rows with the same {listed([*map(name, rule.context)])}" if rule.context else ""
    return f"{groups}, {clause}" if groups else clause if rule.order else f"in this table, {clause}"


def _clause(node: Any, name: Namer) -> str:
    """Raise `LookupError` for a shape that has no words."""
    exp = syntax()
    parts = [*node.flatten()] if isinstance(node, exp.And) else [node]
    if all(isinstance(one, exp.Not) and isinstance(one.this.expression, exp.Null) for one in parts):
        verb = "is" if len(parts) == 1 else "are"
        return f"{listed([_term(one.this.this, name) for one in parts])} {verb} never missing"
    if len(parts) > 1:
        return listed([_clause(one, name) for one in parts])
    left, right, relation = node.this, node.expression, _RELATIONS[node.key]
    if isinstance(left, exp.Count) and isinstance(left.this, exp.Star):
        return f"the number of rows {relation} {_term(right, name)}"
    if is_previous(right) and right.expressions[0] == left and node.key in _TRENDS:
        return f"{_term(left, name)} {_TRENDS[node.key]}"
    if (
        node.key == "eq"
        and isinstance(right, exp.Add)
        and is_previous(right.this)
        and right.this.expressions[0] == left
    ):
        return f"{_term(left, name)} rises by {_term(right.expression, name)} from each row to the next"
    return f"{_term(left, name)} {relation} {_term(right, name)}"


def _term(node: Any, name: Namer) -> str:
    exp = syntax()
    if isinstance(node, exp.Column):
        return name(node.name)
    if node.is_number:
        return str(node.sql())
    if is_previous(node):
        return f"the {_term(node.expressions[0], name).removeprefix('the ')} of the row before"
    if isinstance(node, exp.Date) or (isinstance(node, exp.Cast) and node.to.is_type("date")):
        return f"the date of {_term(node.this, name)}"
    if isinstance(node, exp.Interval) and node.name.isdigit() and node.text("unit").isalpha():
        return f"{node.name} {node.text('unit').lower().removesuffix('s')}{'' if node.name == '1' else 's'}"
    if isinstance(node, exp.Paren):
        return f"({_term(node.this, name)})"
    if node.key in _AGGREGATES:
        return f"{_AGGREGATES[node.key]} of {_term(node.this, name)}"
    operator = _OPERATORS[node.key]
    return f"{_term(node.this, name)} {operator} {_term(node.expression, name)}"
