"""On a long table, candidates for minimal contexts come from the pool and are then tested on the rows.

A candidate is a minimal hitting set of the edges known, and one that fails adds edges. If every candidate for a
target holds, they are exactly its minimal contexts. A later candidate always contains an earlier one, so it
holds on the rows that the earlier one passed: the rows are gone through once, a batch at a time.
"""

from collections.abc import Iterator

import numpy as np

from dodo.claims.claims import Claims, column_set, is_fixed, target_fields, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import BoolArray, Int32Array
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import Region
from dodo.validation.partitions import Partition
from dodo.validation.validator import Validator
from dodo.validation.verdicts import HOLDS, Verdicts

FIRST_BATCH = 4096  # rows
_LARGEST_BATCH = 1 << 18
_PASSED_MEMORY = 64 << 20
_SHORT_CONTEXT = 2  # claims this short are few, and many tasks ask about each


class SampledPairs(Validator):
    """Finds and decides claims on a long table."""

    def minimal_contexts(self, targets: Int32Array, region: Region, limit: int, stop: StopFlag) -> Claims:
        """Find what `minimal_contexts` would if the pool had all pairs of rows."""
        return _validated_contexts(self, self._classes, targets, region, limit, stop)


def _validated_contexts(
    validator: Validator,
    classes: ColumnClasses,
    targets: Int32Array,
    region: Region,
    limit: int,
    stop: StopFlag,
) -> Claims:
    column = region.required[0] if region.required else None
    has_constant_target = np.zeros(classes.count, bool)
    has_constant_target[target_fields(targets[is_fixed(targets)])[0]] = True

    def propose(targets: Int32Array) -> Claims:
        return minimal_contexts(validator.pool, classes, targets, region, limit, stop)

    def constant_sides(claims: Claims) -> Iterator[tuple[Claims, BoolArray]]:
        """Yield the claims that each side is constant, and which of those follow from the candidates."""
        for side in range(2):
            constants = claims.about_side(side, classes.stand_ins)
            follows = ~is_fixed(claims.targets) & has_constant_target[target_fields(constants.targets)[0]]
            follows[follows] = validator.pool.allows(constants[follows])
            yield constants, follows

    def unproven(claims: Claims) -> Claims:
        """Leave out the candidates that are known to hold, or that hold wherever the others do."""
        claims = claims[validator.verdicts.recall(claims) != HOLDS]
        for required in region.required:
            # A column is constant in its own groups.
            claims = claims[classes.stand_ins[target_fields(claims.targets)[0]] != required]
            without = Claims(claims.targets, claims.contexts ^ column_set([required], classes.count))
            known, short = validator.verdicts.recall(without) == HOLDS, without.sizes() <= _SHORT_CONTEXT
            known[short] = validator.holds(without[short], stop)
            claims = claims[~known]
        return claims[~np.logical_or(*(follows for _, follows in constant_sides(claims)))]

    def settle(candidates: Claims, pending: Claims, batch: Partition) -> tuple[Claims, Claims]:
        """Replace the candidates that fail on a batch of rows, until all pass or there are too many."""
        passed = Verdicts(words_for(classes.count), _PASSED_MEMORY)
        fresh = pending = pending[validator.verdicts.recall(pending) != HOLDS]
        while len(candidates) <= limit:
            if column is None:
                holds = validator.holds(fresh, stop)
            else:
                holds = validator.holds_within(fresh, column, batch, stop)
            if holds.all():
                break
            passed.remember(fresh[holds], True)
            failed = np.unique(fresh.targets[~holds])
            kept = candidates[~np.isin(candidates.targets, failed, kind="sort")]
            candidates = Claims.join([kept, propose(failed)])
            pending = unproven(candidates)
            fresh = pending[passed.recall(pending) != HOLDS]
        return candidates, pending

    while True:
        candidates = propose(targets)
        if len(candidates) > limit:
            # These are only some of the candidates, so a later one need not contain any of them.
            if validator.holds(candidates, stop).all():
                return candidates
            continue
        pending = unproven(candidates)
        if len(pending) and column is not None and (first_rows := validator.first_rows(column)):
            # Where every candidate fails on these, the other rows need not be grouped.
            candidates, pending = settle(candidates, pending, first_rows)
        for batch in _batches(validator.partition(column)) if len(pending) else ():
            candidates, pending = settle(candidates, pending, batch)
        if len(candidates) <= limit:
            constants = [claims[follows] for claims, follows in constant_sides(candidates)]
            validator.record_proven(Claims.join([candidates, *constants]))
            return candidates


def _batches(partition: Partition) -> Iterator[Partition]:
    """Yield the groups in growing batches, since most wrong candidates fail early and so repeat a batch."""
    start, rows = 0, FIRST_BATCH
    while start < partition.groups:
        end = int(np.searchsorted(partition.bounds, partition.bounds[start] + rows))
        yield Partition(partition.rows, partition.bounds[start : end + 1])
        start, rows = end, min(4 * rows, _LARGEST_BATCH)
