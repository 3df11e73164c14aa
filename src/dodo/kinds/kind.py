"""What every kind of rule must do. To add one, subclass `Kind` and list it in `rules/parser.py`.

A kind is the body of a rule. Checks and reports add the options that all kinds share, such as `except`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from dodo.claims.reduction import SetBased
from dodo.notation.items import Item
from dodo.notation.tokens import Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import SqlTable
from dodo.sql.expression import Expression
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import TypedColumn
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

Namer = Callable[[str], str]  # writes a column's name into a sentence


@dataclass(frozen=True)
class Violations:
    """The fewest rows whose removal makes a rule hold. Rows are counted from 0."""

    rows: Numbers = field(default_factory=lambda: np.empty(0, np.int32))  # ascending
    partners: list[int] = field(default_factory=list)  # for the first few of them, a row that conflicts with it
    set_aside: int = 0  # the violations of the history, where only new rows are blamed
    remark: str | None = None  # for the first line of the report
    uncompared: int = 0  # rows that were given, and new if any are, but on which the rule has no verdict
    notes: list[str] = field(default_factory=list)  # for the first few of them, to show beside the row
    partner_role: str = "conflicts with"  # -1 among the partners stands for none
    are_blocks: bool = False  # most of them are in order with their neighbours


class Shape(Enum):
    """The ways to draw a rule."""

    DOTS = auto()  # some columns against others
    COMPARED = auto()  # two columns on one scale
    STEPS = auto()  # consecutive rows, joined by a line; without an axis `up`, each group is a level line
    SIDES = auto()  # the values of `Kind.sides` on one scale
    LIMIT = auto()  # the left of those, and a line for the right, which is constant
    GROUP_VALUES = auto()  # no plot, but a table of the values that `up` has in some groups


class Plot(NamedTuple):
    """How to draw a rule. Where the axis is one of its `sides`, the columns only say which rows to keep."""

    shape: Shape
    across: tuple[Item, ...]
    up: tuple[Item, ...]
    groups: tuple[str, ...] = ()  # the columns whose groups get colours of their own
    sides: tuple[str, ...] = ()  # as text


def folded_names(names: Iterable[str]) -> list[str]:
    """Return names without their order and their letter case, which SQL does not mind."""
    return sorted({name.casefold() for name in names})


class Kind(ABC):
    """The body of a rule. Each subclass is a frozen dataclass."""

    needs_sentence: ClassVar[bool] = False  # whether the report of a failure says in words what it means
    judges_rows: ClassVar[bool] = False  # whether its query has `judged`

    @classmethod
    @abstractmethod
    def parse(cls, tokens: Tokens) -> "Kind | None":
        """Take a body from the tokens, or return None if the text is not meant as this kind.

        The caller then rewinds the tokens. A text that is meant as this kind and is wrong gets `tokens.fail`.
        """

    @abstractmethod
    def __str__(self) -> str:
        """Write the body in the notation."""

    @abstractmethod
    def with_within(self, within: Within) -> "Kind | str":
        """Return the body with the option `within`, or the reason why it takes none."""

    @abstractmethod
    def normal_form(self) -> Hashable:
        """Return a value that all the ways to write this body share, `within` aside."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns that it names, each once."""

    @property
    @abstractmethod
    def uses_row(self) -> bool:
        """Whether it names `#row`."""

    @property
    @abstractmethod
    def ordered_columns(self) -> list[str]:
        """The columns whose order matters. Of the others it only asks which values are equal."""

    @property
    @abstractmethod
    def measured_columns(self) -> list[str]:
        """The columns whose values matter, and not only their ranks."""

    @property
    @abstractmethod
    def filled_columns(self) -> list[str]:
        """The columns in which a null leaves the row out, even without `skip nulls`."""

    @abstractmethod
    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        """Refuse types that do not fit. An export may know only some. `remedy` says how to change a type."""

    @abstractmethod
    def violations(self, table: RankedTable, rows: Numbers | None, explained: int) -> Violations:
        """Find the violations among `rows`, or all rows, with partners for the first `explained` of them.

        If the table tells new rows from their history, only new rows are blamed.
        """

    @abstractmethod
    def query(self, table: SqlTable, skip_nulls: bool) -> RuleQuery:
        """Start the SQL that finds the same violations in a database."""

    @abstractmethod
    def sentence(self, name: Namer) -> str:
        """Say in plain words what it means, as a clause. No other word than a name may need HTML escapes."""

    def plot(self) -> Plot | None:
        """Say what to draw, if a picture can show it."""
        return None

    def sides(self, table: RankedTable, rows: Numbers, wanted: Numbers) -> pl.DataFrame | None:
        """If it compares two computed numbers or times, return `row`, `left` and `right` for `wanted` rows."""
        return None

    def conflict_counts(self, table: RankedTable, rows: Numbers, wanted: list[int]) -> list[int] | None:
        """If pairs of rows violate it, count the `rows` that each `wanted` row conflicts with."""
        return None

    @property
    def key_columns(self) -> list[str]:
        """The columns that it says identify a row."""
        return []

    @property
    def typed_columns(self) -> list[str]:
        """The columns that must have values if a rules file gives them a type."""
        return self.columns

    @property
    def expressions(self) -> list[Expression]:
        """The SQL in it."""
        return []

    @property
    def needs_history(self) -> bool:
        """Whether it has no verdict on a row that has none before it."""
        return False

    def outlines(self) -> list[list[object]]:
        """Return a rough description of each thing that it says, which its other forms share."""
        return [[type(self).__name__, folded_names(self.columns)]]

    def spelled(self, known: Collection[str]) -> "Kind":
        """Return the body with the table's own names, where it may write them otherwise."""
        return self

    def row_by_row(self) -> "Kind | None":
        """Return a body that blames only the first row of each block that violates this one, if any."""
        return None

    def set_based(self) -> list[SetBased] | None:
        """Return the set-based dependencies from which it follows, if a search's results can decide it."""
        return None
