"""A rule is written here as one query, which returns the rows in conflict, and none exactly if it holds.

An order rule compares each row with the one before it, in the order that `validation/violations.py` explains.
Each such *step back* needs a removal of its own, so there are never more of them than violations.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from dodo.errors import InputError
from dodo.rules.names import quote
from dodo.rules.rule import Item, Relation, Rule
from dodo.sql.dialects import Dialect

ROW_NUMBER = "dodo_row"
_SPARE_DIGITS = 8  # beyond those of an amount, at which the error of subtracting floats is rounded off
_COUNT = "COUNT(*) OVER () AS dodo_conflicting"
_EARLIER_ROWS = " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"


@dataclass(frozen=True)
class SqlTable:
    """A table in a database, and the order in which its values are to be compared."""

    source: str  # as it stands after FROM
    dialect: Dialect
    null_order: str = "smallest"
    label_orders: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    has_row_numbers: bool = False  # in the column ROW_NUMBER
    # Whether rows leave a subquery in its order. A sort and a window without one are then twice as fast.
    keeps_order: bool = False


Steps = list[str]  # each is a SELECT from the one before it


class _Key(NamedTuple):
    value: str
    descending: bool
    nulls_first: bool


def failing_query(table: SqlTable, rule: Rule) -> str:
    """Return the query for the rows in conflict, which has none as long as the rule tolerates them."""
    steps = _conflicts(table, rule, "t.*", [])
    if not rule.tolerance or not rule.tolerance.amount:
        return _statement(steps)
    too_many = f"dodo_conflicting > {rule.tolerance.amount:f}"
    if rule.tolerance.is_percentage:
        part, whole = (Fraction(rule.tolerance.amount) / 100).as_integer_ratio()
        too_many = f"dodo_conflicting * {whole} > {part} * ({compared_query(table, rule)})"
    return _statement(_select(_select(steps, _COUNT), where=too_many))


def counting_query(table: SqlTable, rule: Rule, columns: str, tie_breakers: Sequence[str]) -> str:
    """Return the query for the rows in conflict, tolerated or not, with their number as the last column.

    `columns` selects from the table `t` what to return first. It must cover what the rule needs. Among rows
    that the rule cannot tell apart, the expressions `tie_breakers` decide which one is returned.
    """
    ties = [_Key(value, False, True) for value in tie_breakers]
    return _statement(_select(_conflicts(table, rule, columns, ties), _COUNT))


def compared_query(table: SqlTable, rule: Rule) -> str:
    """Return the query for the number of rows that a rule compares."""
    return _rows_compared(table, rule, "COUNT(*)")


def earlier_values(table: SqlTable, rule: Rule) -> dict[str, str]:
    """Return, by the table's names, the columns of a rule's query that have the earlier row's values."""
    if not counts_steps_back(rule):
        return {}
    return {
        item.column: "dodo_limit" if rule.within else f"dodo_before_{number}"
        for number, item in enumerate(rule.right, 1)
        if item.column is not None and item.column not in table.label_orders
    }


def counts_steps_back(rule: Rule) -> bool:
    """Say whether a rule's query may return fewer rows than would have to be removed."""
    return bool(rule.within) or (rule.relation.is_order and bool(rule.left and rule.right))


def require_unreserved(names: Iterable[str]) -> None:
    """Refuse the columns that a query could mistake for those that it adds."""
    for name in names:
        if name.casefold().startswith("dodo_"):
            raise InputError(f"DODO's queries add columns whose names start with dodo_; rename {quote(name)}")


def _conflicts(table: SqlTable, rule: Rule, columns: str, ties: list[_Key]) -> Steps:
    require_unreserved(rule.columns)
    rows = [_rows_compared(table, rule, columns)]
    if rule.relation.is_comparison:
        if len({str(table.label_orders.get(name)) for name in rule.columns}) > 1:
            raise InputError(f"{rule} cannot compare these columns; give both the same order of labels")
        left, right = (_value(table, item) for item in rule.left + rule.right)
        return _select(rows, where=f"{left} {'>=' if rule.relation == Relation.LESS else '>'} {right}")
    context = [_column(table, name) for name in rule.context]
    if rule.relation == Relation.UNIQUE:
        key = [_column(table, name) for name in rule.columns]
        window = _window(table, key, [_Key(key[0], False, True), *ties])  # some databases insist on an order
        return _select(_select(rows, f"ROW_NUMBER() OVER ({window}) AS dodo_copy"), where="dodo_copy > 1")
    left_keys, right_keys = ([_key(table, item) for item in side] for side in (rule.left, rule.right))
    if _constant_side(rule):
        return _less_common_values(table, rows, context, left_keys + right_keys)
    if not counts_steps_back(rule):
        return _select(rows, where="1 = 0")
    order = left_keys + (right_keys if rule.relation == Relation.COMPATIBLE else _reversed(right_keys)) + ties
    if rule.within:
        return _late_rows(table, rule, rows, context, order)
    rising = right_keys + (_reversed(left_keys) if rule.relation == Relation.EQUIVALENT else [])
    return _steps_back(table, rows, context, order, rising)


