"""The notation and the meaning of conditions. A violation is a row for which the SQL is false."""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from dodo.errors import InputError
from dodo.kinds.condition.in_memory import both_sides, false_rows
from dodo.kinds.condition.query import ConditionQuery, Parts
from dodo.kinds.condition.sentences import sentence
from dodo.kinds.kind import Kind, Namer, Plot, Shape, Violations, folded_names
from dodo.notation.items import Item, side_text
from dodo.notation.names import name_list, quote
from dodo.notation.tokens import Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import SqlTable
from dodo.sql.expression import Expression, is_aggregate, is_previous, syntax
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import NUMBERS, TypedColumn, require_comparable, require_measurable
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_ARROW = "an order rule is written with ->, <-> or ~"
_AFTER_VALUE = r"""(?<=[\w)'"] )(?<!\band )(?<!\bor )(?<!\bnot )(?<!\bfrom )(?<!like )"""
# What SQL would misread or could not explain, outside brackets and quotes, and what was probably meant.
_MISTAKES = {
    r"<=>|<--?>|↔|⇔": "did you mean <-> ?",
    r"--?\s*>|=\s*>|[→⇒⟶↦]|[–—]>": "did you mean -> ? At least is written >=",
    r'<-\s*(?=[^\W\d]|")': f"{_ARROW}, so turn this one round; or for less than a negative, write < -",
    r"=<|[≤≥≠]": "write <=, >= or <>",
    r"&&": "join conditions with and",
    r"(?i)\[|,|\b(?:asc|desc|nulls)\b": f"{_ARROW}; a condition has no list or direction before order by",
    r"(?i)\bsort(?:ed)?\s+by\b|\bordered\s+by\b|(?<=[\w)] )order\s+\w+$": "did you mean order by?",
    r"(?i)\b(?:group|partition)\s+by\b": "groups go before the rule, as in {day}: count(*) = 21",
    r"[:{}](?<!::)(?!:)": "a context goes before the rule, as in {van}: km >= 0",
    r"(?i)(?:[=]|<>|!=)\s*null\b": "this is never true; write is null, or is not null",
    rf"(?i){_AFTER_VALUE}(?:warning|skip \w+|(?:within|except)(?: \S+)?)$": (
        "the options are written as in: within 0.5, skip nulls, except 1%, warn"
    ),
    r"(?i)[<=>] *previous (?!(?:is|and|or|then|else|when|end)\b)\w": "did you mean previous(x)?",
}


