"""The rows that violate rules are gathered here into one frame, with the values that the source has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.checks.rules import RuleCheck, violations_of
from dodo.errors import InputError
from dodo.notation.names import name_list
from dodo.reading.cells import Cells
from dodo.tables.ranked import RankedTable


def violating_rows(
    table: RankedTable, checks: Sequence[RuleCheck], skip_nulls: bool, cells: dict[str, Cells]
) -> pl.DataFrame:
    """Return a row for each violation, rule by rule. Without `cells`, it has the values that the table kept."""
    rows, partners = [np.empty(0, np.int64)], [pl.Series(dtype=pl.Int64)]
    for check in checks:
        if check.violations:
            found = violations_of(table, check._parsed, skip_nulls, explained=check.violations)
            numbers = table.origin.numbers(np.array(found.partners, np.int64))
            rows.append(found.rows)
            partners.append(pl.Series(numbers).extend_constant(None, len(found.rows) - len(numbers)))
    every, origin = np.concatenate(rows), table.origin
    rules = np.repeat(np.arange(len(checks)), [check.violations for check in checks])
    places = {
        "rule": pl.Series([check.rule for check in checks]).gather(rules),
        "row": pl.Series(origin.numbers(every)),
        "conflicts_with": pl.concat(partners),
    }
    if origin.files:
        files, within = origin.in_files(every)
        places |= {"file": pl.Series(origin.files).gather(files), "row_in_file": pl.Series(within)}
    return beside(places, _values(table, cells, every))


def other_rows(table: RankedTable, cells: dict[str, Cells], numbers: NDArray[Any]) -> pl.DataFrame:
    """Return the rows that were read and do not have these numbers, with all the source's columns."""
    rows = np.flatnonzero(~np.isin(table.origin.numbers(np.arange(table.rows)), numbers))
    values = _values(table, cells, rows)
    if lost := [name for name in table.all_names if name not in values]:
        raise InputError(f"the rows would lack {name_list(lost)}; load the table into a frame, and check that")
    return pl.DataFrame(values)


def _values(table: RankedTable, cells: dict[str, Cells], rows: NDArray[Any]) -> dict[str, pl.Series]:
    return {name: column.at_rows(rows) for name, column in cells.items()} or {
        name: kept.gather(table.ranks[rows, position])
        for position, (name, kept) in enumerate(zip(table.names, table.values, strict=True))
        if kept is not None
    }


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
