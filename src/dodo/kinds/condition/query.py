"""The query of a condition. Each `previous` and each aggregate becomes a window in a step of its own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial
from typing import Any

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.tolerance import Within
from dodo.sql.columns import IS_NEW, ROW_NUMBER, SqlTable, read_value, sort_keys
from dodo.sql.expression import Expression, is_aggregate, is_previous, syntax
from dodo.sql.steps import Judged, Key, RuleQuery
from dodo.sql.translation import Translation, is_day_step
from dodo.sql.windows import Call, Windows

_SPARE_DIGITS = 8  # beyond those of `within`'s amount, up to which the error of floats is forgiven


@dataclass(frozen=True)
class Parts:
    """The parts of a condition."""

    context: tuple[str, ...]
    expression: Expression
    order: tuple[Item, ...] = ()
    within: Within | None = None  # by which its two sides may miss

    @property
    def columns(self) -> list[str]:
        ordering = [item.column for item in self.order if item.column is not None]
        return [*dict.fromkeys([*self.context, *ordering, *self.expression.columns])]

    @property
    def uses_row(self) -> bool:
        return any(item.column is None for item in self.order)

    def side_trees(self) -> list[Any]:
        """Return the two sides if the condition is one comparison, and else nothing."""
        exp, tree = syntax(), self.expression.tree().unnest()
        is_comparison = isinstance(tree, exp.EQ | exp.NEQ | exp.LT | exp.LTE | exp.GT | exp.GTE)
        return [tree.this, tree.expression] if is_comparison else []


@dataclass
class _Layer:
    """Windows that do not use each other, by the names of their columns."""

    in_order: dict[str, Call] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)  # each numbers the rows that have the same value
    totals: dict[str, str] = field(default_factory=dict)


class ConditionQuery(RuleQuery):
    def __init__(self, table: SqlTable, rule: Parts, skip_nulls: bool) -> None:
        super().__init__(table, rule.columns, rule.columns if skip_nulls else [], rule.uses_row)
        self._rule = rule
        self._shown: dict[str, str] = {}

    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        return self.extended(self._judged([columns], ties), where=self.and_new("NOT dodo_holds"))

    def compared_rows(self) -> str:
        return self.extended(self._judged([], []), where=self.and_new("dodo_holds IS NOT NULL"))

    def compared_count(self) -> str:
        return f"(SELECT COUNT(*) FROM {self.compared_rows()})"

    def judged(self) -> Judged:
        looks_back = any(map(is_previous, self._rule.expression.tree().walk()))
        rows = self._judged([f"t.{ROW_NUMBER}"], [], looks_back)
        return Judged(rows, looks_back, {name: alias for name, alias in self._shown.items() if name[-1] == ")"})

    def with_sides(self) -> str:
        """Select each row's number, and the two sides of a comparison as `dodo_side_0` and `dodo_side_1`."""
        return self._judged([f"t.{ROW_NUMBER}"], [], sides=self._rule.side_trees())

    def other_values(self) -> dict[str, str]:
        return self._shown

    def type_faults(self, types: Mapping[str, str]) -> list[str]:
        """A column of unknown type must be no text where that would get a collation, and no time in a sum."""
        exp, name, faults = syntax(), self.dialect.name, []
        for column in _widened(self._rule.expression.tree(), self._rule.within).find_all(exp.Column):
            if column.name in self.table.types or column.name in self.table.label_orders:
                continue
            user, has_type = column.parent, partial(self.dialect.has_type, types[column.name])
            while user.parent and (
                isinstance(user, exp.Paren | exp.Min | exp.Max | exp.Coalesce) or is_previous(user)
            ):
                user = user.parent
            has_literal = any(one.is_string for one in user.iter_expressions())
            is_ordered = isinstance(
                user, exp.LT | exp.LTE | exp.GT | exp.GTE | exp.Between | exp.Greatest | exp.Least
            )
            is_sum = isinstance(user, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Sum | exp.Avg)
            if is_sum and user.parent.find(exp.Interval):
                faults.append(has_type("time"))  # which would start anew at midnight
            elif name == "sqlite" and is_day_step(user):
                value = read_value(self.table, column.name)
                faults.append(f"{has_type('text')} AND DATE({value}, '+0 days') IS NOT {value}")
            elif name in ("sqlite", "mysql") and is_sum:
                faults.append(has_type("text", "date", "timestamp", "time"))
            elif (name == "postgres" and is_ordered) or (
                name == "mysql" and not has_literal and (is_ordered or isinstance(user, exp.EQ | exp.NEQ))
            ):
                faults.append(has_type("text"))
        return [*dict.fromkeys(faults)]

    def _judged(
        self, columns: list[str], ties: Sequence[Key], with_partner: bool = False, sides: Sequence[Any] = ()
    ) -> str:
        """Select some columns of the rows, `dodo_holds`, and perhaps the number of the row before."""
        rule, table = self._rule, self.table
        terms, values = {}, []
        for number, name in enumerate(rule.expression.columns, 1):
            terms[name] = self.values([name])[-1]
            value = read_value(table, name)
            if value != sort_keys(table, name)[-1]:  # it sorts by a rank or a label
                terms[name] = f"dodo_term_{number}"
                values.append(f"{value} AS {terms[name]}")
        rows = self.keyed_rows(*columns, *values)
        context = self.values(rule.context)
        # Rows that tie even on the condition's own columns differ only in which of them is blamed.
        order = [*self.keys([*rule.order, *map(Item, terms)]), *([Key(IS_NEW)] if table.new else []), *ties]
        order += [Key(ROW_NUMBER)] if f"t.{ROW_NUMBER}" in columns else []
        windows = cache(partial(Windows, self, context, order))  # which may take a sample
        layers = defaultdict[int, _Layer](_Layer)
        if with_partner:
            layers[0].in_order["dodo_partner"] = Call("LAG", ROW_NUMBER)
        aliases: dict[str, tuple[str, int]] = {}

        def named(sql: str) -> tuple[str, _Layer]:
            """Return the name of a window's column, and the layer after those of the windows that it uses."""
            depth = max((at + 1 for alias, at in aliases.values() if alias in sql), default=0)
            return aliases.setdefault(sql, (f"dodo_window_{len(aliases) + 1}_", depth))[0], layers[depth]

        def other_rows(call: str, value: str | None, is_distinct: bool) -> str:
            if call == "LAG" and value:
                name, layer = named(f"LAG({value})")
                layer.in_order[name] = Call(call, value)
                return name
            if is_distinct and windows().is_spread:
                value = f"DISTINCT {value}"
            elif is_distinct and value:  # few databases have DISTINCT in a window
                exact = (
                    table.dialect.text.format(value)
                    if call == "COUNT" and table.dialect.name != "duckdb"
                    else value
                )
                name, layer = named(copy := f"ROW_NUMBER() {self.over([*context, exact], [Key(value)])}")
                layer.copies[name], value = copy, f"CASE WHEN {name} = 1 THEN {value} END"
            name, layer = named(total := f"{call}({value or '*'})")
            layer.totals[name] = total
            return name

        translation = Translation(table, terms.__getitem__, other_rows)
        holds = translation.write(_widened(rule.expression.tree(), rule.within))
        written = [
            f"{translation.write(syntax().paren(one))} AS dodo_side_{at}" for at, one in enumerate(sides)
        ]
        calls = [one for one in rule.expression.tree().walk() if is_previous(one) or is_aggregate(one)]
        self._shown = {
            _caption(call): translation.write(syntax().paren(call))
            for call in calls
            if not isinstance(call.parent, syntax().Filter)
        }
        for _, layer in sorted(layers.items()):
            if layer.in_order:
                rows = windows().in_order(rows, layer.in_order)
            if layer.copies:
                rows = self.extended(rows, *(f"{sql} AS {name}" for name, sql in layer.copies.items()))
            if layer.totals:
                rows = windows().totals(rows, layer.totals)
        return self.extended(rows, f"{holds} AS dodo_holds", *written)