@dataclass(frozen=True)
class Condition(Parts, Kind):
    """SQL that must not be false for any row."""

    needs_sentence = judges_rows = True

    @classmethod
    def parse(cls, tokens: Tokens) -> Kind:
        context = tokens.context()
        start, code = tokens.sql_outline()
        for pattern, problem in _MISTAKES.items():
            if mistake := re.search(pattern, code):
                tokens.fail_at(problem, start + mistake.start())
        expression = Expression.take(tokens, looks_at_other_rows=True)
        order: tuple[Item, ...] = ()
        if tokens.take("order"):
            tokens.expect("by", wanted="by after order")
            order = tokens.side()
        if not order and any(map(is_previous, expression.tree().walk())):
            tokens.fail("previous needs an order, such as order by day, or order by #row for that of the file")
        return cls(context, expression, order)

    def __str__(self) -> str:
        text = f"{{{name_list(self.context)}}}: {self.expression}" if self.context else str(self.expression)
        text = f"{text} order by {side_text(self.order)}" if self.order else text
        return f"{text} within {self.within}" if self.within else text

    def with_within(self, within: Within) -> Kind | str:
        exp = syntax()
        if not isinstance(self.expression.tree().unnest(), exp.EQ | exp.LTE | exp.GTE):
            return "within goes with a condition that is one =, <= or >="
        return replace(self, within=within)

    def spelled(self, known: Collection[str]) -> Kind:
        return replace(self, expression=self.expression.spelled(known))

    @property
    def expressions(self) -> list[Expression]:
        return [self.expression]

    @property
    def needs_history(self) -> bool:
        return bool(self.order)

    def outlines(self) -> list[list[object]]:
        """Each part that `and` joins counts by itself. A formula may be solved for any of its columns."""
        exp, tree = syntax(), self.expression.tree().unnest()
        if self.order and tree.key in ("gte", "lte") and len(self.expression.columns) == 1:
            return [["Order", folded_names(self.columns)]]  # a counter may be written as an order rule too
        return [
            [
                folded_names(self.context),
                part.key,
                folded_names(column.name for column in part.find_all(exp.Column)),
                any(map(is_previous, part.walk())),
            ]
            for part in (tree.flatten() if isinstance(tree, exp.And) else [tree])
        ]

    def normal_form(self) -> Hashable:
        return frozenset(self.context), self.expression.tree().sql("duckdb", identify=True), self.order

    @property
    def ordered_columns(self) -> list[str]:
        measured = self.expression.valued_columns if self.within else self.expression.ordered_columns
        return [*(item.column for item in self.order if item.column is not None), *measured]

    @property
    def measured_columns(self) -> list[str]:
        return self.expression.valued_columns

    @property
    def typed_columns(self) -> list[str]:
        only_counted = {*self.expression.columns} - {
            *self.measured_columns,
            *self.context,
            *self.ordered_columns,
        }
        return [name for name in self.columns if name not in only_counted]

    @property
    def filled_columns(self) -> list[str]:
        return []

    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        exp, tree = syntax(), self.expression.tree()
        for name in self.expression.ordered_columns:
            if name in columns and columns[name].type == "category":
                raise InputError(
                    f"SQL would compare the labels of {quote(name)} as text in {self}; write a <= b or an "
                    "order rule, which follow their order, or list labels with in (...)"
                )

        def column_in(side: object) -> TypedColumn | None:
            while isinstance(side, exp.Paren) or is_previous(side):
                side = next(side.iter_expressions())  # type: ignore[attr-defined]
            found = columns.get(side.name) if isinstance(side, exp.Column) else None
            return found if found and found.type != "empty" else None

        if (alone := column_in(tree)) and alone.type != "boolean":
            raise InputError(f"{self} is {alone.type}, and a condition is true or false; {_ARROW}")
        for node in tree.find_all(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE):
            one, other = column_in(node.this), column_in(node.expression)
            if one and other and "category" not in (one.type, other.type):
                require_comparable(str(self), one, other, remedy)
            for column, literal in ((one, node.expression), (other, node.this)):
                if column and literal.is_number and column.type not in (*NUMBERS, "boolean"):
                    raise InputError(
                        f"{self} compares {quote(column.name)} ({column.type}) with a number; put a text or a "
                        f"date in 'single quotes', or else {remedy}"
                    )
        top = tree.unnest()
        for column in filter(None, map(column_in, (top.this, top.expression))) if self.within else ():
            assert self.within
            require_measurable(str(self), column, self.within, remedy)

    def violations(self, table: RankedTable, rows: Numbers | None, explained: int) -> Violations:
        query = partial(self.query, skip_nulls=False)
        return false_rows(table, rows, explained, self.columns, self.expression, query)

    def query(self, table: SqlTable, skip_nulls: bool) -> RuleQuery:
        return ConditionQuery(table, self, skip_nulls)

    def sentence(self, name: Namer) -> str:
        return sentence(self, name)

    def plot(self) -> Plot | None:
        named, ordering = (
            tuple(map(Item, self.expression.columns)),
            tuple(Item(one.column) for one in self.order),
        )
        if ordering and {*named} <= {*ordering}:
            return Plot(Shape.STEPS, ordering, (), self.context)
        if ordering and len(named) == 1:
            return Plot(Shape.STEPS, ordering, named, self.context)
        if not (sides := self.side_trees()):
            return None
        texts = tuple(one.sql("duckdb", normalize_functions="lower") for one in sides)
        if sides[1].find(syntax().Column, syntax().AggFunc):
            return Plot(Shape.SIDES, named[-1:], named[:1], sides=texts)
        return Plot(Shape.LIMIT, tuple(map(Item, self.context)) or (Item(None),), named[:1], sides=texts)

    def sides(self, table: RankedTable, rows: Numbers, wanted: Numbers) -> pl.DataFrame | None:
        if not (trees := self.side_trees()):
            return None
        looks_around = any(is_previous(node) or is_aggregate(node) for one in trees for node in one.walk())
        return both_sides(table, rows if looks_around else wanted, wanted, self)
