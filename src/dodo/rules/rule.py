"""A rule as a value. `str()` writes it in the notation, and `parser.py` reads that back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from dodo.kinds.condition.condition import Condition
from dodo.kinds.kind import Kind, Namer
from dodo.notation.names import listed, quote
from dodo.notation.tolerance import Tolerance, allowed_violations
from dodo.option_names import option
from dodo.sql.columns import SqlTable
from dodo.sql.expression import Expression
from dodo.sql.steps import RuleQuery
from dodo.sql.translation import row_condition
from dodo.tables.column_types import TypedColumn


@dataclass(frozen=True)
class Rule:
    """A body, such as an order rule or a key, with the options that every kind takes."""

    body: Kind
    skip_nulls: bool = False
    tolerance: Tolerance | None = None
    where: Expression | None = None  # it is about the rows for which this is true
    warn: bool = False  # a failure is reported, and fails no check

    def __str__(self) -> str:
        options = {
            f"where {self.where}": self.where,
            "skip nulls": self.skip_nulls,
            f"except {self.tolerance}": self.tolerance,
            "warn": self.warn,
        }
        return " ".join([str(self.body), *(text for text, is_given in options.items() if is_given)])

    @property
    def columns(self) -> list[str]:
        """The columns that it names, each once."""
        return [*dict.fromkeys([*self.body.columns, *self.where.columns])] if self.where else self.body.columns

    @property
    def ordered_columns(self) -> list[str]:
        """The columns whose order matters."""
        return self.body.ordered_columns + (self.where.ordered_columns if self.where else [])

    @property
    def measured_columns(self) -> list[str]:
        """The columns whose values matter, and not only their ranks."""
        return self.body.measured_columns + (self.where.valued_columns if self.where else [])

    @property
    def expressions(self) -> list[Expression]:
        """Its SQL: that of a condition, and that of `where`."""
        return [*self.body.expressions, *filter(None, [self.where])]

    def spelled(self, known: Collection[str]) -> "Rule":
        """Return the rule with the table's own names, where its SQL writes them in another letter case."""
        return replace(self, body=self.body.spelled(known), where=self.where and self.where.spelled(known))

    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        """Refuse types that do not fit. `remedy` says how to change one."""
        self.body.require_types(columns, remedy)
        if self.where:
            Condition((), self.where).require_types(columns, remedy)

    def filled_columns(self, skip_nulls: bool = False) -> list[str]:
        """Return the columns in which a null leaves the row out. `skip_nulls` is the check's own option."""
        return self.body.columns if skip_nulls or self.skip_nulls else self.body.filled_columns

    def allowed(self, compared: int, error: float | None) -> int:
        """Return how many violations it may have, by its own tolerance or else by the check's `error`."""
        return self.tolerance.allowed(compared) if self.tolerance else allowed_violations(error, compared)

    def query(self, table: SqlTable, skip_nulls: bool = False) -> RuleQuery:
        """Start its SQL."""
        if self.where:
            table = replace(
                table, where=" AND ".join(filter(None, [table.where, row_condition(table, self.where)]))
            )
        return self.body.query(table, skip_nulls or self.skip_nulls)

    def sentence(self, name: Namer = quote) -> str:
        """Say what it means, for readers who do not know the notation."""
        text = self.body.sentence(name)
        if self.where:
            text += f", in the rows chosen by {listed([*map(name, self.where.columns)]) or 'its condition'}"
        return f"{text[0].upper()}{text[1:]}{' (missing values aside)' if self.skip_nulls else ''}."

    def why_nothing_compared(self, row: str, skip_nulls: bool) -> str:
        """Say why it has no row to compare. `row` is the word for the rows that count."""
        if self.where:
            cause = f"no {row} has values for {self}, and meets its where"
        elif self.body.filled_columns:
            cause = f"no {row} has {'both' if len(self.body.filled_columns) == 2 else 'the'} columns of {self}"
        elif self.skip_nulls:
            cause = f"every {row} has a null in a column of {self}"
        elif skip_nulls:
            cause = f"{option('skip_nulls', True)} leaves no {row} for {self}"
        elif self.body.needs_history and row == "row":
            return (
                f"no row has a value and a row before it for {self}, so nothing would be compared; check a "
                f"batch together with its history, and name it with {option('new')}"
            )
        else:
            cause = f"{self} is null for every {row}"
        return f"{cause}, so nothing would be compared"
