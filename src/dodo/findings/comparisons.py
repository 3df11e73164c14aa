"""`a <= b` is supported if shuffling b would make many rows violate it.

This needs the values of both columns on one scale, so it is no part of the search, which sees only ranks.
"""

from collections import defaultdict

import numpy as np

from dodo.evidence.measure import Evidence
from dodo.findings.facts import ComparisonFact, Fact
from dodo.findings.roles import is_code
from dodo.kernels.arrays import Int64Array
from dodo.tables.joint_order import comparison_family, joint_ranks
from dodo.tables.ranked import RankedTable

_SAMPLE = 256  # rows
# A supported comparison fails in under a tenth of the rows. It fails in more of the sample than this with a
# probability below 1e-12.
_MOST_IN_SAMPLE = 68
_MOST_WORK = 1 << 28  # rows compared in all
_FEWEST_TRIED = 64  # pairs of columns, however long the table is
_NULL = -1


def comparisons(table: RankedTable, evidence: Evidence, most: int) -> tuple[list[Fact], bool]:
    """Return the supported comparisons among up to `most` pairs of columns, and whether that is all."""
    families: dict[str | None, list[int]] = defaultdict(list)
    for position in np.flatnonzero(evidence.varying).tolist():
        if not is_code(table.columns[position]):
            families[comparison_family(table, position)].append(position)
    scales: dict[int, Int64Array] = {}
    pairs: list[tuple[int, int]] = []
    for family, positions in families.items():
        if family in ("number", "instant", "local time", "time of day", "duration"):
            scales |= dict(zip(positions, joint_ranks(table, positions), strict=True))
            pairs += _plausible_pairs(table, evidence, {position: scales[position] for position in positions})
    most = min(most, max(_FEWEST_TRIED, _MOST_WORK // table.rows))
    facts = (_measured(table, evidence, scales, left, right) for left, right in pairs[:most])
    return list(filter(None, facts)), len(pairs) <= most


def _plausible_pairs(
    table: RankedTable, evidence: Evidence, scales: dict[int, Int64Array]
) -> list[tuple[int, int]]:
    """Return the pairs whose ranges overlap, and that a sample of the rows does not refute."""
    positions = np.array(list(scales))
    rows = table.ranks[np.random.default_rng(0).integers(table.rows, size=_SAMPLE)]
    sample = np.stack([scale[rows[:, position]] for position, scale in scales.items()])
    least = np.array([scale[scale != _NULL].min() for scale in scales.values()])
    pairs = []
    for left, values in zip(scales, sample, strict=True):
        failures = ((values > sample) & (sample != _NULL)).sum(axis=1)
        chosen = (failures <= _MOST_IN_SAMPLE) & (scales[left].max() > least) & (positions != left)
        pairs += [(left, right) for right in positions[chosen].tolist()]
    return pairs


def _measured(
    table: RankedTable, evidence: Evidence, scales: dict[int, Int64Array], left: int, right: int
) -> Fact | None:
    ranks = [np.ascontiguousarray(table.ranks[:, position]) for position in (left, right)]
    lower, upper = scales[left].astype(np.int32)[ranks[0]], scales[right].astype(np.int32)[ranks[1]]
    compared = (lower != _NULL) & (upper != _NULL)
    lower, upper = lower[compared], upper[compared]
    violations, ties = int(np.count_nonzero(lower > upper)), int(np.count_nonzero(lower == upper))
    if not evidence.supports(0, violations, len(lower)):
        return None
    above = 1 + max(scales[left].max(), scales[right].max())
    lowers, uppers = np.bincount(lower, minlength=above), np.bincount(upper, minlength=above)
    expected = int(lowers @ (np.cumsum(uppers) - uppers)) // len(lower)
    if not evidence.supports(0, violations, expected):
        return None
    # `<` needs evidence of its own: there must be no ties where chance would give many.
    is_strict = not ties and evidence.supports(0, 0, int(lowers @ uppers) // len(lower))
    return ComparisonFact(left, right, bool(is_strict), violations=violations, expected=expected)
