"""Chooses a table's series: of the times and groups that are nearly a key, those with the most laws.

Each candidate is tried on some groups of the latest rows. Only the best is measured on all rows.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod

import numpy as np

from dodo.checks.in_memory import count_violations
from dodo.claims.column_classes import StandIns
from dodo.evidence.measure import Context, Evidence
from dodo.findings.conditions.calendar import fixed_count, fixed_step
from dodo.findings.conditions.condition_fact import ConditionFact
from dodo.findings.conditions.counters import CounterFact, counters, own_quantities, running_totals
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.conditions.steps import Series, Steps, in_time_order, key_of
from dodo.findings.facts import OrderFact
from dodo.findings.roles import is_time, label_rank, row_indices
from dodo.kinds.order.sides import Relation
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_MOST_TIMES, _MOST_GROUPS, _MOST_PAIRED = 6, 16, 6
_MOST_TRIED = 12  # candidates that are nearly a key, for each time
_LATEST_ROWS, _LATEST_TIMES, _TRIED_ROWS = 1 << 16, 8, 2048
_MOST_TIES = 0.05  # of the steps
_SHORTEST_GROUP = 3  # rows, on average
_YEARS = range(1600, 2201)
_OFTEN = 0.25  # of the steps: a column that changes less often may be a part of the time, or a sort key


def series_facts(
    values: ColumnValues, evidence: Evidence, stand_ins: StandIns, drawn_by: int | None = None
) -> tuple[Series | None, list[ConditionFact]]:
    """Return the table's series, if it has one, and its supported laws.

    A sample that was `drawn_by` a column has no order, and has steps only with that as its time or group.
    """
    best, best_score, best_positions = None, 0.0, list[int]()
    labels = _labels(values.table, stand_ins)
    with np.errstate(all="ignore"):
        for time, is_clock in _times(values):
            if drawn_by is not None and not time:
                continue
            for steps in _near_keys(values, time, is_clock, labels):
                if drawn_by not in (None, *time, *steps.series.groups):
                    continue
                positions = own_quantities(steps)
                facts = _laws(steps, positions, evidence)
                # Groups that meet at the same times may have a fixed number of rows, which no sample shows.
                score = len(facts) + 0.5 * _is_panel(steps)
                if score > best_score:
                    best, best_score, best_positions = steps.series, score, positions
        if best is None:
            return None, []
        steps = Steps(values, best, in_time_order(values.table, best.time))
        facts = [*filter(None, [fixed_count(steps, evidence)]), *_laws(steps, best_positions, evidence)]
    return best, _in_best_form(values.table, best, facts)


def _laws(steps: Steps, positions: Sequence[int], evidence: Evidence) -> list[ConditionFact]:
    series = steps.series
    is_searched = len(series.time) == 1  # as an order rule
    # A number that never repeats has a step only because it numbers the rows.
    columns, rows = steps.values.table.columns, steps.values.table.rows
    repeats = any(_SHORTEST_GROUP * columns[one].distinct <= rows for one in series.time)
    facts: list[ConditionFact] = [
        *filter(None, [fixed_step(steps, evidence) if series.is_clock or repeats else None]),
        *(one for one in counters(steps, positions, evidence) if is_searched or one.moving_share >= _OFTEN),
    ]
    return [*facts, *running_totals(steps, positions, evidence)]


def _is_panel(steps: Steps) -> bool:
    series = steps.series
    if not (series.groups and series.time and series.is_clock):
        return False
    return 2 * len(np.unique(key_of(steps.values.table, series.time, steps.rows))) <= len(steps.rows)


def _times(values: ColumnValues) -> list[tuple[Context, bool]]:
    """Return the columns that may be the time, the likeliest first, and whether each surely is a clock."""
    table = values.table
    columns = {
        one: table.columns[one] for one in values.usable if table.columns[one].nulls <= table.rows // 100
    }
    integers = {one: values.by_rank(one) for one, column in columns.items() if column.type == "integer"}
    spans = {one: (int(np.nanmin(numbers)), int(np.nanmax(numbers))) for one, numbers in integers.items()}
    years = [one for one, (first, last) in spans.items() if first in _YEARS and last in _YEARS]
    parts = [one for one, span in spans.items() if span in ((1, 4), (1, 12), (1, 52), (1, 53))]
    parts = [one for one in parts if is_time(columns[one]) and columns[one].distinct == spans[one][1]]
    clocks: list[Context] = [
        *((one,) for one, column in columns.items() if column.type in ("date", "timestamp", "time")),
        *((year, part) for year in years[:1] for part in parts),
        *((one,) for one in years),
        *((one,) for one, column in columns.items() if one not in years and is_time(column)),
    ]
    dense = [(one,) for one, (first, last) in spans.items() if last - first < columns[one].distinct * 1.1]
    times = dict.fromkeys(clocks, True)
    others = [(one, False) for one in dense if one not in times and columns[one[0]].distinct >= _SHORTEST_GROUP]
    return [*[*times.items()][:_MOST_TIMES], *others[:_MOST_TIMES], ((), False)]


def _labels(table: RankedTable, stand_ins: StandIns) -> list[int]:
    """Return the columns that may name the groups, the likeliest first."""
    columns, unfit, labels = table.columns, row_indices(table), dict[int, int]()

    def likelihood(one: int) -> tuple[int, bool, int]:
        return label_rank(columns[one]), columns[one].distinct == 2, columns[one].distinct

    for one in sorted(range(len(columns)), key=likelihood):
        column = columns[one]
        is_label = not label_rank(column) or (column.type == "integer" and not is_time(column))
        if (
            is_label
            and not column.nulls
            and 1 < column.distinct <= table.rows / _SHORTEST_GROUP
            and one not in unfit
        ):
            labels.setdefault(int(stand_ins.in_groups[one]), one)
    return [*labels.values()][:_MOST_GROUPS]


def _near_keys(values: ColumnValues, time: Context, is_clock: bool, labels: list[int]) -> Iterator[Steps]:
    """Yield a sample of the steps for each choice of groups in which the time seldom repeats."""
    table, tried = values.table, 0
    labels = [one for one in labels if one not in time]
    pairs = [*combinations(labels[:_MOST_PAIRED], 2)] if is_clock else []
    times, latest = prod(table.columns[one].distinct for one in time), None
    found: list[Context] = []
    for groups in [(), *((one,) for one in labels), *pairs]:
        places = times * prod(table.columns[one].distinct for one in groups)
        if time and places < (1 - _MOST_TIES) * table.rows:
            continue
        # Any number is nearly a key with enough groups. A time fills most places, or is a key by itself.
        if time and not is_clock and places > 4 * table.rows and times < table.rows:
            continue
        if len(groups) == 2 and any({*one} <= {*groups} for one in found):
            continue
        latest = _latest_rows(table, time) if latest is None else latest
        rows = latest
        if groups:
            every = max(1, min(len(rows) // _TRIED_ROWS, table.columns[groups[0]].distinct // 2))
            rows = rows[table.ranks[rows, groups[0]] % every == 0]
        steps = Steps(values, Series(groups, time, is_clock), rows[-2 * _TRIED_ROWS :])
        if 2 * steps.count >= len(steps.rows) > 0 and steps.ties <= _MOST_TIES * steps.count:
            found.append(groups)
            yield steps
            if (tried := tried + 1) == _MOST_TRIED:
                return


def _latest_rows(table: RankedTable, time: Context) -> Numbers:
    """Return the last rows in the order of a time: enough of them for several steps in each group."""
    if table.rows <= _LATEST_ROWS or not time:
        return in_time_order(table, time)[-_LATEST_ROWS:]
    key = key_of(table, time)
    start = min(np.partition(key, -_LATEST_ROWS)[-_LATEST_ROWS], key.max() - _LATEST_TIMES + 1)
    rows = np.flatnonzero(key >= start)
    return rows[np.argsort(key[rows], kind="stable")]


def _in_best_form(table: RankedTable, series: Series, facts: list[ConditionFact]) -> list[ConditionFact]:
    """Leave out the counters that an order rule, which the search finds, states better.

    An order rule blames the right row for a typo, but many rows for one revision. A series in which one counter
    has been revised will be again.
    """
    rising = [one for one in facts if isinstance(one, CounterFact) and " = " not in one.sql]
    if len(series.time) != 1:
        return facts

    def is_revised(fact: CounterFact) -> bool:
        order = OrderFact(series.groups, series.time[0], Relation.COMPATIBLE, fact.terms[0], fact.falls)
        rule = Rule(order.body(table.names), skip_nulls=True)
        return len(count_violations(table, rule, 0).found.rows) > fact.violations

    if any(is_revised(one) for one in rising if one.violations):
        return facts
    as_order = [
        one
        for one in rising
        if one.violations or not series.is_clock or (not series.groups and one.moving_share < _OFTEN)
    ]
    return [one for one in facts if one not in as_order]