def _caption(call: Any) -> str:
    text: str = (call.expressions[0] if is_previous(call) else call).sql("duckdb", normalize_functions="lower")
    return f"{text} before it" if is_previous(call) else text


def _widened(tree: Any, within: Within | None) -> Any:
    """Let the two sides of a comparison miss by an amount."""
    if not within or not within.amount:
        return tree
    exp, comparison = syntax(), tree.unnest()
    left, right = exp.paren(comparison.this), exp.paren(comparison.expression)
    if within.unit:
        if within.size != int(within.size):
            raise InputError(
                f"within {within} is no whole number of seconds; write the condition with an interval"
            )
        amount = exp.Interval(this=exp.Literal.string(int(within.size)), unit=exp.var("SECOND"))
    else:
        places = max(0, -int(within.amount.as_tuple().exponent)) + _SPARE_DIGITS
        amount = exp.Literal.number(f"{within.amount + Decimal(1).scaleb(-places):f}")

    def at_most(one: Any, other: Any) -> Any:
        return exp.LTE(this=exp.Sub(this=one.copy(), expression=other.copy()), expression=amount.copy())

    above, below = at_most(left, right), at_most(right, left)
    near = {exp.LTE: above, exp.GTE: below}.get(type(comparison)) or exp.and_(above, below)
    return exp.paren(exp.or_(comparison, near))  # two infinities are equal, and have no difference
