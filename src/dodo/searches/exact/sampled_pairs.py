"""On a long table, candidates for minimal contexts come from the pool and are then tested on the rows.

A candidate is a minimal hitting set of the edges known, and one that fails adds edges. If every candidate for a
target holds, they are exactly its minimal contexts. A later candidate always contains an earlier one, so it
holds on the rows that the earlier one passed: the rows are gone through once, a batch at a time.
"""

from collections.abc import Iterator

import numpy as np

from dodo.claims.claims import Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.column_sets import words_for
from dodo.kernels.arrays import Int32Array
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import Region
from dodo.validation.partitions import Partition
from dodo.validation.validator import Validator
from dodo.validation.verdicts import HOLDS, Verdicts

FIRST_BATCH = 4096  # rows
_LARGEST_BATCH = 1 << 18
_PASSED_MEMORY = 64 << 20


def validated_contexts(
    validator: Validator,
    classes: ColumnClasses,
    targets: Int32Array,
    region: Region,
    limit: int,
    stop: StopFlag,
) -> Claims:
    """Find what `minimal_contexts` would if the pool had all pairs of rows."""
    column = region.required[0] if region.required else None

    def propose(targets: Int32Array) -> Claims:
        return minimal_contexts(validator.pool, classes, targets, region, limit, stop)

    def unproven(claims: Claims) -> Claims:
        return claims[validator.verdicts.recall(claims) != HOLDS]

    def settle(candidates: Claims, batch: Partition) -> Claims:
        """Replace the candidates that fail on a batch of rows, until all pass or there are too many."""
        passed = Verdicts(words_for(classes.count), _PASSED_MEMORY)
        fresh = unproven(candidates)
        while len(candidates) <= limit:
            if column is None:
                holds = validator.holds(fresh, stop)
            else:
                holds = validator.holds_within(fresh, column, batch, stop)
            if holds.all():
                break
            passed.remember(fresh[holds], True)
            failed = np.unique(fresh.targets[~holds])
            again = propose(failed)
            candidates = Claims.join([candidates[~np.isin(candidates.targets, failed, kind="sort")], again])
            fresh = unproven(again[passed.recall(again) != HOLDS])
        return candidates

    while True:
        candidates = propose(targets)
        if len(candidates) > limit:
            # These are only some of the candidates, so a later one need not contain any of them.
            if validator.holds(candidates, stop).all():
                return candidates
            continue
        if not len(unproven(candidates)):
            return candidates
        for batch in _batches(validator.partition(column)):
            candidates = settle(candidates, batch)
        if len(candidates) <= limit:
            validator.verdicts.remember(unproven(candidates), True)
            return candidates


def _batches(partition: Partition) -> Iterator[Partition]:
    """Yield whole groups, few at first: most wrong candidates fail early, and each failure repeats its
    batch.
    """
    start, rows = 0, FIRST_BATCH
    while start < partition.groups:
        end = int(np.searchsorted(partition.bounds, partition.bounds[start] + rows))
        yield Partition(partition.rows, partition.bounds[start : end + 1])
        start, rows = end, min(4 * rows, _LARGEST_BATCH)
