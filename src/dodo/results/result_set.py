"""The dependencies of a run, read from its ledger."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dodo.claims.records import KINDS, Records
from dodo.ledger.ledger import Ledger
from dodo.rules.rule import Item, Relation, Rule
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import Search
from dodo.tables.ranked import RankedTable

RELATIONS = dict(
    zip(KINDS, (Relation.ORDERS, Relation.COMPATIBLE, Relation.ORDERS, Relation.EQUIVALENT), strict=True)
)


@dataclass(frozen=True)
class Dependency:
    """One record. `str()` gives its rule."""

    kind: str
    context: tuple[str, ...]
    left: tuple[str, ...]
    right: tuple[str, ...]
    opposite: bool
    error: float | None = None  # the share of rows that break it, if the search allowed any

    def __str__(self) -> str:
        right = tuple(Item(name, self.opposite) for name in self.right)
        return str(Rule(self.context, tuple(map(Item, self.left)), RELATIONS[self.kind], right))


@dataclass(frozen=True)
class Findings:
    table: RankedTable
    plan: SearchOptions
    search: Search
    ledger: Ledger

    @property
    def complete(self) -> bool:
        return not self.ledger.remaining

    @property
    def complete_up_to(self) -> int | None:
        missing = self.ledger.shortest_missing_rule()
        return self.plan.bound if missing is None else missing - 1

    def settings(self) -> dict[str, Any]:
        return {"format": RULES_FORMAT, **self.table.settings, **asdict(self.plan)}

    def ending(self) -> dict[str, Any]:
        return {"complete": self.complete, "complete_up_to": self.complete_up_to, "rules": self.ledger.found}

    def batches(self, start: int = 0, end: int | None = None) -> Iterator[Records]:
        passed = 0
        for outcome in self.ledger.bare_outcomes():
            if end is not None and passed >= end:
                return
            first = max(0, start - passed)
            last = outcome.count if end is None else min(outcome.count, end - passed)
            if first < last:
                for records in self.search.decoder.records(self.ledger.with_results(outcome), first, last):
                    # An error of less than a row makes the search an exact one.
                    is_exact = self.plan.error is not None and records.errors is None
                    yield replace(records, errors=np.zeros(len(records))) if is_exact else records
            passed += outcome.count

    def dependencies(self, start: int = 0, end: int | None = None) -> Iterator[Dependency]:
        names = self.table.names
        for records in self.batches(start, end):
            for index in range(len(records)):
                context, left, right = (
                    tuple(names[position] for position in lists.at(index))
                    for lists in (records.context, records.left, records.right)
                )
                error = None if records.errors is None else float(records.errors[index])
                yield Dependency(
                    KINDS[records.kinds[index]], context, left, right, bool(records.opposite[index]), error
                )