def _constant_side(rule: Rule) -> tuple[Item, ...]:
    """Return the side that a rule calls constant, if it is that kind of rule."""
    if not rule.left and rule.relation != Relation.COMPATIBLE and not rule.within:
        return rule.right
    return rule.left if not rule.right and rule.relation == Relation.EQUIVALENT else ()


def _less_common_values(table: SqlTable, rows: Steps, context: list[str], keys: list[_Key]) -> Steps:
    """Select the rows that lack the commonest value of their group. They are the fewest to remove."""
    same = _window(table, context + [key.value for key in keys], [])
    window = _window(table, context, [_Key("dodo_alike", True, False), *keys])
    sized = _select(rows, f"COUNT(*) OVER ({same}) AS dodo_alike")
    return _select(_select(sized, f"DENSE_RANK() OVER ({window}) AS dodo_place"), where="dodo_place > 1")


def _steps_back(table: SqlTable, rows: Steps, context: list[str], order: list[_Key], keys: list[_Key]) -> Steps:
    """Select the rows whose keys come before those of the row before them."""
    if not table.dialect.compares_as_it_sorts:
        rows = _select(rows, f"DENSE_RANK() OVER ({_window(table, [], keys)}) AS dodo_rank")
        keys = [_Key("dodo_rank", False, True)]
    added, steps, tied = [], [], ""
    for number, (value, descending, nulls_first) in enumerate(keys, 1):
        before = f"dodo_before_{number}"
        added.append(f"LAG({value}) OVER w AS {before}")
        null, filled = (value, before) if nulls_first else (before, value)
        step = f"{value} {'>' if descending else '<'} {before} OR {null} IS NULL AND {filled} IS NOT NULL"
        steps.append(f"{tied}({step})")
        tied += f"{_same(value, before)} AND "
    window, guards = _window(table, context, order), []
    if not all(key.nulls_first for key in keys):  # a group's first row would seem to follow a null
        added.append("ROW_NUMBER() OVER w AS dodo_place")
        guards.append("dodo_place > 1")
    if table.keeps_order:
        groups = [_Key(value, False, True) for value in context]
        rows, window = [*rows[:-1], f"{rows[-1]} {_window(table, [], groups + order)}"], " "
        added += [f"LAG({value}) OVER w AS dodo_group_{number}" for number, value in enumerate(context)]
        guards += [_same(value, f"dodo_group_{number}") for number, value in enumerate(context)]
    where = "\n    OR ".join(steps)
    where = " AND ".join([*guards, f"({where})"]) if guards else where
    return _select(_select(rows, *added, window=window), where=where)


def _same(value: str, other: str) -> str:
    return f"({value} = {other} OR {value} IS NULL AND {other} IS NULL)"


