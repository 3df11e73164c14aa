"""This decides whether a rule follows from others, with none of DODO's reasoning and without their options."""

from dodo.kinds.comparison import Comparison
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.kinds.unique import Unique


def follows(goal, rules):
    goal, rules = goal.body, [rule.body for rule in rules]
    if isinstance(goal, Comparison):
        return _chained(goal, [rule for rule in rules if isinstance(rule, Comparison)])
    # Each condition has its columns, its rule, and whether two rows must satisfy that rule.
    conditions = [(_columns(rule), rule, True) for rule in rules if isinstance(rule, Order | Unique)]
    conditions.append((_columns(goal), goal, False))
    columns = dict.fromkeys(column for names, _, _ in reversed(conditions) for column in names)
    about = {column: [one for one in conditions if column in one[0]] for column in columns}
    return not _two_rows_exist({}, about)


def _chained(goal, comparisons):
    reached, waiting = set(), [(goal.left, False)]
    while waiting:
        column, strict = step = waiting.pop()
        if step not in reached:
            reached.add(step)
            onward = (rule for rule in comparisons if rule.left == column)
            waiting += [(rule.right, strict or rule.is_strict) for rule in onward]
    end = goal.right
    return (end, True) in reached or (not goal.is_strict and (end, False) in reached)


def _columns(rule):
    return dict.fromkeys(rule.columns).keys()


def _two_rows_exist(signs, about):
    """Try to say for each further column whether the second row is below, at or above the first."""
    choices = {column: _possible(column, signs, about[column]) for column in about if column not in signs}
    if not choices:
        return True
    column = min(choices, key=lambda column: len(choices[column]))
    return any(_two_rows_exist({**signs, column: sign}, about) for sign in choices[column])


def _possible(column, signs, conditions):
    known = {*signs, column}
    decided = [(rule, wanted) for names, rule, wanted in conditions if names <= known]
    return [
        sign
        for sign in (1, -1, 0)
        if all(_satisfied(rule, {**signs, column: sign}) == wanted for rule, wanted in decided)
    ]


def _satisfied(rule, signs):
    if isinstance(rule, Unique):
        return any(signs[column] for column in rule.names)
    if any(signs[column] for column in rule.context):
        return True
    left, right = _order(rule.left, signs), _order(rule.right, signs)
    match rule.relation:
        case Relation.EQUIVALENT:
            return left == right
        case Relation.ORDERS:
            return right in (0, left)
    return left * right >= 0


def _order(items, signs):
    return next(
        (signs[item.column] * (-1 if item.descending else 1) for item in items if signs[item.column]), 0
    )
