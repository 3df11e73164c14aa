"""A formula gives one column from others. Short ones are proposed here, and any is measured."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from dodo.evidence.measure import Evidence
from dodo.findings.conditions.condition_fact import term
from dodo.findings.conditions.numbers import ColumnValues, Floats

_TRIED_ROWS, _FEWEST_HITS, _HIT_SHARE = 16, 4, 0.55
_CONSTANT_DIGITS, _FEWEST_VALUES = 6, 12
_PROPOSALS = 6  # for each result and operator
_ROUNDING_SHARE = 0.01  # of the rows, from which misses by a last digit are rounding and no errors
_FLOAT_ERROR = 1e-6  # a miss may exceed the allowed amount by this share of it


class Operator(Enum):
    SUM = "{} + {}"
    DIFFERENCE = "{} - {}"
    PRODUCT = "{} * {}"
    QUOTIENT = "{} / {}"
    PERCENTAGE = "100 * {} / {}"

    def of(self, left: Any, right: Any) -> Any:
        """Apply it to arrays. Division by zero gives NaN, as it gives null in a rule."""
        if self in (Operator.QUOTIENT, Operator.PERCENTAGE):
            return left * (100 if self is Operator.PERCENTAGE else 1) / np.where(right == 0, np.nan, right)
        return left * right if self is Operator.PRODUCT else left + (right if self is Operator.SUM else -right)


@dataclass(frozen=True)
class Formula:
    """`result` is a constant plus signed terms, two terms with an operator, or one term times a constant.

    Only a sum has `signs`, and it ignores `operator`.
    """

    result: int
    terms: tuple[int, ...]
    operator: Operator = Operator.SUM
    signs: tuple[int, ...] = ()
    constant: Decimal = Decimal(0)
    is_running: bool = False  # it gives the change of `result` from the row before

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys((self.result, *self.terms)))

    @property
    def is_copy(self) -> bool:
        return self.signs == (1,) and not self.constant and not self.is_running

    def right_side(self, values: Mapping[int, Any]) -> Any:
        if not self.signs:
            return self.operator.of(*self._operands(values))
        return float(self.constant) + sum(
            sign * values[one] for one, sign in zip(self.terms, self.signs, strict=True)
        )

    def _operands(self, values: Mapping[int, Any]) -> list[Any]:
        return [*(values[one] for one in self.terms), float(self.constant)][:2]

    def solved(self, position: int, values: Mapping[int, Any]) -> Any:
        """Return the value of one column with which the formula would hold."""
        if position == self.result:
            return self.right_side(values)
        if not self.signs:
            left, right = self._operands(values)
            if position == self.terms[0]:
                return values[self.result] / self.operator.of(np.ones_like(left), right)
            if self.operator is Operator.PRODUCT:
                return values[self.result] / left
            return self.operator.of(left, values[self.result])
        missing = values[self.result] - self.right_side(values)
        return values[position] + missing * self.signs[self.terms.index(position)]

    def sql(self) -> str:
        """Write it for a `ConditionFact`."""
        result = term(self.result)
        if not self.signs:
            return f"{result} = {self.operator.value.format(*map(term, self.terms), f'{self.constant:f}')}"
        if max(self.signs) < 0 and not self.is_running:
            return f"{' + '.join(map(term, sorted(self.columns)))} = {self.constant:f}"
        signed = sorted(zip(self.signs, self.terms, strict=True), key=lambda one: -one[0])
        parts = [f"{'+' if sign > 0 else '-'} {term(one)}" for sign, one in signed]
        if self.constant:
            parts.append(f"{'+' if self.constant > 0 else '-'} {abs(self.constant):f}")
        start = f"previous({result})" if self.is_running else ""
        return f"{result} = {' '.join([start, *parts]).removeprefix(' + ')}"


def proposals(
    result: int, wanted: Floats, terms: Sequence[int], sample: Floats, operators: Sequence[Operator],
    values: ColumnValues,
) -> Iterator[Formula]:  # fmt: skip
    """Yield the formulas of two terms that give `wanted` in most of a few rows.

    `sample` has a row for each of `wanted`, in random order, and a column for each of `terms`.
    """
    # Zeros would fit too many formulas.
    rows = np.flatnonzero(np.nan_to_num(wanted))[:_TRIED_ROWS]
    others = [place for place, one in enumerate(terms) if one != result]
    goal, some = wanted[rows, None, None], sample[rows][:, others]
    left, right = some[:, :, None], some[:, None, :]
    slack = float(values.unit(result)) * (1.51 if values.may_be_rounded(result) else 0.01)
    filled = (~np.isnan(some)).astype(np.float32)
    enough = np.maximum(_FEWEST_HITS, _HIT_SHARE * (filled.T @ filled))
    stands_alone = np.abs(some - goal[:, 0]) <= slack
    for operator in operators:
        hits = np.abs(operator.of(left, right) - goal) <= slack
        counts = hits.sum(axis=0)
        if operator in (Operator.SUM, Operator.PRODUCT):
            counts = np.triu(counts, 1 if operator is Operator.SUM else 0)
        pairs = [
            (one, other)
            for one, other in np.argwhere(counts >= enough).tolist()
            if (hits[:, one, other] & ~stands_alone[:, one] & ~stands_alone[:, other]).any()
        ]
        for one, other in sorted(pairs, key=lambda pair: -counts[pair])[:_PROPOSALS]:
            pair = terms[others[one]], terms[others[other]]
            signs = {Operator.SUM: (1, 1), Operator.DIFFERENCE: (1, -1)}.get(operator)
            yield Formula(result, pair, signs=signs) if signs else Formula(result, pair, operator)


def multiples(
    result: int, wanted: Floats, terms: Sequence[int], sample: Floats, values: ColumnValues
) -> Iterator[Formula]:
    """Yield the formulas that multiply one term by a short constant, such as a rate of tax. See `proposals`."""
    rows, slack = np.flatnonzero(np.nan_to_num(wanted))[: 4 * _TRIED_ROWS], float(values.unit(result)) * 0.51
    for one, column in zip(terms, sample[rows].T, strict=True):
        goal, given = (side[np.nan_to_num(column) != 0] for side in (wanted[rows], column))
        if one == result or len({*given}) < _FEWEST_HITS:
            continue
        largest = np.argsort(-np.abs(given))[:_TRIED_ROWS]  # whose ratios are the most precise
        ratio = np.median(goal[largest] / given[largest])
        constants = [Decimal(f"{ratio:.{digits}g}") for digits in range(1, _CONSTANT_DIGITS + 1)]
        hits = (np.abs(np.outer([*map(float, constants)], given) - goal) <= slack).mean(axis=1)
        if hits.max() >= _HIT_SHARE and abs(constant := constants[hits.argmax()]) != 1:
            yield Formula(result, (one,), Operator.PRODUCT, constant=constant)


class Fit(NamedTuple):
    """How well a formula holds in a sample."""

    within: Decimal | None
    violations: int
    expected: int


def fit(
    formula: Formula, sample: Mapping[int, Floats], values: ColumnValues, evidence: Evidence, cost: int
) -> Fit | None:
    """Measure a formula in rows that are in random order, or return None if they do not support it."""

    def misses(columns: Mapping[int, Floats]) -> Floats:
        missed: Floats = np.abs(columns[formula.result] - formula.right_side(columns))
        return missed

    def beyond(missed: Floats, amount: Decimal) -> int:
        return int(np.count_nonzero(missed > float(amount) * (1 + _FLOAT_ERROR)))

    is_compared = ~np.isnan(missed := misses(sample))
    compared = {one: sample[one][is_compared] for one in formula.columns}
    # A constant can be fitted to a few values, however many rows repeat them. Shares of a whole need none.
    is_fitted = formula.constant and max(formula.signs, default=1) > 0
    if is_fitted and len(np.unique(compared[formula.result])) < _FEWEST_VALUES:
        return None
    within, *wider = _amounts(formula, values)
    narrowest, violations = within, beyond(missed, within)
    for amount in wider:
        if violations >= max(3, _ROUNDING_SHARE * is_compared.sum(), 4 * (fewer := beyond(missed, amount))):
            within, violations = amount, fewer
    # A result with few digits would fit many products, so it must be exact.
    if (
        not (formula.signs or values.may_be_rounded(formula.result))
        and beyond(missed, within / 1000) > 2 * violations
    ):
        return None
    size = len(formula.columns) - 1
    if not evidence.supports(size, violations, is_compared.sum(), cost):
        return None
    # Since the rows are in random order, moving a column by one row shuffles it.
    shuffled = sorted(beyond(misses(compared | {one: np.roll(compared[one], 1)}), within) for one in compared)
    # A sum may have terms that are seldom other than 0, so long as each does some good.
    expected = shuffled[-2] if formula.signs else shuffled[0]
    if shuffled[0] <= 2 * violations or not evidence.supports(size, violations, expected, cost):
        return None
    is_whole = all(values.unit(one) == 1 for one in formula.columns) and formula.constant == int(
        formula.constant
    )
    is_exact = is_whole and within == narrowest and formula.operator in (Operator.SUM, Operator.PRODUCT)
    is_copy = formula.is_copy and beyond(missed, Decimal(0)) == violations
    return Fit(None if is_exact or is_copy else within.normalize(), violations, expected)


def _amounts(formula: Formula, values: ColumnValues) -> list[Decimal]:
    """Return the amounts to try for `within`, ascending: half a last digit, then what rounding may add."""
    unit, units = values.unit(formula.result), [*map(values.unit, formula.columns)]
    amounts = {min(units) / 2 if formula.signs else unit / 2}
    for one in formula.columns if formula.signs else (formula.result,):
        if values.may_be_rounded(one):
            unit = values.unit(one)
            amounts |= {unit / 2} if formula.is_copy else {unit / 2, unit, unit * (len(units) // 2)}
    return sorted(amounts)
