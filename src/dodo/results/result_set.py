"""A result set is what a search found, as plain data. It comes from a run that has ended, or from a file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from dodo.claims.claims import Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import Records
from dodo.results.dependency import Dependency, dependencies_of
from dodo.tables.ranked import RankedTable


class Chunk(Protocol):
    """Some consecutive records of a result set, which stay packed until they are asked for."""

    @property
    def count(self) -> int: ...

    @property
    def smallest_context(self) -> int:
        """No record of this chunk or a later one has a smaller context."""

    def records(self, start: int, end: int) -> Iterator[Records]:
        """Yield a range of the records, in batches of bounded size."""

    def claims(self, classes: ColumnClasses) -> Claims:
        """Return the records as claims about these classes of columns."""


@dataclass(frozen=True)
class Heading:
    """What is known about the results before the search starts."""

    name: str  # of the table, or of the file that the results were loaded from
    names: list[str]  # of the columns, which records give by their positions
    settings: dict[str, Any]  # how the table was read and searched, as the first line of a rules file has it
    has_errors: bool  # whether records have the field `error`


@dataclass(frozen=True)
class Coverage:
    """How far a search got. The last line of a rules file has these fields."""

    complete: bool  # False if it was stopped before it had covered what it was asked to
    complete_up_to: int | None  # the size up to which no rule is missing, or None if none is missing at all
    rules: int


@dataclass(frozen=True)
class ResultSet:
    """The records of a search, short rules first."""

    heading: Heading
    coverage: Coverage
    chunks: Sequence[Chunk]
    is_exact: bool  # whether its claims hold without exception, so that other rules follow from them
    table: RankedTable | None = None  # a file has none
    classes: ColumnClasses | None = None  # None unless the chunks are outcomes that hold claims

    def batches(self, start: int = 0, end: int | None = None) -> Iterator[Records]:
        """Yield a range of the records."""
        return batches_of(self.chunks, self.heading, start, end)

    def dependencies(self, start: int = 0, end: int | None = None) -> Iterator[Dependency]:
        """Yield a range of the records as objects."""
        for records in self.batches(start, end):
            yield from dependencies_of(records, self.heading.names, self.heading.settings)


def batches_of(
    chunks: Iterable[Chunk], heading: Heading, start: int = 0, end: int | None = None
) -> Iterator[Records]:
    """Yield a range of the records of some chunks, unpacking no others."""
    passed = 0
    for chunk in chunks:
        if end is not None and passed >= end:
            return
        first = max(0, start - passed)
        last = chunk.count if end is None else min(chunk.count, end - passed)
        for records in chunk.records(first, last) if first < last else ():
            # An error of less than one row is searched for exactly, and that search counts no violations.
            lacks_errors = heading.has_errors and records.errors is None
            yield replace(records, errors=np.zeros(len(records))) if lacks_errors else records
        passed += chunk.count
