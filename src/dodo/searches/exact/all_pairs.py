"""On a short table the pool holds every pair of rows, so it alone decides claims."""

from itertools import pairwise

import numpy as np

from dodo.claims.claims import Claims, is_fixed, pack_sets
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import BoolArray, Int32Array, Ranks
from dodo.kernels.bits import VECTOR_BITS
from dodo.kernels.stop import StopFlag
from dodo.searches.exact.edges import EdgeMemo, deciding_pairs
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import Region
from dodo.validation.pool import Pool

_CLAIMS_WORTH_A_SUBSET = 24
_SUBSET_PAIRS = 16 * VECTOR_BITS


class AllPairs:
    """Decides claims on a short table. Its pool stands for every pair of rows, so what it allows holds."""

    def __init__(self, ranks: Ranks, classes: ColumnClasses, memory: int) -> None:
        self.pool = Pool.of(ranks, classes.positions, np.arange(len(ranks)))
        self._classes = classes
        self._free = pack_sets(classes.in_contexts[None])[0]
        self._subsets: dict[int, Pool] = {}
        self._memory = memory // 2
        self._memo = EdgeMemo(memory // 2)

    def minimal_contexts(self, targets: Int32Array, region: Region, limit: int, stop: StopFlag) -> Claims:
        """Find the minimal contexts of a region, as `minimal_contexts` does."""
        return minimal_contexts(self.pool, self._classes, targets, region, limit, stop, self._memo)

    def holds(self, claims: Claims, stop: StopFlag) -> BoolArray:
        """Say for each claim whether it holds. Claims with the same target should be next to each other."""
        holds = np.empty(len(claims), bool)
        for start, end in pairwise(claims.runs().tolist()):
            stop.check()
            holds[start:end] = self._pool_for(int(claims.targets[start]), end - start).allows(claims[start:end])
        return holds

    def _pool_for(self, target: int, claims: int) -> Pool:
        """Return the pool on which to test a target. For many claims, that is just the pairs that decide it."""
        if target in self._subsets or claims < _CLAIMS_WORTH_A_SUBSET:
            return self._subsets.get(target, self.pool)
        pairs = deciding_pairs(self.pool, target, self._free, _SUBSET_PAIRS)
        subset = self.pool if pairs is None else self.pool.subset(pairs)
        if is_fixed(target) and self._memory > 0:  # only these are asked about again
            self._memory -= 0 if pairs is None else 3 * subset.bits.differ.nbytes
            self._subsets[target] = subset
        return subset
