"""The outcomes of the supported search, and the conditions that the values show, become rules for a gate."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np

from dodo.errors import InputError
from dodo.findings.allowances import batches_of, with_allowance
from dodo.findings.comparisons import comparisons
from dodo.findings.conditions.formulas import formula_facts
from dodo.findings.conditions.guards import guards
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.conditions.series import series_facts
from dodo.findings.facts import Fact, KeyFact, OrderFact
from dodo.findings.majorities import majorities
from dodo.findings.roles import row_indices
from dodo.findings.short_list import Law, Laws, checked, short_list
from dodo.ledger.ledger import StoredOutcome
from dodo.rules.rule import Rule
from dodo.searches.supported.search import KEY, SupportedSearch, supported_in
from dodo.searches.tasks import shortest_rule
from dodo.tables.ranked import RankedTable

_MOST_FACTS, _MOST_COMPARISONS = 30_000, 8_000
_AFTER_A_STOP = 16  # times fewer are weighed then, since the user wants an end


def suggested_laws(
    table: RankedTable, search: SupportedSearch, outcomes: Iterable[StoredOutcome], stopped: bool
) -> Laws:
    """Return the laws among the claims and keys that the search found, the comparisons and the conditions."""
    fewer, evidence, values = _AFTER_A_STOP if stopped else 1, search.evidence, ColumnValues(table)
    orders, keys, are_all = _best_facts(outcomes, _MOST_FACTS // fewer)
    compared, compared_all = comparisons(table, evidence, _MOST_COMPARISONS // fewer)
    series, in_series = series_facts(values, evidence, search.stand_ins)
    others = [*in_series, *formula_facts(values, evidence), *compared]
    batches = batches_of(table, series)

    def as_law(fact: Fact) -> Law | None:
        if fact.is_dirty and not all(
            majorities(table, (*by,), one).is_scattered for by, one in fact.dependencies()
        ):
            return None
        body = fact.body(table.names)
        has_nulls = any(table.columns[column].nulls for column in fact.columns)
        rule = Rule(body, skip_nulls=has_nulls and not (body.filled_columns or fact.is_condition))
        try:
            return with_allowance(checked(table, rule, fact), batches)
        except InputError:
            if not fact.is_condition:
                raise
            return None  # `check` could not evaluate it either, as when a sum overflows

    laws = short_list(table, evidence, search.stand_ins, orders, keys, others, as_law, row_indices(table))
    guarding = guards(table, laws.laws)
    return replace(
        laws,
        laws=[*laws.laws, *guarding],
        guards=len(guarding),
        weighed_all=are_all and compared_all and values.quantities == values.all_quantities,
        stopped=stopped,
    )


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
