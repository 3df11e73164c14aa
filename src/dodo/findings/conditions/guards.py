"""Other rules skip the rows with a null, so a column that went empty would pass them. These rules notice."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from dodo.errors import InputError
from dodo.findings.all_rows import AllRows
from dodo.findings.conditions.condition_fact import ConditionFact, term
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.short_list import Law
from dodo.kinds.kind import Violations
from dodo.notation.tolerance import Tolerance
from dodo.rules.rule import Rule

NOT_NULL, NOT_NEGATIVE = "{} is not null", "{} >= 0"
_PER_LINE = 12  # columns
_MOST_NULLS = 0.2  # of the rows, in a column that is required not to be mostly null
_HALF = Tolerance(Decimal(50), is_percentage=True)


@dataclass(frozen=True, kw_only=True)
class GuardFact(ConditionFact):
    """One test of each of several columns. It rests on no evidence but that the columns pass it."""

    test: str
    is_guard = True


def guards(all_rows: AllRows, laws: Sequence[Law]) -> list[Law]:
    """Return rules about nulls for the columns of some laws, and about signs for the terms of their sums."""
    names, nulls = all_rows.table.names, all_rows.nulls
    listed = sorted({one for law in laws for one in law.fact.columns if names[one].isprintable()})
    counts = {one for law in laws if isinstance(law.fact, FormulaFact) for one in law.fact.never_negative}
    counts = {one for one in counts if all_rows.is_in_memory or _is_never_negative(all_rows, one)}
    parts = [
        (NOT_NEGATIVE, [one for one in listed if one in counts and not nulls[one]]),
        (NOT_NEGATIVE, [one for one in listed if one in counts and nulls[one]]),
        (NOT_NULL, [one for one in listed if not nulls[one]]),
        (NOT_NULL, [one for one in listed if 0 < nulls[one] <= _MOST_NULLS * all_rows.rows]),
    ]
    return [guard(all_rows, test, line) for test, some in parts for line in _lines(all_rows, test, some)]


def guard(all_rows: AllRows, test: str, positions: Sequence[int]) -> Law:
    """Return the law that some columns pass a test: all their rows, or half where some are null."""
    nulls = all_rows.count_nulls(positions)
    fact = GuardFact(
        sql=" and ".join(test.format(term(one)) for one in positions), terms=(*positions,), test=test
    )
    body = fact.body(all_rows.table.names)
    if test == NOT_NEGATIVE:
        return Law(Rule(body), fact, all_rows.rows - nulls.violations, Violations())
    return Law(Rule(body, tolerance=_HALF if nulls.violations else None), fact, *nulls)


def _is_never_negative(all_rows: AllRows, position: int) -> bool:
    """Ask all rows about a column of which only a sample was seen."""
    try:
        return not all_rows.count(guard(all_rows, NOT_NEGATIVE, [position]).rule).violations
    except InputError:
        return False


def _lines(all_rows: AllRows, test: str, positions: Sequence[int]) -> Iterator[list[int]]:
    """Share columns out evenly among lines. Few rows may break a line."""
    line: list[int] = []
    most = math.ceil(len(positions) / math.ceil(len(positions) / _PER_LINE)) if positions else 0
    for position in positions:
        nulls = all_rows.count_nulls([*line, position]).violations if test == NOT_NULL else 0
        if line and (len(line) == most or nulls > _MOST_NULLS * all_rows.rows):
            yield line
            line = []
        line.append(position)
    if line:
        yield line
