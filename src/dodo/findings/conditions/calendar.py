"""Finds the laws of a series' time: a fixed step, and a fixed number of rows for each time."""

import math
from collections.abc import Iterator

import numpy as np

from dodo.evidence.measure import Evidence
from dodo.findings.conditions.condition_fact import ConditionFact, term
from dodo.findings.conditions.numbers import Floats
from dodo.findings.conditions.steps import Steps, commonest, key_of
from dodo.notation.tolerance import SECONDS

_DAY = SECONDS["day"]


def fixed_step(steps: Steps, evidence: Evidence) -> ConditionFact | None:
    """Return the fact that the time always advances by one amount, in the unit that suits that best."""
    series, facts = steps.series, []
    for sql, unit, times in _clocks(steps):
        step, violations, compared = commonest(times - steps.before(times))
        if step >= 1 and step.is_integer() and evidence.supports(len(series.groups), violations, compared // 2):
            amount = f"{step:.0f}" if unit is None else _interval(int(step), unit)
            facts.append(
                ConditionFact(
                    sql=f"{sql} = previous({sql}) + {amount}", terms=series.time, context=series.groups,
                    order=series.order, violations=violations, expected=compared // 2,
                )
            )  # fmt: skip
    return min(facts, key=lambda fact: fact.violations, default=None)


def _clocks(steps: Steps) -> Iterator[tuple[str, str | None, Floats]]:
    """Yield the ways to count the time: its SQL, its unit unless it is a plain number, and each row's count."""
    time, columns = steps.series.time, steps.values.table.columns
    if not time:
        return
    times, name = steps.of(time[0]), term(time[0])
    if len(time) == 2:
        if (parts := columns[time[1]].distinct) in (4, 12):  # years differ in their weeks
            yield f"{parts} * {name} + {term(time[1])}", None, parts * times + steps.of(time[1])
    elif columns[time[0]].type == "integer":
        yield name, None, times
    elif columns[time[0]].type in ("date", "timestamp"):
        yield name, "second", times
        yield f"date({name})", "day", times // _DAY
        months = np.nan_to_num(times).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        yield f"date_trunc('month', {name})", "month", np.where(np.isnan(times), np.nan, months)


def _interval(count: int, unit: str) -> str:
    if unit == "second":
        unit = max((one for one in SECONDS if count % SECONDS[one] == 0), key=SECONDS.__getitem__)
        count //= SECONDS[unit]
    return f"interval {count} {unit}"


def fixed_count(steps: Steps, evidence: Evidence) -> ConditionFact | None:
    """Return the fact that each time has the same number of rows. Its evidence counts times, and not rows."""
    series, table = steps.series, steps.values.table
    if not (series.groups and series.time and series.is_clock):
        return None
    sizes = np.unique(key_of(table, series.time), return_counts=True)[1]
    size, others, times = commonest(sizes.astype(np.float64))
    # Rows that came at random would hit their usual number about this often.
    share = 1 - 1 / math.sqrt(2 * math.pi * size)
    if size < 2 or not evidence.supports(0, others, int(times * share)):
        return None
    return ConditionFact(
        sql=f"count(*) = {size:.0f}", terms=(), context=series.time,
        violations=int(sizes[sizes != size].sum()), expected=int(table.rows * share),
    )  # fmt: skip
