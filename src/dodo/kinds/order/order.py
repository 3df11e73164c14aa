"""The notation and the meaning of order rules. The other modules of this folder find their violations."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from dodo.claims.reduction import SetBased
from dodo.errors import InputError
from dodo.kinds.condition.condition import Condition
from dodo.kinds.kind import Kind, Namer, Plot, Shape, Violations, folded_names
from dodo.kinds.order.query import OrderQuery
from dodo.kinds.order.sides import Relation, Sides
from dodo.kinds.order.violations import conflict_counts, find_violations
from dodo.notation.items import Item
from dodo.notation.names import listed
from dodo.notation.tokens import Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import SqlTable
from dodo.sql.expression import Expression, sql_name
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import TypedColumn, require_measurable
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers


@dataclass(frozen=True)
class Order(Sides, Kind):
    """Sorting the rows one way also sorts them another way."""

    @classmethod
    def parse(cls, tokens: Tokens) -> "Order | None":
        # DuckDB has these symbols too, so any text with one outside quotes and brackets is an order rule.
        if not re.search("(?<!-)->|~", tokens.sql_outline()[1].replace("<->", "->")) and not _is_whole(tokens):
            return None
        context, left = tokens.context(), tokens.side()
        relation = Relation(tokens.expect(*Relation, wanted="a comma, ->, <-> or ~"))
        return cls(context, left, relation, tokens.side())

    def with_within(self, within: Within) -> Kind | str:
        if self.relation == Relation.EQUIVALENT:
            return "within goes with -> and ~ only"
        if len(self.right) != 1 or self.right[0].column is None:
            return "within needs one column of numbers or times on the right side"
        return replace(self, within=within)

    def normal_form(self) -> Hashable:
        left, right = (
            tuple(item._replace(descending=not item.descending) for item in side)
            for side in (self.left, self.right)
        )
        ways = {(self.left, self.right), (left, right)}
        if self.relation != Relation.ORDERS:
            ways |= {way[::-1] for way in ways}
        return frozenset(self.context), self.relation, frozenset(ways)

    @property
    def ordered_columns(self) -> list[str]:
        items = self.left + self.right if self.compares_neighbours else ()
        return [item.column for item in items if item.column is not None]

    @property
    def measured_columns(self) -> list[str]:
        return [str(self.right[0].column)] if self.within else []

    @property
    def filled_columns(self) -> list[str]:
        return []

    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        if self.within and (column := columns.get(self.measured_columns[0])):
            require_measurable(str(self), column, self.within, remedy)

    def violations(self, table: RankedTable, rows: Numbers | None, explained: int) -> Violations:
        return find_violations(table, self, rows, explained)

    def query(self, table: SqlTable, skip_nulls: bool) -> RuleQuery:
        return OrderQuery(table, self, skip_nulls)

    def outlines(self) -> list[list[object]]:
        determined = {Relation.ORDERS: self.right, Relation.EQUIVALENT: self.left + self.right}
        dependencies: list[list[object]] = [
            [folded_names(self.columns), folded_names([item.column or ""])]
            for item in determined.get(self.relation, ())
        ]
        return [*super().outlines(), *dependencies] if self.left else dependencies

    def row_by_row(self) -> Kind | None:
        if (
            len(self.left) != 1
            or len(self.right) != 1
            or self.within
            or not (self.right[0].column or "\0").isprintable()
        ):
            return None
        name, sign = sql_name(str(self.right[0].column)), "<" if self.right[0].descending else ">"
        text = f"{name} {sign}{'' if self.relation == Relation.EQUIVALENT else '='} previous({name})"
        return Condition(self.context, Expression.of(text, looks_at_other_rows=True), self.left)

    def set_based(self) -> list[SetBased]:
        context, left, right = tuple(map(Item, self.context)), self.left, self.right
        found = [
            SetBased(context + left[:i] + right[:j], one, other)
            for i, one in enumerate(left)
            for j, other in enumerate(right)
        ]
        if self.relation != Relation.COMPATIBLE:
            found += [SetBased(context + left, item) for item in right]
        if self.relation == Relation.EQUIVALENT:
            found += [SetBased(context + right, item) for item in left]
        return found

    def plot(self) -> Plot | None:
        across, up, constant = (
            tuple(Item(item.column) for item in side) for side in (self.left, self.right, self.constant_side)
        )
        if self.compares_neighbours:
            return Plot(Shape.DOTS, across or (Item(None),), up, self.context)
        return Plot(Shape.GROUP_VALUES, (), constant, self.context) if constant and not self.uses_row else None

    def conflict_counts(self, table: RankedTable, rows: Numbers, wanted: list[int]) -> list[int] | None:
        return None if self.within else conflict_counts(table, self, rows, wanted)

    def sentence(self, name: Namer) -> str:
        context = listed([*map(name, self.context)])
        if not (self.left and self.right):
            if not self.constant_side:
                return "this holds in any table"
            subject = f"rows with the same {context}" if context else "all rows"
            return f"{subject} have the same {listed([_named(item, name) for item in self.constant_side])}"
        clause = self._two_columns(name) if len(self.left) == len(self.right) == 1 else self._two_lists(name)
        return f"among rows with the same {context}, {clause}" if context else clause

    def _two_columns(self, name: Namer) -> str:
        left, right = _named(self.left[0], name), _named(self.right[0], name)
        along, against = (
            ("up", "down") if self.left[0].descending == self.right[0].descending else ("down", "up")
        )
        if self.relation == Relation.EQUIVALENT:
            return f"when {left} goes up, {right} goes {along}, and each determines the other"
        trend = f"when {left} goes up, {right} never goes {against}"
        if self.relation == Relation.COMPATIBLE or self.left[0].column is None:
            return trend
        return f"{trend}, and rows with the same {left} have the same {right}"

    def _two_lists(self, name: Namer) -> str:
        left, right = (
            " and then ".join(
                _named(item, name) + (" (descending)" if item.descending else "") for item in side
            )
            for side in (self.left, self.right)
        )
        if self.relation == Relation.COMPATIBLE:
            return f"one order of the rows is sorted both by {left}, and by {right}"
        converse = ", and the other way round" if self.relation == Relation.EQUIVALENT else ""
        return f"sorting by {left} also sorts by {right}{converse}"


def _is_whole(tokens: Tokens) -> bool:
    """Say whether a left side and a symbol come, even if a column is named like an option, such as `where`."""
    try:
        return bool(tokens.context() + tokens.side() and tokens.take(*Relation))
    except InputError:
        return False
    finally:
        tokens.place = 0


def _named(item: Item, name: Namer) -> str:
    return "the row number" if item.column is None else name(item.column)
