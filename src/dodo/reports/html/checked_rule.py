"""What a card knows about its rule, where the table is in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dodo.checks.in_memory import chosen_rows, count_violations
from dodo.kinds.kind import Violations
from dodo.reports.html.source import Source
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_TEXT_ENDINGS = {".csv", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class CheckedRule:
    source: Source
    table: RankedTable
    rule: Rule
    found: Violations
    _partners: list[int] = field(default_factory=list)

    @cached_property
    def rows(self) -> Numbers:
        """The rows that the rule is about."""
        chosen = chosen_rows(self.table, self.rule)
        return np.arange(self.table.rows) if chosen is None else chosen

    def partners(self, bad: Iterable[int]) -> dict[int, int]:
        """Return a row that conflicts with each bad row, or comes before it, where it has one."""
        places = {row: int(np.searchsorted(self.found.rows, row)) for row in bad if self.found.partners}
        needed = max(places.values(), default=-1) + 1
        if needed > max(len(self.found.partners), len(self._partners)):
            self._partners[:] = count_violations(self.table, self.rule, needed).found.partners
        known = self._partners or self.found.partners
        return {row: known[place] for row, place in places.items() if known[place] >= 0}

    def label(self, row: int) -> str:
        return row_label(self.source, self.table, row)


def row_label(source: Source, table: RankedTable, row: int) -> str:
    """Say where a row is, in its own file if the table has several."""
    if not table.origin.files:
        return f"row {table.origin.numbers(row)}"
    file, within = table.origin.in_files(row)
    return f"{source.short(table.origin.files[file])}, row {within}"


def numbering(table: RankedTable, row: int) -> str:
    """Say how rows are numbered, with one as the example."""
    start = "Rows count from 1" + (" in each file" if table.origin.files else "")
    if _TEXT_ENDINGS.isdisjoint(ending.lower() for file in table.files[:1] for ending in file.suffixes):
        return f"{start}."
    number = table.origin.in_files(row)[1] if table.origin.files else table.origin.numbers(row)
    return f"{start}, below the header. If that is line 1, row {number} is line {number + 1}."
