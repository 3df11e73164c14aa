"""A rule as a value. `str()` writes it in the notation, and `parser.py` reads that back."""

from dataclasses import dataclass

from dodo.kinds.kind import Kind, Namer
from dodo.notation.names import quote
from dodo.notation.tolerance import Tolerance, allowed_violations
from dodo.option_names import option
from dodo.sql.columns import SqlTable
from dodo.sql.steps import RuleQuery


@dataclass(frozen=True)
class Rule:
    """A body, such as an order rule or a key, with the options that every kind takes."""

    body: Kind
    skip_nulls: bool = False
    tolerance: Tolerance | None = None

    def __str__(self) -> str:
        text = f"{self.body} skip nulls" if self.skip_nulls else str(self.body)
        return f"{text} except {self.tolerance}" if self.tolerance else text

    @property
    def columns(self) -> list[str]:
        """The columns that it names, each once."""
        return self.body.columns

    def filled_columns(self, skip_nulls: bool = False) -> list[str]:
        """Return the columns in which a null leaves the row out. `skip_nulls` is the check's own option."""
        return self.body.columns if skip_nulls or self.skip_nulls else self.body.filled_columns

    def allowed(self, compared: int, error: float | None) -> int:
        """Return how many violations it may have, by its own tolerance or else by the check's `error`."""
        return self.tolerance.allowed(compared) if self.tolerance else allowed_violations(error, compared)

    def query(self, table: SqlTable, skip_nulls: bool = False) -> RuleQuery:
        """Start its SQL."""
        return self.body.query(table, skip_nulls or self.skip_nulls)

    def sentence(self, name: Namer = quote) -> str:
        """Say what it means, for readers who do not know the notation."""
        text = self.body.sentence(name)
        return f"{text[0].upper()}{text[1:]}{' (missing values aside)' if self.skip_nulls else ''}."

    def why_nothing_compared(self, row: str) -> str:
        """Say why it has no row to compare. `row` is the word for the rows that count."""
        cause = f"{option('skip_nulls', True)} leaves no {row} for {self}"
        if self.body.filled_columns:
            cause = f"no {row} has both columns of {self}"
        elif self.skip_nulls:
            cause = f"every {row} has a null in a column of {self}"
        return f"{cause}, so nothing would be compared"
