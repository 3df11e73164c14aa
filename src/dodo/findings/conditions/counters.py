"""Finds the columns of a series that only rise or only fall, those with a fixed step, and running totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

import numpy as np

from dodo.evidence.measure import PER_VIOLATION, Evidence
from dodo.findings.conditions.arithmetic import Formula, Operator, fit, proposals
from dodo.findings.conditions.condition_fact import ConditionFact, term
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.conditions.numbers import Floats
from dodo.findings.conditions.steps import Steps, commonest, key_of
from dodo.findings.facts import Fact

_PER_VIOLATION_WITHOUT_CLOCK = 50  # many files are roughly sorted by something
_NEARLY_ALL = 0.9
# A fall is a reset if the counter keeps at most this share of its height above its group's least value.
_RESET = 0.25
_SMOOTH = 0.5  # a running total's median step is at most this share of its standard deviation
_SAMPLE, _TRIED = 4096, 64  # steps


@dataclass(frozen=True, kw_only=True)
class CounterFact(ConditionFact):
    """A column that never falls, never rises, or changes by a fixed step."""

    falls: bool = False
    moving_share: float = 1  # of the steps
    typos: tuple[int, ...] = field(
        default=(), compare=False
    )  # rows without which their neighbours are in order

    def replaces(self, other: Fact) -> bool:
        return self.terms[0] in other.columns and not (other.below or other.is_condition)


def own_quantities(steps: Steps) -> list[int]:
    """Return the quantities that are neither a part of the series nor the same for all groups at each time."""
    series, table, rows = steps.series, steps.values.table, steps.by_time[-_SAMPLE:]
    positions = [one for one in steps.values.quantities if one not in (*series.groups, *series.time)]
    if series.groups and series.time and (is_tied := np.diff(key_of(table, series.time, rows)) == 0).any():
        ranks = table.ranks[rows][:, positions]
        is_filled = is_tied[:, None] & (ranks[1:] != [table.null_ranks[one] for one in positions])
        agreeing = (is_filled & (ranks[1:] == ranks[:-1])).sum(axis=0)
        return np.array(positions, int)[agreeing < is_filled.sum(axis=0)].tolist()  # type: ignore[no-any-return]
    return positions


def counters(steps: Steps, positions: Sequence[int], evidence: Evidence) -> Iterator[CounterFact]:
    """Yield a fact for each counter among some columns. In no order, half of its changes would go each way."""
    series = steps.series
    for position in positions:
        now = steps.of(position)
        change = now - steps.before(now)
        rises, drops = int(np.count_nonzero(change > 0)), int(np.count_nonzero(change < 0))
        violations, expected = min(rises, drops), (rises + drops) // 2
        cost = PER_VIOLATION if series.is_clock else _PER_VIOLATION_WITHOUT_CLOCK
        if not evidence.supports(len(series.groups) + 1, violations, expected, cost):
            continue
        rising, name = (now if rises > drops else -now), term(position)
        if _is_cycle(steps, rising):
            continue
        unit = steps.values.unit(position)
        step, others, compared = commonest((change / float(unit)).round())
        sql = f"{name} {'>=' if rises > drops else '<='} previous({name})"
        if step and others <= (1 - _NEARLY_ALL) * compared:
            if not (series.groups and series.time and unit == 1):  # it only numbers the rows or the times
                continue
            sql, violations = f"{name} = previous({name}) {'+' if step > 0 else '-'} {abs(step):.0f}", others
        yield CounterFact(
            sql=sql, terms=(position,), context=series.groups, order=series.order, violations=violations,
            expected=expected, falls=rises < drops, moving_share=(rises + drops) / compared,
            typos=_typos(steps, rising),
        )  # fmt: skip


def _is_cycle(steps: Steps, rising: Floats) -> bool:
    """Say whether most falls start the count again, and about every group has one. A typo is over in a row."""
    before, starts = steps.before(rising), np.flatnonzero(~steps.is_step)
    least = np.fmin.reduceat(rising, starts)[np.cumsum(~steps.is_step) - 1]
    high = np.minimum(before, steps.before(before))
    is_reset = (rising < high) & (rising - least <= _RESET * (high - least)) & (steps.after(rising) < before)
    return bool(2 * is_reset.sum() >= max(np.count_nonzero(rising < before), len(starts)))


def _typos(steps: Steps, rising: Floats) -> tuple[int, ...]:
    """Return the rows that are out of order with two neighbours on one side, while those around them agree."""
    before, after = steps.before(rising), steps.after(rising)
    is_stray = (before <= after) & ((rising < steps.before(before)) | (rising > steps.after(after)))
    return tuple(np.sort(steps.rows[is_stray & ((rising < before) | (rising > after))]).tolist())


def running_totals(steps: Steps, positions: Sequence[int], evidence: Evidence) -> Iterator[FormulaFact]:
    """Yield a fact for each of some columns that changes by another, or by the sum or difference of two."""
    values, series, terms = steps.values, steps.series, steps.values.quantities
    chosen = np.random.default_rng(0).choice(np.flatnonzero(steps.is_step), min(_SAMPLE, steps.count), False)
    if len(terms) < 2 or not len(chosen):
        return
    sample = np.stack([values.at(one, steps.rows[chosen]) for one in terms], axis=1)
    columns = dict(zip(terms, sample.T, strict=True))
    for total in positions:
        change = columns[total] - values.at(total, steps.rows[chosen - 1])
        is_moving = np.nan_to_num(change) != 0
        if not evidence.supports(1, 0, is_moving.sum()):
            continue
        if np.median(np.abs(change[is_moving])) > _SMOOTH * np.nanstd(columns[total]):
            continue
        misses = np.abs(sample[is_moving][:_TRIED]) - np.abs(change[is_moving][:_TRIED, None])
        near = np.abs(misses) <= float(values.unit(total))
        singles = [terms[place] for place in np.flatnonzero(near.mean(axis=0) > 0.5) if terms[place] != total]
        formulas = [
            *(Formula(total, (one,), signs=(sign,)) for one in singles for sign in (1, -1)),
            *proposals(total, change, terms, sample, (Operator.SUM, Operator.DIFFERENCE), values),
        ]
        formulas = [replace(one, is_running=True) for one in formulas]
        changes = columns | {total: change}
        fits = [
            (one, found) for one in formulas if (found := fit(one, changes, values, evidence, PER_VIOLATION))
        ]
        if fits:
            formula, found = min(fits, key=lambda one: (one[1].violations, one[1].within or Decimal(0)))
            growth = steps.count / len(chosen)
            yield FormulaFact(
                sql=formula.sql(), terms=formula.columns, context=series.groups,
                order=series.order, within=found.within, formula=formula,
                violations=round(found.violations * growth), expected=int(found.expected * growth),
            )  # fmt: skip
