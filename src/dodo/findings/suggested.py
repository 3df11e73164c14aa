"""The outcomes of the supported search, and the conditions that the values show, become rules for a gate."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np

from dodo.errors import InputError, ReadingStopped
from dodo.evidence.measure import Context
from dodo.findings.all_rows import AllRows
from dodo.findings.allowances import batches_of, with_allowance
from dodo.findings.comparisons import comparisons
from dodo.findings.conditions.condition_fact import ConditionFact
from dodo.findings.conditions.formulas import formula_facts
from dodo.findings.conditions.guards import guards
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.conditions.series import series_facts
from dodo.findings.facts import Fact, KeyFact, OrderFact
from dodo.findings.majorities import majorities
from dodo.findings.roles import row_indices
from dodo.findings.sampling.sample import Sample
from dodo.findings.short_list import Law, Laws, checked, short_list
from dodo.ledger.ledger import StoredOutcome
from dodo.rules.rule import Rule
from dodo.searches.supported.search import KEY, SupportedSearch, supported_in
from dodo.searches.tasks import shortest_rule
from dodo.tables.row_keys import Numbers
from dodo.tables.subset import with_rows

_MOST_FACTS, _MOST_COMPARISONS = 30_000, 8_000
_AFTER_A_STOP = 16  # times fewer are weighed then, since the user wants an end


def suggested_laws(
    all_rows: AllRows, sample: Sample | None, search: SupportedSearch, outcomes: Iterable[StoredOutcome],
    stopped: bool,
) -> Laws:  # fmt: skip
    """Return the laws among the claims and keys that the search found, the comparisons and the conditions.

    The search ran on the sample, if there is one.
    """
    fewer, growth = _AFTER_A_STOP if stopped else 1, sample.growth if sample else 1
    evidence, stand_ins = search.evidence, search.stand_ins
    first = with_rows(sample.table, sample.rows_for(())) if sample else all_rows.table
    orders, keys, are_all = _best_facts(outcomes, _MOST_FACTS // fewer)
    compared, compared_all = comparisons(first, evidence, _MOST_COMPARISONS // fewer)
    values, batches = ColumnValues(all_rows.table if all_rows.is_in_memory else first), None
    if all_rows.is_in_memory:
        series, conditions = series_facts(values, evidence, stand_ins)
        conditions, batches = [*conditions, *formula_facts(values, evidence)], batches_of(values, series)
    else:
        assert sample
        formulas = (fact.grown(growth) for fact in formula_facts(values, evidence))
        conditions = [*_series_in_sample(sample, all_rows.rows, search), *formulas]

    counter = _Counter(all_rows, sample, batches)
    others = [*conditions, *(fact.grown(growth) for fact in compared)]
    ignored = row_indices(all_rows.table) if all_rows.is_in_memory else ()
    laws = short_list(all_rows, evidence, stand_ins, orders, keys, others, counter.as_law, ignored, growth)
    guarding = guards(all_rows, laws.laws)
    return replace(
        laws,
        laws=[*laws.laws, *guarding],
        guards=len(guarding),
        weighed_all=are_all and compared_all and values.quantities == values.all_quantities,
        stopped=stopped or counter.was_stopped,
        sampled_rows=sample.rows if sample and growth > 1 else None,
        queried_rows=None if all_rows.is_in_memory else all_rows.rows,
        uncounted=counter.uncounted,
    )


class _Counter:
    """Writes facts as rules, and counts their violations on all rows."""

    def __init__(self, all_rows: AllRows, sample: Sample | None, batches: Numbers | None) -> None:
        self._all_rows, self._sample, self._batches = all_rows, sample, batches
        self.uncounted: list[tuple[Rule, str]] = []
        self.was_stopped = False

    def as_law(self, fact: Fact) -> Law | None:
        all_rows = self._all_rows
        if fact.is_dirty and not all(self._is_scattered((*by,), one) for by, one in fact.dependencies()):
            return None
        body, has_nulls = fact.body(all_rows.table.names), any(all_rows.nulls[one] for one in fact.columns)
        rule = Rule(body, skip_nulls=has_nulls and not (body.filled_columns or fact.is_condition))
        try:
            law = (
                Law(rule, fact, *all_rows.count(rule)) if self._sample else checked(all_rows.table, rule, fact)
            )
            return with_allowance(law, self._batches)
        except ReadingStopped:
            self.was_stopped = True
        except InputError as problem:
            if not all_rows.is_in_memory:
                self.uncounted.append((rule, str(problem)))
            elif not fact.is_condition:  # one of those may be beyond `check` too, as when a sum overflows
                raise
        return None

    def _is_scattered(self, context: Context, dependent: int) -> bool:
        if sample := self._sample:
            return majorities(sample.table, context, dependent, sample.rows_for(context)).is_scattered
        return majorities(self._all_rows.table, context, dependent).is_scattered


def _series_in_sample(sample: Sample, rows: int, search: SupportedSearch) -> list[ConditionFact]:
    """Return the laws of the best series among rows that were drawn with their neighbours."""
    best: list[ConditionFact] = []
    for position, table in sample.consecutive:
        _, facts = series_facts(ColumnValues(table), search.evidence, search.stand_ins, position)
        if len(facts) > len(best):
            best = [fact.grown(rows / table.rows) for fact in facts]
    return best


def _best_facts(outcomes: Iterable[StoredOutcome], most: int) -> tuple[list[OrderFact], list[KeyFact], bool]:
    """Return a bounded number of facts, those with the most evidence for each size, and if that is all."""
    orders, keys, are_all = [], [], True
    for _, of_one_size in groupby(outcomes, lambda outcome: shortest_rule(outcome.task)):
        best = None
        for outcome in of_one_size:
            rows = supported_in(outcome.fetch())
            best = rows if best is None else np.concatenate([best, rows])
            if len(best) > most:
                best, are_all = best[np.argsort(-best[:, 2], kind="stable")[:most]], False
        for target, violations, expected, *context in [] if best is None else best.tolist():
            if target == KEY:
                keys.append(KeyFact(tuple(context), violations=violations, expected=expected))
            else:
                orders.append(OrderFact.of_claim(tuple(context), target, violations, expected))
    return orders, keys, are_all
