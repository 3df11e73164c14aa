"""Rules and their evidence are put into plain words here, for readers who do not know the notation."""

from collections.abc import Callable, Sequence

from dodo.findings.laws import Law
from dodo.notation.items import Item
from dodo.notation.names import quote
from dodo.reports.wording import counted
from dodo.rules.rule import Relation, Rule

Namer = Callable[[str], str]


def sentence(rule: Rule, name: Namer = quote) -> str:
    """Say what a rule means. `name` writes a column's name, and no other word needs escaping in HTML."""
    if rule.relation == Relation.UNIQUE:
        columns = listed([name(column) for column in rule.columns])
        text = f"no two rows have the same {'combination of ' * (len(rule.columns) > 1)}{columns}"
    elif not rule.relation.is_order:
        verb = "is always less than" if rule.relation == Relation.LESS else "is never greater than"
        text = f"within a row, {_named(rule.left[0], name)} {verb} {_named(rule.right[0], name)}"
    else:
        text = _order_clause(rule, name)
    return f"{text[0].upper()}{text[1:]}{' (missing values aside)' * rule.skip_nulls}."


def evidence(law: Law, rows: int) -> str:
    """Say how well a law holds in a table of so many rows, and how badly it would by chance."""
    check = law.check
    compared = counted(check.compared, "row") + " that have these values" * (check.compared < rows)
    extent = f"all but {check.violations:,} of" if check.violations else "all"
    return f"Holds in {extent} {compared}; by chance about {_rounded_down(law.expected):,} would break it."


def caveat(law: Law) -> str:
    """Warn of a law that may not outlast the period that the table covers, or return no text."""
    if law.period is None:
        return ""
    return f"It may hold only because the table covers one {law.period}, and fail when the next begins."


def listed(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def _order_clause(rule: Rule, name: Namer) -> str:
    context = listed([name(column) for column in rule.context])
    if not (rule.left and rule.right):
        orders_nothing = rule.relation == Relation.ORDERS and rule.left
        fixed = () if rule.relation == Relation.COMPATIBLE or orders_nothing else rule.left + rule.right
        if not fixed:
            return "this holds in any table"
        subject = f"rows with the same {context}" if context else "all rows"
        return f"{subject} have the same {listed([_named(item, name) for item in fixed])}"
    are_single = len(rule.left) == len(rule.right) == 1
    clause = _two_columns(rule, name) if are_single else _two_lists(rule, name)
    return f"among rows with the same {context}, {clause}" if context else clause


def _two_columns(rule: Rule, name: Namer) -> str:
    left, right = _named(rule.left[0], name), _named(rule.right[0], name)
    opposite = rule.left[0].descending != rule.right[0].descending
    if rule.relation == Relation.EQUIVALENT:
        return (
            f"when {left} goes up, {right} goes {'down' if opposite else 'up'}, and each determines the other"
        )
    trend = f"when {left} goes up, {right} never goes {'up' if opposite else 'down'}"
    if rule.relation == Relation.COMPATIBLE or rule.left[0].column is None:
        return trend
    return f"{trend}, and rows with the same {left} have the same {right}"


def _two_lists(rule: Rule, name: Namer) -> str:
    left, right = (
        " and then ".join(_named(item, name) + " (descending)" * item.descending for item in side)
        for side in (rule.left, rule.right)
    )
    if rule.relation == Relation.COMPATIBLE:
        return f"one order of the rows is sorted both by {left}, and by {right}"
    converse = ", and the other way round" * (rule.relation == Relation.EQUIVALENT)
    return f"sorting by {left} also sorts by {right}{converse}"


def _named(item: Item, name: Namer) -> str:
    return "the row number" if item.column is None else name(item.column)


def _rounded_down(count: int) -> int:
    """Keep two digits of an estimate. Rounding up could claim more rows than the table has."""
    unit: int = 10 ** max(0, len(str(count)) - 2)
    return count // unit * unit
