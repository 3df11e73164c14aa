"""The outcomes of the supported search become rules that can go into CI as they are."""

import decimal
import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import groupby

import numpy as np

from dodo.findings.comparisons import comparisons
from dodo.findings.facts import Fact, KeyFact, OrderFact
from dodo.findings.short_list import Law, Laws, checked, short_list
from dodo.ledger.ledger import StoredOutcome
from dodo.notation.tolerance import Tolerance
from dodo.rules.rule import Rule
from dodo.searches.supported.search import KEY, SupportedSearch, supported_in
from dodo.searches.tasks import shortest_rule
from dodo.tables.ranked import RankedTable

_MOST_FACTS, _MOST_COMPARISONS = 30_000, 8_000
_AFTER_A_STOP = 16  # times fewer are weighed then, since the user wants an end
_SPREADS = 3  # standard deviations of a count of violations
_MOST_GROWTH = 0.01  # of the rows


def suggested_laws(
    table: RankedTable, search: SupportedSearch, outcomes: Iterable[StoredOutcome], stopped: bool
) -> Laws:
    """Return the laws among the claims and keys that the search found, and among comparisons of columns."""
    fewer = _AFTER_A_STOP if stopped else 1
    orders, keys, are_all = _best_facts(outcomes, _MOST_FACTS // fewer)
    compared, compared_all = comparisons(table, search.evidence, _MOST_COMPARISONS // fewer)

    def as_law(fact: Fact) -> Law:
        body = fact.body(table.names)
        has_nulls = any(table.columns[column].nulls for column in fact.columns)
        law = checked(table, Rule(body, skip_nulls=has_nulls and not body.filled_columns), fact)
        return replace(law, rule=replace(law.rule, tolerance=_tolerance(law))) if law.violations else law

    laws = short_list(table, search.evidence, search.stand_ins, orders, keys, compared, as_law)
    return replace(laws, weighed_all=are_all and compared_all, stopped=stopped)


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
