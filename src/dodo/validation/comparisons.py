"""A comparison such as `a <= b` is violated by single rows, whatever the other rows have."""

import numpy as np

from dodo.errors import InputError
from dodo.notation.names import quote
from dodo.option_names import option
from dodo.rules.rule import Relation, Rule
from dodo.tables import Position
from dodo.tables.column_types import TypedColumn, require_comparable
from dodo.tables.joint_order import NULL, joint_ranks
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers


def failing_rows(table: RankedTable, rule: Rule, rows: Numbers | None) -> Numbers:
    """Return those of `rows`, or of all rows, that have both columns and fail the comparison."""
    positions = [table.positions[str(item.column)] for item in rule.left + rule.right]
    _require_comparable(table, rule, positions)
    chosen = slice(None) if rows is None else rows
    lower, upper = (
        scale[table.ranks[chosen, position]]
        for position, scale in zip(positions, joint_ranks(table, positions), strict=True)
    )
    fails = lower >= upper if rule.relation == Relation.LESS else lower > upper
    places = np.flatnonzero(fails & (lower != NULL) & (upper != NULL))
    return places if rows is None else np.sort(rows[places])


def _require_comparable(table: RankedTable, rule: Rule, positions: list[Position]) -> None:
    one, other = (
        TypedColumn(table.columns[at].name, table.columns[at].type, scale.family if scale else "text")
        for at, scale in ((at, table.scales[at]) for at in positions)
    )
    require_comparable(rule, one, other, f"set it with {option('type')}")
    for position in positions:
        require_values(table, rule, position)


def require_values(table: RankedTable, rule: Rule, position: int) -> None:
    """Refuse a column of which only the order is known."""
    scale = table.scales[position]
    if scale and scale.ambiguity:
        raise InputError(f"{rule} compares values, and {scale.ambiguity}")
    if (scale.keys if scale else table.values[position]) is None:
        raise InputError(
            f"{rule} needs the values of {quote(table.columns[position].name)}, which the search did not "
            "keep; check the source itself, or a table from read_table"
        )
