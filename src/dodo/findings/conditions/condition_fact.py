"""A condition as a candidate for the short list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from dodo.evidence.measure import Context
from dodo.findings.facts import Fact, Topic
from dodo.kinds.condition.condition import Condition
from dodo.kinds.kind import Kind
from dodo.notation.items import Item
from dodo.notation.tolerance import Within
from dodo.sql.expression import Expression, sql_name


def term(position: int) -> str:
    """Return what stands for a column in the SQL of a `ConditionFact`."""
    return f"{{column_{position}}}"


@dataclass(frozen=True, kw_only=True)
class ConditionFact(Fact):
    """`{context}: sql order by order within amount`. Its violations are only an estimate."""

    sql: str
    terms: tuple[int, ...]  # the columns in the SQL
    context: Context = ()
    order: tuple[int | None, ...] = ()  # None is `#row`
    within: Decimal | None = None
    consequences: tuple[Fact, ...] = field(default=(), compare=False)
    topic, strength, is_condition = Topic.CONDITIONS, 0, True

    @property
    def columns(self) -> frozenset[int]:
        return frozenset(one for one in (*self.terms, *self.context, *self.order) if one is not None)

    @property
    def guarded(self) -> frozenset[int]:
        return frozenset(self.terms)

    @property
    def grouping(self) -> Context:
        return self.context

    @property
    def implied(self) -> tuple[Fact, ...]:
        return self.consequences

    def body(self, names: Sequence[str]) -> Kind:
        text = self.sql.format_map({f"column_{one}": sql_name(names[one]) for one in self.terms})
        return Condition(
            tuple(names[one] for one in sorted(self.context)),
            Expression.of(text, looks_at_other_rows=True),
            tuple(Item(None if one is None else names[one]) for one in self.order),
            Within(self.within) if self.within else None,
        )
