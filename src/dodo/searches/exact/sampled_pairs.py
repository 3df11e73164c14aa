"""Minimal contexts on a long table: guess them from the pool, test them on the rows, and guess again.

A guess is a minimal hitting set of the edges known. If every guess for a target holds, the guesses are
exactly its minimal contexts. A later guess always contains an earlier one, so it holds on the rows that the
earlier one passed: the rows are gone through once, a stretch at a time.
"""

from collections.abc import Iterator

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import Region
from dodo.validation.partitions import Partition
from dodo.validation.validator import Validator
from dodo.validation.verdicts import HOLDS, Verdicts

FIRST_STRETCH = 4096  # rows
_LONGEST_STRETCH = 1 << 18
_PASSED_MEMORY = 64 << 20


def validated_contexts(
    validator: Validator, columns: ColumnClasses, targets: Array, region: Region, limit: int, stop: StopFlag
) -> Claims:
    """As `minimal_contexts`, for all pairs of rows."""
    column = region.required[0] if region.required else None

    def guess(targets: Array) -> Claims:
        return minimal_contexts(validator.pool, columns, targets, region, limit, stop)

    def unproven(claims: Claims) -> Claims:
        return claims[validator.verdicts.recall(claims) != HOLDS]

    def settle(guesses: Claims, stretch: Partition) -> Claims:
        passed = Verdicts(words_for(columns.count), _PASSED_MEMORY)
        fresh = unproven(guesses)
        while len(guesses) <= limit:
            if column is None:
                holds = validator.holds(fresh, stop)
            else:
                holds = validator.holds_within(fresh, column, stretch, stop)
            if holds.all():
                break
            passed.remember(fresh[holds], True)
            failed = np.unique(fresh.targets[~holds])
            again = guess(failed)
            guesses = Claims.join([guesses[~np.isin(guesses.targets, failed, kind="sort")], again])
            fresh = unproven(again[passed.recall(again) != HOLDS])
        return guesses

    while True:
        guesses = guess(targets)
        if len(guesses) > limit:
            # These are only some of the guesses, so a later one need not contain any of them.
            if validator.holds(guesses, stop).all():
                return guesses
            continue
        if not len(unproven(guesses)):
            return guesses
        for stretch in _stretches(validator.partition(column)):
            guesses = settle(guesses, stretch)
        if len(guesses) <= limit:
            validator.verdicts.remember(unproven(guesses), True)
            return guesses


def _stretches(partition: Partition) -> Iterator[Partition]:
    """Whole groups, few at first: most wrong guesses fail early, and each failure repeats its stretch."""
    start, rows = 0, FIRST_STRETCH
    while start < partition.groups:
        end = int(np.searchsorted(partition.bounds, partition.bounds[start] + rows))
        yield Partition(partition.rows, partition.bounds[start : end + 1])
        start, rows = end, min(4 * rows, _LONGEST_STRETCH)
