"""Other rules skip the rows with a null, so a column that went empty would pass them. These rules notice."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from dodo.findings.conditions.condition_fact import ConditionFact, term
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.short_list import Law
from dodo.kinds.kind import Violations
from dodo.notation.tolerance import Tolerance
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable

NOT_NULL, NOT_NEGATIVE = "{} is not null", "{} >= 0"
_PER_LINE = 12  # columns
_MOST_NULLS = 0.2  # of the rows, in a column that is required not to be mostly null
_HALF = Tolerance(Decimal(50), is_percentage=True)


@dataclass(frozen=True, kw_only=True)
class GuardFact(ConditionFact):
    """One test of each of several columns. It rests on no evidence but that the columns pass it."""

    test: str
    is_guard = True


def guards(table: RankedTable, laws: Sequence[Law]) -> list[Law]:
    """Return rules about nulls for the columns of some laws, and about signs for the terms of their sums."""
    listed = sorted({one for law in laws for one in law.fact.columns if table.columns[one].name.isprintable()})
    counts = {one for law in laws if isinstance(law.fact, FormulaFact) for one in law.fact.never_negative}
    nulls = {one: table.columns[one].nulls for one in listed}
    parts = [
        (NOT_NEGATIVE, [one for one in listed if one in counts and not nulls[one]]),
        (NOT_NEGATIVE, [one for one in listed if one in counts and nulls[one]]),
        (NOT_NULL, [one for one in listed if not nulls[one]]),
        (NOT_NULL, [one for one in listed if 0 < nulls[one] <= _MOST_NULLS * table.rows]),
    ]
    return [guard(table, test, line) for test, positions in parts for line in _lines(table, test, positions)]


def guard(table: RankedTable, test: str, positions: Sequence[int]) -> Law:
    """Return the law that some columns pass a test: all their rows, or half where some are null."""
    rows = _null_rows(table, positions)
    fact = GuardFact(
        sql=" and ".join(test.format(term(one)) for one in positions), terms=(*positions,), test=test
    )
    body = fact.body(table.names)
    if test == NOT_NEGATIVE:
        return Law(Rule(body), fact, table.rows - len(rows), Violations())
    return Law(Rule(body, tolerance=_HALF if len(rows) else None), fact, table.rows, Violations(rows))


def _null_rows(table: RankedTable, positions: Sequence[int]) -> np.ndarray:
    nullable = [one for one in positions if table.columns[one].nulls]
    return np.flatnonzero((table.ranks[:, nullable] == [table.null_ranks[one] for one in nullable]).any(axis=1))


def _lines(table: RankedTable, test: str, positions: Sequence[int]) -> Iterator[list[int]]:
    """Share columns out evenly among lines. Few rows may break a line."""
    line: list[int] = []
    most = math.ceil(len(positions) / math.ceil(len(positions) / _PER_LINE)) if positions else 0
    for position in positions:
        is_empty = test == NOT_NULL and len(_null_rows(table, [*line, position])) > _MOST_NULLS * table.rows
        if line and (len(line) == most or is_empty):
            yield line
            line = []
        line.append(position)
    if line:
        yield line
