"""A rule that some rows break gets an `except`, and `warn` if even that would often fail a batch."""

import decimal
import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.conditions.steps import Series, key_of
from dodo.findings.short_list import Law
from dodo.notation.tolerance import SECONDS, Tolerance
from dodo.tables.row_keys import Numbers

_SPREADS = 3  # standard deviations of a count of violations
_MOST_GROWTH = 0.01  # of the rows
_FEWEST_BATCHES = 10
_MOST_FAILING = 0.2  # of the batches


def batches_of(values: ColumnValues, series: Series | None) -> Numbers | None:
    """Number the batches in which the rows would have come: by the day, or else by the time of the series."""
    table = values.table
    dates = [one for one in values.usable if table.columns[one].type in ("date", "timestamp")]
    if series and series.is_clock and series.time[0] not in dates:
        return np.unique(key_of(table, series.time), return_inverse=True)[1]
    if not dates:
        return None
    date = (
        series.time[0] if series and series.is_clock else min(dates, key=lambda one: table.columns[one].nulls)
    )
    days = np.unique(values.by_rank(date) // SECONDS["day"], return_inverse=True)[1]
    return days.astype(np.int32)[table.ranks[:, date]]


def with_allowance(law: Law, batches: Numbers | None) -> Law:
    """Give a law the options with which it passes on this table, and seldom fails on more of the same."""
    if not law.violations:
        return law
    tolerance, failing = _tolerance(law), None
    if (
        batches is not None
        and tolerance.is_percentage
        and len(sizes := np.bincount(batches)) >= _FEWEST_BATCHES
    ):
        allowed = np.floor(sizes * (law.compared / len(batches)) * float(tolerance.amount) / 100)
        failed = np.count_nonzero(np.bincount(batches[law.found.rows], minlength=len(sizes)) > allowed)
        if failed > _MOST_FAILING * np.count_nonzero(sizes):
            failing = int(failed), int(np.count_nonzero(sizes))
    return replace(
        law, rule=replace(law.rule, tolerance=tolerance, warn=bool(failing)), failing_batches=failing
    )


def _tolerance(law: Law) -> Tolerance:
    """Allow a rule its violations, and as many more as new data of the same kind may have.

    Their share grows with a table, since more rows meet in each group. A key gets no room, so that it fails
    on any row that is loaded twice.
    """
    violations, compared = law.violations, law.compared
    if law.fact.key:
        return Tolerance(Decimal(violations), is_percentage=False)
    room = min(violations, _MOST_GROWTH * compared) + _SPREADS * math.sqrt(violations)
    percentage = decimal.Context(prec=2, rounding=decimal.ROUND_UP).divide(
        Decimal(100 * (violations + room)), compared
    )
    return Tolerance(percentage.normalize(), is_percentage=True)
