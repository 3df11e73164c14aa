"""What a check gives, whether it ran in memory or in a database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

EXPLAINED_ROWS = 5  # of each rule, which a report shows


@dataclass(frozen=True)
class RuleCheck:
    """The verdict on one rule. It is true if the rule holds."""

    rule: str
    holds: bool
    compared: int  # rows; only the new ones, if the check tells them from their history
    violations: int | None  # the fewest rows whose removal makes it hold; None if a database had too many
    numbers: NDArray[Any] | None = field(default=None, repr=False, compare=False)  # `rows`, as an array
    conflicting: int | None = field(default=None, repr=False)  # the rows that its query returns, in a database
    untested: str | None = None  # why the rule could not be tested, and the remedy

    @property
    def rows(self) -> list[int] | None:
        """The numbers of the violating rows, counted from 1. The rows of a database have none."""
        return None if self.numbers is None else self.numbers.tolist()

    def __bool__(self) -> bool:
        return self.holds


class Example(NamedTuple):
    """A row that a report shows."""

    cells: list[str]
    number: int | None = None
    is_partner: bool = False  # it is no violation, but conflicts with the example before it
    place: str | None = None  # its file and its row there, if the table has several files


@dataclass(frozen=True)
class Details:
    """What a report says about a verdict, beyond its counts."""

    at_least: int  # violations, even if they could not all be counted
    header: list[str]
    examples: list[Example]
    listed: int  # the rows from which the examples were taken
    are_steps_back: bool = False  # those are rows out of order with their neighbour, and not the violations
    set_aside: int = 0  # the violations of the history
    remark: str | None = None


class Verdicts(ABC):
    """The verdicts on a list of rules, by their places in it. Counting a rule's violations may wait."""

    holds: list[bool]
    untested: dict[int, str]
    has_new_rows: bool  # whether only those count
    files: tuple[Path, ...]  # that were read, and that no output may replace

    @abstractmethod
    def verdict(self, place: int) -> RuleCheck: ...

    @abstractmethod
    def details(self, place: int) -> Details: ...

    @abstractmethod
    def violating_rows(self) -> pl.DataFrame:
        """Return a row for each violation, rule by rule. It has all columns only if the check kept them."""

    @abstractmethod
    def other_rows(self, numbers: NDArray[Any]) -> pl.DataFrame:
        """Return the rows that were checked and do not have these numbers."""


def beside(places: dict[str, pl.Series], values: dict[str, pl.Series]) -> pl.DataFrame:
    """Make one frame of DODO's columns and the table's, which get underscores if their names are taken."""
    columns = dict(places)
    for name, column in values.items():
        columns[free_name(name, [*columns, *values]) if name in places else name] = column
    return pl.DataFrame(columns)


def free_name(name: str, taken: Sequence[Any]) -> str:
    """Return a name with as many underscores after it as keep it apart from those that are taken."""
    while name in taken:
        name += "_"
    return name
