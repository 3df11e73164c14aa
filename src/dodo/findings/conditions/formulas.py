"""Finds the sums, products and quotients that hold within each row, in a seeded sample of the rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dodo.evidence.measure import PER_VIOLATION, PER_VIOLATION_IF_DIRTY, Evidence
from dodo.findings.conditions.arithmetic import Fit, Formula, Operator, fit, multiples, proposals
from dodo.findings.conditions.condition_fact import ConditionFact
from dodo.findings.conditions.numbers import ColumnValues, Floats
from dodo.findings.conditions.sums import completed_sum, dependent_columns
from dodo.findings.facts import ComparisonFact, Fact, OrderFact
from dodo.kinds.order.sides import Relation

_SAMPLE_CELLS, _FEWEST_ROWS = 1 << 17, 2048
_ABOUT_AS_GOOD = 0.02  # of the expected violations
_PRODUCTS = (Operator.PRODUCT, Operator.QUOTIENT, Operator.PERCENTAGE)


@dataclass(frozen=True, kw_only=True)
class FormulaFact(ConditionFact):
    """A formula within each row or, if it has an order, for the steps of a running total."""

    formula: Formula
    related: frozenset[int] = frozenset()  # the columns of the formulas that a chain of shared columns leads to
    never_negative: tuple[int, ...] = ()  # its terms that count something

    def replaces(self, other: Fact) -> bool:
        if other.key or other.is_condition:
            return False
        if other.below:
            return other.columns <= self.guarded
        return other.columns <= self.guarded.union(self.context, self.related)


def formula_facts(values: ColumnValues, evidence: Evidence) -> list[FormulaFact]:
    """Return the formulas that nearly hold, the best first, without the sums that follow from others."""
    positions, rows = values.quantities, values.table.rows
    if len(positions) < 2:
        return []
    size = min(rows, max(_FEWEST_ROWS, _SAMPLE_CELLS // len(positions)))
    chosen = np.random.default_rng(0).choice(rows, size, replace=False)
    sample = np.stack([values.at(one, chosen) for one in positions], axis=1)
    with np.errstate(all="ignore"):
        sums = _independent(
            _fitting(_sums(sample, values), sample, values, evidence), len(values.table.columns)
        )
        copies = {formula.result for formula in sums if formula.is_copy}
        others = _short(sample, values, [one for one in positions if one not in copies], _PRODUCTS)
        products: dict[Formula, Fit] = {}
        for formula, found in _best_forms(_fitting(others, sample, values, evidence), values):
            # Two multiples of one column are multiples of each other too.
            known = [{*one.columns} for one in (*sums, *products)]
            linked = {column for one in known if len(one) == 2 for column in one}
            if not any({*formula.columns} <= one for one in (*known, linked)):
                products[formula] = found
    facts = [_as_fact(*one, values, rows / size) for one in (sums | products).items()]
    supported = [fact for fact in facts if evidence.supports(0, fact.violations, fact.expected)]
    return [replace(fact, related=_related(fact, supported)) for fact in facts]


def _short(
    sample: Floats, values: ColumnValues, positions: list[int], operators: tuple[Operator, ...]
) -> Iterator[Formula]:
    some = sample[:, np.searchsorted(values.quantities, positions)]
    for place, result in enumerate(positions):
        yield from proposals(result, some[:, place], positions, some, operators, values)
        if Operator.PRODUCT in operators:
            yield from multiples(result, some[:, place], positions, some, values)


def _sums(sample: Floats, values: ColumnValues) -> Iterator[Formula]:
    positions, few = values.quantities, sample[:_FEWEST_ROWS]
    slack = np.array(
        [float(values.unit(one)) * (3 if values.may_be_rounded(one) else 1e-3) for one in positions]
    )
    proposed = [*dependent_columns(few, slack)]
    for short in _short(sample, values, positions, (Operator.SUM,)):
        proposed.append({positions.index(one): -1 if one == short.result else 1 for one in short.columns})
    # A sum and its negative are the same.
    different = {
        tuple(sorted((one, sign * signs[min(signs)]) for one, sign in signs.items())) for signs in proposed
    }
    for signs in sorted(different):
        if formula := completed_sum(dict(signs), few, positions, values):
            yield formula


def _fitting(
    formulas: Iterator[Formula], sample: Floats, values: ColumnValues, evidence: Evidence
) -> dict[Formula, Fit]:
    """Return the formulas that nearly hold: the supported, short and exact ones first."""
    columns = dict(zip(values.quantities, sample.T.copy(), strict=True))
    tried = {
        one: fit(one, columns, values, evidence, PER_VIOLATION_IF_DIRTY) for one in dict.fromkeys(formulas)
    }
    fits = {one: found for one, found in tried.items() if found}

    def preference(one: Formula) -> tuple[int, ...]:
        _, violations, expected = fits[one]
        return expected < PER_VIOLATION * violations, len(one.columns), violations

    return {one: fits[one] for one in sorted(fits, key=preference)}


def _best_forms(products: dict[Formula, Fit], values: ColumnValues) -> Iterator[tuple[Formula, Fit]]:
    """Choose among the ways to solve each product. One that allows more by rounding has fewer violations."""
    forms: dict[frozenset[int], list[Formula]] = defaultdict(list)
    for formula in products:
        forms[frozenset(formula.columns)].append(formula)

    def preference(one: Formula) -> tuple[int, ...]:
        # Where a count is a rate times another count, it is the rate that was computed.
        is_count = len(one.terms) > 1 and values.unit(one.result) == 1 > min(map(values.unit, one.terms))
        digits = len(one.constant.normalize().as_tuple().digits)
        return digits, is_count, [*Operator].index(one.operator), -one.result

    for same in forms.values():
        _, fewest, expected = products[same[0]]
        most = 1.5 * fewest + _ABOUT_AS_GOOD * expected
        best = min((one for one in same if products[one].violations <= most), key=preference)
        yield best, products[best]


def _independent(sums: dict[Formula, Fit], width: int) -> dict[Formula, Fit]:
    """Keep each sum that is no linear combination of those before it, and that no further terms would mend."""
    kept, basis = {}, np.empty((0, width))
    for formula, found in sums.items():
        if found.violations and any(
            {*formula.columns} < {*other.columns} and 2 * sums[other].violations < found.violations
            for other in sums
        ):
            continue
        rest = np.zeros(width)
        rest[[formula.result, *formula.terms]] = -1, *formula.signs
        rest -= basis.T @ (basis @ rest)
        if (length := np.linalg.norm(rest)) > 1e-6:
            kept[formula], basis = found, np.vstack([basis, rest / length])
    return kept


def _as_fact(formula: Formula, found: Fit, values: ColumnValues, growth: float) -> FormulaFact:
    """The table has `growth` times as many rows as the sample in which the formula was measured."""

    def counts(position: int) -> bool:
        least = np.nanmin(values.by_rank(position))
        return bool(least == 0 or (least > 0 and values.table.columns[position].type == "integer"))

    is_total = len(formula.signs) > 1 and min(formula.signs) > 0 and not formula.constant
    counting = tuple(filter(counts, formula.terms)) if is_total else ()
    below = [
        (one, formula.result) for one in formula.terms if is_total and {*formula.terms} <= {one, *counting}
    ]
    if formula.is_copy:
        below = [(formula.result, formula.terms[0]), (formula.terms[0], formula.result)]
    solved = formula.columns if formula.signs else (formula.result,)
    consequences: list[Fact] = [
        *(ComparisonFact(lower, upper, is_strict=False) for lower, upper in below),
        *(
            OrderFact((*(p for p in formula.columns if p != one),), None, Relation.ORDERS, one)
            for one in solved
        ),
    ]
    return FormulaFact(
        sql=formula.sql(), terms=formula.columns, within=found.within, formula=formula, never_negative=counting,
        consequences=(*consequences,),
        violations=round(found.violations * growth), expected=int(found.expected * growth),
    )  # fmt: skip


def _related(fact: FormulaFact, facts: list[FormulaFact]) -> frozenset[int]:
    related = fact.columns
    while (wider := related.union(*(one.columns for one in facts if one.columns & related))) != related:
        related = wider
    return related
