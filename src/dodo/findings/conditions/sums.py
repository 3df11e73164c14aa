"""Proposes sums of any length, from the linear dependencies among the columns of a few random rows.

So few rows often have no bad one among them. A term that is 0 in all of them is added afterwards.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from dodo.findings.conditions.arithmetic import Formula
from dodo.findings.conditions.numbers import ColumnValues, Floats

_BLOCKS, _SPARE_ROWS = 40, 6  # a block has this many more rows than columns
_NEAR_WHOLE = 0.05
_MOST_WRONG = 0.6  # of the rows, for a sum that may only lack some terms

Signs = dict[int, int]  # by a column's place in the sample; the signed sum of those columns is constant


def dependent_columns(sample: Floats, slack: Floats) -> Iterator[Signs]:
    """Yield sums that are constant in some block of rows. Each column may miss by its `slack`."""
    random, is_filled = np.random.default_rng(0), ~np.isnan(sample)
    for _ in range(_BLOCKS):
        present = random.permutation(np.flatnonzero(is_filled[random.integers(len(sample))]))
        rows = np.flatnonzero(is_filled[:, present].all(axis=1))
        block = sample[random.choice(rows, len(present) + _SPARE_ROWS)][:, present]
        # Gram-Schmidt: each column's rest is what the columns before it leave unexplained.
        rests, weights = (block - block[0]).T.copy(), np.eye(len(present))
        for place, rest in enumerate(rests):
            if np.abs(rest).max() > slack[present[place]]:
                shares = rests[place + 1 :] @ rest / (rest @ rest)
                rests[place + 1 :] -= np.outer(shares, rest)
                weights[place + 1 :] -= np.outer(shares, weights[place])
                continue
            signs = weights[place].round().clip(-1, 1)
            if np.count_nonzero(signs) > 1 and np.abs(weights[place] - signs).max() < _NEAR_WHOLE:
                yield {int(present[one]): int(signs[one]) for one in np.flatnonzero(signs)}


def completed_sum(
    signs: Signs, sample: Floats, positions: Sequence[int], values: ColumnValues
) -> Formula | None:
    """Return the formula for a sum, with its constant and with each further term that mends most bad rows."""
    unit = min(values.unit(positions[place]) for place in signs)
    total = sample[:, [*signs]] @ np.array([*signs.values()])
    if not (is_filled := ~np.isnan(total)).any():
        return None
    units, counts = np.unique((total[is_filled] / float(unit)).round(), return_counts=True)
    if counts.max() < (1 - _MOST_WRONG) * is_filled.sum():
        return None
    constant = int(units[counts.argmax()]) * unit
    signs, wrong = _with_more_terms(signs, sample, float(constant), float(unit) / 2)
    # In a few rows, a column may have stood in for another that is nearly the same.
    for place in [*signs] if wrong and len(signs) > 2 else ():
        fewer = {one: sign for one, sign in signs.items() if one != place}
        other, still_wrong = _with_more_terms(fewer, sample, float(constant), float(unit) / 2)
        if 4 * still_wrong < wrong and len(other) > 1:
            signs, wrong = other, still_wrong
    return _as_formula({positions[place]: sign for place, sign in sorted(signs.items())}, constant)


def _with_more_terms(signs: Signs, sample: Floats, constant: float, slack: float) -> tuple[Signs, float]:
    """Add each term that mends a third of the bad rows. Also return the share of the rows that stay bad."""
    signs, total = dict(signs), sample[:, [*signs]] @ np.array([*signs.values()]) - constant
    while (is_wrong := np.abs(total) > slack).any():
        mended = [np.abs(total[is_wrong, None] + sign * sample[is_wrong]) <= slack for sign in (1, -1)]
        gains = np.sum(mended, axis=1) - (np.abs(sample[np.abs(total) <= slack]) > slack).sum(axis=0)
        gains[:, [*signs]] = 0
        side, place = map(int, np.unravel_index(gains.argmax(), gains.shape))
        if gains[side, place] <= max(1, is_wrong.sum() / 3):
            break
        signs[place] = 1 - 2 * side
        total = total + signs[place] * sample[:, place]
    return signs, is_wrong.sum() / max(1, np.count_nonzero(~np.isnan(total)))


def _as_formula(signs: dict[int, int], constant: Decimal) -> Formula:
    """Solve a sum for the column that stands alone on its side, or else for the last, as totals usually are."""
    sides = [*signs.values()]
    result = max(signs, key=lambda one: (sides.count(signs[one]) == 1, one))
    terms = tuple(one for one in signs if one != result)
    turned = tuple(-signs[one] * signs[result] for one in terms)
    return Formula(result, terms, signs=turned, constant=(constant * signs[result]).normalize() + 0)
