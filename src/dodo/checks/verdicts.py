"""What a check gives, whether it ran in memory or in a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.kinds.kind import Violations
from dodo.notation.names import printable
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.tables.origin import RowOrigin
from dodo.tables.ranked import RankedTable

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
    warn: bool = False  # whether its failure leaves the check passed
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
    role: str | None = None  # if it is no violation, how the example before it relates to it
    note: str | None = None  # such as its file and its row there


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
    are_blocks: bool = False  # most violations are in order with their neighbours


class Verdicts(ABC):
    """The verdicts on a list of rules, by their places in it. Counting a rule's violations may wait."""

    rules: Sequence[Rule]
    holds: list[bool]
    untested: dict[int, str]
    has_new_rows: bool  # whether only those count
    files: tuple[Path, ...]  # that were read, and that no output may replace
    spark_rows: Callable[[], Any] | None = None  # gives `violating_rows` of a Spark DataFrame, as another

    @property
    def broken(self) -> list[int]:
        """The places of the rules that were tested and do not hold, with those that only warn last."""
        places = (place for place, holds in enumerate(self.holds) if not holds and place not in self.untested)
        return sorted(places, key=lambda place: self.rules[place].warn)

    @abstractmethod
    def verdict(self, place: int) -> RuleCheck: ...

    @abstractmethod
    def details(self, place: int) -> Details: ...

    def in_memory(self, place: int) -> tuple[RankedTable, bool, Violations] | None:
        """If a rule was checked in memory, return the table, the option `skip_nulls` and the violations."""
        return None

    def violating_rows(self) -> pl.DataFrame:
        """Return a row for each violation, rule by rule. Only a check that was asked to keep rows has them."""
        raise NotImplementedError

    def other_rows(self, numbers: NDArray[Any]) -> pl.DataFrame:
        """Return the rows that were checked and do not have these numbers."""
        raise InputError(f"good_rows() needs row numbers; check without {option('in_database', True)}")


def examples_of(
    found: Violations, most: int, origin: RowOrigin, cells: Callable[[int], list[str]]
) -> list[Example]:
    """Return the first violations, each followed by its partner. `cells` gives the values of a row."""

    def example(row: int, role: str | None, notes: list[str]) -> Example:
        if origin.files:
            file, within = origin.in_files(row)
            notes = [*notes, f"{printable(origin.files[file])}, row {within}"]
        return Example(cells(row), int(origin.numbers(row)), role, "; ".join(notes))

    examples = []
    for place, row in enumerate(found.rows[:most].tolist()):
        examples.append(example(row, None, found.notes[place : place + 1]))
        examples += [
            example(one, found.partner_role, []) for one in found.partners[place : place + 1] if one >= 0
        ]
    return examples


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


class JoinedVerdicts(Verdicts):
    """The verdicts on some rules, of which a second engine took those that `are_second`. They keep no rows."""

    def __init__(self, rules: Sequence[Rule], are_second: list[bool], engines: Sequence[Verdicts]) -> None:
        places = count(), count()
        self._sources = [(engines[second], next(places[second])) for second in are_second]
        self.rules, self.has_new_rows, self.files = rules, engines[0].has_new_rows, engines[0].files
        self.holds = [engine.holds[at] for engine, at in self._sources]
        self.untested = {
            place: engine.untested[at]
            for place, (engine, at) in enumerate(self._sources)
            if at in engine.untested
        }

    def verdict(self, place: int) -> RuleCheck:
        engine, at = self._sources[place]
        return engine.verdict(at)

    def details(self, place: int) -> Details:
        engine, at = self._sources[place]
        return engine.details(at)

    def in_memory(self, place: int) -> tuple[RankedTable, bool, Violations] | None:
        engine, at = self._sources[place]
        return engine.in_memory(at)
