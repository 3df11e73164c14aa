"""Wherever a rule was proposed, its violations are counted on all rows: in memory, or by queries."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dodo.checks.database_source import OpenSource
from dodo.checks.in_memory import count_violations
from dodo.checks.verdicts import EXPLAINED_ROWS, Details, Verdicts
from dodo.errors import InputError, ReadingStopped
from dodo.kinds.kind import Violations
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.sql.columns import read_value
from dodo.sql.steps import Fetch
from dodo.tables.ranked import RankedTable


class Count(NamedTuple):
    compared: int
    found: Violations
    queried: Details | None = None  # takes the place of `found`, since queries give rows no numbers

    @property
    def violations(self) -> int:
        return self.queried.at_least if self.queried else len(self.found.rows)


class AllRows(ABC):
    """A table's rows. `table` has its columns, and perhaps only some of its rows."""

    table: RankedTable
    rows: int
    nulls: Sequence[int]  # of each column
    constants: list[str]  # the columns that have at most one value besides null
    is_in_memory: bool

    @abstractmethod
    def count(self, rule: Rule) -> Count:
        """Count a rule's violations, or raise `InputError`."""

    @abstractmethod
    def count_nulls(self, positions: Sequence[int]) -> Count:
        """Count the rows that have a null in any of some columns."""


class RowsInMemory(AllRows):
    is_in_memory = True

    def __init__(self, table: RankedTable) -> None:
        self.table, self.rows, self.nulls = table, table.rows, [column.nulls for column in table.columns]
        self.constants = [column.name for column in table.columns if column.distinct <= 1]

    def count(self, rule: Rule) -> Count:
        return Count(*count_violations(self.table, rule, EXPLAINED_ROWS))

    def count_nulls(self, positions: Sequence[int]) -> Count:
        table, nullable = self.table, [one for one in positions if self.nulls[one]]
        is_null = table.ranks[:, nullable] == [table.null_ranks[one] for one in nullable]
        return Count(self.rows, Violations(np.flatnonzero(is_null.any(axis=1))))


class QueriedRows(AllRows):
    """The rows of an open source, of which `table` is a sample. No rule is counted after the `deadline`."""

    is_in_memory = False

    def __init__(
        self, opened: OpenSource, table: RankedTable, check: Callable[[Rule], Verdicts], deadline: float | None
    ) -> None:
        self.table, self._check, self._deadline = table, check, deadline
        self._fetch: Fetch = opened.fetch
        self._source, typed = opened.table.source, opened.table.with_types(table.settings.types)
        self._values = [read_value(typed, name) for name in table.names]
        alike = [position for position, column in enumerate(table.columns) if column.distinct <= 1]
        self.rows, *counts = self._aggregates(
            ["COUNT(*)", *(f"COUNT({value})" for value in self._values)]
            + [f"COUNT(DISTINCT {self._values[position]})" for position in alike]
        )
        self.nulls = [self.rows - filled for filled in counts[: len(table.columns)]]
        distinct = counts[len(table.columns) :]
        self.constants = [table.names[one] for one, count in zip(alike, distinct, strict=True) if count <= 1]

    def count(self, rule: Rule) -> Count:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise ReadingStopped(f"the time was up; raise {option('time_limit')}")
        verdicts = self._check(rule)
        verdict = verdicts.verdict(0)
        if verdict.violations is None or verdict.untested:
            raise InputError(verdict.untested or f"counting its violations needs more {option('memory')}")
        return Count(verdict.compared, Violations(), verdicts.details(0))

    def count_nulls(self, positions: Sequence[int]) -> Count:
        nullable = [one for one in positions if self.nulls[one]]
        count = sum(self.nulls[one] for one in nullable)
        if len(nullable) > 1:
            is_null = " OR ".join(f"{self._values[one]} IS NULL" for one in nullable)
            (count,) = self._aggregates([f"COUNT(CASE WHEN {is_null} THEN 1 END)"])
        return Count(self.rows, Violations(), Details(count, [], [], count))

    def _aggregates(self, expressions: list[str]) -> list[int]:
        selected = ", ".join(f"{one} AS dodo_{at}" for at, one in enumerate(expressions))
        return [one[0].as_py() for one in self._fetch(f"SELECT {selected} FROM {self._source} AS t").columns]