def _late_rows(table: SqlTable, rule: Rule, rows: Steps, context: list[str], order: list[_Key]) -> Steps:
    """Select the rows that fall too far behind an earlier value, but only the first for each such value.

    Otherwise one value that is far too high would make every row after it late.
    """
    assert rule.within
    if rule.right[0].column in table.label_orders:
        raise InputError(f"{rule} needs numbers or times on its right side, not labels")
    dialect, (value, descending, nulls_first) = table.dialect, _key(table, rule.right[0])
    number = dialect.seconds if rule.within.unit else dialect.number
    high, low = (number.format(one) for one in ((value, "dodo_limit") if descending else ("dodo_limit", value)))
    amount = f"{rule.within.size:f}"
    digits = dialect.second_digits if rule.within.unit else len(amount.partition(".")[2]) + _SPARE_DIGITS
    if "." not in amount and dialect.name not in ("sqlite", "bigquery"):
        amount += ".0"  # an exact decimal, with which narrow integers cannot overflow
    excess = dialect.rounded.format(f"{high} - {amount} - {low}", digits)
    # A step that cannot be measured, such as one from infinity, counts as too far.
    late = f"{value} {'>' if descending else '<'} dodo_limit AND COALESCE({excess}, 1) > 0"
    added = [f"{'MIN' if descending else 'MAX'}({value}) OVER w AS dodo_limit"]
    if nulls_first:
        late, blocks = f"{late}\n    OR {value} IS NULL AND dodo_limit IS NOT NULL", "dodo_limit"
    else:
        added.append(f"COUNT(CASE WHEN {value} IS NULL THEN 1 END) OVER w AS dodo_nulls")
        late = f"{late}\n    OR {value} IS NOT NULL AND dodo_nulls > 0"
        blocks = "dodo_nulls, CASE WHEN dodo_nulls = 0 THEN dodo_limit END"
    measured = _select(rows, *added, window=_window(table, context, order) + _EARLIER_ROWS)
    numbering = f"ROW_NUMBER() OVER ({_window(table, [*context, blocks], order)}) AS dodo_place"
    return _select(_select(measured, numbering, where=late), where="dodo_place = 1")


def _rows_compared(table: SqlTable, rule: Rule, columns: str) -> str:
    skipped = rule.columns if rule.skip_nulls or rule.relation.is_comparison else []
    filled = " AND ".join(f"{_column(table, name)} IS NOT NULL" for name in skipped)
    return f"SELECT {columns} FROM {table.source} AS t" + f" WHERE {filled}" * bool(filled)


def _select(rows: Steps, *added: str, where: str = "", window: str = "") -> Steps:
    """Add a step that selects every column of the last one, and some more."""
    lines = ["SELECT " + ",\n    ".join(["t.*", *added]), f"FROM dodo_step_{len(rows)} AS t"]
    lines += [f"WHERE {where}"] * bool(where) + [f"WINDOW w AS ({window})"] * bool(window)
    return [*rows, "\n  ".join(lines)]


def _statement(steps: Steps) -> str:
    named = (f"dodo_step_{number} AS (\n  {step}\n)" for number, step in enumerate(steps[:-1], 1))
    return f"WITH {', '.join(named)}\n" + steps[-1].replace("\n  FROM dodo_step", " FROM dodo_step")


def _window(table: SqlTable, groups: list[str], keys: list[_Key]) -> str:
    firsts = {key.value: key for key in reversed(keys)}  # a column that comes again decides nothing
    order = ", ".join(dict.fromkeys(table.dialect.order_term(*firsts[key.value]) for key in keys))
    parts = {"PARTITION BY": ", ".join(dict.fromkeys(groups)), "ORDER BY": order}
    return " ".join(f"{clause} {terms}" for clause, terms in parts.items() if terms)


def _reversed(keys: list[_Key]) -> list[_Key]:
    return [_Key(key.value, not key.descending, not key.nulls_first) for key in keys]


def _key(table: SqlTable, item: Item) -> _Key:
    return _Key(_value(table, item), item.descending, item.has_nulls_first(table.null_order))


def _value(table: SqlTable, item: Item) -> str:
    """Return the expression that sorts as an item's column does."""
    if item.column is None:
        if not table.has_row_numbers:
            raise InputError(
                f"rows have no position in the SQL of {table.dialect.name}, so it cannot express #row; name a "
                "column that counts the rows instead, such as an id or the time of loading"
            )
        return f"t.{ROW_NUMBER}"
    column, labels = _column(table, item.column), table.label_orders.get(item.column)
    if labels is None:
        return column
    if isinstance(labels, str):
        raise InputError(
            f"SQL cannot express the natural order of {quote(item.column)}; list its labels in the rules file"
        )
    cases = (f"WHEN {column} = {table.dialect.string(label)} THEN {at}" for at, label in enumerate(labels))
    return f"CASE {' '.join(cases)} WHEN {column} IS NOT NULL THEN {len(labels)} END"


def _column(table: SqlTable, name: str) -> str:
    # Without the table's name, SQLite would take a column that does not exist for a text.
    return f"t.{table.dialect.identifier(name)}"
