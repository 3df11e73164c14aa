"""Comparisons, such as `start <= end`. Each row that has both columns and fails is a violation."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dodo.errors import InputError
from dodo.kinds.kind import Kind, Namer, Plot, Violations
from dodo.notation.items import Item
from dodo.notation.names import quote
from dodo.notation.tokens import Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import PLAIN_TYPES, SqlTable, read_value, sort_keys, stored_value, type_name
from dodo.sql.steps import INEXACT_NUMBERS, Key, RuleQuery
from dodo.tables.column_types import NUMBERS, TypedColumn, family_of, require_comparable
from dodo.tables.joint_order import NULL, joint_ranks
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers


@dataclass(frozen=True)
class Comparison(Kind):
    """Within each row, one column is at most another, or less than it."""

    left: str
    right: str
    is_strict: bool = False

    @classmethod
    def parse(cls, tokens: Tokens) -> Kind | None:
        tokens.context()
        start = tokens.place
        left = tokens.side()
        if tokens.comes(">") or tokens.comes(">="):
            tokens.fail("a comparison is written with < or <=; swap its two columns")
        if not (symbol := tokens.take("<", "<=")):
            return None
        middle = tokens.place
        right = tokens.side()
        if start:
            tokens.fail(f"{symbol} compares within each row, so it takes no context", 0)
        for side, first, end in ((left, start, middle - 1), (right, middle, tokens.place)):
            if end - first != 1 or not side or side[0].column is None:
                tokens.fail(f"{symbol} takes one column on each side, without asc, desc or #row", first)
        return cls(str(left[0].column), str(right[0].column), symbol == "<")

    def __str__(self) -> str:
        return f"{quote(self.left)} {'<' if self.is_strict else '<='} {quote(self.right)}"

    def with_within(self, within: Within) -> str:
        return "within goes with -> and ~ only"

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
        return Plot((Item(self.left),), (Item(self.right),), has_one_scale=True)


class _ComparisonQuery(RuleQuery):
    def __init__(self, table: SqlTable, rule: Comparison) -> None:
        super().__init__(table, rule.columns, rule.columns)
        self._rule, self.caveats = rule, [INEXACT_NUMBERS]

    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        fails = f"COALESCE({self._fails()}, 1 = 1)"
        return self.step([columns], self.all_rows(), f"{self.is_compared()}\n    AND {fails}")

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
