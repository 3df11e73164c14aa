"""Comparisons, such as `start <= end`. Each row that has both columns and fails is a violation."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dodo.errors import InputError
from dodo.kinds.condition.condition import Condition
from dodo.kinds.kind import Kind, Namer, Plot, Shape, Violations
from dodo.notation.items import Item
from dodo.notation.names import own_spelling, quote
from dodo.notation.tokens import OPTIONS, Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import PLAIN_TYPES, SqlTable, read_value, sort_keys, stored_value, type_name
from dodo.sql.expression import Expression, sql_name, syntax
from dodo.sql.spark_decimals import require_no_rounding
from dodo.sql.steps import INEXACT_NUMBERS, Judged, Key, RuleQuery
from dodo.tables.column_types import NUMBERS, TypedColumn, family_of, require_comparable
from dodo.tables.joint_order import NULL, joint_ranks
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_CONSTANTS = ("current_date", "current_time", "current_timestamp", "true", "false")


@dataclass(frozen=True)
class Comparison(Kind):
    """Within each row, one column is at most another, or less than it."""

    left: str
    right: str
    is_strict: bool = False

    judges_rows = True

    @classmethod
    def parse(cls, tokens: Tokens) -> Kind | None:
        with suppress(InputError):
            left, symbol = tokens.name(), tokens.expect("<", "<=", wanted="< or <=")
            right = tokens.name()
            if any(map(tokens.comes, ("", *OPTIONS))):
                return cls(left, right, symbol == "<")
        return None

    def __str__(self) -> str:
        return f"{quote(self.left)} {'<' if self.is_strict else '<='} {quote(self.right)}"

    def with_within(self, within: Within) -> Kind | str:
        return self._as_condition(sql_name(self.left), sql_name(self.right)).with_within(within)

    def spelled(self, known: Collection[str]) -> Kind:
        """Match names as `b >= a` would. `current_date` is a column only if the table has one of that name."""
        constants = {name for name in self.columns if name.lower() in _CONSTANTS and name not in known}
        sides = (name if name in constants else sql_name(name) for name in (self.left, self.right))
        if constants:
            return self._as_condition(*sides).spelled(known)
        return replace(self, left=own_spelling(self.left, known), right=own_spelling(self.right, known))

    def _as_condition(self, left: str, right: str) -> Condition:
        return Condition((), Expression.of(f"{left} {'<' if self.is_strict else '<='} {right}"))

    def normal_form(self) -> Hashable:
        return self

    @property
    def columns(self) -> list[str]:
        return [*dict.fromkeys([self.left, self.right])]

    ordered_columns = measured_columns = filled_columns = columns

    @property
    def uses_row(self) -> bool:
        return False

    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        if self.left in columns and self.right in columns:
            require_comparable(str(self), columns[self.left], columns[self.right], remedy)

    def violations(self, table: RankedTable, rows: Numbers | None, explained: int) -> Violations:
        positions = [table.positions[self.left], table.positions[self.right]]
        chosen = slice(None) if rows is None else rows
        lower, upper = (
            scale[table.ranks[chosen, position]]
            for position, scale in zip(positions, joint_ranks(table, positions), strict=True)
        )
        fails = lower >= upper if self.is_strict else lower > upper
        failing = np.flatnonzero(fails & (lower != NULL) & (upper != NULL))
        failing = failing if rows is None else np.sort(rows[failing])
        blamed = failing if table.is_new is None else failing[table.is_new[failing]]
        return Violations(blamed, [], len(failing) - len(blamed))

    def query(self, table: SqlTable, skip_nulls: bool) -> RuleQuery:
        return _ComparisonQuery(table, self)

    def sentence(self, name: Namer) -> str:
        verb = "is always less than" if self.is_strict else "is never greater than"
        return f"within a row, {name(self.left)} {verb} {name(self.right)}"

    def plot(self) -> Plot:
        return Plot(Shape.COMPARED, (Item(self.left),), (Item(self.right),))


class _ComparisonQuery(RuleQuery):
    def __init__(self, table: SqlTable, rule: Comparison) -> None:
        super().__init__(table, rule.columns, rule.columns)
        self._rule, self.caveats = rule, [INEXACT_NUMBERS]

    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        fails = f"COALESCE({self._fails()}, 1 = 1)"
        return self.step([columns], self.all_rows(), self.and_new(f"{self.is_compared()}\n    AND {fails}"))

    def judged(self) -> Judged:
        return Judged(
            self.extended(self.all_rows(), f"NOT ({self._fails()}) AS dodo_holds", where=self.is_compared())
        )

    def undecided(self) -> str:
        return f"{self.is_compared()} AND ({self._fails()}) IS NULL"

    def type_faults(self, types: Mapping[str, str]) -> list[str]:
        if self._rule.left in self.table.label_orders:
            return []
        dialect, families = self.dialect, dict[str, list[str]]()
        for kind in dialect.types:
            families.setdefault(family_of(PLAIN_TYPES.get(kind, kind), kind == "instant"), []).append(kind)
        sides = types[self._rule.left], types[self._rule.right]
        alike = [" = ".join(sides)]
        if dialect.name == "duckdb":  # which compares two different enums as text
            enums = [f"TYPEOF({stored_value(self.table, name)})" for name in types]
            alike[0] += f" AND ({sides[0]} <> 'ENUM' OR {enums[0]} = {enums[-1]})"
        alike += [" AND ".join(dialect.has_type(one, *kinds) for one in sides) for kinds in families.values()]
        return [f"{self.is_compared()} AND NOT (" + "\n        OR ".join(alike) + ")"]

    def _fails(self) -> str:
        """Write the condition for a row that fails, which is null if the database's decimals are too short."""
        table, dialect, names = self.table, self.dialect, [self._rule.left, self._rule.right]
        if len({str(table.label_orders.get(name)) for name in names}) > 1:
            raise InputError(f"{self._rule} cannot compare these columns; give both the same order of labels")
        if table.digits:
            left, right = map(syntax().column, names)
            require_no_rounding(syntax().LTE(this=left, expression=right), table.digits)
        kinds = {"category" if name in table.label_orders else table.types.get(name) for name in names}
        if "timestamp" in kinds:
            table = table.with_types(dict.fromkeys(names, "timestamp"))
        sign = " >= " if self._rule.is_strict else " > "
        values = [sort_keys(table, name)[-1] for name in names]
        types, cases = [type_name(table, name) for name in names], []
        if None in kinds:
            texts = [read_value(table.with_types({name: "text"}), name) for name in names]
            cases.append(f"WHEN {dialect.has_type(types[0], 'text')} THEN {sign.join(texts)}")
        if kinds <= {None, *NUMBERS}:
            # A database would round the other number to the float's type, or widen the float by its bits.
            has_float = " OR ".join(dialect.has_type(one, "float") for one in types)
            doubles = [*map(dialect.double.format, values)]
            cases.append(
                f"WHEN {' <> '.join(types)} AND ({has_float}) THEN\n"
                f"        CASE WHEN {' <> '.join(doubles)} THEN {sign.join(doubles)}\n"
                f"        ELSE {sign.join(map(dialect.exact, values))} END"
            )
        if not cases:
            return sign.join(values)
        return "\n      ".join(["CASE", *cases, f"ELSE {sign.join(values)} END"])
